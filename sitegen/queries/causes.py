"""Groups failures by cause. Every output that lists causes takes them from here."""

import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from sitegen.model.diagnosis import Diagnosis
from sitegen.model.failure import Failure
from sitegen.model.run import SEVERITIES, Scenario
from sitegen.queries.cause_keys import get_strong_keys, get_trigger, get_weak_keys, is_specific
from sitegen.queries.failures import get_failure
from sitegen.queries.failures.differences import Difference, find_differences
from sitegen.support.lists import group_by

MAX_DIFFERENCE_LENGTH = 40
type Group = list[Scenario]


@dataclass
class Cause:
    failure: Failure
    """The failure of the first scenario."""
    scenarios: list[Scenario]

    @property
    def tests(self) -> list[list[Scenario]]:
        """The scenarios, grouped so that the results of one test in several environments are in one list."""
        return list(
            group_by(
                self.scenarios, lambda scenario: scenario.identity[:3] if scenario.project else id(scenario)
            ).values()
        )

    @property
    def diagnosis(self) -> Diagnosis | None:
        return self.scenarios[0].diagnosis

    @property
    def owners(self) -> list[str]:
        """The owners of the suspect if they are known, and otherwise those of the tests."""
        if self.diagnosis and self.diagnosis.owners:
            return self.diagnosis.owners
        return list(dict.fromkeys(owner for scenario in self.scenarios for owner in scenario.owners or ()))

    @property
    def severity(self) -> str:
        """The highest severity that one of the scenarios declares, or ""."""
        return min(filter(None, (scenario.severity for scenario in self.scenarios)), key=_rank_severity, default="")

    @property
    def shared_trigger(self) -> str:
        """The page error or failed request that several failures have in common, or ""."""
        first = self.scenarios[0]
        is_shared = self.scenarios[1:] and get_trigger(first) and len(set(map(get_trigger, self.scenarios))) == 1
        return first.browser["trigger"] if is_shared and first.browser else ""

    @property
    def shared_difference(self) -> Difference | None:
        """A short difference that all the failures have, if their values are not all equal."""
        failures = list(map(get_failure, self.scenarios))
        if len({failure.values or failure.message for failure in failures}) < 2:
            return None
        counts = Counter(difference for failure in failures for difference in find_differences(failure))
        return next(
            (
                difference
                for difference, count in counts.items()
                if count == len(failures)
                and is_specific(difference)
                and max(map(len, difference)) <= MAX_DIFFERENCE_LENGTH
            ),
            None,
        )


def _rank_severity(severity: str) -> int:
    """Return 0 for the highest severity. An absent or unknown one counts as "normal", as in Allure."""
    return SEVERITIES.index(severity if severity in SEVERITIES else "normal")


def _merge_groups(groups: list[Group], get_keys: Callable[[Scenario], Iterable[Hashable]]) -> list[Group]:
    """Merge the groups that share the most frequent key, then repeat with the rest.

    The merge is not transitive, so a test that two bugs break does not join their causes.
    """
    if len(groups) < 2:
        return groups
    indexes_by_key: dict[Hashable, dict[int, None]] = {}
    for index, group in enumerate(groups):
        for scenario in group:
            for key in get_keys(scenario):
                indexes_by_key.setdefault(key, {})[index] = None
    queue = [(-len(indexes), list(indexes)) for indexes in indexes_by_key.values() if len(indexes) > 1]
    heapq.heapify(queue)
    leaders: dict[int, int] = {}
    while queue:
        _, indexes = heapq.heappop(queue)
        remaining = [index for index in indexes if index not in leaders]
        if len(remaining) == len(indexes):
            leaders |= dict.fromkeys(indexes, indexes[0])
        elif len(remaining) > 1:
            heapq.heappush(queue, (-len(remaining), remaining))
    merged_indexes = group_by(range(len(groups)), lambda index: leaders.get(index, index)).values()
    return [[scenario for index in indexes for scenario in groups[index]] for indexes in merged_indexes]


def group_by_strong_evidence(failures: Iterable[Scenario]) -> list[Group]:
    return _merge_groups([[scenario] for scenario in failures], get_strong_keys)


def merge_by_weak_evidence(groups: list[Group]) -> list[Group]:
    return _merge_groups(groups, get_weak_keys)


def group_failures_by_cause(scenarios: Iterable[Scenario]) -> list[Cause]:
    """Return the causes of the failures in `scenarios`: run errors first, then by failure count, then by severity.

    Diagnosed failures keep their diagnosis's grouping. The others are grouped by their text.
    """
    failures = (scenario for scenario in scenarios if scenario.status == "failed")
    by_diagnosis = group_by(failures, lambda scenario: scenario.diagnosis.index if scenario.diagnosis else None)
    groups = merge_by_weak_evidence(group_by_strong_evidence(by_diagnosis.pop(None, []))) + list(by_diagnosis.values())
    groups.sort(
        key=lambda group: (
            not group[0].is_run_error,
            -len(group),
            min(_rank_severity(scenario.severity) for scenario in group),
        )
    )
    return [Cause(get_failure(group[0]), group) for group in groups]
