"""Scenario filters, shared by flags, config, `verifiedBy`, goals and tools."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from sitegen.model.assemble import filter_run
from sitegen.model.run import RUN_ERROR_SOURCE_FILE, RUN_ERROR_TAG, Run, Scenario
from sitegen.support import globs
from sitegen.support.lists import exclude_by_identity, index_by

ScenarioPredicate = Callable[[Scenario], bool]


@lru_cache(maxsize=65_536)
def normalize_label(label: str) -> str:
    """Return a tag or ticket id in lower case without a leading @. js/search.js has the same rule."""
    return unicodedata.normalize("NFC", label).strip().removeprefix("@").lower()


def get_normalized_tags(scenario: Scenario) -> Iterable[str]:
    return map(normalize_label, scenario.tags)


def get_tag_display_names(scenarios: Iterable[Scenario]) -> dict[str, str]:
    """Map each normalized tag to its first original form in `scenarios`."""
    distinct_tags = dict.fromkeys(tag for scenario in scenarios for tag in scenario.tags)
    return {normalize_label(tag): tag for tag in reversed(distinct_tags)}


def get_normalized_tickets(scenario: Scenario) -> Iterable[str]:
    return (normalize_label(ticket.id) for ticket in scenario.tickets)


def get_searchable_tickets(scenario: Scenario) -> Iterable[str]:
    """Include the ticket of a known issue, which is not a requirement that `scenario` verifies."""
    tickets = get_normalized_tickets(scenario)
    return [*tickets, normalize_label(scenario.known_issue.id)] if scenario.known_issue else tickets


def get_tag_values(scenario: Scenario, key: str) -> list[str]:
    """Return the values of the tags `key:value`, such as "first-order" for "journey:first-order"."""
    prefix = f"{key}:"
    return [tag.partition(":")[2] for tag in scenario.tags if normalize_label(tag).startswith(prefix)]


def get_scenario_names(scenario: Scenario) -> tuple[str, ...]:
    names = scenario.id, scenario.case_id, scenario.title, scenario.full_title, scenario.id.partition("--")[2]
    if not (scenario.display_title or (scenario.steps and scenario.suite_path)):
        return names
    # Adding steps or a display title to a test changes its full title, which known issues and goals may name.
    return *names, scenario.heading, " › ".join((*scenario.suite_path, scenario.title))


@dataclass(frozen=True)
class Selector:
    """Selects scenarios that match at least one value of every non-empty field. An empty selector selects all."""

    names: Sequence[str] = ()
    """Ids or titles."""
    tags: Sequence[str] = ()
    tickets: Sequence[str] = ()
    statuses: Sequence[str] = ()
    files: Sequence[str] = ()
    """Globs."""
    path_substrings: Sequence[str] = ()
    features: Sequence[str] = ()
    """Substrings of a feature's title or path."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def matches_file(self, path: str) -> bool:
        return any(globs.matches_glob(pattern, path) for pattern in self.files)

    def create_predicate(self, run: Run) -> ScenarioPredicate:
        names, tags, tickets = (
            set(self.names),
            set(map(normalize_label, self.tags)),
            set(map(normalize_label, self.tickets)),
        )
        titles = {feature.source_file: feature.title for feature in run.features}

        lookup = ScenarioLookup(run.scenarios)
        named_scenario_ids = {id(scenario) for name in names for scenario in lookup.find_in_all_environments(name)}

        @cache
        def is_file_selected(path: str) -> bool:
            if self.files and not self.matches_file(path):
                return False
            if self.path_substrings and not any(substring in path for substring in self.path_substrings):
                return False
            return not self.features or any(
                substring in path or substring in titles.get(path, "") for substring in self.features
            )

        def is_selected(scenario: Scenario) -> bool:
            if self.statuses and scenario.status not in self.statuses:
                return False
            if tags and tags.isdisjoint(get_normalized_tags(scenario)):
                return False
            if tickets and tickets.isdisjoint(get_searchable_tickets(scenario)):
                return False
            if names and id(scenario) not in named_scenario_ids and names.isdisjoint(get_scenario_names(scenario)):
                return False
            return is_file_selected(scenario.source_file)

        return is_selected

    def select_scenarios(self, run: Run) -> list[Scenario]:
        return list(filter(self.create_predicate(run), run.scenarios)) if self else run.scenarios


@dataclass(frozen=True)
class Selection:
    include: Selector = Selector()
    exclude: Sequence[Selector] = ()

    def __bool__(self) -> bool:
        return bool(self.include) or any(self.exclude)

    def create_predicate(self, run: Run) -> ScenarioPredicate:
        is_included, exclude_predicates = (
            self.include.create_predicate(run),
            [selector.create_predicate(run) for selector in self.exclude if selector],
        )
        return lambda scenario: (
            is_included(scenario) and not any(is_excluded(scenario) for is_excluded in exclude_predicates)
        )

    def _is_file_selected(self, path: str) -> bool:
        if path == RUN_ERROR_SOURCE_FILE:
            return True
        is_included = not self.include.files or self.include.matches_file(path)
        return is_included and not any(selector.matches_file(path) for selector in self.exclude)

    def filter_run(self, run: Run) -> Run:
        """Return `run` with only the selected scenarios. The result also records the excluded ones."""
        if not self:
            return run
        is_selected = self.create_predicate(run)

        def should_keep(scenario: Scenario) -> bool:
            # A run error represents unreported tests, any of which might have matched.
            return self._is_file_selected(scenario.source_file) if scenario.is_run_error else is_selected(scenario)

        selected_run = filter_run(run, should_keep)
        excluded = exclude_by_identity(run.scenarios, selected_run.scenarios)
        excluded += [
            Scenario("The file did not run completely", "failed", path, tags=[RUN_ERROR_TAG])
            for path in run.incomplete_files
            if not self._is_file_selected(path)
        ]
        return replace(
            selected_run,
            incomplete_files=list(filter(self._is_file_selected, run.incomplete_files)),
            left_out=run.left_out + excluded,
            left_out_count=run.left_out_count + len(excluded),
            left_out_not_passed=run.left_out_not_passed + sum(scenario.status != "passed" for scenario in excluded),
        )


class ScenarioLookup:
    """Indexes scenarios for repeated queries. Each index is built on first use."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self._scenarios = scenarios

    @cached_property
    def _by_name(self) -> dict[str, list[Scenario]]:
        return index_by(self._scenarios, get_scenario_names)

    @cached_property
    def _by_label(self) -> dict[str, list[Scenario]]:
        return index_by(
            self._scenarios, lambda scenario: (*get_normalized_tags(scenario), *get_normalized_tickets(scenario))
        )

    @cached_property
    def _by_file(self) -> dict[str, list[Scenario]]:
        return index_by(self._scenarios, lambda scenario: [scenario.source_file])

    @cached_property
    def _by_covers(self) -> dict[str, list[Scenario]]:
        return index_by(self._scenarios, lambda scenario: scenario.covers)

    @cached_property
    def _globs(self) -> globs.GlobIndex:
        return globs.GlobIndex(self._by_covers)

    @cached_property
    def _indexes_by_scenario(self) -> dict[int, int]:
        return {id(scenario): index for index, scenario in enumerate(self._scenarios)}

    def find_by_name(self, name: str) -> list[Scenario]:
        """Return the scenarios that `name` matches by id, or else by title, or else by slug."""
        matches = self._by_name.get(name, []) if name else []
        id_matches = [scenario for scenario in matches if name in (scenario.id, scenario.case_id)]
        return id_matches or [scenario for scenario in matches if scenario.title == name] or matches

    @cached_property
    def _by_test(self) -> dict[object, list[Scenario]]:
        return index_by(self._scenarios, lambda scenario: [scenario.identity[:3]] if scenario.project else [])

    def find_in_all_environments(self, name: str) -> list[Scenario]:
        """Like `find_by_name`, but include the test's results in every environment, since all must pass."""
        matches = self.find_by_name(name)
        results = (
            result
            for scenario in matches
            for result in (
                self._by_test[scenario.identity[:3]] if scenario.project and name != scenario.full_title else [scenario]
            )
        )
        return list({id(scenario): scenario for scenario in results}.values())

    @cached_property
    def _by_case_name(self) -> dict[str, list[Scenario]]:
        def get_names(scenario: Scenario) -> tuple[str, ...]:
            node_id = "::".join((scenario.source_file, *scenario.suite_path, scenario.title))
            return node_id, node_id.partition("[")[0], scenario.title.partition("[")[0], scenario.external_id

        return index_by(self._scenarios, get_names)

    def find_cases(self, name: str) -> list[Scenario]:
        """Return the cases of a parametrised test, or those of a runner id such as tests/test_cart.py::test_total."""
        return self._by_case_name.get(name, [])

    def find_by_label(self, tag_or_ticket: str) -> list[Scenario]:
        return self._by_label.get(normalize_label(tag_or_ticket), [])

    def find_by_file(self, path: str) -> list[Scenario]:
        return self._by_file.get(path, [])

    def find_covering_scenarios(self, paths: Iterable[str]) -> list[Scenario]:
        patterns = {pattern for path in paths for pattern in self._globs.find_matching_patterns(path)}
        matches = {id(scenario): scenario for pattern in patterns for scenario in self._by_covers[pattern]}
        return sorted(matches.values(), key=lambda scenario: self._indexes_by_scenario[id(scenario)])
