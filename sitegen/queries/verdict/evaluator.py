"""Computes the verdict and the warnings for a run, or for a subset of its scenarios."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from sitegen.model.run import Feature, Run, Scenario
from sitegen.queries.completeness import RunCompleteness
from sitegen.queries.verdict.subsets import ScenarioStatistics, ScenarioSubset
from sitegen.queries.verdict.types import Verdict, VerdictWarning, create_age_warning, end_sentence
from sitegen.support.lists import index_by
from sitegen.support.messages import create_message, join_messages
from sitegen.support.text import DAY_MS, format_count, format_date_time, format_relative_time, format_truncated_list

STALE_AFTER_DAYS = 7
CLOCK_SKEW_MS = 5 * 60_000


def _is_same_commit(first_sha: str, second_sha: str) -> bool:
    """Return True if the hashes are equal, or one abbreviates the other."""
    return first_sha == second_sha or (
        min(len(first_sha), len(second_sha)) >= 7
        and (first_sha.startswith(second_sha) or second_sha.startswith(first_sha))
    )


class VerdictEvaluator:
    def __init__(self, run: Run, now_ms: float, limit_days: float = STALE_AFTER_DAYS) -> None:
        self.run, self.now_ms, self.limit_days = run, now_ms, limit_days
        self._limit_ms = limit_days * DAY_MS
        self._feature_verdicts: dict[str, Verdict] = {}

    def with_timestamp(self, now_ms: float, code_changes: Sequence[str]) -> VerdictEvaluator:
        """Return an evaluator of the same run for `now_ms` and `code_changes`, which reuses the cached statistics."""
        evaluator = VerdictEvaluator(replace(self.run, code_changes=code_changes), now_ms, self.limit_days)
        evaluator._statistics, evaluator._completeness = self._statistics, self._completeness
        return evaluator

    @cached_property
    def _statistics(self) -> ScenarioStatistics:
        return ScenarioStatistics(self.run.scenarios)

    @cached_property
    def verdict(self) -> Verdict:
        """The verdict for all scenarios in `self.run`."""
        run, notes = self.run, []
        verdict = self.evaluate_subset(ScenarioSubset(run.scenarios, run.left_out))
        if run.left_out_count and not run.left_out_not_passed:
            notes.append(
                create_message(
                    "{scenarios} left out by an include or exclude, none failing.",
                    scenarios=format_count(run.left_out_count, "scenario"),
                )
            )
        if run.commits:
            notes.append(
                create_message(
                    "The results come from different commits: {commits}.",
                    commits=format_truncated_list([sha[:7] for sha in run.commits]),
                )
            )
        return replace(
            verdict, notes=[*notes, *run.known_issue_notes], is_selection=bool(notes), provenance=self.provenance
        )

    def get_feature_subset(self, feature: Feature) -> ScenarioSubset:
        return ScenarioSubset(
            feature.scenarios, self._excluded_by_file.get(feature.source_file, []), spans_all_files=False
        )

    def evaluate_feature(self, feature: Feature) -> Verdict:
        if feature.id not in self._feature_verdicts:
            self._feature_verdicts[feature.id] = self.evaluate_subset(self.get_feature_subset(feature))
        return self._feature_verdicts[feature.id]

    def evaluate_features(self, features: list[Feature]) -> Verdict:
        subsets = list(map(self.get_feature_subset, features))
        scenarios = [scenario for subset in subsets for scenario in subset.scenarios]
        return self.evaluate_subset(
            ScenarioSubset(
                scenarios, [scenario for subset in subsets for scenario in subset.excluded], spans_all_files=False
            )
        )

    def evaluate_subset(self, subset: ScenarioSubset) -> Verdict:
        statistics = (
            self._statistics if subset.scenarios is self.run.scenarios else ScenarioStatistics(subset.scenarios)
        )
        warnings = [
            _get_unresolved_warning(subset.unresolved),
            self._get_incomplete_warning(subset),
            self._age_warning,
            self._code_changed_warning,
            self._filtered_warning,
            self._get_excluded_warning(subset),
            *self._get_pass_warnings(statistics),
        ]
        oldest_ms = self.run.finished_at_ms
        for scenario in statistics.dated_passes:
            oldest_ms = min(oldest_ms, scenario.last_run_at_ms or oldest_ms)
        return Verdict(
            statistics.summary,
            list(filter(None, warnings)),
            planned_count=statistics.planned_count,
            run_error_count=statistics.run_error_count,
            fresh_until_ms=oldest_ms + self._limit_ms if self._limit_ms else None,
            age_limit_days=self.limit_days,
        ).accept_failures(statistics.known_failures, "known")

    def create_future_evaluators(self) -> list[VerdictEvaluator]:
        """Return an evaluator for each future time at which the run's age changes the verdict, for static pages."""
        if not self._limit_ms or self.run.origin == "none":
            return []
        timestamps = {self.verdict.fresh_until_ms or 0, self.run.finished_at_ms + self._limit_ms}
        return [
            self.with_timestamp(timestamp, self.run.code_changes)
            for timestamp in sorted(timestamps)
            if timestamp > self.now_ms
        ]

    def get_age_days(self, timestamp_ms: float) -> int:
        return max(0, int((self.now_ms - timestamp_ms) // DAY_MS))

    def get_stale_reason(self, scenario: Scenario) -> str:
        """Return why the result of `scenario` is stale, or "".

        The age of the newest run is a separate, run-level warning.
        """
        sha, last_run_ms = scenario.last_run_git_sha, scenario.last_run_at_ms
        if sha and self._commits and not any(_is_same_commit(sha, commit) for commit in self._commits):
            return f"last ran on commit {sha[:7]}"
        if scenario.is_carried_over:
            return f"is not in the latest results, and last ran {format_date_time(last_run_ms or 0)}"
        if last_run_ms is None or last_run_ms == self.run.finished_at_ms:
            return ""
        if (checkout := self.run.checkout) and scenario.last_run_code != checkout["digest"]:
            return "last ran before the code changed"
        if checkout and not sha and not checkout["digest"]:
            return "last ran on code that is not known"
        if self._is_future(last_run_ms):
            return f"is dated in the future, {format_date_time(last_run_ms)}"
        return (
            f"last ran {format_count(self.get_age_days(last_run_ms), 'day')} ago"
            if self._is_too_old(last_run_ms)
            else ""
        )

    @cached_property
    def _commits(self) -> set[str]:
        """The hashes of the expected commit: the run's commit, or else that of the most recent result."""
        if self.run.commit:
            return {self.run.commit, self.run.git_sha or self.run.commit}
        dated_commits = [
            (scenario.last_run_at_ms or 0, scenario.last_run_git_sha)
            for scenario in self.run.scenarios
            if scenario.last_run_git_sha
        ]
        return {max(dated_commits)[1]} if dated_commits else set()

    def _is_too_old(self, timestamp_ms: float) -> bool:
        return 0 < self._limit_ms <= self.now_ms - timestamp_ms

    def _is_future(self, timestamp_ms: float) -> bool:
        return timestamp_ms > self.now_ms + CLOCK_SKEW_MS

    @cached_property
    def _completeness(self) -> RunCompleteness:
        return RunCompleteness(self.run)

    @cached_property
    def _excluded_by_file(self) -> dict[str, list[Scenario]]:
        return index_by(self.run.left_out, lambda scenario: [scenario.source_file])

    @cached_property
    def _age_warning(self) -> VerdictWarning | None:
        finished_ms = self.run.finished_at_ms
        if self.run.origin == "none":
            return None
        if self._is_future(finished_ms):
            short_message = create_message("the run is dated in the future")
            return VerdictWarning(
                "age",
                short_message,
                create_message(
                    "The run is dated in the future, {date}, so its age is unknown.", date=format_date_time(finished_ms)
                ),
            )
        if self._is_too_old(finished_ms):
            return create_age_warning(self.limit_days)
        return None

    @cached_property
    def _code_changed_warning(self) -> VerdictWarning | None:
        if not (changes := self.run.code_changes):
            return None
        message = create_message(
            "The code has changed since the tests ran: {files}. Run them again.", files=format_truncated_list(changes)
        )
        return VerdictWarning("code-changed", create_message("the code has changed since"), message, files=changes)

    @cached_property
    def provenance(self) -> str:
        """A sentence with the run's age, commit and uncommitted changes."""
        run, message = self.run, f"Ran {format_relative_time(self.now_ms - self.run.finished_at_ms)}"
        if run.commit:
            message += f" on commit {run.commit[:7]}" + (f" of {run.branch}" if run.branch else "")
        if run.checkout and run.checkout["uncommitted"]:
            message += f", with uncommitted changes to {format_count(len(run.checkout['uncommitted']), 'file')}"
        return f"{message}."

    @cached_property
    def _filtered_warning(self) -> VerdictWarning | None:
        if self.run.scope != "filtered":
            return None
        reasons = f" ({format_truncated_list(self.run.filters)})" if self.run.filters else ""
        message = create_message("This run was filtered: it covers only part of the suite{reasons}.", reasons=reasons)
        return VerdictWarning("filtered", create_message("the run was filtered"), message)

    @cached_property
    def _incomplete_run_warning(self) -> VerdictWarning | None:
        run = self.run
        messages: list[str] = [
            create_message('The source "{name}" has no results, so scenarios may be missing.', name=name)
            for name in run.missing_sources or ()
        ]
        if run.incomplete_files:
            messages.append(_format_incomplete_message(run.incomplete_files))
        return (
            VerdictWarning(
                "incomplete",
                INCOMPLETE_MESSAGE,
                join_messages("{first} {second}", messages),
                files=run.incomplete_files,
            )
            if messages
            else None
        )

    def _get_incomplete_warning(self, subset: ScenarioSubset) -> VerdictWarning | None:
        completeness = self._completeness
        if not (completeness.unfinished_files or completeness.any_file_unfinished):
            return None
        if not subset.spans_all_files and not completeness.any_file_unfinished:
            files = sorted({scenario.source_file for scenario in subset.scenarios} & completeness.unfinished_files)
            return (
                VerdictWarning("incomplete", INCOMPLETE_MESSAGE, _format_incomplete_message(files), files=files)
                if files
                else None
            )
        if self._incomplete_run_warning or subset.scenarios is self.run.scenarios:
            return self._incomplete_run_warning  # The verdict of the whole run counts run errors as failures.
        return VerdictWarning(
            "incomplete",
            INCOMPLETE_MESSAGE,
            create_message("The run had an error outside its tests, so scenarios may be missing."),
        )

    @cached_property
    def _unidentified_excluded_count(self) -> int:
        """The number of non-passing scenarios excluded before the input was written. They may belong to any subset."""
        return self.run.left_out_not_passed - sum(scenario.status != "passed" for scenario in self.run.left_out)

    def _get_excluded_warning(self, subset: ScenarioSubset) -> VerdictWarning | None:
        if not self.run.left_out_not_passed:
            return None
        not_passed_count = self._unidentified_excluded_count + sum(
            scenario.status != "passed" for scenario in subset.excluded
        )
        if not not_passed_count:
            return None
        excluded_count = len(subset.excluded) + self.run.left_out_count - len(self.run.left_out)
        return VerdictWarning(
            "left-out",
            format_count(not_passed_count, "that did not pass was left out", "that did not pass were left out"),
            create_message(
                "{scenarios} left out by an include or exclude, {failed} of which did not pass.",
                scenarios=format_count(excluded_count, "scenario"),
                failed=not_passed_count,
            ),
        )

    def _get_pass_warnings(self, statistics: ScenarioStatistics) -> list[VerdictWarning]:
        warnings = []
        if stale_passes := list(filter(self.get_stale_reason, statistics.dated_passes)):
            short_message = format_count(len(stale_passes), "pass is stale", "passes are stale")
            warnings.append(
                VerdictWarning(
                    "stale-passes",
                    short_message,
                    create_message("{text}: from other code or an earlier run, or too old.", text=short_message),
                    stale_passes,
                )
            )
        if unasserted_passes := statistics.unasserted:
            short_message = format_count(len(unasserted_passes), "pass asserted nothing", "passes asserted nothing")
            warnings.append(VerdictWarning("unasserted", short_message, end_sentence(short_message), unasserted_passes))
        if retried_passes := statistics.retried:
            short_message = format_count(len(retried_passes), "pass needed a retry", "passes needed a retry")
            warnings.append(VerdictWarning("retried", short_message, end_sentence(short_message), retried_passes))
        return warnings


INCOMPLETE_MESSAGE = create_message("the run is incomplete")


def _format_incomplete_message(files: Sequence[str]) -> str:
    text = format_count(len(files), "file did not run completely", "files did not run completely")
    return create_message(
        "{text}, so scenarios may be missing: {files}.", text=text, files=format_truncated_list(files, 50)
    )


def _get_unresolved_warning(missing_names: Sequence[str]) -> VerdictWarning | None:
    if not missing_names:
        return None
    short_message = create_message(
        "{names} is missing",
        "{names} are missing",
        names=format_truncated_list(missing_names),
        count=len(missing_names),
    )
    return VerdictWarning("unresolved", short_message, f"{short_message[0].upper()}{short_message[1:]}.")


def get_gate_age_limit_days(configured_days: float | None) -> float:
    """Return the age limit of a gate. `configured_days` can shorten the default, but not extend it."""
    return min(configured_days or STALE_AFTER_DAYS, STALE_AFTER_DAYS)
