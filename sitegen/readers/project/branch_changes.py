"""The change from a branch's merge base to the working tree."""

from pathlib import Path

from sitegen.model.diff import ChangeSet, DiffLine, FileDiff
from sitegen.readers.project.file_roles import FileRoles
from sitegen.readers.project.git import Differences, list_untracked_files, run_git
from sitegen.readers.project.unified_diff import GIT_DIFF_OPTIONS, parse_unified_diff
from sitegen.support.errors import SitegenError
from sitegen.support.files import decode_text, find_git_root, read_bytes
from sitegen.support.text import make_printable

MAX_SOURCE_BYTES = 10_000_000


def resolve_commit(root: Path, ref: str) -> str | None:
    return run_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def find_default_base_ref(root: Path) -> str | None:
    refs = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
    return next((ref for ref in refs if resolve_commit(root, ref)), None)


def read_source_lines(root: Path, path: str) -> list[str] | None:
    """Return the lines of the file at `path`, or None if it is missing, a link, outside `root`, or too large."""
    file = root / path
    is_readable = file.is_file() and not file.is_symlink() and file.resolve().is_relative_to(root)
    if not is_readable or file.stat().st_size > MAX_SOURCE_BYTES:
        return None
    text = decode_text(read_bytes(file), path, errors="replace").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def _read_untracked_file(root: Path, path: str) -> FileDiff:
    lines = [DiffLine("+", number, text) for number, text in enumerate(read_source_lines(root, path) or (), 1)]
    return FileDiff(path, "added", hunks=[lines] if lines else [])


def _find_merge_base(root: Path, base_ref: str) -> str:
    # A CI checkout has the base branch only as a remote one.
    commit = run_git(root, "rev-parse", "--is-inside-work-tree") and (
        resolve_commit(root, base_ref) or resolve_commit(root, f"origin/{base_ref}")
    )
    if not commit:
        raise SitegenError(
            f'Git finds no branch or commit "{base_ref}" in {root}. Check the name, or fetch it with `git fetch`.'
        )
    if merge_base := run_git(root, "merge-base", commit, "HEAD"):
        return merge_base
    is_shallow = run_git(root, "rev-parse", "--is-shallow-repository") == "true"
    hint = "This clone is shallow. Run `git fetch --unshallow`." if is_shallow else "Name the branch that it came from."
    raise SitegenError(f'HEAD and "{base_ref}" have no commit in common. {hint}')


def read_branch_changes(directory: Path, base_ref: str) -> ChangeSet:
    """Include uncommitted edits, and untracked files that are code. Paths are relative to the repository root."""
    if not (root := find_git_root(directory.resolve())):
        raise SitegenError("--base-ref needs a git checkout. Run sitegen in one, or pass --changed-files.")
    options = (*GIT_DIFF_OPTIONS, "--unified=3", "--find-renames", "--submodule=short")
    diff = run_git(root, "diff", *options, _find_merge_base(root, base_ref), "--")
    if diff is None:
        raise SitegenError(f"`git diff {base_ref}` failed in {root}. Run it to see why.")
    files = parse_unified_diff(diff.encode(errors="surrogateescape").decode(errors="replace") + "\n", "git diff")
    untracked_paths = FileRoles(root).select_code(Differences(untracked=set(list_untracked_files(root))))
    files += (_read_untracked_file(root, path) for path in sorted(untracked_paths))
    for file in files:
        file.path = make_printable(file.path)
    return ChangeSet(files, has_lines=True, base_ref=base_ref, is_from_git=True)
