"""The workflow that `init` writes and the composite action, on a simulated GitHub runner."""

import json
import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from helpers.builders import make_junit_xml, make_testcase
from helpers.coverage_inputs import write_change
from helpers.github import Job
from helpers.workspace import PROJECT_DIRECTORY


@pytest.fixture
def pages_server(tmp_path):
    """Yield the directory and URL of a local server that mocks GitHub Pages."""
    (directory := tmp_path / "pages").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield directory, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_workflow_publishes_site_across_pushes_and_pull_requests(workspace, tmp_path, pages_server):
    workspace.write("shop.py", "def total():\n    return 2\n")
    workspace.write(
        "test_shop.py", "import shop\ndef test_total():\n    assert shop.total() == 2\ndef test_old():\n    assert 0\n"
    )
    workspace.commit()
    workspace.run("init")
    jobs = yaml.safe_load(workspace.read_text(".github/workflows/sitegen.yml"))["jobs"]
    published_directory, jobs["test"]["steps"][-1]["with"]["site-url"] = pages_server
    cache = tmp_path / "cache.json"

    def run_workflow(branch="main"):
        head_sha = workspace.commit()
        event = {"pull_request": {"head": {"sha": head_sha}, "number": 7}} if branch != "main" else {}
        if event:
            workspace.run_git("commit", "--allow-empty", "-m", "Merge")
        variables = {
            "GITHUB_EVENT_NAME": "pull_request" if event else "push",
            "GITHUB_REF_NAME": "7/merge" if event else branch,
            "GITHUB_HEAD_REF": branch if event else "",
            "GITHUB_SHA": workspace.run_git("rev-parse", "HEAD"),
            "GITHUB_SERVER_URL": "https://github.test",
            "GITHUB_REPOSITORY": "team/shop",
            "GITHUB_REPOSITORY_OWNER": "team",
            "GITHUB_RUN_ID": "1",
            "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"])),
            "no_proxy": "127.0.0.1",
        }
        job = Job(workspace.directory, tmp_path / "runner", cache, variables, event)
        job.run(jobs["test"]["steps"], skipped="pip install")  # The dependencies are already installed.
        job.context["needs.test.outputs.site"] = job.expand_placeholders(jobs["test"]["outputs"]["site"])
        if job.expand_placeholders(jobs["deploy"]["if"]) == "True":
            shutil.copytree(job.artifacts["upload-pages-artifact"], published_directory, dirs_exist_ok=True)
        return job, head_sha

    def count_published_runs():
        return len(json.loads((published_directory / "history.json").read_text())["runs"])

    job, _ = run_workflow()
    assert job.failed and "1 of 2 scenarios failed" in (published_directory / "index.html").read_text(), job.log
    assert "test_old" in Path(job.artifacts["upload-artifact"]).with_name("report.html").read_text()

    workspace.run_git("checkout", "-b", "fix")
    workspace.write("shop.py", "def total():\n    return {}['rate']\n")
    job, head_sha = run_workflow("fix")
    new_failures, existing_failures = job.summary.split("### Already failing")
    assert job.failed and "test_total" in new_failures and "test_old" in existing_failures
    assert (
        f"`{head_sha[:7]}` · `fix`" in new_failures
        and "https://github.test/team/shop/actions/runs/1" in existing_failures
    )
    assert "::error file=shop.py,line=2,title=test_total::KeyError" in job.log
    assert count_published_runs() == 1

    workspace.run_git("checkout", "main")
    workspace.write("conftest.py", "import os; os._exit(3)")
    job, _ = run_workflow()
    assert job.failed and "The run failed, and no test ran" in (published_directory / "index.html").read_text()
    assert "#c0262d" in (published_directory / "badge.svg").read_text() and (published_directory / "llms.txt").exists()

    cache.unlink()
    (workspace / "conftest.py").unlink()
    workspace.write("test_shop.py", workspace.read_text("test_shop.py").replace("assert 0", "pass"))
    job, _ = run_workflow()
    assert not job.failed, job.log
    assert count_published_runs() == 3 and "1 fixed" in job.summary


@pytest.mark.parametrize(
    ("file", "content", "command"),
    [
        ("go.mod", "", "go test ./..."),
        ("package.json", '{"scripts": {"test": "vitest"}}', "npm test"),
        ("pom.xml", "", "mvn --batch-mode test"),
        ("Shop.sln", "", "dotnet test --logger trx"),
        ("pyproject.toml", "[project]", "python -m pytest"),
    ],
)
def test_init_detects_test_command(workspace, file, content, command):
    workspace.write(file, content)
    workspace.run("init")
    steps = yaml.safe_load(workspace.read_text(".github/workflows/sitegen.yml"))["jobs"]["test"]["steps"]
    assert steps[-1]["with"]["command"] == command


def test_init_in_subdirectory_sets_working_directory(workspace):
    workspace.write("api/pyproject.toml", "[project]\n[dependency-groups]\nlint = []\ntest = []")
    workspace.commit()
    workspace.run("init", "api")
    *_, install, action = yaml.safe_load(workspace.read_text(".github/workflows/sitegen.yml"))["jobs"]["test"]["steps"]
    assert install == {"run": "pip install -e . --group test pytest coverage", "working-directory": "api"}
    assert action["with"] == {"command": "python -m pytest", "site": ".", "working-directory": "api"}


def test_action_invocations_in_one_job_are_independent(workspace, tmp_path):
    action = yaml.safe_load((PROJECT_DIRECTORY / "action.yml").read_text())
    steps = [step for step in action["runs"]["steps"] if step.get("name", "").startswith(("Run the", "Check the"))]
    variables = {"SITEGEN": str(Path(sys.executable).with_name("sitegen"))}
    job = Job(workspace.directory, tmp_path / "runner", tmp_path / "cache", variables, {})

    def run_action(**inputs):
        job.context |= {
            f"inputs.{key}": inputs.get(key, definition["default"]) for key, definition in action["inputs"].items()
        }
        return job.run(steps)

    assert not run_action(results=workspace.write("red.xml", make_junit_xml(make_testcase("a", failure="no"))))
    assert "1 scenario failed" in job.log
    assert run_action(results=workspace.write("green.xml", make_junit_xml(make_testcase("a")))), job.log
    assert not run_action(command="touch ran\npytest") and "has several lines" in job.log
    assert not (workspace / "ran").exists()


GH_MOCK = """#!/bin/bash
echo "$*" >> "$GH_STATE/requests"
[ ! -f "$GH_STATE/forbidden" ] || exit 1
if [ "$2" = --paginate ]; then [ ! -f "$GH_STATE/comment" ] || echo 42; else cp "${7#body=@}" "$GH_STATE/comment"; fi
"""


def test_a_pull_request_is_reviewed_in_a_shallow_clone(workspace, tmp_path):
    workspace.write("test_cart.py", "from shop import cart\ndef test_total():\n    assert cart.total([1])\n")
    write_change(workspace)
    workspace.commit()
    workspace.run_git("clone", "--depth=1", workspace.directory.as_uri(), checkout := tmp_path / "checkout")
    (state := tmp_path / "gh").mkdir()
    (state / "gh").write_text(GH_MOCK)
    (state / "gh").chmod(0o755)
    action = yaml.safe_load((PROJECT_DIRECTORY / "action.yml").read_text())
    steps = [step for step in action["runs"]["steps"] if step.get("name", "").startswith(("Fetch", "Run", "C"))]
    variables = {
        "SITEGEN": str(Path(sys.executable).with_name("sitegen")),
        "PATH": os.pathsep.join((str(state), str(Path(sys.executable).parent), os.environ["PATH"])),
        "GH_STATE": str(state),
        "GITHUB_BASE_REF": "main",
        "GITHUB_REPOSITORY": "team/shop",
    }

    def run_action(minimum=""):
        job = Job(checkout, tmp_path / "runner", tmp_path / "cache", variables, {})
        inputs = {"command": "python -m pytest", "comment": "true", "min-changed-coverage": minimum}
        job.context["github.event.pull_request.number"] = 7
        job.context |= {f"inputs.{key}": inputs.get(key, item["default"]) for key, item in action["inputs"].items()}
        job.run(steps)
        return job

    job = run_action()
    assert not job.failed and "`shop/cart.py:5, 9`" in job.summary, job.log
    assert "::warning file=shop/cart.py,line=5,endLine=5" in job.log
    assert run_action("90").failed and "Gate failed" in (state / "comment").read_text()
    writes = [line.split()[3:5] for line in (state / "requests").read_text().splitlines() if "--method" in line]
    assert writes == [["POST", "repos/team/shop/issues/7/comments"], ["PATCH", "repos/team/shop/issues/comments/42"]]
    (state / "forbidden").touch()
    job = run_action()
    assert not job.failed and "A comment needs" in job.log
