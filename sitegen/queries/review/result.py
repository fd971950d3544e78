"""The result of a review, and its gates."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sitegen.model.diff import FileDiff
from sitegen.model.run import Run
from sitegen.queries.evidence import STRENGTHS, Strength
from sitegen.queries.review.files import Band, ChangedFile, Claim
from sitegen.queries.review.findings import FINDING_KINDS, Finding
from sitegen.queries.verdict import Verdict, VerdictLevel, get_gate_level
from sitegen.support.lists import group_by
from sitegen.support.text import format_count, format_truncated_list, join_nonempty


@dataclass(frozen=True)
class ReviewGates:
    fail_on: Literal["uncovered", "weak"] | None = None
    min_evidence: Strength | None = None
    min_changed_coverage: float | None = None


class LineCounts(NamedTuple):
    """Of the changed executable lines."""

    verified: int
    unverified: int
    missed: int
    unmeasured: int

    @property
    def percent(self) -> float:
        """The share of verified lines. It is rounded down, so that one missed line never reads as 100."""
        return 1000 * self.verified // sum(self) / 10 if sum(self) else 100


class FindingGroup(NamedTuple):
    first: Finding
    other_count: int
    """The number of other tests that failed with the same error."""


@dataclass
class Review:
    run: Run
    verdict: Verdict
    findings: list[Finding]
    files: list[ChangedFile]
    not_reviewed: dict[str, str]
    """The changed files that were not reviewed, each with the reason."""
    claims: list[Claim]
    test_diffs: list[FileDiff]
    """The test files and snapshots that have a finding."""
    has_coverage: bool
    base_ref: str | None
    head_ref: str | None
    gate_failures: list[str] = field(default_factory=list)

    @property
    def level(self) -> VerdictLevel:
        # With coverage, a test that was skipped before the change says nothing about the change.
        has_warnings = any(finding.kind != "skipped" or not self.has_coverage for finding in self.findings)
        return get_gate_level(self.verdict, passed=not self.gate_failures, has_warnings=has_warnings)

    def get_files_in_bands(self, *bands: Band) -> list[ChangedFile]:
        return [file for file in self.files if file.band in bands]

    @property
    def sorted_files(self) -> list[ChangedFile]:
        bands = ["uncovered", "unmeasured", "weak", "covered"]
        return sorted(self.files, key=lambda file: bands.index(file.band))

    @property
    def line_counts(self) -> LineCounts:
        statuses = [result.status for file in self.files if file.lines for result in file.lines.results.values()]
        unmeasured_count = sum(file.unmeasured_line_count for file in self.files)
        return LineCounts(
            statuses.count("verified"), statuses.count("unverified"), statuses.count("missed"), unmeasured_count
        )

    @property
    def headline(self) -> str:
        """What matters most. It starts with a number, by which sitegen recognises review.md."""
        counts = self.line_counts
        if not sum(counts):
            return self.file_summary
        problems = zip(
            ("never ran", "not measured", "not verified"),
            (counts.missed, counts.unmeasured, counts.unverified),
            strict=True,
        )
        problem_text = ", ".join(f"{count:,} {label}" for label, count in problems if count)
        return (
            f"{counts.verified:,} of {format_count(sum(counts), 'changed line')} verified{problem_text and ': '}"
            f"{problem_text}."
        )

    @property
    def file_summary(self) -> str:
        covered_count, weak_count, uncovered_count, unmeasured_count = (
            len(self.get_files_in_bands(band)) for band in ("covered", "weak", "uncovered", "unmeasured")
        )
        count_text = join_nonempty(
            ", ",
            f"{covered_count:,} covered, {weak_count:,} weakly covered, {uncovered_count:,} uncovered",
            f"{unmeasured_count:,} not measured" if unmeasured_count else "",
        )
        return f"{format_count(len(self.files), 'changed source file')}{f': {count_text}' if self.files else ''}."

    @property
    def summary(self) -> str:
        return " ".join(dict.fromkeys((self.headline, self.file_summary, self.verdict.message)))

    def group_unreviewed_paths(self) -> dict[str, list[str]]:
        """Return the paths by reason, without those of `test_diffs`."""
        shown_paths = {diff.path for diff in self.test_diffs}
        return group_by((path for path in self.not_reviewed if path not in shown_paths), self.not_reviewed.__getitem__)

    def group_findings(self) -> dict[str, list[FindingGroup]]:
        """Return the findings that need a person, by heading."""

        def get_heading(finding: Finding) -> str:
            if finding.kind == "uncovered" and not self.has_coverage:
                return "Code that no test is linked to"
            return "Failures that are not new" if finding.is_old else FINDING_KINDS[finding.kind].heading

        findings = sorted(self.findings, key=lambda finding: finding.is_old)
        return {
            heading: [
                FindingGroup(group[0], len(group) - 1)
                for group in group_by(items, lambda item: item.detail if item.kind == "failed" else id(item)).values()
            ]
            for heading, items in group_by(findings, get_heading).items()
            if heading
        }


def find_gate_failures(review: Review, gates: ReviewGates) -> list[str]:
    failures = []
    if gates.fail_on:
        files = [
            file for file in review.files if file.is_blocking or (gates.fail_on == "weak" and file.band != "covered")
        ]
        labels = ["uncovered", *(["not measured"] if any(file.is_unmeasured for file in files) else [])]
        label = " or ".join([*labels, "weak"] if gates.fail_on == "weak" else labels)
        if paths := [file.path for file in files]:
            failures.append(f"{format_count(len(paths), 'changed file')} {label}: {format_truncated_list(paths)}")
    counts = review.line_counts
    if gates.min_changed_coverage is not None and 100 * counts.verified < gates.min_changed_coverage * sum(counts):
        failures.append(f"{counts.percent:g}% of the changed lines are verified, below {gates.min_changed_coverage:g}%")
    if gates.min_evidence:
        accepted_strengths = STRENGTHS[STRENGTHS.index(gates.min_evidence) :]
        executed_claims = [claim for claim in review.claims if not claim.scenario.switched_off]
        if titles := [
            claim.scenario.full_title for claim in executed_claims if claim.strength not in accepted_strengths
        ]:
            failures.append(
                f"{format_count(len(titles), 'claim')} below {gates.min_evidence} evidence: "
                f"{format_truncated_list(titles)}"
            )
        if not executed_claims:
            failures.append("No scenarios ran")
    return failures
