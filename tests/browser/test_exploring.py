"""Filtering, sorting and navigating in the report."""

import re

import pytest
from playwright.sync_api import expect

from helpers.builders import NOW_MS, encode_base64, make_case, make_junit_xml, make_png, make_raw_run, make_testcase


@pytest.fixture
def report_path(workspace):
    cases = [
        make_case(
            f"Case {index}",
            "fail" if index % 100 == 7 else "pass",
            f"src/{'ab'[index % 2]}/{index // 20}/index.test.ts",
            tags=["t"],
        )
        | {"durationMs": index}
        for index in range(600)
    ]
    workspace.render_report(
        make_raw_run(
            *cases, make_case("Café’s menu", retry=1), make_case("Legs"), make_case("Legs", "fail", projectName="phone")
        )
    )
    return workspace / "out.html"


def enter_search(tab, query):
    tab.locator("#es-search").fill(query)


def test_url_and_copied_link_contain_filters_and_scenario(open_tab, report_path):
    tab = open_tab(report_path)
    enter_search(tab, "case")
    tab.get_by_role("button", name="Passed").click()
    for title in ("case-1", "case-3"):
        row = tab.locator(f"[id$=--{title}] > summary")
        row.click()
        row.click()
    tab.wait_for_url("**--case-3?q=case&status=passed")
    row.locator("..").get_by_role("button", name="Copy link").click()
    assert tab.read_clipboard() == tab.url
    tab.go_back()
    expect(tab.get_by_role("button", name="Passed")).to_have_attribute("aria-pressed", "false")
    tab.go_back()
    expect(tab.locator("#es-search")).to_have_value("")


def test_reload_restores_scroll_position(open_tab, report_path):
    tab = open_tab(report_path, "#?q=case")
    tab.keyboard.press("c")
    for _ in range(6):
        tab.scroll_down(1500)
    visible_element_script = "document.elementFromPoint(900, 400).closest('[id]').id"
    element_id = tab.evaluate(visible_element_script)
    tab.reload()
    tab.wait_for_function(f"() => {visible_element_script} === '{element_id}'")
    assert not tab.locator(".rows details[open]:visible").count()


def test_link_to_removed_scenario_suggests_nearest_match(open_tab, report_path):
    tab = open_tab(report_path, "#feature-tests-a-test--cafs-menus")
    expect(tab.locator("#es-gone")).to_contain_text("The nearest is Café’s menu")


def test_agent_filter_can_be_undone_and_focus_is_kept(open_tab, report_path):
    tab = open_tab(report_path, "#?q=cafe's")
    assert tab.get_visible_slugs() == ["cafs-menu"]
    expect(tab.locator("mark")).to_have_text("Café’s")
    for status in ("failed", "skipped"):
        assert "applied" in tab.call_tool("filter_scenarios", search="", status=status)
    tab.get_by_role("button", name="Back to my view").click()
    assert tab.get_visible_slugs() == ["cafs-menu"]
    tab.get_by_role("button", name="Clear filters").click()
    expect(tab.locator("#es-features")).to_be_focused()


def test_escape_closes_menu_and_all_button_clears_flaky_filter(open_tab, report_path):
    tab = open_tab(report_path, "#?flaky=1")
    all_button = tab.get_by_role("button", name="All 603")
    expect(all_button).to_have_attribute("aria-pressed", "false")
    tab.get_by_text("Tags", exact=True).click()
    tab.keyboard.press("Escape")
    assert not tab.locator(".tag-menu[open]").count() and tab.get_visible_slugs() == ["cafs-menu"]
    all_button.click()
    expect(tab.locator("#es-count")).to_have_text("603 scenarios")


def test_collapse_all_does_not_hide_matches_or_new_failures(workspace, open_tab):
    image = {"name": "shot", "mediaType": "image/png", "body": encode_base64(make_png()), "encoding": "BASE64"}
    workspace.render_report(make_raw_run(make_case("a"), make_case("b")))
    tab = open_tab(workspace / "out.html")
    tab.keyboard.press("c")
    workspace.render_report(make_raw_run(make_case("a"), make_case("b", "fail", attachments=[image]), at=NOW_MS + 1))
    tab.reload()
    tab.keyboard.press("d")
    expect(tab.get_by_alt_text("Attachment: shot")).to_be_visible()
    enter_search(tab, "status:passed")
    expect(tab.locator("details.passed")).to_have_attribute("open", "")


def test_outline_is_a_tree_and_list_sorts_by_duration(open_tab, report_path):
    tab = open_tab(report_path)
    outline = tab.get_by_role("navigation", name="Features")
    expect(outline.locator("summary").first).to_have_text("src 6 failed")
    outline.locator("summary", has_text="a 300").click()
    outline.get_by_role("link", name="12/index").first.click()
    assert "#feature-src-" in tab.url
    tab.get_by_role("button", name="Sort by time").click()
    expect(tab.get_by_role("navigation", name="Time by file").get_by_role("button").first).to_contain_text("src/b/29/")
    expect(tab.locator("#es-ranked > details").first).to_have_id(re.compile("case-599$"))
    assert not tab.find_axe_violations()


def test_parametrized_cases_collapse_except_failures(workspace, open_tab):
    workspace.render_report(
        make_junit_xml(
            *(make_testcase(f"test_rate[{index}]", failure="wrong" if index == 70 else None) for index in range(120))
        )
    )
    for is_javascript_enabled in (True, False):
        tab = open_tab(workspace / "out.html", java_script_enabled=is_javascript_enabled)
        expect(tab.locator(".fold > summary")).to_contain_text("test_rate 120 cases, 1 failed")
        assert tab.locator(".rows details[id]:visible").count() == 1
    tab = open_tab(workspace / "out.html", "#?q=[119]")
    assert tab.get_visible_slugs() == ["test-rate119"]


def test_attempts_and_image_diffs_are_tabs(workspace, open_tab):
    images = [
        {
            "name": f"home-{side}.png",
            "mediaType": "image/png",
            "body": encode_base64(make_png(index)),
            "encoding": "BASE64",
        }
        for index, side in enumerate(("expected", "actual", "diff"))
    ]
    workspace.render_report(
        make_raw_run(
            make_case("a", "fail", attempts=[{"status": "failed", "message": "first try"}], attachments=images)
        )
    )
    tab = open_tab(workspace / "out.html", viewport={"width": 360, "height": 700})
    enlarge_button = tab.get_by_role("button", name="Enlarge: Expected picture")
    width = enlarge_button.bounding_box()["width"]
    enlarge_button.click()
    assert tab.locator("#es-zoom img").bounding_box()["width"] > max(2 * width, 360)
    tab.keyboard.press("Escape")
    tab.get_by_label("Slider").check()
    tab.get_by_role("slider").fill("20")
    assert "80%" in tab.locator(".slider img + img").evaluate("(image) => getComputedStyle(image).clipPath")
    assert not tab.find_axe_violations() and not tab.has_horizontal_overflow()
    expect(tab.locator("#es-list").get_by_text("first try")).to_be_hidden()
    tab.get_by_label("Attempt 1 failed").check()
    expect(tab.locator("#es-list").get_by_text("first try")).to_be_visible()
