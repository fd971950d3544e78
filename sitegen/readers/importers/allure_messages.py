"""Converts the messages that allure-js sends from a test to its reporter into an Allure result."""

from base64 import b64encode
from collections.abc import Iterable

from sitegen.model.run import Json
from sitegen.readers.importers.allure_schema import Result
from sitegen.support.limits import MAX_NESTING_DEPTH
from sitegen.support.validation import SchemaValidator

RESULT_VALIDATOR = SchemaValidator(Result)
_VITEST_MATCHER_KEY = "__allureVitestMatcher"


def _merge_metadata(target: Json, metadata: Json) -> None:
    for key, value in metadata.items():
        if key in ("labels", "links", "parameters") and isinstance(value, list):
            target[key] = [*target.get(key, ()), *value]
        elif key not in ("labels", "links", "parameters", "steps", "attachments"):
            target["name" if key == "displayName" else key] = value


def _create_attachment(data: Json) -> Json:
    attachment = {"name": data.get("name"), "type": data.get("contentType"), "source": data.get("path")}
    if isinstance(content := data.get("content"), str):
        is_base64 = data.get("encoding") == "base64"
        attachment["body"] = content if is_base64 else b64encode(content.encode(errors="replace")).decode()
    return attachment


def build_result(messages: Iterable[Json], file_name: str) -> Result:
    """The result's `name` is set only if the test gave itself a title."""
    stack: list[Json] = [{"steps": [], "attachments": []}]
    for message in messages:
        # allure-vitest reports each `expect` as a step, which the author did not declare.
        if not isinstance(data := message.get("data"), dict) or message.get(_VITEST_MATCHER_KEY):
            continue
        match message.get("type"):
            case "metadata":
                _merge_metadata(stack[0], data)
            case "step_metadata":
                _merge_metadata(stack[-1], data)
            case "step_start" if len(stack) < MAX_NESTING_DEPTH // 4:
                step: Json = {"name": data.get("name"), "start": data.get("start"), "steps": [], "attachments": []}
                stack[-1]["steps"].append(step | {"status": "broken"})  # Unless it stops.
                stack.append(stack[-1]["steps"][-1])
            case "step_stop" if len(stack) > 1:
                _merge_metadata(stack.pop(), data)
            case "attachment_content" | "attachment_path":
                stack[-1]["attachments"].append(_create_attachment(data))
    return RESULT_VALIDATOR.parse_file_data(stack[0], file_name, "the messages of allure-js")
