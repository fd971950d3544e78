"""pytest's tracebacks in each `--tb` style, and standard Python tracebacks, which unittest prints."""

import re
from itertools import takewhile

from sitegen.model.failure import Failure
from sitegen.queries.failures.playwright import condense_call_log
from sitegen.queries.failures.text import ErrorBlock, attach_root_cause, combine_failures, create_frame, normalize_lines
from sitegen.queries.failures.values import split_diff

DETECTION_PATTERN = r"(?m)^E   +\S|^[ |+]*(?:Exception Group )?Traceback \(most recent call last\)"
_PYTEST_FRAME = re.compile(r"(\S.{0,300}?\.py[xi]?|<[^>]{1,80}>):(\d{1,9}):(?: in (\S+)| ?[\w.]*)")
_PLAIN_FRAME = re.compile(r' +File "(.{1,400})", line (\d{1,9})(?:, in (.+))?')
_CHAIN_PREFIXES = ("The above exception was the direct cause", "During handling of the above exception")
_HINT_LINE = re.compile(
    r"\s*(?:Use -v|Omitting \d+ identical|\.\.\.Full output truncated|Skipping \d+ identical|Diff is \d+ char"
    r"|\+ +(?:where|and) +<(?:function|class|module|bound|built-in)|\? [ ^+-]*$)"
)
_TYPE = re.compile(r"(?:[\w<>]+\.)*([A-Z_]\w*)(?:: |:?$)")
_PHASE = re.compile(r'(?:failed on (setup|teardown) with "|In (setup|teardown|the subtest .{1,200}?): )')


def parse_failure_text(text: str, message: str) -> Failure:
    parse_chains = _parse_pytest_chains if re.search(r"(?m)^E   +\S", text) else _parse_standard_chains
    chains = parse_chains(text.split("\n"))
    # A process pool quotes its worker's traceback, in the standard style.
    remote_match = re.search(r'(?s)RemoteTraceback: ?\n"""\n(.*?)\n"""', text)
    if remote_match and chains and parse_chains is _parse_pytest_chains:
        chains[0][:0] = [block for chain in _parse_standard_chains(remote_match[1].split("\n")) for block in chain]
    failures = []
    for chain in chains:
        root_failure, last_failure = _parse_block(chain[0]), _parse_block(chain[-1])
        failures.append(attach_root_cause(last_failure, root_failure) if len(chain) > 1 else last_failure)
    if len(phase_messages := re.split(r"\n\n(?=In (?:teardown|the subtest)|failed on teardown)", message)) == len(
        failures
    ):
        for failure, phase_message in zip(failures, phase_messages, strict=True):
            failure.failed_within = (
                (phase_match[1] or phase_match[2]) if (phase_match := _PHASE.match(phase_message)) else ""
            )
    if failures and not failures[0].frames and (location_match := re.match(r"file (.+), line (\d{1,9})\n", text)):
        failures[0].frames = [create_frame(location_match[1], location_match[2])]  # A fixture that does not exist.
    return combine_failures(failures)


def _parse_pytest_chains(lines: list[str]) -> list[list[ErrorBlock]]:
    """Return the exception chains.

    A frame's location follows its source in the long style, and precedes it in the short.
    """
    chains, source_lines = [[ErrorBlock()]], list[str]()
    has_ended = False
    for line in lines:
        block = chains[-1][-1]
        if line.startswith(_CHAIN_PREFIXES):
            chains[-1].append(ErrorBlock())
            has_ended, source_lines = False, []
            continue
        frame_match = _PYTEST_FRAME.fullmatch(line.rstrip())
        is_error = line.startswith("E ") or line == "E"
        if block.lines and (line.startswith(">") or (frame_match and frame_match[3]) or (has_ended and is_error)):
            chains.append([block := ErrorBlock()])
            has_ended = False
        if is_error:
            block.lines.append(line[1:])
        elif frame_match:
            block.frames.insert(
                0,
                create_frame(
                    frame_match[1], frame_match[2], frame_match[3] or "", library=frame_match[1].startswith("<")
                ),
            )
            if not block.frames[0].library:
                block.code = {} if frame_match[3] else _number_source_lines(source_lines, int(frame_match[2]))
            source_lines, has_ended = [], bool(block.lines)
        elif line.startswith((">", "    ")) and line.strip(" ^~"):
            if (
                block.frames
                and block.frames[0].function
                and not (source_lines or block.lines or block.frames[0].library)
            ):
                block.code = {block.frames[0].line: line.strip()}
            source_lines.append(line)
        elif not line.strip() and source_lines:
            source_lines.append("")
    return [blocks for chain in chains if (blocks := [block for block in chain if block.lines])]


def _number_source_lines(source_lines: list[str], failing_line_number: int) -> dict[int, str]:
    marker_indexes = [index for index, line in enumerate(source_lines) if line.startswith(">")]
    if not marker_indexes:
        return {}
    # pytest strips the indentation from the first line of a source listing.
    context_lines = [" " + line[1:] for line in source_lines[max(0, marker_indexes[-1] - 3) : marker_indexes[-1] + 6]]
    first_line_number = failing_line_number - min(3, marker_indexes[-1])
    leading_blank_count = next(
        index for index, line in enumerate(context_lines) if line.strip() or index == len(context_lines) - 1
    )
    return dict(enumerate(normalize_lines(context_lines).split("\n"), first_line_number + leading_blank_count))


def _parse_standard_chains(lines: list[str]) -> list[list[ErrorBlock]]:
    chains: list[list[ErrorBlock]] = []
    indent_width, is_chained, is_group = 0, False, False
    for line in lines:
        if "Traceback (most recent call last)" in line and not is_group:
            is_group = "Exception Group" in line
            indent_width = line.index("Exception Group" if is_group else "Traceback")
            chains += [] if is_chained and chains else [[]]
            chains[-1].append(ErrorBlock())
            is_chained = False
            continue
        if is_group and re.match(r" *\+-[-+]* \d+ -", line):
            chains.append([ErrorBlock()])
            continue
        line = re.sub(r"^ *(?:\| ?|\+-+$)", "", line) if is_group else line[indent_width:]
        if line.startswith(_CHAIN_PREFIXES):
            is_chained = True
        elif chains and not line.startswith("Traceback (most"):
            _add_standard_line(chains[-1][-1], line)
    return chains


def _add_standard_line(block: ErrorBlock, line: str) -> None:
    if frame_match := _PLAIN_FRAME.fullmatch(line):
        block.frames.insert(
            0,
            create_frame(frame_match[1], frame_match[2], frame_match[3] or "", library=frame_match[1].startswith("<")),
        )
        block.code = block.code if block.frames[0].library else {}
    elif block.lines or (line and not line.startswith(" ")):
        block.lines.append(line)
    elif block.frames and not block.frames[0].library and not block.code and line.strip(" ^~"):
        block.code = {block.frames[0].line: line.strip()}


def _condense_playwright_log(block: ErrorBlock) -> str:
    """Shorten an error of Playwright for Python, and return its locator."""
    block.lines = list(takewhile(lambda line: line != "Aria snapshot:", block.lines))
    expected_match = re.search(r"expected to (?:have|be) [\w ]{1,40} '(.*)'$", block.lines[0])
    if expected_match and block.lines[1:] and block.lines[1].startswith("Actual value:"):
        actual = block.lines[1].removeprefix("Actual value:").strip() or '""'
        block.lines[1:2] = [f"Expected: {expected_match[1]}", f"Received: {actual}"]
    return condense_call_log(block)


def _parse_block(block: ErrorBlock) -> Failure:
    lines = normalize_lines(block.lines).split("\n")
    if _PLAIN_FRAME.match(lines[0]):  # A SyntaxError includes its own location.
        block = ErrorBlock(frames=list(block.frames))
        for line in lines:
            _add_standard_line(block, line)
        lines = block.lines or lines
    type_match = _TYPE.match(lines[0])
    block = ErrorBlock([lines[0][type_match.end() :] if type_match else lines[0], *lines[1:]], block.frames, block.code)
    block.lines = [line for line in block.lines if not _HINT_LINE.match(line)]
    subject = _condense_playwright_log(block) if "Call log:" in block.lines else ""
    failure = block.to_failure()
    failure.subject = subject
    failure.type = type_match[1] if type_match else "AssertionError" if lines[0].startswith("assert") else ""
    if failure.type == "AssertionError" and not failure.values:
        _extract_comparison(failure)
    return failure


def _extract_comparison(failure: Failure) -> None:
    """Set `expected` and `actual` from the assertion.

    By convention, as in pytest's diffs, `expected` is the right operand.
    """
    first_line, *detail_lines = failure.message.split("\n")
    operands = re.fullmatch(
        r"assert (.+?) == (.+)|(?:\w+ differ: )?(?!assert)(.+?) != (.+?)(?: : .*)?", first_line[:2000]
    )
    is_compound = re.match(r"(?s)assert (?:not |\(.{0,5000}?(?<!\+ ) (?:and|or) )", failure.message)
    if not operands or is_compound:
        return
    is_abbreviated = "..." in first_line or "chars]" in first_line
    call_lines = [line.strip() for line in detail_lines if re.match(r" +\+ +(?:where|and) ", line)]
    detail_lines = normalize_lines(line for line in detail_lines if line.strip() not in call_lines).split("\n")
    item_matches = [match for line in detail_lines if (match := re.fullmatch(r"(\{.*\}) != (\{.*\})", line[:2000]))]
    diff_index = next(
        (index for index, line in enumerate(detail_lines) if line.startswith(("- ", "+ ", "  "))), len(detail_lines)
    )
    if item_matches:
        failure.actual, failure.expected = (
            "\n".join(item_match[group_index] for item_match in item_matches) for group_index in (1, 2)
        )
        detail_lines = [line for line in detail_lines if " != {" not in line and line != "Differing items:"]
    elif any(line.startswith(("- ", "+ ")) for line in detail_lines):
        failure.expected, failure.actual = split_diff(detail_lines[diff_index:], "-" if operands[1] else "+")
        detail_lines = [line for line in detail_lines[:diff_index] if line != "Full diff:"]
    elif not is_abbreviated and " ± " not in first_line:
        failure.actual, failure.expected = operands[1] or operands[3], operands[2] or operands[4]
    if is_abbreviated and (failure.values or any(detail_lines)):
        # Two abbreviated values often look identical, so show the statement instead.
        is_complete_statement = (
            failure.failing_line.startswith(("assert ", "self.assert")) and failure.failing_line[-1] not in "([{"
        )
        first_line = failure.failing_line if is_complete_statement else "The values differ"
    call_lines = [re.sub(r"<function ([\w.]+) at 0x\w+>", r"\1", call.lstrip("+ ")) for call in call_lines]
    failure.message = "\n".join(filter(None, (first_line, *detail_lines, *call_lines)))
