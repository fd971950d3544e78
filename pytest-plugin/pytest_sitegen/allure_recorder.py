"""Records what a test declares through allure-pytest's API, as an Allure result. It needs no --alluredir."""

import base64
import mimetypes
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import pluggy
import pytest

from pytest_sitegen.failures import format_value
from pytest_sitegen.story_state import Json

MAX_ATTACHMENT_BYTES, MAX_STEP_DEPTH = 100 * 1024 * 1024, 15
_TEXT_FIELD_BY_MARKER = {
    "allure_description": "description",
    "allure_description_html": "descriptionHtml",
    "allure_preconditions": "precondition",
    "allure_expected_results": "expectedResult",
}
hookimpl = pluggy.HookimplMarker("allure")(optionalhook=True)


def _get_enum_value(value: Any) -> str:
    return str(getattr(value, "value", value))


class AllureRecorder:
    def __init__(self, config: pytest.Config, allure_commons: Any) -> None:
        self._link_patterns: dict[str, str] = dict(getattr(config.option, "allure_link_pattern", ()))
        self._result: Json = {}
        self._open_steps: dict[int, list[Json]] = {}
        """By thread."""
        allure_commons.plugin_manager.register(self)
        config.add_cleanup(lambda: allure_commons.plugin_manager.unregister(self))

    def start_test(self, item: pytest.Item) -> None:
        self._result, self._open_steps = {}, {}
        for marker in reversed(list(item.iter_markers())):  # The closest marker is applied last.
            if marker.name == "allure_label":
                self.add_label(marker.kwargs.get("label_type"), marker.args)
            elif marker.name == "allure_link" and marker.args:
                self._add_link(marker.args[0], marker.kwargs.get("link_type"), marker.kwargs.get("name"))
            elif marker.name in _TEXT_FIELD_BY_MARKER and marker.args:
                self._result[_TEXT_FIELD_BY_MARKER[marker.name]] = str(marker.args[0])

    def add_static_title(self, item: pytest.Item) -> None:
        """Call this after setup, since the title may refer to fixtures."""
        if title := getattr(getattr(item, "obj", None), "__allure_display_name__", None):
            callspec = getattr(item, "callspec", None)
            values = {"param_id": callspec.id, **callspec.params} if callspec else {}
            with suppress(Exception):  # Formatting calls the user's `__format__`.
                formatter = sys.modules["allure_commons.utils"].SafeFormatter()
                title = formatter.format(title, **(values | (getattr(item, "funcargs", None) or {})))
            self._result.setdefault("name", str(title))

    def get_result(self) -> Json:
        return self._result

    def _get_open_steps(self) -> list[Json]:
        return self._open_steps.setdefault(threading.get_ident(), [])

    def _append_to_current_step(self, key: str, value: Json) -> None:
        (self._result, *self._get_open_steps()[:MAX_STEP_DEPTH])[-1].setdefault(key, []).append(value)

    def _add_link(self, url: object, link_type: object, name: object) -> None:
        link = {"type": _get_enum_value(link_type), "url": str(url), "name": str(name or url)}
        self._result.setdefault("links", []).append(link)

    @hookimpl
    def start_step(self, title: object, params: dict[str, object]) -> None:
        parameters = [{"name": name, "value": str(value)[:300]} for name, value in params.items()]
        step = {"name": str(title), "start": time.time() * 1000, "status": "broken", "parameters": parameters}
        self._append_to_current_step("steps", step)
        self._get_open_steps().append(step)

    @hookimpl
    def stop_step(self, exc_val: BaseException | None) -> None:
        if open_steps := self._get_open_steps():
            is_skipped = isinstance(exc_val, (pytest.skip.Exception, pytest.xfail.Exception))
            step = open_steps.pop()
            step["stop"], step["status"] = time.time() * 1000, "skipped" if is_skipped else "passed"
            if exc_val is not None and not is_skipped:
                step["status"], step["statusDetails"] = "failed", {"message": _format_exception(exc_val)}

    @hookimpl
    def attach_data(self, body: object, name: object, attachment_type: object, extension: str | None) -> None:
        media_type = getattr(attachment_type, "mime_type", attachment_type) or mimetypes.guess_type(f"a.{extension}")[0]
        is_binary = isinstance(body, (bytes, bytearray))
        data = body if isinstance(body, (bytes, bytearray)) else str(body).encode(errors="replace")
        if len(data) > MAX_ATTACHMENT_BYTES:
            data, media_type = b"This file is left out: it is larger than 100 MB.", "text/plain"
        attachment = {
            "name": str(name or "attachment"),
            "type": str(media_type or ("application/octet-stream" if is_binary else "text/plain")),
            "body": base64.b64encode(data).decode(),
        }
        self._append_to_current_step("attachments", attachment)

    @hookimpl
    def attach_file(self, source: str, name: object, attachment_type: object, extension: str | None) -> None:
        """Read the file now, as Allure does, since a test may delete it."""
        path = Path(source)
        try:
            with path.open("rb") as file:
                content = file.read(MAX_ATTACHMENT_BYTES + 1)
        except OSError:
            self._append_to_current_step("attachments", {"name": str(name or path.name), "source": str(path)})
        else:
            self.attach_data(content, name or path.name, attachment_type, extension or path.suffix[1:])

    @hookimpl
    def add_title(self, test_title: object) -> None:
        self._result["name"] = str(test_title)

    @hookimpl
    def add_description(self, test_description: object) -> None:
        self._result["description"] = str(test_description)

    @hookimpl
    def add_description_html(self, test_description_html: object) -> None:
        self._result["descriptionHtml"] = str(test_description_html)

    @hookimpl
    def add_preconditions(self, test_preconditions: object) -> None:
        self._result["precondition"] = str(test_preconditions)

    @hookimpl
    def add_expected_results(self, test_expected_results: object) -> None:
        self._result["expectedResult"] = str(test_expected_results)

    @hookimpl
    def add_link(self, url: object, link_type: object, name: object) -> None:
        self._add_link(self._link_patterns.get(_get_enum_value(link_type), "{}").format(url), link_type, name)

    @hookimpl
    def add_label(self, label_type: object, labels: tuple[object, ...]) -> None:
        self._result.setdefault("labels", []).extend(
            {"name": _get_enum_value(label_type), "value": _get_enum_value(label)} for label in labels
        )

    @hookimpl
    def add_parameter(self, name: object, value: object, mode: object) -> None:
        parameter = {"name": str(name), "value": format_value(value, 300), "mode": mode and _get_enum_value(mode)}
        self._result.setdefault("parameters", []).append(parameter)


def _format_exception(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(type(error), error)).strip()[:2000]


def create_allure_recorder(config: pytest.Config) -> AllureRecorder | None:
    """Return None unless allure-pytest is loaded."""
    is_loaded = hasattr(config.option, "allure_report_dir") and "allure_commons" in sys.modules
    return AllureRecorder(config, sys.modules["allure_commons"]) if is_loaded else None
