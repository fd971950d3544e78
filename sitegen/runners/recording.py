"""Runs a test command, and builds one `Run` from its result files and exit code."""

import os
import platform
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sitegen.model import ids
from sitegen.model.assemble import apply_exit_code, assemble_run, create_run_error, group_by_source
from sitegen.model.run import Run, Scenario, Scope
from sitegen.queries.failures import get_failure
from sitegen.readers import DEFAULT_INPUTS, ReadOptions, Source, combine_shards, load_run
from sitegen.readers.detect import read_source
from sitegen.readers.project.checkout import WorkingTreeSnapshot, digest_file
from sitegen.readers.project.ci import add_ci_metadata
from sitegen.readers.recorded_coverage import compute_coverage_digest, mask_test_ids
from sitegen.readers.sanitization.parameters import create_parameter_masks
from sitegen.runners.fingerprints import add_fingerprints, find_test_files, fingerprint_test_files
from sitegen.runners.inventory import check_against_inventory
from sitegen.runners.packages import list_node_packages
from sitegen.runners.process import HeadlessOptions, ProcessResult, run_process
from sitegen.runners.recorded_run import RAW_RUN_FILE
from sitegen.runners.registry import Invocation, parse_invocation
from sitegen.runners.runner import ReporterConfig, Runner, RunnerContext
from sitegen.runners.stories import merge_stories
from sitegen.runners.support_files import fingerprint_support_files
from sitegen.support.errors import SitegenError
from sitegen.support.files import hold_lock, read_bytes, read_json
from sitegen.support.text import get_current_time_ms
from sitegen.support.watching import snapshot_file_stats

MAX_OUTPUT_LINE_COUNT = 40
_UNKNOWN_RUNNER_HINT = (
    " No supported test runner was recognised in it. Pass the runner's own command, or name its result files with "
    "--results. In a chained package script, the runner must be the last command."
)
_ADAPTER_OUTPUT_VARIABLE = "EXECUTABLE_STORIES_OUTPUT"


@dataclass
class RecordOptions:
    command: list[str]
    working_directory: Path
    read_options: ReadOptions
    result_patterns: Sequence[str] = ()
    """The paths or globs of `--results`."""
    story_files: Sequence[str | Path] = DEFAULT_INPUTS
    """The paths that a story adapter may write to."""
    covers: bool = False
    line_coverage: bool = False
    scope: Scope | None = None
    headless_options: HeadlessOptions | None = None
    defines_suite: bool = False
    """True if the arguments of `command` define the suite, as those of the `test` script do."""
    on_wait: Callable[[], None] | None = None
    """Called if the run must wait for another run with the same `result_patterns`."""


@dataclass
class Recording:
    run: Run
    process_result: ProcessResult
    command: list[str]
    """The executed command, including the reporter arguments."""
    coverage: bytes = b""
    """Line coverage, in the format of the runner's coverage tool."""


def record_run(record_options: RecordOptions) -> Recording:
    invocation = parse_invocation(record_options.command, record_options.working_directory)
    with tempfile.TemporaryDirectory(prefix="sitegen-") as temp_directory, ExitStack() as exit_stack:
        for lock_file in _get_result_locks(record_options):
            exit_stack.enter_context(hold_lock(lock_file, timeout_seconds=None, on_wait=record_options.on_wait))
        context = _create_runner_context(record_options, invocation, Path(temp_directory))
        reporter_config = (
            invocation.runner.create_reporter_config(context)
            if invocation
            else ReporterConfig(context.temp_directory / "none")
        )
        command = invocation.build_command(reporter_config) if invocation else record_options.command
        adapter_output = os.environ.get(_ADAPTER_OUTPUT_VARIABLE) or str(context.temp_directory / "stories.json")
        environment = reporter_config.environment | (
            {_ADAPTER_OUTPUT_VARIABLE: adapter_output} if invocation and not record_options.result_patterns else {}
        )
        if record_options.scope == "filtered":
            environment["EXECUTABLE_STORIES_FILTERED"] = "1"
        if record_options.headless_options:
            environment["NO_COLOR"] = "1"
        tee_line = None
        if format_line := reporter_config.format_line:
            events_file = exit_stack.enter_context(reporter_config.result_file.open("wb", buffering=0))

            def tee_line(line: bytes) -> bytes:
                events_file.write(line)
                return format_line(line)

        result_paths = [record_options.working_directory / path for path in record_options.result_patterns]
        adapter_paths = (
            []
            if record_options.result_patterns
            else [
                record_options.working_directory / path for path in (f"{adapter_output}*", *record_options.story_files)
            ]
        )
        snapshot = WorkingTreeSnapshot(record_options.working_directory)
        previous_stats, started_at_ms = snapshot_file_stats([*result_paths, *adapter_paths]), get_current_time_ms()
        process_result = run_process(
            command, record_options.working_directory, environment, tee_line, record_options.headless_options
        )
        finished_at_ms = get_current_time_ms()
        unchanged_paths = frozenset(
            path
            for path, file_stat in snapshot_file_stats([*result_paths, *adapter_paths]).items()
            if previous_stats.get(path) == file_stat
        )
        read_options = replace(
            record_options.read_options,
            ignored_paths=unchanged_paths,
            asset_roots=(*record_options.read_options.asset_roots, record_options.working_directory),
        )
        runner = invocation.runner if invocation else None
        run = _ResultReader(record_options, read_options, process_result, runner, context).read_run(
            reporter_config.result_file, result_paths, adapter_paths
        )
        coverage = _read_coverage(record_options, runner, context)
    if coverage and runner and runner.has_plugin:
        coverage = mask_test_ids(coverage, run)
    run = replace(
        run,
        started_at_ms=started_at_ms,
        finished_at_ms=max(started_at_ms, finished_at_ms),
        origin="run",
        zone_unknown=False,
        warnings=run.warnings + context.warnings,
        coverage_digest=compute_coverage_digest(coverage) if coverage else "",
    )
    return Recording(_add_provenance(run, record_options, invocation, snapshot), process_result, command, coverage)


def _read_coverage(record_options: RecordOptions, runner: Runner | None, context: RunnerContext) -> bytes:
    """Return the line coverage. If it was requested and is missing, add a warning to `context`."""
    if context.coverage_file and context.coverage_file.is_file():
        return read_bytes(context.coverage_file)
    if context.coverage_file and runner:
        context.warnings.append(f"No line coverage was recorded. {runner.coverage_hint}")
    elif record_options.covers and not (runner and (runner.supports_covers or runner.coverage_hint)):
        context.warnings.append("--covers has no effect. It works with pytest, Vitest, Jest, node --test and Go.")
    return b""


def _get_result_locks(record_options: RecordOptions) -> list[Path]:
    """Return a lock file per result location.

    Commands that share a location are serialized, because a result file does not identify the command that wrote it.
    """
    locations = set()
    for pattern in record_options.result_patterns:
        prefix = re.split(r"[*?[]", pattern)[0]
        locations.add(
            str(
                (
                    record_options.working_directory / (prefix if prefix == pattern else os.path.dirname(prefix))
                ).resolve()
            )
        )
    return [
        record_options.working_directory / RAW_RUN_FILE.with_name(f"results-{ids.compute_digest(location)}")
        for location in sorted(locations)
    ]


def _create_runner_context(
    record_options: RecordOptions, invocation: Invocation | None, temp_directory: Path
) -> RunnerContext:
    if not invocation:
        return RunnerContext([], record_options.working_directory, temp_directory)
    arguments = [*invocation.script_arguments, *invocation.user_arguments]
    suite_arguments = (
        arguments if record_options.defines_suite else invocation.script_arguments if invocation.is_test_script else ()
    )
    return RunnerContext(
        arguments,
        record_options.working_directory,
        temp_directory,
        record_options.covers,
        suite_arguments,
        invocation.launcher,
        temp_directory / "coverage" if record_options.line_coverage and invocation.runner.coverage_hint else None,
    )


class _ResultReader:
    def __init__(
        self,
        record_options: RecordOptions,
        read_options: ReadOptions,
        process_result: ProcessResult,
        runner: Runner | None,
        context: RunnerContext,
    ) -> None:
        self._record_options, self._read_options = record_options, read_options
        self._process_result, self._runner, self._context = process_result, runner, context
        output_tails = ("\n".join(text.rstrip().splitlines()[-MAX_OUTPUT_LINE_COUNT:]) for text in process_result[1:])
        self._output = read_options.create_sanitizer(str(record_options.working_directory)).sanitize_output(
            "\n".join(filter(None, output_tails))
        )

    def _find_written_files(self, paths: list[Path]) -> list[Path]:
        return [
            Path(file)
            for file, (_, size, _) in snapshot_file_stats(paths).items()
            if size and file not in self._read_options.ignored_paths
        ]

    def _create_source(self, file: Path) -> Source:
        return Source(
            file.name,
            read_bytes(file),
            self._read_options,
            project_root=str(self._record_options.working_directory),
            output=self._output,
        )

    def _read_runner_results(self, result_file: Path, adapter_files: list[Path]) -> Run:
        # A run with a checkout was saved by a concurrent `sitegen run`.
        adapter_runs = [
            run
            for file in self._find_written_files(adapter_files)
            if not (run := read_source(self._create_source(file))).checkout
        ]
        if self._find_written_files([result_file]):
            run = merge_stories(read_source(self._create_source(result_file)), adapter_runs)
        elif adapter_runs:
            run = combine_shards({str(index): run for index, run in enumerate(adapter_runs)}, self._read_options)
        else:
            return Run.create_empty()
        if self._runner:
            self._runner.complete_run(run, self._context)
        return run

    def _read_parameter_masks(self, result_file: Path) -> tuple[str, ...]:
        """Return masks for secret parameter values. Only the plugin's results have the names that identify them."""
        with suppress(SitegenError):
            if self._runner and self._runner.has_plugin:
                return create_parameter_masks(read_json(result_file)["testCases"])
        return ()

    def _read_explicit_results(self, paths: list[Path], result_file: Path) -> Run:
        """Read the scenarios from `paths`, and the scope from a supported runner's `result_file`."""
        written_paths = [path for path in paths if self._find_written_files([path])]
        read_options = replace(
            self._read_options, mask=(*self._read_options.mask, *self._read_parameter_masks(result_file))
        )
        run = load_run(written_paths, read_options) if written_paths else Run.create_empty()
        with suppress(SitegenError):
            runner_run = self._read_runner_results(result_file, [])
            if runner_run.origin != "none" and run.scenarios:
                has_errors = any(scenario.is_run_error for scenario in run.scenarios)
                errors = [scenario for scenario in runner_run.scenarios if scenario.is_run_error and not has_errors]
                run = replace(
                    run,
                    scope=runner_run.scope,
                    filters=runner_run.filters,
                    part=runner_run.part,
                    omits_deselected=run.summary.total == runner_run.summary.total,
                    incomplete_files=runner_run.incomplete_files,
                    support_fingerprints=runner_run.support_fingerprints,
                    packages=runner_run.packages,
                )
                # pytest's JUnit lists the tests of --setup-only as passed.
                return assemble_run(run, _sort_scenarios(run) + errors if runner_run.scenarios else [])
        return run

    def read_run(self, result_file: Path, result_paths: list[Path], adapter_files: list[Path]) -> Run:
        run, errors, exit_code = Run.create_empty(), [], self._process_result.exit_code
        try:
            if result_paths:
                run = self._read_explicit_results(result_paths, result_file)
            else:
                run = self._read_runner_results(result_file, adapter_files)
        except SitegenError as error:
            message = self._read_options.create_sanitizer(str(self._record_options.working_directory)).sanitize_output(
                str(error)
            )
            errors.append(create_run_error("The results cannot be read", message, self._output))
        for scenario in run.scenarios:
            if scenario.is_run_error and not get_failure(scenario).frames and not scenario.reported:
                scenario.runner_output = self._output  # Some runners print the cause only to stdout or stderr.
        if exit_code is None:
            errors.append(
                create_run_error("The run was stopped", "It ran out of time, or was cancelled.", self._output)
            )
        elif not run.scenarios and not errors:
            is_unknown_runner = not (self._runner or result_paths) and exit_code not in (126, 127)
            hint = _UNKNOWN_RUNNER_HINT if is_unknown_runner else ""
            message = f"The command exited with code {exit_code}, and wrote no test results.{hint}"
            errors.append(create_run_error("No tests ran", message, self._output))
        elif not errors:
            run = apply_exit_code(run, exit_code, self._output)
        return replace(run, scenarios=[*_sort_scenarios(run), *errors], exit_code=exit_code or 0, shard=None)


def _sort_scenarios(run: Run) -> list[Scenario]:
    return sorted(run.scenarios, key=lambda scenario: scenario.order)


def _title_multi_suite_files(run: Run) -> None:
    """Title each file with several top-level suites by its path. The default, the first suite's name, would mislead."""
    for file, scenarios in group_by_source(run.scenarios).items():
        if len({scenario.suite_path[:1] for scenario in scenarios}) > 1:
            run.declarations.setdefault(
                file, {"sourceFile": file, "kind": "feature", "title": ids.get_title_from_path(file)}
            )


def _add_provenance(
    run: Run, record_options: RecordOptions, invocation: Invocation | None, snapshot: WorkingTreeSnapshot
) -> Run:
    if not Path(run.project_root).is_absolute():
        run.project_root = str(record_options.working_directory)
    if record_options.scope:
        run.scope, run.is_scope_declared = record_options.scope, True
    elif record_options.defines_suite:
        run.scope = run.scope or "full"
    for scenario in run.scenarios:
        scenario.case_id = ids.create_case_id(scenario.source_file, scenario.title)
    project_root = Path(run.project_root) if Path(run.project_root).is_dir() else record_options.working_directory
    if invocation and invocation.runner.has_plugin and not record_options.result_patterns:
        _title_multi_suite_files(run)
    else:
        add_fingerprints(run.scenarios, project_root)
    test_files = find_test_files(run, project_root)
    run.file_fingerprints = fingerprint_test_files(test_files, project_root)
    run.source_digests = {source: digest_file(project_root / path) for source, path in test_files.items()}
    if invocation and invocation.is_test_script:
        run.support_fingerprints = {
            str(record_options.working_directory / "package.json"): "",
            **(run.support_fingerprints or {}),
        }
    run.support_fingerprints = fingerprint_support_files(run, project_root, set(test_files.values())) or None
    run.git_sha, run.checkout = snapshot.commit, snapshot.get_tested_checkout(run)
    check_against_inventory(run, record_options.working_directory, project_root)
    if snapshot.branch and not run.branch:
        run.ci = {"name": "local", **(run.ci or {}), "branch": snapshot.branch}
    add_ci_metadata(run)
    if run.packages and "Node" in run.packages:
        run.packages |= list_node_packages(record_options.working_directory)
    run.ran_on = run.ran_on or {"": f"{platform.system()}, {platform.machine()}"}
    run.run_id = ids.create_run_id(run.started_at_ms, run.project_root)
    return assemble_run(run, run.scenarios)
