"""The query language of the search box, the URL, the tools and `list`. js/search.js has the same rules."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from sitegen.model.run import ENVIRONMENT_SEPARATOR, Doc, Feature, Run, Scenario
from sitegen.queries.failures import get_failure
from sitegen.queries.selection import get_normalized_tags, get_searchable_tickets, normalize_label
from sitegen.support.lists import group_by, index_by

EMBEDDED_MEDIA_PREFIXES = ("data:", "#es-media-")
_FOLDING_TABLE = str.maketrans("‘’‚‛“”„‟", "''''\"\"\"\"") | dict.fromkeys(range(0x300, 0x370))
_TERM = re.compile(
    r'(-(?=[^\d\s-]))?(?:((?:status|tag|ticket|file|env|owner|severity):|(?:file|env|owner)=)(?=\S))?(?:"([^"]*)(?:"|$)|(\S+))'
)
_LOCATION = re.compile(r"(?:.*[/\\(])?([^/\\:(]+\.\w+:\d+)(?::\d+)?[:)]?")


def fold_text(text: str) -> str:
    """Return `text` in lower case, without accents, and with straight quotes."""
    return (text if text.isascii() else unicodedata.normalize("NFKD", text).translate(_FOLDING_TABLE)).lower()


class Term(NamedTuple):
    field: str
    value: str
    is_negated: bool


def parse_query(query: str) -> list[Term]:
    terms = []
    query = re.sub(r"\.py::\S*", lambda node_id: node_id[0].replace("::", " "), query)  # A pytest node id.
    for match in _TERM.finditer(fold_text(query)):
        field, value = (match[2] or "").removesuffix(":"), match[3] or match[4] or ""
        # A pasted location may have a longer path than the results have, and a column number.
        if not field and match[4] and len(value) < 500 and (location_match := _LOCATION.fullmatch(value)):
            value = location_match[1]
        if value.strip():
            terms.append(Term(field, value, bool(match[1])))
    return terms


def _get_states(scenario: Scenario) -> list[str]:
    flags = {"flaky": scenario.flaky, "known": scenario.known_issue, "expected": scenario.expected_failure}
    flags["new"] = scenario.onset_kind == "new"
    return [scenario.status, *(state for state, is_set in flags.items() if is_set)]


def _is_at_path(file: str, path: str) -> bool:
    return file == path or file.startswith(f"{path.removesuffix('/')}/")


def _matches_any_label(value: str, labels: Iterable[str]) -> bool:
    return normalize_label(value) in map(fold_text, labels)


_FIELD_MATCHERS: dict[str, Callable[[Scenario, str], bool]] = {
    "status": lambda scenario, value: any(state.startswith(value) for state in _get_states(scenario)),
    "tag": lambda scenario, value: _matches_any_label(value, get_normalized_tags(scenario)),
    "ticket": lambda scenario, value: _matches_any_label(value, get_searchable_tickets(scenario)),
    "file": lambda scenario, value: value in fold_text(scenario.source_file),
    "env": lambda scenario, value: _matches_any_label(
        value, [scenario.project, *scenario.project.split(ENVIRONMENT_SEPARATOR)]
    ),
    "owner": lambda scenario, value: any(normalize_label(value) in fold_text(owner) for owner in scenario.owners or ()),
    "severity": lambda scenario, value: fold_text(scenario.severity) == value,
    "file=": lambda scenario, value: _is_at_path(fold_text(scenario.source_file), value),
    "env=": lambda scenario, value: fold_text(scenario.project) == value,
    "owner=": lambda scenario, value: value in map(fold_text, scenario.owners or ()),
}
_INDEXED_FIELDS: dict[str, Callable[[Scenario], Iterable[str]]] = {
    "tag": get_normalized_tags,
    "ticket": get_searchable_tickets,
    "file": lambda scenario: [scenario.source_file],
}


def search_scenarios(
    query: str, scenarios: list[Scenario], get_search_texts: Callable[[list[Scenario]], Iterable[bytes]]
) -> list[Scenario]:
    """Return the `scenarios` that match every word of `query`, one value per field, and no negated term."""

    def get_clause_key(term: Term) -> object:
        return term.field if term.field and not term.is_negated else term

    for terms in group_by(parse_query(query), get_clause_key).values():
        field, word, is_negated = terms[0]
        if matches_field := _FIELD_MATCHERS.get(field):
            scenarios = [
                scenario
                for scenario in scenarios
                if any(matches_field(scenario, term.value) for term in terms) != is_negated
            ]
        else:
            encoded_word = word.encode(errors="surrogatepass")
            pairs = zip(scenarios, get_search_texts(scenarios), strict=True)
            scenarios = [scenario for scenario, text in pairs if (text.find(encoded_word) < 0) == is_negated]
    return scenarios


class ScenarioSearch:
    """Answers many queries on the same `scenarios` of `run`, without scanning all of them for each query."""

    def __init__(self, run: Run, scenarios: list[Scenario]) -> None:
        self._scenarios = scenarios
        self._features = {feature.source_file: feature for feature in run.features}
        self._texts: dict[int, bytes] = {}
        self._indexes: dict[str, dict[str, list[Scenario]]] = {}

    def _get_texts(self, scenarios: list[Scenario]) -> Iterator[bytes]:
        for scenario in scenarios:
            if id(scenario) not in self._texts:
                self._texts[id(scenario)] = create_search_text(self._features[scenario.source_file], scenario)
            yield self._texts[id(scenario)]

    def _find_candidates(self, term: Term) -> list[Scenario]:
        if term.field not in self._indexes:
            get_values = _INDEXED_FIELDS[term.field]
            self._indexes[term.field] = index_by(self._scenarios, lambda scenario: map(fold_text, get_values(scenario)))
        index = self._indexes[term.field]
        if term.field == "file":
            return [scenario for path, group in index.items() if term.value in path for scenario in group]
        return index.get(normalize_label(term.value), [])

    def find_matches(self, query: str) -> list[Scenario]:
        """Return what `search_scenarios` would, in any order."""
        terms_by_field = group_by((term for term in parse_query(query) if not term.is_negated), lambda term: term.field)
        indexed_terms = (
            terms[0] for field, terms in terms_by_field.items() if field in _INDEXED_FIELDS and len(terms) == 1
        )
        candidates = min(map(self._find_candidates, indexed_terms), key=len, default=self._scenarios)
        return search_scenarios(query, candidates, self._get_texts)


def find_near_matches(name: str, scenarios: Iterable[Scenario]) -> list[Scenario]:
    """Return up to five scenarios that share the most word prefixes with `name`, and at least half of its prefixes."""

    def get_word_prefixes(text: str) -> set[str]:
        return {word[:4] for word in re.findall(r"[a-z0-9]+|[^\0-\x7f]", fold_text(text))}

    name_prefixes = get_word_prefixes(name)
    scored_scenarios = [
        (len(name_prefixes & get_word_prefixes(f"{scenario.id} {scenario.title}")), scenario) for scenario in scenarios
    ]
    matches = sorted(
        (item for item in scored_scenarios if item[0] and item[0] * 2 >= len(name_prefixes)), key=lambda item: -item[0]
    )
    return [scenario for _, scenario in matches[:5]]


def _collect_strings(value: object, strings: list[str]) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            strings.append(key)
            _collect_strings(item, strings)
    elif isinstance(value, list):
        for item in value:
            _collect_strings(item, strings)
    elif isinstance(value, str):
        if not value.startswith(EMBEDDED_MEDIA_PREFIXES):
            strings.append(value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        strings.append(str(value))


def _collect_doc_strings(doc: Doc, strings: list[str]) -> None:
    for key, value in doc.items():
        if key not in ("kind", "phase", "children"):
            _collect_strings(value, strings)


def create_search_text(feature: Feature, scenario: Scenario) -> bytes:
    """Return the folded text as UTF-8. In a str, one wide character would double the size and the search time."""
    name_fields = (scenario.title, feature.title, scenario.location, scenario.project, *scenario.tags)
    tickets = filter(None, (*scenario.tickets, scenario.known_issue))
    fields = (
        *name_fields,
        scenario.display_title,
        *(ticket.id for ticket in tickets),
        create_detail_text(feature, scenario),
    )
    return fold_text("\n".join(fields)).encode()


def create_detail_text(feature: Feature, scenario: Scenario) -> str:
    """Return the searchable text of `scenario` other than its title, location, tags and tickets."""
    fields = [suite for suite in scenario.suite_path if suite != feature.title]
    fields += (scenario.skip_reason, feature.declared.get("narrative", ""), *scenario.covers)
    message, stack = scenario.error_message or "", scenario.error_stack or ""
    fields += ("" if message in stack else message, stack)
    if scenario.status == "failed":
        fields += (
            scenario.runner_output,
            scenario.browser.get("trigger", "") if scenario.browser else "",
            *(location for location in get_failure(scenario).locations if location not in stack),
        )
    for step in scenario.steps:
        fields.append(step.text)
        if step.error_message or step.expected or step.actual:
            fields += (text for text in (step.error_message, step.expected, step.actual) if text and text not in stack)
    for doc in scenario.collect_docs():
        _collect_doc_strings(doc, fields)
    return "\n".join(filter(None, dict.fromkeys(fields)))
