"""What MkDocs does through exclusions, macros, its blog and other plugins."""

import re
from xml.etree import ElementTree

import pytest

from helpers.builders import make_png
from helpers.sites import build_site


def migrate_site(workspace, config, pages, name="mkdocs.yml"):
    workspace.write(name, config)
    for path, text in pages.items():
        workspace.write(f"docs/{path}", text)
    workspace.commit()
    workspace.run("init", "--source", "run.json")
    return build_site(workspace)


def get_build_warnings(workspace, config, text):
    workspace.write("sitegen.toml", config)
    workspace.write("docs/index.md", text)
    workspace.run("build", "--strict", code=3)
    return workspace.run("build").stderr


def test_exclusions_follow_gitignore(workspace):
    config = "site_name: K\nexclude_docs: |\n  *\n  !*/\n  !open*.md\ndraft_docs: open-draft.md"
    files = migrate_site(workspace, config, dict.fromkeys(("in/open.md", "in/pay.md", "open-draft.md"), "# Page"))
    assert [name for name in files if re.search("(open|pay).*html", name)] == ["in/open/index.html"]


def test_an_excluded_file_is_not_published_through_a_link(workspace):
    workspace.write("docs/internal/a.png", make_png())
    warnings = get_build_warnings(workspace, 'unpublished = ["internal/"]', "![A](internal/a.png)")
    assert "is excluded by `unpublished`" in warnings and not list((workspace / "_site").rglob("*.png"))


def test_macros_render_values_conditions_and_comments(workspace):
    config = "site_name: K\nplugins: [macros]\nextra: {release: 2.4.1, staff: false, key: !ENV [HOME, none]}"
    page = (
        "---\nsecret: false\n---\n{{ config.site_name }} {{ release }} {{ extra.key }} {{ other | default('x') }}\n"
        "{% if staff or secret %}Salaries{% endif %}{# Salaries #}\n"
    )
    files = migrate_site(workspace, config, {"index.md": page})
    assert "K 2.4.1 none x" in files["index.html"] and not any("Salaries" in text for text in files.values())


def test_macros_keep_their_delimiters_and_apply_only_where_asked(workspace):
    options = "{render_by_default: false, j2_block_start_string: '[[%', j2_block_end_string: '%]]'}"
    pages = {"a.md": "---\nrender_macros: true\n---\n[[% if false %]]Salaries[[% endif %]]", "b.md": "`${#a} {#x#}`"}
    files = migrate_site(workspace, f"site_name: K\nplugins: [{{macros: {options}}}]", pages)
    assert "${#a} {#x#}" in files["b/index.html"] and not any("Salaries" in text for text in files.values())


def test_files_that_no_page_links_to_keep_their_addresses(workspace):
    pages = dict.fromkeys(("schema.json", ".well-known/security.txt", ".env", "internal/a.json", "templates/a.txt"), "")
    files = migrate_site(workspace, "site_name: K\nexclude_docs: |\n  !.well-known\n  internal/", pages)
    assert files.keys() & pages.keys() == {"schema.json", ".well-known/security.txt"}


def test_braces_stay_text_without_macros(workspace):
    assert "{{ 6 * 7 }}" in build_site(workspace, pages={"a.md": "{{ 6 * 7 }}"})["a.html"]


@pytest.mark.parametrize(
    ("text", "expected_warning"),
    [
        ("{{ price(3) }}", 'index.md:5: "price" is not defined'),
        ("{{ config.extra.tier }}", 'index.md:5: "config.extra.tier" is not defined'),
        ("{% if %}", "index.md:5: the page is left empty"),
        ("{{ 1 / 0 }}", "index.md:5: the page is left empty"),
        ("{{ extra.clear() }}\n[A](missing.md)", 'index.md:6: no page "missing.md"'),
    ],
)
def test_a_macro_that_cannot_be_rendered_fails_strict_and_leaks_nothing(workspace, text, expected_warning):
    page = f"{{% if false %}}\nSalaries\n{{% endif %}}\n\n{text}\n"
    assert expected_warning in get_build_warnings(workspace, "macros = true", page)
    assert not any(b"Salaries" in content for content in workspace.read_files("_site").values())


def test_a_blog_keeps_its_addresses_and_has_a_feed(workspace):
    config = "site_name: K\nsite_url: https://k.test/\nplugins:\n  - blog: {pagination_per_page: 1}"
    pages = {
        "blog/index.md": "# News\n\nWelcome.",
        "blog/.authors.yml": "authors:\n  team: {name: The team}",
        "blog/posts/a.md": "---\ndate: 2026-03-04\nauthors: [team]\ncategories: [Big News]\n---\n# Tea & v1.0\n\nOut.",
        "blog/posts/b.md": "---\ndate: {created: 2026-05-06}\nslug: two\n---\n# Second\n\nSee [the first](a.md).",
        "blog/posts/c.md": "---\ndate: 2026-07-08\ndraft: true\n---\n# Secret",
    }
    files = migrate_site(workspace, config, pages)
    assert {name.removesuffix("index.html") for name in files if re.fullmatch(r"blog/.*\.html", name)} == {
        *("blog/", "blog/page/2/", "blog/2026/03/04/tea--v10/", "blog/2026/05/06/two/"),
        *("blog/archive/2026/", "blog/archive/2026/page/2/", "blog/category/big-news/"),
    }
    assert "Welcome." in files["blog/index.html"] and "Second" in files["blog/index.html"]
    assert "The team" in files["blog/2026/03/04/tea--v10/index.html"]
    items = ElementTree.fromstring(files["feed_rss_created.xml"]).findall("channel/item")
    assert [(item.findtext("title"), item.findtext("link")) for item in items] == [
        ("Second", "https://k.test/blog/2026/05/06/two/"),
        ("Tea & v1.0", "https://k.test/blog/2026/03/04/tea--v10/"),
    ]


def test_zensical_config_and_formulas(workspace):
    config = (
        '[project]\nsite_name = "K"\nnav = [{ "Sums" = "a.md" }]\n[project.markdown_extensions.pymdownx.arithmatex]'
    )
    page = "It costs $5 or $6, and $a<b$ or \\(c\\).\n\n$$\n\\frac{1}{2}\n$$\n"
    html = migrate_site(workspace, config, {"a.md": page}, "zensical.toml")["a/index.html"]
    assert "$5 or $6" in html and html.count("<math") == 3 and "<mfrac>" in html and "<h1>Sums" in html


def test_an_unknown_command_in_a_formula_is_reported(workspace):
    assert "index.md:1: the formula has the unknown command \\nope" in get_build_warnings(workspace, "", "$$\\nope$$")


def test_a_linked_html_file_is_published_with_its_directory(workspace):
    files = {
        "javadoc/index.html": '<link href="../shared/a.css"><a href="../coverage.html"></a><a href="../../run.json">',
        "javadoc/search-index.js": "",
        "javadoc/notes.txt": "",
        "shared/a.css": "a { background: url(b.png) }",
        "shared/b.png": make_png(),
        "shared/unused.png": make_png(),
        "coverage.html": "",
        "index.md": "[API](javadoc/)",
    }
    for path, content in files.items():
        workspace.write(f"docs/{path}", content)
    workspace.write("run.json", "{}")
    workspace.write("sitegen.toml", "")
    workspace.run("build", "--strict")
    missing_paths = (files.keys() | {"run.json"}) - workspace.read_files("_site").keys()
    assert missing_paths == {"javadoc/notes.txt", "shared/unused.png", "run.json"}


def test_inline_syntax_figures_and_includes(workspace):
    workspace.write("README.md", "Hidden\n<!-- start -->\nIncluded text\n")
    page = (
        '++"Select Interpreter"++ ++ctrl+alt+Del++ ^P^ :snake: a:b:c `#!python def f()`\n\n'
        "<figure markdown>\n    ![Logo](logo.png)\n    <figcaption>The logo</figcaption>\n</figure>\n\n"
        '{%\n  include-markdown "../README.md"\n  start="<!-- start -->"\n%}\n\n```\n#!python\nimport os\n```\n'
    )
    html = migrate_site(workspace, "site_name: K", {"a.md": page, "logo.png": make_png()})["a/index.html"]
    for text in ("<kbd>Select Interpreter</kbd>", "<kbd>Del</kbd>", "<sup>P</sup>", "🐍 a:b:c", "Included text"):
        assert text in html
    assert (
        "alt=Logo" in html.replace('"', "") and html.count("<pre>") == 1 and "#!" not in html and "Hidden" not in html
    )
