"""Jest."""

from pathlib import Path

from sitegen.model.run import Scenario
from sitegen.runners.reporters import REPORTERS_DIRECTORY, create_js_reporter_config
from sitegen.runners.runner import ReporterConfig, Runner, RunnerContext, build_name_pattern


class Jest(Runner):
    name, command_tokens, config_globs = "jest", ("jest",), ("jest.config.*",)
    coverage_hint = "Look for Jest's reason in its output."

    def create_reporter_config(self, context: RunnerContext) -> ReporterConfig:
        reporter = REPORTERS_DIRECTORY / "jest.cjs"
        coverage_options = ["--coverage"] if context.coverage_file else []
        return create_js_reporter_config(
            context, [f"--reporters={reporter}", "--testLocationInResults", *coverage_options]
        )

    def build_file_arguments(self, source_file: str, directory: Path) -> list[str]:
        return ["--runTestsByPath", f"./{source_file}"]

    def build_single_test_arguments(self, scenario: Scenario, directory: Path) -> list[str]:
        file = f"./{scenario.source_file}"
        return ["--runTestsByPath", file, f"--testNamePattern={build_name_pattern(scenario)}$", "--runInBand"]
