"""Splits the steps of a Playwright result into the author's steps and the recorded actions."""

from collections.abc import Iterable, Iterator
from typing import TypedDict

from sitegen.model.browser import Action
from sitegen.model.run import Doc
from sitegen.readers.browser.action_titles import format_action_title
from sitegen.readers.importers import run_builder
from sitegen.readers.importers.run_builder import Case, ImportedStep
from sitegen.support.text import join_nonempty

MAX_SIBLING_COUNT = 100


class Error(TypedDict):
    message: str | None
    value: str | None
    stack: str | None
    snippet: str | None


class Step(TypedDict):
    """Playwright's own JSON has only the author's steps. sitegen's reporter adds the others, and the last 5 keys."""

    title: str | None
    duration: float | None
    error: Error | None
    steps: list[Step] | None
    subtitle: str | None
    category: str | None
    skipped: bool | None
    callSite: str | None
    attachments: list[int] | None
    """Indexes into the attachments of the result."""


def _is_authored(step: Step) -> bool:
    return step["category"] in (None, "test.step")


def _has_failed(step: Step) -> bool:
    return bool(step["error"]) or (step["duration"] or 0) < 0  # A step that never finished has a duration of -1.


def _get_title(step: Step) -> str:
    return join_nonempty(" ", step["title"], step["subtitle"])


def _get_status(step: Step) -> str:
    return "skip" if step["skipped"] else "fail" if _has_failed(step) else "pass"


def _iter_descendants(step: Step) -> Iterator[Step]:
    for child in step["steps"] or ():
        yield child
        yield from _iter_descendants(child)


def _get_failure_path(step: Step) -> list[str]:
    failed_child = next((child for child in step["steps"] or () if _is_authored(child) and _has_failed(child)), None)
    return [_get_title(step), *(_get_failure_path(failed_child) if failed_child else ())]


def list_own_attachments(step: Step) -> list[int]:
    """Return the attachments of `step`. `testInfo.attach()` creates a child step for each."""
    attach_steps = (child for child in step["steps"] or () if child["category"] == "test.attach")
    return [index for owner in (step, *attach_steps) for index in owner["attachments"] or ()]


def _create_step_docs(step: Step, docs_by_attachment: dict[int, list[Doc]]) -> list[Doc]:
    return [doc for index in list_own_attachments(step) for doc in docs_by_attachment.get(index, ())] + [
        run_builder.create_substep_doc(
            _get_title(child), _get_status(child), _create_step_docs(child, docs_by_attachment)
        )
        for child in step["steps"] or ()
        if _is_authored(child)
    ]


def _create_actions(steps: Iterable[Step]) -> list[Action]:
    actions = []
    for step in steps:
        children = _create_actions(step["steps"] or ())
        if step["category"] == "test.attach" or (_is_authored(step) and not children):
            continue
        action = Action(title=format_action_title(step["title"] or "", step["subtitle"]))
        if (duration_ms := step["duration"] or 0) >= 1:
            action["durationMs"] = round(min(duration_ms, 2**53))
        if step["callSite"]:
            action["location"] = step["callSite"]
        if _has_failed(step):
            action["failed"] = True
        if children:
            action["children"] = children
        actions.append(action)
    if (omitted_count := len(actions) - MAX_SIBLING_COUNT) > 0:
        return [Action(title=f"… {omitted_count:,} earlier actions"), *actions[omitted_count:]]
    return actions


def add_steps(case: Case, steps: list[Step], docs_by_attachment: dict[int, list[Doc]]) -> dict[int, int]:
    """Add the steps and actions to `case`. Return the step index of each attachment that a step has."""
    step_indexes: dict[int, int] = {}
    for index, step in enumerate(filter(_is_authored, steps)):
        error = step["error"] and (step["error"]["message"] or step["error"]["value"])
        status = (
            _get_status(step) if step["error"] or step["skipped"] or run_builder.is_failure(case.status) else "pass"
        )
        case.steps.append(ImportedStep.from_name(_get_title(step), status, step["duration"], error or None))
        case.steps[-1].docs = _create_step_docs(step, docs_by_attachment)
        if status == "fail" and len(path := _get_failure_path(step)) > 1:
            case.failed_within = case.failed_within or " › ".join(path)
        case.actions += ({**action, "step": index} for action in _create_actions(step["steps"] or ()))
        for owner in (step, *_iter_descendants(step)):
            step_indexes |= dict.fromkeys(owner["attachments"] or (), index)
    case.actions += _create_actions(step for step in steps if not _is_authored(step))
    return step_indexes
