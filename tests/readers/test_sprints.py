import json

import pytest

from helpers.builders import TOKEN, make_case, make_raw_run
from helpers.sprint_files import build_sprint_site, render_sprints, write_artifact
from helpers.workspace import RAW_RUN, SHARED_DIRECTORY, needs_shared


@needs_shared
@pytest.mark.parametrize(
    ("name", "expected_integrity", "code"),
    [("store", ["verified"] * 8, 0), ("tampered", ["tampered"], 1), ("documented", ["unverifiable"] * 6, 0)],
)
def test_corpus_stores_have_expected_integrity(workspace, name, expected_integrity, code):
    store_directory = SHARED_DIRECTORY / "corpus/sprints" / name
    (sprint,) = render_sprints(workspace, store=store_directory)
    assert [artifact["integrity"] for artifact in sprint["artifacts"]] == expected_integrity
    assert not [
        text for text in ("/srv/", "backup", "formula", "no length limit") if text in workspace.read_text("report.html")
    ]
    result = workspace.run("validate", "--sprints", store_directory, code=code)
    assert (": tampered." in result.stderr) == bool(code)


@needs_shared
@pytest.mark.parametrize("name", ["store", "documented"])
def test_every_text_field_is_rendered(workspace, find_elements, name):
    def collect_texts(value):
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return (
            [value]
            if isinstance(value, str) and " " in value
            else [text for item in items for text in collect_texts(item)]
        )

    render_sprints(workspace, "--security-details", store=SHARED_DIRECTORY / "corpus/sprints" / name)
    (main,) = find_elements(workspace.read_text("report.html"), "main")
    files = [json.loads(path.read_text()) for path in (SHARED_DIRECTORY / "corpus/sprints" / name).rglob("*.json")]
    expected_texts = collect_texts([data for data in files if "phase" in data])
    assert len(expected_texts) > 20
    assert [text for text in expected_texts if " ".join(text.split()) not in " ".join(main.text.split())] == []


def test_edited_artifact_is_tampered_but_reformatted_artifact_is_verified(workspace):
    name = write_artifact(workspace, "qa", "10:00", {"status": "fail", "share": 1.5, "note": "é\x01"})
    workspace.write("sitegen.toml", 'sprints = "store"')
    workspace.write(name, json.dumps(workspace.read_json(name), indent=4).replace("\n", "\r\n").encode("utf-8-sig"))
    assert render_sprints(workspace)[0]["integrity"] == {"qa": "verified"}
    workspace.write(name, workspace.read_text(name).replace("fail", "pass"))
    assert render_sprints(workspace)[0]["integrity"] == {"qa": "tampered"}
    assert "tampered" in workspace.run("validate", "--sprints", "store", code=1).stderr
    assert "tampered" in workspace.run("build", "--strict", code=3).stderr


def test_grouping_handles_reruns_custom_phases_and_unparsable_files(workspace):
    write_artifact(workspace, "think", "09:00", "first", branch="a")
    write_artifact(workspace, "think", "09:10", "second", branch="b")
    write_artifact(workspace, "review", "09:20", "early", branch="a")
    write_artifact(workspace, "review", "09:30", "late", branch="a", novel={"field": "unheard of"})
    write_artifact(workspace, "licences", "09:40", branch="b")
    write_artifact(workspace, "think", "09:50", "third", branch="a")
    write_artifact(workspace, "plan", "09:00", "days later", day="09", branch="a")
    workspace.write("store/config.json", {"other": 1})
    workspace.write("store/qa/20270101-100000.json", "{")
    assert "qa/20270101-100000.json" in workspace.run("report", "--sprints", "store").stderr
    phases_by_sprint = {
        sprint["title"]: [(artifact["phase"], artifact["latest"]) for artifact in sprint["artifacts"]]
        for sprint in render_sprints(workspace)
    }
    assert phases_by_sprint["third"] == [("think", True), ("qa", True)]
    assert list(phases_by_sprint) == ["days later", "third", "second", "first"]
    assert phases_by_sprint["first"] == [("think", True), ("review", True), ("review", False)]
    assert phases_by_sprint["second"] == [("think", True), ("licences", True)]
    assert "unheard of" in workspace.read_text("report.html")


def test_session_groups_its_artifacts_and_their_reruns(workspace):
    log = [{"phase": "think", "artifact": "/home/pat/app/.nanostack/think/20270101-090000.json"}]
    workspace.write(
        "store/session.json",
        {
            "session_id": "s-1",
            "goal": "The goal",
            "workspace": "/home/pat/app",
            "started_at": "2027-01-01T08:59:00Z",
            "last_updated": "2027-01-01T09:30:00Z",
            "phase_log": log,
        },
    )
    for phase, time in (("think", "09:00"), ("review", "09:20"), ("review", "11:00"), ("think", "12:00")):
        write_artifact(workspace, phase, time)
    assert [(sprint["id"], len(sprint["artifacts"])) for sprint in render_sprints(workspace)] == [
        ("sprint-20270101-120000", 1),
        ("s-1", 3),
    ]
    assert "The goal" in workspace.read_text("report.html")
    assert "/home/pat" not in workspace.read_text("report.html")


def test_planned_files_link_to_scenarios_and_open_findings_are_redacted(workspace):
    write_artifact(
        workspace, "plan", "09:00", {"goal": f"Pay with {TOKEN}", "planned_files": ["src/pay.py", "src/alone.py"]}
    )
    findings = [
        {
            "id": "SEC-1",
            "severity": "high",
            "description": "private hole",
            "file": "private.py",
            "fix": "private fix",
            "extra": "private too",
        },
        {"id": "SEC-2", "severity": "low", "description": "mended hole", "fixed": True},
    ]
    write_artifact(
        workspace,
        "security",
        "09:10",
        {"high": 1, "headline": "private headline"},
        findings=findings,
        context_checkpoint={"summary": "private note"},
        unknown="private field",
    )
    write_artifact(
        workspace,
        "ship",
        "09:20",
        {"ci_passed": True},
        conflicts=[{"finding_id": "SEC-1", "resolution": "private plan"}],
        next=["SEC-1 is a private matter"],
    )
    workspace.write("run.json", make_raw_run(make_case("Pays", "fail", covers=["src/pay*"])))
    (sprint,) = render_sprints(workspace, "run.json")
    assert (sprint["uncoveredFiles"], sprint["files"][0]["scenarios"][0]["status"]) == (["src/alone.py"], "failed")
    assert sprint["artifacts"][1]["severities"] == {"high": 1, "low": 1}
    workspace.write("sitegen.toml", 'source = "run.json"\nsprints = "store"')
    workspace.run("build", "--strict")
    site = workspace.read_files("_site")
    assert not [
        name
        for name, content in site.items()
        if any(secret in content for secret in (b"private ", b"private.py", TOKEN.encode(), b"/home/pat"))
    ]
    for name in ("sprints/sprint-20270101-090000.html", "index.agent.txt", "data/prose.js", "llms-full.txt"):
        assert b"claims green" in site[name]
    assert b"sprints/sprint-20270101-090000" in site["features/tests-a-test.html"]
    assert b"sprints/sprint-20270101-090000" in site["llms.txt"]
    assert b"Pay with [masked]" in site["report.html"]
    assert b"mended hole" in site["report.html"]
    render_sprints(workspace, "--security-details")
    assert "private hole" in workspace.read_text("report.html")


def test_unparsable_newer_artifact_is_reported_and_supersedes_older(workspace):
    write_artifact(workspace, "qa", "09:00", {"status": "pass"})
    name = "qa/20270101-100000.json"
    workspace.write(f"store/{name}", '{"phase": "qa", "summ')
    (sprint,) = render_sprints(workspace)
    assert (sprint["broken"], sprint["claimsGreen"], sprint["timeline"][-1]["status"]) == ([name], False, "failed")
    site, page = build_sprint_site(workspace), "sprints/sprint-20270101-090000"
    for output in (f"{page}.html", f"{page}.md", "data/extras.js", "llms-full.txt"):
        assert name.encode() in site[output], output


@needs_shared
def test_summary_has_phase_outcomes_open_findings_and_deferred_work(workspace):
    (sprint,) = render_sprints(workspace, store=SHARED_DIRECTORY / "corpus/sprints/store")
    assert [(phase["title"], phase["status"], phase["facts"]) for phase in sprint["timeline"]] == [
        ("Think", "neutral", ["recorded"]),
        ("Plan", "neutral", ["3 files"]),
        ("Review", "doubtful", ["1 should fix open", "1 nitpick open"]),
        ("Security", "failed", ["1 high open", "1 medium open"]),
        ("QA", "failed", ["partial", "1 test failed", "1 low open"]),
        ("License audit", "passed", ["OK"]),
        ("Ship", "passed", ["merged", "CI passed"]),
    ]
    assert [finding["id"] for finding in sprint["worstFindings"]] == [
        "SEC-001",
        "REV-002",
        "SEC-002",
        "QA-002",
        "REV-003",
    ]
    assert sprint["deferred"] == ["Import", "Scheduled exports"]


def test_page_formats_values_and_omits_empty_sections(workspace, find_elements):
    summary = {"planned_files": ["a.py"], "archetype": "api_backend", "module": "my_module"}
    routes = [{"method": "GET", "path": "/a"}, {"path": "/b", "items": 2}]
    positive_findings = [{"severity": "positive", "description": "Neat"}]
    write_artifact(
        workspace,
        "plan",
        "09:00",
        summary,
        planned_routes=routes,
        sprint_duration_seconds=615,
        findings=positive_findings,
    )
    site = build_sprint_site(workspace)
    page, markdown = (site[f"sprints/sprint-20270101-090000.{kind}"].decode() for kind in ("html", "md"))
    assert [text for text in ("API backend", "my_module", "10 min 15 s") if text not in page] == []
    assert any(cell.text.startswith("Method") for cell in find_elements(page, "th"))
    assert [text for text in ("0 ms", "cover them now", "be fixed") if text in page + markdown] == []


@pytest.mark.parametrize("value", [None, True, -1, "", [[], None], {"": {}}, [{"items": 1, "get": None}, {"a": [1]}]])
def test_known_fields_render_with_any_value_type(workspace, value):
    keys = ("status", "high", "tests_failed", "out_of_scope", "decisions_made", "open_questions", "file", "a_seconds")
    fields = dict.fromkeys(keys, value)
    for phase in ("review", "security"):
        write_artifact(
            workspace,
            phase,
            "09:00",
            fields,
            context_checkpoint=fields,
            scope=value,
            stats=value,
            grade=value,
            findings=[fields],
        )
    write_artifact(workspace, "qa", "09:10", value, context_checkpoint=value, findings=value, next_suggestions=value)
    assert len(render_sprints(workspace)[0]["timeline"]) == 3


def test_a_finding_with_a_line_number_links_to_the_recorded_run_by_name(workspace):
    findings = [{"severity": "high", "description": "Rounds down", "file": "shop/cart.py:12"}]
    write_artifact(workspace, "review", "10:00", findings=findings)
    workspace.write(RAW_RUN, make_raw_run(make_case("test_total", "fail", file="tests/test_cart.py")))
    (sprint,) = render_sprints(workspace)
    assert [item["title"] for item in sprint["artifacts"][0]["findings"][0]["scenarios"]] == ["test_total"]
