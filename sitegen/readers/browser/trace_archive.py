"""Reads the events and files of a Playwright trace.zip."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypedDict

from pydantic_core import from_json

from sitegen.model.run import Json, Media
from sitegen.readers.sanitization.trace_secrets import iter_trace_secrets, may_have_trace_secrets
from sitegen.support import limits
from sitegen.support.text import format_byte_size
from sitegen.support.validation import SchemaValidationError, SchemaValidator

SUPPORTED_VERSIONS = range(6, 11)
MAX_IMAGE_BYTES = 5 * limits.MB
_DOM_SNAPSHOT_PREFIX = b'{"type":"frame-snapshot"'


class UnreadableTraceError(Exception):
    """The message is shown beside the trace's download link."""


class Location(TypedDict):
    url: str | None
    lineNumber: int | None
    line: int | None


class JavaScriptError(TypedDict):
    name: str | None
    message: str | None
    stack: str | None


class ThrownValue(TypedDict):
    error: JavaScriptError | None
    value: Any


class PageErrorParameters(TypedDict):
    error: ThrownValue
    location: Location | None


class Request(TypedDict):
    method: str
    url: str


class Content(TypedDict):
    mimeType: str | None
    _file: str | None
    _sha1: str | None


class Response(TypedDict):
    status: int
    statusText: str | None
    content: Content | None
    _failureText: str | None


class NetworkEntry(TypedDict):
    request: Request
    response: Response
    _monotonicTime: float | None
    _resourceType: str | None
    _wasAborted: bool | None


class Event(TypedDict):
    """The fields of all event types that are read. Times are on one clock for the whole archive."""

    type: str
    version: int | None
    origin: str | None
    wallTime: float | None
    monotonicTime: float | None
    time: float | None
    timestamp: float | None
    startTime: float | None
    endTime: float | None
    callId: str | None
    parentId: str | None
    stepId: str | None
    method: str | None
    title: str | None
    apiName: str | None
    subtitle: str | None
    params: Json | None
    error: Any
    message: str | None
    messageType: str | None
    text: str | None
    location: Location | None
    file: str | None
    sha1: str | None
    snapshot: NetworkEntry | None


_EVENT_VALIDATOR = SchemaValidator(Event)
PAGE_ERROR_VALIDATOR = SchemaValidator(PageErrorParameters)


@contextmanager
def open_trace(media: Media) -> Iterator[zipfile.ZipFile]:
    """Open the trace as it was written. Any text that is taken from it must be sanitized."""
    try:
        with zipfile.ZipFile(media.file or io.BytesIO(media.data or b"")) as archive:
            yield archive
    except zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError, OSError:
        raise UnreadableTraceError("the trace is damaged") from None


def read_member_prefix(archive: zipfile.ZipFile, name: str, size: int) -> bytes:
    """Return the first `size` bytes of the member `name`, or nothing if there is no such member."""
    with suppress(KeyError), archive.open(name) as member:
        return member.read(size)
    return b""


def read_images(media: Media, names: list[str]) -> dict[str, Media]:
    """Return the JPEG files with `names` in the trace."""
    with suppress(UnreadableTraceError), open_trace(media) as archive:
        contents = {name: read_member_prefix(archive, name, MAX_IMAGE_BYTES) for name in names}
        return {name: Media(data) for name, data in contents.items() if data.startswith(b"\xff\xd8\xff")}
    return {}


def _report_secrets(line: bytes, add_secret: Callable[[str], None]) -> None:
    def visit_object(json_object: Json) -> None:
        for secret in iter_trace_secrets(json_object):
            add_secret(secret)

    with suppress(ValueError, RecursionError):
        json.loads(line, object_hook=visit_object)


def _parse_events(content: bytes, add_secret: Callable[[str], None]) -> Iterator[Event]:
    for line in content.split(b"\n"):
        if may_have_trace_secrets(line):
            _report_secrets(line, add_secret)
        if line and not line.startswith(_DOM_SNAPSHOT_PREFIX):
            # The last line is incomplete if the browser crashed.
            with suppress(ValueError, SchemaValidationError):
                yield _EVENT_VALIDATOR.parse_data(from_json(line))


def _shift_times(event: Event, offset_ms: float) -> None:
    for key in ("time", "timestamp", "startTime", "endTime"):
        if (time_ms := event[key]) is not None:
            event[key] = time_ms + offset_ms
    if (entry := event["snapshot"]) and entry["_monotonicTime"] is not None:
        entry["_monotonicTime"] += offset_ms


def read_events(archive: zipfile.ZipFile, add_secret: Callable[[str], None]) -> dict[str, list[Event]]:
    """Return the events by their file's name without its suffix. Call `add_secret` with each password and cookie."""
    members = [member for member in archive.infolist() if member.filename.endswith((".trace", ".network"))]
    if sum(member.file_size for member in members) > limits.MAX_TRACE_EVENT_BYTES:
        raise UnreadableTraceError(f"its events exceed {format_byte_size(limits.MAX_TRACE_EVENT_BYTES)}")
    events_by_stem: dict[str, list[Event]] = {}
    for member in members:
        events = events_by_stem.setdefault(member.filename.rpartition(".")[0], [])
        events += _parse_events(archive.read(member), add_secret)
    has_header = False
    for events in events_by_stem.values():
        if header := next((event for event in events if event["type"] == "context-options"), None):
            has_header = True
            if header["version"] not in SUPPORTED_VERSIONS:
                raise UnreadableTraceError(f"sitegen does not know version {header['version']} of the trace format")
            # A remote browser has another monotonic clock than the test runner.
            offset_ms = (header["wallTime"] or 0) - header["monotonicTime"] if header["monotonicTime"] else 0
            for event in events:
                _shift_times(event, offset_ms)
    if not has_header:
        raise UnreadableTraceError("it is not in a format of Playwright's that sitegen knows")
    return events_by_stem
