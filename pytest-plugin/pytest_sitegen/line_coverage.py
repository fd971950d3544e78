"""Gathers line coverage with coverage.py, and records which tests ran each line."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from pytest_sitegen.story_state import Json


class LineCoverage:
    """It joins a measurement by pytest-cov or `coverage run`, since a second one would pause that."""

    def __init__(self, config: pytest.Config, output_path: Path, coverage_module: Any) -> None:
        self._output_path, self._root, self._coverage_type = output_path, config.rootpath, coverage_module.Coverage
        self._errors = (coverage_module.CoverageException, OSError)
        options = config.known_args_namespace
        self._uses_pytest_cov = bool(getattr(options, "cov_source", None)) and not getattr(options, "no_cov", False)
        self._own_coverage: Any = None
        if not self._uses_pytest_cov and not self._coverage_type.current():
            self._own_coverage = self._start_measurement()

    def _start_measurement(self) -> Any:
        coverage = self._coverage_type(data_file=f"{self._output_path}.data", data_suffix=True)
        if not any(coverage.get_option(f"run:{name}") for name in ("source", "source_pkgs", "include")):
            coverage.set_option("run:source", [str(self._root)])
        coverage.set_option("run:dynamic_context", None)
        coverage.set_option("run:disable_warnings", ["no-data-collected", "module-not-imported", "module-not-measured"])
        coverage.start()
        return coverage

    def _switch_context(self, name: str) -> None:
        coverage = self._coverage_type.current()
        if coverage and _supports_contexts(coverage):
            coverage.switch_context(name)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Any:
        self._switch_context(f"{item.nodeid}|run")
        yield
        self._switch_context("")

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """An xdist worker must save its data before it reports that it has finished."""
        if self._own_coverage:
            self._own_coverage.stop()
            self._own_coverage.save()

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        if hasattr(config, "workerinput"):
            return
        with suppress(*self._errors):  # `sitegen run` reports that the file is missing.
            if coverage := self._own_coverage:
                coverage.combine([str(self._output_path.parent)])
            elif self._uses_pytest_cov:
                config_file = config.option.cov_config
                coverage = self._coverage_type(config_file=config_file if os.path.exists(config_file) else True)
                coverage.load()
            else:
                coverage = self._coverage_type.current()
            if coverage:
                self._output_path.write_text(json.dumps(self._build_report(coverage)))

    def _build_report(self, coverage: Any) -> Json:
        """Return coverage.py's JSON format. Its own list of test ids for each line would take gigabytes."""
        data, files = coverage.get_data(), {}
        contexts = sorted(data.measured_contexts())
        bits = {context: 1 << index for index, context in enumerate(contexts)}
        for path in sorted(data.measured_files()):
            with suppress(*self._errors):  # A file may have been deleted, or may not be Python.
                _, statements, _, missing_lines, _ = coverage.analysis2(path)
                lines_by_mask = defaultdict(list)
                for line, names in data.contexts_by_lineno(path).items() if any(contexts) else ():
                    lines_by_mask[f"{sum(bits[name] for name in set(names)):x}"].append(line)
                executed_lines = sorted(set(statements) - set(missing_lines))
                files[os.path.join(self._root, path)] = {
                    "executed_lines": executed_lines,
                    "missing_lines": missing_lines,
                    "sitegenLines": lines_by_mask,
                }
        return {"files": files, "sitegenTests": [context.rsplit("|", 1)[0] for context in contexts]}


@cache
def _supports_contexts(coverage: Any) -> bool:
    return "sysmon" not in str(dict(coverage.sys_info()).get("core", "")).lower()


def start_line_coverage(config: pytest.Config, output_path: Path) -> None:
    """Do nothing if coverage.py is not installed."""
    with suppress(ImportError):
        import coverage

        config.pluginmanager.register(LineCoverage(config, output_path, coverage), "sitegen-line-coverage")
