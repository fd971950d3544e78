"""Parses a runner's error text into a Failure. To add a parser, add a module and list its name in PARSERS."""

import re
from dataclasses import replace
from functools import lru_cache
from importlib import import_module

from sitegen.model.failure import Failure, Frame
from sitegen.model.run import Attempt, Scenario, StructuredFailure
from sitegen.queries.failures.text import ErrorBlock, create_frame
from sitegen.support.text import truncate_middle

# The first parser whose DETECTION_PATTERN matches the text is used.
PARSERS = ("python", "playwright", "jvm", "dotnet", "go", "ruby", "javascript")
MAX_TEXT_LENGTH, MAX_LINE_LENGTH = 100_000, 5000
_LOCATION = re.compile(r"(?:^|[\s(\[])((?:[\w.…~-]{1,80}/){0,20}[\w.-]{1,80}\.[a-z]{1,7})(?::|\(|,? line )(\d{1,7})\b")
_NON_CODE_SUFFIX = re.compile(r"\.(?:com|org|net|io|dev|test|local|internal|json|txt|log)$")


def _combine_message_and_stack(message: str, stack: str) -> str:
    """Return `stack` if it repeats `message`, since it retains the line breaks. Otherwise return both, joined."""
    message_start = re.sub(
        r'^failed on \w+ with "|^In (?:setup|teardown|the subtest .*?): |^[\w.]+: ', "", message[:400]
    )
    message_prefix = "".join(message_start.partition("\n")[0].split())[:30].rstrip('"')
    starts_with_frames = re.match(r"\s*(?:at |❯ |>? *\d+ \|)", stack)
    is_repeated = stack and not starts_with_frames and message_prefix in "".join(stack.split())
    return stack if is_repeated else "\n".join(filter(None, (message, stack)))


def _parse_generic_failure(text: str, message: str = "") -> Failure:
    """Take the frames from `text`. Take the rest from `message` if `text` has something else in its first line."""
    message_start = message.strip().partition("\n")[0][:MAX_LINE_LENGTH]
    is_message_buried = (
        message_start and message_start not in text.lstrip().partition("\n")[0] and len(message) < len(text)
    )
    first_line, *lines = (message if is_message_buried else text).split("\n")
    failure = ErrorBlock([first_line, *(line for line in lines if not _LOCATION.fullmatch(line.strip()))]).to_failure()
    matches = (match for match in _LOCATION.finditer(text) if not _NON_CODE_SUFFIX.search(match[1]))
    failure.frames = [create_frame(match[1], match[2]) for match, _ in zip(matches, range(30), strict=False)]
    return failure


@lru_cache(maxsize=32_768)
def parse_failure(message: str, stack: str = "") -> Failure:
    """Parse `message` and `stack`. The result is cached, so callers must not mutate it."""
    text = truncate_middle(_combine_message_and_stack(message, stack), MAX_TEXT_LENGTH).replace("\r\n", "\n")
    if len(text) > MAX_LINE_LENGTH:
        text = "\n".join(line[:MAX_LINE_LENGTH] for line in text.split("\n"))
    # Every detection pattern needs a line break, a location or a Go panic, and most messages have none.
    for name in PARSERS if "\n" in text or re.search(r":\d|^panic: ", text) else ():
        parser = import_module(f"{__name__}.{name}")
        if re.search(parser.DETECTION_PATTERN, text):
            failure: Failure = parser.parse_failure_text(text, message)
            if failure.type or failure.message:
                return failure
            return replace(_parse_generic_failure(message or text), frames=failure.frames)
    return _parse_generic_failure(text, message)


def _apply_structured_failure(failure: Failure, structured: StructuredFailure) -> Failure:
    """Return a copy of `failure` in which the runner's `structured` fields override the parsed ones."""
    failure = replace(failure)
    if "expected" in structured or "actual" in structured:
        failure.expected, failure.actual = structured.get("expected", ""), structured.get("actual", "")
    if structured.get("rootCause", "").startswith("_RemoteTraceback"):
        return failure  # The worker's frames are only in the text.
    if structured.get("frames") and not (failure.root_cause and failure.project_frame):
        failure.frames = [
            Frame(raw_frame["file"], raw_frame["line"], raw_frame.get("function", ""), raw_frame.get("library", False))
            for raw_frame in structured["frames"]
        ]
        code = structured.get("code")
        failure.code = dict(enumerate(_dedent_lines(code["text"]), code["firstLine"])) if code else {}
    failure.root_cause = failure.root_cause or ("" if failure.other_failures else structured.get("rootCause", ""))
    return failure


def _dedent_lines(text: str) -> list[str]:
    from textwrap import dedent

    return dedent(text).split("\n")


def _parse_runner_output(message: str, output: str) -> Failure:
    output_failure = parse_failure("", output)
    if output_failure.type or output_failure.project_frame:
        return Failure(
            "",
            message,
            root_cause=output_failure.headline,
            frames=output_failure.frames,
            code=output_failure.code,
            output=output,
        )
    return Failure("", message, output=output)


def get_failure(scenario: Scenario) -> Failure:
    message, stack = scenario.error, scenario.error_stack or ""
    if scenario.runner_output:
        return _parse_runner_output(message, scenario.runner_output)
    failure = parse_failure(message, "" if stack == message else stack)
    if scenario.reported:
        failure = _apply_structured_failure(failure, scenario.reported)
    if scenario.browser:
        failure = replace(failure, browser=scenario.browser)
    if scenario.failed_within:
        return replace(failure, failed_within=scenario.failed_within)
    if " › " in failure.failed_within:  # Playwright's heading starts with the test's title.
        return replace(failure, failed_within=failure.failed_within.partition(scenario.title)[2].removeprefix(" › "))
    return replace(failure, failed_within="") if failure.failed_within == scenario.title else failure


def get_attempt_failure(attempt: Attempt) -> Failure:
    return parse_failure(attempt.get("message") or "", attempt.get("stack") or "")
