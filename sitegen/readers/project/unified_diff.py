"""Parses a unified diff, as git and `diff -u` write it."""

import codecs
import re
from collections.abc import Iterator

from sitegen.model.diff import DiffLine, FileDiff
from sitegen.support.errors import SitegenError

GIT_DIFF_OPTIONS = (
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--src-prefix=a/",
    "--dst-prefix=b/",
)
"""These override the user's git config, on which the format would otherwise depend."""
_HUNK_HEADER = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_NO_FILE = "/dev/null"

type _NumberedLines = Iterator[tuple[int, str]]


def unquote_path(path: str) -> str:
    """Git quotes a path that is not ASCII, and writes its bytes in octal."""
    if not path.startswith('"'):
        return path
    escaped = path.removeprefix('"').removesuffix('"').encode(errors="replace")
    return codecs.decode(escaped, "unicode_escape", "replace").encode("latin-1", "replace").decode(errors="replace")


def _get_new_path(old_name: str, new_name: str) -> str:
    """Return the path without a prefix such as `b/`. It is the old path if the file was deleted."""
    old_path, new_path = (unquote_path(name.partition("\t")[0]) for name in (old_name, new_name))
    path = old_path if new_path == _NO_FILE else new_path
    has_prefix = re.match("[abciw]/", path) and (_NO_FILE in (old_path, new_path) or old_path[:2] != new_path[:2])
    return path[2:] if has_prefix else path


def _read_hunk(header: re.Match[str], header_number: int, lines: _NumberedLines, file_name: str) -> list[DiffLine]:
    old_count, new_count = int(header[1] or 1), int(header[3] or 1)
    number, hunk = int(header[2]) + (not new_count), list[DiffLine]()
    while old_count > 0 or new_count > 0:
        line_number, line = next(lines, (header_number, "@"))
        sign = line[:1] or " "  # Editors strip the space from an empty line.
        if sign == "\\":
            continue
        if sign not in "+- ":
            raise SitegenError(
                f"{file_name}:{line_number}: the hunk at line {header_number} has fewer lines than its header says. "
                "The diff is truncated or was edited. Write it again with `git diff`."
            )
        hunk.append(DiffLine(sign, number, line[1:]))
        old_count, new_count, number = old_count - (sign != "+"), new_count - (sign != "-"), number + (sign != "-")
    return hunk


def _create_file_from_git_header(names: str) -> FileDiff:
    """The two `names` are equally long unless the file was renamed, in which case a later line has its path."""
    return FileDiff(_get_new_path(names[: len(names) // 2], names[len(names) // 2 + 1 :]))


def parse_unified_diff(text: str, file_name: str) -> list[FileDiff]:
    files: list[FileDiff] = []
    lines: _NumberedLines = enumerate(text.replace("\r\n", "\n").removesuffix("\n").split("\n"), 1)
    old_name, has_git_header = "", False
    for line_number, line in lines:
        if line.startswith("diff --git "):
            files.append(_create_file_from_git_header(line.removeprefix("diff --git ")))
            has_git_header = True
        elif line.startswith("--- "):
            old_name = line[4:]
        elif line.startswith("+++ ") and old_name:
            if not has_git_header:
                files.append(FileDiff(_get_new_path(old_name, line[4:])))
            if old_name.startswith(_NO_FILE) or line[4:].startswith(_NO_FILE):
                files[-1].kind = "added" if old_name.startswith(_NO_FILE) else "deleted"
            old_name, has_git_header = "", False
        elif files and (header := _HUNK_HEADER.match(line)):
            files[-1].hunks.append(_read_hunk(header, line_number, lines, file_name))
        elif has_git_header and (match := re.match(r"(new|deleted) file mode |(rename|copy) (from|to) (.+)", line)):
            if match[1]:
                files[-1].kind = "added" if match[1] == "new" else "deleted"
            elif match[3] == "to":
                files[-1].path, files[-1].kind = unquote_path(match[4]), "renamed" if match[2] == "rename" else "added"
            elif match[2] == "rename":
                files[-1].old_path = unquote_path(match[4])
    return files
