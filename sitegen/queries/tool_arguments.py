"""The input schemas of the tools, and the arguments that they allow."""

from typing import Literal, NotRequired, Required, TypedDict


class PropertySchema(TypedDict, total=False):
    type: Required[Literal["string", "boolean", "integer", "array"]]
    description: str
    enum: list[str]
    minimum: int
    items: PropertySchema
    minItems: int


class InputSchema(TypedDict):
    type: Literal["object"]
    properties: dict[str, PropertySchema]
    required: NotRequired[list[str]]


type ReportPathKey = Literal["reportPath", "baselineReportPath", "currentReportPath"]


class ToolArguments(TypedDict, total=False):
    """The validated arguments of any tool. Each tool's `InputSchema` selects the keys that it accepts or requires."""

    offset: int
    limit: int
    id: str
    idOrTitle: str
    idsOrTitles: list[str]
    search: str
    statuses: list[str]
    tags: list[str]
    tickets: list[str]
    sourceFiles: list[str]
    paths: list[str]
    reportPath: str
    baselineReportPath: str
    currentReportPath: str
    ledgerPath: str
    envA: str
    envB: str
    reset: bool
    baseRef: str
    coverage: list[str]
    covers: bool
    name: str
    status: str
    attribute: str
    minDurationMs: int
    kind: str
    files: list[str]
    titles: list[str]
    repeat: int
    repeatUntil: str
    timeoutSeconds: int
    background: bool
    runId: str
    requireTags: list[str]
    requireTickets: list[str]
    requireScenarios: list[str]
    allowChanged: list[str]
    framework: str
    cwd: str
    rawRunPath: str
    refreshReport: bool
