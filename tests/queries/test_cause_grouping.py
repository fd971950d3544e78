"""Grouping by cause where only the text of the failures is known."""

import random

from helpers.builders import make_case, make_raw_run


def make_failure(title, expected, actual, line=5, **fields):
    frames = [{"file": "tests/a.test.ts", "line": line}]
    reported = {"type": "AssertionError", "expected": expected, "actual": actual, "frames": frames}
    error = {"message": "AssertionError: the values differ"}
    return make_case(title, "fail", steps=(), error=error, meta={"sitegen": {"reported": reported}}, **fields)


def group_titles(workspace, cases):
    result = workspace.run_json(
        "triage", workspace.write("run.json", make_raw_run(*cases, meta={"sitegen": {}})), "--triage-format", "json"
    )
    return sorted(
        sorted(item["scenario"] for item in result["items"] if item["cause"] == cause["index"])
        for cause in result["causes"]
    )


def test_two_bugs_at_one_assertion_are_two_causes_in_any_order(workspace):
    cases = [
        *(make_failure(f"quote {word}", f"<p>&quot;{word}</p>", f'<p>"{word}</p>') for word in ("cat", "dog", "owl")),
        *(make_failure(f"bold {word}", f"<strong>{word}", f"<em>{word}") for word in ("cat", "dog")),
        make_failure("quote elsewhere", "x &quot; y", 'x " y', line=90),
    ]
    for seed in range(3):
        random.Random(seed).shuffle(cases)
        assert group_titles(workspace, cases) == [
            ["bold cat", "bold dog"],
            ["quote cat", "quote dog", "quote elsewhere", "quote owl"],
        ]


def test_numbers_are_grouped_by_their_offset_at_one_assertion(workspace):
    cases = [make_failure("a", "10", "11"), make_failure("b", "50", "51"), make_failure("c", "7", "900")]
    assert group_titles(workspace, [*cases, make_failure("d", "10", "11", line=90)]) == [["a", "b"], ["c"], ["d"]]


def test_only_on_names_the_environments_of_one_cause(workspace):
    cases = [
        make_failure("a", "apple", "pear", projectName="linux"),
        make_failure("a", "dog", "cat", projectName="windows"),
        make_case("a", steps=(), projectName="mac"),
    ]
    workspace.write("run.json", make_raw_run(*cases, meta={"sitegen": {}}))
    failures = workspace.run_json("check", "run.json", "--check-format", "json", code=5)["failures"]
    assert sorted(failure["onlyOn"] for failure in failures) == ["only on linux", "only on windows"]


def test_agent_text_folds_passing_cases(workspace):
    cases = [make_case(f"test_spec[example-{index}]", steps=()) for index in range(600)]
    text = workspace.render_format(make_raw_run(*cases), "agent-text", "--max-tokens", "30000")
    assert (text.count("PASS test_spec["), "not listed: 599 passed" in text) == (1, True)


def test_frames_in_file_urls_are_decoded(workspace):
    stack = "TypeError: no name\n    at read (file:///ci/my%20app/src/na%C3%AFve%20x.js:2:9)"
    case = make_case("a", "fail", steps=(), error={"message": "TypeError: no name", "stack": stack})
    workspace.write("run.json", make_raw_run(case, projectRoot="/ci/my app"))
    assert (
        workspace.run_json("triage", "run.json", "--triage-format", "json")["causes"][0]["failedAt"]
        == "src/naïve x.js:2"
    )


def test_severity_orders_causes_of_equal_size_and_is_a_filter(workspace):
    cases = "".join(
        f'<testcase classname="a" name="{name}"><properties><property name="severity" value="{severity}"/></properties>'
        f'<failure message="{name} broke"/></testcase>'
        for name, severity in (("Colour", "trivial"), ("Search", ""), ("Payment", "Blocker"))
    )
    workspace.write("junit.xml", f"<testsuite>{cases}</testsuite>")
    causes = workspace.run_json("triage", "junit.xml", "--triage-format", "json")["causes"]
    assert [cause.get("severity") for cause in causes] == ["blocker", None, "trivial"]
    assert workspace.run("list", "junit.xml", "-q", "severity:blocker").stdout.count("failed") == 1
