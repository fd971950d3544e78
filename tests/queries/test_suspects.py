"""Suspects, on a real git repository and real pytest runs."""

import json
import shutil
import subprocess
import sys

import pytest

from helpers.builders import TOKEN
from helpers.mcp_client import run_mcp_session
from helpers.workspace import RAW_RUN

ESCAPE = """def escape(text):
    text = text.replace("<", "&lt;")
    return text.replace('"', "&quot;")
"""
PRICES = "def add_tax(amount):\n    return amount * 2\n\n\ndef get_fee():\n    return 1\n"
TESTS = """import pytest
from app import markup, prices


@pytest.mark.parametrize("word", ["one", "two", "three"])
def test_output(word):
    assert markup.escape(f'say "{word}"') == f"say &quot;{word}&quot;"


@pytest.mark.parametrize("amount", [10, 20])
def test_total(amount):
    assert prices.add_tax(amount) == amount * 2


def test_other():
    assert prices.get_fee() == 1
"""


def record_run(workspace, *options, code=None):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:executable_stories", "-p", "no:cacheprovider"]
    workspace.run("run", *options, "--", *command, code=code)


def commit_file(workspace, name, content, subject):
    workspace.write(name, content)
    workspace.run_git("add", ".")
    workspace.run_git("commit", "-m", subject)
    return workspace.run_git("rev-parse", "HEAD")


def get_causes(workspace, *arguments):
    baseline = workspace.directory.parent / "baseline.json"
    return workspace.run_json("triage", "--baseline", baseline, "--triage-format", "json", *arguments)["causes"]


@pytest.fixture
def project(workspace):
    workspace.write("app/markup.py", ESCAPE)
    workspace.write("app/prices.py", PRICES)
    workspace.write("test_app.py", TESTS)
    workspace.write("CODEOWNERS", "* @qa\n/app/markup.py @web\n")
    workspace.commit()
    record_run(workspace, code=0)
    shutil.copy(workspace / RAW_RUN, workspace.directory.parent / "baseline.json")
    return workspace


def test_the_breaking_commit_is_named_among_harmless_ones(project):
    project.run("report", "--history-file", "../history.json", "-o", "../report.html")
    commit_file(project, "app/prices.py", PRICES.replace("return 1", "fee = 1\n    return fee"), "Name the fee")
    bug_commit = commit_file(project, "app/markup.py", ESCAPE.replace("&quot;", "%"), f"Faster <b>escaping {TOKEN}")
    commit_file(project, "app/markup.py", "# A comment.\n" + project.read_text("app/markup.py"), "Add a comment")
    commit_file(project, "CHANGELOG.md", "A note", "Edit the changelog")
    record_run(project, "--covers", code=1)
    (cause,) = get_causes(project)
    assert (cause["reason"], cause["count"], cause["status"]) == ("`&quot;` became `%`", 3, "new")
    assert [(suspect["file"], suspect["commit"]) for suspect in cause["suspects"]] == [("app/markup.py", bug_commit)]
    assert (cause["confident"], cause["owners"]) == (True, ["@web"])
    assert len(json.dumps(cause)) < 1500
    assert (
        f'probably {bug_commit[:7]} "Faster' in project.run("check", "--history-file", "../history.json", code=5).stdout
    )
    source_url = "https://example.org/shop/blob/{commit}/{path}"
    formats = ("--format", "html,agent-text,github-summary,story-report-json", "--source-url-template", source_url)
    project.run("format", *formats, "--history-file", "../history.json", "--output-dir", "../out")
    outputs = {name: content.decode() for name, content in project.read_files("../out").items()}
    project.run("format", *formats, "--history-file", "../history.json", "--output-dir", "../out")
    assert project.read_text("../out/index.agent.txt") == outputs["index.agent.txt"]
    assert f"https://example.org/shop/commit/{bug_commit}" in outputs["index.html"]
    assert "Causes of new failures (1):\n  3 × `&quot;` became `%`" in outputs["index.agent.txt"]
    assert f"probably {bug_commit[:7]}" in outputs["index.github-summary.md"]
    assert "<b>escaping" not in outputs["index.html"].partition("</template>")[2]
    for name, text in outputs.items():
        assert TOKEN not in text and "passingCallers" not in text and '"packages"' not in text, name
    summary = project.run_json("compare", "../baseline.json", RAW_RUN, "--json-summary", "--output-dir", "../out")
    assert summary["causes"][0]["suspects"][0]["commit"] == bug_commit


def test_two_bugs_are_two_causes_and_one_is_uncommitted(project):
    bug_commit = commit_file(project, "app/markup.py", ESCAPE.replace("&quot;", "%"), "Faster escaping")
    project.write("app/prices.py", PRICES.replace("* 2", "* 3"))
    record_run(project, "--covers", code=1)
    assert [
        (cause["count"], cause["suspects"][0]["file"], cause["suspects"][0]["commit"]) for cause in get_causes(project)
    ] == [
        (3, "app/markup.py", bug_commit),
        (2, "app/prices.py", None),
    ]


def test_weak_evidence_gives_a_bisect_command_that_finds_the_commit(project):
    commit_file(project, "app/markup.py", ESCAPE + "\n\nLIMIT = 1\n", "Add a limit")
    bug_commit = commit_file(project, "app/prices.py", PRICES.replace("* 2", "* 3 + 0"), "Change the rate")
    commit_file(project, "app/other.py", "VALUE = 1\n", "Add a module")
    record_run(project, code=1)
    (cause,) = get_causes(project)
    assert not cause["confident"]
    assert sys.prefix not in cause["bisect"]
    environment = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": "1"}
    output = subprocess.check_output(cause["bisect"], shell=True, cwd=project.directory, env=environment, text=True)
    assert f"{bug_commit} is the first" in output


def test_a_similar_name_is_not_enough_and_an_uncommitted_edit_prevents_bisection(project):
    commit_file(project, "app/total.py", "LIMIT = 1\n", "Add a limit")
    commit_file(project, "app/other.py", "VALUE = 1\n", "Add a module")
    project.write("app/prices.py", PRICES.replace("* 2", "* 3"))
    record_run(project, code=1)
    (cause,) = get_causes(project)
    assert (cause["confident"], "bisect" in cause, "git stash" in cause["hint"]) == (False, False, True)


def test_a_renamed_module_is_named_by_its_import_error(project):
    project.write("app/shop.py", "import app.prices\n")
    project.write("test_shop.py", "def test_shop():\n    import app.shop\n")
    project.run_git("mv", "app/prices.py", "app/costs.py")
    rename_commit = commit_file(project, "test_app.py", "", "Rename a module")
    commit_file(project, "app/shop.py", "import app.prices\n\n\ndef count():\n    return 1\n", "Add a function")
    record_run(project, code=1)
    assert ("app/prices.py", rename_commit) in [
        (item["file"], item["commit"]) for item in get_causes(project)[0]["suspects"]
    ]


def test_the_mcp_server_gives_the_causes_of_the_command_line(project):
    commit_file(project, "app/prices.py", PRICES.replace("* 2", "* 3"), "Change the rate")
    record_run(project, "--covers", code=1)
    project.write(".git/info/exclude", "reports\n")
    project.run("format", "--format", "story-report-json")
    expected_causes = get_causes(project)
    assert "execute the changed function" in expected_causes[0]["suspects"][0]["reason"]

    async def run_client_session(call, _):
        assert (await call("triage"))["causes"] == expected_causes

    run_mcp_session(project, run_client_session, "--baseline", "../baseline.json")


def test_a_package_upgrade_is_a_suspect(project):
    for name, version, status in (("../baseline.json", "1.0", "pass"), ("../run.json", "2.0", "fail")):
        run = project.read_json("../baseline.json")
        run["meta"]["sitegen"]["packages"]["yaml"], run["testCases"][0]["status"] = version, status
        run["finishedAtMs"] += 1
        project.write(name, run)
    (cause,) = get_causes(project, "../run.json")
    assert [(suspect["package"], suspect["subject"]) for suspect in cause["suspects"]] == [("yaml", "1.0 → 2.0")]


def test_missing_git_history_is_named(project):
    commit_file(project, "app/markup.py", ESCAPE.replace("&quot;", "%"), "Faster escaping")
    record_run(project, code=1)
    project.run_git("clone", "--depth=1", project.directory.as_uri(), "../shallow")
    shutil.rmtree(project / ".git")
    assert "need the git repository" in get_causes(project)[0]["hint"]
    shutil.move(project / "../shallow/.git", project / ".git")
    (cause,) = get_causes(project)
    assert (cause["suspects"], "git fetch --unshallow" in cause["hint"]) == ([], True)


def test_a_file_that_stops_loading_has_suspects_from_the_history(project):
    project.run("report", "--history-file", "../history.json", "-o", "../report.html")
    bug_commit = commit_file(project, "app/prices.py", "import missing_module\n" + PRICES, "Import a module")
    commit_file(project, "app/other.py", "VALUE = 1\n", "Add a module")
    record_run(project, code=2)
    (cause,) = project.run_json("triage", "--history-file", "../history.json", "--triage-format", "json")["causes"]
    assert (cause["suspects"][0]["file"], cause["suspects"][0]["commit"]) == ("app/prices.py", bug_commit)


NODE_TESTS = """import assert from "node:assert";
import { beforeEach, describe, it, test } from "node:test";
import { addTax, getFee } from "../src/prices.mjs";
import { openCart } from "../src/cart.mjs";

describe("totals", () => {
  beforeEach(() => openCart());
  it("doubles", () => assert.equal(addTax(10), 20));
  it("doubles", () => assert.ok(addTax(1) < 3));
});
test("fees", async (parent) => {
  const fee = getFee();
  await parent.test("are small", () => assert.equal(fee, 1));
});
"""
NODE_PRICES = "export function addTax(amount) {\n  return amount * 2;\n}\nexport function getFee() {\n  return 1;\n}\n"


@pytest.mark.parametrize("isolation", ["process", "none"])
def test_node_tests_have_observed_covers_and_one_bug_is_one_cause(workspace, isolation):
    command = ("run", "--covers", "--", "node", "--test", f"--test-isolation={isolation}")
    workspace.write("src/prices.mjs", NODE_PRICES)
    workspace.write("src/cart.mjs", "export function openCart() {\n  return [];\n}\n")
    workspace.write("test/prices.test.mjs", NODE_TESTS)
    workspace.commit()
    workspace.run(*command)
    assert [case["story"]["covers"] for case in workspace.read_json(RAW_RUN)["testCases"]] == [
        ["src/cart.mjs", "src/prices.mjs"],
        ["src/cart.mjs", "src/prices.mjs"],
        ["src/prices.mjs"],
    ]
    shutil.copy(workspace / RAW_RUN, workspace.directory.parent / "baseline.json")
    bug_commit = commit_file(workspace, "src/prices.mjs", NODE_PRICES.replace("* 2", "* 3"), "Change the rate")
    commit_file(workspace, "src/prices.mjs", workspace.read_text("src/prices.mjs").replace("n 1", "n 1 + 0"), "Tidy")
    workspace.run(*command, code=1)
    (cause,) = get_causes(workspace)
    assert (cause["count"], cause["suspects"][0]["commit"], cause["confident"]) == (2, bug_commit, True)
    assert "same counters" in workspace.run(*command, "--experimental-test-coverage", code=None).stderr
