"""The output files and the last lines of `compare`, `gate-release` and `review`."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import click

from sitegen.cli.options import (
    PATH,
    Decorator,
    compose_decorators,
)
from sitegen.cli.printing import print_stderr, print_warnings
from sitegen.formats.overwriting import validate_output_paths
from sitegen.readers.signatures import GITHUB_ANNOTATIONS, MARKDOWN, PAGE, REVIEW_JSON
from sitegen.support.files import write_file_atomically
from sitegen.support.text import collapse_whitespace


def create_output_decorator(default_name: str) -> Decorator:
    return compose_decorators(
        click.option("--output-dir", type=PATH, default="reports", show_default=True),
        click.option("--output-name", default=default_name, show_default=True),
        click.option("--output-name-timestamp", is_flag=True, hidden=True),
        click.option("--title", "--html-title", "title", help="The page's title."),
    )


class Output(NamedTuple):
    path: Path
    header_pattern: str
    render: Callable[[], str]


def create_output(cli_options: dict[str, Any], suffix: str, render: Callable[[], str]) -> Output:
    name = cli_options["output_name"]
    if cli_options["output_name_timestamp"]:
        name += f"-{int(time.time())}"
    header_pattern = {".html": PAGE, ".review.json": REVIEW_JSON, ".github-annotations.txt": GITHUB_ANNOTATIONS}.get(
        suffix, MARKDOWN
    )
    return Output(cli_options["output_dir"] / (name + suffix), header_pattern, render)


def write_outputs(outputs: list[Output], input_paths: Iterable[str | Path | None]) -> list[str]:
    validate_output_paths([(output.path, output.header_pattern) for output in outputs], input_paths)
    for output in outputs:
        write_file_atomically(output.path, output.render())
    return [str(output.path) for output in outputs]


def print_outcome(headline: str, warnings: list[str], gate_failures: list[str]) -> None:
    print_stderr(headline)
    print_warnings(list(map(collapse_whitespace, warnings)))
    for failure in gate_failures:
        print_stderr(f"Gate failed: {collapse_whitespace(failure)}")
