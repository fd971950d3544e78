"""`sitegen run --covers` with real runners, and the review of what it recorded."""

import shutil
import sys

import pytest

from helpers.coverage_inputs import NEW_SOURCE, PATH, get_missed_lines, run_review, write_change
from helpers.mcp_client import run_mcp_session
from helpers.runners import PYTEST
from helpers.workspace import NODE_BIN_DIRECTORY, PROJECT_DIRECTORY

PYTHON_TESTS = """from shop import cart
def test_total():
    assert cart.total([1]) == 2
def test_empty():
    assert cart.total([]) == 1
"""
JAVASCRIPT_SOURCE = """function total(items) {
  if (!items.length) {
    return 0;
  }
  return items.length;
}
function refund(amount) {
  return -amount;
}
"""
GO_SOURCE = """package cart

func Total(count int) int {
\tif count == 0 {
\t\treturn 0
\t}
\treturn count
}

func Refund(amount int) int {
\treturn -amount
}
"""


def write_python_change(workspace):
    workspace.write("pytest.ini", "[pytest]\npythonpath = .")
    workspace.write("tests/test_cart.py", PYTHON_TESTS)
    write_change(workspace)


@pytest.mark.parametrize("options", [(), ("-n2",), ("--cov=shop",), ("--cov=shop", "-n2")], ids=" ".join)
def test_pytest_attributes_each_line_to_its_tests(workspace, options):
    write_python_change(workspace)
    workspace.run("run", "--covers", "--", *PYTEST, *options, code=1)
    (file,) = run_review(workspace)["changedFiles"]
    assert file["lines"] == {"verified": [1, 4, 6, 8], "unverified": [5], "missed": [9]}
    assert {claim["scenario"] for claim in file["claims"]} == {"test_total", "test_empty"}
    assert "--cov=shop" in options or not list(workspace.directory.glob(".coverage*"))


def test_a_secret_parameter_is_not_stored(workspace):
    write_python_change(workspace)
    test = "@pytest.mark.parametrize('password', ['Zebra-4711'])\ndef test_refund(password):\n    assert cart.refund(1)"
    workspace.write("tests/test_cart.py", f"import pytest\n{PYTHON_TESTS}{test}")
    workspace.run("run", "--covers", "--", *PYTEST, code=1)
    assert not any(b"Zebra" in content for content in workspace.read_files(".executable-stories").values())
    assert 9 in run_review(workspace)["changedFiles"][0]["lines"]["verified"]


def test_a_function_on_one_line_is_not_run_by_its_definition(workspace):
    write_python_change(workspace)
    workspace.write(PATH, NEW_SOURCE.replace("amount):\n   ", "amount):"))
    workspace.run("run", "--covers", "--", *PYTEST, code=1)
    assert get_missed_lines(run_review(workspace, "--fail-on", "uncovered", code=5)) == {PATH: [8]}


def test_pytest_under_coverage_run(workspace):
    write_python_change(workspace)
    workspace.run("run", "--covers", "--", sys.executable, "-m", "coverage", "run", *PYTEST[1:], code=1)
    assert get_missed_lines(run_review(workspace)) == {PATH: [9]}


def test_pytest_without_the_coverage_package_warns(workspace):
    write_python_change(workspace)
    workspace.write("hidden/coverage.py", "raise ImportError")
    result = workspace.run("run", "--covers", "--", *PYTEST, code=1, env={"PYTHONPATH": "hidden"})
    assert "Install the package `coverage`" in result.stderr


def test_recorded_coverage_is_refused_after_an_edit(workspace):
    write_python_change(workspace)
    workspace.run("run", "--covers", "--", *PYTEST, code=1)
    workspace.run("check", ".executable-stories", code=5)
    workspace.write(PATH, NEW_SOURCE.replace("-amount", "amount"))
    assert "shop/cart.py changed after the run" in workspace.run("review", "--base-ref", "main", code=4).stderr


@pytest.mark.parametrize("runner", ["vitest", "jest"])
def test_javascript_runners(workspace, runner):
    (workspace / "node_modules").symlink_to(PROJECT_DIRECTORY / "node_modules")
    # A threshold applies only when the user asks for coverage.
    workspace.write("package.json", {"private": True, "jest": {"coverageThreshold": {"global": {"lines": 100}}}})
    workspace.write("vitest.config.mjs", "export default { test: { coverage: { thresholds: { lines: 100 } } } };")
    if runner == "vitest":
        imports, exports = 'import { test, expect } from "vitest"; import { total } from "./cart.js";', "export"
    else:
        imports, exports = 'const { total } = require("./cart.js");', "module.exports ="
    workspace.write("cart.test.js", f'{imports}\ntest("adds", () => expect(total([1])).toBe(1));')
    workspace.commit()
    workspace.write("cart.js", f"{JAVASCRIPT_SOURCE}{exports} {{ total }};\n")
    workspace.run("run", "--covers", "--", NODE_BIN_DIRECTORY / runner)
    (file,) = run_review(workspace, "--fail-on", "uncovered", code=5)["changedFiles"]
    assert (file["lines"]["missed"], file["uncalledFunctions"]) == ([3, 8], [{"name": "refund", "line": 7}])
    assert not (workspace / "coverage").exists()
    workspace.write("cart.test.js", workspace.read_text("cart.test.js").replace("toBe(1)", "toBe(2)"))
    workspace.run("run", "--covers", "--", NODE_BIN_DIRECTORY / runner, "--coverage", code=1)
    assert run_review(workspace)["changedFiles"][0]["lines"]["verified"] == []


@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_go(workspace):
    workspace.write("go.mod", "module example.org/shop\n\ngo 1.19\n")
    test = 'package cart\n\nimport "testing"\n\nfunc TestTotal(t *testing.T) {\n\tTotal(1)\n}\n'
    workspace.write("cart/cart_test.go", test)
    workspace.commit()
    workspace.write("cart/cart.go", GO_SOURCE)
    workspace.run("run", "--covers", "--", "go", "test", "./...")
    (file,) = run_review(workspace)["changedFiles"]
    assert {5, 11} <= set(file["lines"]["missed"]) and 7 in file["lines"]["verified"]
    assert file["uncalledFunctions"] == [{"name": "Refund", "line": 10}]


def test_an_agent_gets_the_uncovered_changes(workspace):
    write_python_change(workspace)
    workspace.run("run", "--", *PYTEST, code=1)

    async def run_client_session(call, _):
        result = await call("get_uncovered_changes")
        assert not result["ok"] and "covers: true" in result["hint"]
        await call("run_suite", covers=True)
        result = await call("get_uncovered_changes", baseRef="main")
        assert result["files"] == [
            {"path": PATH, "band": "uncovered", "neverRan": ["9"], "unverified": ["5"], "uncalledFunctions": ["refund"]}
        ]
        assert [(finding["kind"], finding["title"]) for finding in result["findings"]] == [("failed", "test_empty")]

    run_mcp_session(workspace, run_client_session)
