"""Files stored by earlier releases are read without data loss. Never modify the samples in tests/stored/."""

import shutil

import pytest

import sitegen
from helpers.builders import NOW_MS, get_report_statuses, get_scenarios, make_case, make_raw_run, read_embedded_json
from helpers.workspace import PROJECT_DIRECTORY
from sitegen.model.serialization import RUN_EXTENSIONS, SCENARIO_EXTENSIONS
from sitegen.render.outputs import OUTPUTS

STORED_DIRECTORY = PROJECT_DIRECTORY / "tests/stored"


@pytest.mark.parametrize(
    "sample_directory", sorted(STORED_DIRECTORY.glob("[0-9]")), ids=lambda sample_directory: sample_directory.name
)
def test_stored_state_history_and_ledger_are_read(workspace, sample_directory):
    shutil.copytree(sample_directory, workspace / "reports")
    page = workspace.render_format(
        make_raw_run(make_case("New", file="c.py")), "html", "--history-file", "reports/history.json"
    )
    statuses = [
        (scenario["title"], scenario["status"], scenario["lastRunGitSha"])
        for scenario in get_scenarios(read_embedded_json(page))[:3]
    ]
    assert statuses == [("Pays", "passed", "aaaaaaa"), ("Pays", "failed", "aaaaaaa"), ("Ships", "passed", "aaaaaaa")]
    assert all(
        text in page for text in ("A note", "T-1", "Attempt 1 failed", "tests/b.test.ts", "first failed at aaaaaaa")
    )
    workspace.run("deploy", "record", "input", "--env", "dev", "--ledger", "reports/deployments.json")
    dev_environment = workspace.run_json("deploy", "status", "--ledger", "reports/deployments.json", "--json")[
        "environments"
    ]["dev"]
    assert dev_environment["previousDeployment"]["summary"]["total"] == 3


@pytest.fixture
def legacy_workspace(workspace):
    """A workspace in which the first release stored wrong source paths.

    The paths had a dot or a secret in them, or came from pytest with a custom suite name.
    """
    shutil.copytree(STORED_DIRECTORY / "1-misread", workspace.directory, dirs_exist_ok=True)
    return workspace


def test_dot_prefixed_state_files_are_read(legacy_workspace):
    statuses = get_report_statuses(
        legacy_workspace.read_report_data(legacy_workspace.render_format(make_raw_run(), "story-report-json"))
    )
    assert {("Hidden", "failed"), ("Dotted", "failed")} <= set(statuses)
    assert len(statuses) == 7


def test_corrected_source_name_leaves_no_duplicate_entry(legacy_workspace):
    history_arguments = ("--history-file", "reports/history.json")
    stories = legacy_workspace.read_json("stories.json") | {"startedAtMs": NOW_MS - 2000, "finishedAtMs": NOW_MS - 1000}
    legacy_workspace.render_format(stories, "junit")
    fixed_xml = legacy_workspace.read_text("pytest.xml").replace(' timestamp="2026-09-21T14:20:00+00:00"', "")
    fixed_xml = fixed_xml.replace('classname="" name="test_bad"', 'classname="test_bad" name="test_three"')
    fixed_xml = fixed_xml.replace('<error message="collection failure">ImportError</error>', "")
    page = legacy_workspace.render_format(fixed_xml, "html", "--scope", "full", *history_arguments)
    assert sorted(
        (feature["sourceFile"], len(feature["scenarios"])) for feature in read_embedded_json(page)["features"]
    ) == [
        (".github/t.py", 1),
        ("b.py", 1),
        ("d.py", 1),
        ("packages/web-shop/a.test.ts", 1),
        ("test_bad.py", 1),
        ("test_login.py", 1),
        ("tests/API/test_users.py", 1),
    ]
    changes = read_embedded_json(page, "history")["sinceLastRun"]
    assert sorted(item["title"] for item in changes["new"]) == ["Dotted", "Hidden", "test_three"]
    assert "first failed at aaaaaaa" in page


def test_first_release_outputs_are_overwritten(legacy_workspace):
    before = legacy_workspace.read_files("reports")
    legacy_workspace.run(
        "format", legacy_workspace.write("new.json", make_raw_run(make_case("New"))), "--format", ",".join(OUTPUTS)
    )
    after = legacy_workspace.read_files("reports")
    assert all(after[name] != before[name] for name in before if name.startswith("index."))


# The value of each extension field in 2-all-keys/. Renaming a field must change the names here, and not the samples.
SCENARIO_VALUES = {
    "external_id": "cart::bills",
    "failing_step_guessed": True,
    "attempts": [{"status": "failed", "durationMs": 4, "message": "first", "stack": "at a"}],
    "name_digest": "abc123",
    "reported": {
        "type": "TypeError",
        "message": "no total",
        "expected": "1",
        "actual": "2",
        "rootCause": "E",
        "frames": [{"file": "cart.ts", "line": 2, "function": "bill", "library": True}],
        "code": {"firstLine": 1, "text": "a\nb"},
    },
    "failed_within": "pay › card",
    "runner_output": "last line",
    "owners": ["@shop"],
    "fingerprint": {"test": "tests/cart.test.ts:3 ab"},
    "last_run_code": "ba9876543210",
    "skip_reason": "later",
    "expected_failure": True,
    "whole_file": True,
}
RUN_VALUES = {
    "commits": ["a" * 40, "b" * 40],
    "missing_sources": ["staging"],
    "left_out_count": 3,
    "left_out_not_passed": 2,
    "exit_code": 1,
    "checkout": {"uncommitted": ["cart.ts"], "digests": ["0123456789ab"], "digest": "ba9876543210"},
    "ran_on": {"": "Linux, x86_64"},
    "file_fingerprints": {"tests/cart.test.ts": "aa bb"},
    "part": [1, 3],
}


@pytest.mark.parametrize("name", ["raw-run.json", "by-file", "report.html"])
def test_every_stored_key_is_read(name):
    run = sitegen.load(STORED_DIRECTORY / "2-all-keys" / name)
    failed, skipped = sorted(run.scenarios, key=lambda scenario: scenario.title)
    expected = SCENARIO_VALUES | ({"fingerprint": None} if name == "report.html" else {})
    assert {field: getattr(failed, field) or getattr(skipped, field) for field in expected} == expected
    assert {field: getattr(run, field) for field in RUN_VALUES} == RUN_VALUES


def test_samples_have_every_key():
    for extensions, values, newer_keys in (
        (
            SCENARIO_EXTENSIONS,
            SCENARIO_VALUES,
            {"observedCoverCount", "calledFunctions", "displayTitle", "actions", "browser", "worker"},
        ),
        (
            RUN_EXTENSIONS,
            RUN_VALUES,
            {
                "filters",
                "omitsDeselected",
                "isScopeDeclared",
                "sourceDigests",
                "supportFingerprints",
                "packages",
                "passingCallers",
                "coverageDigest",
            },
        ),
    ):
        assert {key for key, name in extensions.attribute_by_key.items() if name not in values} == newer_keys
        runs = [sitegen.load(path) for path in STORED_DIRECTORY.glob("recorded-*.json")]
        models = runs if extensions is RUN_EXTENSIONS else [scenario for run in runs for scenario in run.scenarios]
        assert newer_keys <= {key for model in models for key in extensions.serialize_fields(model)}


def test_stored_report_keeps_warning_and_can_be_overwritten(workspace):
    shutil.copy(STORED_DIRECTORY / "2-all-keys/amber-report.html", workspace / "report.html")
    assert "1 of which did not pass" in workspace.run("report", "report.html", "--stale-after-days", "0").stderr


def test_every_history_key_is_preserved(workspace):
    shutil.copy(STORED_DIRECTORY / "2-all-keys/history.json", workspace / "history.json")
    before = workspace.read_json("history.json")
    workspace.render_report(make_raw_run(make_case("New"), runScope="filtered"), "--history-file", "history.json")
    after = workspace.read_json("history.json")
    assert after["runs"][:2] == before["runs"]
    assert [
        entry | {"results": entry["results"][:2], "ms": entry["ms"][:2]} for entry in after["scenarios"][:4]
    ] == before["scenarios"]


def test_failure_stored_under_suite_name_is_replaced(workspace):
    shutil.copytree(STORED_DIRECTORY / "1-root-level", workspace / "reports")
    page = workspace.render_format(
        (STORED_DIRECTORY / "1-root-level/passing.xml").read_text(), "html", "--scope", "full"
    )
    assert get_report_statuses(read_embedded_json(page)) == [("test_login", "passed")]
