"""Every command. A command's module is imported only when the command runs, or when help is shown."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import click


class CommandEntry(NamedTuple):
    help_heading: str
    load_commands: Callable[[], Sequence[click.Command]]
    """Imports the command's module and returns all of its commands."""


def _load_run_commands() -> Sequence[click.Command]:
    from sitegen.cli.run import run_command

    return [run_command]


def _load_report_commands() -> Sequence[click.Command]:
    from sitegen.cli.report import report_command

    return [report_command]


def _load_format_commands() -> Sequence[click.Command]:
    from sitegen.cli.format import format_command, watch_command

    return [format_command, watch_command]


def _load_inspect_commands() -> Sequence[click.Command]:
    from sitegen.cli.inspect import completion_command, list_command, runs_command, schema_command, validate_command

    return [list_command, validate_command, runs_command, schema_command, completion_command]


def _load_site_commands() -> Sequence[click.Command]:
    from sitegen.cli.site import build_command, check_explainers_command, init_command, serve_command

    return [init_command, build_command, serve_command, check_explainers_command]


def _load_gate_commands() -> Sequence[click.Command]:
    from sitegen.cli.gates import check_command, goal_command, triage_command

    return [check_command, triage_command, goal_command]


def _load_mcp_commands() -> Sequence[click.Command]:
    from sitegen.cli.mcp import mcp_command

    return [mcp_command]


def _load_releases_commands() -> Sequence[click.Command]:
    from sitegen.cli.releases import compare_command, gate_release_command

    return [compare_command, gate_release_command]


def _load_review_commands() -> Sequence[click.Command]:
    from sitegen.cli.review import review_command

    return [review_command]


def _load_deploy_commands() -> Sequence[click.Command]:
    from sitegen.cli.deploy import deploy_command

    return [deploy_command]


COMMANDS = {
    "run": CommandEntry("Reports", _load_run_commands),
    "report": CommandEntry("Reports", _load_report_commands),
    "format": CommandEntry("Reports", _load_format_commands),
    "watch": CommandEntry("Reports", _load_format_commands),
    "list": CommandEntry("Reports", _load_inspect_commands),
    "validate": CommandEntry("Reports", _load_inspect_commands),
    "init": CommandEntry("The docs site", _load_site_commands),
    "build": CommandEntry("The docs site", _load_site_commands),
    "serve": CommandEntry("The docs site", _load_site_commands),
    "check-explainers": CommandEntry("The docs site", _load_site_commands),
    "check": CommandEntry("Agent loops", _load_gate_commands),
    "triage": CommandEntry("Agent loops", _load_gate_commands),
    "goal": CommandEntry("Agent loops", _load_gate_commands),
    "mcp": CommandEntry("Agent loops", _load_mcp_commands),
    "compare": CommandEntry("Releases", _load_releases_commands),
    "gate-release": CommandEntry("Releases", _load_releases_commands),
    "review": CommandEntry("Releases", _load_review_commands),
    "deploy": CommandEntry("Releases", _load_deploy_commands),
    "runs": CommandEntry("Housekeeping", _load_inspect_commands),
    "schema": CommandEntry("Housekeeping", _load_inspect_commands),
    "completion": CommandEntry("Housekeeping", _load_inspect_commands),
}
