"""Adds a run to the history."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from sitegen.model.history import (
    ABSENT,
    LEGEND,
    NOT_RUN,
    Entry,
    History,
    HistoryRun,
    RunReference,
    ScenarioName,
    StoredRun,
)
from sitegen.model.run import Run, Scenario, Status
from sitegen.queries.branches import find_base_branch
from sitegen.queries.completeness import RunCompleteness
from sitegen.queries.failures import get_attempt_failure, get_failure
from sitegen.queries.matching import compute_changes, match_same_tests
from sitegen.queries.matching.names import create_placeholder_scenario, create_stored_name
from sitegen.queries.verdict import CLOCK_SKEW_MS
from sitegen.support.lists import exclude_by_identity

RESULT_CODES = {label: result_code for result_code, label in LEGEND.items()}
STATUSES_BY_RESULT_CODE: dict[str, Status] = {
    "p": "passed",
    "k": "passed",
    "f": "failed",
    "s": "skipped",
    "n": "pending",
}


@dataclass
class HistoryPosition:
    """The position of a run in the history."""

    run_index: int
    entries: list[Entry | None]
    """The history entry of each scenario, in the run's order."""
    is_new: bool = False


def get_last_result(entry: Entry, run_index: int) -> str:
    """Return the last result code of `entry` before `run_index`, ignoring NOT_RUN, or "" if there is none."""
    return (entry.get("earlier", "") + entry["results"][:run_index]).rstrip(NOT_RUN)[-1:]


def create_run_reference(run: HistoryRun) -> RunReference:
    if commit := run.get("commit"):
        return RunReference(commit=commit, finishedAtMs=run["finishedAtMs"])
    return RunReference(finishedAtMs=run["finishedAtMs"])


def _compute_run_key(run: Run) -> str:
    # Some producers reuse a run id. The key must be equal for a raw run, its report and its state directory.
    outcomes = "".join(sorted(f"{scenario.source_file}{scenario.title}{scenario.status}" for scenario in run.scenarios))
    return hashlib.sha1(f"{run.run_id}{outcomes}".encode(), usedforsecurity=False).hexdigest()[:16]


def compute_error_signature(scenario: Scenario) -> str:
    """Return a digest of the error of a failure or a retried pass, or "". It ignores words with digits."""
    if scenario.status == "failed":
        failure = get_failure(scenario)
    elif scenario.attempts:
        failure = get_attempt_failure(scenario.attempts[-1])
    else:
        return ""
    text = re.sub(r"\b\w*\d\w*", "", failure.root_cause or failure.headline)
    return hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()[:8]


def record_run(history: History, run: Run, now_ms: float, known_entries: Mapping[int, Entry]) -> HistoryPosition:
    """Insert `run` in order of time, unless it is present. `known_entries` are already matched, by scenario index."""
    run_entry = summarize_run(run)
    if run.packages:
        run_entry["packages"] = run.packages
    if run.coverage_digest:
        run_entry["withCoverage"] = True
    runs, key = history["runs"], run_entry["key"]
    for run_index, stored_run in enumerate(runs):
        # A file without timestamps can be identical on two commits, or at two times.
        is_same_run = (stored_run.get("key"), stored_run["finishedAtMs"]) == (key, run.finished_at_ms)
        if is_same_run and (not run.commit or stored_run.get("commit") == run.commit):
            return HistoryPosition(run_index, _EntryMatcher(history, run, run_index + 1, known_entries).entries)

    # A stored time in the future indicates clock skew, and must not keep that run last.
    run_index = len(runs)
    while run_index and run.finished_at_ms < runs[run_index - 1]["finishedAtMs"] <= now_ms + CLOCK_SKEW_MS:
        run_index -= 1
    matcher = _EntryMatcher(history, run, run_index, known_entries)
    previous_ms = min(runs[run_index - 1]["finishedAtMs"], run.finished_at_ms - 1) if run_index else -1
    initial_results = "".join(NOT_RUN if stored_run.get("filtered") else ABSENT for stored_run in runs)
    results: dict[int, tuple[str, float, str]] = {id(entry): (NOT_RUN, 0, "") for entry in matcher.not_run}
    entries: list[Entry | None] = []
    renamed_entries: dict[int, Entry] = {}
    for scenario, name, entry in zip(run.scenarios, matcher.names, matcher.entries, strict=True):
        if entry is None:
            entry = _create_entry(name, initial_results, [0] * len(runs))
            history["scenarios"].append(entry)
        elif run_index == len(runs):
            renamed_entries[id(entry)] = _rename_entry(entry, name)
            entry = renamed_entries[id(entry)]
        result_code = RESULT_CODES["flaky" if scenario.flaky else scenario.status]
        if get_last_result(entry, run_index) in STATUSES_BY_RESULT_CODE and _was_not_rerun(scenario, run, previous_ms):
            result_code = NOT_RUN
        signature = compute_error_signature(scenario) if result_code in "fk" else ""
        results[id(entry)] = result_code, round(scenario.duration_ms), signature
        entries.append(entry)

    history["scenarios"] = [renamed_entries.get(id(entry), entry) for entry in history["scenarios"]]
    for entry in history["scenarios"]:
        result_code, duration, signature = results.get(id(entry), (ABSENT, 0, ""))
        if signature or "errors" in entry:
            entry.setdefault("errors", [""] * len(runs)).insert(run_index, signature)
        entry["results"] = entry["results"][:run_index] + result_code + entry["results"][run_index:]
        entry["ms"].insert(run_index, duration)
    runs.insert(run_index, run_entry)
    return HistoryPosition(run_index, entries, is_new=True)


def _was_not_rerun(scenario: Scenario, run: Run, previous_ms: float) -> bool:
    """Return True if `scenario` comes from stored state, or a filter deselected it."""
    if scenario.last_run_at_ms is not None and scenario.last_run_at_ms <= previous_ms:
        return True
    return scenario.status == "skipped" and run.may_have_deselected(scenario)


def summarize_run(run: Run) -> StoredRun:
    identity_fields = {"key": _compute_run_key(run), "runId": run.run_id, "finishedAtMs": run.finished_at_ms}
    summary = cast(
        StoredRun, {**run.summary.to_json(), **identity_fields}
    )  # The key order is that of a validated history.
    if run.commit:
        summary["commit"] = run.commit
    if run.branch:
        summary["branch"] = run.branch
    if not RunCompleteness(run).is_complete:
        summary["filtered"] = True
    return summary


def _create_entry(name: ScenarioName, results: str, durations_ms: list[float]) -> Entry:
    return cast(Entry, {**name, "results": results, "ms": durations_ms})


def _rename_entry(entry: Entry, name: ScenarioName) -> Entry:
    kept_keys = ("results", "ms", "earlier", "failingSince", "lastPass", "errors")
    return cast(Entry, {**name, **{key: value for key, value in entry.items() if key in kept_keys}})


class _EntryMatcher:
    """Matches each scenario of a run to its history entry, using the results before `run_index`."""

    def __init__(self, history: History, run: Run, run_index: int, known_entries: Mapping[int, Entry]) -> None:
        self.names = list(map(create_stored_name, run.scenarios))
        self.entries: list[Entry | None] = [known_entries.get(index) for index in range(len(self.names))]
        self.not_run: list[Entry] = []
        self._run, self._run_index = run, run_index
        self._match_entries(exclude_by_identity(history["scenarios"], known_entries.values()))

    def _match_entries(self, entries: Sequence[Entry]) -> None:
        run = self._run
        entries_by_scenario: dict[int, Entry] = {}
        present_scenarios: list[Scenario] = []
        absent_scenarios: list[Scenario] = []
        for entry in entries:
            status = STATUSES_BY_RESULT_CODE.get(get_last_result(entry, self._run_index))
            (present_scenarios if status else absent_scenarios).append(
                old_scenario := create_placeholder_scenario(entry, status or "passed")
            )
            entries_by_scenario[id(old_scenario)] = entry
        indexes_by_scenario: dict[int, int] = {}
        current_scenarios = []
        for index, (scenario, name) in enumerate(zip(run.scenarios, self.names, strict=True)):
            if not self.entries[index]:
                current_scenarios.append(new_scenario := create_placeholder_scenario(name, scenario.status))
                indexes_by_scenario[id(new_scenario)] = index

        excluded_scenarios = [
            create_placeholder_scenario(create_stored_name(scenario), scenario.status) for scenario in run.left_out
        ]
        changes = compute_changes(
            replace(Run.create_empty(), scenarios=present_scenarios),
            replace(run, scenarios=current_scenarios, left_out=excluded_scenarios, origin="run"),
        )
        # Do not assign a failed entry to an uncertain match, which would be reported as a fix.
        pairs = [pair for pair in changes.pairs if pair.transition != "unproven fix"]
        for pair in pairs + match_same_tests(absent_scenarios, changes.unpaired).pairs:
            self.entries[indexes_by_scenario[id(pair.after)]] = entries_by_scenario[id(pair.before)]
        self.not_run = [entries_by_scenario[id(old_scenario)] for old_scenario in changes.not_run]


def trim_history(history: History, max_runs: int) -> int:
    """Remove the oldest runs, and keep each scenario's last removed result. Return the number of runs removed."""
    base_branch = find_base_branch(history["runs"])
    removed_runs, history["runs"] = history["runs"][:-max_runs], history["runs"][-max_runs:]
    if not removed_runs:
        return 0
    base_indexes = [index for index, run in enumerate(history["runs"]) if run.get("branch", base_branch) == base_branch]
    for entry in history["scenarios"]:
        for run, result_code in zip(removed_runs, entry["results"], strict=False):
            if result_code == NOT_RUN or run.get("branch", base_branch) != base_branch:
                continue
            entry["earlier"] = result_code
            if result_code == "f":
                entry.setdefault("failingSince", create_run_reference(run))
            elif result_code in "pk":
                entry.pop("failingSince", None)
                entry["lastPass"] = create_run_reference(run)
            elif result_code == ABSENT:
                entry.pop("failingSince", None)
                entry.pop("lastPass", None)
        entry["results"], entry["ms"] = entry["results"][-max_runs:], entry["ms"][-max_runs:]
        if any(errors := entry.pop("errors", [])[-max_runs:]):
            entry["errors"] = errors
        # Keep the file small: the reference is needed only until the base branch has another pass.
        if "lastPass" in entry and any(entry["results"][index] in "pk" for index in base_indexes):
            del entry["lastPass"]
    history["scenarios"] = [entry for entry in history["scenarios"] if entry["results"].strip(ABSENT)]
    return len(removed_runs)
