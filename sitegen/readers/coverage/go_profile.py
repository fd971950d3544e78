"""The profiles of `go test -coverprofile`."""

import re
from functools import partial

from sitegen.model.coverage import FileCoverage
from sitegen.readers.coverage.measured_file import MeasuredFile, MeasuredFiles, create_malformed_error

MAX_BLOCK_LINE_COUNT = 100_000
_BLOCK = re.compile(r"(\d{1,9})\.\d+,(\d{1,9})\.\d+ (\d+) (\d+)")
# Profiles are often concatenated, each with its own first line.
_MALFORMED_LINE = re.compile(rf"(?m)^(?!mode: \w+$|$|.+:{_BLOCK.pattern}$)")


def _read_blocks(blocks: list[str], file_name: str) -> FileCoverage:
    coverage = FileCoverage()
    for first_line, last_line, statement_count, count in _BLOCK.findall("\n".join(dict.fromkeys(blocks))):
        lines = range(int(first_line), int(last_line) + 1) if statement_count != "0" else range(0)
        if len(lines) > MAX_BLOCK_LINE_COUNT:
            raise create_malformed_error(file_name, None, f"the block at line {first_line} is implausibly long")
        coverage.executable_lines.update(lines)
        coverage.executed_lines.update(lines if count.strip("0") else ())
    return coverage


def read_go_profile(text: str, file_name: str) -> MeasuredFiles:
    if not text.endswith("\n"):
        raise create_malformed_error(file_name, text.count("\n") + 1, "it is truncated within this line")
    if malformed := _MALFORMED_LINE.search(text):
        line_number = text.count("\n", 0, malformed.start()) + 1
        raise create_malformed_error(file_name, line_number, "this is not a line of a Go coverage profile")
    blocks_by_path: dict[str, list[str]] = {}
    for line in text.split("\n"):
        if line and not line.startswith("mode: "):
            path, _, block = line.rpartition(":")
            blocks_by_path.setdefault(path, []).append(block)
    return [MeasuredFile([path], partial(_read_blocks, blocks, file_name)) for path, blocks in blocks_by_path.items()]
