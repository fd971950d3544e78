"""The contract's read-only HTTP routes, with the contract's response schemas."""

from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response

from sitegen.formats.artifacts import serialize_json
from sitegen.mcp.handlers import compute_behavior_diff
from sitegen.mcp.project import Project
from sitegen.mcp.tools import Tool, create_tools, relativize_path_arguments
from sitegen.model.run import Json, Scenario
from sitegen.model.story_report import serialize_feature
from sitegen.queries import index
from sitegen.queries.tool_results import IndexedScenario
from sitegen.queries.tools import InvalidInputError, validate_arguments
from sitegen.support import loopback
from sitegen.support.errors import MissingFileError, SitegenError

_LIST_PARAMETERS = {
    "status": "statuses",
    "tag": "tags",
    "ticket": "tickets",
    "sourceFile": "sourceFiles",
    "path": "paths",
}
_STRING_PARAMETERS = {
    "reportPath": "reportPath",
    "baseline": "baselineReportPath",
    "current": "currentReportPath",
    "search": "search",
}
_TOOL_NAMES_BY_ROUTE = {
    "/scenarios": "list_scenarios",
    "/scenarios/failing": "get_failing_scenarios",
    "/scenarios/covering": "get_scenarios_for_paths",
    "/features": "get_feature_summary",
    "/scenario-index": "get_scenario_index",
    "/manifest": "get_behavior_manifest",
    "/diff": "get_behavior_diff",
    "/trajectory": "get_trajectory",
    "/loop-status": "get_loop_status",
}


def _handle_route(project: Project, tools: dict[str, Tool], route: str, raw_arguments: Json) -> object:
    """Return the response body for `route`, or None if the route or the scenario does not exist."""
    if route == "/health":
        return {"ok": True, "name": "executable-stories-mcp"}
    if route not in _TOOL_NAMES_BY_ROUTE and not route.startswith("/scenarios/"):
        return None
    tool = tools[_TOOL_NAMES_BY_ROUTE.get(route, "get_failing_scenarios")]
    raw_arguments, properties = (
        {"currentReportPath": raw_arguments.get("reportPath")} | raw_arguments,
        tool.schema["properties"],
    )
    arguments = validate_arguments(
        tool.schema, {key: value for key, value in raw_arguments.items() if key in properties}
    )
    arguments = relativize_path_arguments(project, arguments)
    if route == "/diff":
        return compute_behavior_diff(project, arguments)[1]
    if route in ("/trajectory", "/loop-status"):
        return {key: value for key, value in tool.handler(project, arguments).items() if key != "run"}
    read_tools = project.load_read_tools(project.resolve_report_path(arguments))
    run = read_tools.run

    def create_index_items(scenarios: list[Scenario]) -> list[IndexedScenario]:
        requested_ids = {scenario.id for scenario in scenarios}
        return [
            index.create_scenario_item(feature, scenario)
            for feature, scenario in run.iter_feature_scenarios()
            if scenario.id in requested_ids
        ]

    handlers: dict[str, Callable[[], object]] = {
        "/scenarios": lambda: create_index_items(read_tools.filter_scenarios(arguments)),
        "/scenarios/failing": lambda: create_index_items(read_tools.filter_scenarios({"statuses": ["failed"]})),
        "/scenarios/covering": lambda: create_index_items(
            read_tools.lookup.find_covering_scenarios(arguments["paths"])
        ),
        "/features": lambda: index.summarize_features(run),
        "/scenario-index": lambda: index.create_scenario_index(run),
        "/manifest": lambda: index.create_behavior_manifest(run),
    }
    if route in handlers:
        return handlers[route]()
    for scenario in read_tools.lookup.find_by_name(route.removeprefix("/scenarios/"))[:1]:
        feature = serialize_feature(
            run, next(feature for feature, candidate in run.iter_feature_scenarios() if candidate is scenario)
        )
        return {
            "feature": feature,
            "scenario": next(item for item in feature["scenarios"] if item["id"] == scenario.id),
        }
    return None


def serve_http(project: Project, port: int, announce_url: Callable[[str], None]) -> None:
    tools = create_tools(project)

    async def handle_request(request: Request) -> Response:
        query = request.query_params
        raw_arguments: Json = {name: query.getlist(key) for key, name in _LIST_PARAMETERS.items() if key in query}
        raw_arguments |= {name: query[key] for key, name in _STRING_PARAMETERS.items() if key in query} | {
            "reset": query.get("reset") == "true"
        }
        try:
            result = _handle_route(project, tools, request.scope["path"], raw_arguments)
            status, body = (404, {"error": "Not found."}) if result is None else (200, result)
        except (InvalidInputError, SitegenError) as error:
            status, body = 404 if isinstance(error, MissingFileError) else 400, {"error": str(error)}
        return Response(serialize_json(body, minify=True), status, media_type="application/json")

    listener, url = loopback.create_listener(port)
    announce_url(url)
    loopback.create_server(handle_request).run([listener])
