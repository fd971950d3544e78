"""`compare` and `gate-release`"""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sitegen.cli.input_options import add_input_options
from sitegen.cli.inputs import Inputs
from sitegen.cli.options import (
    PATH,
    baseline_options,
    compose_decorators,
    create_list_option,
    get_waivers,
    waiver_options,
)
from sitegen.cli.output_files import Output, create_output, create_output_decorator, print_outcome, write_outputs
from sitegen.cli.printing import print_json, print_stdout
from sitegen.formats import comparison as formats
from sitegen.formats.settings import create_output_options
from sitegen.model.run import omit_none_values
from sitegen.queries.cause_summaries import serialize_causes
from sitegen.queries.compare import Gates, compare_runs
from sitegen.queries.tools import serialize_verdict
from sitegen.readers.signatures import MARKDOWN
from sitegen.support.errors import ExitCode, SitegenError
from sitegen.support.text import collapse_whitespace

_SUFFIXES = {"html": ".html", "markdown": ".md", "changelog": ".changelog.md"}


_comparison_options = compose_decorators(
    baseline_options,
    create_list_option("--format", "formats", metavar="NAMES", help="html, markdown, changelog.  [default: html]"),
    click.option("--pr-summary", is_flag=True, help="Print a Markdown digest."),
    click.option("--pr-summary-file", type=PATH, help="Write that digest here."),
    click.option("--json-summary", is_flag=True, help="Print a JSON summary."),
    click.option("--fail-on-regression", is_flag=True),
    click.option("--fail-on-added-failures", is_flag=True),
    click.option("--fail-on-removal", is_flag=True),
    click.option("--fail-on-new", is_flag=True),
    click.option("--max-regressions", type=click.IntRange(0), metavar="N"),
    click.option("--partial", is_flag=True, help="Count files that the current run lacks as not run."),
)
_GATE_DEFAULT_FLAGS = (
    "fail-on-regression",
    "fail-on-added-failures",
    "fail-on-removal",
    "fail-on-new",
    "max-regressions",
    "output-dir",
    "output-name",
    "format",
)


def _run_comparison(inputs: Inputs, cli_options: dict[str, Any], gates: Gates, title: str) -> bool:
    start_time, baseline = time.monotonic(), cli_options["baseline"]
    if not baseline:
        if len(inputs.paths) != 2:
            raise SitegenError("Give two runs, the baseline and then the current one; or give --baseline.")
        baseline, inputs = inputs.paths[0], replace(inputs, paths=inputs.paths[1:])
    format_names = cli_options["formats"] or ["html"]
    if unknown_format := next((name for name in format_names if name not in _SUFFIXES), None):
        raise SitegenError(f'A comparison has no format "{unknown_format}". Choose from {", ".join(_SUFFIXES)}.')
    results = inputs.load_results()
    current_run = results.run
    baseline_run = inputs.load_baseline(baseline, cli_options["baseline_dir"], current_run) or current_run
    enabled_gates = {
        name: cli_options[f"fail_on_{name}"] for name in ("regression", "added_failures", "removal", "new")
    }
    gates = replace(
        gates, max_regressions=cli_options["max_regressions"], partial=cli_options["partial"], **enabled_gates
    )
    inputs.diagnose_run(current_run, baseline_run)
    comparison = inputs.apply_masks(compare_runs(baseline_run, results.evaluator, gates))

    def render_page() -> str:
        from sitegen.render.changes import render_comparison_page

        return render_comparison_page(
            comparison, create_output_options(inputs.config, title=cli_options["title"] or title)
        )

    writers = {
        "html": render_page,
        "markdown": lambda: formats.format_comparison_markdown(comparison),
        "changelog": lambda: formats.format_changelog(comparison),
    }
    outputs = [create_output(cli_options, _SUFFIXES[name], writers[name]) for name in dict.fromkeys(format_names)]
    files = [str(output.path) for output in outputs]
    pr_summary = (
        formats.format_pr_summary(comparison) if cli_options["pr_summary"] or cli_options["pr_summary_file"] else None
    )
    if cli_options["pr_summary_file"]:
        outputs.append(Output(cli_options["pr_summary_file"], MARKDOWN, lambda: pr_summary or ""))
    write_outputs(outputs, [*inputs.files, None if baseline == "auto" else baseline])

    if cli_options["json_summary"]:
        summary = {
            "files": files,
            "baselineFile": baseline,
            "addedFailures": len(comparison.added_failures),
            "diff": formats.count_changes(comparison),
            "causes": serialize_causes(formats.list_new_causes(comparison)),
            "prSummary": pr_summary,
            "verdict": serialize_verdict(comparison.verdict),
            "gateFailures": comparison.gate_failures,
            "durationMs": round((time.monotonic() - start_time) * 1000),
        }
        print_json(omit_none_values(summary))
    else:
        print_stdout("\n".join([*files, f"\n{pr_summary}"] if cli_options["pr_summary"] else files))
    print_outcome(collapse_whitespace(comparison.headline), comparison.warning_messages, comparison.gate_failures)
    return not comparison.gate_failures


@add_input_options(gate_defaults=_GATE_DEFAULT_FLAGS)
@click.command("compare")
@create_output_decorator("compare")
@_comparison_options
def compare_command(inputs: Inputs, **cli_options: Any) -> int:
    """Show what changed between two runs.

    \b
    Example:
      sitegen compare main.json branch.json --format html,changelog --fail-on-regression
    """
    return ExitCode.OK if _run_comparison(inputs, cli_options, Gates(), "Run comparison") else ExitCode.GATE


@add_input_options(gate_defaults=_GATE_DEFAULT_FLAGS)
@click.command("gate-release")
@click.option("--release-policy", type=PATH, help="JSON that lists allowedOmissions and allowedRegressions by id.")
@waiver_options
@create_output_decorator("gate-release")
@_comparison_options
def gate_release_command(inputs: Inputs, release_policy: Path | None, **cli_options: Any) -> int:
    """Check a release candidate. Exits 6 if the gate fails.

    It fails on any scenario that fails, is removed or is newly skipped, unless the policy allows it. It also
    fails if the run is stale, filtered or incomplete, or if a pass asserted nothing.

    \b
    Example:
      sitegen gate-release dev.json candidate.json --release-policy policy.json
    """
    from sitegen.readers.project.release_policy import read_release_policy

    policy = read_release_policy(release_policy)
    gates = Gates(
        release=True,
        waivers=get_waivers(cli_options),
        allowed_omissions=policy["allowedOmissions"] or (),
        allowed_regressions=policy["allowedRegressions"] or (),
    )
    return ExitCode.OK if _run_comparison(inputs, cli_options, gates, "Release gate") else ExitCode.RELEASE_GATE
