import re
import tomllib

from helpers.builders import make_case, make_png, make_raw_run
from helpers.parsed_html import find_elements

MKDOCS_CONFIG = """
site_name: Shop
site_url: https://example.org/shop/
repo_url: https://github.com/example/shop
theme: {name: material, language: fr, logo: logo.png, palette: {primary: deep purple}}
markdown_extensions:
  - pymdownx.emoji: {emoji_index: !!python/object/apply:os.mkdir [ran]}
plugins: [search, social, {redirects: {redirect_maps: {old.md: guide/pay.md}}}]
nav:
  - index.md
  - Guide: [guide/pay.md, {Source: "https://example.org/source"}]
"""


def test_init_migrates_mkdocs_project(workspace):
    workspace.write("mkdocs.yml", MKDOCS_CONFIG)
    workspace.write("docs/logo.png", make_png())
    workspace.write("docs/film.webm", b"\x1a\x45\xdf\xa3")
    workspace.write("docs/index.md", "# Welcome\n\n[Pay](guide/pay.md#by-card) ![Film](film.webm)")
    workspace.write("docs/guide/pay.md", "# Pay\n\n## By card\n\n[Home](../index.md) ![Logo](/logo.png#only-dark)")
    workspace.write("run.json", make_raw_run(make_case("Pays", "fail")))
    result = workspace.run("init", "--source", "run.json")
    assert "the plugin social" in result.stdout + result.stderr and not (workspace / "ran").exists()
    assert tomllib.loads(workspace.read_text("sitegen.toml"))["theme"] == {"accent": "#673ab7", "logo": "docs/logo.png"}
    workspace.run("build", "--strict")
    home_page, page = workspace.read_text("_site/index.html"), workspace.read_text("_site/guide/pay/index.html")
    assert home_page.index("1 sur 1 scénario en échec") < home_page.index("Welcome</h1>")
    assert "Ce qui a échoué" not in home_page
    assert "<video" in home_page and "https://example.org/source" in home_page
    assert find_elements(page, "html", lang="fr") and "github.com/example/shop/edit/main/docs/guide/pay.md" in page
    assert "guide/pay/" in workspace.read_text("_site/old/index.html")
    markdown_paths = [path for path in (workspace / "_site").rglob("*.md") if "By card" in path.read_text()]
    assert markdown_paths
    for markdown_path in markdown_paths:
        links = re.findall(r"\]\(([^)#]+)", markdown_path.read_text())
        assert len(links) == 2 and all((markdown_path.parent / link).exists() for link in links)
    assert "](https://example.org/shop/guide/pay" in workspace.read_text("_site/llms-full.txt")
