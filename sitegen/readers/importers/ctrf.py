"""The Common Test Report Format."""

from typing import Annotated, Any, TypedDict

from sitegen.model.run import Json, Run
from sitegen.readers.importers import run_builder
from sitegen.readers.importers.run_builder import Attachments, Case, ImportedStep, parse_status
from sitegen.readers.importers.time_range import TimeRangeBuilder
from sitegen.readers.source import Source
from sitegen.support.text import join_nonempty
from sitegen.support.validation import Default, OmitOnError, SchemaValidator


class Attachment(TypedDict):
    name: str | None
    contentType: str | None
    path: str | None


class Error(TypedDict):
    message: str | None
    trace: str | None


class AssertionFailure(Error):
    expected: Any
    actual: Any


class Outcome(Error):
    status: str | None
    duration: float | None
    assertionFailures: list[AssertionFailure] | None
    attachments: Attachments[Attachment]
    screenshot: str | None


class Step(TypedDict):
    name: str | None
    status: str | None


class Test(Outcome):
    name: str
    description: Any
    suite: Any
    filePath: str | None
    line: int | None
    tags: list[str] | None
    labels: Any
    testId: str | None
    retries: int | None
    flaky: bool | None
    retryAttempts: list[Outcome] | None
    browser: str | None
    device: str | None
    snippet: str | None
    stdout: Any
    stderr: Any
    parameters: Any
    steps: list[Step] | None
    start: Annotated[OmitOnError[float] | None, Default(None)]
    threadId: Any


class Environment(TypedDict, total=False):
    commit: str
    branchName: str
    buildUrl: str
    buildNumber: Any
    buildName: str


class Totals(TypedDict, total=False):
    start: float
    stop: float
    failed: OmitOnError[int]


class Results(TypedDict):
    tests: list[Test]
    errors: list[Error] | None
    summary: Totals | None
    environment: Environment | None


class Report(TypedDict):
    results: Results


_VALIDATOR = SchemaValidator(Report)


def read_ctrf(source: Source, data: Json) -> Run:
    results = _VALIDATOR.parse_file_data(data, source.name, "CTRF")["results"]
    environment, totals = results["environment"] or {}, results["summary"] or {}
    ci = {
        "name": environment.get("buildName"),
        "url": environment.get("buildUrl"),
        "buildNumber": environment.get("buildNumber"),
        "branch": environment.get("branchName"),
    }
    time_range = TimeRangeBuilder(source)
    time_range.add_timestamps(totals.get("start"), totals.get("stop"))
    cases = list(map(_create_case, results["tests"]))
    if totals.get("failed", 0) > 0 and not any(run_builder.is_failure(case.status) or case.retry for case in cases):
        cases.append(run_builder.create_unlisted_failures_error("The run", totals["failed"]))
    cases += [
        run_builder.create_run_error_case("The run failed outside its tests", error["message"], error["trace"])
        for error in results["errors"] or ()
    ]
    return run_builder.build_run(
        source, cases, time_range=time_range, gitSha=environment.get("commit"), ci=ci if any(ci.values()) else None
    )


def _get_message_and_stack(outcome: Outcome) -> tuple[str | None, str | None]:
    """Combine the error of `outcome` with its assertion failures, without repeating a text."""

    def join_texts(texts: list[str | None]) -> str | None:
        own_text = texts[0] or ""
        return join_nonempty("\n\n", own_text, *(text for text in texts[1:] if text and text not in own_text)) or None

    errors: list[Error] = [outcome, *(outcome["assertionFailures"] or ())]
    return join_texts([error["message"] for error in errors]), join_texts([error["trace"] for error in errors])


def _create_case(test: Test) -> Case:
    raw_suite = test["suite"] or []
    suite = list(map(str, raw_suite)) if isinstance(raw_suite, list) else str(raw_suite).split(" > ")
    file = test["filePath"] or (suite[0] if suite else "unknown")
    if test["filePath"] and suite and file.replace("\\", "/").endswith("/" + suite[0]):
        suite = suite[1:]
    case = Case(
        test["name"], parse_status(test["status"]), file, test["line"], suite, test["browser"] or test["device"]
    )
    case.external_id, case.duration_ms = test["testId"], test["duration"]
    case.started_at_ms, case.worker = test["start"], str(test["threadId"] or "")
    if assertion_failures := test["assertionFailures"]:
        case.status = "fail" if case.status == "pass" else case.status
        case.expected, case.actual = assertion_failures[0]["expected"], assertion_failures[0]["actual"]
    case.docs += run_builder.create_note_docs(run_builder.join_lines(test["description"]))
    if run_builder.is_failure(case.status):
        case.message, case.stack = _get_message_and_stack(test)
    else:
        case.docs += run_builder.create_note_docs(test["message"])
    case.retry = test["retries"] or int(bool(test["flaky"]))
    case.add_tags(test["tags"] or ())
    for key, value in test["labels"].items() if isinstance(test["labels"], dict) else ():
        for item in value if isinstance(value, list) else [value]:
            case.apply_property(key, str(item))
    case.steps = [
        ImportedStep.from_name(step["name"] or "", parse_status(step["status"])) for step in test["steps"] or ()
    ]
    if isinstance(test["parameters"], dict):
        case.docs += [run_builder.create_doc("kv", label=key, value=value) for key, value in test["parameters"].items()]
    case.docs += run_builder.create_code_docs("Source", test["snippet"])
    for label, output in (("Output", test["stdout"]), ("Error output", test["stderr"])):
        case.docs += run_builder.create_code_docs(label, run_builder.join_lines(output))
    attempts = test["retryAttempts"] or []
    # Some producers list the final attempt too.
    if attempts and (len(attempts) > case.retry > 0 or parse_status(attempts[-1]["status"]) == "pass"):
        attempts = attempts[:-1]
    for attempt in attempts:
        case.add_attempt(parse_status(attempt["status"]), attempt["duration"], *_get_message_and_stack(attempt))
    for outcome in (test, *attempts):
        case.attachments += [
            {"name": attachment["name"], "mediaType": attachment["contentType"], "path": attachment["path"]}
            for attachment in outcome["attachments"] or ()
        ]
        if outcome["screenshot"]:
            case.attachments.append(
                {"name": "Screenshot", "mediaType": "image/png", "body": outcome["screenshot"].rpartition(",")[2]}
            )
    return case
