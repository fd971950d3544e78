"""`sitegen review`"""

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from sitegen.api.review import create_review
from sitegen.cli.input_options import add_input_options
from sitegen.cli.inputs import Inputs
from sitegen.cli.options import PATH, baseline_options
from sitegen.cli.output_files import create_output, create_output_decorator, print_outcome, write_outputs
from sitegen.cli.printing import print_stdout
from sitegen.formats import review as formats
from sitegen.formats.artifacts import serialize_json
from sitegen.formats.settings import create_output_options
from sitegen.model.diff import ChangeSet
from sitegen.queries.review.result import ReviewGates
from sitegen.readers.project.branch_changes import read_branch_changes, resolve_commit
from sitegen.readers.project.changed_files import read_changed_files
from sitegen.render.review import render_review_page
from sitegen.support.errors import ExitCode, SitegenError


class _ReviewCommand(click.Command):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """Let --coverage take all the file names that follow it, as the shell expands a glob to several."""
        expanded_arguments: list[str] = []
        for index, argument in enumerate(arguments):
            if argument == "--":
                return super().parse_args(context, expanded_arguments + arguments[index:])
            if expanded_arguments[-2:-1] == ["--coverage"] and not argument.startswith("-"):
                expanded_arguments.append("--coverage")
            expanded_arguments.append(argument)
        return super().parse_args(context, expanded_arguments)


def _reject_code_diff_option(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value:
        raise SitegenError(f"{parameter.opts[0]} is not supported. Use --base-ref, or pass a diff as --changed-files.")


def _expand_globs(patterns: Sequence[str]) -> list[Path]:
    """A pattern that matches nothing is kept, so that reading it reports the missing file."""
    return [Path(path) for pattern in patterns for path in sorted(glob.glob(pattern, recursive=True)) or [pattern]]


def _read_change(changed_files: Path | None, base_ref: str | None, head_ref: str | None) -> ChangeSet:
    if changed_files:
        change = read_changed_files(changed_files)
    elif base_ref:
        change = read_branch_changes(Path(), base_ref)
        if head_ref and resolve_commit(Path(), head_ref) != resolve_commit(Path(), "HEAD"):
            raise SitegenError(f'--head-ref "{head_ref}" is not what is checked out. Check it out, or omit --head-ref.')
    else:
        change = ChangeSet()
    change.base_ref, change.head_ref = base_ref or change.base_ref, head_ref or change.head_ref
    return change


@add_input_options(gate_defaults=("fail-on", "min-evidence", "min-changed-coverage", "output-dir"))
@click.command("review", cls=_ReviewCommand)
@click.option("--base-ref", metavar="REF", help="Review what changed since the merge base with this branch or commit.")
@click.option("--changed-files", type=PATH, help="Or the output of `git diff`, with or without --name-status, or JSON.")
@click.option(
    "--coverage",
    multiple=True,
    metavar="FILE...",
    help="LCOV, Cobertura, JaCoCo, coverage.py JSON, Istanbul JSON or Go profiles.  [default: that of `run --covers`]",
)
@click.option("--fail-on", type=click.Choice(["uncovered", "weak"]), help="Fail if a changed file is this, or worse.")
@click.option(
    "--min-changed-coverage",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="Fail if fewer of the changed lines are verified.",
)
@click.option(
    "--min-evidence", type=click.Choice(["weak", "moderate", "strong"]), help="Fail if a claim that ran has less."
)
@click.option("--github-annotations", is_flag=True, help="Also write GitHub's annotations for lines that never ran.")
@click.option("--head-ref", hidden=True)
@click.option("--code-diff", "--patch", hidden=True, expose_value=False, callback=_reject_code_diff_option)
@click.option("--strict-code-diff", is_flag=True, hidden=True, expose_value=False, callback=_reject_code_diff_option)
@baseline_options
@create_output_decorator("review")
def review_command(inputs: Inputs, changed_files: Path | None, base_ref: str | None, **cli_options: Any) -> int:
    """Show which changed lines the tests ran, and what else in a change needs a person.

    \b
    Examples:
      sitegen run --covers -- pytest && sitegen review --base-ref main
      sitegen review junit.xml --base-ref main --coverage lcov.info --min-changed-coverage 80
    """
    gates = ReviewGates(cli_options["fail_on"], cli_options["min_evidence"], cli_options["min_changed_coverage"])
    coverage_files = _expand_globs(cli_options["coverage"])
    if (gates.fail_on or coverage_files or gates.min_changed_coverage is not None) and not (changed_files or base_ref):
        raise SitegenError("--fail-on and coverage apply to a change. Add --base-ref or --changed-files.")
    change = _read_change(changed_files, base_ref, cli_options["head_ref"])
    results = inputs.load_results(check_code=not changed_files and bool(base_ref))
    baseline = inputs.load_baseline(cli_options["baseline"], cli_options["baseline_dir"], results.run)
    sanitizer = inputs.read_options.create_sanitizer()
    review = inputs.apply_masks(create_review(results, change, Path(), sanitizer, coverage_files, baseline, gates))

    options = create_output_options(inputs.config, title=cli_options["title"] or "Evidence review")
    outputs = [
        create_output(cli_options, ".md", lambda: formats.format_review_markdown(review)),
        create_output(cli_options, ".html", lambda: render_review_page(review, options, sanitizer.sanitize_output)),
        create_output(cli_options, ".review.json", lambda: serialize_json(formats.serialize_review(review)).decode()),
    ]
    if cli_options["github_annotations"]:
        outputs.append(
            create_output(cli_options, ".github-annotations.txt", lambda: formats.format_annotations(review))
        )
    baseline_file = None if cli_options["baseline"] == "auto" else cli_options["baseline"]
    print_stdout("\n".join(write_outputs(outputs, [*inputs.files, changed_files, baseline_file, *coverage_files])))
    print_outcome(formats.format_review_text(review), review.verdict.warning_messages, review.gate_failures)
    return ExitCode.GATE if review.gate_failures else ExitCode.OK
