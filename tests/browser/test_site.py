"""The built site, served under a sub-path and opened from disk."""

import functools
import http.server
import threading

import pytest
from playwright.sync_api import expect

from helpers.builders import DAY_MS, NOW_MS, make_case, make_raw_run, make_step
from helpers.sites import ReferenceParser
from helpers.workspace import wait_until


class StrictCspHandler(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        # A frame inherits this policy, and the sample's emailed receipt has inline styles.
        inline_style_directive = "; style-src 'self' 'unsafe-inline'" * any(
            name in self.path for name in ("checkout", "explorer")
        )
        self.send_header("Content-Security-Policy", f"default-src 'self'{inline_style_directive}")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(params=["http", "file"])
def site_url(request, sample_project):
    sample_project.run("build", "--strict", "-o", "hosted/repo")
    if request.param == "file":
        yield (sample_project / "hosted/repo").as_uri() + "/"
        return
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(StrictCspHandler, directory=sample_project / "hosted")
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/repo/"
        server.shutdown()


def test_every_page_is_accessible_and_has_valid_links(sample_project, open_tab, site_url):
    tab = open_tab(
        site_url + "index.html", base_url=site_url, color_scheme="dark" if site_url.startswith("file") else "light"
    )
    pending_urls, visited_urls = {site_url + "index.html"}, set()
    while pending_urls:
        visited_urls.add(url := pending_urls.pop())
        tab.set_viewport_size({"width": 1400, "height": 900})
        tab.goto(url)
        assert tab.find_axe_violations() == [], url
        assert tab.evaluate(
            "Promise.all([...document.images].map((image) => { image.loading = "
            "'eager'; return image.decode() })).then(() => true)"
        )
        assert {"search_docs", "get_page", "list_scenarios", "get_sprint"} <= set(tab.get_tool_names())
        assert ("filter_scenarios" in tab.get_tool_names()) == url.endswith("explorer.html")
        tab.set_viewport_size({"width": 360, "height": 700})
        assert not tab.has_horizontal_overflow(), url
        links = {
            link.partition("#")[0]
            for link in tab.evaluate("[...document.links].map((link) => link.href)")
            if link.startswith(site_url)
        }
        assert [
            link for link in links if not (sample_project / "hosted/repo" / link.removeprefix(site_url)).is_file()
        ] == []
        pending_urls |= {
            link for link in links if link.endswith(".html") and not link.endswith("report.html")
        } - visited_urls
    assert len(visited_urls) >= 23
    assert not [url for url in tab.requests if "/data/" in url]


def test_search_and_tools_load_data_on_first_use(open_tab, site_url):
    tab = open_tab(site_url + "guides/returns.html", base_url=site_url)
    assert tab.call_tool("get_page")["markdown"].count("thirty days") == 1
    response = tab.call_tool("search_docs", query="teapot opened")
    assert response["results"][0]["kind"] == "scenario"
    assert "Opened tea stays sold" in tab.call_tool("get_page", path=response["results"][0]["path"])["markdown"]
    assert "no page" in tab.call_tool("get_page", path="../x")["error"]
    assert tab.call_tool("get_failing_scenarios")["total"] == 5
    assert tab.call_tool("get_sprint", id=tab.call_tool("list_sprints")["sprints"][0]["id"])["sprint"]["claimsGreen"]
    tab.keyboard.press("/")
    tab.keyboard.type("whole pence")
    expect(tab.locator("#es-results a").first).to_contain_text("How a total is worked out")
    assert tab.find_axe_violations() == []
    tab.keyboard.press("Enter")
    tab.wait_for_url("**/pricing.html")
    tab.locator(".code").hover()
    tab.get_by_role("button", name="Copy", exact=True).click()
    assert tab.read_clipboard().startswith("total = basket.subtotal")
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.get_by_role("button", name="Menu").click()
    tab.get_by_role("link", name="Add discount codes").click()
    expect(tab.get_by_text("This sprint claims green")).to_be_visible()
    tab.get_by_text("Earlier run").click()
    expect(tab.get_by_text("below nought")).to_be_visible()


def make_large_run(case_count):
    """Return a run in which the first case fails and the last case is flaky on Windows."""
    cases = [
        {
            "title": f"n{index}x",
            "status": "pass" if index else "fail",
            "sourceFile": f"f{index // 1200}.py",
            "sourceLine": index + 1,
        }
        for index in range(case_count)
    ]
    story = {"scenario": "Last", "tags": ["rare"], "tickets": ["T-1"], "steps": [make_step("Given a Café")]}
    cases[-1] |= {"story": story, "retry": 1, "projectName": "windows", "owners": ["@pay"], "durationMs": 9}
    return make_raw_run(*cases)


def test_large_explorer_loads_in_chunks_and_supports_filters_and_tools(workspace, open_tab):
    workspace.write("run.json", make_large_run(5001))
    workspace.write("sitegen.toml", 'source = "run.json"')
    workspace.run("build")
    assert "es-report-data" not in workspace.read_text(
        "_site/explorer.html"
    ) and "es-report-data" in workspace.read_text("_site/report.html")
    tab = open_tab(workspace / "_site/explorer.html", "#feature-f3--n4111x", base_url=workspace.directory.as_uri())
    expect(tab.locator("#feature-f3--n4111x")).to_be_in_viewport()
    assert len([url for url in tab.requests if "/rows-" in url]) < 4 and not any(
        "/features-" in url for url in tab.requests
    )
    tab.reload()
    expect(tab.locator("#feature-f3--n4111x")).to_be_in_viewport()
    tab.get_by_role("navigation", name="Features").get_by_role("link", name="f2.py").click()
    tab.wait_for_stable_layout()
    expect(tab.locator("#feature-f2 h3")).to_be_in_viewport()
    for query in ("cafe", "tag:rare", "ticket:t-1", "env:windows", "owner:pay", "status:flaky", "file:f4 last"):
        assert tab.call_tool("filter_scenarios", search=query)["applied"]["matched"] == 1, query
        assert tab.call_tool("list_scenarios", search=query)["total"] == 1, query
        expect(tab.locator(".rows details[id]:visible")).to_contain_text(["Last"])
    tab.get_by_role("button", name="Clear filters").click()
    tab.get_by_role("button", name="Sort by time").click()
    expect(tab.locator("#feature-f4--last")).to_be_visible()
    tab.keyboard.press("f")
    expect(tab.locator("#feature-f0--n0x")).to_be_in_viewport()
    no_script_tab = open_tab(
        workspace / "_site/explorer.html", base_url=workspace.directory.as_uri(), java_script_enabled=False
    )
    expect(no_script_tab.get_by_role("link", name="Read these scenarios")).to_have_count(5)


def open_explorer_with_blocked_file(file, workspace, open_tab):
    """Open a large Explorer. Return its tab, and the list that collects the intercepted requests for `file`."""
    workspace.write("run.json", make_large_run(5001))
    workspace.write("sitegen.toml", 'source = "run.json"')
    workspace.run("build")
    tab, blocked_routes = open_tab(workspace / "_site/index.html", base_url=workspace.directory.as_uri()), []
    tab.route(f"**/{file}", lambda route: blocked_routes.append(route))
    tab.goto((workspace / "_site/explorer.html").as_uri(), wait_until="domcontentloaded")
    return tab, blocked_routes


def wait_for_route(tab, blocked_routes):
    # Playwright runs route handlers only during one of its own calls.
    wait_until(lambda: tab.evaluate("true") and blocked_routes)
    return blocked_routes.pop()


def test_large_explorer_filters_before_text_loads_and_defers_text_search(workspace, open_tab):
    tab, blocked_routes = open_explorer_with_blocked_file("texts-2.js", workspace, open_tab)
    count_label, search_box = tab.locator("#es-count"), tab.get_by_role("searchbox")
    expect(count_label).to_have_text("5,001 scenarios")
    search_box.fill("tag:rare")
    expect(count_label).to_have_text("1 of 5,001 scenarios")
    search_box.fill("-cafe")
    tab.get_by_role("button", name="Passed").click()
    expect(tab.get_by_text("Loading the text to search…")).to_be_visible()
    expect(count_label).to_have_text("1 of 5,001 scenarios")
    wait_for_route(tab, blocked_routes).continue_()
    expect(count_label).to_have_text("4,999 of 5,001 scenarios")
    expect(tab.locator("#es-loading")).to_be_hidden()
    expect(search_box).to_have_value("-cafe")


def test_large_explorer_shows_loading_and_failed_chunks(workspace, open_tab):
    tab, blocked_routes = open_explorer_with_blocked_file("rows-0.js", workspace, open_tab)
    expect(tab.locator(".feature .rows").first).to_have_attribute("aria-busy", "true")
    wait_for_route(tab, blocked_routes).abort()
    expect(tab.locator(".feature .rows").first).to_contain_text("These could not be loaded.")
    expect(tab.locator(".feature .rows").first.get_by_role("link")).to_have_attribute("href", "features/f0.html")
    tab.errors[:] = [error for error in tab.errors if "ERR_FAILED" not in error]


def test_search_links_to_every_scenario_with_any_title(workspace, open_tab):
    titles = [
        "a `tick` ${alert(1)} \\",
        "İstanbul K_9/x.y",
        "no\u00a0break\ufeffhere",
        "日本語",
        "twice",
        "twice",
        "</script>",
    ]
    cases = [make_case(title, steps=["Given a needle `${x}` \\"]) for title in titles]
    cases += (
        make_case(f"Plain {line}", steps=["Given a needle"], file="long.ts", sourceLine=line) for line in range(1, 600)
    )
    workspace.write("run.json", make_raw_run(*cases))
    workspace.write("sitegen.toml", 'source = "run.json"')
    workspace.run("build")
    tab = open_tab(workspace / "_site/index.html", base_url=workspace.directory.as_uri())
    results = [
        result
        for offset in (0, 500)
        for result in tab.call_tool("search_docs", query="needle", limit=500, offset=offset)["results"]
    ]
    assert sorted(result["title"] for result in results) == sorted(case["story"]["scenario"] for case in cases)
    assert len({result["path"] for result in results}) == len(cases)
    targets = [result["path"].split("#") for result in results]
    ids_by_page = {page: ReferenceParser(workspace.read_text(f"_site/{page}")).ids for page in dict(targets)}
    assert [(page, anchor) for page, anchor in targets if anchor not in ids_by_page[page]] == []
    assert tab.call_tool("list_scenarios", search='"`${x}` \\"')["total"] == len(titles)


def test_site_over_scenario_limit_has_no_single_file_report(workspace, open_tab):
    workspace.write("run.json", make_large_run(50_001))
    workspace.write("sitegen.toml", 'source = "run.json"')
    workspace.run("build")
    assert not (workspace / "_site/report.html").exists()
    assert "too large for a one-file report" in workspace.read_text("_site/index.html")
    tab = open_tab(workspace / "_site/explorer.html", "#?q=n49111x", base_url=workspace.directory.as_uri())
    expect(tab.locator("#feature-f40--n49111x")).to_be_in_viewport()


def test_published_badge_becomes_stale(workspace, open_tab):
    finished_at_ms = NOW_MS - 90 * DAY_MS
    workspace.write("run.json", make_raw_run(make_case("Pays"), at=finished_at_ms))
    workspace.write("sitegen.toml", 'source = "run.json"')
    workspace.write("docs/a.md", '---\nverifiedBy: Pays\n---\n<StoryStatus id="Pays" />\n\n<HealthDashboard />')
    workspace.run("build", env={"SOURCE_DATE_EPOCH": str(finished_at_ms // 1000)})
    site_url = (workspace / "_site").as_uri() + "/"
    no_script_tab = open_tab(site_url + "a.html", base_url=site_url, java_script_enabled=False)
    expect(no_script_tab.locator(".pill b").first).to_have_text("Verified")
    tab = open_tab(site_url + "a.html", base_url=site_url)
    expect(tab.locator(".pill b")).to_have_text(["Stale: more than 7 days old"] * 2)
    expect(tab.locator(".pill.passed")).to_have_count(0)
