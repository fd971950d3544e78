"""The tools that run tests and merge their results into the stored ones."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sitegen.formats.options import Options
from sitegen.formats.registry import FORMATS
from sitegen.mcp.project import Project
from sitegen.mcp.tool_results import (
    ErrorLineField,
    FileOutcome,
    ProcessFields,
    ScenarioExecution,
    ScenarioOutcome,
    SuiteOutcome,
)
from sitegen.model.assemble import assemble_run, filter_run
from sitegen.model.run import Run, Scenario
from sitegen.queries.failures import get_failure
from sitegen.queries.matching import compute_changes
from sitegen.queries.state_merge import add_last_run_fields
from sitegen.queries.tool_arguments import ToolArguments
from sitegen.queries.trajectory import list_titles
from sitegen.readers import Source
from sitegen.readers.detect import detect_format
from sitegen.readers.state_directory import STATE_DIRECTORY_NAME, is_state_directory
from sitegen.runners.fingerprints import TestFileResolver
from sitegen.runners.process import HeadlessOptions
from sitegen.runners.recorded_run import (
    RAW_RUN_FILE,
    add_failures_to_recorded_run,
    delete_recorded_run,
    save_recorded_run,
)
from sitegen.runners.recording import Recording, RecordOptions, record_run
from sitegen.runners.registry import RUNNERS, detect_scenario_runner, detect_suite_command, parse_invocation
from sitegen.runners.runner import Runner
from sitegen.store.by_file import SuiteState
from sitegen.support.errors import SitegenError
from sitegen.support.files import hold_lock, write_file_atomically


def _create_record_options(project: Project, command: list[str], directory: Path) -> RecordOptions:
    # The config's masks are applied when results are read, so that they cannot hide a change from a gate.
    read_options = replace(project.read_options_with_media, mask=())
    return RecordOptions(
        command, directory, read_options, headless_options=HeadlessOptions(project.run_timeout, project.cancelled)
    )


def _describe_process(project: Project, recording: Recording, directory: Path) -> ProcessFields:
    process_result, sanitizer = recording.process_result, project.read_options.create_sanitizer(str(directory))
    fields: ProcessFields = {
        "exitCode": process_result.exit_code,
        "command": recording.command[0],
        "args": recording.command[1:],
        "stdout": sanitizer.sanitize_output(process_result.stdout),
        "stderr": sanitizer.sanitize_output(process_result.stderr),
    }
    if process_result.exit_code is None:
        fields["timedOut"] = True
    return fields


def _should_observe_covers(options: RecordOptions, stored_run: Run) -> bool:
    """Return True if `stored_run` has observed covers, which a run without `--covers` would remove."""
    invocation = None if options.result_patterns else parse_invocation(options.command, options.working_directory)
    has_observed_covers = any(scenario.observed_cover_count for scenario in stored_run.scenarios)
    return bool(invocation and invocation.runner.supports_covers and has_observed_covers)


def _configure_filtered_run(
    project: Project, scenario: Scenario, runner: Runner | None, directory: Path, *, is_whole_file: bool = False
) -> tuple[RecordOptions, Runner | None]:
    """Return the record options and the runner, if known. `--test-command` is used unless `runner` differs from it."""
    invocation = parse_invocation(project.test_command, directory) if project.test_command else None
    if project.test_command and not invocation and not runner:  # sitegen does not know this command's filter options.
        return replace(
            _create_record_options(project, project.test_command, directory), result_patterns=project.test_results
        ), None
    if invocation and runner in (None, invocation.runner):
        runner = invocation.runner
        user_arguments = invocation.exclude_path_arguments(directory / scenario.source_file, directory)
        command = [*invocation.command_prefix, *user_arguments]
    else:
        runner = runner or detect_scenario_runner(scenario, directory)
        command = runner.build_suite_command(directory)
    if is_whole_file:
        command = [*command, *runner.build_file_arguments(scenario.source_file, directory)]
    else:
        command = [*command, *runner.build_single_test_arguments(scenario, directory)]
    return _create_record_options(project, command, directory), runner


def run_suite(project: Project, *, covers: bool = False) -> SuiteOutcome:
    command = project.test_command or detect_suite_command(project.root)
    if not command:
        raise SitegenError("The project's test command is not clear. Start the server with --test-command.")
    options = replace(
        _create_record_options(project, command, project.root), result_patterns=project.test_results, defines_suite=True
    )
    with suppress(SitegenError):
        stored_run = project.load_read_tools(None).run
        covers = covers or _should_observe_covers(options, stored_run) or bool(stored_run.coverage_digest)
    options.covers = options.line_coverage = covers
    delete_recorded_run(project.root)
    recording = record_run(options)
    save_recorded_run(recording.run, recording.coverage, project.root)
    is_successful = recording.process_result.exit_code == 0 and not recording.run.summary.failed
    return {
        "ok": is_successful,
        "summary": recording.run.summary.get_counts(),
        **_describe_process(project, recording, project.root),
    }


def run_scenario(project: Project, scenario: Scenario, arguments: ToolArguments) -> ScenarioOutcome:
    working_directory, report_path = (
        project.resolve_path(arguments.get("cwd", "."), "cwd"),
        project.resolve_report_path(arguments),
    )
    test_path = project.resolve_path(str(working_directory / scenario.source_file.replace("\\", "/")), "The test file")
    if not (source_file := TestFileResolver(working_directory).find_path(scenario.source_file.replace("\\", "/"))):
        raise SitegenError(f"{test_path}: no such test file. Pass cwd if the tests are in a subdirectory.")
    scenario = _restore_runner_id(project, report_path, scenario)
    resolved_scenario = replace(scenario, source_file=source_file)
    options, runner = _configure_filtered_run(
        project, resolved_scenario, RUNNERS.get(arguments.get("framework", "")), working_directory
    )
    options.covers = _should_observe_covers(options, project.load_read_tools(report_path).run)
    story_file = project.resolve_path(str(working_directory / arguments.get("rawRunPath", RAW_RUN_FILE)), "rawRunPath")
    recording = record_run(replace(options, scope="filtered", story_files=[story_file]))

    stored_run = filter_run(
        project.load_read_tools(report_path).run, lambda candidate: candidate.source_file == scenario.source_file
    )
    stored_run.scenarios = [
        scenario if candidate.id == scenario.id else candidate for candidate in stored_run.scenarios
    ]
    results_by_id = _match_results(stored_run, recording.run, source_file)
    result, exit_code = results_by_id.get(scenario.id), recording.process_result.exit_code
    # A teardown or an import can fail a run in which no test did.
    has_external_error = exit_code != 0 and not any(
        candidate.status == "failed" for candidate in results_by_id.values()
    )
    reported_scenario = result or next(
        (candidate for candidate in recording.run.scenarios if candidate.is_run_error), None
    )
    error_line: ErrorLineField = {}
    if reported_scenario and reported_scenario.error:
        error_line["errorLine"] = project.read_options.create_sanitizer(str(working_directory)).sanitize_output(
            get_failure(reported_scenario).reason
        )
    execution: ScenarioExecution = {
        "scenario": {"id": scenario.id, "title": scenario.title, "sourceFile": scenario.source_file},
        "framework": runner.name if runner else "command",
        "ok": bool(result and result.status == "passed" and not result.asserted_nothing and not has_external_error),
        "status": result.status if result else "not run",
        **_describe_process(project, recording, working_directory),
        **error_line,
    }
    if exit_code is None:
        return _create_unrefreshed_outcome(execution, _describe_stop(project))
    has_load_error = any(
        candidate.is_run_error and candidate.source_file == source_file for candidate in recording.run.scenarios
    )
    if not result and not has_load_error:
        return _create_unrefreshed_outcome(execution, "This run gave no result for the scenario: no test matched.")
    if not arguments.get("refreshReport", True):
        return _create_unrefreshed_outcome(execution, "refreshReport is false.")
    if result and not (runner and runner.has_plugin) and scenario.authored_steps and not result.authored_steps:
        return _create_unrefreshed_outcome(
            execution, "The story adapter wrote no results, so steps are not known. Give rawRunPath."
        )
    incomplete_files = [scenario.source_file] if has_external_error else []
    new_run = replace(recording.run, incomplete_files=incomplete_files, covered_files=[], declarations={}, exit_code=0)
    if reason := _merge_results(
        project, report_path, assemble_run(new_run, list(results_by_id.values())), results_by_id
    ):
        return _create_unrefreshed_outcome(execution, reason)
    return {**execution, "refresh": {"reportRefreshed": True, "updatedScenarioIds": list(results_by_id)}}


def run_file(project: Project, path: str, arguments: ToolArguments) -> FileOutcome:
    """Run every test in the file at `path`, which is relative to `cwd`. It need not be in the stored results."""
    working_directory = project.resolve_path(arguments.get("cwd", "."), "cwd")
    if not (file := project.resolve_path(str(working_directory / path), "The test file")).is_file():
        raise SitegenError(f"{path}: no such test file. Pass a path relative to the project, or to cwd.")
    source_file, report_path = (
        Path(os.path.relpath(file, working_directory)).as_posix(),
        project.resolve_report_path(arguments),
    )
    runner: Runner | None = RUNNERS.get(arguments.get("framework", ""))
    options, runner = _configure_filtered_run(
        project, Scenario("", "pending", source_file), runner, working_directory, is_whole_file=True
    )
    whole_stored_run = project.load_read_tools(report_path).run
    options.covers = _should_observe_covers(options, whole_stored_run)
    recording = record_run(replace(options, scope="filtered"))
    run, exit_code = recording.run, recording.process_result.exit_code
    stored_run = filter_run(whole_stored_run, lambda scenario: scenario.source_file == source_file)
    results_by_id = _match_results(stored_run, run, source_file) if stored_run.scenarios else {}
    failures = [scenario for scenario in run.scenarios if scenario.status == "failed"]
    has_lost_steps = any(
        scenario.authored_steps and scenario.id in results_by_id and not results_by_id[scenario.id].authored_steps
        for scenario in stored_run.scenarios
    )
    if exit_code is None:
        reason = _describe_stop(project)
    elif not arguments.get("refreshReport", True):
        reason = "refreshReport is false."
    elif not stored_run.scenarios:
        reason = "The stored results do not have this file. Call run_suite to add it."
    elif has_lost_steps and not (runner and runner.has_plugin):
        reason = "The story adapter wrote no results, so steps are not known."
    else:
        # A failure that is not merged, of a new test or outside any test, must still keep the file from being green.
        merged_failure_count = sum(scenario.status == "failed" for scenario in results_by_id.values())
        incomplete_files = [source_file] if len(failures) > merged_failure_count else []
        new_run = replace(run, incomplete_files=incomplete_files, covered_files=[], declarations={}, exit_code=0)
        reason = _merge_results(
            project, report_path, assemble_run(new_run, list(results_by_id.values())), results_by_id
        )
    passes = [scenario for scenario in run.scenarios if scenario.status == "passed"]
    return {
        "file": source_file,
        "ok": exit_code == 0 and not failures and bool(passes) and not any(item.asserted_nothing for item in passes),
        "summary": run.summary.get_counts(),
        "failing": list_titles(failures),
        **_describe_process(project, recording, working_directory),
        "refresh": {"reportRefreshed": False, "reason": reason}
        if reason
        else {"reportRefreshed": True, "updatedScenarioIds": list(results_by_id)},
    }


def _describe_stop(project: Project) -> str:
    return f"The run was stopped: it was cancelled, or took {project.run_timeout:g} seconds."


def _match_results(stored_run: Run, new_run: Run, source_file: str) -> dict[str, Scenario]:
    """Return the results of `new_run` for `source_file`, with the ids and names of their matches in `stored_run`."""
    executed_scenarios = (
        scenario
        for scenario in new_run.scenarios
        if not new_run.may_have_deselected(scenario) and not scenario.is_run_error
    )
    stored_file = stored_run.scenarios[0].source_file
    file_scenarios = [
        replace(scenario, source_file=stored_file)
        for scenario in executed_scenarios
        if scenario.source_file in (source_file, stored_file)
    ]
    results = {}
    for pair in compute_changes(stored_run, assemble_run(new_run, file_scenarios)).pairs:
        if pair.transition != "unproven fix":
            before, after = pair.before, pair.after
            title = after.title if after.authored_steps else before.title
            results[before.id] = replace(
                after, title=title, suite_path=before.suite_path, project=before.project, external_id=before.external_id
            )
            if not after.authored_steps:
                results[before.id].steps = [replace(step, text=title) for step in after.steps]
    return results


def _restore_runner_id(project: Project, report_path: Path | None, scenario: Scenario) -> Scenario:
    """Return `scenario` with its `external_id` from the state directory, since a StoryReport does not store it."""
    if (
        scenario.external_id
        or not (
            state_directory := (report_path or project.latest_results.report_path).parent / STATE_DIRECTORY_NAME
        ).is_dir()
    ):
        return scenario
    single_scenario_run = filter_run(
        project.load_read_tools(report_path).run, lambda candidate: candidate.id == scenario.id
    )
    stored_scenarios = (
        SuiteState(state_directory, project.read_options).restore_identities(single_scenario_run).scenarios
    )
    return replace(scenario, external_id=stored_scenarios[0].external_id) if stored_scenarios else scenario


def _create_unrefreshed_outcome(execution: ScenarioExecution, reason: str) -> ScenarioOutcome:
    return {**execution, "refresh": {"reportRefreshed": False, "reason": reason}}


def _merge_results(
    project: Project, requested_path: Path | None, new_run: Run, results_by_id: dict[str, Scenario]
) -> str:
    """Merge `new_run` into the stored results. Return "" on success, or the reason that they were not updated."""
    latest, read_options = project.latest_results, project.read_options_with_media
    report_path = requested_path or (latest.report_path if latest.report_path.is_file() else latest.state_directory)
    is_state = report_path == latest.state_directory or (
        report_path.is_dir() and is_state_directory(report_path, read_options)
    )
    if not is_state and (
        report_path.is_dir() or detect_format(Source.from_path(report_path, read_options))[0] != "story-report"
    ):
        return "Only a StoryReport or a by-file directory is updated."
    state_directory = report_path if is_state else report_path.parent / STATE_DIRECTORY_NAME
    has_state = is_state or state_directory.is_dir()
    with hold_lock(state_directory):
        stored_run = None if is_state else project.load_run(requested_path, read_options)
        # Also update the report's state directory, or the next `format` would revert the report.
        if has_state:
            state = (
                SuiteState(state_directory, read_options) if requested_path else latest.load_suite_state(read_options)
            )
            state.merge_run(state.restore_identities(new_run))
            state.save_changes()
        if stored_run:
            write_file_atomically(
                report_path,
                FORMATS["story-report-json"].write_run(_replace_results(stored_run, new_run, results_by_id), Options()),
            )
    if not requested_path:
        add_failures_to_recorded_run(list(results_by_id.values()), project.root)
    return ""


def _replace_results(stored_run: Run, new_run: Run, results_by_id: dict[str, Scenario]) -> Run:
    scenarios = [
        add_last_run_fields(results_by_id[scenario.id], new_run)
        if scenario.id in results_by_id
        else add_last_run_fields(scenario, stored_run)
        for scenario in stored_run.scenarios
    ]
    incomplete_files = sorted({*stored_run.incomplete_files, *new_run.incomplete_files})
    return assemble_run(
        replace(
            stored_run,
            run_id=new_run.run_id,
            started_at_ms=new_run.started_at_ms,
            finished_at_ms=new_run.finished_at_ms,
            git_sha=new_run.git_sha,
            ci=new_run.ci,
            checkout=new_run.checkout,
            file_fingerprints=(stored_run.file_fingerprints or {}) | (new_run.file_fingerprints or {}),
            support_fingerprints=(stored_run.support_fingerprints or {}) | (new_run.support_fingerprints or {}),
            incomplete_files=incomplete_files,
        ),
        scenarios,
    )
