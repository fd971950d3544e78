"""The change that `review` takes from a file: a unified diff, `git diff --name-status`, or JSON."""

import re
from pathlib import Path
from typing import TypedDict

from sitegen.model.diff import ChangeSet, FileDiff
from sitegen.readers.project.unified_diff import parse_unified_diff, unquote_path
from sitegen.support.errors import SitegenError
from sitegen.support.files import decode_text, parse_json, read_bytes
from sitegen.support.text import make_data_printable, make_printable
from sitegen.support.validation import SchemaValidator

_KIND_BY_GIT_STATUS = {"A": "added", "C": "added", "D": "deleted", "R": "renamed"}
_DIFF_HEADER = re.compile(r"(?m)^(?:diff --git |--- .*\n\+\+\+ )")
_STAT_LINE = re.compile(r"(?m)^(?:.* \| +(?:\d+|Bin)\b| *\d+ files? changed\b|(?:\d+|-)\t(?:\d+|-)\t)")


class ChangedFile(TypedDict):
    path: str
    changeKind: str | None


class ChangeList(TypedDict):
    changedFiles: list[ChangedFile]
    baseRef: str | None
    headRef: str | None


def read_changed_files(path: Path) -> ChangeSet:
    # A diff has the bytes of its files, which may be in any encoding.
    text = decode_text(read_bytes(path), str(path), errors="replace")
    if text.lstrip().startswith(("[", "{")):
        change = _parse_json_list(text, str(path))
    elif _DIFF_HEADER.search(text):
        change = ChangeSet(parse_unified_diff(text, str(path)), has_lines=True)
    elif text.startswith("\x1b["):
        raise SitegenError(f"{path}:1: the diff has colour codes. Write it again with `git diff --no-color`.")
    elif stat_line := _STAT_LINE.search(text):
        raise SitegenError(
            f"{path}:{text.count('\n', 0, stat_line.start()) + 1}: this is the output of `git diff --stat` or "
            "--numstat, which abbreviates paths. Pass that of `git diff` or `git diff --name-status`, or use "
            "--base-ref."
        )
    else:
        change = ChangeSet([_parse_status_line(line) for line in text.splitlines() if line.strip()])
    for file in change.files:
        file.path = make_printable(file.path.replace("\\", "/").removeprefix("./"))
    return change


def _parse_json_list(text: str, file_name: str) -> ChangeSet:
    data = make_data_printable(parse_json(text, file_name))
    change_list = SchemaValidator(ChangeList).parse_file_data(
        {"changedFiles": data} if isinstance(data, list) else data, file_name, "the list of changed files"
    )
    files = [FileDiff(file["path"], (file["changeKind"] or "modified").lower()) for file in change_list["changedFiles"]]
    return ChangeSet(files, base_ref=change_list["baseRef"], head_ref=change_list["headRef"])


def _parse_status_line(line: str) -> FileDiff:
    match = re.fullmatch(r"([ACDMRTUX])\d*\s+(.+)", line.strip())
    status, paths = match.groups() if match else ("M", line.strip())
    path = paths.split("\t")[-1] if "\t" in paths or status not in "RC" else paths.split()[-1]
    return FileDiff(unquote_path(path), _KIND_BY_GIT_STATUS.get(status, "modified"))
