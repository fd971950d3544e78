"""Reviews a change in a checkout, for the command line and the MCP server."""

from collections.abc import Sequence
from pathlib import Path

from sitegen.api.pipeline import LoadedResults
from sitegen.model.diff import ChangeSet, FileDiff
from sitegen.model.run import Run
from sitegen.queries.review import ChangeReviewer
from sitegen.queries.review.result import Review, ReviewGates
from sitegen.readers.project.branch_changes import read_source_lines
from sitegen.readers.project.checkout import find_recorded_changes
from sitegen.readers.project.checkout_coverage import RERUN_HINT, load_coverage
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.readers.project.source_code import SourceCode, parse_source
from sitegen.readers.recorded_coverage import find_recorded_coverage
from sitegen.readers.sanitization.sanitizer import Sanitizer
from sitegen.support.errors import SitegenError
from sitegen.support.text import format_truncated_list


def _read_source(diff: FileDiff, root: Path) -> SourceCode | None:
    if (lines := read_source_lines(root, diff.path)) is None:
        return None
    for line in diff.iter_lines("+"):
        if line.number > len(lines) or lines[line.number - 1].strip() != line.text.removeprefix("\ufeff").strip():
            raise SitegenError(
                f"{diff.path}:{line.number}: the diff has another line than this checkout. "
                "Write the diff again, or use --base-ref."
            )
    return parse_source(diff.path, lines)


def _select_recorded_coverage(run: Run, directory: Path) -> list[Path]:
    if not (file := find_recorded_coverage(run, directory)):
        return []
    if changed_paths := find_recorded_changes(run, directory):
        raise SitegenError(
            f"The recorded coverage is of other code, since {format_truncated_list(changed_paths)} changed after the "
            f"run. {RERUN_HINT}"
        )
    return [file]


def create_review(
    results: LoadedResults,
    change: ChangeSet,
    directory: Path,
    sanitizer: Sanitizer,
    coverage_files: Sequence[Path] = (),
    baseline: Run | None = None,
    gates: ReviewGates | None = None,
) -> Review:
    """Without `coverage_files`, use the coverage that `sitegen run --covers` recorded, if there is any."""
    repository, gates = RepositoryPaths(directory), gates or ReviewGates()
    if change.files and not change.has_lines and (coverage_files or gates.min_changed_coverage is not None):
        raise SitegenError("Coverage needs the changed lines. Use --base-ref, or pass a diff as --changed-files.")
    for diff in () if change.is_from_git else change.files:  # The file may be from `git diff --relative`.
        diff.path = repository.to_repository_path(diff.path)
    files = list(coverage_files) or (_select_recorded_coverage(results.run, directory) if change.has_lines else [])
    if gates.min_changed_coverage is not None and not files:
        raise SitegenError("--min-changed-coverage needs coverage. Use `sitegen run --covers`, or pass --coverage.")
    reviewer = ChangeReviewer(results.evaluator, change, repository)
    sources, coverage = {}, None
    if files:
        sources = {diff.path: source for diff in reviewer.code_diffs if (source := _read_source(diff, repository.root))}
        is_recorded = not coverage_files and repository.is_in_git and bool(results.run.git_sha)
        coverage = load_coverage(files, sources, repository, is_recorded=is_recorded)
    review = reviewer.review_change(sources, coverage, baseline, gates)
    _mask_source_excerpts(review, sanitizer)
    return review


def _mask_source_excerpts(review: Review, sanitizer: Sanitizer) -> None:
    """Mask the names that were taken from source lines. The page masks the lines that it shows."""
    for finding in review.findings:
        finding.detail = sanitizer.sanitize_output(finding.detail)
    for lines in (file.lines for file in review.files if file.lines):
        lines.uncalled_functions = [
            function._replace(name=sanitizer.sanitize_output(function.name)) for function in lines.uncalled_functions
        ]
