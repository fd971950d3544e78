"""The page options that `report`, `format` and `watch` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sitegen.cli.inputs import Inputs
from sitegen.cli.options import PATH, compose_decorators
from sitegen.cli.printing import print_masked_count, print_warnings
from sitegen.formats.options import Options
from sitegen.formats.settings import create_output_options

if TYPE_CHECKING:
    from sitegen.model.sprint import Sprint

page_options = compose_decorators(
    click.option("--title", "--html-title", "title", help="The page's title.  [default: Test Results]"),
    click.option("--open", "open_after", is_flag=True, help="Open the page in a browser."),
    click.option(
        "--ticket-url-template", "ticket_url", metavar="URL", help="Link tickets; {ticket} stands for the id."
    ),
    click.option(
        "--source-url-template", "source_url", metavar="URL", help="Link tests, with {path}, {line} and {commit}."
    ),
    click.option("--trace-url-template", "trace_url", metavar="URL", help="Link traces; {traceId} stands for the id."),
    click.option("--permalink-base-url", metavar="URL", hidden=True),
    click.option("--history-file", type=PATH, help="Record this run here, and show trends from it."),
    click.option(
        "--max-history-runs",
        type=click.IntRange(1),
        metavar="N",
        help="How many runs the history keeps.  [default: 30, or as many as it has]",
    ),
    click.option("--sprints", type=PATH, help="A store of sprint artifacts to show beside the results."),
    click.option("--security-details", is_flag=True, help="Publish the details of unfixed security findings."),
    click.option(
        "--stale-after-days",
        "--html-stale-after-days",
        "stale_after_days",
        type=click.FloatRange(0, 1e6),
        metavar="DAYS",
        help="0 turns the warning off.  [default: 7]",
    ),
    click.option(
        "--media-budget-mb", type=click.FloatRange(0), metavar="MB", help="How much media a page holds.  [default: 20]"
    ),
    click.option("--theme", metavar="NAME", help="default or terminal."),
    click.option("--language", metavar="CODE", help="de, es, fr, ja, pt-BR or zh.  [default: en]"),
    click.option("--no-island", is_flag=True, help="Ship no script."),
    click.option(
        "--origin-trial-token", metavar="TOKEN", help="Lets a published page use WebMCP without a browser flag."
    ),
    click.option("--html-no-mermaid", is_flag=True, hidden=True),
    click.option("--html-no-syntax-highlighting", is_flag=True, hidden=True),
)


def create_page_options(inputs: Inputs, cli_options: dict[str, Any]) -> Options:
    """Build output options from `cli_options`, after the command has removed its own entries."""
    if base_url := cli_options.pop("permalink_base_url"):
        cli_options["source_url"] = cli_options["source_url"] or base_url.rstrip("/") + "/{path}#L{line}"
    negated_flags = {"island": "no_island", "mermaid": "html_no_mermaid", "highlight": "html_no_syntax_highlighting"}
    cli_options |= {name: not cli_options.pop(flag) for name, flag in negated_flags.items()}
    options = create_output_options(inputs.config, known_issues=inputs.known_issues, **cli_options)
    if options.look.language != "en":
        from sitegen.render.theme import Theme

        print_warnings(Theme(options.look).find_language_warnings())
    return options


def load_sprints(inputs: Inputs, cli_options: dict[str, Any]) -> Sequence[Sprint]:
    sprints_directory, security_details = cli_options.pop("sprints"), cli_options.pop("security_details")
    if not sprints_directory:
        return ()
    from sitegen.readers.sprints.store import format_store_errors, read_sprints

    store = read_sprints(
        sprints_directory, inputs.read_options, security_details=security_details or inputs.config.security_details
    )
    print_warnings(format_store_errors(sprints_directory, store))
    if not store.sprints:
        print_warnings([f"{sprints_directory}: contains no sprint artifacts."])
    print_masked_count(store.masked_count)
    return store.sprints


def resolve_report_path(output_path: Path | None) -> Path:
    return (output_path or Path()) / "report.html" if not output_path or output_path.is_dir() else output_path


def open_in_browser(path: Path) -> None:
    import webbrowser

    if not webbrowser.open(path.resolve().as_uri()):
        print_warnings([f"No browser could be started. Open {path} yourself."])
