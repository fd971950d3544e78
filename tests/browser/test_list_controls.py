"""Sorting by time, exact chips, the tree, history navigation, the timeline and the filmstrip."""

import pytest
from playwright.sync_api import expect

from helpers.builders import NOW_MS, make_case, make_raw_run
from helpers.traces import make_events, make_page_error, make_trace, make_traced_case

SLOW_INDEXES = (106, 747, 868)


def make_numbered_case(index):
    directory = "pay" if index < 300 else "payments-ui" if index < 600 else "web/pay"
    duration_ms = 9000 - index if index in SLOW_INDEXES else 10 + index % 7
    case = make_case(f"Case {index}", "fail" if index % 250 == 0 else "pass", f"{directory}/f{index // 50}.test.ts")
    case["story"]["startedAtMs"] = NOW_MS - 1000
    extensions = {"owners": [f"@shop/{directory}"]}
    return case | {
        "durationMs": duration_ms,
        "projectName": "linux" if index % 2 else "mac",
        "meta": {"sitegen": extensions},
    }


@pytest.fixture
def report(workspace):
    workspace.render_report(make_raw_run(*map(make_numbered_case, range(900)), meta={"sitegen": {}}))
    return workspace / "out.html"


def list_ranked_titles(tab, count):
    return tab.locator("#es-ranked > details").evaluate_all("(rows) => rows.map((row) => row.id.split('--')[1])")[
        :count
    ]


def test_sort_by_time_ranks_across_files_and_follows_the_filter(open_tab, report):
    tab = open_tab(report)
    tab.get_by_role("button", name="Sort by time").click()
    assert [title.split("-")[1] for title in list_ranked_titles(tab, 3)] == ["106", "747", "868"]
    tab.locator("#es-ranked > details > summary").first.focus()
    tab.keyboard.press("Tab")
    assert "Case 747" in tab.evaluate("document.activeElement.textContent")
    tab.get_by_role("button", name="Show more").click()
    expect(tab.locator("#es-ranked > details")).to_have_count(100)
    tab.locator("nav.by-time button", has_text="web/pay/f17").click()
    expect(tab.locator("nav.by-time button")).to_have_count(1)
    assert list_ranked_titles(tab, 1)[0].startswith("case-868")
    assert tab.find_axe_violations() == []
    tab.get_by_role("button", name="Sort by name").click()
    expect(tab.locator(".feature:visible details[id]:visible").first).to_be_visible()
    expect(tab.locator("#es-ranked > details")).to_have_count(0)


def test_chips_and_directories_select_exactly(open_tab, report):
    tab = open_tab(report)
    tab.get_by_text("Environments").click()
    expect(tab.locator("[data-env=mac]")).to_have_text("mac 450 4 failed")
    tab.get_by_text("Owners").click()
    tab.locator("[data-owner='@shop/pay']").click()
    expect(tab.locator("#es-count")).to_have_text("300 of 900 scenarios")
    assert tab.call_tool("list_scenarios", search="owner=@shop/pay")["total"] == 300
    tab.get_by_role("button", name="Clear filters").click()
    tab.locator("summary[data-directory=pay] > span").click()
    expect(tab.locator("#es-count")).to_have_text("300 of 900 scenarios")
    tab.locator("#es-search").fill('"Case 25" -status:failed')
    expect(tab.locator(".by-name summary:visible")).to_have_text(["pay 10"])
    tab.emulate_media(media="print")
    expect(tab.locator("#es-print-filter")).to_be_visible()
    expect(tab.locator("#es-print-filter")).to_contain_text('only 10 of 900 scenarios: matching “"Case 25"')


def test_back_removes_a_search_that_followed_a_link(open_tab, report):
    tab = open_tab(report)
    tab.locator(".cause li a").first.click()
    tab.locator("#es-search").fill("Case")
    tab.locator("#es-search").fill("status:failed")
    expect(tab.locator("#es-count")).to_have_text("4 of 900 scenarios")
    tab.go_back()
    expect(tab.locator("#es-count")).to_have_text("900 scenarios")


def test_back_to_my_view_restores_the_scroll_position(open_tab, report):
    tab = open_tab(report)
    tab.scroll_down(6000)
    get_top_row = "document.elementFromPoint(800, 400).closest('details[id]').id"
    expected_id = tab.evaluate(get_top_row)
    tab.call_tool("filter_scenarios", status="failed")
    tab.get_by_role("button", name="Back to my view").click()
    tab.wait_for_stable_layout()
    assert tab.evaluate(get_top_row) == expected_id


def test_a_known_issue_is_found_by_its_ticket_and_copied(open_tab, workspace):
    cases = [make_case("Pays", "fail", projectName=name) for name in ("linux", "mac")]
    workspace.write("known.toml", '[[issue]]\nscenario = "Pays"\nticket = "BUG-9"\nerror = "broke"')
    workspace.render_report(make_raw_run(*cases, make_case("Browses")), "--known-issues", "known.toml")
    tab = open_tab(workspace / "out.html")
    calls = ({"search": "bug-9"}, {"search": "ticket:BUG-9"}, {"tickets": ["BUG-9"]})
    assert [tab.call_tool("list_scenarios", **arguments)["total"] for arguments in calls] == [2, 2, 2]
    assert [item["environment"] for item in tab.call_tool("get_scenario", idOrTitle="Pays")["candidates"]] == [
        "linux",
        "mac",
    ]
    tab.get_by_role("button", name="Copy for chat").click()
    assert "known issue BUG-9" in tab.read_clipboard()


def test_the_timeline_shows_idle_time_and_the_longest_chain(open_tab, workspace):
    def make_timed_case(title, worker, start_ms, duration_ms):
        case = make_case(title, durationMs=duration_ms, meta={"sitegen": {"worker": worker}})
        case["story"]["startedAtMs"] = NOW_MS - 4000 + start_ms
        return case

    cases = [make_timed_case(*row) for row in (("A", "gw0", 0, 1000), ("B", "gw1", 0, 1000), ("C", "gw1", 1000, 3000))]
    workspace.render_report(make_raw_run(*cases, startedAtMs=NOW_MS - 4000, meta={"sitegen": {}}))
    tab = open_tab(workspace / "out.html", java_script_enabled=False)
    tab.get_by_text("4.0 s on 2 workers, 38% idle").click()
    expect(tab.locator(".lanes > small:not(.axis)")).to_have_text(["75% idle", "0% idle"])
    expect(tab.get_by_text("The longest chain is gw1, with 2 tests in 4.0 s.")).to_be_visible()
    assert "es-timeline" not in workspace.render_report(make_raw_run(*cases[1:], startedAtMs=NOW_MS - 4000))


def test_the_filmstrip_steps_with_the_keyboard_and_the_prompt_has_the_page_error(open_tab, workspace):
    trace = make_trace(make_events(make_page_error(120)))
    workspace.render_report(make_raw_run(make_traced_case("Pays", trace)))
    tab = open_tab(workspace / "out.html", viewport={"width": 360, "height": 800})
    tab.get_by_role("radio", name="Expect (failed)").focus()
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".filmstrip > div:visible img")).to_have_attribute(
        "alt", "The page after: Click getByText('Pay')"
    )
    tab.get_by_role("button", name="Copy as prompt").click()
    assert "page error: TypeError: price is undefined at app.js:5" in tab.read_clipboard()
    assert (tab.find_axe_violations(), tab.has_horizontal_overflow()) == ([], False)
