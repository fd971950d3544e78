"""A page's Markdown while macros, API blocks and snippets are expanded."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

type NumberedLines = list[tuple[int, str]]
"""Each line has the number of the line in the page's own file that produced it."""

_CODE_FENCE = re.compile(r"[ \t>]*(`{3,}(?=[^`]*$)|~{3,})")


@dataclass
class SourceText:
    lines: NumberedLines
    files: list[Path] = field(default_factory=list)
    """The other files on which the text depends."""
    include_count: int = 0
    warnings: list[tuple[int, str]] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    """The anchor of each other name of an API object."""
    api_roles: dict[str, str] = field(default_factory=dict)
    """The kind of each API object, by anchor."""

    def join_lines(self) -> str:
        return "\n".join(line for _, line in self.lines)


def iter_is_code(lines: Iterable[str]) -> Iterator[bool]:
    """Yield whether each of `lines` belongs to a fenced code block."""
    open_fence = ""
    for line in lines:
        match = _CODE_FENCE.match(line)
        yield bool(open_fence or match)
        if match and not open_fence:
            open_fence = match[1]
        elif match and match[1].startswith(open_fence) and not line[match.end() :].strip():
            open_fence = ""
