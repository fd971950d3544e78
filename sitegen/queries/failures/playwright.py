"""Playwright: JavaScript errors, with a call log of browser actions."""

import re

from sitegen.model.failure import Failure
from sitegen.queries.failures.javascript import parse_error_blocks
from sitegen.queries.failures.text import ErrorBlock, combine_blocks

DETECTION_PATTERN = r"(?m)^ *Call log:$| ›.*─{3}|^ *Locator: |^=+ logs =+$"
_ROUTINE_LOG_ENTRY = re.compile(
    r"Expect \"|expect\.|retrying |attempting |waiting (?:\d+ms|for element to be|for fonts)|unexpected value|fonts l"
    r"|element is visible, enabled|scrolling|done scrolling|taking |disabled all CSS|verifying given|captured a stable"
)
_WAITING_FOR = re.compile(r"waiting for ((?:locator|get_?[bB]y\w+|frame_?[lL]ocator)\(.*\))")
_LOG_BANNER = re.compile(r" *={20,70}(?: logs ={20,70})?")
MAX_LOG_ENTRY_COUNT = 4


def parse_failure_text(text: str, message: str) -> Failure:
    # Playwright's JUnit XML contains its terminal output: a heading, the errors, the attachments, then each retry.
    lines = re.split(r"(?m)^ *(?:attachment #\d|Retry #\d|Error Context: )", text)[0].split("\n")
    lines = [line for line in lines if not _LOG_BANNER.fullmatch(line)]
    heading = re.fullmatch(r"(.*:\d+:\d+ › .*?) ?─*", lines[0][:1000].strip())
    blocks = parse_error_blocks(lines[1:] if heading else lines)
    subjects = [condense_call_log(block) for block in blocks]
    failure = combine_blocks(blocks)
    for item, subject in zip((failure, *failure.other_failures), subjects, strict=False):
        item.subject = subject
    failure.failed_within = heading[1].rpartition(":")[2].partition(" › ")[2] if heading else ""
    return failure


def condense_call_log(block: ErrorBlock) -> str:
    """Reduce the call log in `block` to its last distinct entries. Return the locator."""
    stripped_lines = [line.strip() for line in block.lines]
    log_index = stripped_lines.index("Call log:") if "Call log:" in stripped_lines else len(stripped_lines)
    locator = next((line.partition(":")[2].strip() for line in stripped_lines if line.startswith("Locator:")), "")
    log_entries = []
    for line in stripped_lines[log_index + 1 :]:
        entry = re.sub(r"^(?:- |\d+ × )", "", line)
        if locator_match := _WAITING_FOR.match(entry):
            locator = locator or locator_match[1]
        elif entry and not _ROUTINE_LOG_ENTRY.match(entry) and entry not in stripped_lines:
            log_entries.append(entry)
    message_lines = [line for line in block.lines[:log_index] if not line.strip().startswith(("Locator:", "Timeout: "))]
    indent = next((line[: len(line) - len(line.lstrip())] for line in message_lines if line.strip()), "")
    block.lines = message_lines + [indent + entry for entry in list(dict.fromkeys(log_entries))[-MAX_LOG_ENTRY_COUNT:]]
    return locator
