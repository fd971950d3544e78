"""The base class for test runners, and helpers that its subclasses share."""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sitegen.model.run import Run, Scenario
from sitegen.support.errors import SitegenError


@dataclass
class RunnerContext:
    arguments: list[str]
    """All arguments of the runner, from the command and from package scripts."""
    working_directory: Path
    temp_directory: Path
    covers: bool = False
    suite_arguments: Sequence[str] = ()
    """The leading `arguments` that define the suite, and so do not filter it."""
    launcher: Sequence[str] = ()
    """The command or script, up to the runner's arguments."""
    coverage_file: Path | None = None
    """If set, the runner should write line coverage there."""
    warnings: list[str] = field(default_factory=list)

    def get_option_values(self, *names: str) -> list[str]:
        """Return each value in `arguments` of an option in `names`."""
        pairs = zip(self.arguments, [*self.arguments[1:], ""], strict=False)
        return [
            argument.partition("=")[2] or next_argument
            for argument, next_argument in pairs
            if argument.partition("=")[0] in names
        ]


@dataclass
class ReporterConfig:
    """The extra arguments and environment that make a runner write its most detailed results to `result_file`."""

    result_file: Path
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    format_line: Callable[[bytes], bytes] | None = None
    """Set if the runner writes its results to stdout. Converts each line to the text that is echoed to the user."""


class Runner:
    name: str
    command_tokens: Sequence[str]
    """The program name and any subcommand."""
    options_first = False
    config_globs: Sequence[str] = ()
    """Globs for files that indicate that a project uses this runner."""
    supports_covers = False
    """True if it can record the functions that each test calls."""
    coverage_hint = ""
    """What to do if it wrote no line coverage. Empty if it never does."""
    has_plugin = False
    """True if its results include fingerprints and stories."""

    def find_arguments(self, command: Sequence[str], index: int) -> int | None:
        """If `command[index]` starts this runner, return the index of the runner's first argument."""
        end = index + len(self.command_tokens)
        return (
            end if [get_program_name(command[index]), *command[index + 1 : end]] == list(self.command_tokens) else None
        )

    def normalize_arguments(self, arguments: list[str], directory: Path) -> list[str]:
        return arguments

    def create_reporter_config(self, context: RunnerContext) -> ReporterConfig:
        raise NotImplementedError

    def complete_run(self, run: Run, context: RunnerContext) -> None:
        """Set the fields of `run` that the runner's results omit."""

    def is_used_in(self, directory: Path) -> bool:
        return any(any(directory.glob(pattern)) for pattern in self.config_globs)

    def build_suite_command(self, directory: Path) -> list[str]:
        """Return the command for the full suite, with the installed executable.

        A package manager is avoided because it could download the runner or start a shell.
        """
        program = find_node_executable(self.command_tokens[0], directory) or shutil.which(self.command_tokens[0])
        if not program:
            raise SitegenError(f"{self.name} is not installed in {directory}. Install it there, or set `cwd`.")
        return [program, *self.command_tokens[1:]]

    def build_file_arguments(self, source_file: str, directory: Path) -> list[str]:
        """Return the arguments that run only the tests in `source_file`."""
        return [f"./{source_file}"]

    def build_single_test_arguments(self, scenario: Scenario, directory: Path) -> list[str]:
        """Return the arguments that run only `scenario`."""
        raise NotImplementedError


def get_program_name(token: str) -> str:
    return re.sub(r"\.(exe|cmd|[cm]?js)$|@.*", "", re.split(r"[\\/]", token)[-1])


def find_bundled_directory(name: str) -> Path:
    """Return the directory `name`, which is inside the package in a wheel and next to it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return next(parent / name for parent in (package, package.parent) if (parent / name).is_dir())


def find_node_executable(program: str, directory: Path) -> str | None:
    bin_directories = (parent / "node_modules" / ".bin" for parent in (directory, *directory.parents))
    return next(filter(None, (shutil.which(program, path=bin_directory) for bin_directory in bin_directories)), None)


def build_name_pattern(scenario: Scenario) -> str:
    """Return a JavaScript regex for the end of the test's full name, free of Windows shell metacharacters."""

    def escape_text(text: str) -> str:
        return re.sub(r"[^\w \u0080-\U0010ffff]", lambda match: f"\\x{ord(match[0]):02x}", text)

    # A JUnit title includes the suite names, with a separator that the runner's name filter does not use.
    parts = re.split(r"( [>›] )", scenario.title)
    return "(^| )" + "".join(
        f"({escape_text(part)}| )" if index % 2 else escape_text(part) for index, part in enumerate(parts)
    )
