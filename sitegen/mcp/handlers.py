"""The handlers of the MCP tools."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeIs

from sitegen.formats import comparison
from sitegen.formats.gate_json import serialize_goal
from sitegen.mcp.batch_runs import (
    get_repeat_count,
    run_batch,
    run_named_scenario,
)
from sitegen.mcp.project import Project
from sitegen.mcp.run_tools import run_suite
from sitegen.mcp.tool_results import (
    BackgroundRunResult,
    BehaviorDiffResult,
    BehaviorManifestResult,
    CheckToolResult,
    ConcurrentScenariosResult,
    DeploymentStatusResult,
    FeatureSummaryResult,
    LoopStatusResult,
    NotFoundResult,
    RunChangedResult,
    RunScenarioErrorResult,
    RunScenarioResult,
    RunScenariosResult,
    RunSuiteResult,
    ScenarioHistoryResult,
    ScenarioIndexResult,
    ScenarioListResult,
    ScenarioResult,
    ScenarioTraceResult,
    SlowestResult,
    SpanListResult,
    SprintListResult,
    SprintResult,
    SuiteHistoryResult,
    ToolResult,
    TrajectoryResult,
    TriageToolResult,
)
from sitegen.model.run import Run, Scenario
from sitegen.queries import index, timing_tools
from sitegen.queries.cause_tools import create_check_answer, create_triage_answer, summarize_causes
from sitegen.queries.check import Budgets, CheckResult, evaluate_check
from sitegen.queries.compare import Gates, compare_runs
from sitegen.queries.goal import Goal, evaluate_goal
from sitegen.queries.tool_arguments import ReportPathKey, ToolArguments
from sitegen.queries.tool_results import BehaviorDiff, Provenance, ScenarioHistory, ToolError, Trajectory
from sitegen.queries.tools import InvalidInputError, ReadTools, create_provenance, paginate_items
from sitegen.queries.trajectory import list_titles
from sitegen.readers.project.checkout import create_file_reader
from sitegen.readers.sanitization.gate_masks import create_masked_copy
from sitegen.store import ledger, trajectory

MAX_LIST_LENGTH, MAX_OUTPUT_TAIL_LENGTH = 50, 500


def _load_read_tools(project: Project, arguments: ToolArguments, key: ReportPathKey = "reportPath") -> ReadTools:
    return project.load_read_tools(project.resolve_report_path(arguments, key))


def _get_run_metadata(project: Project, run: Run) -> Provenance:
    evaluator = project.get_evaluator(run)
    return {**create_provenance(evaluator), "ran": evaluator.provenance}


def _is_error(result: Mapping[str, object]) -> TypeIs[ToolError]:
    return "error" in result


def _is_scenario_history(result: Mapping[str, object]) -> TypeIs[ScenarioHistory]:
    return "scenario" in result


def _evaluate_check(project: Project, arguments: ToolArguments) -> CheckResult:
    results = project.load_for_gate(project.resolve_report_path(arguments))
    if project.config.mask:  # The gate's run is then not the cached one, which is already diagnosed.
        project.diagnose_run(results.run)
    check = evaluate_check(results.evaluator, project.baseline, Budgets(), project.waivers)
    return create_masked_copy(check, project.config.mask)


def _check_results(project: Project, arguments: ToolArguments) -> CheckToolResult:
    answer = create_check_answer(_evaluate_check(project, arguments))
    return {"run": _get_run_metadata(project, _load_read_tools(project, arguments).run), **answer}


def _triage_failures(project: Project, arguments: ToolArguments) -> TriageToolResult:
    answer = create_triage_answer(_evaluate_check(project, arguments), arguments)
    return {"run": _get_run_metadata(project, _load_read_tools(project, arguments).run), **answer}


def _list_scenarios(project: Project, arguments: ToolArguments) -> ScenarioListResult:
    tools = _load_read_tools(project, arguments)
    return {"run": _get_run_metadata(project, tools.run), **tools.list_scenarios(arguments)}


def _get_failing_scenarios(project: Project, arguments: ToolArguments) -> ScenarioListResult:
    tools = _load_read_tools(project, arguments)
    return {"run": _get_run_metadata(project, tools.run), **tools.get_failing_scenarios(arguments)}


def _get_scenarios_for_paths(project: Project, arguments: ToolArguments) -> ScenarioListResult:
    tools = _load_read_tools(project, arguments)
    return {"run": _get_run_metadata(project, tools.run), **tools.get_scenarios_for_paths(arguments)}


def _get_feature_summary(project: Project, arguments: ToolArguments) -> FeatureSummaryResult:
    tools = _load_read_tools(project, arguments)
    return {"run": _get_run_metadata(project, tools.run), **tools.get_feature_summary(arguments)}


def _get_scenario(project: Project, arguments: ToolArguments) -> ScenarioResult | NotFoundResult:
    tools = _load_read_tools(project, arguments)
    result, metadata = tools.get_scenario(arguments), _get_run_metadata(project, tools.run)
    return NotFoundResult(run=metadata, **result) if _is_error(result) else ScenarioResult(run=metadata, **result)


def _get_history(
    project: Project, arguments: ToolArguments
) -> SuiteHistoryResult | ScenarioHistoryResult | NotFoundResult:
    tools = _load_read_tools(project, arguments)
    result, metadata = tools.get_history(arguments), _get_run_metadata(project, tools.run)
    if _is_error(result):
        return NotFoundResult(run=metadata, **result)
    if _is_scenario_history(result):
        return ScenarioHistoryResult(run=metadata, **result)
    return SuiteHistoryResult(run=metadata, **result)


def _get_scenario_trace(project: Project, arguments: ToolArguments) -> ScenarioTraceResult | NotFoundResult:
    tools = _load_read_tools(project, arguments)
    scenario, metadata = tools.resolve_scenario(arguments["idOrTitle"]), _get_run_metadata(project, tools.run)
    if not isinstance(scenario, Scenario):
        return NotFoundResult(run=metadata, **scenario)
    return ScenarioTraceResult(run=metadata, **timing_tools.get_scenario_trace(scenario, arguments))


def _find_spans(project: Project, arguments: ToolArguments) -> SpanListResult:
    run = _load_read_tools(project, arguments).run
    return {"run": _get_run_metadata(project, run), **timing_tools.find_spans(run, arguments)}


def _get_slowest(project: Project, arguments: ToolArguments) -> SlowestResult:
    run = _load_read_tools(project, arguments).run
    return {"run": _get_run_metadata(project, run), **timing_tools.get_slowest(run, arguments)}


def _get_concurrent_scenarios(project: Project, arguments: ToolArguments) -> ConcurrentScenariosResult | NotFoundResult:
    tools = _load_read_tools(project, arguments)
    scenario, metadata = tools.resolve_scenario(arguments["idOrTitle"]), _get_run_metadata(project, tools.run)
    result = (
        timing_tools.get_concurrent_scenarios(tools.run, scenario, arguments)
        if isinstance(scenario, Scenario)
        else scenario
    )
    return (
        NotFoundResult(run=metadata, **result)
        if _is_error(result)
        else ConcurrentScenariosResult(run=metadata, **result)
    )


def _list_sprints(project: Project, arguments: ToolArguments) -> SprintListResult:
    tools = project.load_sprint_tools(project.resolve_report_path(arguments))
    return {"run": _get_run_metadata(project, tools.run), **tools.list_sprints(arguments)}


def _get_sprint(project: Project, arguments: ToolArguments) -> SprintResult | NotFoundResult:
    tools = project.load_sprint_tools(project.resolve_report_path(arguments))
    result, metadata = tools.get_sprint(arguments), _get_run_metadata(project, tools.run)
    return NotFoundResult(run=metadata, **result) if _is_error(result) else SprintResult(run=metadata, **result)


def get_scenario_index(project: Project, arguments: ToolArguments) -> ScenarioIndexResult:
    run = _load_read_tools(project, arguments).run
    feature_scenarios = list(run.iter_feature_scenarios())
    page, next_offset = paginate_items(feature_scenarios, arguments)
    return {
        "run": _get_run_metadata(project, run),
        **index.create_index_header(run),
        "total": len(feature_scenarios),
        "scenarios": [index.create_scenario_item(feature, scenario) for feature, scenario in page],
        "nextOffset": next_offset,
    }


def get_behavior_manifest(project: Project, arguments: ToolArguments) -> BehaviorManifestResult:
    run = _load_read_tools(project, arguments).run
    manifest = index.create_behavior_manifest(run)
    page, next_offset = paginate_items(manifest["debugger"], arguments)
    return {
        "run": _get_run_metadata(project, run),
        **manifest,
        "debugger": page,
        "total": len(manifest["debugger"]),
        "nextOffset": next_offset,
    }


def compute_behavior_diff(project: Project, arguments: ToolArguments) -> tuple[Run, BehaviorDiff]:
    """Return the current run and its diff against the baseline."""
    current = _load_read_tools(project, arguments, "currentReportPath").run
    baseline = _load_read_tools(project, arguments, "baselineReportPath").run
    return current, comparison.create_behavior_diff(compare_runs(baseline, project.get_evaluator(current), Gates()))


def get_behavior_diff(project: Project, arguments: ToolArguments) -> BehaviorDiffResult:
    current, diff = compute_behavior_diff(project, arguments)
    items = sorted(diff["scenarios"], key=lambda item: (item["kind"] == "unchanged", item["kind"] != "regressed"))
    page, next_offset = paginate_items(items, arguments)
    return {
        "run": _get_run_metadata(project, current),
        **diff,
        "scenarios": page,
        "total": len(items),
        "nextOffset": next_offset,
    }


def _update_trajectory(project: Project, run: Run, *, reset: bool = False) -> Trajectory:
    return trajectory.record_trajectory_run(project.root / ".executable-stories/trajectory.json", run, reset=reset)


def get_trajectory(project: Project, arguments: ToolArguments) -> TrajectoryResult:
    run = _load_read_tools(project, arguments).run
    progress = _update_trajectory(project, run, reset=arguments.get("reset", False))
    return {"run": _get_run_metadata(project, run), **progress}


def get_loop_status(project: Project, arguments: ToolArguments) -> LoopStatusResult:
    results = project.load_for_gate(project.resolve_report_path(arguments))
    run, baseline = results.run, project.baseline
    if baseline and (conflicting_keys := [key for key in ("baselineReportPath", "allowChanged") if arguments.get(key)]):
        raise InvalidInputError(f"{conflicting_keys[0]} cannot be given, since the server was started with a baseline")
    if arguments.get("baselineReportPath"):
        baseline = project.load_unmasked_run(project.resolve_report_path(arguments, "baselineReportPath"))
    goal = Goal(
        arguments.get("requireTags", ()),
        arguments.get("requireTickets", ()),
        arguments.get("requireScenarios", ()),
        no_regressions=True,
        allow_changed=[*project.allow_changed, *arguments.get("allowChanged", ())],
        waivers=project.waivers,
        read_file=create_file_reader(run, project.root),
    )
    outcome = evaluate_goal(goal, results.evaluator, baseline)
    failures = [scenario for scenario in run.scenarios if scenario.status == "failed"]
    masked_outcome, masked_failures = create_masked_copy((outcome, failures), project.config.mask)
    masked_run = _load_read_tools(project, arguments).run
    progress = _update_trajectory(project, masked_run)
    return {
        "run": _get_run_metadata(project, masked_run),
        "done": outcome.is_met,
        "failing": list_titles(masked_failures),
        "failingCount": len(masked_failures),
        "regressed": None if masked_outcome.regressions is None else list_titles(masked_outcome.regressions),
        "regressedCount": len(masked_outcome.regressions or ()),
        "trajectory": progress,
        "goal": _truncate_lists(serialize_goal(masked_outcome)),
    }


def _truncate_lists(value: object) -> Any:
    if isinstance(value, list):
        items = list(map(_truncate_lists, value[:MAX_LIST_LENGTH]))
        return [*items, f"… and {len(value) - MAX_LIST_LENGTH} more"] if len(value) > MAX_LIST_LENGTH else items
    return {key: _truncate_lists(item) for key, item in value.items()} if isinstance(value, dict) else value


def _resolve_ledger_path(project: Project, arguments: ToolArguments) -> Path:
    return project.resolve_path(arguments.get("ledgerPath") or str(ledger.DEFAULT_LEDGER_PATH), "ledgerPath")


def _remove_scenario_names(*deployments: ledger.Deployment | None) -> None:
    """Delete `scenarioNames` from `deployments`, since it would use too much of an agent's context window."""
    for deployment in filter(None, deployments):
        deployment.pop("scenarioNames", None)


def get_deployment_status(project: Project, arguments: ToolArguments) -> DeploymentStatusResult:
    path = _resolve_ledger_path(project, arguments)
    environments = ledger.read_environments(path)
    for environment in environments.values():
        _remove_scenario_names(environment["latest"], environment.get("previousDeployment"))
    return {"environments": environments, "ledgerPath": path.relative_to(project.root.resolve()).as_posix()}


def get_environment_drift(project: Project, arguments: ToolArguments) -> ledger.Drift:
    drift = ledger.compute_drift(_resolve_ledger_path(project, arguments), arguments["envA"], arguments["envB"])
    _remove_scenario_names(drift["aEntry"], drift["bEntry"])
    return drift


def run_one_scenario(project: Project, arguments: ToolArguments) -> RunScenarioResult | RunScenarioErrorResult:
    outcome = run_named_scenario(arguments["idOrTitle"], project, arguments)
    metadata = _get_run_metadata(project, _load_read_tools(project, arguments).run)
    if _is_error(outcome):
        return RunScenarioErrorResult(run=metadata, **outcome)
    return RunScenarioResult(run=metadata, **outcome)


def _run_batch(project: Project, arguments: ToolArguments) -> RunScenariosResult:
    outcome = run_batch(project, arguments)
    run = _load_read_tools(project, arguments).run
    return {"run": _get_run_metadata(project, run), **summarize_causes(run), **outcome}


def run_scenarios(project: Project, arguments: ToolArguments) -> RunScenariosResult | BackgroundRunResult:
    if arguments.keys().isdisjoint(("idsOrTitles", "files", "titles")):
        raise InvalidInputError("missing required: idsOrTitles, files or titles")
    if not arguments.get("background"):
        return _run_batch(project, arguments)
    get_repeat_count(arguments)  # Reject an invalid count now, and not in the result.
    return project.background_runs.start_run(
        lambda cancel_event: _run_batch(replace(project, cancelled=cancel_event), arguments)
    )


def get_run(project: Project, arguments: ToolArguments) -> BackgroundRunResult:
    return project.background_runs.get_run(arguments["runId"])


def cancel_run(project: Project, arguments: ToolArguments) -> BackgroundRunResult:
    return project.background_runs.cancel_run(arguments["runId"])


def run_changed_scenarios(project: Project, arguments: ToolArguments) -> RunChangedResult:
    paths = arguments["paths"]
    scenario_ids = [
        scenario.id for scenario in _load_read_tools(project, arguments).lookup.find_covering_scenarios(paths)
    ]
    result = _run_batch(project, {**arguments, "idsOrTitles": scenario_ids})
    return {**result, "paths": paths, "matched": len(scenario_ids)}


def run_whole_suite(project: Project, arguments: ToolArguments) -> RunSuiteResult:
    outcome = run_suite(project, covers=arguments.get("covers", False))
    run = project.load_read_tools(None).run
    failures = [scenario for scenario in run.scenarios if scenario.status == "failed"]
    if outcome["ok"] or (failures and not any(scenario.is_run_error for scenario in failures)):
        outcome["stdout"], outcome["stderr"] = (
            text[-MAX_OUTPUT_TAIL_LENGTH:] for text in (outcome["stdout"], outcome["stderr"])
        )
    metadata = _get_run_metadata(project, run)
    return {"run": metadata, "ok": outcome["ok"], **summarize_causes(run), "failing": list_titles(failures), **outcome}


SHARED_HANDLERS: dict[str, Callable[[Project, ToolArguments], ToolResult]] = {
    "check": _check_results,
    "triage": _triage_failures,
    "list_scenarios": _list_scenarios,
    "get_scenario": _get_scenario,
    "get_failing_scenarios": _get_failing_scenarios,
    "get_scenarios_for_paths": _get_scenarios_for_paths,
    "get_feature_summary": _get_feature_summary,
    "get_history": _get_history,
    "get_scenario_trace": _get_scenario_trace,
    "find_spans": _find_spans,
    "get_slowest": _get_slowest,
    "get_concurrent_scenarios": _get_concurrent_scenarios,
    "list_sprints": _list_sprints,
    "get_sprint": _get_sprint,
}
"""The tools that a page offers too."""
