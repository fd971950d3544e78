"""What a person should look at in a change."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from sitegen.model.diff import FileDiff
from sitegen.model.run import Run, Scenario
from sitegen.queries.failures import get_failure
from sitegen.queries.matching import compute_changes
from sitegen.queries.ratchet import find_ratchet_violations
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.readers.project.source_code import remove_comment
from sitegen.support.text import format_count, format_truncated_list

Severity = Literal["blocker", "major", "minor"]


class FindingKind(NamedTuple):
    severity: Severity
    heading: str
    """Empty for a kind that is usually not due to the change, and is only counted."""
    remedy: str


FINDING_KINDS = {
    "failed": FindingKind("blocker", "Failures", "Fix the code or the test."),
    "uncovered": FindingKind("major", "Code that never ran", "Add a test, or list the file in a test's covers."),
    "missed": FindingKind("minor", "Code that never ran", "Add a test that runs it."),
    "unverified": FindingKind("minor", "Code that is not verified", "Fix the failing tests."),
    "unmeasured": FindingKind("minor", "Code that is not verified", "Include it in the coverage."),
    "excluded": FindingKind("minor", "Code that is not verified", "Test it, or say why it is excluded."),
    "weakened": FindingKind("major", "Tests that changed", "Restore it, or say why it changed."),
    "edited": FindingKind("minor", "Tests that changed", "Check that it still tests the same."),
    "snapshot": FindingKind("minor", "Snapshots that changed", "Check that the new output is right."),
    "incomplete": FindingKind("major", "Results that prove too little", "Look at the runner's output."),
    "unasserted": FindingKind("major", "Results that prove too little", "Assert what it claims."),
    "skipped": FindingKind("minor", "", "Switch it on, or remove it."),
    "weak": FindingKind("minor", "", "Add a screenshot, a trace or an integration test."),
}
"""In the order of presentation."""
SNAPSHOT_PATH = re.compile(r"\.(snap|ambr|golden)$|\.(approved|verified)\.\w+$|(__|-)snapshots(__)?/|(^|/)snapshots/")
_TEST_DEFINITION = re.compile(
    r"""^\s*(?:(?:async )?def (test\w*)|func (Test\w*)|(?:await )?(?:it|test)(?:\.\w+)*\(\s*["'`](.{1,200}?)["'`],)"""
)
_SKIP_MARKER = re.compile(
    r"\bmark\.(?:skip|skipif|xfail)\b|\b(?:pytest|unittest|it|test|describe)\.(?:skip\w*|xfail|only|todo|fixme|fails?)\b"
    r"|\b(?:context|ctx|this|self|t)\.skip(?:Test)?\(|"
    r"\bx(?:it|test|describe)\(|\bt\.Skip|@(?:Disabled|Ignore)\b|\bskip: true"
)


@dataclass
class Finding:
    kind: str
    title: str
    file: str
    line: int | None
    detail: str
    is_old: bool = False
    """True for a failure that the baseline had too."""

    @property
    def severity(self) -> Severity:
        return FINDING_KINDS[self.kind].severity

    @property
    def remedy(self) -> str:
        return FINDING_KINDS[self.kind].remedy


def collect_scenario_findings(run: Run, baseline: Run | None, repository: RepositoryPaths) -> list[Finding]:
    def create_finding(scenario: Scenario, kind: str, detail: str, *, is_old: bool = False) -> Finding:
        path, line = repository.locate_test(scenario) or (scenario.source_file, scenario.source_line)
        return Finding(kind, scenario.full_title, path, line, detail, is_old)

    findings, changes = [], compute_changes(baseline, run) if baseline else None
    old_failure_ids = {id(pair.after) for pair in (changes.pairs if changes else ()) if pair.before.status == "failed"}
    for scenario in run.scenarios:
        if scenario.status == "failed":
            is_old = id(scenario) in old_failure_ids or bool(scenario.known_issue)
            findings.append(create_finding(scenario, "failed", get_failure(scenario).reason, is_old=is_old))
        elif scenario.asserted_nothing:
            findings.append(create_finding(scenario, "unasserted", "It passed and asserted nothing."))
        elif scenario.switched_off and not scenario.planned:
            findings.append(create_finding(scenario, "skipped", f"It is {scenario.status}."))
    findings += [Finding("incomplete", path, path, None, "It did not run completely.") for path in run.incomplete_files]
    if baseline and changes:
        # Changed snapshots and data files are found among the changed files.
        violations = find_ratchet_violations(run, replace(baseline, support_fingerprints=None), changes).violations
        findings += [create_finding(item.scenario, "weakened", f"{item.kind}: {item.detail}") for item in violations]
    return findings


def _list_test_names(diff: FileDiff, sign: str) -> list[str]:
    matches = (_TEST_DEFINITION.match(line.text) for line in diff.iter_lines(sign))
    return [match[1] or match[2] or match[3] for match in matches if match]


def list_new_markers(diff: FileDiff, marker: re.Pattern[str]) -> list[int]:
    """Return the added lines that match `marker`, and were not only moved."""
    old_texts = {line.text.strip() for line in diff.iter_lines("-")}
    added_lines = (line for line in diff.iter_lines("+") if marker.search(line.text[:500]))
    return [line.number for line in added_lines if line.text.strip() not in old_texts]


def list_new_skips(diff: FileDiff) -> list[int]:
    return list_new_markers(diff, _SKIP_MARKER)


def collect_test_file_findings(test_diffs: Collection[FileDiff]) -> Iterator[Finding]:
    """Find removed, skipped and edited tests in the diff alone, which needs no baseline."""
    added_names = {name for diff in test_diffs for name in _list_test_names(diff, "+")}
    for diff in test_diffs:
        removed_names = [name for name in _list_test_names(diff, "-") if name not in added_names]
        added_code = {code.strip() for line in diff.iter_lines("+") if (code := remove_comment(line.text, diff.path))}
        edited_lines = [
            line.number
            for line in diff.iter_lines("-")
            if (code := remove_comment(line.text, diff.path).strip()) and code not in added_code
        ]
        details = [f"It no longer has {format_truncated_list(removed_names)}."] if removed_names else []
        if new_skips := list_new_skips(diff):
            details.append(f"It gained {format_count(len(new_skips), 'marker')} to skip or single out tests.")
        if diff.kind == "deleted" and (removed_names or not _list_test_names(diff, "-")):
            yield Finding("weakened", diff.path, diff.path, None, " ".join(["The file was deleted.", *details]))
        elif details:
            line = new_skips[0] if new_skips else edited_lines[0] if edited_lines else None
            yield Finding("weakened", diff.path, diff.path, line, " ".join(details))
        elif edited_lines and diff.kind != "deleted":
            detail = (
                f"{format_count(len(edited_lines), 'existing line was', 'existing lines were')} changed or removed."
            )
            yield Finding("edited", diff.path, diff.path, edited_lines[0], detail)
