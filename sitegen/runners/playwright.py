"""Playwright Test."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from sitegen.model.run import Scenario
from sitegen.runners.reporters import REPORTERS_DIRECTORY, create_js_reporter_config
from sitegen.runners.runner import ReporterConfig, Runner, RunnerContext, build_name_pattern
from sitegen.support.files import read_json

_FIRST_VERSION_WITH_ADD_REPORTER = (1, 66)


class Playwright(Runner):
    name, command_tokens, config_globs = "playwright", ("playwright", "test"), ("playwright.config.*",)

    def find_arguments(self, command: Sequence[str], index: int) -> int | None:
        is_script = re.search(r"playwright(/test)?/cli\.js$", command[index].replace("\\", "/"))
        is_test = list(command[index + 1 : index + 2]) == ["test"]
        return index + 2 if is_script and is_test else super().find_arguments(command, index)

    def create_reporter_config(self, context: RunnerContext) -> ReporterConfig:
        reporter = str(REPORTERS_DIRECTORY / "playwright.cjs")
        # An HTML report that opens automatically blocks until Ctrl-C.
        environment = {"PLAYWRIGHT_HTML_OPEN": os.environ.get("PLAYWRIGHT_HTML_OPEN", "never")}
        if _read_version(context.working_directory) < _FIRST_VERSION_WITH_ADD_REPORTER or "," in reporter:
            return create_js_reporter_config(context, [], environment | {"PW_TEST_REPORTER": reporter})
        reporters = ",".join([*context.get_option_values("--add-reporter")[-1:], reporter])
        return create_js_reporter_config(context, [f"--add-reporter={reporters}"], environment)

    def build_file_arguments(self, source_file: str, directory: Path) -> list[str]:
        return [re.sub(r"\W", lambda match: f"\\u{ord(match[0]):04x}", source_file) + "$"]

    def build_single_test_arguments(self, scenario: Scenario, directory: Path) -> list[str]:
        # --grep matches against the project, file, suites, title and tags, joined by spaces.
        arguments = [
            *self.build_file_arguments(scenario.source_file, directory),
            f"--grep={build_name_pattern(scenario)}( @\\S+)*$",
        ]
        return [*arguments, f"--project={scenario.project}"] if scenario.project else arguments


def _read_version(directory: Path) -> tuple[int, ...]:
    """Return the version of the Playwright that is installed for `directory`, or () if there is none."""
    for parent in (directory, *directory.parents):
        if (manifest := parent / "node_modules/@playwright/test/package.json").is_file():
            return tuple(map(int, re.findall(r"\d+", read_json(manifest)["version"])))
    return ()
