"""Reads what changed in git between two runs."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sitegen.readers.project.file_roles import FileRoles, has_code_suffix
from sitegen.readers.project.git import Differences, run_git
from sitegen.readers.project.source_code import remove_comment
from sitegen.readers.project.unified_diff import GIT_DIFF_OPTIONS, parse_unified_diff

MAX_COMMIT_COUNT, MAX_DIFFED_FILE_COUNT, MAX_HUNK_LINE_COUNT = 2000, 200, 200
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{7,64}")
_DIFF_OPTIONS = (*GIT_DIFF_OPTIONS, "--unified=0", "--inter-hunk-context=0", "--no-renames")


@dataclass(eq=False)
class Hunk:
    path: str
    is_uncommitted: bool
    first_line: int = 0
    """In the new version of the file. It is 0 if the lines are unknown, or have moved since."""
    last_line: int = 0
    removed_lines: list[str] = field(default_factory=list)
    added_lines: list[str] = field(default_factory=list)
    blamed_line: int = 0
    """An added line, in the version of the range's last commit."""

    @property
    def changes_only_comments(self) -> bool:
        old_code, new_code = (
            [code for line in lines if (code := remove_comment(line, self.path))]
            for lines in (self.removed_lines, self.added_lines)
        )
        return bool(self.removed_lines or self.added_lines) and old_code == new_code and has_code_suffix(self.path)


def _parse_diff(diff: str, *, is_uncommitted: bool) -> Iterator[Hunk]:
    for file in parse_unified_diff(f"{diff}\n", "git diff"):
        for lines in file.hunks if file.kind != "deleted" else ():
            removed, added = ([line.text for line in lines if line.sign == sign] for sign in "-+")
            start = lines[0].number - (not added)
            hunk = Hunk(file.path, is_uncommitted, max(start, 1), start + max(len(added) - 1, 0), removed, added)
            hunk.blamed_line = start if added else 0
            yield hunk


def read_hunks(root: Path, revisions: str, paths: Collection[str], *, is_uncommitted: bool) -> list[Hunk]:
    """Return the changes to `paths`, other than to documentation and comments. Only source files have lines."""
    paths = sorted(FileRoles(root).select_code(Differences(tracked=set(paths))))
    diffed_paths = list(filter(has_code_suffix, paths))[:MAX_DIFFED_FILE_COUNT]
    arguments = ("-c", "core.quotePath=false", "--literal-pathspecs", "diff", *_DIFF_OPTIONS, revisions, "--")
    diff = run_git(root, *arguments, *diffed_paths) if diffed_paths else ""
    known_paths = set(paths)
    hunks = [hunk for hunk in _parse_diff(diff or "", is_uncommitted=is_uncommitted) if hunk.path in known_paths]
    whole_file_hunks = [Hunk(path, is_uncommitted) for path in sorted(known_paths - {hunk.path for hunk in hunks})]
    hunks = [hunk for hunk in hunks if not hunk.changes_only_comments]
    for hunk in hunks:
        del hunk.removed_lines[MAX_HUNK_LINE_COUNT:], hunk.added_lines[MAX_HUNK_LINE_COUNT:]
    return hunks + whole_file_hunks


def is_commit_id(commit: str | None) -> bool:
    """Results are untrusted, so nothing else may be passed to git as a revision."""
    return bool(commit and _COMMIT_ID.fullmatch(commit))


def list_changed_paths(root: Path, revisions: str) -> list[str] | None:
    output = run_git(root, "diff", "-z", "--name-only", "--no-renames", revisions, "--")
    return None if output is None else list(filter(None, output.split("\0")))


@dataclass
class CommitRange:
    root: Path
    good_commit: str
    bad_commit: str
    subjects: dict[str, str] = field(default_factory=dict)
    """By commit, newest first."""
    hunks: list[Hunk] = field(default_factory=list)
    _commits_by_path: dict[str, list[str]] = field(default_factory=dict)
    _commits_by_hunk: dict[Hunk, str] = field(default_factory=dict)

    @classmethod
    def read_range(cls, root: Path, good_commit: str, bad_commit: str) -> CommitRange | None:
        """Return None if the repository at `root` lacks either commit, or the history that connects them."""
        commit_range = cls(root, good_commit, bad_commit)
        if good_commit == bad_commit:
            return commit_range
        # Three dots compare with the merge base, so that later commits of a baseline's branch are left out.
        if (paths := list_changed_paths(root, f"{good_commit}...{bad_commit}")) is None:
            return None
        options = ("-z", "--name-only", "--no-renames", "--no-show-signature", f"--max-count={MAX_COMMIT_COUNT}")
        log = run_git(root, "log", *options, "--format=%x01%H %s", f"{good_commit}..{bad_commit}", "--") or ""
        for record in log.split("\x01")[1:]:
            heading, *commit_paths = record.split("\0")
            commit, _, commit_range.subjects[heading.partition(" ")[0]] = heading.partition(" ")
            for path in commit_paths:
                commit_range._commits_by_path.setdefault(path.lstrip("\n"), []).append(commit)
        commit_range.hunks = read_hunks(root, f"{good_commit}...{bad_commit}", paths, is_uncommitted=False)
        return commit_range

    def find_commit(self, hunk: Hunk) -> str | None:
        """Return the commit that made `hunk`, or None if it is uncommitted."""
        if hunk.is_uncommitted:
            return None
        commits = self._commits_by_path.get(hunk.path) or [self.bad_commit]
        if len(commits) > 1 and hunk not in self._commits_by_hunk:
            found_commit = self._search_commit(hunk)
            self._commits_by_hunk[hunk] = found_commit if found_commit in commits else commits[0]
        return self._commits_by_hunk.get(hunk, commits[0])

    def _search_commit(self, hunk: Hunk) -> str:
        revisions = f"{self.good_commit}..{self.bad_commit}"
        if hunk.blamed_line:
            arguments = ["blame", "--porcelain", f"-L{hunk.blamed_line},+1"]
        elif text := max(hunk.removed_lines, key=len, default="").strip().replace("\0", "")[:200]:
            arguments = ["log", "-1", "--format=%H", "--no-show-signature", f"-S{text}"]
        else:
            return ""
        output = run_git(self.root, "--literal-pathspecs", *arguments, "--no-textconv", revisions, "--", hunk.path)
        return (output or "").partition(" ")[0]
