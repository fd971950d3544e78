"""`review`: which changed lines and files the tests verify, and what needs a person."""

from collections.abc import Mapping

from sitegen.model.diff import ChangeSet, FileDiff
from sitegen.model.run import Run, Scenario
from sitegen.queries.changed_code import get_language, get_non_code_reason
from sitegen.queries.evidence import assess_strength
from sitegen.queries.path_links import PathLinker
from sitegen.queries.review.files import MANIFEST_PATH, ChangedFile, Claim
from sitegen.queries.review.findings import (
    FINDING_KINDS,
    SNAPSHOT_PATH,
    Finding,
    collect_scenario_findings,
    collect_test_file_findings,
    list_new_skips,
)
from sitegen.queries.review.lines import LineJudge, list_changed_code, review_lines
from sitegen.queries.review.result import Review, ReviewGates, find_gate_failures
from sitegen.queries.verdict import ScenarioSubset, VerdictEvaluator
from sitegen.readers.project.checkout_coverage import Coverage
from sitegen.readers.project.file_roles import has_code_suffix
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.readers.project.source_code import SourceCode, has_only_declarations

_TEST_REASON, _SNAPSHOT_REASON = "a test", "a snapshot"


class ChangeReviewer:
    def __init__(self, evaluator: VerdictEvaluator, change: ChangeSet, repository: RepositoryPaths) -> None:
        self._evaluator, self._change, self._repository = evaluator, change, repository
        self._linker = PathLinker(evaluator.run, repository)
        self._claims = {id(item): Claim(item, *assess_strength(item)) for item in evaluator.run.scenarios}
        self._reasons = {diff.path: self._get_exclusion_reason(diff) for diff in change.files}
        self.code_diffs = [diff for diff in change.files if not self._reasons[diff.path]]
        has_new_skips = any(list_new_skips(diff) for diff in change.files if self._reasons[diff.path] == _TEST_REASON)
        self._judge = LineJudge(evaluator.run, has_new_skips=has_new_skips and bool(evaluator.verdict.summary.skipped))

    def _get_exclusion_reason(self, diff: FileDiff) -> str:
        if SNAPSHOT_PATH.search(diff.path) and not has_code_suffix(diff.path):
            return _SNAPSHOT_REASON
        reason = get_non_code_reason(diff.path, self._linker.scenarios_by_test_file)
        return "deleted" if diff.kind == "deleted" and reason != _TEST_REASON else reason

    def _create_file(self, diff: FileDiff, scenarios: list[Scenario]) -> ChangedFile:
        claims = [self._claims[key] for key in dict.fromkeys(map(id, scenarios))]
        claims = [claim for claim in claims if not claim.scenario.is_stand_in]
        verdict = self._evaluator.evaluate_subset(ScenarioSubset([claim.scenario for claim in claims]))
        return ChangedFile(diff, claims, verdict)

    def _review_file_lines(
        self, diff: FileDiff, linked_scenarios: list[Scenario], source: SourceCode | None, coverage: Coverage
    ) -> ChangedFile | str:
        """Return the reviewed file, or the reason that it needs no review."""
        if source and diff.path in coverage.files:
            lines = review_lines(diff, source, coverage.files[diff.path], self._judge)
            if not (lines.results or lines.uncalled_functions or lines.exclusion_lines or lines.has_removals):
                return "no executable line changed"
            groups = {id(result): result.scenarios for result in lines.results.values()}.values()
            is_attributed = bool(coverage.files[diff.path].tests_by_line)
            scenarios = [item for item in linked_scenarios if not item.switched_off]
            file = self._create_file(diff, [item for group in groups for item in group] if is_attributed else scenarios)
            file.lines = lines
            return file
        is_measured_language = get_language(diff.path) in map(
            get_language, (f"-{suffix}" for suffix in coverage.suffixes)
        )
        if MANIFEST_PATH.search(diff.path) or not (has_code_suffix(diff.path) or is_measured_language):
            return "not code"
        added_lines, removal_lines = list_changed_code(diff, source) if source else ({1}, set())
        if not (added_lines or removal_lines) or (source and has_only_declarations(diff.path, source)):
            return "no executable line changed"
        file = self._create_file(diff, linked_scenarios)
        file.is_unmeasured, file.unmeasured_line_count = True, max(1, len(added_lines)) if is_measured_language else 0
        return file

    def _collect_diff_findings(self, baseline_findings: list[Finding]) -> list[Finding]:
        diffs = [diff for diff in self._change.files if self._linker.is_in_project(diff.path)]
        test_diffs = [diff for diff in diffs if self._reasons[diff.path] == _TEST_REASON]
        # The baseline names each test, so it is the better source.
        reported_paths = {finding.file for finding in baseline_findings if finding.kind == "weakened"}
        return [finding for finding in collect_test_file_findings(test_diffs) if finding.file not in reported_paths] + [
            Finding("snapshot", diff.path, diff.path, None, f"It was {diff.kind}.")
            for diff in diffs
            if self._reasons[diff.path] == _SNAPSHOT_REASON and diff.kind in ("modified", "deleted")
        ]

    def review_change(
        self, sources: Mapping[str, SourceCode], coverage: Coverage | None, baseline: Run | None, gates: ReviewGates
    ) -> Review:
        """`sources` has the files of `code_diffs` if there is `coverage`."""
        files, reasons = [], dict(self._reasons)
        links = self._linker.find_scenarios([diff.path for diff in self.code_diffs])
        for diff in self.code_diffs:
            path = diff.path
            if not (links[path] or self._linker.is_in_project(path) or (coverage and path in coverage.files)):
                reasons[path] = "outside the project"
                continue
            if coverage:
                outcome = self._review_file_lines(diff, links[path], sources.get(path), coverage)
            else:
                outcome = self._create_file(diff, links[path])
            if isinstance(outcome, str):
                reasons[path] = outcome
                continue
            files.append(outcome)
            for claim in outcome.claims:
                claim.files.append(path)
        run = self._evaluator.run
        findings = collect_scenario_findings(run, baseline, self._repository)
        findings += self._collect_diff_findings(findings) + [item for file in files for item in file.list_findings()]
        findings.sort(key=lambda finding: (list(FINDING_KINDS).index(finding.kind), finding.is_old))
        flagged_paths = {finding.file for finding in findings if finding.kind in ("weakened", "edited", "snapshot")}
        review = Review(
            run,
            self._evaluator.verdict,
            findings,
            files,
            {path: reason for path, reason in reasons.items() if reason},
            list(self._claims.values()),
            [diff for diff in self._change.files if diff.path in flagged_paths and diff.hunks],
            has_coverage=coverage is not None,
            base_ref=self._change.base_ref,
            head_ref=self._change.head_ref,
        )
        review.gate_failures = find_gate_failures(review, gates)
        return review
