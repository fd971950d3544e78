"""The `build` and `check-explainers` commands."""

import pytest

from helpers.builders import (
    NOW_MS,
    get_report_statuses,
    make_case,
    make_doc,
    make_png,
    make_raw_run,
    make_step,
    read_embedded_json,
)
from helpers.parsed_html import find_elements, get_texts
from helpers.sites import build_site
from helpers.workspace import PROJECT_DIRECTORY


@pytest.fixture
def frozen_clock(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(NOW_MS // 1000))


def test_sample_site_and_project_docs_build_in_strict_mode(sample_project, tmp_path):
    site = build_site(sample_project)
    for name in (
        "explorer.html",
        "tags.html",
        "code.html",
        "requirements.html",
        "states.html",
        "journeys/first-order.html",
        "views/for-support.html",
        "report.html",
        "llms-full.txt",
        ".nojekyll",
        "404.html",
        "guides/returns.md",
    ):
        assert name in site
    assert (
        get_report_statuses(read_embedded_json(site["explorer.html"]))
        == get_report_statuses(read_embedded_json(site["report.html"]))
        == get_report_statuses(sample_project.read_json("_site/index.story-report.json"))
    )
    assert "[Returns](guides/returns.md)" in site["llms.txt"]
    assert "Opened tea stays sold, but a teapot can come back" in site["guides/returns.md"]
    assert "<Story" not in site["guides/returns.md"]
    sample_project.run("build", PROJECT_DIRECTORY, "--strict", "-o", tmp_path / "ours")


MARKDOWN_SOURCE = """\ufeff---
title: Guide
---
## Set up
- [x] done
> [!WARNING]
> Careful

| a |
|--:|
| 1 |

A note[^1], [a link](../other.md#part), ![pic](a%20b.png), `<StoryStatus id="x" />` and {{ 7 * 7 }}.

```python
def f(): pass
```
```mermaid
flowchart LR; A-->B
```
[^1]: The note.
""".replace("\n", "\r\n")


def test_authored_markdown_is_rendered(workspace):
    pages = {
        "guides/Guide.MD": MARKDOWN_SOURCE,
        "guides/a b.png": make_png(),
        "other.md": "# Other\n## Part",
        "secret.txt": "unused",
    }
    site = build_site(workspace, pages=pages, run=make_raw_run(make_case("{{ 7 * 7 }} {% raise %}")))
    page = site["guides/Guide.html"]
    assert get_texts(page, "h1") == ["Guide"]
    assert find_elements(page, "h2", id="set-up")
    assert find_elements(page, "input", type="checkbox", disabled="", checked="")
    assert find_elements(page, "a", href="../other.html#part")
    assert find_elements(page, rel="prev")
    assert get_texts(page, "th.right") == ["a"]
    assert get_texts(page, "span.k")[0] == "def"
    assert '<StoryStatus id="x" />' in get_texts(page, "code")
    for selector in (".alert.warning", ".footnote-ref"):
        assert find_elements(page, selector), selector
    assert get_texts(page, "button", **{"data-do": "copy-code"}) == ["Copy"]
    assert ".svg" in page and "{{ 7 * 7 }}" in page
    assert "guides/a b.png" in site
    assert "secret.txt" not in site
    assert "{{ 7 * 7 }} {% raise %}" in site["features/tests-a-test.html"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("---\ntitle: x\n---\none\n[go](instal.md)", 'docs/a.md:5: no page "instal.md"; did you mean "install.md"?'),
        ("[go](install.md#setup)", 'docs/a.md:1: no anchor "#setup" in install.md; did you mean "#set-up"?'),
        ("![x](../../outside.png)", 'docs/a.md:1: no file "../../outside.png"'),
        ('\n<StoryScenario id="Pay" />', 'docs/a.md:2: no scenario "Pay"; did you mean "Pays"?'),
        ("---\nverifiedBy: [Pays, gone]\n---", 'docs/a.md:2: no scenario, tag or ticket "gone"'),
        ("```mermaid\nnonsense\n```", "docs/a.md:1: the diagram cannot be drawn"),
    ],
)
def test_broken_reference_fails_strict_build_and_keeps_previous_site(workspace, text, expected_message):
    (workspace.directory.parent / "outside.png").write_bytes(make_png())
    build_site(workspace, pages={"install.md": "# I\n## Set up"}, run=make_raw_run(make_case("Pays")))
    before = workspace.read_files("_site")
    workspace.write("docs/a.md", text)
    assert expected_message in workspace.run("build", "--strict", code=3).stderr
    assert workspace.read_files("_site") == before
    assert expected_message in workspace.run("build").stderr


@pytest.mark.parametrize(
    ("references", "expected_badge"),
    [
        ("[good, T-1]", "Verified"),
        ("[good, bad]", "Failing"),
        ("[good, off]", "Not run"),
        ("[good, gone]", "Unverified"),
        ("hollow", "Unverified"),
        ("[]", "Unverified"),
    ],
)
def test_verified_by_sets_badge(workspace, references, expected_badge):
    workspace.write(
        "run.json",
        make_raw_run(
            make_case("good", tickets=["T-1"]),
            make_case("bad", "fail"),
            make_case("off", "skip"),
            make_case("hollow", steps=[make_step("Then x", assertions=0)]),
        ),
    )
    workspace.write("sitegen.toml", 'source = "run.json"')
    workspace.write("docs/a.md", f"---\nverifiedBy: {references}\n---\n# A")
    workspace.run("build")
    assert f"<b>{expected_badge}</b>" in workspace.read_text("_site/a.html")


@pytest.mark.parametrize(
    ("current_case", "expected_status"),
    [
        (make_case("Pay", "fail", steps=["Given £5", 'Then it says "ok"']), "ok"),
        (make_case("Pay"), "changed"),
        (make_case("Pay", file="b.py", steps=["Given £5", 'Then it says "ok"']), "renamed"),
        (make_case("Other"), "missing"),
    ],
)
def test_explainer_status_follows_scenario_changes(workspace, current_case, expected_status):
    page = (
        "---\nexplainer:\n  version: 1\n  generated: 2026-01-01\n  scenarios:\n    - {id: "
        "feature-tests-a-test--pay, hash: 68575c66918c5ad7}\n---\n# A"
    )
    assert ("<b>Fresh</b>" if expected_status == "ok" else "<b>Stale</b>") in build_site(
        workspace, pages={"a.md": page}, run=make_raw_run(current_case)
    )["a.html"]
    result = workspace.run_json(
        "check-explainers",
        "run.json",
        "--explainers-dir",
        "docs",
        "--check-format",
        "json",
        code=0 if expected_status == "ok" else 5,
    )
    assert result["explainers"][0]["check"]["scenarios"][0]["status"] == expected_status
    workspace.write("docs/a.md", "---\nexplainer: {version: 1}\n---")
    assert "1 invalid" in workspace.run("check-explainers", "run.json", "--explainers-dir", "docs", code=5).stdout


@pytest.mark.usefixtures("frozen_clock")
def test_rebuild_equals_clean_build_and_keeps_unrelated_files(workspace):
    build_site(
        workspace,
        pages={"gone/old.md": "# Old", "stays.md": "# Stays"},
        run=make_raw_run(make_case("a"), make_case("b", file="gone.py")),
    )
    workspace.write("_site/gone/mine.txt", "mine")
    (workspace / "docs/gone/old.md").unlink()
    build_site(workspace, run=make_raw_run(make_case("a", "fail")))
    workspace.run("build", "-o", "clean")
    assert workspace.read_files("_site") == workspace.read_files("clean") | {"gone/mine.txt": b"mine"}
    workspace.write("other/index.html", "mine")
    assert "did not write" in workspace.run("build", "-o", "other", code=3).stderr
    assert workspace.read_files("other") == {"index.html": b"mine"}


def test_colliding_names_get_distinct_pages(workspace):
    files = ["a/b.py", "a-b.py", "A/B.py", "登录.py", "注册.py", "index.py", "con.py"]
    pages = {
        "Read.md": "# 1",
        "read.md": "# 2",
        "explorer.md": "# Mine",
        "日本 語#.md": "# 3",
        "index.md": "# Home",
        "README.md": "# 4",
    }
    site = build_site(workspace, pages=pages, run=make_raw_run(*(make_case(f"in {file}", file=file) for file in files)))
    assert len({name.casefold() for name in site}) == len(site)
    assert all(
        sum(f">passed </i>in {file}" in text for name, text in site.items() if name.startswith("features/")) == 1
        for file in files
    )
    assert "Mine" in site["explorer.html"]


@pytest.mark.usefixtures("frozen_clock")
def test_page_size_is_independent_of_page_count(workspace):
    def measure_page_size(page_count):
        pages = {f"p{index:03}.md": "# Page" for index in range(page_count)}
        site = build_site(
            workspace,
            pages=pages,
            run=make_raw_run(*(make_case("s", file=f"f{index:03}.py") for index in range(page_count))),
        )
        return len(site["features/f001.html"]) + len(site["p001.html"])

    assert measure_page_size(50) + 20 > measure_page_size(300)


def test_multiple_sources_show_drift_and_environments(workspace):
    workspace.write("dev.json", make_raw_run(make_case("a"), make_case("b")))
    workspace.write("live.json", make_raw_run(make_case("a", "fail"), at=NOW_MS - 9))
    site = build_site(workspace, config='source = { dev = "dev.json", live = "live.json" }')
    assert get_report_statuses(read_embedded_json(site["explorer.html"])) == [
        ("a", "failed"),
        ("a", "passed"),
        ("b", "passed"),
    ]
    assert "only on live" in site["index.html"]
    assert all(row in site["drift.md"] for row in ("| a | passed | failed |", "| b | passed | absent |"))
    (workspace / "live.json").unlink()
    workspace.run("build")
    assert "the run is incomplete" in workspace.read_text("_site/index.html")


def test_url_navigation_and_theme_settings_are_applied(workspace):
    workspace.write(
        "look/scenario.html",
        "{% macro rows(rows, page) %}{% for row in rows %}<p id={{ row.anchor }}>Mine: {{ row.title }}{% endfor %}"
        "{% endmacro %}",
    )
    workspace.write("extra.css", ".mine{color:red}")
    workspace.write("logo.png", make_png())
    theme = '[theme]\nname = "terminal"\naccent = "#123456"\nlogo = "logo.png"\ncss = "extra.css"\ntemplates = "look"'
    config = f'url = "https://x.test/repo"\nnav = ["b.md", {{ title = "More", pages = ["a.md"] }}]\n{theme}'
    site = build_site(
        workspace,
        pages={"a.md": "# Ay", "b.md": "# Bee"},
        run=make_raw_run(make_case("<s>", docs=[make_doc("note", text="n")])),
        config=config,
    )
    css = next(text for name, text in site.items() if name.endswith(".css"))
    workspace.run("report", "run.json")
    for style, page in ((css, site["features/tests-a-test.html"]), (workspace.read_text("report.html"),) * 2):
        assert all(fragment in style for fragment in ("#123456", ".mine{", "double"))
        assert "Mine: &lt;s&gt;" in page
    assert site["index.html"].index("Bee") < site["index.html"].index("More") < site["index.html"].index("Ay")
    assert "<loc>https://x.test/repo/a.html</loc>" in site["sitemap.xml"]
    assert find_elements(site["a.html"], "meta", property="og:url", content="https://x.test/repo/a.html")
    assert find_elements(site["404.html"], "link", rel="stylesheet")[0].attributes["href"].startswith("/repo/assets/")
    workspace.write(
        "look/scenario.html",
        "\n{% macro rows(rows, page) %}{{ rows[0].titel }}{% endmacro %}",
    )
    assert "scenario.html:2" in workspace.run("build", code=3).stderr
    workspace.write("look/scenario.html", "")
    assert 'has no macro "rows"' in workspace.run("build", code=3).stderr


@pytest.mark.usefixtures("frozen_clock")
def test_repeated_build_is_deterministic(workspace):
    workspace.write(
        "run.json", make_raw_run(make_case("a"), make_case("b", "fail", tags=["x"], suitePath=["s"]), gitSha="a" * 40)
    )
    workspace.write("sitegen.toml", 'source = "run.json"\nhistory = "history.json"')
    for name in ("first", "second"):
        workspace.run("build", "-o", name)
    assert workspace.read_files("first") == workspace.read_files("second")


def test_missing_source_fails_strict_build(workspace):
    workspace.write("sitegen.toml", 'source = "junti.xml"')
    assert "No test results at junti.xml" in workspace.run("build", "--strict", code=3).stderr


def test_a_site_without_downloads_has_no_bulk_files(workspace):
    files = build_site(workspace, run=make_raw_run(make_case("Pays")), config="downloads = false")
    assert not any(
        name in files or name in files["llms.txt"] for name in ("report.html", "llms-full.txt", "index.agent.txt")
    )
