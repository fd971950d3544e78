"""The MCP server's tools, called through the SDK client, and its HTTP routes."""

import asyncio
import json
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from mcp.shared.exceptions import MCPError

from helpers.builders import NOW_MS, get_report_statuses, make_case, make_raw_run
from helpers.mcp_client import run_mcp_session
from helpers.runners import PYTEST, TITLES, run_command, run_javascript, write_javascript_project, write_pytest_project
from helpers.workspace import NODE_BIN_DIRECTORY, RAW_RUN, wait_until


def test_failing_scenario_entries_are_compact(sample_project):
    async def run_session(call, _):
        failing = (await call("get_failing_scenarios"))["scenarios"]
        sizes = [len(json.dumps(scenario, ensure_ascii=False, separators=(",", ":")).encode()) for scenario in failing]
        assert len(sizes) == 5 and sum(sizes) / 5 < 2000, sizes

    run_mcp_session(sample_project, run_session, "results/raw-run.json")


def test_every_tool_returns_expected_result(sample_project):
    sample_project.write("before.json", sample_project.read_text("results/raw-run.json").replace('"fail"', '"pass"'))
    sample_project.run("format", "results/raw-run.json", "--preset", "agent", "--history-file", "history.json")
    for name, run in (("dev", "results/raw-run.json"), ("live", "before.json")):
        sample_project.run("deploy", "record", run, "--env", name)
    title = "A customer pays by card"
    # See test_timing_tools.py and test_batch_runs.py.
    tools_tested_elsewhere = {
        "get_scenario_trace",
        "find_spans",
        "get_slowest",
        "get_concurrent_scenarios",
        "get_run",
        "cancel_run",
        "get_uncovered_changes",
    }
    expectations = {
        "list_scenarios": (
            {"tags": "smoke", "limit": 2},
            lambda result: (result["total"], result["nextOffset"], len(result["scenarios"][0]["hash"])) == (5, 2, 16),
        ),
        "get_scenario": ({"idOrTitle": title}, lambda result: result["scenario"]["docEntries"][0]["kind"] == "mermaid"),
        "get_failing_scenarios": ({}, lambda result: result["total"] == 5 and next(iter(result)) == "run"),
        "get_scenarios_for_paths": (
            {"paths": ["./shop/returns.py", str(sample_project / "shop/money.py")]},
            lambda result: result["total"] == 7,
        ),
        "get_feature_summary": ({}, lambda result: len(result["features"]) == 6),
        "get_scenario_index": ({}, lambda result: len(result["scenarios"]) == 48),
        "get_behavior_manifest": ({}, lambda result: len(result["sourceFiles"]) == 6),
        "get_behavior_diff": (
            {"baselineReportPath": "before.json"},
            lambda result: result["summary"]["regressed"] == 5,
        ),
        "get_deployment_status": ({}, lambda result: set(result["environments"]) == {"dev", "live"}),
        "get_environment_drift": ({"envA": "dev", "envB": "live"}, lambda result: len(result["statusChanged"]) == 5),
        "get_trajectory": ({}, lambda result: (result["runCount"], result["session"]) == (1, None)),
        "get_loop_status": (
            {"baselineReportPath": "before.json"},
            lambda result: (result["done"], result["regressedCount"]) == (False, 5),
        ),
        "check": ({}, lambda result: (result["ok"], sum(cause["count"] for cause in result["causes"])) == (False, 5)),
        "triage": ({"limit": 1}, lambda result: (len(result["causes"]), result["nextOffset"]) == (1, 1)),
        "get_history": ({}, lambda result: len(result["runs"]) == 1),
        "list_sprints": ({}, lambda result: result["sprints"][0]["integrity"]["ship"] == "verified"),
        "get_sprint": (
            {"id": "sprint-20261214-090210"},
            lambda result: "claims green" in result["sprint"]["contradiction"],
        ),
        "run_scenario": (
            {"idOrTitle": title},
            lambda result: result["ok"] and "./tests/test_checkout.py::test_pay" in result["args"],
        ),
        "run_scenarios": (
            {"idsOrTitles": ["Ireland has its own rate", "nothing"]},
            lambda result: [outcome.get("status") for outcome in result["outcomes"]] == ["failed", None],
        ),
        "run_changed": ({"paths": ["shop/money.py"]}, lambda result: result["matched"] == 1 and result["ok"]),
        "run_suite": ({}, lambda result: (result["ok"], len(result["failing"]), result["exitCode"]) == (False, 5, 1)),
    }

    async def run_session(call, tools):
        assert {tool.name for tool in tools} == set(expectations) | tools_tested_elsewhere
        assert {tool.name for tool in tools if tool.annotations.destructive_hint} == {
            "run_scenario",
            "run_scenarios",
            "run_changed",
            "run_suite",
        }
        for name, (arguments, is_expected) in expectations.items():
            assert is_expected(result := await call(name, **arguments)), result
        assert (await call("get_feature_summary"))["summary"]["total"] == 48

    run_mcp_session(sample_project, run_session, "--history-file", "history.json")


def test_server_reloads_report_and_rejects_paths_outside_project(workspace):
    (workspace.directory.parent / "outside.json").write_text(json.dumps(make_raw_run(make_case("private"))))
    (workspace / "link.json").symlink_to(workspace.directory.parent / "outside.json")

    async def run_session(call, tools):
        assert "list_sprints" not in {tool.name for tool in tools}
        assert "no such file" in (await call("list_scenarios"))["error"]
        workspace.render_format(make_raw_run(make_case("a", "fail"), make_case("b")), "story-report-json")
        assert (await call("get_trajectory"))["current"]["failed"] == 1
        workspace.render_format(
            make_raw_run(make_case("a"), make_case("b", "fail"), at=NOW_MS + 9), "story-report-json"
        )
        progress = (await call("get_trajectory"))["session"]
        assert (progress["diff"]["failed"], progress["regressed"][0]["title"], progress["nowPassing"][0]["title"]) == (
            0,
            "b",
            "a",
        )
        assert "is called statuses" in (await call("list_scenarios", status="failed"))["error"]
        for path in ("../outside.json", "link.json"):
            assert "outside the project" in (await call("list_scenarios", reportPath=path))["error"]
        assert "outside the project" in (await call("run_scenario", idOrTitle="a", cwd=".."))["error"]
        assert (await call("list_scenarios", statuses=["red"]))["error"].startswith("Invalid input — statuses")

    run_mcp_session(workspace, run_session)


def test_loop_status_is_done_only_when_whole_suite_passes(workspace):
    workspace.write("shop.py", "A, B = 0, 2")
    workspace.write("test_shop.py", "import shop\ndef test_a(): assert shop.A == 1\ndef test_b(): assert shop.B == 2\n")
    workspace.commit()
    workspace.run("run", "--", *PYTEST, code=1)
    (workspace / RAW_RUN).rename(baseline := workspace.directory.parent / "start.json")

    async def run_session(call, tools):
        async def get_done_and_warning_kinds():
            status = await call("get_loop_status")
            return status["done"], [warning["kind"] for warning in status["run"]["verdict"]["doubts"]]

        baseline.unlink()
        assert [scenario["title"] for scenario in (await call("run_suite"))["failing"]] == ["test_a"]
        workspace.write("shop.py", "A, B = 1, 100")
        assert await get_done_and_warning_kinds() == (False, ["code-changed"])
        assert (await call("run_scenario", idOrTitle="test_a"))["ok"]
        assert await get_done_and_warning_kinds() == (False, ["stale-passes"])
        assert [scenario["title"] for scenario in (await call("run_suite"))["failing"]] == ["test_b"]

        workspace.write("test_shop.py", workspace.read_text("test_shop.py").replace("== 2", "== 100"))
        assert (await call("run_suite"))["ok"]
        assert (await call("get_loop_status"))["goal"]["ratchet"]["violations"][0]["kind"] == "edited"
        assert "cannot be given" in (await call("get_loop_status", allowChanged=["test_b"]))["error"]

        workspace.write("test_shop.py", workspace.read_text("test_shop.py").replace("== 100", "== 2"))
        workspace.write("shop.py", "A, B = 1, 2  # Fixed.")
        workspace.run("run", "--covers", "--", *PYTEST)
        assert await get_done_and_warning_kinds() == (True, [])
        assert " on commit " in (await call("list_scenarios"))["run"]["ran"]
        with pytest.raises(MCPError, match="no tool"):
            await call("run_everything")

    run_mcp_session(workspace, run_session, "--baseline", str(baseline))


@pytest.mark.parametrize("framework", ["vitest", "playwright"])
def test_run_scenario_finds_test_imported_from_junit(workspace, framework):
    workspace.write("broken", "")
    write_javascript_project(workspace, framework)
    workspace.write(
        "playwright.config.js" if framework == "playwright" else "x", 'module.exports = { testDir: "tests" };'
    )
    flags = ["run", "--outputFile=junit.xml"] if framework == "vitest" else ["test"]
    run_command(
        workspace, NODE_BIN_DIRECTORY / framework, *flags, "--reporter=junit", PLAYWRIGHT_JUNIT_OUTPUT_FILE="junit.xml"
    )
    workspace.run("format", "junit.xml", "--preset", "agent", "--scope", "full")
    (workspace / "broken").unlink()

    async def run_session(call, tools):
        initial_scenarios = (await call("list_scenarios"))["scenarios"]
        for scenario in initial_scenarios[:2]:
            assert (outcome := await call("run_scenario", idOrTitle=scenario["id"]))["ok"], outcome
        updated_scenarios = (await call("list_scenarios"))["scenarios"]
        assert {entry["id"]: entry["status"] for entry in updated_scenarios} == {
            entry["id"]: "passed" if entry in initial_scenarios[:2] else "failed" for entry in initial_scenarios
        }

    run_mcp_session(workspace, run_session)


@pytest.mark.parametrize("framework", ["pytest", "vitest", "jest", "playwright"])
def test_run_scenario_runs_only_selected_test(workspace, framework):
    workspace.write("broken", "")
    if framework == "pytest":
        write_pytest_project(workspace)
        run_command(workspace, *PYTEST)
        workspace.run("format", "--preset", "agent")
    else:
        write_javascript_project(workspace, framework)
        workspace.run("format", run_javascript(workspace, framework), "--preset", "agent", "--scope", "full")

    async def run_session(call, tools):
        assert (await call("run_scenario", idOrTitle=TITLES[0]))["status"] == "failed"
        (workspace / "broken").unlink()
        for passed_count, title in enumerate(TITLES[:4], 1):
            outcome = await call("run_scenario", idOrTitle=title)
            assert (outcome["ok"], outcome["framework"], len(outcome["refresh"]["updatedScenarioIds"])) == (
                True,
                framework,
                1,
            ), outcome
            assert get_report_statuses(workspace.read_json("reports/index.story-report.json")) == sorted(
                (scenario_title, "passed" if scenario_title in TITLES[:passed_count] else "failed")
                for scenario_title in TITLES
            )
        assert "✓ 4 passed   ✗ 1 failed   (5 scenarios)" in workspace.run("check", "reports/by-file", code=5).stdout
        (file,) = (workspace / "tests").glob("*shop*")
        file.write_text(file.read_text().replace("and more", "renamed").replace("def test_4", "def test_renamed"))
        outcome = await call("run_scenario", idOrTitle=TITLES[4])
        assert (outcome["ok"], outcome["status"], outcome["refresh"]["reportRefreshed"]) == (False, "not run", False)

    run_mcp_session(workspace, run_session)


def write_hanging_test(workspace):
    """Write a test that starts a child process, writes the child's PID to the file `pid`, and sleeps."""
    child_pid = "subprocess.Popen(['sleep', '300']).pid"
    workspace.write(
        "test_slow.py",
        "import subprocess, time\ndef test_slow():\n"
        f"    open('pid', 'w').write(str({child_pid}))\n    time.sleep(300)\n",
    )
    workspace.write("pid", "")
    workspace.render_format(
        make_raw_run(make_case("slow", file="test_slow.py", externalId="test_slow.py::test_slow")), "story-report-json"
    )


def has_child_exited(workspace):
    try:
        return ") Z" in Path(f"/proc/{int(workspace.read_text('pid'))}/stat").read_text()
    except FileNotFoundError, ProcessLookupError:
        return True


def test_timeout_terminates_child_processes(workspace):
    write_hanging_test(workspace)

    async def run_session(call, tools):
        outcome = await call("run_scenario", idOrTitle="slow")
        assert (outcome["ok"], outcome["timedOut"]) == (False, True)
        if workspace.read_text("pid"):
            await asyncio.to_thread(wait_until, lambda: has_child_exited(workspace))

    # On a slow machine, a short timeout expires before pytest starts the child process.
    for timeout_seconds in (3, 15, 120):
        run_mcp_session(workspace, run_session, "--run-timeout", str(timeout_seconds))
        if workspace.read_text("pid"):
            return
    pytest.fail("test_slow did not start its child process within any --run-timeout.")


def test_cancellation_terminates_child_processes(workspace):
    write_hanging_test(workspace)

    async def run_session(call, tools):
        run_task = asyncio.create_task(call("run_suite"))
        await asyncio.to_thread(wait_until, lambda: workspace.read_text("pid"), 120)
        assert not has_child_exited(workspace)
        run_task.cancel()
        await asyncio.to_thread(wait_until, lambda: has_child_exited(workspace))

    run_mcp_session(workspace, run_session)


def test_cypress_command_arguments_and_output_truncation(workspace):
    workspace.write("node_modules/.bin/cypress", '#!/bin/sh\necho "$EXECUTABLE_STORIES_FILTERED $@"; seq 200000\n')
    (workspace / "node_modules/.bin/cypress").chmod(0o755)
    workspace.render_format(
        make_raw_run(make_case("pays", file=workspace.write("-a b.story.cy.ts", ""))), "story-report-json"
    )
    workspace.write(".executable-stories/raw-run.json", make_raw_run(make_case("pays", file="-a b.story.cy.ts")))

    async def run_session(call, tools):
        outcome = await call("run_scenario", idOrTitle="pays")
        assert outcome["stdout"].startswith("1 run --spec ./-a b.story.cy.ts\n")
        assert len(outcome["stdout"]) < 13_000
        assert (outcome["exitCode"], outcome["ok"]) == (0, False)  # The existing raw run predates this run.

    run_mcp_session(workspace, run_session)


def test_http_routes(sample_project):
    sample_project.run("format", "results/raw-run.json", "--preset", "agent")
    with sample_project.serve("mcp", "--http") as url:

        def request_route(route, data=None, **headers):
            try:
                response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    urllib.request.Request(url + route, data, headers)
                )
            except urllib.error.HTTPError as error:
                response = error
            assert "access-control-allow-origin" not in response.headers
            return json.load(response) if response.status == 200 else response.status

        assert request_route("health")["ok"]
        assert [
            len(request_route(route))
            for route in (
                "scenarios?status=failed&status=skipped",
                "scenarios/failing",
                "scenarios/covering?path=shop/returns.py",
                "features",
            )
        ] == [6, 5, 6, 6]
        assert request_route("scenario-index") == sample_project.read_json("reports/index.scenario-index.json")
        assert request_route("manifest") == sample_project.read_json("reports/index.behavior-manifest.json")
        assert request_route("scenarios/" + request_route("scenarios")[0]["id"])["feature"]["title"] == "Browsing"
        assert request_route("diff?baseline=results/raw-run.json")["summary"]["unchanged"] == 48
        assert (request_route("loop-status")["done"], request_route("trajectory")["runCount"]) == (False, 1)
        assert [
            request_route("scenarios/none"),
            request_route("scenarios?reportPath=../x"),
            request_route("run-scenario", b"{}"),
        ] == [404, 400, 405]
        assert [request_route("health", Host="other.test"), request_route("health", Origin="https://other.test")] == [
            403,
            403,
        ]


TEST_FILE_TEMPLATE = """import pytest
from executable_stories import story
@pytest.fixture
def leaky():
    yield
    raise OSError
def test_total({fixture}):
    {before}
    story.init("Total is right")
    {body}
"""
STORY_STEPS = 'story.given("a basket"); story.then("the total is 2")'


@pytest.mark.parametrize(
    ("baseline_values", "edited_values", "expected_message"),
    [
        ({"body": f"{STORY_STEPS}; assert 0"}, {"body": STORY_STEPS}, "GOAL: met"),
        ({"before": "assert 0"}, {"body": STORY_STEPS}, "GOAL: met"),
        ({"body": f"{STORY_STEPS}; assert 0"}, {}, "weakened: Total is right"),
        (
            {"body": f"{STORY_STEPS}; assert 0"},
            {"body": STORY_STEPS.replace("2", "1")},
            'no longer claims "the total is 2"',
        ),
        ({"body": f"{STORY_STEPS}; assert 0"}, {"body": STORY_STEPS, "fixture": "leaky"}, "Total is right  (failed)"),
    ],
    ids=["fixed", "failure before story.init fixed", "steps removed", "step changed", "teardown fails"],
)
def test_loop_status_after_run_scenario(workspace, baseline_values, edited_values, expected_message):
    expected_done = expected_message == "GOAL: met"

    def write_test_file(template_values):
        workspace.write(
            "test_a.py", TEST_FILE_TEMPLATE.format(**{"fixture": "", "before": "", "body": ""} | template_values)
        )

    write_test_file(baseline_values)
    run_command(workspace, *PYTEST, EXECUTABLE_STORIES_OUTPUT="start.json", PYTHONDONTWRITEBYTECODE="1")
    workspace.run("format", "start.json", "--preset", "agent")
    write_test_file(edited_values)

    async def run_session(call, tools):
        (failing,) = (await call("get_failing_scenarios"))["scenarios"]
        assert (await call("run_scenario", idOrTitle=failing["id"]))["status"] == (
            "failed" if "fixture" in edited_values else "passed"
        )
        # Only by-file state links the scenario to the test that failed before it called story.init().
        report_arguments = {"reportPath": "reports/by-file"} if "before" in baseline_values else {}
        assert (await call("get_loop_status", baselineReportPath="start.json", **report_arguments))[
            "done"
        ] == expected_done

    # The adapter marks a file incomplete if a test fails before story.init(), and a filtered run cannot clear that.
    waivers = ["--allow-incomplete"] if "before" in baseline_values else []
    run_mcp_session(workspace, run_session, *waivers)
    result = workspace.run(
        "goal", "reports/by-file", "--baseline", "start.json", *waivers, code=0 if expected_done else 5
    )
    assert expected_message in result.stdout


def test_config_mask_cannot_hide_changed_then_step(workspace):
    workspace.write("sitegen.toml", 'mask = ["total is .", "done"]')
    workspace.write("start.json", make_raw_run(make_case("a", "fail", steps=["Then the total is 2"])))
    workspace.write("now.json", make_raw_run(make_case("a", steps=["Then the total is 1"])))

    async def run_session(call, tools):
        status = await call("get_loop_status", reportPath="now.json", baselineReportPath="start.json")
        assert (status["done"], status["goal"]["ratchet"]["violations"][0]["detail"]) == (
            False,
            'no longer claims "the [masked]"',
        )

    run_mcp_session(workspace, run_session)


def test_run_tools_use_test_command_and_keep_observed_covers(workspace):
    workspace.write("shop.py", "def pay(): pass")
    workspace.write(
        "tests/test_a.py", "import os, shop\ndef test_a(): shop.pay(); assert os.environ['STAGE']\ndef test_b(): pass"
    )
    command = ["env", "STAGE=test", *PYTEST, "tests"]
    workspace.run("run", "--covers", "--", *command)

    async def run_session(call, _):
        outcome = await call("run_scenario", idOrTitle="test_a")
        assert (outcome["ok"], outcome["command"], "1 passed" in outcome["stdout"]) == (True, "env", True)
        assert (await call("run_suite"))["ok"]
        changed = await call("run_changed", paths=["shop.py"])
        assert (changed["ok"], changed["matched"]) == (True, 1)

    run_mcp_session(workspace, run_session, "--test-command", " ".join(command))


def test_run_suite_reports_focused_run_as_filtered(workspace):
    write_javascript_project(workspace, "jest", 'test.only("focused", () => {});')

    async def run_session(call, _):
        assert "only part of the suite (.only in tests/shop.test.js)" in str((await call("run_suite"))["run"])

    run_mcp_session(workspace, run_session)
