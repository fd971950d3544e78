"""Tabs, search, the state of a page across a reload, and a page in another language."""

from playwright.sync_api import expect

from helpers.builders import make_case, make_raw_run
from helpers.sites import build_site

TABS = '=== "pip"\n    Run pip {0}\n\n=== "uv"\n    Run uv {0}\n\n'
GUIDE = f"# Guide\n\n{TABS.format('install')}??? note\n    Folded\n\n## Upgrade\n\n{TABS.format('zebra')}After"


def test_tabs_switch_together_and_open_for_a_link_or_a_search_result(workspace, open_tab):
    build_site(workspace, pages={"guide.md": GUIDE})
    page, base_url = workspace / "_site/guide.html", (workspace / "_site").as_uri()
    tab = open_tab(page, base_url=base_url)
    tab.get_by_role("radio", name="uv").first.check()
    expect(tab.get_by_text("Run uv zebra")).to_be_visible()
    expect(open_tab(page, "#__tabbed_2_2", base_url=base_url).get_by_text("Run uv zebra")).to_be_visible()
    tab = open_tab(workspace / "_site/index.html", base_url=base_url)
    tab.get_by_role("searchbox").fill("uv zebra")
    tab.keyboard.press("Enter")
    expect(tab.locator("main").get_by_text("Run uv zebra")).to_be_visible()
    assert tab.find_axe_violations() == []


def test_search_puts_the_named_page_first_and_knows_file_names(workspace, open_tab):
    pages = {f"other-{index}.md": "# Versions\n\n## Version\n\nA version." for index in range(5)}
    build_site(workspace, pages=pages | {"z.md": "# Versioning\n\nNumbers.", "semver.md": "# Numbers"})
    tab = open_tab(workspace / "_site/index.html", base_url=(workspace / "_site").as_uri())
    for query, expected_path in (("versioning", "z.html"), ("semver", "semver.html")):
        assert tab.call_tool("search_docs", query=query)["results"][0]["path"] == expected_path


def test_serve_uses_the_path_of_the_url_and_keeps_the_state_of_a_page(workspace, open_tab):
    workspace.write("sitegen.toml", 'url = "https://example.org/shop/"')
    workspace.write("docs/guide.md", GUIDE)
    with workspace.serve("serve") as url:
        assert url.endswith("/shop/")
        tab = open_tab(url + "guide.html", base_url=url.removesuffix("shop/"))
        tab.locator("main summary", has_text="Note").click()
        tab.get_by_role("radio", name="uv").first.check()
        tab.get_by_role("searchbox").fill("upgrade")
        workspace.write("docs/guide.md", GUIDE.replace("# Guide", "# Guide\n\nNew words\n\n??? tip\n    Closed"))
        expect(tab.get_by_text("New words", exact=True)).to_be_visible()
        expect(tab.get_by_role("searchbox")).to_have_value("upgrade")
        expect(tab.get_by_text("Folded", exact=True)).to_be_visible()
        expect(tab.get_by_text("Run uv install", exact=True)).to_be_visible()
        expect(tab.get_by_text("Closed", exact=True)).to_be_hidden()
        tab.close()


def test_requirements_link_across_pages_and_a_journey_keeps_its_gap(workspace):
    cases = [make_case(f"Case {index}", tickets=[f"T-{index}"]) for index in range(300)]
    failures = [make_case(f"Failure {index}", "fail", tickets=[f"F-{index}"]) for index in range(250)]
    chapters = [make_case(f"Chapter {number}", tags=[f"journey:order:{number}"]) for number in (1, 3)]
    files = build_site(workspace, run=make_raw_run(*cases, *failures, *chapters))
    assert "requirements-2.html#proven" in files["requirements.html"]
    assert "<li value=3>" in files["journeys/order.html"]


def test_the_script_uses_the_language_of_the_page(workspace, open_tab):
    workspace.render_report(make_raw_run(make_case("Pays"), make_case("Ships")), "--language", "de")
    tab = open_tab(workspace / "out.html")
    tab.get_by_role("searchbox", name="Szenarien durchsuchen").fill("ships")
    expect(tab.locator("#es-count")).to_have_text("1 von 2 Szenarien")
    assert tab.call_tool("list_scenarios")["run"]["verdict"]["sentence"] == "All 2 scenarios passed."
