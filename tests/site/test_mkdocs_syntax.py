"""The Markdown extensions that MkDocs projects use."""

import pytest

from helpers.builders import TOKEN
from helpers.parsed_html import get_texts
from sitegen.site.markdown import parse_page


@pytest.mark.parametrize(
    ("text", "expected_html"),
    [
        ('!!! warning "Mind *it*"\n    Body', 'alert prose warning"><p><strong>Mind <em>it</em></strong></p><p>Body'),
        ("!!! note\n    a\n\n\n    b\n\nc", "<p>b</p></div><p>c"),
        ("??? tip\n    Body", '<details class="alert prose tip"><summary>Tip</summary>'),
        ("???+ tip\n    Body", '" open><summary>'),
        (":::danger[Stop]\nBody\n:::", 'caution"><p><strong>Stop'),
        ("/// note | Title\nBody\n///", "<strong>Title</strong></p><p>Body"),
        (
            '=== "A"\n    1\n\n=== "B"\n    2',
            "<p>1</p></div><label><input type=radio id=__tabbed_1_2 name=tabs0>B</label>",
        ),
        ("Term\n:   Meaning", "<dt>Term</dt><dd>Meaning"),
        ("## Title {#own}", '<h2 id="own">Title<'),
        ("## 1.2 ## {: #v1.2 }", '<h2 id="v1.2">1.2<'),
        ("## Café & co", '<span id="cafe-co"></span>'),
        ("*a*{ .big onclick=x }", '<em class="big">a</em>'),
        ("<div markdown>\n*a*\n</div>", "<div><p><em>a</em></p></div>"),
        ('```py title="a.py"\nx\n```', ">a.py<"),
        ('```py hl_lines="2"\nx\ny\n```', "<span class=marked>y"),
        ("| a | b |\n|--|--|\n| `int | None` | c {.d} |", "<code>int | None</code></td><td>c</td>"),
        ("<details markdown>\n<summary>S</summary>\n**a**\n</details>\n## B", "</strong></p></details><h2"),
        ("<div>\n    <p>a</p>\n\n    <p>b</p>\n\n    <p>c</p>\n</div>", "<p>b</p>    <p>c</p></div>"),
        ("/// note\n//// tab | A\na\n////\n///\nb", "<p>a</p></div></div></div><p>b</p>"),
        ("/// note\n```\n///\n```\n///\nb", "</div><p>b</p>"),
        ("/// details | T\n    type: tip\n    open: true\nb\n///", 'tip" open><summary>T</summary><p>b'),
        ("- a\n\n        code", "<code>code</code>"),
        ("H~2~O and x^2^", "H<sub>2</sub>O and x<sup>2</sup>"),
        ("[:fontawesome-brands-github:](https://example.org)", ">github</a>"),
        ("++ctrl+c++ and ==this==", "<mark>this</mark>"),
        ("`!!! note` and a == b == c", "<code>!!! note</code> and a == b == c"),
    ],
)
def test_extension_syntax_is_rendered(text, expected_html):
    page = parse_page(text)
    assert expected_html in page.html.replace("\n", "") and not page.warnings


@pytest.mark.parametrize(
    "text",
    ["::: shop.cart", "{!other.md!}", "[a cart][shop.Cart]", "##Title", "[a](my page.md)", "**Note:**this"],
)
def test_unsupported_syntax_fails_strict_build_with_line_number(workspace, text):
    workspace.write("sitegen.toml", "")
    workspace.write("docs/a.md", f"# A\n\n{text}\n")
    assert "a.md:3: " in workspace.run("build", "--strict", code=3).stderr


def test_table_delimiter_parsed_as_list_gives_warning():
    assert [(line, "is not a table" in message) for line, message in parse_page("a | b\n- | -\n1 | 2").warnings] == [
        (2, True)
    ]


def test_snippets_require_tracked_files_and_are_masked(workspace):
    workspace.write("sitegen.toml", "")
    workspace.write("code.py", f"one\n# --8<-- [start:part]\ntwo = '{TOKEN}'\n# --8<-- [end:part]\nthree\nfour\n")
    workspace.write("docs/a.md", '```\n--8<-- "code.py:part"\n--8<-- "code.py:5:5"\n```\n\n--8<-- ".env"\n')
    workspace.commit()
    workspace.write(".env", "private words")
    assert 'a.md:6: the snippet ".env" is not a file that git tracks' in workspace.run("build").stderr
    assert "```\ntwo = '[masked]'\nthree\n```" in workspace.read_text("_site/a.md")
    assert not any(
        TOKEN.encode() in data or b"private words" in data for data in workspace.read_files("_site").values()
    )


def test_snippet_link_definitions_are_not_masked(workspace):
    workspace.write("sitegen.toml", 'snippet_paths = ["links.md"]')
    workspace.write("links.md", "[api_key]: https://example.org/keys\n")
    workspace.write("docs/a.md", '[Keys][api_key]\n\n--8<-- "links.md"')
    workspace.commit()
    workspace.run("build", "--strict")
    assert get_texts(workspace.read_text("_site/a.html"), "a", href="https://example.org/keys") == ["Keys"]


def test_missing_diagram_library_is_reported(workspace):
    workspace.write("broken/mmdr.py", "raise ImportError('no wheel')")
    workspace.write("sitegen.toml", "")
    workspace.write("docs/a.md", "```mermaid\ngraph TD; a-->b\n```")
    stderr = workspace.run("build", env={"PYTHONPATH": "broken"}).stderr
    assert "mmdr" in stderr and "too complex" not in stderr
