"""The project of an MCP server. No file outside its root directory is read or run."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from sitegen.api.diagnosis import diagnose_run
from sitegen.api.pipeline import LoadedResults, LoadOptions, find_code_changes, load_results
from sitegen.api.read_options import create_read_options
from sitegen.config.file import Config
from sitegen.formats.settings import create_output_options
from sitegen.mcp.background_runs import BackgroundRuns
from sitegen.mcp.latest import LatestResults
from sitegen.model.known_issue import KnownIssue
from sitegen.model.run import Run
from sitegen.queries.sprints import SprintView, create_sprint_views
from sitegen.queries.tool_arguments import ReportPathKey, ToolArguments
from sitegen.queries.tools import ReadTools
from sitegen.queries.trends import Trends
from sitegen.queries.verdict import VerdictEvaluator, Waiver, get_gate_age_limit_days
from sitegen.readers import ReadOptions
from sitegen.readers.project.project_metadata import load_owner_lookup
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.readers.sprints.store import read_sprints
from sitegen.store import history
from sitegen.support.errors import MissingFileError, SitegenError
from sitegen.support.memory import suspend_gc
from sitegen.support.text import get_current_time_ms
from sitegen.support.watching import FileStats, snapshot_file_stats

MAX_CACHED_REPORT_COUNT = 4


class _CacheEntry(NamedTuple):
    file_stats: FileStats
    tools: ReadTools
    evaluator: VerdictEvaluator


@dataclass
class Project:
    root: Path
    config: Config
    default_report: Path | None = None
    history_file: Path | None = None
    sprints_directory: Path | None = None
    run_timeout: float = 300
    waivers: Collection[Waiver] = ()
    """This field and the next five come from the server's command line. A tool call cannot set them."""
    baseline: Run | None = None
    known_issues: Sequence[KnownIssue] = ()
    allow_changed: Sequence[str] = ()
    test_command: list[str] | None = None
    test_results: Sequence[str] = ()
    cancelled: threading.Event = field(default_factory=threading.Event)
    background_runs: BackgroundRuns = field(default_factory=BackgroundRuns)
    _cache: dict[Path | None, _CacheEntry] = field(default_factory=dict)

    @property
    def latest_results(self) -> LatestResults:
        return LatestResults(self.root)

    @property
    def read_options(self) -> ReadOptions:
        return create_read_options(self.config, media=False)

    def resolve_path(self, raw_path: str, argument_name: str) -> Path:
        """Return `raw_path` resolved against the root. Raise SitegenError if it is outside the project."""
        try:
            path = (self.root / raw_path).resolve()
        except OSError, ValueError, RuntimeError:
            raise SitegenError(f"{argument_name} is not a valid path.") from None
        if not path.is_relative_to(self.root.resolve()):
            raise SitegenError(
                f'{argument_name} "{raw_path}" is outside the project. Pass a path under the project directory.'
            )
        return path

    def resolve_report_path(self, arguments: ToolArguments, key: ReportPathKey = "reportPath") -> Path | None:
        """Return the path in `arguments[key]` or the default report's path. None selects the newest results."""
        if arguments.get(key):
            return self.resolve_path(arguments[key], key)
        path = self.root / self.default_report if self.default_report else None
        return None if path == self.latest_results.report_path else path

    def _get_result_paths(self, path: Path | None) -> list[Path]:
        return [path] if path else self.latest_results.paths

    def load_read_tools(self, path: Path | None) -> ReadTools:
        """Return the tools for the report at `path`. They are cached until one of their input files changes."""
        file_stats = snapshot_file_stats(
            filter(None, (*self._get_result_paths(path), self.history_file, self.sprints_directory))
        )
        if path not in self._cache or self._cache[path].file_stats != file_stats:
            self._cache.pop(path, None)
            for evicted_path in list(self._cache)[: 1 - MAX_CACHED_REPORT_COUNT]:
                del self._cache[evicted_path]
            run = self.load_run(path, self.read_options)
            trends = self.diagnose_run(run)
            self._cache[path] = _CacheEntry(
                file_stats, ReadTools(run, trends, self.load_sprint_views(run)), self._create_evaluator(run)
            )
        return self._cache[path].tools

    def diagnose_run(self, run: Run) -> Trends | None:
        """Diagnose the failures of `run`, and return its trends if the server has a history file."""
        file = self.history_file
        view = history.load_history_view(file, run, 10**6, self.read_options, save=False) if file else None
        diagnose_run(run, self.baseline, view, RepositoryPaths(self.root), self.read_options)
        return view.trends if view else None

    def _has_results(self, path: Path | None) -> bool:
        return path.exists() if path else self.latest_results.has_results

    def load_run(self, path: Path | None, read_options: ReadOptions) -> Run:
        if not self._has_results(path):
            raise MissingFileError(
                f"{path or self.latest_results.report_path}: no such file. Call run_suite, or give reportPath."
            )
        for result_path in self._get_result_paths(path):
            for file in (
                snapshot_file_stats([result_path])
                if result_path.is_dir() and result_path.is_relative_to(self.root.resolve())
                else ()
            ):
                self.resolve_path(file, "A linked file")
        options = LoadOptions(read_options, known_issues=self.known_issues, get_owners=load_owner_lookup(self.root))
        with suspend_gc():
            return load_results([path] if path else self.latest_results.load_latest_run(read_options), options).run

    def _create_code_check_options(self, run: Run) -> LoadOptions:
        return LoadOptions(code_check="any", directory=self.root, result_paths=[run.read_from] if run.read_from else ())

    def load_unmasked_run(self, path: Path | None) -> Run:
        """Return the run without the config's masks, which could hide a change from a gate."""
        return (
            self.load_run(path, replace(self.read_options, mask=()))
            if self.read_options.mask
            else self.load_read_tools(path).run
        )

    def load_for_gate(self, path: Path | None) -> LoadedResults:
        """Return the results with a gate's age limit, and with the code changes made since the run."""
        run, age_limit_days = self.load_unmasked_run(path), get_gate_age_limit_days(self.config.stale_after_days)
        options = replace(
            self._create_code_check_options(run), known_issues=self.known_issues, stale_after_days=age_limit_days
        )
        return load_results(run, options)

    def _create_evaluator(self, run: Run) -> VerdictEvaluator:
        return create_output_options(self.config).create_evaluator(run)

    def get_evaluator(self, run: Run) -> VerdictEvaluator:
        """Return an evaluator for `run` at the current time and for the current working tree."""
        cached_evaluator = next((entry.evaluator for entry in self._cache.values() if entry.evaluator.run is run), None)
        return (cached_evaluator or self._create_evaluator(run)).with_timestamp(
            get_current_time_ms(), find_code_changes(run, self._create_code_check_options(run))
        )

    def load_sprint_views(self, run: Run) -> list[SprintView]:
        if not self.sprints_directory or not self.sprints_directory.is_dir():
            return []
        store = read_sprints(self.sprints_directory, self.read_options, security_details=self.config.security_details)
        return create_sprint_views(store.sprints, run, RepositoryPaths(self.root))

    def load_sprint_tools(self, path: Path | None) -> ReadTools:
        """Like `load_read_tools`, but use an empty run if there are no results, since sprints do not require any."""
        empty_run = Run.create_empty()
        return (
            self.load_read_tools(path)
            if self._has_results(path)
            else ReadTools(empty_run, None, self.load_sprint_views(empty_run))
        )

    @property
    def read_options_with_media(self) -> ReadOptions:
        return replace(self.read_options, media=True)
