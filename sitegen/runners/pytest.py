"""pytest, whose results come from the pytest_sitegen plugin."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from sitegen.model.run import Run, Scenario
from sitegen.runners.runner import ReporterConfig, Runner, RunnerContext, find_bundled_directory, get_program_name

PLUGIN_DIRECTORY = find_bundled_directory("pytest-plugin")


class Pytest(Runner):
    name, command_tokens = "pytest", ("pytest",)
    config_globs = ("pytest.ini", "pytest.toml", "conftest.py", "test_*.py", "test*/conftest.py", "test*/**/test_*.py")
    supports_covers = has_plugin = True
    coverage_hint = "Install the package `coverage` where the tests run."

    def find_arguments(self, command: Sequence[str], index: int) -> int | None:
        return index + 1 if get_program_name(command[index]) in ("pytest", "py.test", "pytest-3", "-mpytest") else None

    def normalize_arguments(self, arguments: list[str], directory: Path) -> list[str]:
        """Resolve paths that reach `directory` through a symbolic link. pytest would derive other ids from them."""
        paths = (Path(argument).resolve() if os.path.isabs(argument) else None for argument in arguments)
        return [
            str(path)
            if path and path.is_relative_to(directory) and not Path(argument).is_relative_to(directory)
            else argument
            for argument, path in zip(arguments, paths, strict=True)
        ]

    def create_reporter_config(self, context: RunnerContext) -> ReporterConfig:
        result_file = context.temp_directory / "pytest.json"
        arguments = ["-p", "pytest_sitegen.plugin", f"--sitegen-output={result_file}"]
        python_path = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), str(PLUGIN_DIRECTORY))))
        environment = {"PYTHONPATH": python_path}
        if context.coverage_file:
            arguments.append(f"--sitegen-line-coverage={context.coverage_file}")
            # The default core of coverage.py cannot record which test ran a line.
            environment["COVERAGE_CORE"] = os.environ.get("COVERAGE_CORE", "ctrace")
        return ReporterConfig(
            result_file, [*arguments, "--sitegen-covers"] if context.covers else arguments, environment
        )

    def complete_run(self, run: Run, context: RunnerContext) -> None:
        # The plugin cannot distinguish the arguments that define the suite from filters.
        is_suite_command = 0 < len(context.suite_arguments) == len(context.arguments) and not os.environ.get(
            "PYTEST_ADDOPTS"
        )
        if is_suite_command and run.scenarios:
            run.scope, run.filters = "full", None

    def build_suite_command(self, directory: Path) -> list[str]:
        scripts_directory = "Scripts" if os.name == "nt" else "bin"
        venv_interpreters = (
            shutil.which("python", path=directory / name / scripts_directory) for name in (".venv", "venv")
        )
        if python := next(filter(None, venv_interpreters), None):
            return [python, "-m", "pytest"]
        # If pytest is importable, sitegen runs in the project's environment. Otherwise use the pytest on PATH.
        return [sys.executable, "-m", "pytest"] if find_spec("pytest") else [shutil.which("pytest") or "pytest"]

    def build_single_test_arguments(self, scenario: Scenario, directory: Path) -> list[str]:
        """Select by function name, which differs from a story title. If the name is unknown, select the whole file."""
        file = f"./{scenario.source_file}"
        if "::" in scenario.external_id:
            return [f"{file}::{scenario.external_id.partition('::')[2]}"]
        if re.fullmatch(r"test\w*(\[.*\])?", scenario.title):
            return ["::".join([file, *filter(str.isidentifier, scenario.suite_path), scenario.title])]
        if not scenario.source_line:
            return [file]
        lines = (directory / file).read_text("utf-8", "replace").splitlines()[scenario.source_line - 1 :]
        definition_line = next((line for line in lines if re.match(r"\s*(async )?def ", line)), "")
        # `source_line` may be stale, so use the definition only if the title is within 5 lines of it.
        has_title = definition_line and scenario.title in "\n".join(lines[: lines.index(definition_line) + 6])
        return [file, "-k", re.split(r"def |\(", definition_line)[1]] if has_title else [file]
