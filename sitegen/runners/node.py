"""`node --test`."""

import os
from collections.abc import Sequence
from pathlib import Path

from sitegen.model.run import Scenario
from sitegen.runners.reporters import REPORTERS_DIRECTORY, create_js_reporter_config
from sitegen.runners.runner import ReporterConfig, Runner, RunnerContext, build_name_pattern, get_program_name


class Node(Runner):
    name, command_tokens, options_first = "node", ("node",), True
    supports_covers = True

    def find_arguments(self, command: Sequence[str], index: int) -> int | None:
        is_match = "--test" in command[index:] and get_program_name(command[index]) in ("node", "tsx")
        return index + 1 if is_match else None

    def create_reporter_config(self, context: RunnerContext) -> ReporterConfig:
        # NODE_OPTIONS is used because a package script's file names precede any argument that could be appended.
        user_options = os.environ.get("NODE_OPTIONS", "")
        all_options = " ".join([user_options, *context.arguments])
        reporter = (REPORTERS_DIRECTORY / "node.mjs").as_uri()
        options = [f"--test-reporter={reporter}", "--test-reporter-destination=stdout"]
        if "--test-reporter" not in all_options:
            options.append("--test-reporter=spec")
        if "--test-reporter-destination" not in all_options:
            options.append("--test-reporter-destination=stdout")
        environment = {"SITEGEN_CALLS_DIRECTORY": ""}
        if context.covers and ("--experimental-test-coverage" in all_options or os.environ.get("NODE_V8_COVERAGE")):
            context.warnings.append("--covers has no effect, since Node's own coverage uses the same counters.")
        elif context.covers:
            environment["SITEGEN_CALLS_DIRECTORY"] = str(context.temp_directory)
            options.append(f"--import={(REPORTERS_DIRECTORY / 'node-observer.mjs').as_uri()}")
        environment["NODE_OPTIONS"] = " ".join([*options, user_options]).strip()
        return create_js_reporter_config(context, [], environment)

    def build_suite_command(self, directory: Path) -> list[str]:
        return [*super().build_suite_command(directory), "--test"]

    def build_single_test_arguments(self, scenario: Scenario, directory: Path) -> list[str]:
        return [f"--test-name-pattern={build_name_pattern(scenario)}$", f"./{scenario.source_file}"]
