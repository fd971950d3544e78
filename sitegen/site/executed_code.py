"""The scenarios that execute a function, from the line coverage of the recorded run."""

from functools import cached_property
from pathlib import Path

from sitegen.model.run import Run, Scenario
from sitegen.queries.review.lines import LineJudge
from sitegen.readers.coverage import list_measured_files
from sitegen.readers.coverage.measured_file import MeasuredFile
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.readers.recorded_coverage import find_recorded_coverage
from sitegen.readers.source import ReadOptions, Source


class ExecutedCode:
    def __init__(self, run: Run, directory: Path) -> None:
        self._run, self._directory, self._judge = run, directory, LineJudge(run)
        self._tests_by_path: dict[str, dict[int, frozenset[str]]] = {}

    @cached_property
    def _measured_files(self) -> dict[str | None, MeasuredFile]:
        # After a change to the code, the line numbers of the coverage may be those of other functions.
        if self._run.code_changes or not (file := find_recorded_coverage(self._run, self._directory)):
            return {}
        repository, files = RepositoryPaths(self._directory), list_measured_files(Source.from_path(file, ReadOptions()))
        return {repository.locate_measured_file(item.paths[0], file.parent): item for item in files}

    def find_scenarios(self, path: str, lines: range) -> list[Scenario]:
        if path not in self._tests_by_path:
            file = self._measured_files.get(path)
            self._tests_by_path[path] = file.read_coverage().tests_by_line if file else {}
        test_ids = frozenset[str]().union(*(self._tests_by_path[path].get(line, ()) for line in lines))
        return self._judge.judge_executed_line(test_ids).scenarios
