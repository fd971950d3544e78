"""The plugin's entry point: defines the options, and registers the recording plugins if one is set."""

import argparse
import os
from pathlib import Path

import pytest

DEFAULT_OUTPUT = ".executable-stories/raw-run.json"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("sitegen")
    group.addoption("--sitegen", action="store_true", help=f"Record the run in {DEFAULT_OUTPUT}.")
    group.addoption("--sitegen-output", metavar="PATH", help="Record the run in this file.")
    group.addoption("--sitegen-covers", action="store_true", help="Also record the project files that each test runs.")
    group.addoption("--sitegen-line-coverage", metavar="PATH", help=argparse.SUPPRESS)


def _get_output_path(config: pytest.Config) -> Path | None:
    options = config.known_args_namespace
    if options.sitegen_output:
        return Path(config.invocation_params.dir, options.sitegen_output)
    return config.invocation_params.dir / DEFAULT_OUTPUT if options.sitegen or options.sitegen_covers else None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Delete the previous run. If a conftest.py fails to load, no later hook runs, and stale results would remain."""
    output_path, options = _get_output_path(early_config), early_config.known_args_namespace
    if options.sitegen_line_coverage:  # The measurement must start before conftest.py imports the project.
        from pytest_sitegen.line_coverage import start_line_coverage

        start_line_coverage(early_config, Path(options.sitegen_line_coverage))
    if output_path and output_path.is_file() and not (options.help or options.collectonly):
        with output_path.open(errors="replace") as file:
            if '"schemaVersion"' not in file.read(500):
                raise pytest.UsageError(f"{output_path} exists and is not a test run. Choose another --sitegen-output.")
        output_path.unlink(missing_ok=True)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "ticket(*ids): the tickets that a test proves, for sitegen")
    config.addinivalue_line("markers", "covers(*globs): the code that a test covers, for sitegen")
    config.addinivalue_line("markers", "severity(level): blocker, critical, normal, minor or trivial, for sitegen")
    output_path = _get_output_path(config)
    if not output_path or config.option.help or config.option.collectonly:
        return
    from pytest_sitegen.observer import Observer
    from pytest_sitegen.recorder import Recorder
    from pytest_sitegen.scope import FilterFinder

    config.pluginmanager.register(filter_finder := FilterFinder(config), "sitegen-filter-finder")
    config.pluginmanager.register(Observer(config), "sitegen-observer")
    worker_input = getattr(config, "workerinput", None)
    if not worker_input:
        config.pluginmanager.register(Recorder(config, output_path, filter_finder.filters), "sitegen-recorder")
    elif (adapter_output := os.environ.get("EXECUTABLE_STORIES_OUTPUT")) and Path(
        adapter_output
    ).parent == output_path.parent:
        # The workers of executable-stories-pytest would otherwise overwrite each other's stories.
        os.environ["EXECUTABLE_STORIES_OUTPUT"] = f"{adapter_output}.{worker_input['workerid']}"
