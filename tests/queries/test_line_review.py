"""`review` with line coverage from files."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.builders import make_case, make_junit_xml, make_raw_run, make_testcase
from helpers.coverage_inputs import (
    NEW_SOURCE,
    PATH,
    create_coverage_files,
    format_lcov,
    get_missed_lines,
    run_review,
    write_change,
)
from helpers.fuzzing import check_coverage_invariants, check_diff_invariants, mutate_words
from helpers.workspace import Workspace

COVERAGE_FILES = create_coverage_files()
JUNIT = make_junit_xml(make_testcase("test_total"))


def review_with_coverage(workspace, coverage, *arguments, results=JUNIT, **options):
    results_file, coverage_file = workspace.write("results", results), workspace.write("measured", coverage)
    return run_review(workspace, results_file, "--coverage", coverage_file, *arguments, **options)


def get_review_error(workspace, *arguments):
    result = workspace.run("review", workspace.write("results", JUNIT), *arguments, code=None)
    assert result.returncode == 4 and not (workspace / "reports").exists(), result.stdout
    return result.stderr


@pytest.mark.parametrize("name", [name for name in COVERAGE_FILES if name != "go"])
def test_each_format_gives_the_same_lines(workspace, name):
    write_change(workspace)
    content = "\ufeff" + COVERAGE_FILES[name].replace("\n", " \r\n")
    review = review_with_coverage(workspace, content, "--fail-on", "uncovered", "--github-annotations", code=5)
    (file,) = review["changedFiles"]
    assert file["lines"] == {"verified": [1, 4, 6, 8], "unverified": [], "missed": [5, 9]}
    assert (file["band"], file["uncalledFunctions"]) == ("uncovered", [{"name": "refund", "line": 8}])
    assert "`shop/cart.py:5, 9`: No test calls refund" in workspace.read_text("reports/review.md")
    annotations = workspace.read_text("reports/review.github-annotations.txt")
    assert "::warning file=shop/cart.py,line=9,endLine=9," in annotations


@pytest.mark.parametrize("name", COVERAGE_FILES)
def test_a_truncated_file_is_an_error(workspace, name):
    write_change(workspace)
    coverage_file = workspace.write("measured", COVERAGE_FILES[name][:-9])
    assert "measured:" in get_review_error(workspace, "--base-ref", "main", "--coverage", coverage_file)


def test_shards_are_merged(workspace):
    write_change(workspace)
    workspace.write("second.info", format_lcov([1, 3, 8, 9], [4, 5, 6]))
    review = review_with_coverage(workspace, format_lcov(), "second.info", "--fail-on", "uncovered")
    assert get_missed_lines(review) == {PATH: [5]}
    assert review["summary"]["changedLines"]["percent"] == 83.3


@pytest.mark.parametrize(("percent", "code"), [(66, 0), (67, 5)])
def test_the_gate_on_changed_lines(workspace, percent, code):
    write_change(workspace)
    review = review_with_coverage(workspace, format_lcov(), "--min-changed-coverage", percent, code=code)
    assert review["gateFailures"] == (["66.6% of the changed lines are verified, below 67%"] if code else [])


def test_lines_are_not_verified_when_tests_of_unknown_reach_failed(workspace):
    write_change(workspace)
    results = make_junit_xml(make_testcase("a"), make_testcase("b", failure="No"))
    review = review_with_coverage(workspace, format_lcov(), "--min-changed-coverage", 1, results=results, code=5)
    assert review["changedFiles"][0]["lines"]["verified"] == []


def test_a_version_bump_blocks_nothing(workspace):
    files = {
        "shop/version.py": 'VERSION = "1.{}"\n',
        PATH: "# Note {}\ndef unused():\n    return 1  # since 1.{}\n",
        "pyproject.toml": 'version = "1.{}"\n',
        "package.json": '{"version": "1.{}"}\n',
        "uv.lock": "{}\n",
        "setup.py": "setup(version='1.{}')\n",
    }
    for version in "01":
        for path, text in files.items():
            workspace.write(path, text.replace("{}", version))
        if version == "0":
            workspace.commit()
    coverage = format_lcov([1], [], "shop/version.py") + format_lcov([2], [3])
    review = review_with_coverage(workspace, coverage, "--fail-on", "weak", "--min-changed-coverage", 100)
    assert [(file["path"], file["band"]) for file in review["changedFiles"]] == [("shop/version.py", "covered")]


@pytest.mark.parametrize(
    ("path", "old_source", "new_source", "coverage", "expected_band"),
    [
        ("a.py", "A = 1\n", "A = 1\ndef fee():  # pragma: no cover\n    return 3\n", ([1], []), "weak"),
        ("a.py", "def a(x):\n    assert x\n    return x\n", "def a(x):\n    return x\n", ([1, 2], []), "covered"),
        ("types.ts", "export interface A {\n}\n", "export interface A {\n  name?: string;\n}\n", None, None),
        ("types.ts", "export type A = 1;\n", "export type A = 1;\nexport const a = run();\n", None, "unmeasured"),
        ("a.go", 'package a\nconst V = "1"\n', 'package a\nconst V = "2"\n', None, None),
    ],
)
def test_changes_that_coverage_has_no_line_for(workspace, path, old_source, new_source, coverage, expected_band):
    workspace.write(path, old_source)
    workspace.write(PATH, NEW_SOURCE)
    workspace.commit()
    workspace.write(path, new_source)
    review = review_with_coverage(workspace, format_lcov(*coverage, path) if coverage else format_lcov())
    assert [file["band"] for file in review["changedFiles"]] == ([expected_band] if expected_band else [])


def test_a_test_that_the_change_expects_to_fail_verifies_nothing(workspace):
    write_change(workspace)
    workspace.write("tests/a.test.ts", "test.fails('b', () => total([1]));\n")
    review = review_with_coverage(
        workspace, format_lcov(), results=make_raw_run(make_case("a"), make_case("b", "skip"))
    )
    assert review["changedFiles"][0]["lines"]["verified"] == []


def test_a_file_that_the_coverage_lacks_is_not_measured(workspace):
    write_change(workspace)
    workspace.write("shop/tax.py", "def tax():\n    return 1\n")
    results = make_raw_run(make_case("a", covers=["shop/tax.py"]))
    coverage = format_lcov([1, 3, 4, 5, 6, 8, 9], [])
    review = review_with_coverage(workspace, coverage, "--fail-on", "uncovered", results=results, code=5)
    assert {file["path"]: file["band"] for file in review["changedFiles"]}["shop/tax.py"] == "unmeasured"
    assert review["summary"]["changedLines"]["percent"] == 75


@pytest.mark.parametrize(
    ("coverage", "expected_message"),
    [
        (format_lcov([1, 40]), "it has line 40 of shop/cart.py, which has 9 lines"),
        (format_lcov([1, 2]), "a statement at shop/cart.py:2, which is blank"),
        (format_lcov(path="other/billing.py"), "none of its files is in this checkout"),
        ("SQLite format 3\0", "Run `coverage json`"),
        ("", "the file is empty"),
    ],
)
def test_coverage_of_other_code_is_refused(workspace, coverage, expected_message):
    write_change(workspace)
    coverage_file = workspace.write("measured", coverage)
    assert expected_message in get_review_error(workspace, "--base-ref", "main", "--coverage", coverage_file)


def test_coverage_from_before_an_edit_is_refused(workspace):
    write_change(workspace)
    coverage_file = workspace / workspace.write("measured", format_lcov())
    os.utime(coverage_file, (modified_time := coverage_file.stat().st_mtime - 60, modified_time))
    error = get_review_error(workspace, "--base-ref", "main", "--coverage", "measured")
    assert "older than the edit to shop/cart.py" in error


def test_the_change_starts_at_the_merge_base_and_follows_renames(workspace):
    workspace.write("shop/old.py", NEW_SOURCE)
    workspace.commit()
    workspace.run_git("branch", "change")
    workspace.write("shop/later.py", "LATER = 1\n")
    workspace.commit()
    workspace.run_git("checkout", "change")
    workspace.run_git("mv", "shop/old.py", PATH)
    workspace.write(PATH, NEW_SOURCE.replace("return 0", "return 1"))
    review = review_with_coverage(workspace, format_lcov())
    assert [(file["path"], file["changeKind"]) for file in review["changedFiles"]] == [(PATH, "renamed")]
    assert get_missed_lines(review) == {PATH: [5]}


def test_a_project_below_the_repository_root(workspace):
    write_change(workspace, "api/")
    workspace.write("web/app.js", "run();\n")
    project = Workspace(workspace / "api")
    assert get_missed_lines(review_with_coverage(project, format_lcov())) == {f"api/{PATH}": [5, 9]}
    project.write("results", make_raw_run(make_case("a", covers=[PATH])))
    review = run_review(project, "results", "--fail-on", "uncovered")
    assert {"path": "web/app.js", "reason": "outside the project"} in review["notReviewed"]


def test_changed_files_takes_a_diff_and_refuses_stat(workspace):
    write_change(workspace)
    assert "git diff --stat" in get_review_error(
        workspace, "--changed-files", workspace.write("stat", workspace.run_git("diff", "--stat"))
    )
    workspace.write("change.diff", workspace.run_git("diff") + "\n")
    workspace.run(
        "review", "results", "--changed-files", "change.diff", "--coverage", workspace.write("c", format_lcov())
    )
    assert get_missed_lines(workspace.read_json("reports/review.review.json")) == {PATH: [5, 9]}


def test_edited_tests_and_snapshots_come_first_and_source_is_masked(workspace):
    tests = "def test_a():\n    assert total([1]) == 1\n\ndef test_b():\n    assert total([]) == 0\n"
    for name in ("edited", "removed", "skipped"):
        workspace.write(f"tests/test_{name}.py", tests.replace("test_b", f"test_{name}"))
    workspace.write("tests/__snapshots__/cart.ambr", "1\n")
    write_change(workspace)
    workspace.write("tests/test_edited.py", workspace.read_text("tests/test_edited.py").replace("== 1", "> 0"))
    workspace.write("tests/test_removed.py", tests.partition("\n\n")[0] + "\n")
    workspace.write("tests/test_skipped.py", "@pytest.mark.skip\n" + workspace.read_text("tests/test_skipped.py"))
    workspace.write("tests/__snapshots__/cart.ambr", "2\n")
    workspace.write(PATH, NEW_SOURCE.replace("RATE = 2", 'API_TOKEN = "q8Zr2mKx7Lp0vTn4"  # </pre><b>'))
    review = review_with_coverage(workspace, format_lcov())
    assert [(finding["kind"], finding["file"]) for finding in review["findings"]] == [
        ("uncovered", PATH),
        ("weakened", "tests/test_removed.py"),
        ("weakened", "tests/test_skipped.py"),
        ("edited", "tests/test_edited.py"),
        ("snapshot", "tests/__snapshots__/cart.ambr"),
    ]
    page = workspace.read_text("reports/review.html")
    assert "API_TOKEN" in page and "q8Zr2mKx7Lp0vTn4" not in page and "</pre><b>" not in page


def test_markdown_stays_small(workspace):
    write_change(workspace)
    paths = [f"shop/module_{index}.py" for index in range(200)]
    for path in paths:
        workspace.write(path, NEW_SOURCE)
    results = make_raw_run(*(make_case(f"test {index}", covers=["shop/**"]) for index in range(1000)))
    review_with_coverage(workspace, "".join(format_lcov(path=path) for path in paths), results=results)
    assert len(workspace.read_text("reports/review.md")) < 10_000


@pytest.mark.parametrize("name", COVERAGE_FILES)
@settings(max_examples=60)
@given(generator=st.randoms(use_true_random=False))
def test_mutated_coverage_satisfies_invariants(name, generator):
    content = COVERAGE_FILES[name].encode()
    check_coverage_invariants(mutate_words(content, generator))
    executed_lines = check_coverage_invariants(content[: generator.randrange(len(content))])
    assert executed_lines <= {1, 3, 4, 6, 8}


@given(generator=st.randoms(use_true_random=False))
def test_a_mutated_diff_satisfies_invariants(generator):
    check_diff_invariants(generator)
