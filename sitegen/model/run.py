"""The model of a test run, which every reader produces and every output consumes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, Required, TypedDict

from sitegen.model.browser import Action, BrowserEvidence
from sitegen.model.diagnosis import Diagnosis
from sitegen.support.validation import OmitOnError, Range

Json = dict[str, Any]
Doc = Json
"""A validated doc entry, with its keys in StoryReport order."""
Status = Literal["passed", "failed", "skipped", "pending"]
Scope = Literal["full", "filtered"]
Origin = Literal["run", "report", "folder", "import", "none"]
AssertionState = Literal["asserted", "unasserted", "unobserved"]
Identity = tuple[str, tuple[str, ...], str, str]

MAX_TIMESTAMP_MS = 253_402_300_799_000  # The end of the year 9999.
Milliseconds = Annotated[float, Range(0, MAX_TIMESTAMP_MS)]
Count = Annotated[int, Range(0, 2**53)]

STATUSES: tuple[Status, ...] = ("passed", "failed", "skipped", "pending")
STATUSES_BY_SEVERITY: tuple[Status, ...] = ("failed", "pending", "skipped", "passed")
ENVIRONMENT_SEPARATOR = " / "
"""Separates the environment name from the runner's project name in `Scenario.project`."""
RUN_ERROR_TAG = "run-error"
SEVERITY_TAG_PREFIX = "severity:"
SEVERITIES = ("blocker", "critical", "normal", "minor", "trivial")
ATTEMPT_SUFFIX = re.compile(r" \(attempt (\d{1,3})\)$")
"""Ends the name of an attachment that belongs to an earlier attempt."""
WRITTEN_PREFIX = "written "
"""Marks the entry of `Run.support_fingerprints` for a file that was written during the run."""
RUN_ERROR_SOURCE_FILE = "(test run)"
"""The source file of an error that belongs to no file."""


class Ticket(NamedTuple):
    id: str
    url: str | None = None


class Media(NamedTuple):
    """The content of a path in the results: its bytes, a readable file, or the reason that it is unavailable."""

    data: bytes | None = None
    file: Path | None = None
    error: str = ""
    sanitize: Callable[..., Media] | None = None
    """Sanitizes `file` when it is loaded. This is deferred because it is slow and the file may never be needed."""

    @property
    def size(self) -> int:
        return self.file.stat().st_size if self.file else len(self.data or b"")

    def collect_secrets(self) -> None:
        """Let the scenario's masker learn the secrets of this file, without rewriting the file."""
        if self.sanitize and self.file:
            with suppress(OSError):  # `load_content` reports it.
                self.sanitize(self.file.read_bytes(), collect_only=True)

    def load_content(self) -> Media:
        try:
            return (self.sanitize or Media)(self.file.read_bytes()) if self.file else self
        except OSError as error:
            return Media(error=f"the file cannot be read: {error.strerror}")


@dataclass(slots=True)
class Attachment:
    name: str
    media_type: str
    body: str
    encoding: str = "IDENTITY"
    external: bool = False
    """True if `body` is a path, which is a key of `Scenario.media`."""


class Attempt(TypedDict, total=False):
    status: Required[Status]
    durationMs: OmitOnError[Milliseconds]
    message: OmitOnError[str]
    stack: OmitOnError[str]
    startedAtMs: OmitOnError[Milliseconds]
    worker: OmitOnError[str]


class Frame(TypedDict):
    file: str
    line: Count
    function: NotRequired[str]
    library: NotRequired[bool]


class SourceListing(TypedDict):
    firstLine: Count
    text: str


class StructuredFailure(TypedDict, total=False):
    """The parts of a failure that the runner reported as separate fields, which need no parsing."""

    type: str
    message: str
    expected: str
    actual: str
    rootCause: str
    frames: list[Frame]
    """Innermost first."""
    code: SourceListing


class Checkout(TypedDict):
    """The uncommitted changes that the tests ran on, relative to the run's commit."""

    uncommitted: list[str]
    digests: list[str]
    """The content digest of each file in `uncommitted`."""
    digest: str
    """The digest of all uncommitted changes. Empty if there are none."""
    otherDigests: NotRequired[list[str]]
    """Digests of the path and content of other uncommitted files and test outputs. These do not count as changes."""


_BASIC_STEP_KEYS = {"keyword", "text"}


@dataclass(slots=True)
class Step:
    keyword: str
    text: str
    status: Status
    duration_ms: float
    docs: list[Doc]
    as_read: Json
    """The validated input, for the passthrough fields: id, mode, wrapped, startedAtMs."""
    assertions: int | None = None
    label: str | None = None
    """The author's keyword if it is not one of the five standard ones. Empty for a step without a keyword."""
    error_message: str | None = None
    expected: str | None = None
    actual: str | None = None

    @property
    def sentence(self) -> str:
        keyword = self.keyword if self.label is None else self.label
        return f"{keyword} {self.text}" if keyword else self.text

    @property
    def is_only_words(self) -> bool:
        """True if the input had only a keyword and a text. Most steps do, so serializers use it as a fast path."""
        return self.as_read.keys() <= _BASIC_STEP_KEYS


@dataclass(slots=True)
class Scenario:
    """To store a field that the contract lacks, declare its key in model/serialization.py."""

    title: str
    status: Status
    source_file: str
    case_id: str = ""
    """The contract's 12-digit id."""
    steps: list[Step] = field(default_factory=list)
    docs: list[Doc] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    tickets: list[Ticket] = field(default_factory=list)
    covers: list[str] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    as_read: Json = field(default_factory=dict)
    """The validated story, for the passthrough fields such as meta, startedAtMs and otelSpans."""
    duration_ms: float = 0
    source_line: int | None = None
    suite_path: tuple[str, ...] = ()
    project: str = ""
    raw_status: str = ""
    error_message: str | None = None
    error_stack: str | None = None
    retry: int = 0
    retries: int = 0
    last_run_at_ms: float | None = None
    last_run_git_sha: str | None = None

    external_id: str = ""
    failing_step_guessed: bool = False
    """True if the results do not identify the failing step, so the step marked failed is a guess."""
    attempts: list[OmitOnError[Attempt]] | None = None
    """Earlier attempts, oldest first."""
    name_digest: str = ""
    """The digest of the name before masking, if masking changed it."""
    reported: StructuredFailure | None = None
    failed_within: str = ""
    """The path to the nested step that failed."""
    runner_output: str = ""
    """The tail of the runner's output, for a run error that has no other explanation."""
    skip_reason: str = ""
    expected_failure: bool = False
    """True if the test is marked to fail and did. It counts as skipped, because it verifies nothing."""
    whole_file: bool = False
    """True for the placeholder of a file that was skipped entirely, whose tests are unknown."""
    owners: list[str] | None = None
    fingerprint: dict[str, str] | None = None
    """The fingerprint of the test's source code. See queries/edits.py."""
    observed_cover_count: Count = 0
    """How many entries at the end of `covers` were observed by `--covers`, and not declared by the test."""
    last_run_code: str = ""
    """The digest of the checkout that it last ran on."""
    called_functions: dict[str, list[str]] | None = None
    """For a failure under `--covers`: the line ranges, such as "12-30", of the functions that it called, by file."""
    display_title: str = ""
    """A title for readers, such as `@allure.title`. It may differ between runs, so it is not part of `identity`."""
    actions: list[Action] | None = None
    browser: BrowserEvidence | None = None
    """For a failure with a Playwright trace or page snapshot."""
    worker: str = ""
    """The process or thread that ran it."""

    diagnosis: Diagnosis | None = field(default=None, compare=False)
    """The cause that this failure was assigned to, with its onset and suspects. See api/diagnosis.py."""
    has_old_trigger: bool = False
    """True if a new failure's page error or failed request is in the baseline too, and so does not explain it."""
    known_issue: Ticket | None = None
    """The ticket of the matching known issue. Never stored, so that an input cannot accept its own failure."""
    is_carried_over: bool = False
    """True if `serve` kept it from earlier results, and cannot tell whether the test still exists."""
    result_directory: Path | None = field(default=None, compare=False)
    """The directory of the result file that it was read from. See readers/project/repository_paths.py."""
    media: dict[str, Media] | None = None
    id: str = ""
    """The slug id of the StoryReport."""
    order: int = 0
    assertion_count: int | None = None
    """Assertions counted in the Then steps. Like the id, it is set when the run is assembled."""

    @property
    def identity(self) -> Identity:
        return self.source_file, self.suite_path, self.title, self.project

    @property
    def location(self) -> str:
        return f"{self.source_file}:{self.source_line}" if self.source_line else self.source_file

    @property
    def full_title(self) -> str:
        """The title with its suite path and project. A story's title is self-contained, so it gets no suite path."""
        suites = () if self.authored_steps else self.suite_path
        title = " › ".join((*suites, self.title))
        title = f"{self.display_title} ({title})" if self.display_title else title
        return f"{title} [{self.project}]" if self.project else title

    @property
    def heading(self) -> str:
        return self.display_title or self.title

    @property
    def severity(self) -> str:
        """The value of the tag `severity:value` in lower case, or ""."""
        tags = (tag.lower().removeprefix("@").replace("=", ":", 1) for tag in self.tags)
        return next((tag.removeprefix(SEVERITY_TAG_PREFIX) for tag in tags if tag.startswith(SEVERITY_TAG_PREFIX)), "")

    @property
    def trace_id(self) -> str | None:
        """The OpenTelemetry trace that the test ran in. A story has it in `meta.otel`, a StoryReport at the top."""
        fields = self.as_read["meta"].get("otel") if "meta" in self.as_read else self.as_read
        trace_id = fields.get("traceId") if isinstance(fields, dict) else None
        return trace_id if trace_id and isinstance(trace_id, str) else None

    @property
    def declared_covers(self) -> list[str]:
        return self.covers[: max(0, len(self.covers) - self.observed_cover_count)]

    @property
    def planned(self) -> bool:
        return self.raw_status == "todo"

    @property
    def flaky(self) -> bool:
        return self.status == "passed" and (self.retry > 0 or bool(self.attempts))

    @property
    def onset_kind(self) -> str:
        """The kind of `Onset` of a diagnosed failure. It is empty for any other scenario."""
        return self.diagnosis.onset.kind if self.diagnosis and self.diagnosis.onset else ""

    @property
    def is_run_error(self) -> bool:
        return self.status == "failed" and RUN_ERROR_TAG in self.tags

    @property
    def is_stand_in(self) -> bool:
        """True for a placeholder, which is not a test and is removed when the tests of its file run."""
        return self.whole_file or self.is_run_error

    @property
    def switched_off(self) -> bool:
        return self.status in ("skipped", "pending")

    @property
    def why_skipped(self) -> str:
        return ": ".join(filter(None, ("expected failure" if self.expected_failure else "", self.skip_reason)))

    @property
    def authored_steps(self) -> list[Step]:
        """The steps, excluding the one that is synthesized from the title of a test without steps."""
        steps = self.steps
        is_synthesized = len(steps) == 1 and steps[0].keyword == "Then" and steps[0].text.strip() == self.title
        return [] if is_synthesized and not steps[0].docs else steps

    @property
    def failed_step(self) -> Step | None:
        return next((step for step in self.steps if step.status == "failed"), None)

    @property
    def error(self) -> str:
        step = self.failed_step
        return (step and step.error_message) or self.error_message or self.error_stack or ""

    @property
    def claims(self) -> list[Step]:
        """Each Then, with the And and But steps that follow it."""
        then_steps, is_in_then_block = [], False
        for step in self.steps:
            if step.keyword not in ("And", "But"):
                is_in_then_block = step.keyword == "Then"
            if is_in_then_block:
                then_steps.append(step)
        return then_steps

    def count_assertions(self) -> None:
        self.assertion_count = None
        for step in self.steps:
            if step.assertions is not None:
                counts = [then_step.assertions for then_step in self.claims if then_step.assertions is not None]
                self.assertion_count = sum(counts) if counts else None
                return

    @property
    def assertion_state(self) -> AssertionState:
        if self.assertion_count is None:
            return "unobserved"
        return "asserted" if self.assertion_count else "unasserted"

    @property
    def asserted_nothing(self) -> bool:
        """True if the scenario passed and its Then steps are known to have made no assertion."""
        return self.status == "passed" and self.assertion_count == 0

    def collect_docs(self) -> list[Doc]:
        """Return every doc entry of the scenario and its steps, including nested entries."""
        docs = list(self.docs)
        for step in self.steps:
            if step.docs:
                docs += step.docs
        return list(flatten_docs(docs)) if docs else docs


def flatten_docs(docs: Iterable[Doc]) -> Iterator[Doc]:
    for doc in docs:
        yield doc
        if "children" in doc:
            yield from flatten_docs(doc["children"])


class Counts(TypedDict):
    total: Count
    passed: Count
    failed: Count
    skipped: Count
    pending: Count


class TimedCounts(Counts):
    durationMs: Milliseconds


class Summary(NamedTuple):
    total: int
    passed: int
    failed: int
    skipped: int
    pending: int
    duration_ms: float

    @classmethod
    def from_scenarios(cls, scenarios: Iterable[Scenario]) -> Summary:
        counts, duration_ms = dict.fromkeys(STATUSES, 0), 0.0
        for scenario in scenarios:
            counts[scenario.status] += 1
            duration_ms += scenario.duration_ms
        passed, failed, skipped, pending = counts.values()
        return cls(sum(counts.values()), passed, failed, skipped, pending, normalize_number(round(duration_ms, 6)))

    def get_counts(self) -> Counts:
        return Counts(
            total=self.total, passed=self.passed, failed=self.failed, skipped=self.skipped, pending=self.pending
        )

    def to_json(self) -> TimedCounts:
        return {**self.get_counts(), "durationMs": self.duration_ms}


def normalize_number(number: float) -> float:
    """Return a whole `number` as an int, because JavaScript writes 5 and never 5.0 in JSON."""
    return int(number) if number == int(number) else number


def omit_none_values(values: Mapping[str, Any]) -> Json:
    """Return `values` without None, because the contract omits absent values and never writes null."""
    return {key: value for key, value in values.items() if value is not None}


@dataclass(slots=True)
class Feature:
    id: str
    title: str
    source_file: str
    scenarios: list[Scenario]
    summary: Summary
    declared: Json
    """The author's declaration, if any: kind, narrative, glossary."""


@dataclass(slots=True)
class Run:
    """To store a field that the contract lacks, declare its key in model/serialization.py."""

    run_id: str
    started_at_ms: float
    finished_at_ms: float
    project_root: str = "."
    package_version: str | None = None
    git_sha: str | None = None
    ci: Json | None = None
    coverage: Json | None = None
    scope: Scope | None = None
    covered_files: list[str] = field(default_factory=list)
    incomplete_files: list[str] = field(default_factory=list)
    declarations: dict[str, Json] = field(default_factory=dict)
    """Feature declarations by source file."""
    features: list[Feature] = field(default_factory=list)
    scenarios: list[Scenario] = field(default_factory=list)
    """In report order."""

    commits: list[str] | None = None
    """Set when merged inputs ran on different commits."""
    missing_sources: list[str] | None = None
    """The sources of a site that have no results."""
    left_out_count: Count = 0
    """The number of scenarios that include or exclude filters removed, now or when the file was written."""
    left_out_not_passed: Count = 0
    exit_code: int = 0
    checkout: Checkout | None = None
    ran_on: dict[str, str] | None = None
    """The operating system and runtime by environment. The key is "" for a run without environments."""
    file_fingerprints: dict[str, str] | None = None
    """The fingerprint of each test file, for tests that have no fingerprint because they did not run."""
    part: list[Count] | None = None
    """The index and total of `--shard=1/3`, if nothing else filtered the run."""
    filters: list[str] | None = None
    """Why `scope` is "filtered", as the runner reported it."""
    omits_deselected: bool = False
    """True if the tests that a filter deselected are absent, so that each skip is a real result."""
    is_scope_declared: bool = False
    """True if the user stated `scope`, which overrides the comparison with earlier runs."""
    source_digests: dict[str, str] | None = None
    """The content digest of each test file."""
    support_fingerprints: dict[str, str] | None = None
    """The fingerprints of the tests' snapshots, data files and runner config. See queries/support_files.py."""
    packages: dict[str, str] | None = None
    """The versions of the runtime and the installed packages, by name."""
    passing_callers: dict[str, dict[str, Count]] | None = None
    """Under `--covers`: how many passing tests called each function, by file and line range."""
    coverage_digest: str = ""
    """Under `--covers`: identifies the file with the run's line coverage. See readers/recorded_coverage.py."""

    left_out: list[Scenario] = field(default_factory=list)
    """The scenarios that this command's filters excluded. No output contains them."""
    origin: Origin = "run"
    shard: tuple[int, int] | None = None
    read_from: Path | None = None
    leg: str = ""
    known_issue_notes: Sequence[str] = ()
    zone_unknown: bool = False
    """True if the timestamps had no time zone, so they may be off by several hours."""
    code_changes: Sequence[str] = ()
    """The files that have changed in this checkout since the run, for the gates that check this."""
    masked: int = 0
    dropped: int = 0
    """The number of tests that were dropped because they have no story."""
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def create_empty(cls) -> Run:
        """Return an empty run, for a page that has no results yet."""
        return cls("no-run", 0, 0, origin="none")

    @property
    def duration_ms(self) -> float:
        return normalize_number(self.finished_at_ms - self.started_at_ms)

    @property
    def elapsed_ms(self) -> float:
        """The wall time of the run. It is 0 if it is unknown, or if the scenarios come from several runs."""
        timestamps = {scenario.last_run_at_ms for scenario in self.scenarios}
        return self.duration_ms if timestamps <= {None, self.finished_at_ms} else 0

    @property
    def test_time_ms(self) -> float:
        """The sum of the durations of all tests, including their earlier attempts."""
        attempts = (attempt for scenario in self.scenarios for attempt in scenario.attempts or ())
        return self.summary.duration_ms + sum(attempt.get("durationMs", 0) for attempt in attempts)

    @property
    def commit(self) -> str | None:
        return (self.ci or {}).get("commitSha") or self.git_sha

    @property
    def branch(self) -> str | None:
        return (self.ci or {}).get("branch") or None

    @property
    def summary(self) -> Summary:
        return Summary.from_scenarios(self.scenarios)

    def is_on_same_code_as(self, other: Run) -> bool:
        """Return True if both runs were recorded in git, on the same commit with the same uncommitted changes."""
        if not (self.git_sha and self.checkout and other.checkout):
            return False
        return (self.git_sha, self.checkout["digest"]) == (other.git_sha, other.checkout["digest"])

    def may_have_deselected(self, scenario: Scenario) -> bool:
        """Return True if `scenario` may be skipped only because of a filter, as Jest and Vitest report it."""
        is_ambiguous = self.scope == "filtered" and not self.omits_deselected
        return is_ambiguous and scenario.switched_off and not scenario.planned

    def iter_feature_scenarios(self) -> Iterator[tuple[Feature, Scenario]]:
        return ((feature, scenario) for feature in self.features for scenario in feature.scenarios)
