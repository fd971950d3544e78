"""`format` and `watch`: merge a run into the suite's state, and write the selected formats."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sitegen.api.page_results import compare_with_earlier_runs, create_load_options
from sitegen.api.pipeline import load_results
from sitegen.formats.options import Options
from sitegen.formats.overwriting import validate_output_paths
from sitegen.model.run import Run, Scope
from sitegen.model.sprint import Sprint
from sitegen.queries.selection import Selection
from sitegen.queries.sprints import create_sprint_views
from sitegen.readers import ReadOptions, load_run
from sitegen.readers.state_directory import STATE_DIRECTORY_NAME
from sitegen.render.outputs import OUTPUTS
from sitegen.store.by_file import SuiteState
from sitegen.support.errors import SitegenError
from sitegen.support.files import hold_lock, write_file_atomically
from sitegen.support.text import get_current_time_ms
from sitegen.support.watching import Watcher, snapshot_file_stats
from sitegen.support.workers import run_tasks

DEBOUNCE_SECONDS = 0.15


@dataclass(frozen=True)
class Publication:
    formats: Sequence[str] = ("html",)
    folder: Path = Path("reports")
    name: str = "index"
    options: Options = field(default_factory=Options)
    reading: ReadOptions = field(default_factory=ReadOptions)
    selection: Selection = field(default_factory=Selection)
    scope: Scope | None = None
    sprints: Sequence[Sprint] = ()
    history_file: Path | None = None
    max_history_runs: int | None = None

    @property
    def paths(self) -> dict[str, Path]:
        return {name: self.folder / OUTPUTS[name].get_file_name(self.name) for name in self.formats}

    @property
    def outputs(self) -> list[tuple[Path, str]]:
        """Each output path, with the header pattern of the files that may be overwritten there."""
        return [(path, OUTPUTS[name].header_pattern) for name, path in self.paths.items()]


@dataclass
class Published:
    files: list[Path]
    executed: Run
    documented: Run
    notes: list[str]


def apply_scope(run: Run, declared_scope: Scope | None = None) -> Run:
    """Return `run` with its effective scope. "filtered" from any source wins, since a full run can remove scenarios."""
    is_filtered_by_env = os.environ.get("EXECUTABLE_STORIES_FILTERED", "").strip().lower() not in ("", "0", "false")
    scope = (
        "filtered" if is_filtered_by_env or "filtered" in (declared_scope, run.scope) else declared_scope or run.scope
    )
    return replace(run, scope=scope, is_scope_declared=run.is_scope_declared or declared_scope == "full")


def publish_run(run: Run, plan: Publication) -> Published:
    validate_output_paths(plan.outputs, [plan.history_file])
    keeps_state = run.origin == "run" or (run.origin == "import" and plan.scope is not None)
    run, state_directory = (
        apply_scope(run, plan.scope) if run.origin != "folder" else run,
        plan.folder / STATE_DIRECTORY_NAME,
    )
    # Hold the lock while writing outputs too, so that the last output includes every process's results.
    with hold_lock(state_directory) if keeps_state else nullcontext():
        state = SuiteState(state_directory, plan.reading) if keeps_state else None
        notes = state.merge_run(run) if state else []
        needs_suite = plan.history_file or any(OUTPUTS[name].covers_whole_suite for name in plan.formats)
        suite = state.assemble_suite(run) if state and needs_suite else run
        options = plan.options
        load_options = replace(create_load_options(options, Path.cwd()), selection=plan.selection)
        documented = load_results(suite, load_options).run
        executed = documented if suite is run else load_results(run, load_options).run
        if plan.sprints:
            options = replace(options, sprints=create_sprint_views(plan.sprints, documented, options.repository))
        options = compare_with_earlier_runs(
            documented, options, plan.reading, plan.history_file, plan.max_history_runs, save=True
        )

        def write_output(name: str, path: Path) -> None:
            write_file_atomically(
                path, OUTPUTS[name].write_run(documented if OUTPUTS[name].covers_whole_suite else executed, options)
            )

        # The HTML report parallelizes its own rendering, so it runs last, when all cores are free.
        tasks = [partial(write_output, *output) for output in plan.paths.items() if output[0] != "html"]
        run_tasks(
            [state.save_changes, *tasks] if state else tasks, label="Writing", parallel=len(suite.scenarios) > 200
        )
        if "html" in plan.paths:
            write_output("html", plan.paths["html"])
    if not run.scenarios:
        notes.append("The run has no scenarios.")
    return Published(list(plan.paths.values()), executed, documented, notes)


def watch(
    inputs: Sequence[str | Path],
    plan: Publication,
    on_result: Callable[[Published | SitegenError], object],
    stop: threading.Event | None = None,
) -> None:
    """Publish `inputs` now and after every change, until `stop` is set.

    `on_result` receives each result. For an invalid or missing input it receives the error, and watching continues.
    """
    stop, watcher, should_publish = (
        stop or threading.Event(),
        Watcher(lambda: snapshot_file_stats(inputs), DEBOUNCE_SECONDS),
        True,
    )
    while not stop.is_set():
        if should_publish:
            try:
                validate_output_paths(plan.outputs, inputs)
                current_plan = replace(plan, options=replace(plan.options, now_ms=get_current_time_ms()))
                result: Published | SitegenError = publish_run(load_run(inputs, plan.reading), current_plan)
            except SitegenError as error:
                result = error
            on_result(result)
        stop.wait(watcher.poll_interval_seconds)
        should_publish = watcher.has_debounced_change()
