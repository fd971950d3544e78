"""Per-feature data for site search and a large Explorer's filters. js/site/data.js reads it.

Its size affects page latency, so it omits duplicates and values that the script can derive.
"""

from collections.abc import Mapping

from sitegen.model import ids
from sitegen.model.run import Feature, Json, Scenario
from sitegen.queries.search import create_detail_text
from sitegen.site.paths import ROOT

MAX_TEXT_LENGTH = 100_000


def build_outline(feature: Feature, hrefs: Mapping[str, str]) -> Json:
    """Return the fields needed to list and filter the scenarios of `feature`. `hrefs` maps each id to its page."""
    return {
        "id": feature.id,
        "title": feature.title,
        "sourceFile": feature.source_file,
        "page": hrefs[feature.id].removeprefix(ROOT),
        # Column order compresses better than row order.
        "columns": list(zip(*(_build_row(feature, scenario, hrefs) for scenario in feature.scenarios), strict=True)),
    }


def get_search_texts(feature: Feature) -> list[str]:
    """Return the searchable text of each scenario of `feature` that the outline omits."""
    return [create_detail_text(feature, scenario)[:MAX_TEXT_LENGTH] for scenario in feature.scenarios]


def _build_row(feature: Feature, scenario: Scenario, hrefs: Mapping[str, str]) -> list[object]:
    # Python and JavaScript define whitespace differently, but only for non-printable characters.
    is_id_derivable = scenario.title.isprintable() and scenario.id == f"{feature.id}--{ids.slugify(scenario.title)}"
    optional_fields = {
        "id": not is_id_derivable and scenario.id,
        "page": hrefs[scenario.id] != hrefs[feature.id] and hrefs[scenario.id].removeprefix(ROOT),
        "retry": int(scenario.flaky),
        "suitePath": not scenario.authored_steps and scenario.suite_path,
        "projectName": scenario.project,
        "owners": scenario.owners,
        "knownIssue": scenario.known_issue and scenario.known_issue.id,
        "displayTitle": scenario.display_title,
        "isNew": scenario.onset_kind == "new",
        "expectedFailure": scenario.expected_failure,
    }
    return [
        scenario.title,
        scenario.status,
        scenario.duration_ms,
        scenario.source_line,
        scenario.tags,
        [ticket.id for ticket in scenario.tickets],
        {name: value for name, value in optional_fields.items() if value},
    ]
