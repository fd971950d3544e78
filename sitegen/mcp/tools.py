"""The definitions of the MCP tools."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sitegen import queries
from sitegen.mcp import handlers
from sitegen.mcp.batch_runs import (
    DEFAULT_REPEAT_UNTIL_COUNT,
    MAX_REPEAT_COUNT,
    MAX_TARGET_COUNT,
)
from sitegen.mcp.project import Project
from sitegen.mcp.review_tool import get_uncovered_changes
from sitegen.mcp.tool_results import (
    CallError,
    ToolResult,
)
from sitegen.model.run import Json, Run
from sitegen.queries.tool_arguments import InputSchema, PropertySchema, ToolArguments
from sitegen.queries.tools import InvalidInputError, validate_arguments
from sitegen.runners.registry import RUNNERS
from sitegen.support.errors import SitegenError
from sitegen.support.files import read_json

_SHARED_DEFINITIONS: Json = read_json(Path(queries.__file__).with_name("tools.json"))

type Handler = Callable[[Project, ToolArguments], ToolResult]


class Tool(NamedTuple):
    title: str
    description: str
    schema: InputSchema
    handler: Handler
    is_read_only: bool = True
    runs_tests: bool = False


def _create_string_schema(description: str) -> PropertySchema:
    return {"type": "string", "description": description}


def _create_string_list_schema(description: str) -> PropertySchema:
    return {"type": "array", "items": {"type": "string"}, "description": description}


def _create_boolean_schema(description: str) -> PropertySchema:
    return {"type": "boolean", "description": description}


def _create_input_schema(properties: dict[str, PropertySchema], *required: str) -> InputSchema:
    schema: InputSchema = {"type": "object", "properties": properties}
    if required:
        schema["required"] = list(required)
    return schema


_REPORT_PROPERTIES = {
    "reportPath": _create_string_schema("The results to read, of any kind. Default: the newest in the project.")
}
_PAGINATION_PROPERTIES = _SHARED_DEFINITIONS["get_failing_scenarios"]["inputSchema"]["properties"]
_BASELINE_PROPERTIES = {"baselineReportPath": _create_string_schema("An earlier run to compare with.")}
_LEDGER_PROPERTIES = {"ledgerPath": _create_string_schema("Default: .executable-stories/deployments.json.")}
_RUN_PROPERTIES: dict[str, PropertySchema] = _REPORT_PROPERTIES | {
    "framework": _create_string_schema("Inferred from the test file if left out.") | {"enum": list(RUNNERS)},
    "cwd": _create_string_schema("The directory to run in, within the project."),
    "rawRunPath": _create_string_schema("Where the story adapter writes. Default: .executable-stories/raw-run.json."),
    "refreshReport": _create_boolean_schema("Merge the new result into the report. Default: true."),
}
_BATCH_PROPERTIES: dict[str, PropertySchema] = {
    "idsOrTitles": _create_string_list_schema("Ids, or titles that one scenario has.") | {"minItems": 1},
    "files": _create_string_list_schema("Test files to run. With `titles`, the files to look in.") | {"minItems": 1},
    "titles": _create_string_list_schema("Run every scenario that has one of these titles.") | {"minItems": 1},
    "repeat": {
        "type": "integer",
        "minimum": 1,
        "description": f"How many times to run them, at most {MAX_REPEAT_COUNT}. "
        f"Default: 1, or {DEFAULT_REPEAT_UNTIL_COUNT} with repeatUntil.",
    },
    "repeatUntil": _create_string_schema("Stop repeating at this result.") | {"enum": ["failure", "pass"]},
    "timeoutSeconds": {"type": "integer", "minimum": 1, "description": "The time limit of each test process."},
    "background": _create_boolean_schema("Return a runId at once, for get_run and cancel_run."),
}
_RUN_ID_PROPERTIES = {"runId": _create_string_schema("The runId that run_scenarios returned.")}
_GOAL_PROPERTIES = {
    "requireTags": _create_string_list_schema(
        "Scenarios with each of these tags must pass. With no requirement, all must."
    ),
    "requireTickets": _create_string_list_schema("Scenarios for each of these tickets must pass."),
    "requireScenarios": _create_string_list_schema("These ids or titles must pass."),
    "allowChanged": _create_string_list_schema("Scenarios, test files or helpers that were meant to change."),
}


def create_tools(project: Project) -> dict[str, Tool]:
    has_sprints = bool(project.load_sprint_views(Run.create_empty()))
    shared_handlers = {
        name: handler for name, handler in handlers.SHARED_HANDLERS.items() if has_sprints or "sprint" not in name
    }
    tools = {}
    for name, handler in shared_handlers.items():
        schema = _SHARED_DEFINITIONS[name]["inputSchema"]
        tools[name] = Tool(
            _SHARED_DEFINITIONS[name]["title"],
            _SHARED_DEFINITIONS[name]["description"],
            schema | {"properties": schema["properties"] | _REPORT_PROPERTIES},
            handler,
        )
    create_run_tool = partial(Tool, is_read_only=False, runs_tests=True)
    return tools | {
        "get_scenario_index": Tool(
            "Get the scenario index",
            "Returns the scenario index artifact, a page at a time.",
            _create_input_schema(_REPORT_PROPERTIES | _PAGINATION_PROPERTIES),
            handlers.get_scenario_index,
        ),
        "get_behavior_manifest": Tool(
            "Get the behavior manifest",
            "Returns source files, tags, doc coverage and, a page at a time, the gaps in the docs.",
            _create_input_schema(_REPORT_PROPERTIES | _PAGINATION_PROPERTIES),
            handlers.get_behavior_manifest,
        ),
        "get_behavior_diff": Tool(
            "Compare two runs",
            "Returns what was added, removed, fixed or regressed since a baseline, regressions first.",
            _create_input_schema(
                _BASELINE_PROPERTIES | {"currentReportPath": _REPORT_PROPERTIES["reportPath"]} | _PAGINATION_PROPERTIES,
                "baselineReportPath",
            ),
            handlers.get_behavior_diff,
        ),
        "get_uncovered_changes": Tool(
            "Get untested changes",
            "Returns the changed lines that no test ran, with uncommitted edits, and the tests and snapshots that "
            "the change edited. `ok` is true only if passing tests ran every changed line and nothing else is in "
            "doubt.",
            _create_input_schema(
                {
                    "baseRef": _create_string_schema("The branch or commit to compare with. Default: the main branch."),
                    "coverage": _create_string_list_schema("Coverage files. Default: that of run_suite with covers."),
                }
                | _REPORT_PROPERTIES
                | _PAGINATION_PROPERTIES
            ),
            get_uncovered_changes,
        ),
        "get_deployment_status": Tool(
            "Get deployments",
            "Returns the latest recorded deployment to each environment.",
            _create_input_schema(_LEDGER_PROPERTIES),
            handlers.get_deployment_status,
        ),
        "get_environment_drift": Tool(
            "Compare environments",
            "Returns the scenarios in which two environments' latest deployments differ.",
            _create_input_schema(
                {"envA": _create_string_schema("One environment."), "envB": _create_string_schema("The other.")}
                | _LEDGER_PROPERTIES,
                "envA",
                "envB",
            ),
            handlers.get_environment_drift,
        ),
        "get_trajectory": Tool(
            "Get progress",
            "Returns what now passes and what regressed since the session's first run and since "
            "the previous one. It records each run that it loads.",
            _create_input_schema(
                _REPORT_PROPERTIES | {"reset": _create_boolean_schema("Start a new session from the current run.")}
            ),
            handlers.get_trajectory,
            is_read_only=False,
        ),
        "get_loop_status": Tool(
            "Is the work done?",
            "Returns the verdict of `sitegen goal`. With a baseline, deleting, skipping "
            "or editing a test does not make it done.",
            _create_input_schema(_REPORT_PROPERTIES | _BASELINE_PROPERTIES | _GOAL_PROPERTIES),
            handlers.get_loop_status,
            is_read_only=False,
        ),
        "run_suite": create_run_tool(
            "Run the whole suite",
            "Runs every test and records the run. Call it after changing code, before get_loop_status.",
            _create_input_schema({"covers": _create_boolean_schema("Record coverage. Default: as in the last run.")}),
            handlers.run_whole_suite,
        ),
        "run_scenario": create_run_tool(
            "Run a scenario",
            "Runs one scenario in its test runner, and merges the result into the "
            "report. `ok` is true only if it ran and passed.",
            _create_input_schema(
                {"idOrTitle": _create_string_schema("A scenario's id, or its exact title.")} | _RUN_PROPERTIES,
                "idOrTitle",
            ),
            handlers.run_one_scenario,
        ),
        "run_scenarios": create_run_tool(
            "Run scenarios",
            f"Runs up to {MAX_TARGET_COUNT} scenarios or test files, one after another. "
            "`ok` is true only if every repetition of each passed.",
            _create_input_schema(_BATCH_PROPERTIES | _RUN_PROPERTIES),
            handlers.run_scenarios,
        ),
        "get_run": Tool(
            "Get a background run",
            "Returns the state of a run that run_scenarios started in the background, and its result once it has "
            "ended.",
            _create_input_schema(_RUN_ID_PROPERTIES, "runId"),
            handlers.get_run,
        ),
        "cancel_run": Tool(
            "Cancel a background run",
            "Stops a run that run_scenarios started in the background.",
            _create_input_schema(_RUN_ID_PROPERTIES, "runId"),
            handlers.cancel_run,
            is_read_only=False,
        ),
        "run_changed": create_run_tool(
            "Run the scenarios for changed code",
            "Runs the scenarios whose `covers` match any of these files.",
            _create_input_schema(
                {"paths": _SHARED_DEFINITIONS["get_scenarios_for_paths"]["inputSchema"]["properties"]["paths"]}
                | _RUN_PROPERTIES,
                "paths",
            ),
            handlers.run_changed_scenarios,
        ),
    }


def relativize_path_arguments(project: Project, arguments: ToolArguments) -> ToolArguments:
    """Return `arguments` with absolute `paths` made relative to the project root, as they are in results."""

    def relativize_path(path: str) -> str:
        real_path = Path(os.path.realpath(path)) if os.path.isabs(path) and "\0" not in path else None
        root = project.root.resolve()
        return real_path.relative_to(root).as_posix() if real_path and real_path.is_relative_to(root) else path

    return arguments | {"paths": list(map(relativize_path, arguments["paths"]))} if "paths" in arguments else arguments


def invoke_tool(project: Project, tool: Tool, raw_arguments: Json) -> tuple[ToolResult | CallError, bool]:
    """Return the tool's result and False, or an error and True if the call is invalid or raises SitegenError."""
    try:
        return tool.handler(
            project, relativize_path_arguments(project, validate_arguments(tool.schema, raw_arguments))
        ), False
    except (InvalidInputError, SitegenError) as error:
        return {"error": str(error)}, True
