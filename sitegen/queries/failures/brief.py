"""A failure in a few lines of plain text, for the terminal, chats, prompts and tools."""

from collections.abc import Iterator

from sitegen.model.browser import BrowserEvidence, list_evidence_lines
from sitegen.model.failure import Failure
from sitegen.support.text import collapse_whitespace, format_count, get_common_prefix_length, truncate_text

BRIEF_LINE_COUNT, FULL_LINE_COUNT = 4, 30
"""Values for `max_lines`, the line limit of each section."""
MAX_LINE_WIDTH, MAX_OUTPUT_LINE_COUNT = 130, 12


def _truncate_lines(lines: list[str], max_lines: int) -> list[str]:
    truncated_lines = [
        truncate_text(line, MAX_LINE_WIDTH if max_lines == BRIEF_LINE_COUNT else 4 * MAX_LINE_WIDTH)
        for line in lines[:max_lines]
    ]
    return (
        [*truncated_lines, f"… {format_count(len(lines) - max_lines, 'more line')}"]
        if len(lines) > max_lines
        else truncated_lines
    )


def _trim_common_prefix(expected: str, actual: str) -> tuple[str, str]:
    prefix_length = get_common_prefix_length(expected, actual)
    if prefix_length < MAX_LINE_WIDTH - 40 or max(len(expected), len(actual)) <= MAX_LINE_WIDTH:
        return expected, actual
    return f"…{expected[prefix_length - 30 :]}", f"…{actual[prefix_length - 30 :]}"


def _format_list_opening(lines: list[str]) -> str:
    """Return the line that opens the enclosing list if the last of `lines` is a list item, otherwise ""."""
    indent = len(lines[-1]) - len(lines[-1].lstrip())
    parent_line = next((line for line in reversed(lines) if len(line) - len(line.lstrip()) < indent), "")
    return f"{truncate_text(parent_line.strip(), 40)} … " if parent_line.endswith("[") and ":" not in lines[-1] else ""


def _find_differing_lines(expected: str, actual: str) -> tuple[list[str], list[str]]:
    expected_lines, actual_lines = expected.split("\n"), actual.split("\n")
    list_opening = ""
    if len(expected_lines) > 1 or len(actual_lines) > 1:
        prefix_length = get_common_prefix_length(expected_lines, actual_lines)
        list_opening = _format_list_opening(expected_lines[: prefix_length + 1])
        suffix_length = get_common_prefix_length(
            expected_lines[prefix_length:][::-1], actual_lines[prefix_length:][::-1]
        )
        expected_lines, actual_lines = (
            expected_lines[prefix_length : len(expected_lines) - suffix_length],
            actual_lines[prefix_length : len(actual_lines) - suffix_length],
        )
        # Between the common prefix and suffix, a line in both values is rarely the relevant difference.
        common_lines = set(expected_lines) & set(actual_lines)
        if common_lines != {*expected_lines, *actual_lines}:
            expected_lines, actual_lines = (
                [line for line in lines if line not in common_lines] for lines in (expected_lines, actual_lines)
            )
    if len(expected_lines) == len(actual_lines) == 1:
        expected_text, actual_text = _trim_common_prefix(expected_lines[0].strip(), actual_lines[0].strip())
        return [list_opening + expected_text], [list_opening + actual_text]
    return [line.strip() for line in expected_lines], [line.strip() for line in actual_lines]


def _format_values(failure: Failure, max_lines: int) -> Iterator[str]:
    if not failure.values or all(len(value) < MAX_LINE_WIDTH and value in failure.message for value in failure.values):
        return
    for label, lines in zip(("expected:", "actual:  "), _find_differing_lines(*failure.values), strict=True):
        for index, line in enumerate(_truncate_lines(lines, max(2, max_lines - 1)) or ["(nothing here)"]):
            prefix = " " * len(label) if index else label
            yield f"{prefix} {truncate_text(line, MAX_LINE_WIDTH) if max_lines < FULL_LINE_COUNT else line}"


def _format_details(failure: Failure, max_lines: int) -> Iterator[str]:
    details = [source_text for source_text in failure.details.split("\n") if source_text.strip()]
    # Some libraries put each value on its own line. Join such short lines into one.
    fits_on_one_line = len(details) > max_lines and sum(map(len, details)) < max_lines * MAX_LINE_WIDTH // 2
    yield from [collapse_whitespace(" ".join(details))] if fits_on_one_line else _truncate_lines(details, max_lines)
    if failure.subject:
        yield f"on {truncate_text(failure.subject, MAX_LINE_WIDTH)}"
    yield from _format_values(failure, max_lines)
    if failure.root_cause:
        yield f"caused by {failure.root_cause}"
    elif failure.output:
        yield "the output ended:"
        tail = [source_text for source_text in failure.output.split("\n") if source_text.strip()][
            -MAX_OUTPUT_LINE_COUNT:
        ]
        yield from (f"| {truncate_text(source_text, 2 * MAX_LINE_WIDTH)}" for source_text in tail)
    if failure.failed_within:
        yield f"in {truncate_text(failure.failed_within, MAX_LINE_WIDTH)}"
    if project_frame := failure.project_frame:
        source_text = (
            "" if failure.failing_line in failure.headline else f"  {truncate_text(failure.failing_line, 100)}"
        )
        yield f"at {truncate_text(project_frame.location, MAX_LINE_WIDTH)}{source_text}"


def _format_browser_evidence(evidence: BrowserEvidence, max_lines: int) -> Iterator[str]:
    is_brief = max_lines == BRIEF_LINE_COUNT
    for label, text in list_evidence_lines(evidence, 2 if is_brief else max_lines):
        yield truncate_text(f"{label}: {text}", (2 if is_brief else 4) * MAX_LINE_WIDTH)
    if (frames := evidence.get("frames", []))[1:]:
        titles = [truncate_text(frame["title"], 60) for frame in frames[-3 if is_brief else 0 :]]
        yield f"last actions: {' → '.join(titles)}"


def format_failure_lines(failure: Failure, max_lines: int = BRIEF_LINE_COUNT) -> list[str]:
    """Return the headline of `failure`, followed by indented detail lines."""
    lines = [failure.headline, *(f"  {line}" for line in _format_details(failure, max_lines))]
    for other_failure in failure.other_failures[: max_lines - 1]:
        location = (
            f" at {other_failure.project_frame.location.rpartition('/')[2]}" if other_failure.project_frame else ""
        )
        lines.append(f"  also{location}: {truncate_text(other_failure.reason, 200)}")
    if omitted_failures := failure.other_failures[max_lines - 1 :]:
        lines.append(f"  and {format_count(len(omitted_failures), 'more failure')} in this test")
    if failure.browser:
        lines += (f"  {line}" for line in _format_browser_evidence(failure.browser, max_lines))
    return lines
