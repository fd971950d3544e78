"""A change to the files of a repository."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class DiffLine(NamedTuple):
    sign: str
    """A plus, a minus or a space."""
    number: int
    """In the new file. For a removed line, that of the line which now follows it."""
    text: str


@dataclass
class FileDiff:
    path: str
    kind: str = "modified"
    """Or added, deleted or renamed."""
    old_path: str = ""
    """Set for a renamed file."""
    hunks: list[list[DiffLine]] = field(default_factory=list)

    def iter_lines(self, sign: str) -> Iterator[DiffLine]:
        return (line for hunk in self.hunks for line in hunk if line.sign == sign)


@dataclass
class ChangeSet:
    files: list[FileDiff] = field(default_factory=list)
    has_lines: bool = False
    """False for a list of file names."""
    base_ref: str | None = None
    head_ref: str | None = None
    is_from_git: bool = False
    """True if the paths are known to be relative to the repository root."""
