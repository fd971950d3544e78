"""The newest results in a project, for tool calls without a `reportPath`."""

from pathlib import Path

from sitegen.model.run import Run
from sitegen.queries.matching import match_same_tests
from sitegen.readers import DEFAULT_INPUTS, ReadOptions, load_run
from sitegen.readers.state_directory import STATE_DIRECTORY_NAME, list_state_files
from sitegen.store.by_file import SuiteState

DEFAULT_REPORT = Path("reports/index.story-report.json")


def _restore_unpublished_fields(stored_run: Run, recorded_run: Run) -> None:
    """Copy the evidence for suspects, which a StoryReport and the state omit."""
    stored_run.coverage_digest = recorded_run.coverage_digest
    stored_run.packages, stored_run.passing_callers = recorded_run.packages, recorded_run.passing_callers
    if any(scenario.called_functions for scenario in recorded_run.scenarios):
        for pair in match_same_tests(recorded_run.scenarios, stored_run.scenarios).pairs:
            pair.after.called_functions = pair.before.called_functions


class LatestResults:
    """The report or the suite state, merged with any later raw run as `sitegen format` would merge them."""

    def __init__(self, root: Path) -> None:
        self.report_path, self.state_directory = (
            root / DEFAULT_REPORT,
            root / DEFAULT_REPORT.parent / STATE_DIRECTORY_NAME,
        )
        self._raw_run_paths = [root / path for path in DEFAULT_INPUTS]
        self.paths = [self.report_path, self.state_directory, *self._raw_run_paths]

    @property
    def has_results(self) -> bool:
        return bool(self._stored_path) or any(path.is_file() for path in self._raw_run_paths)

    @property
    def _stored_path(self) -> Path | None:
        return (
            self.report_path
            if self.report_path.is_file()
            else self.state_directory
            if list_state_files(self.state_directory)
            else None
        )

    def _load_runs(self, read_options: ReadOptions) -> tuple[Run | None, list[Run]]:
        """Return the stored run, and a list with the newest raw run if that finished later."""
        stored_run = load_run([self._stored_path], read_options) if self._stored_path else None
        raw_runs = [load_run([path], read_options) for path in self._raw_run_paths if path.is_file()]
        for run in raw_runs:
            if stored_run and run.finished_at_ms == stored_run.finished_at_ms:
                _restore_unpublished_fields(stored_run, run)
        later_runs = (run for run in raw_runs if not stored_run or run.finished_at_ms > stored_run.finished_at_ms)
        return stored_run, sorted(later_runs, key=lambda run: run.finished_at_ms)[-1:]

    def _merge_runs(self, stored_run: Run | None, later_runs: list[Run], read_options: ReadOptions) -> SuiteState:
        state = SuiteState(self.state_directory, read_options)
        for run in (
            [stored_run, *later_runs] if stored_run and not list_state_files(self.state_directory) else later_runs
        ):
            state.merge_run(run)
        return state

    def load_suite_state(self, read_options: ReadOptions) -> SuiteState:
        """Return the suite state with the newest results merged in, without saving it."""
        return self._merge_runs(*self._load_runs(read_options), read_options)

    def load_latest_run(self, read_options: ReadOptions) -> Run:
        stored_run, later_runs = self._load_runs(read_options)
        if stored_run and later_runs:
            return self._merge_runs(stored_run, later_runs, read_options).assemble_suite(later_runs[0])
        return stored_run or later_runs[0]
