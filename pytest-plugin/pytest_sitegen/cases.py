"""Converts all the reports of one test to one test case of the raw run."""

import json
from pathlib import Path
from typing import Any

import pytest

from pytest_sitegen.failures import MAX_TEXT_LENGTH, truncate_text
from pytest_sitegen.story_state import Json

MAX_PASSED_OUTPUT_LENGTH = 10_000
MAX_SUBTEST_COUNT = 500
_OUTPUT_LABELS = {"Captured stdout": "Output", "Captured stderr": "Error output", "Captured log": "Log"}
_PHASE_PREFIXES = {"setup": "In setup: ", "teardown": "In teardown: "}
Report = pytest.TestReport | pytest.CollectReport


def get_observations(report: Report) -> Json:
    observations: Json = json.loads(getattr(report, "sitegen", "{}"))
    return observations


def format_error_message(report: Report) -> str:
    if failure := get_observations(report).get("failure"):
        return ": ".join(filter(None, (failure["type"], failure["message"])))
    return truncate_text(report.longreprtext)


def get_skip_reason(report: Report) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return str(getattr(report, "wasxfail", reason)).removeprefix("Skipped").removeprefix(": ").removeprefix("reason: ")


def _get_subtest_name(report: Any) -> str:
    """Return the subtest's name, or an empty string if `report` is not for a subtest."""
    context = getattr(report, "context", None)
    if not hasattr(context, "kwargs") or not context:
        return ""
    values = (f"{name}={value}" for name, value in context.kwargs.items())
    return " ".join(filter(None, (context.msg, *values))) or "subtest"


def _get_worker(report: pytest.TestReport) -> str | None:
    return report.node.gateway.id if hasattr(report, "node") else None  # xdist sets `node`.


class TestRecord:
    __test__ = False

    def __init__(self, node_id: str) -> None:
        self.node_id, self.file = node_id, node_id.partition("::")[0]
        self.reports: list[pytest.TestReport] = []
        self.attempts: list[Json] = []
        self.will_run_again = False
        self.earlier_allure_results: list[Json] = []
        self.observations: Json = {}

    def add_report(self, report: pytest.TestReport) -> None:
        if report.when == "setup":
            self.reports, self.will_run_again = [], False
        self.reports.append(report)
        self.observations |= get_observations(report)
        if str(report.outcome) == "rerun":
            self.attempts.append(
                {
                    "status": "failed",
                    "message": format_error_message(report),
                    "stack": truncate_text(report.longreprtext),
                }
            )
            self.will_run_again = True
            self.earlier_allure_results.append(self.observations.pop("allure", None) or {})

    @property
    def is_finished(self) -> bool:
        is_final = (
            not report.passed or report.when == "call" for report in self.reports if not _get_subtest_name(report)
        )
        return any(is_final) and not self.will_run_again

    @property
    def allure_result(self) -> Json:
        earlier_attempts = {"earlierAttempts": self.earlier_allure_results} if any(self.earlier_allure_results) else {}
        return (self.observations.get("allure") or {}) | earlier_attempts

    def to_json(self, invocation_directory: Path) -> Json:
        observations, phase_reports = (
            self.observations,
            [report for report in self.reports if not _get_subtest_name(report)],
        )
        failed_reports = [report for report in self.reports if report.failed]
        skipped_report = next((report for report in phase_reports if report.skipped), None)
        subtest_reports = [report for report in self.reports if _get_subtest_name(report)]
        if subtest_reports and all(report.skipped for report in subtest_reports):
            skipped_report = skipped_report or subtest_reports[0]
        status = (
            "fail"
            if failed_reports
            else "skip"
            if skipped_report
            else "todo"
            if observations.get("planned")
            else "pass"
        )
        story = self._build_story(MAX_TEXT_LENGTH if failed_reports else MAX_PASSED_OUTPUT_LENGTH)
        extension_fields = {
            "fingerprint": observations.get("fingerprint"),
            "attempts": self.attempts,
            "owners": story.pop("owners", None),
            "allure": self.allure_result,
            "worker": _get_worker(self.reports[0]),
        }
        if observed_covers := [
            path for path in observations.get("observedFunctions", ()) if path not in story.get("covers", ())
        ]:
            story["covers"], extension_fields["observedCoverCount"] = (
                [*story.get("covers", ()), *observed_covers],
                len(observed_covers),
            )
        case: Json = {"status": status, "story": story, "sourceFile": self.file, "externalId": self.node_id}
        case["durationMs"] = round(sum(report.duration for report in phase_reports) * 1000, 3)
        file, line, _ = self.reports[0].location
        if line is not None and file.replace("\\", "/") == self.file:
            case["sourceLine"] = line + 1
        if failed_reports:
            extension_fields["calledFunctions"] = observations.get("observedFunctions")
            case["error"], extension_fields["reported"] = (
                _build_error(failed_reports),
                get_observations(failed_reports[0]).get("failure"),
            )
        elif skipped_report:
            extension_fields |= {
                "skipReason": get_skip_reason(skipped_report),
                "expectedFailure": hasattr(skipped_report, "wasxfail"),
            }
        elif any(hasattr(report, "wasxfail") for report in phase_reports):
            story["docs"].append({"kind": "note", "text": "It was expected to fail, and passed.", "phase": "runtime"})
        if failed_reports and story.get("steps"):
            statuses = (
                "fail" if index == observations["failedStep"] else "pass" for index in range(len(story["steps"]))
            )
            case["stepEvents"] = [{"index": index, "status": status} for index, status in enumerate(statuses)]
        if self.attempts:
            case["retry"] = len(self.attempts)
        if attachments := observations.get("attachments", []) + self._list_playwright_artifacts(invocation_directory):
            case["attachments"] = attachments
        return case | {"meta": {"sitegen": {key: value for key, value in extension_fields.items() if value}}}

    def _list_playwright_artifacts(self, invocation_directory: Path) -> list[Json]:
        """Return the files that pytest-playwright names on the teardown report."""
        return [
            {"name": name.removeprefix("playwright_"), "path": str(invocation_directory / str(path))}
            for name, path in self.reports[-1].user_properties
            if name in ("playwright_trace", "playwright_screenshot", "playwright_video")
        ]

    def _build_story(self, max_output_length: int) -> Json:
        observations, runtime_story = self.observations, self.observations.get("runtimeStory", {})
        *class_names, name = self.node_id.split("::")[1:] or [self.node_id]
        story: Json = {"scenario": observations.get("title", name), **observations.get("story", {}), **runtime_story}
        if start_seconds := getattr(self.reports[0], "start", 0):  # Since pytest 7.3.
            story["startedAtMs"] = round(start_seconds * 1000)
        if suite_path := observations.get("suitePath", class_names):
            story["suitePath"] = suite_path
        marker_links = [(key, value) for key, values in observations.get("links", {}).items() for value in values]
        for key, value in (*marker_links, *observations.get("properties", ())):
            if value not in story.setdefault(key, []):
                story[key].append(value)
        story["docs"] = [*observations.get("docs", ()), *runtime_story.get("docs", ())]
        if rows := [[name, report.outcome] for report in self.reports if (name := _get_subtest_name(report))]:
            rows = sorted(rows, key=lambda row: row[1] != "failed")[:MAX_SUBTEST_COUNT]
            table = {"kind": "table", "label": "Subtests", "columns": ["Subtest", "Result"], "rows": rows}
            story["docs"].append(table | {"phase": "runtime"})
        for prefix, label in _OUTPUT_LABELS.items():
            if text := "".join(text for name, text in self.reports[-1].sections if name.startswith(prefix)).strip("\n"):
                content = truncate_text(text, max_output_length)
                story["docs"].append({"kind": "code", "label": label, "content": content, "phase": "runtime"})
        return story


def _build_error(failed_reports: list[pytest.TestReport]) -> Json:
    def get_prefix(report: pytest.TestReport) -> str:
        subtest = _get_subtest_name(report)
        return f"In the subtest {subtest}: " if subtest else _PHASE_PREFIXES.get(report.when or "", "")

    return {
        "message": truncate_text(
            "\n\n".join(get_prefix(report) + format_error_message(report) for report in failed_reports)
        ),
        "stack": truncate_text("\n\n".join(report.longreprtext for report in failed_reports)),
    }
