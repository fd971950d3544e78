"""What the history says about the latest run: its branch, onsets, flakiness and slowdowns."""

import os

import pytest

import sitegen
from helpers.builders import DAY_MS, NOW_MS, make_case, make_junit_xml, make_raw_run, make_testcase, read_embedded_json
from sitegen.queries.slowdowns import find_slowdown
from sitegen.readers import ReadOptions
from sitegen.store.history import load_history_view

FIELDS_BY_CODE = {
    "p": {},
    "f": {"status": "fail"},
    "F": {"status": "fail", "error": {"message": "Another error"}},
    "s": {"status": "skip"},
    "k": {"retry": 1, "attempts": [{"status": "failed", "message": "Pays broke"}]},
}


def record_results(workspace, codes, branches=None, max_runs=None):
    """Record one run for each of `codes`, a day apart, and return the trends of the last."""
    for index, code in enumerate(codes):
        ci = {"name": "local", "branch": branches[index] if branches else "main"}
        at = NOW_MS - (len(codes) - 1 - index) * DAY_MS
        run = make_raw_run(make_case("Pays", **FIELDS_BY_CODE[code]), at=at, gitSha=f"c{index:06}", ci=ci)
        loaded_run = sitegen.load(workspace / workspace.write("run.json", run))
        view = load_history_view(workspace / "history.json", loaded_run, max_runs, ReadOptions(), save=True)
    return view.trends


def get_change_kinds(trends):
    return [kind for kind, items in trends["sinceLastRun"].items() if items]


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ("pf", ["newlyFailing"]),
        ("pfp", ["fixed"]),
        ("pfsf", []),
        ("pfsp", ["fixed"]),
        ("psf", ["newlyFailing"]),
        ("k" + "p" * 10 + "f", ["newlyFailing"]),
        ("kpf", []),
        ("kpF", ["newlyFailing"]),
        ("pfpfp", []),
        ("pfk", []),
        ("kpfffp", ["fixed"]),
    ],
)
def test_changes_since_the_last_run(workspace, codes, expected):
    assert get_change_kinds(record_results(workspace, codes)) == expected


@pytest.mark.parametrize(
    ("codes", "branches", "expected", "run_count"),
    [
        ("pfp", ["main", "pr", "main"], [], 2),
        ("pff", ["main", "other", "pr"], ["newlyFailing"], 2),
        ("pfpf", ["main", "pr", "main", "pr"], [], 3),
    ],
)
def test_a_run_is_compared_with_its_own_branch(workspace, codes, branches, expected, run_count):
    trends = record_results(workspace, codes, branches)
    assert (get_change_kinds(trends), len(trends["runs"])) == (expected, run_count)


@pytest.mark.parametrize("max_runs", [2, 3, 30])
def test_the_range_survives_skips_and_pruning(workspace, max_runs):
    (trend,) = record_results(workspace, "ppsffsf", max_runs=max_runs)["scenarios"].values()
    assert (trend["lastPass"]["commit"], trend["failingSince"]["commit"]) == ("c000001", "c000003")


@pytest.mark.parametrize(("codes", "expected"), [("pfpfp", 1), ("pfpFp", 2)])
def test_a_flaky_test_has_its_number_of_distinct_errors(workspace, codes, expected):
    (flaky,) = record_results(workspace, codes)["flaky"]
    assert (flaky["distinctErrors"], flaky["failedRuns"], flaky["runs"]) == (expected, 2, 5)


def test_check_labels_a_flaky_test_and_still_fails(workspace):
    record_results(workspace, "pfpfp")
    workspace.write("new.json", make_raw_run(make_case("Pays", "fail"), at=NOW_MS + 1))
    history = workspace.read_text("history.json")
    options = ("--baseline", "run.json", "--history-file", "history.json", "--check-format", "json")
    result = workspace.run_json("check", "new.json", *options, code=5)
    assert (result["regressed"], result["failures"][0]["flaky"], result["causes"][0]["status"]) == (0, True, "flaky")
    assert workspace.read_text("history.json") == history


def test_identical_files_written_at_different_times_are_two_runs(workspace):
    workspace.write("junit.xml", make_junit_xml(make_testcase("test_a")))
    for age_seconds in (200, 100, 100):
        os.utime(workspace / "junit.xml", (NOW_MS // 1000 - age_seconds,) * 2)
        workspace.run("report", "junit.xml", "--history-file", "history.json")
    assert len(read_embedded_json(workspace.read_text("report.html"), "history")["runs"]) == 2


@pytest.mark.parametrize(
    ("durations_ms", "expected"),
    [
        ([200] * 3 + [600] * 20, (200, 3)),
        ([200] * 3 + [600] * 20 + [200], None),
        ([200 + 10 * index for index in range(25)], (230, None)),
        ([50, 400, 400, 400, 400], None),
        ([200, 210, 190, 205], None),
    ],
)
def test_slowdowns(durations_ms, expected):
    assert find_slowdown(durations_ms) == expected


def test_the_site_has_a_health_page_and_agent_text_has_the_week(workspace):
    record_results(workspace, "ppff")
    workspace.write("sitegen.toml", 'source = "run.json"\nhistory = "history.json"')
    workspace.run("build")
    assert "| Pays | 1 day | last passed at c000001, first failed at c000002 |" in workspace.read_text(
        "_site/health.md"
    )
    fixed_run = make_raw_run(make_case("Pays"), make_case("Ships"), at=NOW_MS + 1)
    text = workspace.render_format(fixed_run, "agent-text", "--history-file", "history.json")
    assert "Fixed in the 7 days up to this run (1):\n  Pays (" in text
    assert "Added in the 7 days up to this run (1):\n  Ships (" in text


@pytest.mark.parametrize(("extensions", "is_slower"), [({}, True), ({"coverageDigest": "ab"}, False)])
def test_the_overhead_of_coverage_is_not_a_slowdown(workspace, extensions, is_slower):
    for index, duration_ms in enumerate([200] * 5 + [900]):
        meta = {"sitegen": extensions if duration_ms == 900 else {}}
        run = make_raw_run(make_case("Pays", durationMs=duration_ms), at=NOW_MS - 100 + index, meta=meta)
        page = workspace.render_report(run, "--history-file", "history.json")
    assert ("Slower" in page.partition("<script>")[0]) == is_slower
