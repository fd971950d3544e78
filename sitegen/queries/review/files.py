"""How well the tests verify one changed file."""

import re
from dataclasses import dataclass, field
from typing import Literal

from sitegen.model.diff import FileDiff
from sitegen.model.run import Scenario
from sitegen.queries.evidence import Strength
from sitegen.queries.review.findings import Finding
from sitegen.queries.review.lines import LineReview, LineStatus
from sitegen.queries.verdict import LEVEL_CSS_CLASSES, Verdict, get_gate_level
from sitegen.support.text import format_count, format_truncated_list

Band = Literal["uncovered", "unmeasured", "weak", "covered"]
MAX_RANGE_COUNT = 8
MANIFEST_PATH = re.compile(r"(^|/)(setup\.py|noxfile\.py|docs?/conf\.py|[^/]*\.config\.\w+|[^/]*\.gradle(\.kts)?)$")
"""Source code that configures a build or a tool, and that tests do not run."""


@dataclass
class Claim:
    scenario: Scenario
    strength: Strength
    reasons: list[str]
    files: list[str] = field(default_factory=list)


@dataclass
class ChangedFile:
    diff: FileDiff
    claims: list[Claim]
    verdict: Verdict
    """The verdict of the scenarios that cover the file."""
    lines: LineReview | None = None
    """None without coverage of the file."""
    is_unmeasured: bool = False
    """True if there is coverage, and it lacks the file."""
    unmeasured_line_count: int = 0
    """The changed code lines of such a file, if the coverage has other files of its language."""

    @property
    def path(self) -> str:
        return self.diff.path

    @property
    def scenarios(self) -> list[Scenario]:
        return [claim.scenario for claim in self.claims]

    @property
    def is_attributed(self) -> bool:
        """True if the coverage says which tests ran the changed lines."""
        return bool(self.lines and any(result.scenarios for result in self.lines.results.values()))

    @property
    def css_class(self) -> str:
        return LEVEL_CSS_CLASSES[
            get_gate_level(self.verdict, passed=not self.is_blocking, has_warnings=self.band != "covered")
        ]

    @property
    def _executed_claims(self) -> list[Claim]:
        return [claim for claim in self.claims if not claim.scenario.switched_off]

    @property
    def band(self) -> Band:
        if self.lines:
            statuses = {result.status for result in self.lines.results.values()}
            if self.lines.uncalled_functions or statuses == {"missed"}:
                return "uncovered"
            return "covered" if statuses <= {"verified"} and not self.lines.exclusion_lines else "weak"
        if self.is_unmeasured:
            return "unmeasured"
        if not self._executed_claims:
            return "uncovered"
        return "covered" if any(claim.strength in ("moderate", "strong") for claim in self._executed_claims) else "weak"

    @property
    def is_blocking(self) -> bool:
        """Whether it fails `--fail-on uncovered`. A file in a language that was not measured needs only a link."""
        if self.is_unmeasured:
            return self.unmeasured_line_count > 0 or not self._executed_claims
        return self.band == "uncovered"

    def format_ranges(self, status: LineStatus) -> list[str]:
        ranges = self.lines.list_ranges(status) if self.lines else ()
        return [f"{first}-{last}" if last > first else str(first) for first, last in ranges]

    def describe_lines(self) -> str:
        if not self.lines:
            return ""
        if not self.lines.results:
            return "code was removed" if self.lines.has_removals else "no measured line changed"
        executed_count, line_count = len(self.lines.list_lines("verified", "unverified")), len(self.lines.results)
        return f"{executed_count:,} of {format_count(line_count, 'changed line')} ran"

    def _create_range_finding(self, kind: str, status: LineStatus, detail: str) -> Finding:
        functions = self.lines.uncalled_functions if self.lines else ()
        ranges = self.format_ranges(status) or [str(function.first_line) for function in functions]
        title = f"{self.path}:{format_truncated_list(ranges, MAX_RANGE_COUNT)}"
        return Finding(kind, title, self.path, int(ranges[0].partition("-")[0]), detail)

    def list_findings(self) -> list[Finding]:
        if not self.lines:
            details = {
                "uncovered": "No scenario that ran covers this changed file.",
                "unmeasured": "The coverage does not have this file, so no test is known to have run it.",
                "weak": "Its scenarios give weak evidence at best.",
            }
            return [Finding(self.band, self.path, self.path, None, details[self.band])] if self.band in details else []
        findings = []
        if (names := [function.name for function in self.lines.uncalled_functions]) or self.lines.list_lines("missed"):
            counts = len(self.lines.list_lines("missed")), format_count(len(self.lines.results), "changed line")
            detail = f"No test calls {format_truncated_list(names)}." if names else "{:,} of {}.".format(*counts)
            findings.append(self._create_range_finding("uncovered" if self.is_blocking else "missed", "missed", detail))
        if lines := self.lines.list_lines("unverified"):
            detail = (
                "Only tests that did not pass ran these lines."
                if self.lines.results[lines[0]].scenarios
                else "These lines ran, but perhaps only in a test that did not pass."
            )
            findings.append(self._create_range_finding("unverified", "unverified", detail))
        findings += (
            Finding("excluded", f"{self.path}:{line}", self.path, line, "A new comment excludes code from coverage.")
            for line in self.lines.exclusion_lines
        )
        return findings
