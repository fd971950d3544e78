"""The JSON of `jest --json`, which Vitest's JSON reporter also writes. sitegen's reporters extend it."""

from typing import Any, TypedDict

from sitegen.model.ids import get_title_from_path
from sitegen.model.run import Json, Run
from sitegen.readers.importers import run_builder
from sitegen.readers.importers.execution import Execution, get_error_cases, get_run_fields
from sitegen.readers.importers.run_builder import Case, parse_status
from sitegen.readers.importers.time_range import TimeRangeBuilder
from sitegen.readers.source import Source
from sitegen.support.text import format_count, join_nonempty
from sitegen.support.validation import SchemaValidator


class Location(TypedDict):
    line: int | None


class Annotation(TypedDict):
    type: str | None
    message: str | None
    contentType: str | None
    path: str | None
    body: str | None


class Test(TypedDict):
    title: str | None
    status: str | None
    ancestorTitles: list[str] | None
    duration: float | None
    location: Location | None
    failureMessages: list[str] | None
    retryReasons: list[Any] | None
    invocations: int | None
    tags: list[str] | None
    meta: Any
    annotations: list[Annotation] | None
    stdout: str | None
    stderr: str | None
    skipReason: str | None
    expectedFailure: bool | None
    calledFunctions: dict[str, list[str]] | None
    startAt: float | None
    worker: str | None
    allureResult: Json | None


class TestFile(TypedDict):
    name: str
    status: str | None
    message: str | None
    endTime: float | None
    projectName: str | None
    fileError: str | None
    assertionResults: list[Test]


class Report(TypedDict):
    testResults: list[TestFile]
    startTime: float | None
    success: bool | None
    wasInterrupted: bool | None
    sitegen: Execution | None


_VALIDATOR = SchemaValidator(Report)


def read_jest(source: Source, data: Json) -> Run:
    report = _VALIDATOR.parse_file_data(data, source.name, "the JSON of Jest or Vitest")
    files = report["testResults"]
    cases = [case for file in files for case in _create_file_cases(file)] + get_error_cases(report["sitegen"])
    if report["wasInterrupted"]:
        cases.append(run_builder.create_run_error_case("The run was interrupted", None))
    elif report["success"] is False and cases and not any(case.status == "fail" for case in cases):
        message = "The runner reports failure though no test failed: look for an unhandled error in its output."
        cases.append(run_builder.create_run_error_case("The run failed outside its tests", message))
    features = [{"sourceFile": file["name"], "title": get_title_from_path(file["name"])} for file in files]
    time_range = TimeRangeBuilder(source)
    time_range.add_timestamps(report["startTime"], *(file["endTime"] for file in files))
    return run_builder.build_run(
        source, cases, time_range=time_range, features=features, **get_run_fields(report["sitegen"])
    )


def _create_file_cases(file: TestFile) -> list[Case]:
    tests, message = file["assertionResults"], file["fileError"] or file["message"] or ""
    cases = [_create_case(test, file["name"]) for test in tests]
    # Jest's message repeats each failed test. Vitest, which has `meta`, puts only the file's own errors there.
    is_vitest = any(test["meta"] is not None for test in tests)
    has_file_error = file["fileError"] or "Test suite failed to run" in message or (message and is_vitest)
    if parse_status(file["status"]) == "fail" and (has_file_error or not any(case.status == "fail" for case in cases)):
        cases.append(
            run_builder.create_run_error_case(
                "The file failed outside its tests", *run_builder.split_stack(message), file["name"]
            )
        )
    elif is_vitest and (unfinished_count := sum(parse_status(test["status"]) == "pending" for test in tests)):
        # In Jest, pending means skipped. In Vitest, it means that the test never finished.
        error_message = (
            f"Vitest has no result for {format_count(unfinished_count, 'test')}: its worker died, or "
            f"the run was stopped."
        )
        cases.append(run_builder.create_run_error_case("The file did not finish", error_message, file=file["name"]))
    for case in cases:
        case.project = file["projectName"]
    return cases


def _create_case(test: Test, file: str) -> Case:
    status = parse_status(test["status"])
    suite = list(filter(None, test["ancestorTitles"] or ()))
    # Jest calls a skipped test pending.
    case = Case(test["title"] or "Untitled", "skip" if status == "pending" else status, file, None, suite)
    case.line, case.duration_ms = test["location"]["line"] if test["location"] else None, test["duration"]
    case.retry = max(0, (test["invocations"] or 1) - 1)
    retry_errors = list(map(str, test["retryReasons"] or ()))
    if status != "fail":
        retry_errors += test["failureMessages"] or ()  # Vitest leaves the errors of earlier attempts here.
    elif failure_messages := list(dict.fromkeys(test["failureMessages"] or ())):
        case.message, frames = run_builder.split_stack(failure_messages[0])
        case.stack = join_nonempty("\n\n", frames, *failure_messages[1:]) or None
    for retry_error in retry_errors:
        case.add_attempt("fail", None, *run_builder.split_stack(retry_error))
    case.add_tags(test["tags"] or ())
    for key, value in test["meta"].items() if isinstance(test["meta"], dict) else ():
        if not key.startswith("allure"):
            case.apply_property(key, ",".join(map(str, value)) if isinstance(value, list) else str(value))
    for annotation in test["annotations"] or ():
        _add_annotation(case, annotation)
    case.docs += run_builder.create_code_docs("Output", test["stdout"]) + run_builder.create_code_docs(
        "Error output", test["stderr"]
    )
    case.called_functions, case.started_at_ms = test["calledFunctions"], test["startAt"]
    case.worker = test["worker"] or ""
    _apply_allure_data(case, test)
    case.skip_reason = test["skipReason"] or ""
    if test["expectedFailure"]:
        case.status, case.expected_failure = "skip", True
    return case


def _apply_allure_data(case: Case, test: Test) -> None:
    """Add the result that allure-jest wrote, or the messages that allure-vitest keeps in `meta`."""
    messages = test["meta"].get("allureRuntimeMessages") if isinstance(test["meta"], dict) else None
    if not test["allureResult"]:
        case.add_title_labels(case.title)
    if not (test["allureResult"] or (messages and isinstance(messages, list))):
        return
    from sitegen.readers.importers.allure_annotations import apply_runner_annotations
    from sitegen.readers.importers.allure_messages import RESULT_VALIDATOR, build_result

    if test["allureResult"]:
        result = RESULT_VALIDATOR.parse_file_data(test["allureResult"], case.file, "Allure's result format")
    else:
        result = build_result((message for message in messages or () if isinstance(message, dict)), case.file)
    apply_runner_annotations(case, result)


def _add_annotation(case: Case, annotation: Annotation) -> None:
    kind, message = annotation["type"] or "notice", annotation["message"] or ""
    if annotation["path"] or annotation["body"]:
        content = {"path": annotation["path"], "body": annotation["body"]}
        case.attachments.append({"name": message, "mediaType": annotation["contentType"], **content})
    elif not case.apply_property(kind, message):
        case.docs += run_builder.create_note_docs(message if kind == "notice" else f"{kind}: {message}")
