"""The output of Playwright's JSON reporter."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

from pydantic_core import from_json

from sitegen.model.ids import get_title_from_path
from sitegen.model.run import Json, Run
from sitegen.readers.assets import ALLURE_MESSAGE_TYPE, decode_base64
from sitegen.readers.importers import run_builder
from sitegen.readers.importers.execution import Execution, get_error_cases, get_run_fields
from sitegen.readers.importers.playwright_steps import Error, Step, add_steps
from sitegen.readers.importers.run_builder import Attachments, Case, parse_status
from sitegen.readers.importers.time_range import TimeRangeBuilder
from sitegen.readers.sanitization.paths import strip_root
from sitegen.readers.source import Source
from sitegen.support.files import decode_text
from sitegen.support.text import format_count, parse_time
from sitegen.support.validation import SchemaValidator


class Output(TypedDict):
    text: str | None
    buffer: str | None


class Attachment(TypedDict):
    name: str | None
    contentType: str | None
    path: str | None
    body: str | None


class Timed(TypedDict):
    startTime: str | None
    duration: float | None


class Result(Timed):
    status: str | None
    parallelIndex: int | None
    error: Error | None
    errors: list[Error] | None
    steps: list[Step] | None
    stdout: list[Output] | None
    stderr: list[Output] | None
    attachments: Attachments[Attachment]


class Annotation(TypedDict):
    type: str | None
    description: str | None


class Test(TypedDict):
    status: str | None
    projectName: str | None
    results: list[Result] | None
    annotations: list[Annotation] | None


class Spec(TypedDict):
    title: str
    file: str | None
    line: int | None
    tags: list[str] | None
    tests: list[Test]


class Suite(TypedDict):
    title: str | None
    file: str | None
    specs: list[Spec] | None
    suites: list[Suite] | None


class Shard(TypedDict):
    current: int
    total: int


class Config(TypedDict):
    rootDir: str | None
    configFile: str | None
    shard: Shard | None
    failOnFlakyTests: bool | None
    argv: list[str] | None


class Report(TypedDict):
    config: Config
    suites: list[Suite]
    errors: list[Error] | None
    stats: Timed | None
    sitegen: Execution | None


_VALIDATOR = SchemaValidator(Report)
_FILTER_OPTIONS = (
    "-g",
    "--grep",
    "-G",
    "--grep-invert",
    "--last-failed",
    "--only-changed",
    "--test-list",
    "--test-list-invert",
)
_ALLURE_ANNOTATION_PREFIXES = ("allure.label.", "@allure.label.")
_OUTCOMES = {"expected": "pass", "flaky": "pass", "unexpected": "fail", "skipped": "skip"}


def read_playwright(source: Source, data: Json) -> Run:
    report = _VALIDATOR.parse_file_data(data, source.name, "Playwright's JSON report")
    config, stats = report["config"], report["stats"]
    test_directory = (config["rootDir"] or "").replace("\\", "/")
    root = (config["configFile"] or "").replace("\\", "/").rpartition("/")[0]
    prefix = strip_root(test_directory + "/", root) if root else None
    cases, time_range = [], TimeRangeBuilder(source)
    for file in report["suites"]:
        for suite, spec in _iter_specs(file, []):
            for test in spec["tests"]:
                cases.append(
                    _create_case(test, spec, (prefix or "") + (file["file"] or spec["file"] or "unknown"), suite)
                )
                for result in test["results"] or ():
                    time_range.add_interval(result["startTime"], result["duration"])
    if stats:
        time_range.add_interval(stats["startTime"], stats["duration"])
    features = [{"sourceFile": file, "title": get_title_from_path(file)} for file in {case.file for case in cases}]
    for error in report["errors"] or ():
        cases.append(
            run_builder.create_run_error_case("The run failed outside its tests", *_get_message_and_stack(error))
        )
    flaky_count = sum(case.status == "pass" and bool(case.attempts) for case in cases)
    if flaky_count and config["failOnFlakyTests"]:
        message = f"{format_count(flaky_count, 'test')} passed only on a retry, and failOnFlakyTests is set."
        cases.append(run_builder.create_run_error_case("The run failed for its flaky tests", message))
    root = test_directory if prefix is None else root
    cases += get_error_cases(report["sitegen"])
    fields: Json = {"features": features, **get_run_fields(report["sitegen"])}
    run = run_builder.build_run(source, cases, time_range=time_range, root=root, **fields)
    if any(argument.partition("=")[0] in _FILTER_OPTIONS for argument in config["argv"] or ()):
        run.scope = "filtered"
    if shard := config["shard"]:
        run.shard = shard["current"], shard["total"]
    return run


def _iter_specs(suite: Suite, suite_path: list[str]) -> Iterator[tuple[list[str], Spec]]:
    yield from ((suite_path, spec) for spec in suite["specs"] or ())
    for child_suite in suite["suites"] or ():
        yield from _iter_specs(child_suite, [*suite_path, child_suite["title"]] if child_suite["title"] else suite_path)


def _get_message_and_stack(error: Error) -> tuple[str | None, str | None]:
    frames = run_builder.split_stack(error["stack"] or "")[1]
    return error["message"] or error["value"], "\n\n".join(filter(None, (error["snippet"], frames))) or None


def _create_case(test: Test, spec: Spec, file: str, suite: list[str]) -> Case:
    case = Case(spec["title"], "skip", file, spec["line"], suite, test["projectName"])
    for index, result in enumerate(test["results"] or ()):
        attempt = Case(case.title, parse_status(result["status"]), file, case.line, suite, case.project)
        _apply_result(attempt, result)
        if index:
            attempt.add_previous_attempt(case)
        case = attempt
    if test["results"] and case.status not in ("interrupted", "unknown"):
        last_status, outcome = case.status, _OUTCOMES.get((test["status"] or "").lower(), "unknown")
        case.status = last_status if last_status == "skip" and outcome == "pass" else outcome
        if outcome == "fail" and last_status == "pass":
            case.message = "Expected to fail, but passed."
        elif outcome == "pass" and run_builder.is_failure(last_status):
            case.docs += run_builder.create_code_docs("Failed, as expected", case.message or "(no message)")
            case.message = case.stack = None
            case.status, case.expected_failure = "skip", True
    case.add_tags(spec["tags"] or ())
    for annotation in test["annotations"] or ():
        _apply_annotation(case, annotation["type"] or "", annotation["description"] or "")
    return case


def _apply_result(case: Case, result: Result) -> None:
    case.duration_ms = result["duration"]
    errors = result["errors"] or []
    if first_error := result["error"] or next(iter(errors), None):
        case.message, case.stack = _get_message_and_stack(first_error)
        case.stack = "\n\n".join(filter(None, [case.stack, *(error["message"] for error in errors[1:])])) or None
    start = parse_time(result["startTime"]) if result["startTime"] else None
    case.started_at_ms = start.timestamp() * 1000 if start and start.tzinfo else None
    case.worker = "" if result["parallelIndex"] is None else f"worker {result['parallelIndex']}"
    _apply_steps_and_attachments(case, result)
    for label, output in (("Output", result["stdout"]), ("Error output", result["stderr"])):
        chunks = (
            chunk["text"] or decode_text(decode_base64(chunk["buffer"] or "") or b"", label, "utf-8", "replace")
            for chunk in output or ()
        )
        case.docs += run_builder.create_code_docs(label, "".join(chunks))


def _parse_allure_messages(attachments: list[Attachment]) -> dict[int, Json]:
    """Return the messages that allure-playwright sends as attachments, by their index."""
    messages = {}
    for index, attachment in enumerate(attachments):
        if attachment["contentType"] == ALLURE_MESSAGE_TYPE:
            with suppress(ValueError):
                if isinstance(message := from_json(decode_base64(attachment["body"] or "") or b""), dict):
                    messages[index] = message
    return messages


def _apply_steps_and_attachments(case: Case, result: Result) -> None:
    attachments, docs_by_attachment = result["attachments"] or [], {}
    if messages := _parse_allure_messages(attachments):
        from sitegen.readers.importers import allure_annotations
        from sitegen.readers.importers.allure_messages import build_result

        for index in [index for index, message in messages.items() if message.get("type") == "step_metadata"]:
            step_metadata = build_result([messages.pop(index)], case.file)
            docs_by_attachment[index] = allure_annotations.create_parameter_docs(step_metadata)
            case.secrets += allure_annotations.list_secrets([step_metadata])
    step_indexes = add_steps(case, result["steps"] or [], docs_by_attachment)
    case.attachments = [
        {
            "name": run_builder.add_step_suffix(attachment["name"], step_indexes.get(index)),
            "mediaType": attachment["contentType"],
            "path": attachment["path"],
            "body": attachment["body"],
        }
        for index, attachment in enumerate(attachments)
        # Playwright's own reports hide names that start with an underscore.
        if not (attachment["name"] or "").startswith("_") and attachment["contentType"] != ALLURE_MESSAGE_TYPE
    ]
    if messages:
        allure_annotations.apply_runner_annotations(case, build_result(messages.values(), case.file))


def _apply_annotation(case: Case, kind: str, description: str) -> None:
    if kind in ("skip", "fixme", "fail"):
        case.skip_reason = description or case.skip_reason
    elif kind.startswith(_ALLURE_ANNOTATION_PREFIXES):
        case.add_label(kind.rpartition(".")[2], description)
    elif kind and not kind.startswith("_") and not case.apply_property(kind, description):
        if description.startswith(("https://", "http://")):
            case.docs.append(run_builder.create_doc("link", label=kind, url=description))
        elif description:
            case.docs.append(run_builder.create_doc("kv", label=kind, value=description))
        else:
            case.docs += run_builder.create_note_docs(kind)
