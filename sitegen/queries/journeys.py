"""Journeys: scenarios that follow one another, from the tags journey:<id> and journey:<id>:<position>."""

import math
import re
from collections.abc import Sequence
from functools import partial

from sitegen.model.run import Run, Scenario
from sitegen.queries.selection import get_tag_values
from sitegen.queries.verdict import ScenarioSubset, group_into_subsets


def _get_positions(scenario: Scenario) -> dict[str, float]:
    """Return the position of `scenario` in each of its journeys. A missing position is infinity, which sorts last."""
    positions: dict[str, float] = {}
    for value in get_tag_values(scenario, "journey"):
        if match := re.fullmatch(r"(.+?)(?::(\d{1,9}))?", value):
            positions[match[1]] = min(float(match[2] or "inf"), positions.get(match[1], math.inf))
    return positions


def _find_missing_positions(positions: set[int]) -> list[int]:
    """Return the gaps in a sequence such as 1, 2, 3 or 10, 20, 30. Irregular `positions` have no gaps."""
    step = math.gcd(*positions)
    if not step or max(positions) // step > 2 * len(positions) + 1:
        return []
    step = step if step >= 5 else 1
    return [position for position in range(step, max(positions), step) if position not in positions]


def collect_journeys(run: Run) -> dict[str, ScenarioSubset]:
    subsets = dict(sorted(group_into_subsets(run, _get_positions).items()))
    for name, subset in subsets.items():
        subset.scenarios.sort(key=partial(_get_sort_key, name))
        positions = {_get_positions(scenario)[name] for scenario in subset.scenarios + subset.excluded} - {math.inf}
        subset.unresolved = [f"chapter {position}" for position in _find_missing_positions(set(map(int, positions)))]
    return subsets


def list_chapter_numbers(journey: str, scenarios: Sequence[Scenario]) -> list[int]:
    """Return the number of each chapter. A gap in the positions stays one, and 10, 20, 30 count as 1, 2, 3."""
    positions = [_get_positions(scenario)[journey] for scenario in scenarios]
    known_positions = {int(position) for position in positions if position != math.inf}
    step = math.gcd(*known_positions) if math.gcd(*known_positions) >= 5 else 1
    missing_positions = _find_missing_positions(known_positions)
    if not missing_positions:
        return list(range(1, len(scenarios) + 1))
    numbers = [0]
    for position in positions:
        numbers.append(numbers[-1] + 1 if position == math.inf else int(position) // step)
    return numbers[1:]


def _get_sort_key(journey: str, scenario: Scenario) -> tuple[float, str, int]:
    return _get_positions(scenario)[journey], scenario.source_file, scenario.source_line or 0
