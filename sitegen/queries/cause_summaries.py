"""A cause in a few lines of text, and as JSON. Commands, tools, pages and agent-text all use these."""

from collections.abc import Iterable
from typing import Literal, NotRequired, TypedDict

from sitegen.model.browser import list_evidence_lines
from sitegen.model.diagnosis import Diagnosis, Onset, Revision, Suspect
from sitegen.model.run import Scenario
from sitegen.queries.causes import Cause, group_failures_by_cause
from sitegen.support.text import (
    collapse_whitespace,
    format_count,
    format_date_time,
    format_truncated_list,
    join_nonempty,
    truncate_text,
)

MAX_EXAMPLE_COUNT, MAX_TITLE_LENGTH, MAX_REASON_LENGTH = 3, 60, 200


class SuspectItem(TypedDict):
    file: str | None
    commit: str | None
    package: str | None
    reason: str
    subject: NotRequired[str]


class ExampleItem(TypedDict):
    id: str
    title: str


class CauseItem(TypedDict):
    index: int
    reason: str
    count: int
    examples: list[ExampleItem]
    suspects: list[SuspectItem]
    failedAt: NotRequired[str]
    severity: NotRequired[str]
    browser: NotRequired[list[str]]
    status: NotRequired[Literal["new", "old", "flaky"]]
    since: NotRequired[str]
    owners: NotRequired[list[str]]
    confident: NotRequired[bool]
    bisect: NotRequired[str]
    hint: NotRequired[str]


def list_open_causes(scenarios: Iterable[Scenario]) -> list[Cause]:
    """Return the causes of the failures that are not known issues."""
    return group_failures_by_cause(scenario for scenario in scenarios if not scenario.known_issue)


def describe_difference(cause: Cause) -> str:
    if not (difference := cause.shared_difference):
        return ""
    expected, actual = (f"`{collapse_whitespace(text)}`" if text.strip() else "" for text in difference)
    return (
        f"{expected} became {actual}"
        if expected and actual
        else f"{expected} is missing"
        if expected
        else f"{actual} is extra"
    )


def describe_cause(cause: Cause) -> str:
    return truncate_text(cause.shared_trigger or describe_difference(cause) or cause.failure.reason, MAX_REASON_LENGTH)


def format_revision(revision: Revision) -> str:
    return revision.commit[:7] if revision.commit else format_date_time(revision.finished_at_ms)


def describe_range(onset: Onset) -> str:
    """Return the last pass and the first failure. The first failure's commit need not be the one that broke it."""
    last_pass, first_failure = onset.last_pass, onset.first_failure
    if not first_failure:
        return ""
    if not last_pass:
        return f"first failed at {format_revision(first_failure)}"
    if last_pass.commit and last_pass.commit == first_failure.commit:
        return f"passed and then failed at {format_revision(first_failure)}"
    return f"last passed at {format_revision(last_pass)}, first failed at {format_revision(first_failure)}"


def describe_onset(onset: Onset | None) -> str:
    if not onset or onset.kind != "old":
        return onset.kind if onset else ""
    first_failure = onset.first_failure
    return f"failing since {format_date_time(first_failure.finished_at_ms)}" if first_failure else "already failing"


def _format_suspect(suspect: Suspect) -> str:
    if suspect.package:
        return f"{suspect.package} {suspect.subject}: {suspect.reason}"
    origin = f'{suspect.commit[:7]} "{suspect.subject}"' if suspect.commit else "an uncommitted edit"
    return f"{origin}, in {suspect.file}: {suspect.reason}"


def get_suspect_label(diagnosis: Diagnosis, index: int) -> str:
    return "or" if index else "probably" if diagnosis.is_confident else "possibly"


def format_suspect_lines(diagnosis: Diagnosis | None) -> list[str]:
    """Return the suspects, and how to find the commit if they are uncertain."""
    if not diagnosis:
        return []
    lines = [
        f"{get_suspect_label(diagnosis, index)} {_format_suspect(suspect)}"
        for index, suspect in enumerate(diagnosis.suspects)
    ]
    if not diagnosis.is_confident and diagnosis.onset and (range_text := describe_range(diagnosis.onset)):
        count_text = f" ({format_count(diagnosis.commit_count, 'commit')})" if diagnosis.commit_count else ""
        if diagnosis.commit_count or diagnosis.onset.kind == "old":
            lines.append(range_text + count_text)
    lines = list(map(collapse_whitespace, lines))
    return [
        *lines,
        *filter(None, (diagnosis.bisect_command and f"find it with: {diagnosis.bisect_command}", diagnosis.hint)),
    ]


def _format_browser_lines(cause: Cause) -> list[str]:
    lines = list_evidence_lines(cause.failure.browser or {}, 1)
    return [
        truncate_text(f"{label}: {text}", MAX_REASON_LENGTH) for label, text in lines if text != cause.shared_trigger
    ]


def format_cause_lines(cause: Cause) -> list[str]:
    frame, diagnosis = None if cause.shared_trigger else cause.failure.project_frame, cause.diagnosis
    notes = join_nonempty(
        "; ",
        describe_onset(diagnosis.onset if diagnosis else None),
        cause.severity,
        format_truncated_list(cause.owners, 3),
    )
    heading = f"{len(cause.scenarios):,} × {describe_cause(cause)}{f' at {frame.location}' if frame else ''}"
    return [
        collapse_whitespace(f"{heading} ({notes})" if notes else heading),
        *_format_browser_lines(cause),
        *format_suspect_lines(diagnosis),
    ]


def _serialize_suspect(suspect: Suspect) -> SuspectItem:
    item = SuspectItem(file=suspect.file, commit=suspect.commit, package=suspect.package, reason=suspect.reason)
    if suspect.subject:
        item["subject"] = truncate_text(suspect.subject, MAX_TITLE_LENGTH)
    return item


def _serialize_cause(index: int, cause: Cause) -> CauseItem:
    diagnosis = cause.diagnosis or Diagnosis(0, None)
    example_count = 1 if len(diagnosis.suspects) > 1 else MAX_EXAMPLE_COUNT
    item = CauseItem(
        index=index,
        reason=describe_cause(cause),
        count=len(cause.scenarios),
        examples=[
            ExampleItem(id=scenario.id, title=truncate_text(scenario.display_title or scenario.title, MAX_TITLE_LENGTH))
            for scenario in cause.scenarios[:example_count]
        ],
        suspects=list(map(_serialize_suspect, diagnosis.suspects)),
    )
    if frame := cause.failure.project_frame:
        item["failedAt"] = truncate_text(frame.location, MAX_REASON_LENGTH)
    if cause.severity:
        item["severity"] = truncate_text(cause.severity, MAX_TITLE_LENGTH)
    if browser_lines := _format_browser_lines(cause):
        item["browser"] = browser_lines
    if diagnosis.onset:
        item["status"] = diagnosis.onset.kind
        if range_text := describe_range(diagnosis.onset):
            item["since"] = range_text
    if cause.owners:
        item["owners"] = cause.owners[:5]
    if diagnosis.suspects:
        item["confident"] = diagnosis.is_confident
    if diagnosis.bisect_command:
        item["bisect"] = diagnosis.bisect_command
    if diagnosis.hint:
        item["hint"] = diagnosis.hint
    return item


def serialize_causes(causes: Iterable[Cause]) -> list[CauseItem]:
    return [_serialize_cause(index, cause) for index, cause in enumerate(causes)]
