"""Links source files to scenarios, through `covers` and through file names. `review` and sprints use these rules."""

import posixpath
from collections.abc import Collection
from functools import cached_property

from sitegen.model.run import Run, Scenario
from sitegen.queries.changed_code import find_test_files_by_name
from sitegen.queries.selection import ScenarioLookup
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.support.lists import group_by


class PathLinker:
    """All paths are relative to the repository root."""

    def __init__(self, run: Run, repository: RepositoryPaths) -> None:
        self._run, self._repository = run, repository

    @cached_property
    def scenarios_by_test_file(self) -> dict[str, list[Scenario]]:
        def get_path(scenario: Scenario) -> str:
            location = self._repository.locate_test(scenario)
            return location.path if location else scenario.source_file

        return group_by(self._run.scenarios, get_path)

    @cached_property
    def _lookups_by_prefix(self) -> dict[str, ScenarioLookup]:
        by_directory = group_by(self._run.scenarios, self._repository.get_project_directory)
        return {self._repository.get_prefix(key): ScenarioLookup(group) for key, group in by_directory.items()}

    def is_in_project(self, path: str) -> bool:
        """Return False for a file outside both the working directory and the projects that have results."""
        return path.startswith((self._repository.get_prefix(self._repository.directory), *self._lookups_by_prefix))

    def find_scenarios(self, paths: Collection[str]) -> dict[str, list[Scenario]]:
        """Return the scenarios that cover each of `paths`, or are in a test file that is named after it."""
        if not paths:
            return {}
        by_test_file = self.scenarios_by_test_file
        project_paths = list(filter(self.is_in_project, paths))
        project_files = filter(self.is_in_project, self._repository.list_files())
        test_files_by_path = find_test_files_by_name(project_paths, by_test_file, project_files)
        links = {}
        for path in paths:
            scenarios = [
                scenario
                for prefix, lookup in self._lookups_by_prefix.items()
                # A `covers` entry is relative to its project, and may lead out of it.
                for scenario in lookup.find_covering_scenarios([posixpath.relpath(f"/{path}", f"/{prefix}")])
            ]
            scenarios += [item for file in sorted(test_files_by_path.get(path, ())) for item in by_test_file[file]]
            links[path] = list({id(scenario): scenario for scenario in scenarios}.values())
        return links
