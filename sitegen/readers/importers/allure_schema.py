"""The parts of Allure's result format that describe one test."""

from typing import Any, NotRequired, TypedDict

from sitegen.readers.importers.run_builder import Attachments


class Details(TypedDict):
    message: str | None
    trace: str | None
    expected: Any
    actual: Any


class Attachment(TypedDict):
    name: str | None
    type: str | None
    source: str | None
    body: NotRequired[str]
    """Base64. `sitegen run` gives this instead of `source`."""


class Label(TypedDict):
    name: str | None
    value: Any


class Parameter(Label):
    mode: str | None
    excluded: bool | None


class Step(TypedDict):
    name: str | None
    status: str | None
    statusDetails: Details | None
    start: float | None
    stop: float | None
    steps: list[Step] | None
    attachments: Attachments[Attachment]
    parameters: list[Parameter] | None


class Link(TypedDict):
    type: str | None
    name: str | None
    url: str | None


class Result(Step):
    uuid: str | None
    historyId: str | None
    fullName: str | None
    description: str | None
    descriptionHtml: str | None
    precondition: str | None
    expectedResult: str | None
    titlePath: list[str] | None
    labels: list[Label] | None
    links: list[Link] | None
    earlierAttempts: NotRequired[list[Step]]
    """Added by `sitegen run`, oldest first."""
