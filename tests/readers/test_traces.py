"""What is read from a Playwright trace. tests/runners/test_playwright.py reads real ones."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.builders import make_raw_run
from helpers.fuzzing import check_invariants, load_bytes, mutate_trace
from helpers.traces import make_events, make_page_error, make_request, make_trace, make_traced_case
from sitegen.support import limits


def read_evidence(trace, status="fail"):
    run = make_raw_run(make_traced_case("Pays", trace, status))
    return load_bytes(json.dumps(run).encode()).scenarios[0].browser


@pytest.mark.parametrize(
    ("events", "expected_trigger"),
    [
        ([make_page_error(120)], "TypeError: price is undefined at app.js:5"),
        ([make_page_error(20), make_request("/api?id=1", 404, 120)], "GET /api → 404"),
        ([make_request("/api", 500, 20)], "GET /api → 500"),
        ([make_request("/api/me", 401, 20)], None),
        ([make_request("/next", 200, 110, _resourceType="document"), make_request("/api/me", 401, 120)], None),
        ([make_request("/next", 404, 110, _resourceType="document")], "GET /next → 404"),
        ([make_request("https://ads.test/a.js", 500, 20)], None),
        ([make_request("/logo.png", 404, 120, _resourceType="image")], None),
        ([make_request("/favicon.ico", 404, 120)], None),
        ([make_page_error(400)], None),
    ],
)
def test_only_an_event_that_can_explain_the_failure_is_its_trigger(events, expected_trigger):
    assert read_evidence(make_trace(make_events(*events))).get("trigger") == expected_trigger


def test_a_typed_password_is_masked_where_the_page_repeats_it(workspace):
    snapshot = {"type": "frame-snapshot", "html": ["INPUT", {"type": "password", "__playwright_value_": "Zebra-4711"}]}
    trace = make_trace(make_events(snapshot, make_page_error(120, message="cannot hash Zebra-4711")))
    output = workspace.run("check", workspace.write("run.json", make_raw_run(make_traced_case("Pays", trace))), code=5)
    assert "page error: TypeError: cannot hash [masked] at app.js:5" in output.stdout
    assert "last actions: Goto / → Click getByText('Pay') → Expect" in output.stdout


def test_the_trace_of_a_pass_is_not_parsed():
    assert read_evidence(make_trace(make_events(make_page_error(120))), "pass") is None


@pytest.mark.parametrize(
    ("trace", "expected_note"),
    [(make_trace(make_events(version=99)), "does not know version 99"), (make_trace([]), "not in a format")],
)
def test_an_unknown_trace_has_a_note_and_its_download(workspace, trace, expected_note):
    html = workspace.render_report(make_raw_run(make_traced_case("Pays", trace)))
    assert expected_note in html and "Download trace" in html


def test_a_trace_over_the_limit_is_not_read(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TRACE_EVENT_BYTES", 100)
    assert "exceed" in read_evidence(make_trace(make_events()))["note"]


def test_a_shared_page_error_is_one_cause_unless_the_baseline_had_it(workspace):
    trace = make_trace(make_events(make_page_error(20)))
    cases = [make_traced_case(title, trace) for title in ("Pays", "Searches", "Logs in")]
    workspace.write("run.json", make_raw_run(*cases))
    workspace.write(
        "baseline.json", make_raw_run(cases[0], *(case | {"status": "pass"} for case in cases[1:]), at=10_000)
    )
    causes = workspace.run_json("triage", "run.json", "--triage-format", "json")["causes"]
    assert [(cause["count"], cause["reason"]) for cause in causes] == [(3, "TypeError: price is undefined at app.js:5")]
    assert (
        len(
            workspace.run_json("triage", "run.json", "--triage-format", "json", "--baseline", "baseline.json")["causes"]
        )
        == 3
    )


@settings(max_examples=60)
@given(generator=st.randoms(use_true_random=False))
def test_a_mutated_trace_satisfies_invariants(generator):
    assert check_invariants(mutate_trace(generator)).summary.failed == 1
