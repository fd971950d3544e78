"""`sitegen report`"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sitegen.api.page_results import compare_with_earlier_runs, create_load_options
from sitegen.api.pipeline import load_results
from sitegen.cli.input_options import add_input_options
from sitegen.cli.inputs import Inputs
from sitegen.cli.options import PATH, baseline_options
from sitegen.cli.pages import create_page_options, load_sprints, open_in_browser, page_options, resolve_report_path
from sitegen.cli.printing import print_stderr, print_stdout
from sitegen.formats.overwriting import validate_output_paths
from sitegen.model.run import Run
from sitegen.readers import DEFAULT_INPUTS
from sitegen.readers.signatures import PAGE
from sitegen.render.outputs import OUTPUTS
from sitegen.support.files import write_file_atomically


@add_input_options(media=True)
@click.command("report")
@click.option("-o", "--output", type=PATH, help="Where to write the page.  [default: report.html]")
@page_options
@baseline_options
def report_command(
    inputs: Inputs,
    output: Path | None,
    open_after: bool,
    baseline: str | None,
    baseline_dir: Path | None,
    history_file: Path | None,
    max_history_runs: int | None,
    **cli_options: Any,
) -> None:
    """Write one self-contained, interactive page.

    INPUT is any result file, glob or directory; its format is detected from its content. Several are merged as shards.

    \b
    Examples:
      sitegen report .executable-stories/raw-run.json --open
      sitegen report 'shards/*.xml' --expect-shards 4 -o site/index.html
      sitegen report --sprints .nanostack
    """
    output = resolve_report_path(output)
    only_sprints = cli_options["sprints"] and not inputs.paths and not any(map(os.path.exists, DEFAULT_INPUTS))
    sprints, options = load_sprints(inputs, cli_options), create_page_options(inputs, cli_options)
    load_options = replace(
        create_load_options(options, Path.cwd()), add_ci_metadata=not only_sprints, selection=inputs.selection
    )
    run = load_results(Run.create_empty() if only_sprints else inputs.read_run(), load_options).run
    # A sitegen report may be both the input and the output.
    input_paths = () if only_sprints or run.origin == "report" else inputs.files
    validate_output_paths([(output, PAGE)], [*input_paths, history_file, None if baseline == "auto" else baseline])
    options = replace(options, baseline=inputs.load_baseline(baseline, baseline_dir, run))
    max_history_runs = max_history_runs or inputs.config.max_history_runs
    options = compare_with_earlier_runs(run, options, inputs.read_options, history_file, max_history_runs, save=True)
    if sprints:
        from sitegen.queries.sprints import create_sprint_views

        options = replace(options, sprints=create_sprint_views(sprints, run, options.repository))
    write_file_atomically(output, OUTPUTS["html"].write_run(run, options))
    if not only_sprints:
        verdict = options.create_evaluator(run).verdict
        print_stderr(" ".join([verdict.message, *verdict.warning_messages]))
    print_stdout(output)
    if open_after:
        open_in_browser(output)
