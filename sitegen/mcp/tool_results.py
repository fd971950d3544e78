"""The JSON result of each MCP tool. Most add `run` to a type from queries/tool_results.py."""

from typing import Literal, NotRequired, TypedDict

from sitegen.formats.review import ChangedLines
from sitegen.model.run import Counts, Json, Status
from sitegen.queries.cause_tools import CauseList, CheckAnswer, TriageAnswer
from sitegen.queries.review.files import Band
from sitegen.queries.tool_results import (
    BehaviorDiff,
    BehaviorManifest,
    ConcurrentScenarioPage,
    FeaturePage,
    FilterChange,
    PageText,
    PaginationFields,
    Provenance,
    ScenarioDetail,
    ScenarioHistory,
    ScenarioIndex,
    ScenarioPage,
    ScenarioTitle,
    ScenarioTrace,
    SearchResultPage,
    SourceReference,
    SpanPage,
    SprintDetail,
    SprintPage,
    SuiteHistory,
    TimedItemPage,
    ToolError,
    Trajectory,
)
from sitegen.store.ledger import Drift, Environment


class _RunField(TypedDict):
    run: Provenance


class CallError(ToolError):
    """Any tool's error. It has no `run` if the results could not be loaded."""

    run: NotRequired[Provenance]


class NotFoundResult(_RunField, ToolError):
    pass


class UncoveredFile(TypedDict):
    path: str
    band: Band
    neverRan: NotRequired[list[str]]
    unverified: NotRequired[list[str]]
    uncalledFunctions: NotRequired[list[str]]


class FindingItem(TypedDict):
    kind: str
    title: str
    detail: str


class UncoveredChangesResult(_RunField):
    ok: bool
    baseRef: str
    summary: str
    changedLines: NotRequired[ChangedLines]
    hint: NotRequired[str]
    total: int
    files: list[UncoveredFile]
    nextOffset: int | None
    findings: list[FindingItem]


class CheckToolResult(_RunField, CheckAnswer):
    pass


class TriageToolResult(_RunField, TriageAnswer):
    pass


class ScenarioListResult(_RunField, ScenarioPage):
    pass


class ScenarioResult(_RunField, ScenarioDetail):
    pass


class FeatureSummaryResult(_RunField, FeaturePage):
    pass


class ScenarioHistoryResult(_RunField, ScenarioHistory):
    pass


class SuiteHistoryResult(_RunField, SuiteHistory):
    pass


class SprintListResult(_RunField, SprintPage):
    pass


class SprintResult(_RunField, SprintDetail):
    pass


class ScenarioTraceResult(_RunField, ScenarioTrace):
    pass


class SpanListResult(_RunField, SpanPage):
    pass


class SlowestResult(_RunField, TimedItemPage):
    pass


class ConcurrentScenariosResult(_RunField, ConcurrentScenarioPage):
    pass


class FilterResult(_RunField, FilterChange):
    pass


class SearchDocsResult(_RunField, SearchResultPage):
    pass


class PageResult(_RunField, PageText):
    pass


class ScenarioIndexResult(_RunField, ScenarioIndex, PaginationFields):
    pass


class BehaviorManifestResult(_RunField, BehaviorManifest, PaginationFields):
    pass


class BehaviorDiffResult(_RunField, BehaviorDiff, PaginationFields):
    pass


class TrajectoryResult(_RunField, Trajectory):
    pass


class LoopStatusResult(_RunField):
    done: bool
    failing: list[ScenarioTitle]
    failingCount: int
    regressed: list[ScenarioTitle] | None
    """None without a baseline."""
    regressedCount: int
    trajectory: Trajectory
    goal: Json
    """The output of `sitegen goal --goal-format json`. A truncated list ends with the string "… and N more"."""


class DeploymentStatusResult(TypedDict):
    environments: dict[str, Environment]
    ledgerPath: str


class ProcessFields(TypedDict):
    exitCode: int | None
    command: str
    args: list[str]
    stdout: str
    stderr: str
    timedOut: NotRequired[Literal[True]]


class SuiteOutcome(ProcessFields):
    ok: bool
    summary: Counts


class RunSuiteResult(_RunField, SuiteOutcome, CauseList):
    failing: list[ScenarioTitle]


class ReportRefreshed(TypedDict):
    reportRefreshed: Literal[True]
    updatedScenarioIds: list[str]


class ReportNotRefreshed(TypedDict):
    reportRefreshed: Literal[False]
    reason: str


class ErrorLineField(TypedDict, total=False):
    errorLine: str


class ScenarioExecution(ProcessFields, ErrorLineField):
    scenario: SourceReference
    framework: str
    ok: bool
    status: Status | Literal["not run"]


class ScenarioOutcome(ScenarioExecution):
    refresh: ReportRefreshed | ReportNotRefreshed


class ErrorOutcome(ToolError):
    scenario: SourceReference | None
    """None if the id or title does not match exactly one scenario."""
    ok: Literal[False]


class RunScenarioResult(_RunField, ScenarioOutcome):
    pass


class RunScenarioErrorResult(_RunField, ErrorOutcome):
    pass


class FileOutcome(ProcessFields):
    file: str
    ok: bool
    summary: Counts
    failing: list[ScenarioTitle]
    refresh: ReportRefreshed | ReportNotRefreshed


type Outcome = ScenarioOutcome | FileOutcome | ErrorOutcome


class RepeatCounts(TypedDict):
    target: str
    passed: int
    failed: int


class BatchOutcome(TypedDict):
    ok: bool
    outcomes: list[Outcome]
    """For each target, its first outcome that is not `ok`, or else its last."""
    repeats: NotRequired[list[RepeatCounts]]
    notRun: NotRequired[list[str]]
    """The first of the targets that did not run."""
    notRunCount: NotRequired[int]


class RunScenariosResult(_RunField, BatchOutcome, CauseList):
    pass


class BackgroundRunResult(TypedDict):
    runId: str
    state: Literal["running", "finished", "cancelled"]
    result: NotRequired[RunScenariosResult | CallError]


class RunChangedResult(RunScenariosResult):
    paths: list[str]
    matched: int


type ToolResult = (
    NotFoundResult
    | UncoveredChangesResult
    | CheckToolResult
    | TriageToolResult
    | ScenarioListResult
    | ScenarioResult
    | FeatureSummaryResult
    | ScenarioHistoryResult
    | SuiteHistoryResult
    | SprintListResult
    | SprintResult
    | ScenarioIndexResult
    | BehaviorManifestResult
    | BehaviorDiffResult
    | TrajectoryResult
    | LoopStatusResult
    | DeploymentStatusResult
    | Drift
    | RunSuiteResult
    | RunScenarioResult
    | RunScenarioErrorResult
    | RunScenariosResult
    | RunChangedResult
    | BackgroundRunResult
    | ScenarioTraceResult
    | SpanListResult
    | SlowestResult
    | ConcurrentScenariosResult
)
