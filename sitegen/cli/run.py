"""`sitegen run`"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from sitegen.api.read_options import create_read_options
from sitegen.cli.config_defaults import create_config_option
from sitegen.cli.options import PATH
from sitegen.cli.printing import print_masked_count, print_stderr, print_warnings
from sitegen.config.file import Config
from sitegen.model.run import Run, Scope
from sitegen.support.errors import SitegenError


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND")
@click.option("-o", "--output", type=PATH, help="Also write the report here.")
@click.option("--open", "open_after", is_flag=True, help="Write the report, and open it in a browser.")
@click.option("--results", multiple=True, metavar="GLOB", help="The result files of an unsupported test runner.")
@click.option("--covers", is_flag=True, help="Record which code the tests run, for `review` and for suspects.")
@click.option("--scope", type=click.Choice(["full", "filtered"]), help="Declare whether this is the whole suite.")
@click.option(
    "--mask", multiple=True, metavar="REGEX", help="Mask matches of this pattern, as well as detected secrets."
)
@create_config_option(allowed_defaults=())
def run_command(
    command: Sequence[str],
    output: Path | None,
    open_after: bool,
    results: Sequence[str],
    covers: bool,
    scope: Scope | None,
    mask: Sequence[str],
    config: Config,
) -> int:
    """Run your tests and record the run.

    Supports pytest, Vitest, Jest, Playwright, `node --test` and `go test`, and exits with the command's own code. The
    run goes to .executable-stories/raw-run.json, which `check`, `goal`, `report` and `format` read by default.

    \b
    Examples:
      sitegen run --open -- pytest
      sitegen run -- npm test && sitegen check
      sitegen run --results 'target/surefire-reports/*.xml' -- mvn test
    """
    from sitegen.cli.pages import resolve_report_path
    from sitegen.formats.overwriting import validate_output_paths
    from sitegen.readers.signatures import PAGE
    from sitegen.runners.recorded_run import RAW_RUN_FILE, delete_recorded_run, save_recorded_run
    from sitegen.runners.recording import RecordOptions, record_run

    working_directory, report_path = Path.cwd(), resolve_report_path(output) if output or open_after else None
    if report_path:
        validate_output_paths([(report_path, PAGE)], [RAW_RUN_FILE])
    # The config's masks are applied as the run is read, so that they cannot hide a change from `goal`.
    record_options = RecordOptions(
        list(command),
        working_directory,
        create_read_options(config, mask=mask, use_config_masks=False),
        results,
        covers=covers,
        line_coverage=covers,
        scope=scope,
    )
    record_options.on_wait = partial(
        print_stderr, "sitegen: waiting for another run that writes to the same --results."
    )
    delete_recorded_run(working_directory)
    recording = record_run(record_options)
    run, process_result = recording.run, recording.process_result
    try:
        if (run_file := save_recorded_run(run, recording.coverage, working_directory)) != RAW_RUN_FILE:
            print_warnings(
                [
                    f"Another run finished during this one, and stays in {RAW_RUN_FILE}: it failed, is full, or "
                    f"started later."
                ]
            )
        print_warnings(run.warnings)
        print_masked_count(run.masked)
        _report_results(run, run_file, config, report_path, open_after)
    except SitegenError as error:
        print_stderr(f"Error: {error}")
        return process_result.exit_code or error.code
    return process_result.exit_code or 0


def _report_results(run: Run, run_file: Path, config: Config, report_path: Path | None, open_after: bool) -> None:
    from sitegen.api.page_results import create_load_options
    from sitegen.api.pipeline import load_results
    from sitegen.cli.pages import open_in_browser
    from sitegen.formats.settings import create_output_options
    from sitegen.queries.failures import get_failure
    from sitegen.render.outputs import OUTPUTS
    from sitegen.support.files import write_file_atomically

    options = create_output_options(config)
    # The config's masks are applied by reading the run again.
    results = load_results(
        [run_file] if config.mask else run,
        replace(create_load_options(options), read_options=create_read_options(config)),
    )
    run, verdict = results.run, results.evaluator.verdict
    extra_warnings = [
        warning.message
        for warning in verdict.warnings
        if warning.short_message not in verdict.message or warning.kind == "filtered"
    ]
    print_stderr("\nsitegen: " + " ".join([verdict.message, *extra_warnings, *verdict.notes]))
    for run_error in [scenario for scenario in run.scenarios if scenario.is_run_error][:5]:
        print_stderr(f"  {run_error.title}: {get_failure(run_error).reason}")
    if report_path:
        write_file_atomically(report_path, OUTPUTS["html"].write_run(run, options))
    print_stderr(
        f"Wrote {report_path} and {run_file}."
        if report_path
        else f"Wrote {run_file}. Next: `sitegen check` or `sitegen report --open`."
    )
    if report_path and open_after:
        open_in_browser(report_path)
