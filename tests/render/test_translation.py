"""A page in the reader's language."""

import re

import pytest
from babel.messages.pofile import read_po

from helpers.builders import make_case, make_raw_run
from helpers.sites import build_site
from helpers.workspace import PROJECT_DIRECTORY

CATALOG_FILES = sorted((PROJECT_DIRECTORY / "themes/default/locales").glob("*.po"))
RUN = make_raw_run(make_case("Features"), make_case("Search", "fail"), make_case("c", "skip"))


def test_catalogs_have_the_same_messages_and_fields():
    id_sets = []
    for file in CATALOG_FILES:
        entries = [entry for entry in read_po(file.read_text("utf-8").splitlines()) if entry.id]
        id_sets.append({entry.id for entry in entries})
        for entry in entries:
            english, translated = (item if isinstance(item, str) else item[-1] for item in (entry.id, entry.string))
            assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", translated)), (file, english)
    assert len(id_sets) == 6 and all(ids == id_sets[0] for ids in id_sets)


@pytest.mark.parametrize(
    ("language", "expected_verdict"),
    [
        ("de", "1 von 3 Szenarien fehlgeschlagen."),
        ("es", "1 de 3 escenarios con fallos."),
        ("fr", "1 sur 3 scénarios en échec."),
        ("ja", "3件のシナリオのうち1件が失敗。"),
        ("pt-br", "1 de 3 cenários com falha."),
        ("zh", "3 个场景中 1 个失败。"),
    ],
)
def test_the_verdict_is_translated_and_text_for_agents_is_not(workspace, language, expected_verdict):
    html = workspace.render_report(RUN, "--language", language)
    agent_text, _, page = html.partition("</template>")
    assert expected_verdict in page and "Test run: 3 scenarios" in agent_text and "What broke" not in page
    assert "</i>Features" in page and "</i>Search" in page  # These are the user's titles.


def test_a_team_overrides_a_message_and_adds_a_language(workspace):
    workspace.write("theme/locales/de.po", 'msgid "What broke"\nmsgstr "Kaputt <b>"\n')
    files = build_site(workspace, run=RUN, config='language = "de-AT"\n[theme]\ntemplates = "theme"')
    assert "Kaputt &lt;b" in files["index.html"] and "Anforderungen" in files["index.html"]
    assert "# Requirements" in files["requirements.md"]
    workspace.write("theme/locales/de.po", 'msgid "What broke"\nKaputt\n')
    assert "de.po:2: not a valid gettext catalog" in workspace.run("build", code=4).stderr


def test_a_language_without_a_catalog_stays_english(workspace):
    result = workspace.run("report", workspace.write("run.json", RUN), "--language", "nl")
    assert 'no catalog for the language "nl"' in result.stderr and "What broke" in workspace.read_text("report.html")
