"""Extracts from a Playwright trace what happened in the page before a test failed."""

import math
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, cast

from sitegen.model.browser import BrowserEvidence, FailedRequest, PageMessage, format_page_message, format_request
from sitegen.model.run import Media
from sitegen.readers.browser import filmstrip, trace_archive
from sitegen.readers.browser.filmstrip import TracedAction
from sitegen.readers.browser.trace_archive import Event, NetworkEntry, UnreadableTraceError
from sitegen.support.text import collapse_whitespace, join_nonempty, truncate_text
from sitegen.support.validation import SchemaValidationError

MAX_ITEM_COUNT, MAX_TEXT_LENGTH, MAX_RESPONSE_BYTES = 5, 300, 4096
_ORIGIN = re.compile(r"[a-z][\w+.-]*://[^/?#]*")
_STACK_FRAME = re.compile(r"(?m)[ (@]((?:https?|file)://[^\s()]+?):(\d{1,9}):\d+\)?$")
_CANCELLATION = re.compile(r"(?i)ERR_ABORTED|BINDING_ABORTED|cancell?ed")
_PASSIVE_RESOURCE_TYPES = ("image", "font", "media", "stylesheet", "manifest", "ping", "other")


class _Timed[T](NamedTuple):
    time_ms: float
    item: T


def _keep_last_distinct[T](items: Iterable[_Timed[T]]) -> list[_Timed[T]]:
    by_content = {str(timed.item): timed for timed in sorted(items, key=lambda timed: timed.time_ms)}
    return sorted(by_content.values(), key=lambda timed: timed.time_ms)[-MAX_ITEM_COUNT:]


class _EvidenceExtractor:
    def __init__(self, archive: zipfile.ZipFile, events: list[Event], sanitize_text: Callable[[str], str]) -> None:
        self._archive, self._events, self._sanitize_text = archive, events, sanitize_text
        entries = (event["snapshot"] for event in events if event["snapshot"])
        self._entries = sorted(entries, key=lambda entry: entry["_monotonicTime"] or 0)
        origin_match = _ORIGIN.match(self._entries[0]["request"]["url"]) if self._entries else None
        self._origin = origin_match[0] if origin_match else ""

    def _format_text(self, text: str) -> str:
        """Sanitize before truncating, since a truncated secret may not be recognised."""
        return truncate_text(collapse_whitespace(self._sanitize_text(text[:MAX_RESPONSE_BYTES])), MAX_TEXT_LENGTH)

    def _format_url(self, url: str) -> str:
        is_local = self._origin and url.startswith(f"{self._origin}/")
        return self._format_text(url.removeprefix(self._origin) if is_local else url)

    def _create_message(self, text: str, url: str | None, line: int | None) -> PageMessage:
        item = PageMessage(message=self._format_text(text))
        if url and line:
            item["file"], item["line"] = self._format_url(re.split("[?#]", url)[0]).removeprefix("/") or "/", line
        return item

    def find_last_page_load(self, end_ms: float) -> float:
        """Return when the last document before `end_ms` was requested."""
        times = (entry["_monotonicTime"] or 0 for entry in self._entries if entry["_resourceType"] == "document")
        return max((time_ms for time_ms in times if time_ms <= end_ms), default=-math.inf)

    def iter_page_errors(self) -> Iterator[_Timed[PageMessage]]:
        for event in self._events:
            if event["type"] == "event" and event["method"] == "pageError":
                with suppress(SchemaValidationError):
                    yield _Timed(event["time"] or 0, self._read_page_error(event))

    def _read_page_error(self, event: Event) -> PageMessage:
        parameters = trace_archive.PAGE_ERROR_VALIDATOR.parse_data(event["params"])
        error, location = parameters["error"]["error"], parameters["location"]
        text = join_nonempty(": ", error["name"], error["message"]) if error else str(parameters["error"]["value"])
        if frame := _STACK_FRAME.search(((error and error["stack"]) or "")[:MAX_RESPONSE_BYTES]):
            return self._create_message(text, frame[1], int(frame[2]))
        return self._create_message(text, *((location["url"], (location["line"] or 0) + 1) if location else (None, 0)))

    def iter_console_errors(self) -> Iterator[_Timed[PageMessage]]:
        for event in self._events:
            text, location = event["text"] or "", event["location"]
            # Chromium logs each failed request too.
            if event["messageType"] == "error" and not text.startswith("Failed to load resource"):
                url, line = (location["url"], (location["lineNumber"] or 0) + 1) if location else (None, 0)
                yield _Timed(event["time"] or 0, self._create_message(text, url, line))

    def iter_failed_requests(self, *, only_essential: bool = False) -> Iterator[_Timed[FailedRequest]]:
        """With `only_essential`, omit images, fonts and the like, whose absence rarely fails a test."""
        for entry in self._entries:
            response, reason = entry["response"], entry["response"]["_failureText"]
            is_cancelled = entry["_wasAborted"] or _CANCELLATION.search(reason or "")
            is_ignored = entry["request"]["url"].endswith("/favicon.ico") or (
                only_essential and entry["_resourceType"] in _PASSIVE_RESOURCE_TYPES
            )
            if (response["status"] >= 400 or (reason and not is_cancelled)) and not is_ignored:
                yield _Timed(entry["_monotonicTime"] or 0, self._read_request(entry))

    def _read_request(self, entry: NetworkEntry) -> FailedRequest:
        request, response = entry["request"], entry["response"]
        has_status = response["status"] >= 400
        outcome = f"{response['status']} {response['statusText'] or ''}" if has_status else response["_failureText"]
        item = FailedRequest(
            method=self._format_text(request["method"]),
            url=self._format_url(request["url"]),
            outcome=self._format_text(outcome or ""),
        )
        if (content := response["content"]) and re.search("json|text/plain", content["mimeType"] or ""):
            name = content["_file"] or f"resources/{content['_sha1']}"
            if body := trace_archive.read_member_prefix(self._archive, name, MAX_RESPONSE_BYTES).strip():
                item["response"] = self._format_text(body.decode(errors="replace"))
        return item


def _find_trigger(
    page_errors: list[_Timed[PageMessage]],
    requests: list[_Timed[FailedRequest]],
    actions: list[TracedAction],
    page_load_ms: float,
) -> str:
    """Return the last page error or failed request that may explain the test's first error.

    A page carries on after many failed requests, such as a 401 before login. One counts only if it is the page itself,
    the page's own server failed, or it answers the test's last interaction with the loaded page.
    """
    failed_action = next((action for action in actions if action.is_first_error), actions[-1] if actions else None)
    end_ms = (failed_action.end_ms if failed_action and failed_action.has_failed else None) or math.inf
    interactions = (action for action in actions if action is not failed_action and not action.is_assertion)
    interaction_ms = max((action.start_ms for action in interactions if action.start_ms < end_ms), default=-math.inf)
    candidates = [_Timed(time_ms, format_page_message(item)) for time_ms, item in page_errors]
    for time_ms, request in requests:
        is_server_failure = request["url"].startswith("/") and not request["outcome"].startswith("4")
        if is_server_failure or time_ms == page_load_ms or time_ms >= interaction_ms > page_load_ms:
            candidates.append(_Timed(time_ms, format_request(request | {"url": request["url"].partition("?")[0]})))
    return max((timed for timed in candidates if timed.time_ms <= end_ms), default=_Timed(0, "")).item


def read_trace(media: Media, add_secret: Callable[[str], None], sanitize_text: Callable[[str], str]) -> BrowserEvidence:
    """`sanitize_text` must mask the secrets that are passed to `add_secret`."""
    try:
        with trace_archive.open_trace(media) as archive:
            events_by_stem = trace_archive.read_events(archive, add_secret)
            events = [event for items in events_by_stem.values() for event in items]
            actions = filmstrip.list_actions(events_by_stem)
            # What happens during teardown did not cause the failure.
            end_ms = (actions[-1].end_ms if actions and actions[-1].has_failed else None) or math.inf

            def select_items[T](items: Iterable[_Timed[T]]) -> list[_Timed[T]]:
                return _keep_last_distinct(timed for timed in items if timed.time_ms <= end_ms)

            extractor = _EvidenceExtractor(archive, events, sanitize_text)
            page_errors = select_items(extractor.iter_page_errors())
            console_errors = select_items(extractor.iter_console_errors())
            requests = select_items(extractor.iter_failed_requests())
            essential_requests = select_items(extractor.iter_failed_requests(only_essential=True))
    except UnreadableTraceError as error:
        return BrowserEvidence(note=str(error))
    frames = filmstrip.create_frames(actions, events)
    for frame in frames:
        frame["title"] = sanitize_text(frame["title"])
    evidence = BrowserEvidence(
        pageErrors=[timed.item for timed in page_errors],
        failedRequests=[timed.item for timed in requests],
        consoleErrors=[timed.item for timed in console_errors],
        trigger=_find_trigger(page_errors, essential_requests, actions, extractor.find_last_page_load(end_ms)),
        frames=frames,
    )
    return cast(BrowserEvidence, {key: value for key, value in evidence.items() if value})
