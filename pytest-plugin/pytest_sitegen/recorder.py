"""Collects every report in the main process, and writes the raw run."""

import json
import os
import platform
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from pytest_sitegen.cases import TestRecord, format_error_message, get_observations, get_skip_reason
from pytest_sitegen.failures import truncate_text
from pytest_sitegen.fingerprints import fingerprint_config
from pytest_sitegen.story_state import Json

RUN_ERROR_SOURCE_FILE = "(test run)"


def _create_run_error(title: str, message: str, stack: str = "", file: str = RUN_ERROR_SOURCE_FILE) -> Json:
    story, error = {"scenario": title, "tags": ["run-error"]}, {"message": message, "stack": truncate_text(stack)}
    return {"status": "fail", "story": story, "sourceFile": file, "error": error}


def _list_packages() -> dict[str, str]:
    """Return the installed versions by name. Directory names are read, which is far quicker than metadata files."""
    versions = {"Python": platform.python_version()}
    for directory in sys.path:
        with suppress(OSError):
            for entry in os.listdir(directory):
                if entry.endswith(".dist-info"):
                    name, _, version = entry.removesuffix(".dist-info").partition("-")
                    versions.setdefault(name.lower(), version)
    return dict(sorted(versions.items()))


def _count_passing_callers(tests: list[TestRecord]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for test in tests:
        if all(report.passed for report in test.reports):
            for path, line_ranges in test.observations.get("observedFunctions", {}).items():
                counts[path].update(line_ranges)
    return counts


class Recorder:
    def __init__(self, config: pytest.Config, output_path: Path, filters: list[str]) -> None:
        self._config, self._output_path, self._started_ms = config, output_path, time.time_ns() // 1_000_000
        self._tests: list[TestRecord] = []
        self._latest_tests: dict[object, TestRecord] = {}
        self._other_cases: list[Json] = []
        self._collected_ids: set[str] = set()
        self._filters = filters
        self._failed_report_count = 0
        self._session: pytest.Session | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._collected_ids.update(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._collected_ids.update(ids)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._filters += getattr(node, "workeroutput", {}).get("sitegen_filters", ())

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        name = report.nodeid.partition("::")[0]
        file = name if (self._config.rootpath / name).is_file() else RUN_ERROR_SOURCE_FILE
        self._failed_report_count += report.failed
        if report.failed:
            title = "The file failed to load" if file == name else f"{name or 'The suite'} failed to load"
            case = _create_run_error(title, format_error_message(report), report.longreprtext, file)
            extension_fields = {"reported": failure} if (failure := get_observations(report).get("failure")) else {}
        elif report.skipped:
            case = {"status": "skip", "story": {"scenario": "The whole file is skipped"}, "sourceFile": name or file}
            extension_fields = {"skipReason": get_skip_reason(report), "wholeFile": True}
        else:
            return
        self._other_cases.append(case | {"meta": {"sitegen": extension_fields}})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = self._latest_tests.get(key := (report.nodeid, getattr(report, "node", None)))
        previous_test = self._latest_tests.get(report.nodeid)
        if previous_test and previous_test.will_run_again:  # After a crash, the rerun is on another worker.
            test = previous_test
        elif not test or report.when == "setup":
            self._tests.append(test := TestRecord(report.nodeid))
        self._latest_tests[key] = self._latest_tests[report.nodeid] = test
        self._failed_report_count += report.failed
        test.add_report(report)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest interrupts itself after a collection error, and xdist after --maxfail. Both are already reported.
        if excinfo.typename != "Interrupted":
            running_ids = [test.node_id for test in self._tests if not test.is_finished]
            detail = f" It was running {', '.join(running_ids[:5])}." if running_ids else ""
            self._other_cases.append(
                _create_run_error("The run was interrupted", f"{excinfo.exconly().strip('.')}.{detail}")
            )

    def pytest_internalerror(self, excrepr: object, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._other_cases.append(_create_run_error("pytest itself failed", excinfo.exconly(), str(excrepr)))

    def pytest_unconfigure(self) -> None:
        """Write the run. This is the last hook, and other plugins change the exit status when the session finishes."""
        if not self._session:
            return
        # pytest-cov reports --cov-fail-under by adding to this count, and the exit code is 1 as for a failed test.
        if self._session.testsfailed > self._failed_report_count > 0:
            message = "A plugin failed the run for more than its failed tests, as --cov-fail-under does."
            self._other_cases.append(_create_run_error("The run failed outside its tests", message))
        finished_tests = [test for test in self._tests if test.is_finished]
        cases, exit_code = (
            [test.to_json(self._config.invocation_params.dir) for test in finished_tests] + self._other_cases,
            int(self._session.exitstatus),
        )
        unfinished_ids = (
            set() if self._config.option.setuponly else self._collected_ids - {test.node_id for test in finished_tests}
        )
        features = {
            test.file: test.observations["feature"] for test in finished_tests if test.observations.get("feature")
        }
        platform_description = f"{platform.system()}, {platform.machine()}, Python {platform.python_version()}"
        extension_fields = {
            "exitCode": exit_code,
            "ranOn": {"": platform_description},
            "filters": list(dict.fromkeys(self._filters)),
        }
        extension_fields |= {"omitsDeselected": True, "supportFingerprints": fingerprint_config(self._config)}
        extension_fields |= {"packages": _list_packages(), "passingCallers": _count_passing_callers(finished_tests)}
        extension_fields["hasAllureResults"] = any(test.allure_result for test in finished_tests)
        run = {
            "schemaVersion": 1,
            "projectRoot": str(self._config.rootpath),
            "startedAtMs": self._started_ms,
            "finishedAtMs": time.time_ns() // 1_000_000,
            "runScope": "filtered" if self._filters else "full",
            "incompleteSourceFiles": sorted({node_id.partition("::")[0] for node_id in unfinished_ids}),
            "features": [feature | {"sourceFile": file} for file, feature in features.items()],
            "meta": {"sitegen": extension_fields},
            "testCases": cases,
        }
        self._output_path.parent.mkdir(parents=True, exist_ok=True)
        temp_file = self._output_path.with_name(f".{self._output_path.name}.{time.time_ns()}.tmp")
        temp_file.write_text(json.dumps(run))
        temp_file.replace(self._output_path)
