"""The last actions of a trace, each with the screen as it was afterwards."""

import math
import re
from bisect import bisect_right
from dataclasses import dataclass

from sitegen.model.browser import FilmstripFrame
from sitegen.readers.browser.action_titles import format_action_title
from sitegen.readers.browser.trace_archive import Event

MAX_FRAME_COUNT, PAINT_DELAY_MS = 6, 100
RUNNER_FILE_STEM = "test"
_BOOKKEEPING_METHOD = re.compile(
    r"(?i)new|close|screenshot|snapshot|tracing|dispose|set\w*(timeout|patterns)|update|fulfill|continue|abort"
)
_LOCATOR_LOG = re.compile(r"waiting for ((?:locator|get_?[bB]y\w+|frame_?[lL]ocator)\(.*\))")


@dataclass
class TracedAction:
    title: str
    start_ms: float
    end_ms: float | None = None
    has_failed: bool = False
    is_first_error: bool = False
    """True if its error is the first that the test reported. A test may catch an error, or go on after one."""

    @property
    def is_assertion(self) -> bool:
        return self.title.lower().startswith("expect")


def _is_runner_action(event: Event) -> bool:
    # Before version 8, the category is the start of the id.
    return not {"pw:api", "expect"}.isdisjoint((event["method"], (event["callId"] or "").partition("@")[0]))


def _list_runner_calls(events: list[Event]) -> list[Event]:
    """Return the calls of the test and its `before` hooks, without those of Playwright's own fixtures."""
    calls, excluded_ids = [], set[str | None]()
    for event in (event for event in events if event["type"] == "before"):
        title = event["title"] or event["apiName"] or ""
        is_internal = re.fullmatch(
            r"After Hooks|Worker Cleanup|[Ff]ixture:? \"?(browser|context|page|request)\"?", title
        )
        if is_internal or event["parentId"] in excluded_ids:
            excluded_ids.add(event["callId"] or "")
        elif _is_runner_action(event):
            calls.append(event)
    return calls


def list_actions(events_by_stem: dict[str, list[Event]]) -> list[TracedAction]:
    """Return the actions up to the last one that failed. The test runner's record has the better titles."""
    events = events_by_stem.get(RUNNER_FILE_STEM, [])
    browser_events = [event for stem, items in events_by_stem.items() if stem != RUNNER_FILE_STEM for event in items]
    first_error = next((event["message"] for event in events if event["type"] == "error"), None)
    if not (calls := _list_runner_calls(events)):
        events = browser_events
        calls = [
            event
            for event in events
            if event["type"] == "before" and not _BOOKKEEPING_METHOD.search((event["method"] or "")[:100])
        ]
    results = {event["callId"]: event for event in events if event["type"] == "after"}
    locators = {
        event["callId"]: match[1]
        for event in browser_events
        if event["type"] == "log" and (match := _LOCATOR_LOG.match((event["message"] or "")[:500]))
    }
    # Before version 10, the runner has ids of its own, and its titles may lack the locator.
    locators |= {
        event["stepId"]: locators[event["callId"]]
        for event in browser_events
        if event["stepId"] and event["callId"] in locators
    }
    actions = []
    for call in sorted(calls, key=lambda call: call["startTime"] or 0):
        result, url = results.get(call["callId"]), (call["params"] or {}).get("url")
        title = call["title"] or call["apiName"] or (call["method"] or "").capitalize()
        target = call["subtitle"] or locators.get(call["callId"]) or (url if isinstance(url, str) else None)
        title = format_action_title(title, None if target and target in title else target)
        has_failed = not result or bool(result["error"])
        actions.append(TracedAction(title, call["startTime"] or 0, result["endTime"] if result else None, has_failed))
        if result and isinstance(result["error"], dict) and first_error:
            actions[-1].is_first_error = result["error"].get("message") == first_error
    failed_indexes = [index for index, action in enumerate(actions) if action.has_failed]
    return actions[: failed_indexes[-1] + 1] if failed_indexes else actions


def create_frames(actions: list[TracedAction], events: list[Event]) -> list[FilmstripFrame]:
    screens = sorted(
        (event["timestamp"] or 0, event["file"] or f"resources/{event['sha1']}")
        for event in events
        if event["type"] == "screencast-frame"
    )
    actions = actions[-MAX_FRAME_COUNT:]
    frames = []
    for action, next_action in zip(actions, [*actions[1:], None], strict=False):
        time_ms = action.end_ms or math.inf
        if not (action.is_assertion or action.has_failed):  # The browser paints a result after the action returns.
            limit_ms = next_action.end_ms if next_action and not next_action.is_assertion else None
            time_ms = min(time_ms + PAINT_DELAY_MS, limit_ms or math.inf)
        frame = FilmstripFrame(title=action.title)
        if action.has_failed:
            frame["failed"] = True
        if screens:
            frame["file"] = screens[max(0, bisect_right(screens, time_ms, key=lambda screen: screen[0]) - 1)][1]
        frames.append(frame)
    return frames
