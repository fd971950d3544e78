"""Configures the reporters in js/reporters/, where recording.cjs reads the SITEGEN_REPORTER variable."""

import json
import re

from sitegen.runners.runner import ReporterConfig, RunnerContext, find_bundled_directory

REPORTERS_DIRECTORY = find_bundled_directory("js/reporters")


def create_js_reporter_config(
    context: RunnerContext, arguments: list[str], environment: dict[str, str] | None = None
) -> ReporterConfig:
    """Return the config for a bundled reporter. `arguments` and `environment` must make the runner load it."""
    output_file = context.temp_directory / "results.json"
    settings = {
        "outputFile": str(output_file),
        "suiteArguments": list(context.suite_arguments),
        "hasOtherArguments": len(context.arguments) > len(context.suite_arguments),
        "coverageFile": context.coverage_file and str(context.coverage_file),
        "hasCoverageOption": any(
            re.match(r"--(coverage|collect-?coverage)(=true)?$", item, re.I) for item in context.arguments
        ),
    }
    return ReporterConfig(output_file, arguments, {**(environment or {}), "SITEGEN_REPORTER": json.dumps(settings)})
