"""The JSON results of the read tools, the scenario index, the behavior manifest and the explainer audit.

`check` and `report` need these types only in annotations, so modules on their path import this one under TYPE_CHECKING.
"""

from typing import Literal, NotRequired, TypedDict

from sitegen.model.history import HistoryRun, RunReference
from sitegen.model.run import AssertionState, Counts, Json, Status, TimedCounts
from sitegen.queries.sprints import SprintSummary, SprintView
from sitegen.queries.trends import FlakyScenario, SinceLastRun, Slowdown
from sitegen.queries.verdict import VerdictLevel, WarningKind

type TruncatedObjects = list[Json | str] | str
"""A list of objects in which "…" replaces any value that exceeds the size budget, including the list itself."""


class WarningItem(TypedDict):
    kind: WarningKind
    message: str


class VerdictItem(TypedDict):
    tone: VerdictLevel
    sentence: str
    doubts: list[WarningItem]
    notes: NotRequired[list[str]]


class RevisionFields(TypedDict, total=False):
    commit: str
    gitSha: str
    branch: str
    packageVersion: str
    ran: str
    """The time, commit and branch as a sentence. Only the MCP server gives it."""


class CompletenessFields(TypedDict, total=False):
    runScope: Literal["filtered"]
    incompleteSourceFiles: list[str]


class Provenance(RevisionFields, CompletenessFields):
    runId: str
    startedAtMs: float
    finishedAtMs: float
    ageDays: int
    oldestAgeDays: int
    verdict: VerdictItem


class FutureVerdict(TypedDict):
    fromMs: float
    verdict: VerdictItem


class PageProvenance(TypedDict):
    run: Provenance
    oldestMs: float
    later: list[FutureVerdict]


class ScenarioTitle(TypedDict):
    id: str
    title: str


class SourceReference(TypedDict):
    """Identifies a feature or a scenario."""

    id: str
    title: str
    sourceFile: str


class PaginationFields(TypedDict):
    total: int
    nextOffset: int | None


class TicketItem(TypedDict):
    id: str
    url: NotRequired[str]


class ErrorItem(TypedDict):
    message: str
    stack: NotRequired[str]


class FailureFields(TypedDict):
    failure: ErrorItem
    knownIssue: NotRequired[str]


class StepItem(TypedDict):
    id: str
    index: int
    keyword: str
    text: str
    status: Status
    durationMs: float
    errorMessage: NotRequired[str]
    docKinds: list[str]
    assertions: NotRequired[int]


class ComparisonFields(TypedDict, total=False):
    expected: str
    actual: str


class DetailedStep(StepItem, ComparisonFields):
    docEntries: TruncatedObjects


class _ScenarioFields(TypedDict):
    id: str
    title: str
    hash: NotRequired[str]
    """A page does not give it."""
    status: Status
    feature: str
    sourceFile: str
    sourceLine: NotRequired[int]
    tags: list[str]
    tickets: list[TicketItem]
    covers: list[str]
    durationMs: float
    docKinds: list[str]
    assertionState: AssertionState
    error: NotRequired[ErrorItem]


class IndexedScenario(_ScenarioFields):
    steps: list[StepItem]


class ExecutionFields(TypedDict):
    knownIssue: NotRequired[str]
    displayTitle: NotRequired[str]
    lastRunAtMs: float
    lastRunGitSha: NotRequired[str]
    planned: NotRequired[Literal[True]]
    flaky: NotRequired[Literal[True]]
    environment: NotRequired[str]
    owners: NotRequired[list[str]]
    skipReason: NotRequired[str]
    expectedFailure: NotRequired[Literal[True]]
    failingStepGuessed: NotRequired[Literal[True]]


class ListedScenario(IndexedScenario, ExecutionFields):
    """For a failed scenario, `error` is the parsed failure instead of the runner's text."""


class AttachmentItem(TypedDict):
    name: str
    mediaType: str


class ParsedFailureField(TypedDict, total=False):
    failure: ErrorItem


class AttemptsField(TypedDict, total=False):
    attempts: TruncatedObjects


class DetailedScenario(_ScenarioFields, ParsedFailureField, AttemptsField, ExecutionFields):
    steps: list[DetailedStep]
    docEntries: TruncatedObjects
    attachments: list[AttachmentItem]


class ScenarioPage(PaginationFields):
    scenarios: list[ListedScenario]


class ScenarioDetail(TypedDict):
    feature: SourceReference
    scenario: DetailedScenario


class Candidate(TypedDict):
    id: str
    status: Status
    sourceFile: str
    sourceLine: NotRequired[int]
    environment: NotRequired[str]


class ToolError(TypedDict):
    error: str
    nearMatches: NotRequired[list[ScenarioTitle]]
    """Similar scenarios, if `idOrTitle` matches none."""
    candidates: NotRequired[list[Candidate]]
    """The matching scenarios, if `idOrTitle` matches several."""


class FeatureSummary(SourceReference, TimedCounts):
    pass


class FeaturePage(PaginationFields):
    summary: TimedCounts
    features: list[FeatureSummary]


class ScenarioResults(ScenarioTitle):
    results: list[str]
    failingSince: NotRequired[RunReference]
    lastPass: NotRequired[RunReference]
    fixedAt: NotRequired[RunReference]
    addedAt: NotRequired[RunReference]
    wasFlaky: NotRequired[bool]


class ScenarioHistory(TypedDict):
    runs: list[HistoryRun]
    scenario: ScenarioResults


class HistoryTotals(TypedDict):
    newlyFailing: int
    fixed: int
    new: int
    removed: int
    flaky: int
    slowdowns: int


class SuiteHistory(TypedDict):
    runs: list[HistoryRun]
    sinceLastRun: SinceLastRun
    flaky: list[FlakyScenario]
    slowdowns: list[Slowdown]
    totals: HistoryTotals


class SpanItem(TypedDict):
    spanId: str
    parentSpanId: NotRequired[str]
    name: str
    status: Literal["ok", "error", "unset"]
    statusMessage: NotRequired[str]
    startTimeMs: float
    durationMs: float
    attributes: NotRequired[Json]


class ScenarioTrace(PaginationFields):
    scenario: SourceReference
    traceId: NotRequired[str]
    spans: list[SpanItem]
    logs: TruncatedObjects


class SpanMatch(SpanItem):
    scenario: SourceReference


class SpanPage(PaginationFields):
    spans: list[SpanMatch]


class TimedItem(TypedDict):
    scenario: SourceReference
    name: NotRequired[str]
    """The text of a step, or the name of a span."""
    durationMs: float


class TimedItemPage(PaginationFields):
    items: list[TimedItem]


class ConcurrentScenario(SourceReference):
    status: Status
    overlapMs: float


class ConcurrentScenarioPage(PaginationFields):
    scenario: SourceReference
    scenarios: list[ConcurrentScenario]


class AppliedFilter(TypedDict):
    search: str
    status: str
    tags: list[str]
    matched: int
    total: int


class FilterChange(TypedDict):
    applied: AppliedFilter


class SearchResult(TypedDict):
    title: str
    path: str
    kind: Literal["page", "scenario"]
    status: NotRequired[Status]
    context: str
    excerpt: str


class SearchResultPage(PaginationFields):
    results: list[SearchResult]
    partial: NotRequired[Literal[True]]


class PageText(TypedDict):
    path: str
    title: str
    markdown: str
    nextOffset: int | None


class SprintPage(PaginationFields):
    sprints: list[SprintSummary]


class SprintDetail(TypedDict):
    sprint: SprintView


class IndexHeader(TypedDict):
    schemaVersion: Literal["1.0"]
    runId: str
    generatedAtMs: float
    summary: TimedCounts


class ScenarioIndex(IndexHeader):
    scenarios: list[IndexedScenario]


class SourceFileSummary(TypedDict):
    path: str
    scenarioCount: int
    failed: int
    tags: list[str]


class TagSummary(TypedDict):
    name: str
    scenarioCount: int


class DocCoverage(TypedDict):
    scenariosWithDocs: int
    scenariosWithoutDocs: int
    docKinds: list[str]


type MetadataWarningCode = Literal["missing-docs", "missing-tags", "missing-covers", "missing-source-line"]


class MetadataWarning(TypedDict):
    severity: Literal["warning"]
    code: MetadataWarningCode
    scenarioId: str
    title: str
    message: str


class BehaviorManifest(IndexHeader):
    sourceFiles: list[SourceFileSummary]
    tags: list[TagSummary]
    docCoverage: DocCoverage
    debugger: list[MetadataWarning]


type DiffKind = Literal["added", "removed", "regressed", "fixed", "changed", "unchanged"]


class DiffItem(SourceReference):
    kind: DiffKind
    baselineStatus: NotRequired[Status]
    currentStatus: NotRequired[Status]


class DiffCounts(TypedDict):
    added: int
    removed: int
    regressed: int
    fixed: int
    changed: int
    unchanged: int


class BehaviorDiff(TypedDict):
    schemaVersion: Literal["1.0"]
    summary: DiffCounts
    scenarios: list[DiffItem]


class CountDifferences(TypedDict):
    """Like `Counts`, but a value may be negative."""

    total: int
    passed: int
    failed: int
    skipped: int
    pending: int


class ProgressCounts(TypedDict):
    nowPassing: int
    regressed: int
    newlyFailing: int
    switchedOff: int
    removed: int


class RunDelta(TypedDict):
    current: Counts
    reference: Counts
    diff: CountDifferences
    totals: ProgressCounts
    nowPassing: list[ScenarioTitle]
    regressed: list[ScenarioTitle]
    newlyFailing: list[ScenarioTitle]
    switchedOff: list[ScenarioTitle]
    removed: list[ScenarioTitle]


class Trajectory(TypedDict):
    runCount: int
    current: Counts
    session: RunDelta | None
    iteration: RunDelta | None


class CitationCheck(TypedDict):
    ref: Json
    """The citation as written in the front matter."""
    status: Literal["ok", "renamed", "changed", "missing"]
    matchedId: NotRequired[str]
    matchedTitle: NotRequired[str]
    currentHash: NotRequired[str]


class ExplainerCheck(TypedDict):
    status: Literal["fresh", "stale"]
    scenarios: list[CitationCheck]


class ExplainerAudit(TypedDict):
    """`check` and `explainer` are absent if `status` is "invalid"."""

    status: Literal["fresh", "stale", "invalid"]
    check: NotRequired[ExplainerCheck]
    explainer: NotRequired[Json]
    errors: list[str]
