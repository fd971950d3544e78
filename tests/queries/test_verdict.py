"""Each verdict warning against every output, gate and tool. New outputs and tools are included automatically."""

import re
from typing import NamedTuple, get_args

import pytest

from helpers.builders import (
    DAY_MS,
    NOW_MS,
    make_case,
    make_raw_run,
    make_report_with_older_scenario,
    make_step,
    read_embedded_json,
)
from helpers.mcp_client import run_mcp_session
from helpers.verdict_outputs import build_verdict_site, strip_hidden_elements
from sitegen.queries.verdict import WarningKind
from sitegen.render.outputs import OUTPUTS


def make_passing_case(title="Pays", **fields):
    tags = ["shop", "journey:buy:1" if title == "Pays" else "journey:buy:2", "state:paid", "audience:support"]
    steps = fields.pop("steps", [make_step("Given a basket"), make_step(f"Then {title} works", assertions=1)])
    return make_case(title, steps=steps, tags=tags, tickets=["T-1"], covers=["src/a.ts"], **fields)


def make_run(second_case=None, *extra_cases, **fields):
    return make_raw_run(
        make_passing_case(), second_case or make_passing_case("Ships"), *extra_cases, gitSha="a" * 40, **fields
    )


class WarningCase(NamedTuple):
    run: dict
    message_pattern: str
    """A regular expression that matches the warning's text in any output."""
    blocked_gates: str
    waiver: str = ""
    selection: tuple = ()


ALL_GATES = "check goal gate-release"
EXCLUDED_CASE = {**make_passing_case("Hidden"), "status": "fail"}
EXCLUDED_CASE["story"]["tags"].append("internal")
WARNING_CASES = {
    "incomplete": WarningCase(
        make_run(incompleteSourceFiles=["tests/a.test.ts"]),
        "incomplete|not run completely",
        ALL_GATES,
        "--allow-incomplete",
    ),
    "age": WarningCase(make_run(at=NOW_MS - 30 * DAY_MS), "stale", ALL_GATES, "--allow-stale"),
    "age, in the future": WarningCase(make_run(at=NOW_MS + 30 * DAY_MS), "in the future", ALL_GATES, "--allow-stale"),
    "stale-passes": WarningCase(
        make_report_with_older_scenario(make_run(), "Ships", NOW_MS - 1000, "b" * 40),
        "1 pass is stale",
        "goal gate-release",
        "--allow-stale",
    ),
    "filtered": WarningCase(make_run(runScope="filtered"), "was filtered", "goal gate-release"),
    "left-out": WarningCase(make_run(None, EXCLUDED_CASE), "left out", "", selection=("--exclude-tags", "internal")),
    "unasserted": WarningCase(
        make_run(make_passing_case("Ships", steps=[make_step("Then it works", assertions=0)])),
        "asserted nothing",
        "goal gate-release",
    ),
    "retried": WarningCase(make_run(make_passing_case("Ships", retry=1)), "needed a retry", ""),
}
KINDS_TESTED_ELSEWHERE = {"unresolved", "excused", "code-changed"}
GREEN_PATTERN = re.compile(
    r"(?<![\w-])All (?:\d+ |running )?scenarios (?:passed|green)|\A## ✅|<b>Verified</b>|Tests: Verified"
    r"|Status: verified|verified \(|,verified,|class=\"?seal passed"
)
for_each_warning = pytest.mark.parametrize("warning_case", WARNING_CASES.values(), ids=WARNING_CASES)


def test_every_warning_kind_has_a_case():
    assert {name.partition(",")[0] for name in WARNING_CASES} | KINDS_TESTED_ELSEWHERE == set(get_args(WarningKind))


def render_all_outputs(workspace, run, *arguments):
    """Return `(text, includes_verdict)` for each output, by name."""
    workspace.write("run.json", run)
    paths = workspace.run("format", "run.json", "--format", ",".join(OUTPUTS), *arguments).stdout.splitlines()
    outputs = {
        name: (workspace.read_text(path), OUTPUTS[name].includes_verdict)
        for name, path in zip(OUTPUTS, paths, strict=True)
    }
    for command in ("check", "triage", "goal"):
        for output_format in ("text", "json"):
            output = workspace.run(
                command, "run.json", f"--{command}-format", output_format, *arguments, code=None
            ).stdout
            outputs[f"{command} {output_format}"] = output, True
    for command in ("compare", "gate-release"):
        formats = ("--format", "html,markdown,changelog", "--pr-summary-file", f"reports/{command}.pr.md")
        workspace.run(command, "run.json", "run.json", *formats, *arguments, code=None)
    workspace.run("review", "run.json", "--changed-files", workspace.write("changed.txt", "M\tsrc/a.ts"), *arguments)
    for name, content in workspace.read_files("reports").items():
        if name.startswith(("compare", "gate-release", "review")):
            outputs[name] = content.decode(), True
    return outputs


@for_each_warning
def test_outputs_report_warning_and_are_not_green(workspace, warning_case):
    for name, (text, includes_verdict) in render_all_outputs(
        workspace, warning_case.run, *warning_case.selection
    ).items():
        assert not GREEN_PATTERN.search(strip_hidden_elements(text)), name
        assert not includes_verdict or re.search(
            warning_case.message_pattern, strip_hidden_elements(text), re.IGNORECASE
        ), name


def test_outputs_are_green_without_warnings(workspace):
    green_outputs = {
        name
        for name, (text, _) in render_all_outputs(workspace, make_run()).items()
        if GREEN_PATTERN.search(strip_hidden_elements(text))
    }
    expected = {"html", "markdown", "github-summary", "traceability-matrix", "check text", "gate-release.html"}
    assert green_outputs >= expected


@for_each_warning
def test_site_reports_warning_and_is_not_green(workspace, warning_case):
    site = build_verdict_site(workspace, warning_case.run, warning_case.selection[1:])
    assert [name for name, text in site.items() if GREEN_PATTERN.search(text)] == []
    verdict_pages = ("index", "a", "requirements", "code", "states", "journeys/index", "journeys/buy", "features/index")
    for name in (f"{page}.{extension}" for page in verdict_pages for extension in ("html", "md")):
        assert re.search(warning_case.message_pattern, site[name], re.IGNORECASE), name


def test_site_is_green_without_warnings(workspace):
    site = build_verdict_site(workspace, make_run())
    assert all(GREEN_PATTERN.search(site[name]) for name in ("index.html", "a.html", "a.md", "requirements.md"))


@for_each_warning
def test_gates_block_on_warning_unless_waived(workspace, warning_case):
    workspace.write("run.json", warning_case.run)
    for gate, failure_code in (("check", 5), ("goal", 5), ("gate-release", 6)):
        command = (gate, "run.json", "--baseline", "run.json", *warning_case.selection)
        is_blocked = gate in warning_case.blocked_gates.split()
        result = workspace.run(*command, code=failure_code if is_blocked else 0)
        assert re.search(warning_case.message_pattern, result.stdout + result.stderr), gate
        if is_blocked:
            workspace.run(
                *command, "--allow-incomplete", "--allow-stale", code=0 if warning_case.waiver else failure_code
            )
        if is_blocked and warning_case.waiver:
            other_waiver = "--allow-stale" if warning_case.waiver == "--allow-incomplete" else "--allow-incomplete"
            result = workspace.run(*command, other_waiver, code=failure_code)
            assert warning_case.waiver in result.stdout + result.stderr


@for_each_warning
def test_every_tool_reports_warning(workspace, warning_case):
    workspace.commit()  # `get_uncovered_changes` needs a branch.
    workspace.write("run.json", warning_case.run)
    workspace.run("format", "run.json", "--format", "story-report-json", *warning_case.selection)
    report = "reports/index.story-report.json"
    argument_values = {"idOrTitle": "Pays", "paths": ["src/a.ts"], "baselineReportPath": report}

    async def run_session(call, tools):
        for tool in tools:
            required = tool.input_schema.get("required", ())
            if "reportPath" in str(tool.input_schema) and not tool.name.startswith("run_"):
                result = await call(tool.name, **{name: argument_values[name] for name in required})
                assert result["run"]["verdict"]["tone"] == "amber", tool.name
                assert re.search(warning_case.message_pattern, str(result["run"])), tool.name
        assert (await call("get_loop_status"))["done"] == ("goal" not in warning_case.blocked_gates)

    run_mcp_session(workspace, run_session)


@for_each_warning
def test_warning_round_trips_through_reports(workspace, warning_case):
    workspace.write("run.json", warning_case.run)
    workspace.run("format", "run.json", "--format", "html,story-report-json", *warning_case.selection)
    for path in ("reports/index.html", "reports/index.story-report.json"):
        assert re.search(warning_case.message_pattern, workspace.run("check", path, code=None).stdout), path


def test_config_cannot_waive_warning(workspace):
    workspace.write("sitegen.toml", "stale_after_days = 0\n[defaults]\nallow-stale = true")
    result = workspace.run("check", workspace.write("run.json", WARNING_CASES["age"].run), code=5)
    assert "the results are stale" in result.stdout


def test_stale_baseline_is_accepted(workspace):
    workspace.run(
        "goal",
        workspace.write("run.json", make_run()),
        "--baseline",
        workspace.write("old.json", WARNING_CASES["age"].run),
    )


def test_retried_pass_is_not_a_fix(workspace):
    baseline_path = workspace.write("base.json", make_run({**make_passing_case("Ships"), "status": "fail"}))
    output = workspace.run(
        "goal", workspace.write("run.json", WARNING_CASES["retried"].run), "--baseline", baseline_path, code=5
    ).stdout
    assert "needed a retry, and failed in the baseline: Ships" in output


def test_stored_state_completes_filtered_run(workspace):
    workspace.render_format(make_run(runScope="full", at=NOW_MS - 5000), "junit")
    page = workspace.render_format(make_raw_run(make_passing_case(), gitSha="a" * 40, runScope="filtered"), "html")
    assert read_embedded_json(page)["summary"]["passed"] == 2
    assert "All 2 scenarios passed." in strip_hidden_elements(page)
    workspace.run("goal", "reports/by-file")


def test_excluded_passes_are_counted_without_warning(workspace):
    run = make_run(None, {**EXCLUDED_CASE, "status": "pass"})
    output = workspace.run("check", workspace.write("run.json", run), "--exclude-tags", "@Internal").stdout
    assert "1 scenario left out by an include or exclude, none failing." in output
    assert "All selected scenarios green." in output
