"""What a browser test did, and what its page did when it failed. These are stored, so their keys must not change."""

from typing import NotRequired, TypedDict


class Action(TypedDict):
    """A call, assertion, hook or fixture that the runner recorded without the author declaring a step."""

    title: str
    durationMs: NotRequired[float]
    failed: NotRequired[bool]
    location: NotRequired[str]
    """The file name and line of the call."""
    step: NotRequired[int]
    """The index of the author's step that contains it."""
    children: NotRequired[list[Action]]


class PageMessage(TypedDict):
    message: str
    file: NotRequired[str]
    """The script's URL, without its query, and without its origin if that is the page's."""
    line: NotRequired[int]


class FailedRequest(TypedDict):
    method: str
    url: str
    outcome: str
    """The status, such as "500 Internal Server Error", or the browser's reason for having none."""
    response: NotRequired[str]
    """The start of a text response."""


class FilmstripFrame(TypedDict):
    title: str
    failed: NotRequired[bool]
    file: NotRequired[str]
    """The name of a JPEG in the trace."""


class BrowserEvidence(TypedDict, total=False):
    pageErrors: list[PageMessage]
    failedRequests: list[FailedRequest]
    consoleErrors: list[PageMessage]
    trigger: str
    """The last page error or failed request that can explain the failure. It is equal across tests."""
    frames: list[FilmstripFrame]
    traceName: str
    """The name of the attachment that has the images of `frames`."""
    pageContent: str
    """The elements of the accessibility snapshot that are relevant to an element that was not found."""
    note: str
    """Why the trace could not be read."""


def format_page_message(item: PageMessage) -> str:
    return f"{item['message']} at {item['file']}:{item.get('line', 1)}" if "file" in item else item["message"]


def format_request(request: FailedRequest) -> str:
    return f"{request['method']} {request['url']} → {request['outcome']}"


def list_evidence_lines(evidence: BrowserEvidence, max_count: int) -> list[tuple[str, str]]:
    """Return a label and a text for the last `max_count` items of each kind."""
    lines = [("page error", format_page_message(item)) for item in evidence.get("pageErrors", [])[-max_count:]]
    lines += [
        ("failed request", format_request(item) + (f": {item['response']}" if "response" in item else ""))
        for item in evidence.get("failedRequests", [])[-max_count:]
    ]
    lines += [("console error", format_page_message(item)) for item in evidence.get("consoleErrors", [])[-max_count:]]
    return [*lines, ("the page has", evidence["pageContent"])] if "pageContent" in evidence else lines
