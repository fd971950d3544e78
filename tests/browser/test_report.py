import copy

import pytest
from playwright.sync_api import expect

from helpers.builders import DAY_MS, NOW_MS, make_case, make_doc, make_raw_run, make_step
from helpers.fuzzing import MARKUP, SEED_RUN, iter_entries

RUN = make_raw_run(
    make_case(
        "Card is declined",
        "fail",
        tags=["pay,ments"],
        tickets=["T-77"],
        error={"message": "\x1b[31mgateway\x1b[0m refused", "expected": "200 OK", "actual": "402 OK"},
    ),
    make_case("Card is saved", tags=["pay,ments", "smoke"], docs=[make_doc("note", text="kept in the vault")]),
    make_case(
        "Shelf is sorted",
        file="tests/shelf.py",
        tags=["smoke"],
        covers=["src/catalog.py"],
        steps=[make_step("Then it is in order", assertions=0)],
    ),
    make_case("Gift wrap", "todo", "tests/shelf.py", docs=[make_doc("mermaid", code="flowchart LR; A-->")]),
)
SAVED_CARD_ID = "feature-tests-a-test--card-is-saved"


@pytest.fixture
def report_path(workspace):
    workspace.render_report(RUN)
    return workspace / "out.html"


@pytest.fixture
def sample_report_path(sample_project):
    sample_project.write(
        "before.json",
        sample_project.read_text("results/raw-run.json")
        .replace('"fail"', '"pass"')
        .replace('AtMs": 17', 'AtMs": 16')
        .replace('AtMs": 18', 'AtMs": 16'),
    )
    for run in ("before.json", "results/raw-run.json"):
        sample_project.run("report", run, "--sprints", "sprints", "--history-file", "history.json")
    return sample_project / "report.html"


def test_first_screen_shows_verdict_and_failure(open_tab, report_path):
    tab = open_tab(report_path, viewport={"width": 1440, "height": 900})
    for text in ("1 of 4 scenarios failed.", "gateway refused", "402 OK"):
        expect(tab.get_by_text(text).first).to_be_in_viewport()
    assert tab.locator(".cause .actual em").inner_text() == "402"
    assert [text for text in ("No assertion", "Planned") if tab.get_by_text(text, exact=True).is_visible()] == [
        "No assertion",
        "Planned",
    ]
    tab.locator(".cells a.pending").click()
    expect(tab.get_by_text("The diagram cannot be drawn")).to_be_in_viewport()
    expect(tab.get_by_text("flowchart LR; A-->")).to_be_visible()


@pytest.mark.parametrize(
    ("query", "expected_slugs"),
    [
        ("SAVED card", ["card-is-saved"]),
        ("gateway", ["card-is-declined"]),
        ("vault", ["card-is-saved"]),
        ("t-77", ["card-is-declined"]),
        ("catalog.py smoke", ["shelf-is-sorted"]),
        ("(x*", []),
    ],
)
def test_search_filters_and_highlights(open_tab, report_path, query, expected_slugs):
    tab = open_tab(report_path)
    tab.locator("input[type=search]").fill(query)
    assert tab.get_visible_slugs() == expected_slugs
    assert {text.lower() for text in tab.locator("mark:visible").all_inner_texts()} == (
        set(query.lower().split()) if expected_slugs else set()
    )
    assert tab.get_by_text("No scenario matches").is_visible() == (not expected_slugs)


def test_filters_are_stored_in_url(open_tab, report_path):
    tab = open_tab(report_path)
    tab.get_by_role("button", name="Passed").click()
    tab.get_by_text("Tags", exact=True).click()
    tab.get_by_role("button", name="pay,ments").click()
    tab.wait_for_url("**/*#?status=passed&tags=pay%252Cments")
    tab.reload()
    assert tab.get_visible_slugs() == ["card-is-saved"]
    tab.keyboard.press("Escape")
    assert len(tab.get_visible_slugs()) == 4


def test_deep_link_overrides_filter_that_hides_its_target(open_tab, report_path):
    expect(
        open_tab(report_path, f"#{SAVED_CARD_ID}?status=failed").get_by_text("kept in the vault")
    ).to_be_in_viewport()
    tab = open_tab(report_path, f"#{SAVED_CARD_ID}?docs=0")
    expect(tab.locator(f"#{SAVED_CARD_ID}").get_by_text("an order is made")).to_be_in_viewport()
    expect(tab.get_by_text("kept in the vault")).to_be_hidden()


def test_keyboard_shortcuts_copy_buttons_and_saved_settings(open_tab, report_path):
    tab = open_tab(report_path)
    tab.keyboard.press("?")
    expect(tab.get_by_role("dialog")).to_contain_text("Next or previous failure")
    tab.keyboard.press("Escape")
    tab.keyboard.press("f")
    tab.get_by_role("button", name="Copy as prompt").click()
    prompt = tab.read_clipboard()
    assert all(part in prompt for part in ("Card is declined", "tests/a.test.ts:1", "402 OK", "gateway refused"))
    tab.get_by_role("button", name="Copy link").click()
    assert tab.read_clipboard().endswith("out.html#feature-tests-a-test--card-is-declined")
    tab.get_by_role("button", name="Copy for chat").click()
    assert tab.read_clipboard().startswith("Test run: 4 scenarios")
    for key in "et":
        tab.keyboard.press(key)
    tab.reload()
    assert tab.locator(".rows > details[open]").count() == 4
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"
    tab.keyboard.press("/")
    expect(tab.locator("input[type=search]")).to_be_focused()


def test_results_become_stale_after_build(workspace, open_tab):
    workspace.render_report(
        make_raw_run(make_case("a"), at=NOW_MS - 9 * DAY_MS),
        env={"SOURCE_DATE_EPOCH": str((NOW_MS - 9 * DAY_MS) // 1000)},
    )
    expect(open_tab(workspace / "out.html", java_script_enabled=False).locator(".seal.passed")).to_be_visible()
    tab = open_tab(workspace / "out.html", now_ms=NOW_MS + 1000)
    expect(tab.get_by_text("These results are stale")).to_be_visible()
    expect(tab.locator(".seal.doubtful")).to_be_visible()
    expect(tab.get_by_text("9 days ago")).to_be_visible()


def test_changes_since_last_visit_are_shown(workspace, open_tab, report_path):
    tab = open_tab(report_path)
    workspace.render_report(
        make_raw_run(make_case("Card is declined"), make_case("Card is saved", "fail"), at=NOW_MS + 5)
    )
    tab.reload()
    expect(tab.get_by_text("Since your last visit: 1 newly failing, 1 fixed.")).to_be_visible()


def test_every_doc_kind_in_sample_renders(open_tab, sample_report_path):
    tab = open_tab(sample_report_path)
    tab.keyboard.press("e")
    for selector in (
        ".storyboard img",
        ".diagram img",
        ".trace rect",
        ".changes ins",
        ".nested pre span",
        ".rows table",
        ".rows .prose strong",
        ".glossary",
        ".past u",
        "a[href$='SHOP-5']",
    ):
        expect(tab.locator(selector).first).to_be_visible()
    tab.locator("iframe").scroll_into_view_if_needed()
    expect(tab.frame_locator("iframe").get_by_text("2 × Jasmine Pearls")).to_be_visible()
    assert (
        tab.locator("video").evaluate(
            "async (video) => { video.muted = true; await video.play(); return video.videoWidth }"
        )
        == 720
    )
    tab.get_by_role("button", name="Enlarge: Screenshot: The receipt").click()
    assert (
        tab.locator("dialog[open] img").evaluate("async (image) => { await image.decode(); return image.naturalWidth }")
        == 720
    )


@pytest.mark.parametrize("theme", ["default", "terminal"])
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_report_has_no_axe_violations_or_horizontal_overflow(
    sample_project, open_tab, sample_report_path, scheme, theme
):
    sample_project.run(
        "report", "results/raw-run.json", "--sprints", "sprints", "--history-file", "history.json", "--theme", theme
    )
    tab = open_tab(sample_report_path, "#?q=e", color_scheme=scheme)
    assert tab.find_axe_violations() == []
    tab.keyboard.press("Escape")
    tab.evaluate(
        "document.querySelectorAll('main details:not(.tag-menu)').forEach((details) => { details.open = true })"
    )
    assert tab.find_axe_violations() == []
    tab.set_viewport_size({"width": 360, "height": 700})
    assert not tab.has_horizontal_overflow()


def test_report_is_readable_without_javascript(sample_project, open_tab, sample_report_path):
    tabs = [open_tab(sample_report_path, java_script_enabled=False)]
    sample_project.run("report", "results/raw-run.json", "--no-island", "-o", "plain.html")
    tabs.append(open_tab(sample_project / "plain.html"))
    assert set(tabs[1].evaluate("[...document.scripts].map((script) => script.type)")) == {"application/json"}
    assert tabs[1].get_tool_names() == []
    for tab in tabs:
        assert tab.locator(".rows details[id]:visible").count() == 48
        assert "they are charged £25.85" in tab.inner_text("main")
        tab.get_by_alt_text("Screenshot: The receipt").scroll_into_view_if_needed()
        assert tab.get_by_alt_text("Screenshot: The receipt").bounding_box()["height"] > 200
        assert not tab.locator("input[type=search]").is_visible()


def test_markup_in_any_field_is_escaped(workspace, open_tab):
    run = copy.deepcopy(SEED_RUN)
    for container, key in iter_entries(run):
        if isinstance(container[key], str) and key not in ("status", "kind", "encoding"):
            container[key] += (
                MARKUP
                + '<img src="https://x.test/a.png"><link rel=stylesheet href="https://x.test/b">![](https://x.test/c)'
            )
    workspace.render_report(run, "--title", "</title><evil>")
    for tab in (open_tab(workspace / "out.html"), open_tab(workspace / "out.html", java_script_enabled=False)):
        tab.locator("iframe").scroll_into_view_if_needed()
        assert tab.locator("evil, [onload], a[href^=javascript]").count() == 0
        assert "</noscript>" in tab.locator(".rows summary").first.inner_text()


@pytest.mark.parametrize("cases_per_file", [20, 1])
def test_large_suite_renders_only_rows_near_viewport(workspace, open_tab, cases_per_file):
    workspace.render_report(
        make_raw_run(
            *(
                make_case(
                    f"Case n{index}x",
                    "fail" if index == 4321 else "pass",
                    f"f{index // cases_per_file if index < 3000 else 'big'}.py",
                    sourceLine=index + 1,
                )
                for index in range(5000)
            )
        )
    )
    tab = open_tab(workspace / "out.html")
    assert tab.locator(".rows > details").count() < 300
    tab.locator("input[type=search]").fill("n4999x")
    assert tab.get_visible_slugs() == ["case-n4999x"]
    target = f"#feature-f{1550 // cases_per_file}--case-n1550x"
    tab.goto((workspace / "out.html").as_uri() + target)
    expect(tab.locator(target).get_by_text("an order is made")).to_be_in_viewport()
    tab.keyboard.press("e")
    tab.mouse.wheel(0, 9000)
    expect(tab.locator(".rows.waiting").first).not_to_be_in_viewport()
    tab.wait_for_function(
        "() => document.elementFromPoint(700, 400).closest('.feature')?.querySelector('details[open]')"
    )
    assert tab.locator(".rows > details").count() < 1000


def test_printing_expands_all_scenarios(workspace, open_tab):
    workspace.render_report(
        make_raw_run(
            *(make_case(f"s{index}", "fail" if index == 0 else "pass", f"f{index // 20}.py") for index in range(320))
        )
    )
    tab = open_tab(workspace / "out.html", color_scheme="dark")
    tab.evaluate(
        "addEventListener('beforeprint', () => { window.printed = "
        "document.querySelectorAll('.rows > details[open]').length })"
    )
    tab.pdf()
    assert tab.evaluate("printed") == 320
    tab.emulate_media(media="print")
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


@pytest.mark.parametrize("command", ["compare", "review"])
def test_compare_and_review_pages_are_accessible(workspace, open_tab, command):
    arguments = (
        [
            workspace.write(
                "before.json", make_raw_run(make_case("Card is declined"), make_case("Gone", steps=["Then x"]))
            )
        ]
        if command == "compare"
        else ["--changed-files", workspace.write("changed", "M\tsrc/catalog.py")]
    )
    workspace.run(command, *arguments, workspace.write("run.json", RUN))
    tab = open_tab(workspace / f"reports/{command}.html", viewport={"width": 360, "height": 700})
    expect(tab.get_by_text("gateway refused").last).to_be_visible()
    assert (tab.find_axe_violations(), tab.has_horizontal_overflow()) == ([], False)
