"""Stores the last run of `sitegen run`, and resolves conflicts between concurrent runs."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic_core import to_json

from sitegen.model.raw import serialize_raw_run
from sitegen.model.run import Run, Scenario
from sitegen.queries.matching import match_same_tests
from sitegen.readers import DEFAULT_INPUTS, ReadOptions, load_run
from sitegen.readers.recorded_coverage import COVERAGE_FILE
from sitegen.support.errors import SitegenError
from sitegen.support.files import hold_lock, read_file_prefix, translate_write_errors, write_file_atomically
from sitegen.support.lists import exclude_by_identity

RAW_RUN_FILE = Path(DEFAULT_INPUTS[0])
CONCURRENT_RUN_FILE = RAW_RUN_FILE.with_name("concurrent-run.json")


def delete_recorded_run(directory: Path) -> None:
    """Delete the stored runs. Call this before the tests start, so that a crash cannot leave stale results."""
    path = directory / RAW_RUN_FILE
    if path.is_file() and not re.search(r'\A\s*\Z|"(?:schemaVersion|testCases)"', read_file_prefix(path)):
        raise SitegenError(
            f"{RAW_RUN_FILE}: exists, and is not a test run. Move it, since sitegen records the run there."
        )
    with translate_write_errors(path):
        path.unlink(missing_ok=True)
        (directory / CONCURRENT_RUN_FILE).unlink(missing_ok=True)
        (directory / COVERAGE_FILE).unlink(missing_ok=True)


def save_recorded_run(run: Run, coverage: bytes, directory: Path) -> Path:
    """Save `run` and return its path: `CONCURRENT_RUN_FILE` if a concurrent run takes precedence."""
    with hold_lock(directory / RAW_RUN_FILE):
        other_run = _read_concurrent_run(directory, run)
        path = RAW_RUN_FILE if other_run is None or _has_precedence(run, other_run) else CONCURRENT_RUN_FILE
        if other_run and path == RAW_RUN_FILE:
            with translate_write_errors(directory / CONCURRENT_RUN_FILE):
                (directory / RAW_RUN_FILE).replace(directory / CONCURRENT_RUN_FILE)
        if coverage and path == RAW_RUN_FILE:
            write_file_atomically(directory / COVERAGE_FILE, coverage)
        write_file_atomically(directory / path, to_json(serialize_raw_run(run), inf_nan_mode="null") + b"\n")
    return path


def add_failures_to_recorded_run(results: list[Scenario], directory: Path) -> None:
    """Copy the failures in `results` to the recorded run, so that commands do not report their earlier passes."""
    path = directory / RAW_RUN_FILE
    if not path.is_file() or not any(scenario.status == "failed" for scenario in results):
        return
    with hold_lock(path):
        run = load_run([path], ReadOptions())
        if run.checkout:  # Otherwise a story adapter wrote the file.
            recorded_by_result = {
                id(pair.after): pair.before for pair in match_same_tests(run.scenarios, results).pairs
            }
            for failure in (scenario for scenario in results if scenario.status == "failed"):
                recorded = recorded_by_result.get(id(failure))
                run.scenarios = exclude_by_identity(run.scenarios, [recorded] if recorded else [])
                run.scenarios.append(replace(failure, order=recorded.order if recorded else len(run.scenarios)))
            write_file_atomically(path, to_json(serialize_raw_run(run), inf_nan_mode="null") + b"\n")


def _read_concurrent_run(directory: Path, run: Run) -> Run | None:
    """Return the run that another process saved during `run`, if any.

    A file with no `checkout` was written by a story adapter of this same command, and is ignored.
    """
    with suppress(SitegenError):
        other_run = load_run([directory / RAW_RUN_FILE], ReadOptions(media=False))
        return other_run if other_run.checkout and other_run.finished_at_ms >= run.started_at_ms else None
    return None


def _has_precedence(run: Run, other_run: Run) -> bool:
    """Return True if `run` replaces `other_run`.

    On different code, the later start has precedence. On the same code: a failure, then a full run, then a later start.
    """
    if run.git_sha and not run.is_on_same_code_as(other_run):
        return run.started_at_ms >= other_run.started_at_ms

    def get_rank(candidate: Run) -> tuple[bool, bool, float]:
        return bool(candidate.summary.failed), candidate.scope != "filtered", candidate.started_at_ms

    return get_rank(run) >= get_rank(other_run)
