"""Vitest."""

from dataclasses import replace
from pathlib import Path

from sitegen.model.run import Scenario
from sitegen.runners.reporters import REPORTERS_DIRECTORY, create_js_reporter_config
from sitegen.runners.runner import ReporterConfig, Runner, RunnerContext, build_name_pattern


class Vitest(Runner):
    name, command_tokens, config_globs = "vitest", ("vitest",), ("vitest.config.*", "vite.config.*")
    coverage_hint = "Install @vitest/coverage-v8. Before Vitest 4, also pass --coverage."

    def create_reporter_config(self, context: RunnerContext) -> ReporterConfig:
        reporter = (REPORTERS_DIRECTORY / "vitest.mjs").as_posix()
        options = [] if "--run" in context.arguments else ["--run"]
        if context.arguments in (["run"], ["--run"]):  # These select nothing, so the reporter need not list the suite.
            context = replace(context, suite_arguments=context.arguments)
        return create_js_reporter_config(context, [f"--reporter={reporter}", *options])

    def build_single_test_arguments(self, scenario: Scenario, directory: Path) -> list[str]:
        return [f"./{scenario.source_file}", f"--testNamePattern={build_name_pattern(scenario)}$"]
