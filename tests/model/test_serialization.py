from dataclasses import fields

import sitegen
from helpers.builders import NOW_MS, make_case, make_doc, make_raw_run, make_step

CASE_WITH_ALL_FIELDS = make_case(
    "Bills ghp_" + "a1B2" * 9,
    "fail",
    steps=[
        make_step("Given a basket", docs=[make_doc("note", text="n")]),
        make_step("Then it is billed", assertions=2),
    ],
    docs=[make_doc("kv", label="a", value=1)],
    tags=["t"],
    tickets=[{"id": "T-1", "url": "https://example.test/1"}],
    covers=["src/a.ts"],
    suitePath=["Suite"],
    attachments=[{"name": "log", "mediaType": "text/plain", "body": "text", "encoding": "IDENTITY"}],
    error={"message": "m", "stack": "s"},
    attempts=[{"status": "failed", "message": "before"}],
    durationMs=5,
    sourceLine=3,
    projectName="chromium",
    externalId="a::b",
    retry=1,
    retries=2,
    meta={
        "sitegen": {
            "reported": {"type": "KeyError", "frames": [{"file": "src/a.ts", "line": 2}]},
            "skipReason": "r",
            "failedWithin": "a",
            "runnerOutput": "o",
            "expectedFailure": True,
            "wholeFile": True,
            "observedCoverCount": 1,
            "owners": ["@team"],
            "displayTitle": "A title",
            "actions": [{"title": "Click", "step": 0, "children": [{"title": "Wait"}]}],
            "browser": {"trigger": "TypeError", "frames": [{"title": "Click", "failed": True}]},
            "worker": "gw0",
            "fingerprint": {"test": "tests/a.test.ts:3 ab"},
        }
    },
)


def test_every_scenario_field_round_trips_through_state(workspace):
    checkout = {"uncommitted": ["a.py"], "digests": ["1"], "digest": "2"}
    workspace.render_format(
        make_raw_run(CASE_WITH_ALL_FIELDS, gitSha="abcdef1", meta={"sitegen": {"checkout": checkout}}), "junit"
    )
    original, stored = (
        next(scenario for scenario in sitegen.load(workspace / name).scenarios if scenario.status == "failed")
        for name in ("input", "reports/by-file")
    )
    original.last_run_at_ms, original.last_run_git_sha, original.last_run_code = NOW_MS, "abcdef1", "2"
    for field in fields(sitegen.Scenario):
        if field.name not in (
            "media",
            "order",
            "known_issue",
            "is_carried_over",
            "result_directory",
            "diagnosis",
            "has_old_trigger",
            "called_functions",
        ):
            assert getattr(original, field.name), f"CASE_WITH_ALL_FIELDS has no value for {field.name}"
            assert getattr(stored, field.name) == getattr(original, field.name), field.name
