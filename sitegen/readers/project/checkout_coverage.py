"""Matches coverage files to the changed files of the checkout, and refuses coverage of other code."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sitegen.model.coverage import FileCoverage
from sitegen.model.run import Run
from sitegen.readers.coverage import list_measured_files
from sitegen.readers.coverage.measured_file import MeasuredFile
from sitegen.readers.project.checkout import find_changes_since
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.readers.project.source_code import SourceCode
from sitegen.readers.source import ReadOptions, Source
from sitegen.support.errors import SitegenError
from sitegen.support.text import format_truncated_list

RERUN_HINT = "Run the tests again on this checkout."
MAX_PROBED_FILE_COUNT = 200


@dataclass
class Coverage:
    files: dict[str, FileCoverage] = field(default_factory=dict)
    """By repository path. It has only changed files."""
    suffixes: set[str] = field(default_factory=set)
    """The suffixes of all measured files."""


def _find_mismatch(path: str, coverage: FileCoverage, source: SourceCode) -> str:
    """Return why `coverage` cannot be that of `source`, or ""."""
    lines = coverage.executable_lines
    if lines and not 0 < min(lines) <= max(lines) <= max(1, len(source.lines)):
        return (
            f"it has line {max(lines) if min(lines) > 0 else min(lines)} of {path}, which has {len(source.lines)} lines"
        )
    # Go and V8 report every line of a block, but Python's tools never report a comment.
    if path.endswith(".py") and source.lines:
        for line in sorted(lines & source.non_code_lines):
            is_within_string = any(first < line <= last for first, last in source.statement_ranges)
            if not is_within_string and source.lines[line - 1].strip()[:1] in ("", "#") and line > 1:
                return f"it has a statement at {path}:{line}, which is blank or a comment"
    return ""


def _find_later_edits(file: Path, paths: Sequence[str], repository: RepositoryPaths) -> list[str]:
    """Return those of `paths` that were edited after `file` was written. A fresh checkout is not an edit."""
    written_ms = file.stat().st_mtime_ns / 1e6
    if all((repository.root / path).stat().st_mtime_ns / 1e6 <= written_ms + 1 for path in paths):
        return []
    measurement = replace(Run.create_empty(), finished_at_ms=written_ms, origin="import")
    return sorted(set(find_changes_since(measurement, repository.directory, [file])).intersection(paths))


def load_coverage(
    files: Sequence[Path], sources: Mapping[str, SourceCode], repository: RepositoryPaths, *, is_recorded: bool
) -> Coverage:
    """Merge `files`, for the paths in `sources`. A recorded run has already been compared with the checkout."""
    coverage, names = Coverage(), set(map(posixpath.basename, sources))
    for file in files:

        def locate_file(measured: MeasuredFile, directory: Path = file.parent) -> str | None:
            return next(
                filter(None, (repository.locate_measured_file(path, directory) for path in measured.paths)), None
            )

        measured_files = list_measured_files(Source.from_path(file, ReadOptions()))
        matched_paths = []
        for measured in measured_files:
            name = measured.paths[-1].replace("\\", "/").rpartition("/")[2]
            coverage.suffixes.add(posixpath.splitext(name)[1])
            if name in names and (path := locate_file(measured)) and path in sources:
                file_coverage = measured.read_coverage()
                if mismatch := _find_mismatch(path, file_coverage, sources[path]):
                    raise SitegenError(f"{file}: this is the coverage of other code: {mismatch}. {RERUN_HINT}")
                coverage.files.setdefault(path, FileCoverage()).merge(file_coverage)
                matched_paths.append(path)
        if is_recorded:
            continue
        step = -(-len(measured_files) // MAX_PROBED_FILE_COUNT)
        if measured_files and not matched_paths and not any(map(locate_file, measured_files[::step])):
            raise SitegenError(
                f"{file}: none of its files is in this checkout, such as {measured_files[0].paths[-1][:200]}. "
                "Run sitegen in the project that was measured."
            )
        if edited_paths := _find_later_edits(file, matched_paths, repository):
            raise SitegenError(
                f"{file}: it is older than the edit to {format_truncated_list(edited_paths)}. {RERUN_HINT}"
            )
    return coverage
