"""The schema of the history file."""

from typing import Literal, NotRequired, TypedDict

from sitegen.model.run import Milliseconds, TimedCounts

FORMAT: Literal["sitegen-history"] = "sitegen-history"
VERSION = 2

ABSENT, NOT_RUN = ".", "~"
LEGEND = {
    "p": "passed",
    "k": "flaky",
    "f": "failed",
    "s": "skipped",
    "n": "pending",
    NOT_RUN: "not run",
    ABSENT: "absent",
}


class HistoryRun(TimedCounts):
    key: NotRequired[str]
    runId: str
    finishedAtMs: Milliseconds
    commit: NotRequired[str]
    branch: NotRequired[str]
    filtered: NotRequired[bool]
    """True if the run did not cover the whole suite, because of a filter or an error."""
    withCoverage: NotRequired[bool]
    """True if the run measured line coverage, which makes tests slower."""


class StoredRun(HistoryRun):
    packages: NotRequired[dict[str, str]]
    """Never published."""


class RunReference(TypedDict):
    commit: NotRequired[str]
    finishedAtMs: Milliseconds


class ScenarioName(TypedDict):
    """The fields that match a scenario to its history entry."""

    title: str
    file: str
    suite: NotRequired[list[str]]
    project: NotRequired[str]
    externalId: NotRequired[str]
    nameDigest: NotRequired[str]
    stepsDigest: NotRequired[str]
    runError: NotRequired[bool]


class Entry(ScenarioName):
    results: str
    """One character of `LEGEND` for each run."""
    ms: list[float]
    earlier: NotRequired[str]
    """The last status character from the runs that were pruned."""
    failingSince: NotRequired[RunReference]
    lastPass: NotRequired[RunReference]
    """The last pass in the runs that were pruned, if the scenario has not passed since."""
    errors: NotRequired[list[str]]
    """The signature of the error in each run, or "". It is absent if no stored run has one."""
    firstReleaseKey: NotRequired[str]
    """The hash that version 1 stored instead of the full name. It is kept until the scenario runs again."""


class History(TypedDict):
    format: Literal["sitegen-history"]
    version: int
    runs: list[StoredRun]
    scenarios: list[Entry]
