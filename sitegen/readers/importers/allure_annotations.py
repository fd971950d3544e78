"""Adds what a test declared through Allure's API to its case: labels, links, descriptions, steps and attachments."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sitegen.model.run import Doc, Json
from sitegen.readers.browser.action_titles import remove_typed_value
from sitegen.readers.importers import run_builder
from sitegen.readers.importers.allure_schema import Result, Step
from sitegen.readers.importers.run_builder import Case, ImportedStep, is_failure, parse_status
from sitegen.readers.sanitization.secrets import is_secret_value
from sitegen.support.text import MASK

_SECTION_TITLES = {"description": "", "precondition": "Preconditions", "expectedResult": "Expected result"}


def get_secret_parameter_values(parameters: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the masked and hidden values, without the quotes that allure-pytest adds through `repr`."""
    return [
        str(parameter["value"]).strip("'\"")
        for parameter in parameters
        if parameter.get("mode") in ("masked", "hidden")
    ]


def flatten_steps(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from flatten_steps(step["steps"] or ())


def has_failed(step: Step) -> bool:
    return is_failure(parse_status(step["status"]))


def get_message_and_stack(step: Step) -> tuple[str | None, str | None]:
    details = step["statusDetails"]
    return (details["message"], details["trace"]) if details else (None, None)


def get_duration_ms(step: Step) -> float | None:
    return step["stop"] - step["start"] if step["stop"] and step["start"] else None


def list_attachments(steps: Iterable[Step], step_index: int | None = None) -> list[Json]:
    return [
        {
            "name": run_builder.add_step_suffix(attachment["name"], step_index),
            "mediaType": attachment["type"],
            "path": attachment["source"],
            "body": attachment.get("body"),
        }
        for step in steps
        for attachment in step["attachments"] or ()
    ]


def create_parameter_docs(step: Step) -> list[Doc]:
    visible_parameters = (parameter for parameter in step["parameters"] or () if parameter["mode"] != "hidden")
    return [
        run_builder.create_doc(
            "kv", label=parameter["name"] or "", value=MASK if parameter["mode"] == "masked" else parameter["value"]
        )
        for parameter in visible_parameters
    ]


def _is_attachment_wrapper(step: Step) -> bool:
    """allure-js wraps an attachment in a step without a status, to record its position."""
    return not step["status"] and bool(step["attachments"]) and not step["steps"]


def _get_step_name(step: Step) -> str:
    """Return the name without secret parameters, which `@allure.step("Log in with {password}")` puts into it."""
    name, parameters = remove_typed_value(step["name"] or ""), step["parameters"] or []
    values = {str(parameter["value"]).strip("'\""): parameter["name"] or "" for parameter in parameters}
    secrets = [value for value, key in values.items() if is_secret_value(key, value)]
    for secret in filter(None, secrets + get_secret_parameter_values(parameters)):
        name = name.replace(secret, MASK)
    return name


def _list_child_steps(step: Step) -> list[Step]:
    return [child for child in step["steps"] or () if not _is_attachment_wrapper(child)]


def _create_step_docs(step: Step) -> list[Doc]:
    return create_parameter_docs(step) + [
        run_builder.create_substep_doc(_get_step_name(child), parse_status(child["status"]), _create_step_docs(child))
        for child in _list_child_steps(step)
    ]


def _get_failure_path(step: Step) -> list[str]:
    failed_child = next(filter(has_failed, _list_child_steps(step)), None)
    return [_get_step_name(step), *(_get_failure_path(failed_child) if failed_child else ())]


def _add_step(case: Case, step: Step) -> None:
    error = get_message_and_stack(step)[0] if has_failed(step) else None
    imported = ImportedStep.from_name(_get_step_name(step), parse_status(step["status"]), get_duration_ms(step), error)
    imported.docs = _create_step_docs(step)
    # Outputs present the first failed step as the one that failed the test, with the test's error.
    if has_failed(step) and case.message and not any(is_failure(earlier.status) for earlier in case.steps):
        headline = (error or "").strip().partition("\n")[0]
        if headline.rpartition("Error: ")[2][:60] in f"{case.message}\n{case.stack}":
            imported.error, path = None, _get_failure_path(step)
            case.failed_within = case.failed_within or (" › ".join(path) if path[1:] else "")
        else:
            imported.status, imported.error = "pass", None
            imported.docs += run_builder.create_note_docs(f"It raised an error that the test handled: {headline}")
    case.attachments += list_attachments(flatten_steps([step]), len(case.steps))
    case.steps.append(imported)


def apply_annotations(case: Case, result: Result) -> None:
    """Call this after the status and the error of `case` are set."""
    for label in result["labels"] or ():
        case.add_label(label["name"] or "", str(label["value"]))
    for link in result["links"] or ():
        if link["type"] in ("issue", "tms") and link["name"] not in (None, "", link["url"]):
            case.add_ticket(link["name"] or "", link["url"])
        elif link["type"] in ("issue", "tms"):
            case.add_reference("ticket", link["url"] or "")
        elif link["url"]:
            case.docs.append(run_builder.create_doc("link", label=link["name"] or link["url"], url=link["url"]))
    texts: Mapping[str, Any] = result
    case.docs += [
        run_builder.create_doc("section", title=title, markdown=texts[key])
        for key, title in _SECTION_TITLES.items()
        if texts[key]
    ]
    if result["descriptionHtml"] and not result["description"]:
        case.docs.append(run_builder.create_doc("html", content=result["descriptionHtml"], height=160))
    case.docs += create_parameter_docs(result)
    case.attachments += list_attachments([result, *filter(_is_attachment_wrapper, result["steps"] or ())])
    for step in _list_child_steps(result):
        _add_step(case, step)


def apply_runner_annotations(case: Case, result: Result) -> None:
    """For a case that a runner reported. Its title is its identity, so Allure's title is only displayed."""
    apply_annotations(case, result)
    title = _get_step_name(result)
    case.display_title = "" if title == case.title else title
    attempts = result.get("earlierAttempts", [])
    case.secrets += list_secrets([result, *attempts])
    for number, attempt in enumerate(attempts, 1):
        attachments = list_attachments(flatten_steps([attempt]))
        case.attachments += [item | {"name": f"{item['name']} (attempt {number})"} for item in attachments]


def list_secrets(steps: Iterable[Step]) -> list[str]:
    return [value for step in flatten_steps(steps) for value in get_secret_parameter_values(step["parameters"] or ())]
