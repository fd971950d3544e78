"""Groups a feature's scenarios into collapsible case groups, and into chunks that are added to the DOM together."""

import re
from dataclasses import dataclass, field
from itertools import batched, groupby
from typing import NamedTuple

from sitegen.model.run import STATUSES_BY_SEVERITY, Feature, Scenario, Status, Summary
from sitegen.queries.failures import get_failure
from sitegen.support.lists import group_by
from sitegen.support.messages import create_message, join_messages
from sitegen.support.text import format_count

SCENARIOS_PER_CHUNK, MAX_CASE_GROUP_SIZE = 50, 200
_PARAMETRIZED_TITLE = re.compile(r"(?s)([^\s\[(]+?)(?:\[.+\]|\(.+\)|\(.*\)\[\d+\].*)")


@dataclass
class CaseGroup:
    """The results of one test for all its parameter sets and environments."""

    title: str
    members: list[Scenario]

    @property
    def status(self) -> Status:
        statuses = {scenario.status for scenario in self.members}
        return "passed" if statuses == {"passed", "skipped"} else min(statuses, key=STATUSES_BY_SEVERITY.index)

    @property
    def environment_statuses(self) -> dict[str, Status]:
        by_environment = group_by(self.members, lambda scenario: scenario.project)
        return (
            {name: CaseGroup("", scenarios).status for name, scenarios in by_environment.items()}
            if len(by_environment) > 1
            else {}
        )

    @property
    def summary(self) -> Summary:
        return Summary.from_scenarios(self.members)

    @property
    def count_text(self) -> str:
        environment_count, summary = len(self.environment_statuses) or 1, self.summary
        if summary.total <= environment_count:
            return ""
        status_counts = (
            create_message(f"{{count}} {status}", count=status_count)
            for status in ("failed", "skipped", "pending")
            if (status_count := getattr(summary, status))
        )
        return join_messages(
            "{first}, {second}", [format_count(-(-summary.total // environment_count), "case"), *status_counts]
        )


class RowGroup(NamedTuple):
    case_group: CaseGroup | None
    collapsed: list[Scenario]
    visible: list[Scenario]


@dataclass
class Chunk:
    row_groups: list[RowGroup] = field(default_factory=list)
    scenarios: list[Scenario] = field(default_factory=list)
    """In page order."""

    def add_row_group(self, row_group: RowGroup) -> None:
        if not row_group.case_group and self.row_groups and not self.row_groups[-1].case_group:
            self.row_groups[-1].visible.extend(row_group.visible)
        else:
            self.row_groups.append(row_group)
        self.scenarios += row_group.collapsed + row_group.visible


def _get_test_name(scenario: Scenario) -> str:
    """Return the title of `scenario` without its parameter suffix. A story's title is returned unchanged."""
    if scenario.display_title:
        return scenario.display_title
    title = scenario.title
    match = title[-1] in "])" and not scenario.authored_steps and _PARAMETRIZED_TITLE.fullmatch(title[:1000])
    return match[1] if match else title


def _group_cases(scenarios: list[Scenario]) -> list[CaseGroup]:
    def get_group_key(scenario: Scenario) -> object:
        # `test.each` cases have different titles, so group them by source line.
        groups_by_line = (
            (scenario.source_line or 0) > 1 and not scenario.steps and _get_test_name(scenario) == scenario.title
        )
        return scenario.suite_path, scenario.source_line if groups_by_line else _get_test_name(scenario)

    case_groups: list[CaseGroup] = []
    for cases in group_by(scenarios, get_group_key).values():
        names = {_get_test_name(scenario) for scenario in cases} if len(cases) > 1 else {""}
        if len(names) == 1:
            case_groups += (CaseGroup(min(names), list(batch)) for batch in batched(cases, MAX_CASE_GROUP_SIZE))
        elif len(names) > 2 and (title := _get_common_title(names)):
            case_groups += (CaseGroup(title, list(batch)) for batch in batched(cases, MAX_CASE_GROUP_SIZE))
        else:
            case_groups += (CaseGroup(*item) for item in group_by(cases, _get_test_name).items())
    return case_groups


def _get_common_title(titles: set[str]) -> str:
    columns = zip(*(title.split() for title in titles), strict=False)
    words = [word for word, _ in groupby(column[0] if len(set(column)) == 1 else "…" for column in columns)]
    return " ".join(words if "…" in words else [*words, "…"]) if set(words) - {"…"} else ""


def _create_row_group(case_group: CaseGroup) -> RowGroup:
    if len(case_group.members) == 1:
        return RowGroup(None, [], case_group.members)
    # A failure stays visible unless it duplicates a failure in another environment.
    failures = (scenario for scenario in case_group.members if scenario.status == "failed")
    visible = [
        duplicates[0]
        for duplicates in group_by(
            failures, lambda failed_scenario: (failed_scenario.title, get_failure(failed_scenario).reason)
        ).values()
    ]
    visible_ids = set(map(id, visible))
    return RowGroup(
        case_group, [scenario for scenario in case_group.members if id(scenario) not in visible_ids], visible
    )


def split_into_chunks(feature: Feature) -> list[Chunk]:
    scenarios = feature.scenarios
    if scenarios[0].source_line is None:  # Without line numbers, sort so that a class's tests are adjacent.
        scenarios = sorted(scenarios, key=lambda scenario: scenario.suite_path)
    chunks = [Chunk()]
    for case_group in _group_cases(scenarios):
        if len(chunks[-1].scenarios) >= SCENARIOS_PER_CHUNK:
            chunks.append(Chunk())
        chunks[-1].add_row_group(_create_row_group(case_group))
    return chunks


def format_chunk_ranges(feature: Feature, chunks: list[Chunk]) -> list[str]:
    """Return, for each chunk, the indexes of its scenarios in `feature` as ranges such as "0-47,52"."""
    if len(chunks) == 1:
        return [f"0-{len(feature.scenarios) - 1}"]
    index_by_id = {id(scenario): index for index, scenario in enumerate(feature.scenarios)}
    chunk_ranges = []
    for chunk in chunks:
        indexes = sorted(index_by_id[id(scenario)] for scenario in chunk.scenarios)
        sequences = (
            [scenario_index for _, scenario_index in sequence]
            for _, sequence in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])
        )
        chunk_ranges.append(
            ",".join(
                f"{sequence[0]}-{sequence[-1]}" if len(sequence) > 1 else str(sequence[0]) for sequence in sequences
            )
        )
    return chunk_ranges
