"""Converts the Allure results that the pytest plugin puts into a raw run to that run's own fields."""

from typing import Any, TypedDict

from sitegen.model.run import Json, omit_none_values
from sitegen.readers.importers.allure_annotations import apply_runner_annotations
from sitegen.readers.importers.allure_schema import Result
from sitegen.readers.importers.run_builder import Case
from sitegen.readers.sanitization.secrets import is_random_looking
from sitegen.support.validation import SchemaValidator


class _Story(TypedDict):
    scenario: str
    steps: list[Any] | None
    docs: list[Any] | None
    tags: list[str] | None
    tickets: list[Any] | None
    covers: list[str] | None


class _Extensions(TypedDict):
    allure: Result
    owners: list[str] | None


class _Meta(TypedDict):
    sitegen: _Extensions


class _Error(TypedDict):
    message: str | None
    stack: str | None


class _RawCase(TypedDict):
    story: _Story
    meta: _Meta
    error: _Error | None
    attachments: list[Any] | None


_VALIDATOR = SchemaValidator(_RawCase)


def convert_allure_results(raw_cases: list[Any], file_name: str) -> list[str]:
    """Replace `meta.sitegen.allure` in each of `raw_cases`. Return the values that the tests marked as secret."""
    secrets = []
    for raw_case in raw_cases:
        match raw_case:
            case {"meta": {"sitegen": {"allure": _}}}:
                secrets += _convert_result(raw_case, file_name)
    return list(filter(is_random_looking, dict.fromkeys(secrets)))


def _convert_result(raw_case: Json, file_name: str) -> list[str]:
    fields = _VALIDATOR.parse_file_data(raw_case, file_name, "the raw run")
    story, extensions = fields["story"], fields["meta"]["sitegen"]
    case = Case(story["scenario"], "unknown", "")
    if error := fields["error"]:
        case.message, case.stack = error["message"], error["stack"]
    apply_runner_annotations(case, extensions["allure"])
    raw_case["story"] |= {
        "docs": case.docs + (story["docs"] or []),
        "tags": list(dict.fromkeys((story["tags"] or []) + case.tags)),
        "tickets": (story["tickets"] or []) + list(map(omit_none_values, case.tickets)),
        "covers": case.covers + (story["covers"] or []),
    }
    raw_case["attachments"] = list(map(omit_none_values, case.attachments)) + (fields["attachments"] or [])
    new_extensions = {"displayTitle": case.display_title, "owners": (extensions["owners"] or []) + case.owners}
    if case.steps and not story["steps"]:  # The steps of a story take precedence.
        steps = [step.to_step() for step in case.steps]
        raw_case["story"]["steps"] = [
            omit_none_values({"keyword": step.keyword, "label": step.label, "text": step.text, "docs": step.docs})
            for step in steps
        ]
        raw_case["stepEvents"] = [
            omit_none_values(
                {"index": index, "status": step.status, "durationMs": step.duration_ms}
                | {"errorMessage": step.error_message}
            )
            for index, step in enumerate(steps)
        ]
        new_extensions["failedWithin"] = case.failed_within
    del raw_case["meta"]["sitegen"]["allure"]
    raw_case["meta"]["sitegen"] |= {key: value for key, value in new_extensions.items() if value}
    return case.secrets
