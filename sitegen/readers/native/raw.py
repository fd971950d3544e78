"""Reads the raw run that story adapters write. Importers share its error handling."""

from collections.abc import Mapping, Sequence

from pydantic_core import to_json

from sitegen.model import ids
from sitegen.model.assemble import apply_exit_code, assemble_run, create_run_error
from sitegen.model.raw import RAW_STATUS_BY_STATUS
from sitegen.model.run import STATUSES, Attempt, Json, Run, Scenario, Status, Step, omit_none_values
from sitegen.readers.native.document_reader import DocumentReader, create_scenario, read_steps
from sitegen.readers.native.run_schema import RAW_STATUSES, RawRun
from sitegen.readers.sanitization.parameters import find_secret_parameters
from sitegen.readers.sanitization.secrets import is_distinctive
from sitegen.readers.source import Source
from sitegen.support.errors import ExitCode, SitegenError
from sitegen.support.text import format_count, format_truncated_list
from sitegen.support.validation import SchemaValidator

_STATUS_BY_NAME = RAW_STATUSES | {status: status for status in STATUSES}
_EVENT_STATUS: dict[str | None, Status] = {
    raw_status: status for raw_status, status in _STATUS_BY_NAME.items() if raw_status not in ("todo", "unknown")
}
MAX_SECRET_PARAMETER_COUNT = 50
MAX_SEARCHED_ERROR_LENGTH = 200_000
RAW_RUN_VALIDATOR: SchemaValidator[Json] = SchemaValidator(RawRun)


def read_raw_run(source: Source, data: Json, declared_secrets: Sequence[str] = ()) -> Run:
    if data.get("schemaVersion") not in (1, None):
        message = f"$.schemaVersion is {ascii(data['schemaVersion'])[:40]}, and a raw run has 1"
        hint = "Write it without quotes" if data["schemaVersion"] == "1" else "Upgrade sitegen, or check the adapter"
        raise SitegenError(f"{source.name}: {message}. {hint}.", ExitCode.SCHEMA)
    is_from_sitegen = _hoist_extensions(data)
    known_secrets = list(declared_secrets)
    if is_from_sitegen and isinstance(cases := data.get("testCases"), list):
        # A traceback shows the source line that lists the parameters of the other cases too.
        parameters = {value for case in cases for value in find_secret_parameters(case) if is_distinctive(value)}
        known_secrets += sorted(parameters)[:MAX_SECRET_PARAMETER_COUNT]
    reader = DocumentReader(source, RAW_RUN_VALIDATOR, data, known_secrets=known_secrets)
    case_count, declarations = len(data["testCases"]), reader.read_declarations()
    # Never drop a failure: a test that fails before it declares its story would be missing from the report.
    selected_cases = (
        case
        for case in reader.iter_cases(_get_case_name)
        if source.options.synthesize or case.get("story") or _get_status(case) == "failed"
    )
    scenarios = [_read_scenario(reader, case, declarations, is_from_sitegen) for case in selected_cases]
    dropped_count = case_count - len(scenarios)
    if not is_from_sitegen and any(scenario.retry for scenario in scenarios):
        scenarios = collapse_retries(scenarios)
    return complete_run(reader, scenarios, declarations, dropped_count)


def complete_run(
    reader: DocumentReader, scenarios: list[Scenario], declarations: dict[str, Json], dropped_count: int = 0
) -> Run:
    """Assemble the run, with a run error for unknown statuses and for an exit code that no failure explains."""
    if unknown_titles := [scenario.title for scenario in scenarios if scenario.raw_status == "unknown"]:
        count_text = format_count(len(unknown_titles), "test")
        message = (
            f"The results give no status that sitegen knows for {count_text}: {format_truncated_list(unknown_titles)}."
        )
        scenarios.append(create_run_error("Some tests have an unknown status", message))
    run = reader.create_run(declarations=declarations, dropped=dropped_count)
    return apply_exit_code(assemble_run(run, scenarios), run.exit_code, reader.source.output)


def _hoist_extensions(data: Json) -> bool:
    """Move the fields under `meta.sitegen` to their parent. Return True if `sitegen run` or the plugin wrote `data`."""

    def hoist_fields(container: object) -> bool:
        meta = container.get("meta") if isinstance(container, dict) else None
        if not isinstance(container, dict) or not isinstance(meta, dict) or not isinstance(meta.get("sitegen"), dict):
            return False
        container |= meta.pop("sitegen") | container
        return True

    if not hoist_fields(data):
        return False
    for case in data["testCases"] if isinstance(data.get("testCases"), list) else ():
        hoist_fields(case)
    return True


def _get_status(case: Json) -> Status:
    return _STATUS_BY_NAME[case["status"]]


def _get_case_name(case: Json) -> tuple[str, Sequence[str], str]:
    story, title_path = case.get("story") or {}, case.get("titlePath") or []
    title = story.get("scenario") or case.get("title") or (title_path and title_path[-1]) or "Untitled"
    return title, story.get("suitePath") or title_path[:-1], case.get("externalId") or ""


def _read_scenario(
    reader: DocumentReader, case: Json, declarations: dict[str, Json], is_from_sitegen: bool
) -> Scenario:
    story, (title, suite_path, _) = case.get("story") or {}, _get_case_name(case)
    raw_path, status = case.get("sourceFile") or "unknown", _get_status(case)
    source_file = reader.get_relative_path(raw_path)
    scenario = create_scenario(title, status, source_file, ids.create_case_id(raw_path, title), story, case)
    scenario.raw_status = RAW_STATUS_BY_STATUS.get(case["status"]) or case["status"]
    scenario.suite_path = tuple(suite_path)
    tags = story.get("tags") or []
    scenario.tags = ids.sort_unique(
        tags + declarations[source_file].get("tags", []) if source_file in declarations else tags
    )
    steps = story.get("steps") or ([] if is_from_sitegen else [{"keyword": "Then", "text": title}])
    scenario.steps = read_steps(steps, status)
    if not is_from_sitegen:
        scenario.source_line = scenario.source_line or 1
    reported_indexes = _apply_events(scenario.steps, case.get("stepEvents") or [])
    if status == "failed" or case.get("error"):
        error = case.get("error") or {}
        apply_error(scenario, {"message": error} if isinstance(error, str) else error, reported_indexes)
    reader.resolve_assets(scenario, case)
    return scenario


def apply_error(scenario: Scenario, raw_error: Mapping[str, object], reported_indexes: set[int]) -> None:
    """Set the scenario's error and its failing step. The steps at `reported_indexes` already have their status."""
    error = {
        key: value if isinstance(value, str) else to_json(value).decode()
        for key, value in omit_none_values(raw_error).items()
    }
    scenario.error_message, scenario.error_stack = error.get("message"), error.get("stack")
    if not scenario.reported and error.keys() & {"expected", "actual"}:
        scenario.reported = {"expected": error.get("expected", ""), "actual": error.get("actual", "")}
    if scenario.status == "failed":
        _mark_failing_step(scenario, reported_indexes, error)


def _apply_events(steps: list[Step], events: list[Json]) -> set[int]:
    """Apply `events` to `steps`. Return the indexes of the steps whose status an event set."""
    reported_indexes: set[int] = set()
    index_by_id: dict[str, int] | None = None
    for event in events:
        index = event.get("index")
        if event.get("stepId"):
            index_by_id = index_by_id or {
                step.as_read["id"]: step_index for step_index, step in enumerate(steps) if "id" in step.as_read
            }
            index = index_by_id.get(event["stepId"], index)
        if index is None or index >= len(steps):
            continue
        step = steps[index]
        step.duration_ms = event.get("durationMs", step.duration_ms)
        step.error_message = event.get("errorMessage") or step.error_message
        if status := _EVENT_STATUS.get(event.get("status")):
            step.status = status
            reported_indexes.add(index)
    return reported_indexes


def _mark_failing_step(scenario: Scenario, reported_indexes: set[int], error: dict[str, str]) -> None:
    steps = scenario.steps
    unreported_indexes = [index for index in range(len(steps)) if index not in reported_indexes]
    failed_index = min((index for index in reported_indexes if steps[index].status == "failed"), default=None)
    if failed_index is None:
        if not unreported_indexes:
            return  # Every step has a status and none failed, so a hook failed.
        failed_index, scenario.failing_step_guessed = _find_failing_step(steps, unreported_indexes, error)
    for index in unreported_indexes:
        steps[index].status = "passed" if index < failed_index else "failed" if index == failed_index else "skipped"
    step = steps[failed_index]
    step.error_message = step.error_message or error.get("message")
    step.expected, step.actual = (scenario.reported or {}).get("expected"), (scenario.reported or {}).get("actual")


def _find_failing_step(steps: list[Step], candidate_indexes: list[int], error: dict[str, str]) -> tuple[int, bool]:
    """Return the index of the step that `error` refers to, and whether that is a guess."""
    text = " ".join(error.get(key, "")[:MAX_SEARCHED_ERROR_LENGTH] for key in ("message", "stack"))
    lowercase_text = text.lower()
    mentioned_indexes = [index for index in candidate_indexes if steps[index].error_message] or [
        index for index in candidate_indexes if steps[index].text and steps[index].text.lower() in lowercase_text
    ]
    if "\nE  " in text and "\n>  " in text:
        # pytest lists the test's source up to the failing line, so the text also mentions every earlier step.
        return candidate_indexes[-1], candidate_indexes[-1] not in mentioned_indexes and len(steps) > 1
    return (mentioned_indexes[0] if mentioned_indexes else candidate_indexes[-1]), len(mentioned_indexes) != 1 and len(
        steps
    ) > 1


def collapse_retries(scenarios: list[Scenario]) -> list[Scenario]:
    """Return the last attempt of each test, with the earlier ones in its `attempts`."""
    latest_by_key: dict[object, list[Scenario]] = {}
    superseded_ids: set[int] = set()
    for scenario in sorted(scenarios, key=lambda scenario: scenario.retry):
        duplicates = latest_by_key.setdefault(
            (scenario.identity, scenario.external_id, scenario.name_digest, scenario.source_line), []
        )
        earlier_attempts = [other for other in duplicates if other.retry < scenario.retry] if scenario.retry else []
        if earlier_attempts:
            previous = next(
                (scenario for scenario in earlier_attempts if scenario.status == "failed"), earlier_attempts[0]
            )
            duplicates[:] = [scenario for scenario in duplicates if scenario is not previous]
            superseded_ids.add(id(previous))
            attempt = create_attempt(
                previous.status, previous.duration_ms, previous.error_message, previous.error_stack
            )
            scenario.attempts = [*(previous.attempts or ()), attempt]
        duplicates.append(scenario)
    return [scenario for scenario in scenarios if id(scenario) not in superseded_ids]


def create_attempt(status: Status, duration_ms: float | None, message: str | None, stack: str | None) -> Attempt:
    attempt = Attempt(status=status)
    if duration_ms is not None:
        attempt["durationMs"] = duration_ms
    if message:
        attempt["message"] = message
    if stack:
        attempt["stack"] = stack
    return attempt
