"""A review as Markdown, terminal text, GitHub annotations and JSON."""

from collections.abc import Iterator
from typing import TypedDict

from sitegen.formats import github_annotations, markdown_syntax
from sitegen.formats.markdown import format_warning_list
from sitegen.formats.markdown_syntax import escape_text, format_code
from sitegen.model.run import Json, omit_none_values
from sitegen.queries.evidence import STRENGTHS, get_audience
from sitegen.queries.review.files import ChangedFile, Claim
from sitegen.queries.review.findings import Finding
from sitegen.queries.review.result import FindingGroup, Review
from sitegen.queries.selection import get_tag_values
from sitegen.queries.tools import serialize_verdict
from sitegen.support.text import collapse_whitespace, format_count, format_truncated_list, join_nonempty, truncate_text

MAX_FINDING_COUNT, MAX_FILE_COUNT, MAX_CLAIM_COUNT, MAX_TERMINAL_FINDING_COUNT = 10, 25, 50, 5
"""With these, review.md stays near 10 KB for a change of any size."""


class ChangedLines(TypedDict):
    verified: int
    unverified: int
    missed: int
    unmeasured: int
    percent: float


def _describe_finding(group: FindingGroup) -> tuple[str, str]:
    other_text = f" (and {format_count(group.other_count, 'other test')})" if group.other_count else ""
    return truncate_text(group.first.title, 200), truncate_text(group.first.detail, 160) + other_text


def _format_omission(total_count: int, shown_count: int) -> str:
    return (
        f"And {total_count - shown_count:,} more, in the page and the JSON file." if total_count > shown_count else ""
    )


def _format_findings(review: Review) -> Iterator[str]:
    for heading, groups in review.group_findings().items():
        descriptions = map(_describe_finding, groups[:MAX_FINDING_COUNT])
        items = "\n".join(f"- {format_code(title)}: {escape_text(detail)}" for title, detail in descriptions)
        yield join_nonempty("\n\n", f"## {heading}", items, _format_omission(len(groups), MAX_FINDING_COUNT))


def _format_file_row(file: ChangedFile) -> list[str]:
    titles = [truncate_text(claim.scenario.full_title, 50) for claim in file.claims[:1]]
    other_text = f" and {format_count(len(file.claims) - 1, 'other')}" if file.claims[1:] else ""
    band = "not measured" if file.is_unmeasured else file.band
    path = markdown_syntax.format_cell_code(file.path)
    return [join_nonempty(": ", band, file.describe_lines()), path, escape_text("".join(titles) + other_text)]


def _format_files(review: Review) -> Iterator[str]:
    if review.files:
        rows = map(_format_file_row, review.sorted_files[:MAX_FILE_COUNT])
        yield f"## Changed files\n\n{markdown_syntax.format_table(('Band', 'File', 'Scenarios'), rows)}"
        yield _format_omission(len(review.files), MAX_FILE_COUNT)
    if paths_by_reason := review.group_unreviewed_paths():
        yield "## Not reviewed\n\n" + "\n".join(
            f"- {reason.capitalize()}: {format_truncated_list(list(map(format_code, paths)))}"
            for reason, paths in paths_by_reason.items()
        )


def _format_claims(review: Review) -> Iterator[str]:
    rows = (
        (
            claim.strength,
            escape_text(claim.scenario.full_title),
            claim.scenario.status,
            get_audience(claim.scenario),
            escape_text(", ".join(claim.reasons)),
        )
        for claim in review.claims[:MAX_CLAIM_COUNT]
    )
    yield f"## Claims\n\n{markdown_syntax.format_table(('Evidence', 'Scenario', 'Status', 'Audience', 'Why'), rows)}"
    yield _format_omission(len(review.claims), MAX_CLAIM_COUNT)


def _format_coverage_note(review: Review) -> str:
    return "There is no line coverage, so files are judged by name." if review.files and not review.has_coverage else ""


def format_review_markdown(review: Review) -> str:
    failures = "\n".join(f"- Gate failed: {escape_text(failure)}" for failure in review.gate_failures)
    has_change = review.files or review.not_reviewed
    sections = [
        "# Evidence review",
        escape_text(review.summary),
        join_nonempty("\n", failures, format_warning_list(review.verdict.warning_messages)),
        _format_coverage_note(review),
        *_format_findings(review),
        *(_format_files(review) if has_change or not review.claims else _format_claims(review)),
    ]
    return join_nonempty("\n\n", *sections) + "\n"


def format_review_text(review: Review) -> str:
    lines = [join_nonempty(" ", collapse_whitespace(review.summary), _format_coverage_note(review))]
    for heading, groups in review.group_findings().items():
        descriptions = map(_describe_finding, groups[:MAX_TERMINAL_FINDING_COUNT])
        lines += [
            f"{heading}:",
            *(f"  {collapse_whitespace(title)}  {collapse_whitespace(detail)}" for title, detail in descriptions),
        ]
        lines += (
            [f"  and {len(groups) - MAX_TERMINAL_FINDING_COUNT:,} more"] if groups[MAX_TERMINAL_FINDING_COUNT:] else []
        )
    return "\n".join(lines)


def format_annotations(review: Review) -> str:
    commands = [
        github_annotations.format_command(
            "warning",
            f"No test ran {f'lines {first}-{last}' if last > first else f'line {first}'}.",
            file=file.path,
            line=first,
            endLine=last,
            title="Changed code that never ran",
        )
        for file in review.sorted_files
        for first, last in (file.lines.list_ranges("missed") if file.lines else ())
    ]
    return "\n".join([github_annotations.HEADING, *commands[: github_annotations.MAX_ANNOTATION_COUNT]]) + "\n"


def serialize_changed_lines(review: Review) -> ChangedLines:
    verified, unverified, missed, unmeasured = counts = review.line_counts
    return ChangedLines(
        verified=verified, unverified=unverified, missed=missed, unmeasured=unmeasured, percent=counts.percent
    )


def serialize_review(review: Review) -> Json:
    claims = list(map(_serialize_claim, review.claims))
    summary = {
        "totalClaims": len(claims),
        "byAudience": {
            name: sum(claim["audience"] == name for claim in claims) for name in ("stakeholder", "engineer")
        },
        "byStrength": {name: sum(claim["strength"] == name for claim in claims) for name in STRENGTHS},
        "changedSourceFiles": len(review.files),
        "uncovered": len(review.get_files_in_bands("uncovered")),
        "weaklyCovered": len(review.get_files_in_bands("weak")),
        "covered": len(review.get_files_in_bands("covered")),
    }
    if review.has_coverage:
        summary |= {
            "unmeasured": len(review.get_files_in_bands("unmeasured")),
            "changedLines": serialize_changed_lines(review),
        }
    return omit_none_values(
        {
            "version": 1,
            "baseRef": review.base_ref,
            "headRef": review.head_ref,
            "execution": omit_none_values({"gitSha": review.run.commit, "runScope": review.run.scope}) or None,
            "summary": summary,
            "run": review.verdict.summary.get_counts(),
            "verdict": serialize_verdict(review.verdict),
            "gateFailures": review.gate_failures,
            "findings": list(map(_serialize_finding, review.findings)),
            "changedFiles": list(map(_serialize_changed_file, review.files)),
            "notReviewed": [{"path": path, "reason": reason} for path, reason in review.not_reviewed.items()],
            "claims": claims,
        }
    )


def _serialize_finding(finding: Finding) -> Json:
    return omit_none_values(
        {
            "kind": finding.kind,
            "severity": finding.severity,
            "title": finding.title,
            "file": finding.file,
            "line": finding.line,
            "detail": finding.detail,
            "evidence": [f"{finding.file}:{finding.line}" if finding.line else finding.file],
            "remedy": finding.remedy,
        }
    )


def _serialize_changed_file(file: ChangedFile) -> Json:
    claims = [
        {"id": claim.scenario.case_id, "scenario": claim.scenario.title, "strength": claim.strength}
        for claim in file.claims
    ]
    fields: Json = {"path": file.path, "changeKind": file.diff.kind, "band": file.band, "claims": claims}
    if file.lines:
        fields["lines"] = {status: file.lines.list_lines(status) for status in ("verified", "unverified", "missed")}
        fields["uncalledFunctions"] = [
            {"name": function.name, "line": function.first_line} for function in file.lines.uncalled_functions
        ]
    return fields


def _serialize_claim(claim: Claim) -> Json:
    scenario = claim.scenario
    return {
        "id": scenario.case_id,
        "scenario": scenario.title,
        "sourceFile": scenario.source_file,
        "sourceLine": scenario.source_line or 1,
        "status": scenario.status,
        "audience": get_audience(scenario),
        "changeType": next(iter(get_tag_values(scenario, "change")), "unknown"),
        "strength": claim.strength,
        "strengthReasons": claim.reasons,
        "coversFiles": claim.files,
    }
