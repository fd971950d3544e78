"""The verification status of pages and requirements."""

import pytest

from helpers.builders import DAY_MS, NOW_MS, make_case, make_raw_run
from helpers.parsed_html import find_elements

PASSING_CASE = make_case("good", tickets=["T-1"], tags=["checkout"])


def build_with_references(workspace, run, config='source = "run.json"', references="T-1"):
    workspace.write("run.json", run)
    workspace.write("sitegen.toml", config)
    workspace.write("docs/a.md", f"---\nverifiedBy: {references}\n---\n# A")
    workspace.run("build")
    return {name: content.decode() for name, content in workspace.read_files("_site").items()}


@pytest.mark.parametrize("references", ["T-1", "good"])
@pytest.mark.parametrize(
    ("run", "config"),
    [
        (make_raw_run(PASSING_CASE, incompleteSourceFiles=["tests/a.test.ts"]), 'source = "run.json"'),
        (make_raw_run(PASSING_CASE), 'source = { dev = "run.json", prod = "gone.json" }'),
        (make_raw_run(PASSING_CASE), 'source = "run.json"\nexpect_shards = 2'),
    ],
)
def test_incomplete_run_is_unverified(workspace, run, config, references):
    site = build_with_references(workspace, run, config, references)
    assert "<b>Unverified</b>" in site["a.html"]
    assert "Unverified, since the run is incomplete" in site["a.md"]
    assert "incomplete (the run is incomplete)" in site["requirements.md"]
    assert ('The source "prod" has no results' in site["index.md"]) == ("prod" in config)


def test_other_incomplete_file_affects_ticket_but_not_title_reference(workspace):
    run = make_raw_run(PASSING_CASE, incompleteSourceFiles=["other.py"])
    assert "<b>Unverified</b>" in build_with_references(workspace, run)["a.html"]
    assert "<b>Verified</b>" in build_with_references(workspace, run, references="good")["a.html"]
    assert "Status: incomplete" in workspace.render_format(run, "traceability-matrix")
    assert ",incomplete," in workspace.render_format(run, "traceability-csv")


def test_partially_run_file_leaves_ticket_unverified(workspace):
    run = make_raw_run(PASSING_CASE, make_case("off", "skip", "other.py"), incompleteSourceFiles=["other.py"])
    assert "<b>Unverified</b>" in build_with_references(workspace, run)["a.html"]
    matrix = workspace.render_format(run, "traceability-matrix")
    assert "Status: incomplete" in matrix and "Status: verified" not in matrix


def test_old_run_is_stale(workspace):
    site = build_with_references(workspace, make_raw_run(PASSING_CASE, at=NOW_MS - 90 * DAY_MS))
    assert "<b>Stale: more than 7 days old</b>" in site["a.html"]
    assert "Tests: Stale" in site["a.md"]
    assert "Tests: Stale" in site["llms-full.txt"] and "verified (" not in site["llms-full.txt"]
    assert (
        "<b>Verified</b>"
        in build_with_references(
            workspace, make_raw_run(PASSING_CASE, at=1e12), 'source = "run.json"\nstale_after_days = 0'
        )["a.html"]
    )


def test_excluded_failure_is_reported(workspace):
    run = make_raw_run(PASSING_CASE, make_case("bad", "fail", tickets=["T-1"], tags=["internal"]))
    site = build_with_references(workspace, run, 'source = "run.json"\nexclude = { tags = "internal" }')
    for name in ("index.html", "index.md", "explorer.html", "llms.txt"):
        assert "1 scenario left out by an include or exclude, 1 of which did not pass." in site[name]
    assert all(find_elements(site[name], ".seal.doubtful") for name in ("index.html", "report.html"))
    assert "<b>Unverified</b>" in site["a.html"]
    assert "incomplete (" in site["requirements.md"] and "verified (" not in site["requirements.md"]


def test_references_allow_commas_and_failing_badge_shows_count(workspace):
    run = make_raw_run(PASSING_CASE, make_case("one, two"), make_case("bad", "fail", tickets=["T-10", "T-2"]))
    assert "<b>Verified</b>" in build_with_references(workspace, run, references="one, two")["a.html"]
    site = build_with_references(workspace, run, references="checkout, bad")
    assert "<b>Failing</b></span> 1 of 2 scenarios" in site["a.html"]
    assert site["requirements.md"].index("T-2") < site["requirements.md"].index("T-10")
