"""The evidence in a failure's text that it has the same cause as another. An assertion's line alone is none."""

import re
from collections.abc import Hashable, Iterator

from sitegen.model.browser import format_page_message
from sitegen.model.failure import ASSERTION_TYPES, Failure
from sitegen.model.run import Run, Scenario
from sitegen.queries.failures import get_failure
from sitegen.queries.failures.differences import TOKEN, Difference, find_differences

_VOLATILE_VALUE = re.compile(
    r"0x[0-9a-fA-F]+|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b\d{1,12}(?:\.\d+)? ?m?s\b|\d{4}-\d\d-\d\dT[\d:.]+"
)
_ID_SEGMENT = re.compile(r"/\d+(?=[/ ])")
_LONG_NUMBER = re.compile(r"(?<![\w.])\d{4,}\b")
_ASSERTION_WORD = re.compile(r"(?i)assert|expect|should|\bwant\b|values differ")
# These words report a failed assertion or a timeout, but do not identify its subject.
_GENERIC_WORD = re.compile(
    r"(?i)\b(?:assert\w*|expect\w*|received|to\w*|be|equal|but|was|is|not|found|got|want|the|values?|differ|should|a"
    r"|true|false|truthy|falsy|none|null|nil|undefined|\d+|failed|failure|error|with|no|message|test|time\w*|out|of|in"
    r"|after|for|exceeded|ms|did|raise)\b|[\W_]"
)
_TEST_PATH = re.compile(r"(?i)(?:test|spec)s?\.\w+$|(?:^|/)(?:test_[^/]*$|(?:tests?|__tests__|specs?|e2e)/)")
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d{1,15})?")


def is_test_file(scenario: Scenario, file: str) -> bool:
    def get_stem(path: str) -> str:
        return path.rpartition("/")[2].partition(".")[0]

    return get_stem(file) == get_stem(scenario.source_file) or bool(_TEST_PATH.search(file))


def _is_assertion(failure: Failure) -> bool:
    return not failure.root_cause and bool(
        failure.type in ASSERTION_TYPES or failure.values or _ASSERTION_WORD.search(failure.headline)
    )


def _normalize_message(failure: Failure) -> str:
    return _VOLATILE_VALUE.sub("#", failure.root_cause or failure.message[:1000])


def is_specific(difference: Difference) -> bool:
    """Return False for a difference that unrelated bugs often share, such as 1 for 2 or `True` for `False`."""
    return len(_GENERIC_WORD.sub("", " ".join(difference))) > 1


def get_trigger(scenario: Scenario) -> str:
    """Return the page error or failed request that probably failed `scenario`, without ids, or ""."""
    if not scenario.browser or scenario.has_old_trigger:
        return ""
    return _normalize_trigger(scenario.browser.get("trigger", ""))


def _normalize_trigger(trigger: str) -> str:
    return _ID_SEGMENT.sub("/#", _VOLATILE_VALUE.sub("#", trigger))


def mark_old_triggers(new_failures: list[Scenario], baseline: Run) -> None:
    """Mark the failures whose trigger already occurred in `baseline`, in which they did not fail."""
    old_triggers = {
        _normalize_trigger(text)
        for scenario in baseline.scenarios
        if (evidence := scenario.browser)
        for text in (evidence.get("trigger", ""), *map(format_page_message, evidence.get("pageErrors", ())))
    }
    for scenario in new_failures:
        scenario.has_old_trigger = scenario.has_old_trigger or get_trigger(scenario) in old_triggers - {""}


def get_strong_keys(scenario: Scenario) -> Iterator[Hashable]:
    """Yield the keys that indicate one cause in any two tests: the root error, or a specific difference."""
    if trigger := get_trigger(scenario):
        yield "browser", trigger
        return
    failure = get_failure(scenario)
    message, frame, is_assertion = _normalize_message(failure), failure.project_frame, _is_assertion(failure)
    error_type = failure.root_cause.partition(":")[0] or failure.type
    values = tuple(value[:1000] for value in failure.values or ())
    if failure.subject:
        # An obscured element and a disabled one are different causes.
        last_log_lines = [] if values else message.split("\n")[1:][-1:]
        yield failure.subject, values, *map(str.strip, last_log_lines)
        return
    is_in_product_code = frame and not is_test_file(scenario, frame.file)
    if frame and not is_assertion:
        yield error_type, frame[:2], "" if error_type not in ("", "Error") else _LONG_NUMBER.sub("#", message)
    statement = message.partition("\nwhere ")[0]  # The rest is pytest's explanation of the operands.
    if _GENERIC_WORD.sub("", " ".join((statement, *values))) and (is_assertion or not is_in_product_code):
        yield error_type, message if is_assertion else _LONG_NUMBER.sub("#", message), values
    if is_assertion:
        # Tests disagree on which operand of == is the expected value.
        yield from (frozenset(difference) for difference in find_differences(failure) if is_specific(difference))


def get_weak_keys(scenario: Scenario) -> Iterator[Hashable]:
    """Yield the keys that indicate one cause only at the same assertion: a part of the difference, or its size."""
    failure = get_failure(scenario)
    if failure.subject or get_trigger(scenario) or not _is_assertion(failure) or not failure.project_frame:
        return
    # Many tests reach a helper's assertion for different reasons, so the location has all project frames.
    location = tuple(frame[:2] for frame in failure.project_frames)
    differences = find_differences(failure)
    if not differences:
        yield location, _normalize_message(failure).partition("\nwhere ")[0]
    for difference in differences:
        yield location, difference
        if all(_NUMBER.fullmatch(text) for text in difference):
            expected, actual = map(float, difference)
            yield location, "offset", round(actual - expected, 9)
            if expected:
                yield location, "ratio", round(actual / expected, 3)
        expected_tokens, actual_tokens = (set(TOKEN.findall(text)) for text in difference)
        for label, tokens in (("missing", expected_tokens - actual_tokens), ("extra", actual_tokens - expected_tokens)):
            yield from ((location, label, token) for token in sorted(tokens) if is_specific(Difference(token, "")))
