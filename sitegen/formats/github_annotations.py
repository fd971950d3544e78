"""GitHub workflow commands that annotate the source line of each failure cause."""

from pathlib import Path

from sitegen.formats.options import Options
from sitegen.model.run import Run
from sitegen.queries.causes import Cause, group_failures_by_cause
from sitegen.queries.failures.brief import format_failure_lines
from sitegen.readers.project.repository_paths import RepositoryPaths, guess_frame_path
from sitegen.support.text import format_count, join_nonempty, truncate_text

MAX_ANNOTATION_COUNT = 10  # GitHub's limit on error annotations per step.
HEADING = "sitegen annotations"


def _escape_data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def format_command(level: str, message: str, **properties: object) -> str:
    escaped_properties = {
        key: _escape_data(str(value)).replace(":", "%3A").replace(",", "%2C")
        for key, value in properties.items()
        if value
    }
    return (
        join_nonempty(" ", f"::{level}", ",".join(f"{key}={value}" for key, value in escaped_properties.items()))
        + f"::{_escape_data(message)}"
    )


def _locate_cause(cause: Cause, repository: RepositoryPaths) -> tuple[str | None, int | None]:
    """Return the innermost frame that is in the repository, or else the test. Outside git, trust the runner's paths."""
    scenario = cause.scenarios[0]
    for frame in cause.failure.project_frames:
        path = repository.locate_file(frame.file, scenario, frame.function)
        if path := path or (None if repository.is_in_git else guess_frame_path(frame, scenario)):
            return path, frame.line
    if test := repository.locate_test(scenario):
        return test
    is_usable_path = not repository.is_in_git and Path(scenario.source_file).suffix
    return (scenario.source_file, scenario.source_line) if is_usable_path else (None, None)


def _format_annotation(cause: Cause, repository: RepositoryPaths) -> str:
    scenario, other_count = cause.scenarios[0], len(cause.scenarios) - 1
    path, line = _locate_cause(cause, repository)
    title = truncate_text(scenario.full_title, 200) + (
        f" and {format_count(other_count, 'other test')}" if other_count else ""
    )
    return format_command("error", "\n".join(format_failure_lines(cause.failure)), file=path, line=line, title=title)


def write_github_annotations(run: Run, options: Options) -> str:
    failure_causes = group_failures_by_cause(scenario for scenario in run.scenarios if not scenario.known_issue)
    lines = [_format_annotation(cause, options.repository) for cause in failure_causes[:MAX_ANNOTATION_COUNT]]
    lines += [
        format_command("warning", warning_message)
        for warning_message in options.create_evaluator(run).verdict.warning_messages[:MAX_ANNOTATION_COUNT]
    ]
    return "\n".join([HEADING, *lines]) + "\n"
