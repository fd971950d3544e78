"""Builds a run from the cases that an importer has read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import batched
from operator import attrgetter
from typing import Annotated, TypeVar

from sitegen.model import ids
from sitegen.model.browser import Action
from sitegen.model.run import (
    ATTEMPT_SUFFIX,
    MAX_TIMESTAMP_MS,
    RUN_ERROR_SOURCE_FILE,
    RUN_ERROR_TAG,
    SEVERITY_TAG_PREFIX,
    Attempt,
    Doc,
    Json,
    Run,
    Scenario,
    Step,
    Ticket,
    normalize_number,
    omit_none_values,
)
from sitegen.readers.importers.time_range import TimeRangeBuilder
from sitegen.readers.native.document_reader import UNTITLED, DocumentReader
from sitegen.readers.native.raw import RAW_RUN_VALIDATOR, apply_error, complete_run, create_attempt
from sitegen.readers.native.run_schema import KEYWORDS, RAW_STATUSES
from sitegen.readers.sanitization.paths import guess_project_root, normalize_source_path, strip_file_scheme, strip_root
from sitegen.readers.sanitization.secrets import is_random_looking
from sitegen.readers.source import Source
from sitegen.support.files import is_absolute_path
from sitegen.support.text import format_count, truncate_text
from sitegen.support.validation import Default, OmitOnError

T = TypeVar("T")
Attachments = Annotated[list[OmitOnError[T]] | None, Default(None)]
"""A malformed attachment is dropped, and the others are kept."""

TICKET_KEYS = frozenset(("ticket", "tickets", "issue", "issues", "jira", "requirement", "requirements"))
_BATCH_SIZE = 16
_KEYED_TAG = re.compile(r"(\w+)[:=(](.+?)\)?")
_TICKET_TAG = re.compile(r"[A-Z][A-Z0-9]{1,9}-\d+")
_ALLURE_LABEL = re.compile(r"(?:^|\s)@?allure\.label\.([\w-]+)[:=](\S+)")
# Allure's adapters set these themselves, to describe the process or to repeat the test's location.
_TECHNICAL_LABEL = re.compile(
    r"_.*|host|thread|language|framework|package|(parent|sub)?suite|test(class|method)|titlepath|resultformat|junit\..*"
)
_STATUS_ALIASES = {
    "pass": ("passed", "pass", "success", "succeeded", "ok"),
    "fail": ("failed", "fail", "failure", "error", "errored", "broken", "ambiguous", "hook_error", "cleanup_error"),
    "timeout": ("timedout", "timeout"),
    "interrupted": ("interrupted",),
    "skip": ("skipped", "skip", "disabled", "ignored", "notrun", "untested", "suppressed", "inconclusive"),
    "pending": ("pending", "undefined"),
    "todo": ("todo",),
}
_STATUS_BY_ALIAS = {alias: status for status, aliases in _STATUS_ALIASES.items() for alias in aliases}
_STATUSES_BY_SEVERITY = ("fail", "timeout", "interrupted", "pending", "todo", "unknown", "skip", "pass")


def parse_status(runner_status: str | None) -> str:
    """Return the raw status for `runner_status`. An unrecognised value is "unknown", never a pass."""
    return _STATUS_BY_ALIAS.get((runner_status or "").strip().lower(), "unknown")


def get_worst_status(statuses: Iterable[str]) -> str:
    return min(statuses, key=_STATUSES_BY_SEVERITY.index, default="unknown")


def is_failure(status: str) -> bool:
    return RAW_STATUSES[status] == "failed"


def join_lines(value: object) -> str:
    """Return `value` as text. Runners give either a string or a list of lines."""
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return "" if value is None else str(value)


def create_doc(kind: str, *, children: Sequence[Doc] = (), **fields: object) -> Doc:
    """Return a doc entry with its keys in the order of the StoryReport. Only a `value` may be None."""
    entry = {
        "kind": kind,
        **{key: value for key, value in fields.items() if value is not None or key == "value"},
        "phase": "runtime",
    }
    return entry | {"children": list(children)} if children else entry


def create_code_docs(label: str, content: str | None, lang: str | None = None) -> list[Doc]:
    """Return a list with one code entry, or an empty list if `content` is blank."""
    if not content or content.isspace():
        return []
    return [create_doc("code", label=label, content=content.strip("\r\n").rstrip(), lang=lang or None)]


def create_table_docs(label: str, rows: list[list[str]]) -> list[Doc]:
    return [create_doc("table", label=label, columns=rows[0], rows=rows[1:])] if rows else []


def create_note_docs(text: str | None) -> list[Doc]:
    return [create_doc("note", text=text.strip())] if text and text.strip() else []


def create_substep_doc(title: str, status: str, children: Sequence[Doc]) -> Doc:
    """Return the note that stands for a nested step, since the contract's steps do not nest."""
    suffix = " (failed)" if is_failure(status) else " (skipped)" if status == "skip" else ""
    return create_doc("note", text=title + suffix, children=children)


def add_step_suffix(attachment_name: str | None, step_index: int | None) -> str | None:
    """Mark an attachment as that of a step. render/evidence.py reads the suffix."""
    return attachment_name if step_index is None else f"{attachment_name or 'attachment'} (step {step_index + 1})"


def get_default_attachment_name(media_type: str | None) -> str:
    lowercase_type = (media_type or "").lower()
    names = {"log": "Log", "json": "JSON", "html": "HTML", "image/": "Picture", "video/": "Video", "text/": "Text"}
    return next((name for substring, name in names.items() if substring in lowercase_type), "Attachment")


def split_stack(text: str) -> tuple[str, str | None]:
    """Split a JavaScript or Java error into its message and its stack frames."""
    first_frame = re.search(r"\n[ \t]{1,8}at \S", text)
    return (text[: first_frame.start()].rstrip(), text[first_frame.start() + 1 :]) if first_frame else (text, None)


@dataclass(slots=True)
class ImportedStep:
    keyword: str
    text: str
    status: str
    duration_ms: float | None = None
    error: str | None = None
    docs: list[Doc] = field(default_factory=list)
    fallback_keyword: str = "And"
    """Used if `keyword` is not one of the five standard keywords."""

    @classmethod
    def from_name(
        cls, name: str, status: str, duration_ms: float | None = None, error: str | None = None
    ) -> ImportedStep:
        """Return a step from a `name` that may start with a keyword."""
        first_word, _, remainder = name.partition(" ")
        keyword, text = (first_word, remainder) if first_word in KEYWORDS and remainder else ("", name)
        return cls(keyword, text, status, duration_ms, error)

    def to_step(self) -> Step:
        is_keyword = self.keyword.capitalize() in KEYWORDS
        keyword, label = (self.keyword.capitalize(), None) if is_keyword else (self.fallback_keyword, self.keyword)
        # `Step.is_only_words` must be False for a step with a label or docs, so `raw_fields` needs an extra key.
        raw_fields: Json = {} if is_keyword and not self.docs else {"label": label}
        status = "pending" if self.status == "todo" else RAW_STATUSES[self.status]
        duration_ms = _get_valid_duration(self.duration_ms)
        return Step(keyword, self.text, status, duration_ms, self.docs, raw_fields, None, label, self.error or None)


@dataclass(slots=True)
class Case:
    title: str
    status: str
    file: str
    line: int | None = None
    suite: Sequence[str] = ()
    project: str | None = None
    external_id: str | None = None
    duration_ms: float | None = None
    message: str | None = None
    stack: str | None = None
    expected: object = None
    actual: object = None
    retry: int = 0
    steps: list[ImportedStep] = field(default_factory=list)
    docs: list[Doc] = field(default_factory=list)
    attachments: list[Json] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    tickets: list[Json] = field(default_factory=list)
    covers: list[str] = field(default_factory=list)
    owners: list[str] = field(default_factory=list)
    failed_within: str = ""
    skip_reason: str = ""
    expected_failure: bool = False
    whole_file: bool = False
    called_functions: dict[str, list[str]] | None = None
    """Under `--covers`: the line ranges of the functions that the test called, by file."""
    display_title: str = ""
    actions: list[Action] = field(default_factory=list)
    started_at_ms: float | None = None
    worker: str = ""
    secrets: list[str] = field(default_factory=list)
    """Values that the test marked as secret."""

    def add_tags(self, names: Iterable[str]) -> None:
        for raw_name in names:
            name = raw_name.strip().removeprefix("@")
            if name.startswith("allure.label."):
                self.add_title_labels(name)
                continue
            keyed_match = _KEYED_TAG.fullmatch(name) if len(name) < 500 else None
            if name and not (keyed_match and self.add_reference(keyed_match[1], keyed_match[2])):
                self.tags.append(name)
                if _TICKET_TAG.fullmatch(name):
                    self.add_reference("ticket", name)

    def add_reference(self, key: str, value: str) -> bool:
        """Add `value` to the tickets, covers or owners, as `key` indicates. Return False for any other `key`."""
        values = [part.strip() for part in re.split(r",(?![^{}]{0,200}\})", value) if part.strip()]
        if key.lower() == "covers":
            self.covers += values
        elif key.lower() in ("owner", "owners"):
            self.owners += values
        elif key.lower() in TICKET_KEYS:
            for ticket in values:
                if ticket.startswith(("https://", "http://")):
                    self.add_ticket(ticket.rstrip("/").rpartition("/")[2], ticket)
                else:
                    self.add_ticket(ticket, None)
        else:
            return False
        return True

    def add_ticket(self, ticket_id: str, url: str | None) -> None:
        url = None if url == ticket_id else url
        if ticket := next((ticket for ticket in self.tickets if ticket["id"] == ticket_id), None):
            ticket["url"] = ticket["url"] or url
        else:
            self.tickets.append({"id": ticket_id, "url": url})

    def apply_property(self, key: str, value: str) -> bool:
        """Return False if `key` has no meaning to sitegen."""
        if key.lower() in ("tag", "tags"):
            self.add_tags(value.split(","))
        elif key.lower() == "severity":
            self.tags = [tag for tag in self.tags if not tag.startswith(SEVERITY_TAG_PREFIX)]
            self.tags += [SEVERITY_TAG_PREFIX + value.strip().lower()] if value.strip() else []
        else:
            return self.add_reference(key, value)
        return True

    def add_label(self, name: str, value: str) -> None:
        """Add a label of Allure's. One such as `epic` becomes the tag `epic:value`, unless it names a suite."""
        is_handled = self.apply_property(name, value) or _TECHNICAL_LABEL.fullmatch(name.lower())
        if name and value and not is_handled and value not in self.suite:
            self.tags.append(f"{name}:{value}")

    def add_title_labels(self, title: str) -> None:
        """Add the labels that allure-js reads from a title, such as `@allure.label.severity:critical`."""
        for name, value in _ALLURE_LABEL.findall(title) if "allure." in title else ():
            self.add_label(name, value)

    def add_attempt(
        self, status: str, duration_ms: float | None, message: str | None, stack: str | None = None
    ) -> None:
        self.attempts.append(
            create_attempt(RAW_STATUSES[status], duration_ms and _get_valid_duration(duration_ms), message, stack)
        )

    def add_previous_attempt(self, previous: Case) -> None:
        """Record `previous` and its attachments as the preceding attempt of this test."""
        self.attempts = previous.attempts
        self.add_attempt(previous.status, previous.duration_ms, previous.message, previous.stack)
        self.secrets += previous.secrets
        if start_ms := _get_valid_duration(previous.started_at_ms):
            self.attempts[-1] |= {"startedAtMs": start_ms, "worker": previous.worker}
        for attachment in previous.attachments:
            name = str(attachment["name"])
            numbered_name = name if ATTEMPT_SUFFIX.search(name) else f"{name} (attempt {len(self.attempts)})"
            self.attachments.append(attachment | {"name": numbered_name})

    def to_scenario(self) -> Scenario:
        title, status = self.title.strip() or UNTITLED, RAW_STATUSES[self.status]
        scenario = Scenario(
            title,
            status,
            self.file,
            ids.create_case_id(self.file, self.title or "Untitled"),
            [step.to_step() for step in self.steps],
            self.docs,
            duration_ms=_get_valid_duration(self.duration_ms),
            source_line=self.line if self.line and 0 < self.line <= 2**53 else None,
            suite_path=tuple(self.suite),
            project=self.project or "",
            raw_status=self.status,
            retry=max(self.retry, len(self.attempts)),
            external_id=self.external_id or "",
            attempts=[*self.attempts] or None,
            failed_within=self.failed_within,
            skip_reason=self.skip_reason,
            expected_failure=self.expected_failure,
            whole_file=self.whole_file,
            owners=self.owners or None,
            display_title=self.display_title,
            actions=self.actions or None,
            worker=self.worker,
        )
        if self.tags or self.tickets or self.covers or title != self.title:
            scenario.as_read = {"scenario": self.title, "tags": self.tags}
            scenario.tags, scenario.covers = ids.sort_unique(self.tags), self.covers
            scenario.tickets = [Ticket(ticket["id"], ticket["url"]) for ticket in self.tickets]
        if self.started_at_ms and (start_ms := _get_valid_duration(self.started_at_ms)):
            scenario.as_read["startedAtMs"] = start_ms
        if self.called_functions is not None:
            observed_files = sorted(self.called_functions.keys() - scenario.covers)
            scenario.covers, scenario.observed_cover_count = scenario.covers + observed_files, len(observed_files)
            scenario.called_functions = self.called_functions if status == "failed" else None
        has_error = self.message or self.stack
        if has_error or status == "failed":
            error = {"message": self.message, "stack": self.stack, "expected": self.expected, "actual": self.actual}
            apply_error(scenario, error if has_error else {}, set(range(len(self.steps))))
        return scenario


# The sanitizer chooses its rules by the JSON key of a value.
_KEY_BY_TEXT_FIELD = {
    "title": "title",
    "file": "sourceFile",
    "suite": "suitePath",
    "project": "projectName",
    "external_id": "externalId",
    "message": "errorMessage",
    "stack": "errorStack",
    "failed_within": "failedWithin",
    "skip_reason": "skipReason",
    "display_title": "displayTitle",
    **{name: name for name in ("expected", "actual", "docs", "attachments", "attempts")},
    **{name: name for name in ("tags", "tickets", "covers", "owners", "actions", "worker")},
}


def _sanitize_case(case: Case, reader: DocumentReader) -> Json:
    """Sanitize `case` in place. Return its attachments, and the digest and secrets that masking produced."""
    case.suite = list(case.suite)
    values: Json = {key: getattr(case, name) for name, key in _KEY_BY_TEXT_FIELD.items()}
    values["steps"] = [
        {"keyword": "", "label": step.keyword, "text": step.text, "errorMessage": step.error, "docs": step.docs}
        for step in case.steps
    ]
    reader.sanitize_cases([values], lambda fields: (fields["title"], fields["suitePath"], fields["externalId"] or ""))
    for name, key in _KEY_BY_TEXT_FIELD.items():
        setattr(case, name, values[key])
    for step, fields in zip(case.steps, values["steps"], strict=True):
        step.keyword, step.text, step.error, step.docs = (
            fields["label"],
            fields["text"],
            fields["errorMessage"],
            fields["docs"],
        )
    return values


_get_case_values = attrgetter(*Case.__dataclass_fields__)
"""Scanning a case's values is several times faster without the names of its fields."""


def _create_scenarios(cases: list[Case], reader: DocumentReader) -> list[Scenario]:
    scenarios = []
    for batch in batched(cases, _BATCH_SIZE, strict=False):
        is_clean = reader.sanitizer.is_clean(list(map(_get_case_values, batch)))
        for case in batch:
            if case.attachments:
                case.attachments = [
                    omit_none_values(attachment) | {"mediaType": attachment.get("mediaType") or ""}
                    for attachment in case.attachments
                ]
            values: Json = (
                {"attachments": case.attachments}
                if is_clean or reader.sanitizer.is_clean(_get_case_values(case))
                else _sanitize_case(case, reader)
            )
            scenario = case.to_scenario()
            scenario.source_file, scenario.name_digest = (
                reader.get_relative_path(case.file or "unknown"),
                values.get("nameDigest", ""),
            )
            reader.resolve_assets(scenario, values)
            scenarios.append(scenario)
    return scenarios


def _count_passing_callers(cases: list[Case]) -> dict[str, dict[str, int]] | None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        if case.called_functions and case.status == "pass":
            for path, line_ranges in case.called_functions.items():
                counts[path].update(line_ranges)
    return {path: dict(counter) for path, counter in counts.items()} or None


def _get_valid_duration(duration_ms: float | None) -> float:
    return normalize_number(round(duration_ms, 3)) if duration_ms and 0 < duration_ms <= MAX_TIMESTAMP_MS else 0


def create_run_error_case(title: str, message: str | None, stack: str | None = None, file: str | None = None) -> Case:
    return Case(
        title, "fail", file or RUN_ERROR_SOURCE_FILE, message=message or title, stack=stack, tags=[RUN_ERROR_TAG]
    )


def build_run(
    source: Source,
    cases: list[Case],
    *,
    time_range: TimeRangeBuilder | None = None,
    root: str = "",
    known_secrets: Sequence[str] = (),
    ran_on: Iterable[str | None] = (),
    **fields: object,
) -> Run:
    """Sanitize `cases` and assemble them into a run.

    `known_secrets` are values that the producer marked as secret. `ran_on` names the operating system and runtime.
    `fields` are run-level fields of a raw run.
    """
    path_by_file = {
        file: strip_file_scheme(file).removeprefix("./") for file in dict.fromkeys(case.file for case in cases)
    }
    absolute_paths = sorted(path for path in path_by_file.values() if is_absolute_path(path))
    root = root or source.project_root
    if absolute_paths and not root:
        local_roots = (
            str(directory) for directory in source.options.trusted_directories[:2] if len(directory.parts) > 1
        )
        root = next(
            (directory for directory in local_roots if strip_root(absolute_paths[0], directory)),
            guess_project_root(absolute_paths[0]),
        )
    path_by_file = {file: normalize_source_path(path, root or ".") for file, path in path_by_file.items()}
    features = fields.get("features")
    for feature in features if isinstance(features, list) else ():
        feature["sourceFile"] = path_by_file.get(feature["sourceFile"])
    for case in cases:
        case.file = path_by_file[case.file]
    data: Json = {"testCases": [], "projectRoot": root or ".", **fields}
    if platform := ", ".join(truncate_text(part.strip(), 80) for part in ran_on if part and part.strip()):
        data["ranOn"] = {"": platform}
    if time_range and (bounds := time_range.get_range()):
        data["startedAtMs"], data["finishedAtMs"] = bounds
    # Masking a short value or a plain word everywhere would also mask unrelated text.
    secrets = dict.fromkeys([*known_secrets, *(secret for case in cases for secret in case.secrets)])
    reader = DocumentReader(source, RAW_RUN_VALIDATOR, data, known_secrets=list(filter(is_random_looking, secrets)))
    declarations = reader.read_declarations()
    scenarios = _create_scenarios(cases, reader)
    if any(declaration.get("tags") for declaration in declarations.values()):
        for scenario in scenarios:
            scenario.tags = ids.sort_unique(scenario.tags + declarations.get(scenario.source_file, {}).get("tags", []))
    run = complete_run(reader, scenarios, declarations)
    run.passing_callers = _count_passing_callers(cases)
    run.run_id, run.origin, run.zone_unknown = (
        source.digest,
        "import",
        bool(time_range and time_range.has_naive_timestamps),
    )
    return run


def create_unimplemented_steps_error(scenario_count: int) -> Case:
    count_text = format_count(scenario_count, "scenario has", "scenarios have")
    message = f"Cucumber fails the run for undefined or pending steps, and {count_text} them."
    return create_run_error_case("The run has steps that are not implemented", message)


def create_unlisted_failures_error(name: str, failure_count: int, file: str | None = None) -> Case:
    message = f"The file counts {format_count(failure_count, 'failure')} here, and lists none."
    return create_run_error_case(f"{name} reports failures that it does not list", message, file=file)
