"""The read tools that agents call. js/tools/ implements them in the page, and a browser test compares the results."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from sitegen.model.run import Feature, Run, Scenario, Step
from sitegen.queries import search
from sitegen.queries.failures import get_failure
from sitegen.queries.failures.brief import format_failure_lines
from sitegen.queries.index import create_scenario_item, summarize_features
from sitegen.queries.selection import ScenarioLookup, Selector
from sitegen.queries.verdict import Verdict, VerdictEvaluator
from sitegen.support.text import truncate_text

if TYPE_CHECKING:
    from sitegen.queries.sprints import SprintSummary, SprintView
    from sitegen.queries.tool_arguments import InputSchema, PropertySchema, ToolArguments
    from sitegen.queries.tool_results import (
        AttemptsField,
        Candidate,
        ComparisonFields,
        CompletenessFields,
        DetailedScenario,
        DetailedStep,
        ErrorItem,
        ExecutionFields,
        FailureFields,
        FeaturePage,
        IndexedScenario,
        ListedScenario,
        PageProvenance,
        ParsedFailureField,
        Provenance,
        RevisionFields,
        ScenarioDetail,
        ScenarioHistory,
        ScenarioPage,
        SprintDetail,
        SprintPage,
        StepItem,
        SuiteHistory,
        ToolError,
        VerdictItem,
    )
    from sitegen.queries.trends import Trends

DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE = 50, 500
MAX_TEXT_LENGTH, MAX_LIST_LENGTH, MAX_DETAIL_SIZE = 4000, 50, 20_000
MAX_FAILURE_SUMMARY_LENGTH, MAX_STEP_ERROR_LENGTH = 700, 120
TRUNCATION_MARKER = "…"


class InvalidInputError(Exception):
    def __str__(self) -> str:
        return f"Invalid input — {self.args[0]}"


def validate_arguments(schema: InputSchema, raw_arguments: Mapping[str, object]) -> ToolArguments:
    """Validate `raw_arguments`. A null value counts as omitted, and a string is accepted for a list of one string."""
    arguments = {}
    properties = schema["properties"]
    for name, value in raw_arguments.items():
        if name not in properties and value is not None:  # Ignoring a misspelled filter would return too many results.
            if plural_name := next(filter(properties.__contains__, (f"{name}s", f"{name}es")), None):
                raise InvalidInputError(f"{name} is called {plural_name} in this tool")
            raise InvalidInputError(f"there is no argument {name}; this tool takes {', '.join(properties) or 'none'}")
    for name, property_schema in properties.items():
        value = raw_arguments.get(name)
        if value is None:
            if name in schema.get("required", ()):
                raise InvalidInputError(f"missing required: {name}")
            continue
        if property_schema["type"] == "array" and isinstance(value, str):
            value = [value]
        if not _matches_schema(property_schema, value):
            raise InvalidInputError(f"{name} must be {_describe_schema(property_schema)}")
        arguments[name] = value
    return cast("ToolArguments", arguments)


def _matches_schema(schema: PropertySchema, value: object) -> bool:
    if schema["type"] == "array":
        return (
            isinstance(value, list)
            and len(value) >= schema.get("minItems", 0)
            and all(_matches_schema(schema["items"], item) for item in value)
        )
    if schema["type"] == "integer":
        return type(value) is int and value >= schema["minimum"]
    return isinstance(value, bool if schema["type"] == "boolean" else str) and value in schema.get("enum", [value])


def _describe_schema(schema: PropertySchema) -> str:
    if schema["type"] == "array":
        return f"a {'non-empty ' if schema.get('minItems') else ''}list, each item {_describe_schema(schema['items'])}"
    if schema["type"] == "integer":
        return f"a whole number from {schema['minimum']}"
    return f"one of {', '.join(filter(None, schema['enum']))}" if "enum" in schema else f"a {schema['type']}"


def serialize_verdict(verdict: Verdict) -> VerdictItem:
    item: VerdictItem = {
        "tone": verdict.level,
        "sentence": verdict.message,
        "doubts": [{"kind": warning.kind, "message": warning.message} for warning in verdict.warnings],
    }
    if verdict.notes:
        item["notes"] = list(verdict.notes)
    return item


def _get_oldest_result_ms(run: Run) -> float:
    timestamps = (scenario.last_run_at_ms for scenario in run.scenarios if scenario.last_run_at_ms is not None)
    return min([run.finished_at_ms, *timestamps])


def create_provenance(evaluator: VerdictEvaluator) -> Provenance:
    """Return the `run` field of a tool result."""
    run = evaluator.run
    revision: RevisionFields = {} if run.commit is None else {"commit": run.commit, "gitSha": run.commit}
    if run.branch is not None:
        revision["branch"] = run.branch
    if run.package_version is not None:
        revision["packageVersion"] = run.package_version
    completeness: CompletenessFields = {"runScope": "filtered"} if run.scope == "filtered" else {}
    if run.incomplete_files:
        completeness["incompleteSourceFiles"] = run.incomplete_files
    return {
        "runId": run.run_id,
        **revision,
        "startedAtMs": run.started_at_ms,
        "finishedAtMs": run.finished_at_ms,
        "ageDays": evaluator.get_age_days(run.finished_at_ms),
        "oldestAgeDays": evaluator.get_age_days(_get_oldest_result_ms(run)),
        **completeness,
        "verdict": serialize_verdict(evaluator.verdict),
    }


def create_page_provenance(evaluator: VerdictEvaluator) -> PageProvenance:
    """Return the provenance to embed in a page, whose script computes the ages and selects the verdict by `fromMs`."""
    return {
        "run": {**create_provenance(evaluator), "ageDays": 0, "oldestAgeDays": 0},
        "oldestMs": _get_oldest_result_ms(evaluator.run),
        "later": [
            {"fromMs": future_evaluator.now_ms, "verdict": serialize_verdict(future_evaluator.verdict)}
            for future_evaluator in evaluator.create_future_evaluators()
        ],
    }


def _summarize_failure(scenario: Scenario) -> ErrorItem:
    failure = get_failure(scenario)
    max_length = MAX_FAILURE_SUMMARY_LENGTH * (2 if failure.browser else 1)
    summary: ErrorItem = {"message": truncate_text("\n".join(format_failure_lines(failure)), max_length)}
    if stack := "\n".join(failure.locations):
        summary["stack"] = stack
    return summary


def create_failure_fields(scenario: Scenario) -> FailureFields:
    """Return the parsed failure and the known issue. Pages embed them, since their script has no failure parsers."""
    fields: FailureFields = {"failure": _summarize_failure(scenario)}
    if scenario.known_issue:
        fields["knownIssue"] = scenario.known_issue.id
    return fields


def _get_page_size(arguments: ToolArguments) -> int:
    return min(arguments.get("limit", DEFAULT_PAGE_SIZE), MAX_PAGE_SIZE)


def paginate_items[T](items: Sequence[T], arguments: ToolArguments) -> tuple[list[T], int | None]:
    """Return the items that `offset` and `limit` select, and the offset of the next page, or None on the last page."""
    start = arguments.get("offset", 0)
    end = start + _get_page_size(arguments)
    return list(items[start:end]), end if end < len(items) else None


class Truncator:
    """Limits the total size of JSON values, and puts TRUNCATION_MARKER where it omits content."""

    def __init__(self) -> None:
        self._remaining_size = MAX_DETAIL_SIZE

    def truncate_value(self, value: Any) -> Any:
        if self._remaining_size <= 0:
            return TRUNCATION_MARKER
        self._remaining_size -= 8
        if isinstance(value, str):
            value = (
                "(embedded)"
                if value.startswith(search.EMBEDDED_MEDIA_PREFIXES)
                else truncate_text(value, MAX_TEXT_LENGTH)
            )
            self._remaining_size -= len(value)
        elif isinstance(value, list):
            items = [self.truncate_value(item) for item in value[:MAX_LIST_LENGTH]]
            return [*items, TRUNCATION_MARKER] if len(value) > MAX_LIST_LENGTH else items
        elif isinstance(value, dict):
            entries = {
                truncate_text(key, 200): self.truncate_value(value[key]) for key in list(value)[:MAX_LIST_LENGTH]
            }
            return entries | ({TRUNCATION_MARKER: TRUNCATION_MARKER} if len(value) > MAX_LIST_LENGTH else {})
        return value


def _add_step_details(item: StepItem, step: Step, truncator: Truncator) -> DetailedStep:
    comparison: ComparisonFields = {}
    if step.expected is not None:
        comparison["expected"] = truncate_text(step.expected, MAX_TEXT_LENGTH)
    if step.actual is not None:
        comparison["actual"] = truncate_text(step.actual, MAX_TEXT_LENGTH)
    return {**item, **comparison, "docEntries": truncator.truncate_value(step.docs) if step.docs else []}


def _create_candidate(scenario: Scenario) -> Candidate:
    candidate: Candidate = {"id": scenario.id, "status": scenario.status, "sourceFile": scenario.source_file}
    if scenario.source_line is not None:
        candidate["sourceLine"] = scenario.source_line
    if scenario.project:
        candidate["environment"] = scenario.project
    return candidate


def _summarize_sprint(sprint: SprintView) -> SprintSummary:
    return cast("SprintSummary", {key: value for key, value in sprint.items() if key not in ("artifacts", "files")})


class ReadTools:
    """Each `get_*` and `list_*` method implements the tool of that name, and takes validated arguments."""

    def __init__(self, run: Run, history: Trends | None = None, sprints: Sequence[SprintView] = ()) -> None:
        self.run, self._history, self._sprints = run, history, sprints
        self.lookup = ScenarioLookup(run.scenarios)
        self._features_by_scenario_id: dict[str, Feature] = {
            scenario.id: feature for feature, scenario in run.iter_feature_scenarios()
        }

    @cached_property
    def _search_texts(self) -> dict[int, bytes]:
        return {
            id(scenario): search.create_search_text(feature, scenario)
            for feature, scenario in self.run.iter_feature_scenarios()
        }

    def _get_search_texts(self, scenarios: list[Scenario]) -> Iterable[bytes]:
        if scenarios is self.run.scenarios:  # `_search_texts` has the same order, so no lookup is needed.
            return self._search_texts.values()
        return map(self._search_texts.__getitem__, map(id, scenarios))

    def _create_truncated_item(self, scenario: Scenario, max_step_error_length: int) -> IndexedScenario:
        item = create_scenario_item(self._features_by_scenario_id[scenario.id], scenario)
        if error := item.get("error"):
            error["message"] = truncate_text(error["message"], MAX_TEXT_LENGTH)
            if "stack" in error:
                error["stack"] = truncate_text(error["stack"], MAX_TEXT_LENGTH)
        for step in item["steps"]:
            if "errorMessage" in step:
                step["errorMessage"] = truncate_text(step["errorMessage"], max_step_error_length)
        return item

    def _get_execution_fields(self, scenario: Scenario) -> ExecutionFields:
        last_run_ms = scenario.last_run_at_ms
        fields: ExecutionFields = {"lastRunAtMs": self.run.finished_at_ms if last_run_ms is None else last_run_ms}
        if scenario.status == "failed" and scenario.known_issue:
            fields = {"knownIssue": scenario.known_issue.id, **fields}
        if (sha := scenario.last_run_git_sha or (self.run.commit if last_run_ms is None else None)) is not None:
            fields["lastRunGitSha"] = sha
        if scenario.display_title:
            fields["displayTitle"] = scenario.display_title
        if scenario.planned:
            fields["planned"] = True
        if scenario.flaky:
            fields["flaky"] = True
        if scenario.project:
            fields["environment"] = scenario.project
        if scenario.owners is not None:
            fields["owners"] = scenario.owners
        if scenario.skip_reason:
            fields["skipReason"] = scenario.skip_reason
        if scenario.expected_failure:
            fields["expectedFailure"] = True
        if scenario.failing_step_guessed:
            fields["failingStepGuessed"] = True
        return fields

    def _create_list_item(self, scenario: Scenario) -> ListedScenario:
        item = self._create_truncated_item(scenario, MAX_STEP_ERROR_LENGTH)
        if scenario.status == "failed":  # Only get_scenario returns the runner's full error text.
            item["error"] = _summarize_failure(scenario)
        return {**item, **self._get_execution_fields(scenario)}

    def _create_detailed_item(self, scenario: Scenario) -> DetailedScenario:
        item, truncator = self._create_truncated_item(scenario, MAX_TEXT_LENGTH), Truncator()
        failure: ParsedFailureField = {"failure": _summarize_failure(scenario)} if scenario.status == "failed" else {}
        steps = zip(item["steps"], scenario.steps, strict=True)
        attempts: AttemptsField = (
            {"attempts": Truncator().truncate_value(list(scenario.attempts))} if scenario.attempts else {}
        )
        return {
            **item,
            "steps": [_add_step_details(step_item, step, truncator) for step_item, step in steps],
            **failure,
            **self._get_execution_fields(scenario),
            "docEntries": truncator.truncate_value(scenario.docs) if scenario.docs else [],
            "attachments": [
                {"name": attachment.name, "mediaType": attachment.media_type}
                for attachment in scenario.attachments[:MAX_LIST_LENGTH]
            ],
            **attempts,
        }

    def _create_scenario_page(self, scenarios: list[Scenario], arguments: ToolArguments) -> ScenarioPage:
        page, next_offset = paginate_items(scenarios, arguments)
        items = list(map(self._create_list_item, page))
        return {"total": len(scenarios), "scenarios": items, "nextOffset": next_offset}

    def filter_scenarios(self, arguments: ToolArguments) -> list[Scenario]:
        scenarios = Selector(
            statuses=arguments.get("statuses", ()),
            tags=arguments.get("tags", ()),
            tickets=arguments.get("tickets", ()),
            path_substrings=arguments.get("sourceFiles", ()),
        ).select_scenarios(self.run)
        return search.search_scenarios(arguments.get("search", ""), scenarios, self._get_search_texts)

    def resolve_scenario(self, id_or_title: str) -> Scenario | ToolError:
        """Return the scenario that `id_or_title` matches, or an error if it matches none or several."""
        scenarios = self.lookup.find_by_name(id_or_title)
        if len(scenarios) == 1:
            return scenarios[0]
        if scenarios:
            return {
                "error": f'{len(scenarios)} scenarios have the title "{id_or_title}". Call again with one id.',
                "candidates": list(map(_create_candidate, scenarios[:MAX_PAGE_SIZE])),
            }
        message = f'No scenario has the id or title "{id_or_title}". Call list_scenarios to see them.'
        if matches := search.find_near_matches(id_or_title, self.run.scenarios):
            return {"error": message, "nearMatches": [{"id": match.id, "title": match.title} for match in matches]}
        return {"error": message}

    def list_scenarios(self, arguments: ToolArguments) -> ScenarioPage:
        return self._create_scenario_page(self.filter_scenarios(arguments), arguments)

    def get_failing_scenarios(self, arguments: ToolArguments) -> ScenarioPage:
        return self.list_scenarios({**arguments, "statuses": ["failed"]})

    def get_scenarios_for_paths(self, arguments: ToolArguments) -> ScenarioPage:
        return self._create_scenario_page(self.lookup.find_covering_scenarios(arguments["paths"]), arguments)

    def get_feature_summary(self, arguments: ToolArguments) -> FeaturePage:
        page, next_offset = paginate_items(summarize_features(self.run), arguments)
        summary = self.run.summary.to_json()
        return {"summary": summary, "total": len(self.run.features), "features": page, "nextOffset": next_offset}

    def get_scenario(self, arguments: ToolArguments) -> ScenarioDetail | ToolError:
        scenario = self.resolve_scenario(arguments["idOrTitle"])
        if not isinstance(scenario, Scenario):
            return scenario
        feature = self._features_by_scenario_id[scenario.id]
        return {
            "feature": {"id": feature.id, "title": feature.title, "sourceFile": feature.source_file},
            "scenario": self._create_detailed_item(scenario),
        }

    def get_history(self, arguments: ToolArguments) -> SuiteHistory | ScenarioHistory | ToolError:
        history = self._history
        if history is None:
            return {"error": "No history is kept. Give sitegen a history file."}
        if "idOrTitle" not in arguments:
            return _summarize_history(history, _get_page_size(arguments))
        scenario = self.resolve_scenario(arguments["idOrTitle"])
        if not isinstance(scenario, Scenario):
            return scenario
        trend = history["scenarios"].get(scenario.id) or {"results": ""}
        results = [history["legend"][result_code] for result_code in trend["results"]]
        return {
            "runs": history["runs"],
            "scenario": {"id": scenario.id, "title": scenario.title, **trend, "results": results},
        }

    def list_sprints(self, arguments: ToolArguments) -> SprintPage:
        page, next_offset = paginate_items(self._sprints, arguments)
        return {"total": len(self._sprints), "sprints": list(map(_summarize_sprint, page)), "nextOffset": next_offset}

    def get_sprint(self, arguments: ToolArguments) -> SprintDetail | ToolError:
        if sprint := next((sprint for sprint in self._sprints if sprint["id"] == arguments["id"]), None):
            return {"sprint": sprint}
        return {"error": f'No sprint has the id "{arguments["id"]}". Call list_sprints to see them.'}


def _summarize_history(history: Trends, limit: int) -> SuiteHistory:
    changes = history["sinceLastRun"]
    return {
        "runs": history["runs"],
        "sinceLastRun": {
            "newlyFailing": changes["newlyFailing"][:limit],
            "fixed": changes["fixed"][:limit],
            "new": changes["new"][:limit],
            "removed": changes["removed"][:limit],
        },
        "flaky": history["flaky"][:limit],
        "slowdowns": history["slowdowns"][:limit],
        "totals": {
            "newlyFailing": len(changes["newlyFailing"]),
            "fixed": len(changes["fixed"]),
            "new": len(changes["new"]),
            "removed": len(changes["removed"]),
            "flaky": len(history["flaky"]),
            "slowdowns": len(history["slowdowns"]),
        },
    }
