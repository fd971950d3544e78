"""The trends of a run in its history: changes since the previous run, flaky tests and slowdowns."""

from itertools import pairwise
from typing import NamedTuple, NotRequired, TypedDict, cast

from sitegen.model.history import ABSENT, LEGEND, NOT_RUN, Entry, History, HistoryRun, RunReference
from sitegen.model.run import Run, Scenario, Status
from sitegen.queries.branches import select_lineage
from sitegen.queries.history import STATUSES_BY_RESULT_CODE, HistoryPosition, create_run_reference
from sitegen.queries.matching import classify_transition
from sitegen.queries.slowdowns import MIN_SLOWDOWN_MS, find_slowdown

_NO_OUTCOME_CODES = "sn" + NOT_RUN
MIN_FLAKY_FLIP_COUNT = 3
"""Two status flips are one regression and one fix, which is not flakiness."""
FLAKY_WINDOW_SIZE = 10
"""Flakiness is judged on this many of a test's latest passes and failures."""
MIN_PERSISTENT_FAILURE_COUNT = 3
"""A flaky test with this many consecutive failures is reported as failing."""


class ScenarioReference(TypedDict):
    id: str
    title: str


class ChangedScenario(ScenarioReference):
    status: Status


class RemovedScenario(TypedDict):
    title: str
    sourceFile: str


class FlakyScenario(ScenarioReference):
    flips: int
    retriedRuns: int
    failedRuns: int
    """The runs in which any attempt failed."""
    runs: int
    distinctErrors: int
    """0 if the history has no error signatures for it."""


class Slowdown(ScenarioReference):
    durationMs: float
    usualMs: float
    since: NotRequired[RunReference]
    """The first slow run. A gradual slowdown has none."""


class SinceLastRun(TypedDict):
    newlyFailing: list[ChangedScenario]
    fixed: list[ChangedScenario]
    new: list[ChangedScenario]
    removed: list[RemovedScenario]


class ScenarioTrend(TypedDict):
    results: str
    failingSince: NotRequired[RunReference]
    lastPass: NotRequired[RunReference]
    """The last pass before `failingSince`."""
    fixedAt: NotRequired[RunReference]
    """The first pass after the latest failure of a scenario that passes now and is not flaky."""
    addedAt: NotRequired[RunReference]
    wasFlaky: NotRequired[bool]
    """True if the scenario fails now and was flaky before, so the failure is not attributed to a commit."""


class Trends(TypedDict):
    """Pages embed this unchanged, for the in-page tools."""

    runs: list[HistoryRun]
    sinceLastRun: SinceLastRun
    flaky: list[FlakyScenario]
    slowdowns: list[Slowdown]
    legend: dict[str, str]
    scenarios: dict[str, ScenarioTrend]
    """By the scenario ids of the current run."""


class _Timeline(NamedTuple):
    """One scenario's results in the runs of the current lineage."""

    entry: Entry
    indexes: list[int]
    """The position of each run in `entry`."""
    codes: str

    def get_outcomes(self, end: int) -> list[tuple[str, str]]:
        """Return the code and the error signature of each pass and failure before `end`."""
        errors = self.entry.get("errors")
        return [
            (code, errors[index] if errors else "")
            for code, index in zip(self.codes[:end], self.indexes, strict=False)
            if code in "pkf"
        ]

    def get_previous_code(self) -> str:
        """Return the result that the current one is compared with. A pass or failure is not compared with a skip."""
        codes = (self.entry.get("earlier", "") + self.codes[:-1]).rstrip(NOT_RUN)
        if self.codes[-1] not in "pkf":
            return codes[-1:]
        return codes.rstrip(_NO_OUTCOME_CODES)[-1:] or ("f" if "failingSince" in self.entry else codes[-1:])


def compute_trends(history: History, run: Run, position: HistoryPosition) -> Trends:
    indexes = select_lineage(history["runs"], position.run_index)
    is_contiguous = len(indexes) == position.run_index + 1
    runs = [
        cast(
            HistoryRun, {key: value for key, value in history["runs"][index].items() if key not in ("key", "packages")}
        )
        for index in indexes
    ]

    def create_timeline(entry: Entry) -> _Timeline:
        codes = entry["results"]
        return _Timeline(entry, indexes, codes[: len(indexes)] if is_contiguous else "".join(codes[i] for i in indexes))

    changes = SinceLastRun(newlyFailing=[], fixed=[], new=[], removed=[])
    result = Trends(runs=runs, sinceLastRun=changes, flaky=[], slowdowns=[], legend=LEGEND, scenarios={})
    for scenario, entry in zip(run.scenarios, position.entries, strict=False):
        if entry is None:
            continue
        timeline = create_timeline(entry)
        trend = result["scenarios"][scenario.id] = ScenarioTrend(results=timeline.codes)
        if timeline.codes.strip("p") or entry.get("earlier", "p") != "p":
            if flaky := _detect_flakiness(scenario, timeline.get_outcomes(len(indexes))):
                result["flaky"].append(flaky)
            is_flaky_change = _add_transitions(trend, scenario, timeline, runs)
            if len(runs) > 1 and timeline.codes[-1] in STATUSES_BY_RESULT_CODE and not is_flaky_change:
                _record_change(changes, scenario, timeline.get_previous_code())
        if scenario.duration_ms >= MIN_SLOWDOWN_MS and (slowdown := _detect_slowdown(scenario, timeline, runs)):
            result["slowdowns"].append(slowdown)
    if len(runs) > 1 and run.scenarios:
        for entry in history["scenarios"]:
            if (
                entry["results"][position.run_index] == ABSENT
                and create_timeline(entry).get_previous_code() in STATUSES_BY_RESULT_CODE
                and not entry.get("runError")
            ):
                changes["removed"].append(RemovedScenario(title=entry["title"], sourceFile=entry["file"]))
    result["flaky"].sort(key=lambda flaky: (-flaky["failedRuns"] / flaky["runs"], -flaky["flips"]))
    result["slowdowns"].sort(key=lambda slowdown: slowdown["usualMs"] - slowdown["durationMs"])
    return result


def _is_flaky_streak(scenario: Scenario, earlier: list[tuple[str, str]], streak: list[tuple[str, str]]) -> bool:
    """Return True if the failures in `streak` are few, and continue the flakiness of the `earlier` outcomes."""
    if len(streak) >= MIN_PERSISTENT_FAILURE_COUNT or not _detect_flakiness(scenario, earlier):
        return False
    known_errors = {error for _, error in earlier[-FLAKY_WINDOW_SIZE:] if error}
    return not known_errors or all(error in known_errors for _, error in streak if error)


def _add_transitions(trend: ScenarioTrend, scenario: Scenario, timeline: _Timeline, runs: list[HistoryRun]) -> bool:
    """Add when `scenario` was added, broke or was fixed. Return True if flakiness explains its latest change."""
    entry, codes = timeline.entry, timeline.codes
    if (added_index := len(codes) - len(codes.lstrip(ABSENT + NOT_RUN))) < len(codes) and ABSENT in codes[:added_index]:
        trend["addedAt"] = create_run_reference(runs[added_index])
    streak_end = len(codes) if scenario.status == "failed" else len(codes.rstrip("pk" + _NO_OUTCOME_CODES))
    streak_start = len(codes[:streak_end].rstrip("f" + _NO_OUTCOME_CODES))
    earlier = timeline.get_outcomes(streak_start)
    streak = timeline.get_outcomes(streak_end)[len(earlier) :]
    if scenario.status == "failed":
        if streak and _is_flaky_streak(scenario, earlier, streak):
            trend["wasFlaky"] = True
            return True
        if not streak_start and "failingSince" in entry:
            trend["failingSince"] = entry["failingSince"]
        elif streak:
            trend["failingSince"] = create_run_reference(runs[codes.index("f", streak_start)])
        # A run error is absent from each run in which its file loaded.
        if streak_start and (codes[streak_start - 1] != ABSENT or scenario.is_run_error):
            trend["lastPass"] = create_run_reference(runs[streak_start - 1])
        elif not streak_start and "lastPass" in entry:
            trend["lastPass"] = entry["lastPass"]
    elif scenario.status == "passed" and streak:
        # The pass is itself a flip, so it counts as evidence of flakiness.
        is_flaky = _detect_flakiness(scenario, timeline.get_outcomes(len(codes)))
        if scenario.flaky or (is_flaky and len(streak) < MIN_PERSISTENT_FAILURE_COUNT):
            return True
        fixed_index = len(codes) - len(codes[streak_end:].lstrip(_NO_OUTCOME_CODES))
        if fixed_index < len(codes):
            trend["fixedAt"] = create_run_reference(runs[fixed_index])
    return False


def _record_change(changes: SinceLastRun, scenario: Scenario, last_code: str) -> None:
    """Add `scenario` to `changes` if its status changed.

    An empty `last_code` means that its earlier status is unknown.
    """
    if not last_code or STATUSES_BY_RESULT_CODE.get(last_code) == scenario.status:
        return
    changed_scenario = ChangedScenario(id=scenario.id, title=scenario.full_title, status=scenario.status)
    if last_code == ABSENT:
        changes["newlyFailing" if scenario.is_run_error else "new"].append(changed_scenario)
    elif classify_transition(STATUSES_BY_RESULT_CODE[last_code], scenario.status) == "regressed":
        changes["newlyFailing"].append(changed_scenario)
    elif classify_transition(STATUSES_BY_RESULT_CODE[last_code], scenario.status) == "fixed":
        changes["fixed"].append(changed_scenario)


def _detect_flakiness(scenario: Scenario, outcomes: list[tuple[str, str]]) -> FlakyScenario | None:
    outcomes = outcomes[-FLAKY_WINDOW_SIZE:]
    codes = "".join(code for code, _ in outcomes)
    flip_count = sum((previous == "f") != (following == "f") for previous, following in pairwise(codes))
    if scenario.is_run_error or (flip_count < MIN_FLAKY_FLIP_COUNT and "k" not in codes):
        return None
    return FlakyScenario(
        id=scenario.id,
        title=scenario.full_title,
        flips=flip_count,
        retriedRuns=codes.count("k"),
        failedRuns=len(codes) - codes.count("p"),
        runs=len(codes),
        distinctErrors=len({error for _, error in outcomes if error}),
    )


def _detect_slowdown(scenario: Scenario, timeline: _Timeline, runs: list[HistoryRun]) -> Slowdown | None:
    if not timeline.codes.endswith("p"):
        return None
    positions = [
        position
        for position, code in enumerate(timeline.codes)
        if code == "p" and runs[position].get("withCoverage") == runs[-1].get("withCoverage")
    ]
    if not (result := find_slowdown([timeline.entry["ms"][timeline.indexes[position]] for position in positions])):
        return None
    usual_ms, start_index = result
    slowdown = Slowdown(id=scenario.id, title=scenario.full_title, durationMs=scenario.duration_ms, usualMs=usual_ms)
    if start_index is not None:
        slowdown["since"] = create_run_reference(runs[positions[start_index]])
    return slowdown
