"""An allure-results directory: a file for each attempt of a test, and containers for fixtures."""

import hashlib
import re
from pathlib import Path
from typing import Any, TypedDict

from sitegen.model.ids import get_title_from_path
from sitegen.model.run import Run
from sitegen.readers.importers import run_builder
from sitegen.readers.importers.allure_annotations import (
    apply_annotations,
    flatten_steps,
    get_duration_ms,
    get_message_and_stack,
    has_failed,
    list_attachments,
    list_secrets,
)
from sitegen.readers.importers.allure_schema import Details, Result, Step
from sitegen.readers.importers.run_builder import Case, is_failure, parse_status
from sitegen.readers.importers.time_range import TimeRangeBuilder
from sitegen.readers.source import ReadOptions, Source
from sitegen.support.files import decode_text, parse_json, read_bytes
from sitegen.support.text import join_nonempty
from sitegen.support.validation import SchemaValidator


class Container(TypedDict):
    children: list[str] | None
    befores: list[Step] | None
    afters: list[Step] | None


class Globals(TypedDict):
    errors: list[Details] | None


class CheckDetails(TypedDict):
    command: str | None
    message: str | None
    error: str | None


class Check(TypedDict):
    """The result of `allure check`, which runs a command such as a linter."""

    name: str | None
    status: str | None
    tags: list[str] | None
    details: CheckDetails | None


class Executor(TypedDict):
    name: str | None
    buildUrl: str | None
    buildOrder: Any


_SKIP_PREFIX = re.compile(r"^(?:Skipped: ?|XFAIL ?|_pytest\.outcomes\.XFailed:? ?)")
_LOCATION = re.compile(r"([^\s#:]+\.(?:[cm]?[jt]sx?|py|rb|feature))(?:[#:](\d{1,9})?.*)?", re.DOTALL)


def read_allure(directory: Path, options: ReadOptions) -> Run:
    digest, paths = hashlib.sha256(), options.list_directory(directory)

    def read_files[T](suffix: str, declaration: type[T]) -> list[T]:
        validator, documents = SchemaValidator(declaration), []
        for path in paths:
            if path.name.endswith(suffix):
                digest.update(data := read_bytes(path))
                documents.append(
                    validator.parse_file_data(
                        parse_json(decode_text(data, str(path)), str(path)), str(path), "Allure's result format"
                    )
                )
        return documents

    results = sorted(read_files("-result.json", Result), key=lambda result: result["start"] or 0)
    fixtures: dict[str | None, list[Step]] = {result["uuid"]: [] for result in results}
    errors = []
    for container in read_files("-container.json", Container):
        fixture_steps = (container["befores"] or []) + (container["afters"] or [])
        test_uuids = [uuid for uuid in container["children"] or () if uuid in fixtures]
        for uuid in test_uuids:
            fixtures[uuid] += fixture_steps
        if not test_uuids:
            errors += [
                run_builder.create_run_error_case(f"{fixture['name']} failed", *get_message_and_stack(fixture))
                for fixture in fixture_steps
                if has_failed(fixture)
            ]
    for error in (error for file in read_files("-globals.json", Globals) for error in file["errors"] or ()):
        errors.append(
            run_builder.create_run_error_case("The run failed outside its tests", error["message"], error["trace"])
        )

    latest_by_key: dict[object, Case] = {}
    for index, result in enumerate(results):
        case, key = _create_case(result, fixtures[result["uuid"]]), _get_test_key(result) or index
        if key in latest_by_key:
            case.add_previous_attempt(latest_by_key[key])
        latest_by_key[key] = case

    checks = list(map(_create_check_case, read_files("-check.json", Check)))
    ci = None
    for executor in read_files("executor.json", Executor):
        ci = {"name": executor["name"], "url": executor["buildUrl"], "buildNumber": executor["buildOrder"]}
    source = Source(str(directory), digest.digest(), options, directory)
    time_range = TimeRangeBuilder(source)
    time_range.add_timestamps(*(timestamp for result in results for timestamp in (result["start"], result["stop"])))
    secrets = list_secrets([*results, *(fixture for fixture_steps in fixtures.values() for fixture in fixture_steps)])
    return run_builder.build_run(
        source, [*latest_by_key.values(), *checks, *errors], time_range=time_range, known_secrets=secrets, ci=ci
    )


def _create_check_case(check: Check) -> Case:
    case = Case(check["name"] or "Untitled", parse_status(check["status"]), "checks")
    case.add_tags(check["tags"] or ())
    if details := check["details"]:
        output = join_nonempty("\n", details["message"], details["error"])
        case.docs += run_builder.create_code_docs("Command", details["command"])
        if is_failure(case.status):
            case.message = output or None
        else:
            case.docs += run_builder.create_code_docs("Output", output)
    return case


def _get_test_key(result: Result) -> object:
    """Return a key shared by the attempts of one test. historyId alone is equal for the parameters 12 and "12"."""
    if not result["historyId"]:
        return None
    # An object's string form includes its memory address, which differs between attempts.
    values = [str(parameter["value"]) for parameter in result["parameters"] or () if not parameter["excluded"]]
    return (
        result["historyId"],
        result["name"],
        *(re.sub(r"0x[0-9a-fA-F]+|@[0-9a-f]{6,}", "", value) for value in values),
    )


def _get_location(result: Result, labels: dict[str | None, str]) -> tuple[str, int | None]:
    if match := _LOCATION.fullmatch((result["fullName"] or "")[:1000]):
        return match[1], int(match[2]) if match[2] else None
    path = result["titlePath"] or []
    if file_indexes := [index for index, part in enumerate(path) if _LOCATION.fullmatch(part[:1000])]:
        return "/".join(path[: file_indexes[0] + 1]), None
    dotted_name = labels.get("testClass") or labels.get("package")
    return dotted_name.replace(".", "/") if dotted_name else labels.get("suite") or labels.get(
        "feature"
    ) or "unknown", None


def _create_case(result: Result, fixtures: list[Step]) -> Case:
    labels = {label["name"]: str(label["value"]) for label in result["labels"] or ()}
    case = Case(result["name"] or "Untitled", parse_status(result["status"]), *_get_location(result, labels))
    suite = (labels.get("feature") or labels.get("suite"), labels.get("subSuite"), labels.get("story"))
    case.suite = [get_title_from_path(name) if name == case.file else name for name in dict.fromkeys(suite) if name]
    case.external_id, case.duration_ms = result["historyId"], get_duration_ms(result)
    if failed_step := next(filter(has_failed, (result, *fixtures)), None):
        case.status, (case.message, case.stack) = "fail", get_message_and_stack(failed_step)
        if details := failed_step["statusDetails"]:
            case.expected, case.actual = details["expected"], details["actual"]
    elif case.status == "skip":
        message = (get_message_and_stack(result)[0] or "").partition("\n\n")[0]
        case.skip_reason, case.expected_failure = _SKIP_PREFIX.sub("", message), message.startswith("XFAIL")
    else:
        case.docs += run_builder.create_note_docs(get_message_and_stack(result)[0])
    if labels.get("framework") == "playwright":
        case.project = next(
            (str(item["value"]) for item in result["parameters"] or () if item["name"] == "Project"), None
        )
    apply_annotations(case, result)
    case.attachments += list_attachments(flatten_steps(fixtures))
    # allure-playwright starts a new process for a worker after each failure.
    case.started_at_ms, case.worker = result["start"], re.sub(r"^pid-\d+-(?=worker)", "", labels.get("thread", ""))
    return case
