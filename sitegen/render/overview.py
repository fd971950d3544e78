"""Data for the overview: the verdict, the suite map, the failures by cause, and the trend."""

import heapq
from collections import Counter
from functools import cached_property
from itertools import batched
from typing import NamedTuple

from sitegen.model.history import HistoryRun
from sitegen.model.run import Feature, Scenario
from sitegen.queries.cause_summaries import describe_range
from sitegen.queries.causes import Cause, group_failures_by_cause
from sitegen.queries.environments import describe_failing_environments
from sitegen.queries.health import LongFailure, OwnerHealth, describe_flakiness, list_longest_failing, summarize_owners
from sitegen.queries.outline import OutlineEntry, create_outline
from sitegen.queries.selection import get_normalized_tags, get_tag_display_names
from sitegen.queries.timeline import Timeline, create_timeline
from sitegen.queries.verdict import VerdictEvaluator
from sitegen.render.causes import CauseView, format_age
from sitegen.render.scenarios import ScenarioRenderer
from sitegen.render.theme import to_url_fragment
from sitegen.render.timeline import create_timeline_rows
from sitegen.support.messages import create_message
from sitegen.support.text import (
    format_count,
    format_date_time,
    format_duration,
    get_common_prefix_length,
    truncate_text,
)

MAX_DETAILED_FEATURES, MAX_DETAILED_SCENARIOS, MAX_CELL_COUNT = 30, 400, 250
MAX_TAG_COUNT, MAX_TIMED_FILES, MAX_EXPANDED_ENTRIES, MAX_TREND_RUNS = 200, 40, 30, 30


class Cell(NamedTuple):
    target: str
    status: str
    label: str


class Branch(NamedTuple):
    label: str
    css_class: str
    count_text: str
    target: str
    is_open: bool
    children: list[Branch]
    directory: str
    """The path that contains all the files of a directory entry."""


class Bar(NamedTuple):
    x: int
    passed: float
    failed: float
    time: float
    label: str


def _create_cell(features: list[Feature], evaluator: VerdictEvaluator) -> Cell:
    target_feature = next((feature for feature in features if feature.summary.failed), features[0])
    if len(features) == 1:
        verdict, name = evaluator.evaluate_feature(target_feature), target_feature.title
    else:
        verdict = evaluator.evaluate_features(features)
        name = f"{target_feature.title} and {format_count(len(features) - 1, 'other feature')}"
    return Cell(target_feature.id, verdict.group_css_class, f"{name}: {verdict.count_text}")


def _get_common_directory(entry: OutlineEntry) -> str:
    paths = [feature.source_file for feature in entry.iter_features()]
    return min(paths)[: get_common_prefix_length(min(paths), max(paths))].rpartition("/")[0]


class Overview:
    def __init__(self, renderer: ScenarioRenderer) -> None:
        self.run = run = renderer.run
        self._options = renderer.options
        self._evaluator, self.verdict = renderer.evaluator, renderer.evaluator.verdict
        self.summary = self.verdict.summary
        self.causes = group_failures_by_cause(scenario for scenario in run.scenarios if not scenario.known_issue)
        self.causes.sort(
            key=lambda cause: (not cause.scenarios[0].is_run_error, cause.scenarios[0].onset_kind != "new")
        )
        self.known_causes = group_failures_by_cause(scenario for scenario in run.scenarios if scenario.known_issue)
        self.detailed_map = len(run.features) <= MAX_DETAILED_FEATURES and len(run.scenarios) <= MAX_DETAILED_SCENARIOS
        self.features_per_cell = -(-len(run.features) // MAX_CELL_COUNT)
        self.flaky = sum(scenario.flaky or scenario.id in renderer.flaky_ids for scenario in run.scenarios)
        history = renderer.options.history
        self.history = history if history and len(history["runs"]) > 1 else None

    @cached_property
    def _row_indexes(self) -> dict[int, int]:
        return {id(scenario): index for index, scenario in enumerate(self.run.scenarios) if scenario.status == "failed"}

    def create_cause_view(self, cause: Cause) -> CauseView:
        return CauseView(cause, self.run, self._options, self._row_indexes)

    @cached_property
    def environment_notes(self) -> dict[str, str]:
        return describe_failing_environments(self.run.scenarios, [*self.causes, *self.known_causes])

    @cached_property
    def new_failure_count(self) -> int:
        return sum(scenario.onset_kind == "new" for cause in self.causes for scenario in cause.scenarios)

    @cached_property
    def longest_failing(self) -> list[LongFailure]:
        return list_longest_failing(self.run)

    @cached_property
    def owner_health(self) -> list[OwnerHealth]:
        return summarize_owners(self.run, self.history) if self.history else []

    describe_flakiness, describe_range = staticmethod(describe_flakiness), staticmethod(describe_range)
    format_age = staticmethod(format_age)

    @property
    def cells(self) -> list[Cell]:
        return [
            _create_cell(list(features), self._evaluator)
            for features in batched(self.run.features, self.features_per_cell)
        ]

    @cached_property
    def tags(self) -> list[tuple[str, int]]:
        names = get_tag_display_names(self.run.scenarios)
        counts = Counter(tag for scenario in self.run.scenarios for tag in dict.fromkeys(get_normalized_tags(scenario)))
        return sorted((names[tag], scenario_count) for tag, scenario_count in counts.most_common(MAX_TAG_COUNT))

    @property
    def environments(self) -> list[tuple[str, int]]:
        counts = Counter(scenario.project for scenario in self.run.scenarios if scenario.project)
        return sorted(counts.most_common(MAX_TAG_COUNT)) if len(counts) > 1 else []

    @cached_property
    def failure_counts(self) -> dict[str, Counter[str]]:
        """By field of the filter, then by value."""
        failures = [scenario for scenario in self.run.scenarios if scenario.status == "failed"]
        return {
            "env": Counter(scenario.project for scenario in failures),
            "owner": Counter(owner for scenario in failures for owner in scenario.owners or ()),
        }

    @cached_property
    def timeline(self) -> Timeline | None:
        return create_timeline(self.run)

    create_timeline_rows = staticmethod(create_timeline_rows)

    @property
    def owners(self) -> list[tuple[str, int]]:
        counts = Counter(owner for scenario in self.run.scenarios if scenario.owners for owner in scenario.owners)
        return sorted(counts.most_common(MAX_TAG_COUNT))

    @property
    def outline(self) -> list[Branch]:
        def create_branch(entry: OutlineEntry) -> Branch:
            if entry.feature:
                verdict, target = self._evaluator.evaluate_feature(entry.feature), to_url_fragment(entry.feature.id)
            else:
                verdict, target = self._evaluator.evaluate_features(list(entry.iter_features())), ""
            failed_count = verdict.summary.failed
            count_text = (
                create_message("{count} failed", count=failed_count) if failed_count else f"{verdict.summary.total:,}"
            )
            is_open = len(self.run.features) <= MAX_EXPANDED_ENTRIES or (
                bool(failed_count) and len(entry.children) <= MAX_EXPANDED_ENTRIES
            )
            return Branch(
                truncate_text(entry.label, 100),
                verdict.group_css_class,
                count_text,
                target,
                is_open,
                list(map(create_branch, entry.children)),
                "" if entry.feature else _get_common_directory(entry),
            )

        return list(map(create_branch, create_outline(self.run.features)))

    @cached_property
    def time_by_file(self) -> list[tuple[Feature, int]]:
        """The slowest features, each with its duration as a percentage of the longest."""
        timed_features = (feature for feature in self.run.features if feature.summary.duration_ms)
        slowest_features = heapq.nlargest(
            MAX_TIMED_FILES, timed_features, key=lambda feature: feature.summary.duration_ms
        )
        return [
            (
                slow_feature,
                max(1, round(100 * slow_feature.summary.duration_ms / slowest_features[0].summary.duration_ms)),
            )
            for slow_feature in slowest_features
        ]

    @property
    def slowest(self) -> list[Scenario]:
        return [
            scenario
            for scenario in heapq.nlargest(5, self.run.scenarios, key=lambda scenario: scenario.duration_ms)
            if scenario.duration_ms
        ]

    @property
    def oldest_ms(self) -> float:
        return min(
            (scenario.last_run_at_ms for scenario in self.run.scenarios if scenario.last_run_at_ms),
            default=self.run.finished_at_ms,
        )

    @property
    def trend(self) -> list[Bar]:
        runs = self.history["runs"][-MAX_TREND_RUNS:] if self.history else []
        max_duration_ms = max(run["durationMs"] for run in runs) or 1
        return [create_trend_bar(index, run, run["durationMs"] / max_duration_ms) for index, run in enumerate(runs)]


def create_trend_bar(index: int, run: HistoryRun, duration_ratio: float = 0) -> Bar:
    """Return the bar for `run` in a chart 32 units high. Failures get at least 3 units, so that one is visible."""
    total = max(run["total"], 1)
    failed_height = run["failed"] and max(3, round(32 * run["failed"] / total, 1))
    label = f"{run['passed']} of {run['total']} passed, {run['failed']} failed, {format_duration(run['durationMs'])}"
    run_label = " ".join(filter(None, (format_date_time(run["finishedAtMs"]), (run.get("commit") or "")[:7])))
    return Bar(
        index * 10,
        min(round(32 * run["passed"] / total, 1), 32 - failed_height),
        failed_height,
        max(1, round(32 * duration_ratio, 1)),
        f"{run_label}: {label}",
    )
