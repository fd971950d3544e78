"""Observes each test in the process that runs it, and attaches the observations to the test's reports.

Reports reach the recorder in the same way with and without xdist.
"""

import inspect
import json
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

from pytest_sitegen import assertion_counts, failures, story_state
from pytest_sitegen.allure_recorder import create_allure_recorder
from pytest_sitegen.covers import CalledCode, get_line_range, record_called_code
from pytest_sitegen.fingerprints import Fingerprinter
from pytest_sitegen.source import Definition, TestCode
from pytest_sitegen.story_state import Json, Story, to_list

HookWrapper = Generator[None, Any, None]
_NON_TAG_MARKERS = {
    *("parametrize", "skip", "skipif", "xfail", "usefixtures", "filterwarnings", "ticket", "covers", "owner"),
    *("asyncio", "anyio", "trio", "timeout", "flaky", "xdist_group", "hypothesis", "django_db"),
}
_LINK_FIELDS = {"ticket": "tickets", "issue": "tickets", "jira": "tickets", "requirement": "tickets"}
_LINK_FIELDS |= {"covers": "covers", "tag": "tags", "tags": "tags", "owner": "owners"}


class Observer:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._root = config, config.rootpath
        self._reset_caches()
        self._story, self._outer_story = Story(), story_state.current_story
        self._comparison: failures.Comparison | None = None
        self._called_code: CalledCode = {}
        self._line_ranges: dict[tuple[str, CodeType], str] = {}
        self._production_paths: dict[str, str | None] = {}
        self._allure_recorder = create_allure_recorder(config)

    def _reset_caches(self) -> None:
        self._test_code = TestCode(self._root, self._config.getini("python_files"))
        self._fingerprinter = Fingerprinter(self._test_code, self._config)

    def pytest_sessionfinish(self) -> None:
        """Release the syntax trees, which each of the garbage collections at exit would otherwise traverse."""
        self._reset_caches()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._test_code.add_test_files({item.path for item in session.items})

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> HookWrapper:
        report = (yield).get_result()
        if report.failed and (exception_info := getattr(getattr(report, "call", None), "excinfo", None)):
            # pytest wraps an import or syntax error in a CollectError.
            error = (
                exception_info.value.__cause__ if exception_info.typename == "CollectError" else exception_info.value
            )
            report.sitegen = json.dumps(
                {"failure": failures.serialize_failure(error or exception_info.value, self._root, None)}
            )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> HookWrapper:
        if self._allure_recorder:
            self._allure_recorder.start_test(item)
        self._story = story_state.current_story = Story(self._root)
        self._called_code.clear()
        yield from self._wrap_phase()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> HookWrapper:
        yield from self._wrap_phase()

    def _wrap_phase(self) -> HookWrapper:
        with ExitStack() as exit_stack:
            if self._config.option.sitegen_covers:
                exit_stack.enter_context(record_called_code(self._called_code))
            yield

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._comparison = failures.Comparison.from_current_assertion(left, right) if op == "==" else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> HookWrapper:
        report = (yield).get_result()
        observations: Json = {}
        error = call.excinfo.value if call.excinfo and report.failed else None
        if error:
            observations["failure"] = failures.serialize_failure(error, self._root, self._comparison)
            # If the test is run again, its teardown is not reported.
            observations["allure"] = self._allure_recorder.get_result() if self._allure_recorder else None
        self._comparison = None
        self._story.end_phase(error)
        if call.when == "setup":  # Sent early, since the process may crash during the test.
            observations |= self._collect_static_data(item)
            if self._allure_recorder:
                self._allure_recorder.add_static_title(item)
        elif call.when == "teardown":
            observations |= self._collect_runtime_data(item)
            story_state.current_story = self._outer_story
        if observations:
            report.sitegen = json.dumps(observations)

    def _find_definition(self, item: pytest.Item) -> Definition | None:
        path, line, _ = (
            item.reportinfo() if item.location[1] is None else (self._root / item.location[0], *item.location[1:])
        )
        file = self._test_code.get_file(str(path)) if isinstance(item, pytest.Function) else None
        node = file.definitions.get((line or 0) + 1) if file else None
        return Definition(item.name, file, node) if file and node else None

    def _collect_static_data(self, item: pytest.Item) -> Json:
        test, static_story = self._find_definition(item), Story()
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        if test:
            assertion_counts.read_static_metadata(
                static_story, test, vars(getattr(item, "module", assertion_counts)) | parameters
            )
        links: Json = {"tags": [], "tickets": [], "covers": [], "owners": []}
        for marker in item.iter_markers():
            if marker.name in _LINK_FIELDS and marker.args:
                links[_LINK_FIELDS[marker.name]] += to_list(marker.args)
            elif marker.name == "severity" and marker.args:
                links["tags"].append(f"severity:{marker.args[0]}")
            elif marker.name not in _NON_TAG_MARKERS and not marker.name.startswith("allure_"):
                links["tags"].append(marker.name)
        docs: list[Json] = []
        if test and (docstring := getattr(getattr(item, "function", None), "__doc__", None)):
            docs.append({"kind": "note", "text": inspect.cleandoc(docstring), "phase": "static"})
        if parameters:
            rows = [[name, failures.format_value(value, 300)] for name, value in parameters.items()]
            docs.append(
                {"kind": "table", "label": "Parameters", "columns": ["Name", "Value"], "rows": rows, "phase": "static"}
            )
        return {
            "title": item.name,
            "suitePath": [node.name for node in item.listchain() if isinstance(node, pytest.Class)],
            "links": links,
            "docs": docs,
            "story": static_story.fields,
            "feature": story_state.features.get(str(item.path)),
            "fingerprint": self._fingerprinter.fingerprint_item(item, test),
        }

    def _collect_runtime_data(self, item: pytest.Item) -> Json:
        story = self._story
        assertion_counts.count_assertions(story, self._test_code)
        link_properties = [(_LINK_FIELDS[key], value) for key, value in item.user_properties if key in _LINK_FIELDS]
        properties = [
            (key, part.strip())
            for key, value in link_properties
            for text in to_list(value)
            for part in str(text).split(",")
        ]
        observations: Json = {"properties": properties, "planned": story.planned, "attachments": story.attachments}
        observations["allure"] = self._allure_recorder.get_result() if self._allure_recorder else None
        observations["observedFunctions"] = self._list_called_functions()
        if story.fields or story.steps or story.docs:
            steps = [
                {"keyword": step.keyword, "text": step.text, "durationMs": step.duration_ms}
                | ({"docs": step.docs} if step.docs else {})
                | ({} if step.assertions is None else {"assertions": step.assertions})
                for step in story.steps
            ]
            observations["runtimeStory"] = story.fields | {"steps": steps, "docs": story.docs}
            observations["failedStep"] = story.steps.index(story.failed_step) if story.failed_step else None
        return observations

    def _list_called_functions(self) -> dict[str, list[str]]:
        """Return the line ranges of the production functions that the test called, by file."""
        line_ranges: dict[str, set[str]] = {}
        for code in list(self._called_code.values()):
            if path := self._get_production_path(code.co_filename):
                if (path, code) not in self._line_ranges:
                    self._line_ranges[path, code] = get_line_range(code)
                line_ranges.setdefault(path, set()).add(self._line_ranges[path, code])
        return {path: sorted(line_ranges[path] - {""}) for path in sorted(line_ranges)}

    def _get_production_path(self, file: str) -> str | None:
        if file not in self._production_paths:
            project_path = failures.get_project_path(file, self._root)
            is_production_code = (
                project_path
                and not self._test_code.contains_path(Path(file))
                and Path(file).parent != Path(__file__).parent
            )
            self._production_paths[file] = project_path if is_production_code else None
        return self._production_paths[file]
