"""`go test`."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sitegen.model.run import Run, Scenario
from sitegen.runners.go_output import GoOutputFormatter
from sitegen.runners.runner import ReporterConfig, Runner, RunnerContext, get_program_name

_COMMENT_OR_LITERAL = re.compile(r"""//.*|/\*[\s\S]*?\*/|`[^`]*`|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
_FUNCTION = re.compile(r"(?m)^func (\w+)\((?:[^)]*\*(?:\w+\.)?([A-Z])\b)?")
_PACKAGE_FORMAT = '{{.ImportPath}}\t{{.Dir}}\t{{join .TestGoFiles "\\t"}}\t{{join .XTestGoFiles "\\t"}}'


class _Declaration(NamedTuple):
    file: str
    line: int
    is_test: bool


class Go(Runner):
    name, command_tokens, config_globs, options_first = "go", ("go", "test"), ("go.mod",), True
    coverage_hint = "Look for Go's reason in its output."

    def find_arguments(self, command: Sequence[str], index: int) -> int | None:
        if get_program_name(command[index]) != "go":
            return None
        # `-C dir` can be before or after `test`, and must precede all other flags.
        subcommand_index = _skip_directory_flag(command, index + 1)
        is_test = list(command[subcommand_index : subcommand_index + 1]) == ["test"]
        return _skip_directory_flag(command, subcommand_index + 1) if is_test else None

    def create_reporter_config(self, context: RunnerContext) -> ReporterConfig:
        flags = _parse_flags([*shlex.split(os.environ.get("GOFLAGS", "")), *context.arguments])
        has_packages = any(re.match(r"\.|\w.*/|all$", argument) for argument in context.arguments)
        formatter = GoOutputFormatter(
            is_verbose="v" in flags, is_streaming="bench" in flags or "fuzz" in flags, has_packages=has_packages
        )
        arguments = ["-json"]
        if context.coverage_file and "coverprofile" not in flags:
            # By default, a package's tests count only for that package.
            arguments += [
                f"-coverprofile={context.coverage_file}",
                *([] if "coverpkg" in flags else ["-coverpkg=./..."]),
            ]
        return ReporterConfig(
            context.temp_directory / "go.jsonl", arguments, format_line=bytes if "json" in flags else formatter
        )

    def complete_run(self, run: Run, context: RunnerContext) -> None:
        """Compare the results with the tests that `go list` finds. Go's events name only a test's package."""
        suite_flags = _parse_flags(context.suite_arguments)
        flags = _parse_flags([*shlex.split(_run_go(context, "env", "GOFLAGS") or ""), *context.arguments])
        if context.coverage_file and "coverprofile" in flags:
            context.coverage_file = _get_go_directory(context) / flags["coverprofile"]
        build_flags = [f"-tags={flags['tags']}"] if "tags" in flags else []
        list_output = _run_go(context, "list", "-e", "-f", _PACKAGE_FORMAT, *build_flags, "./...")
        packages = dict(_read_package(line, context.working_directory) for line in (list_output or "").splitlines())
        patterns = {
            name: flags[name]
            for name in ("run", "skip", "list")
            if flags.get(name) != suite_flags.get(name) and name in flags
        }
        # The comparison below detects a pattern for top-level tests, but not one for subtests.
        filters = [f"-{name}" for name, pattern in patterns.items() if "/" in pattern]
        if list_output is None:
            filters.append("`go list ./...` failed, so the suite is not known")

        reported_tests = {(scenario.source_file, _get_function_name(scenario)) for scenario in run.scenarios}
        failed_packages = {scenario.source_file for scenario in run.scenarios if scenario.status == "failed"}
        started_packages = set(
            re.findall(r'"Package":"([^"]*)"', (context.temp_directory / "go.jsonl").read_text("utf-8", "replace"))
        )
        is_suite_command = 0 < len(context.suite_arguments) == len(context.arguments)
        deselected_count = 0
        for package, declarations in packages.items():
            tests = {name: declaration for name, declaration in declarations.items() if declaration.is_test}
            unreported = [declaration for name, declaration in tests.items() if (package, name) not in reported_tests]
            if package in failed_packages and not (patterns or suite_flags.keys() & {"run", "skip"}):
                run.incomplete_files += {declaration.file for declaration in unreported}  # A panic, or -failfast.
            elif patterns or not (is_suite_command or (package in started_packages and "TestMain" in declarations)):
                deselected_count += len(unreported)
        if deselected_count:
            filters.append(f"{deselected_count} of the test functions did not run")
        run.scope, run.filters, run.omits_deselected = "filtered" if filters else "full", filters or None, True

        for scenario in run.scenarios:
            declarations = packages.get(scenario.source_file, {})
            if declaration := declarations.get(_get_function_name(scenario)):
                scenario.source_file, scenario.source_line = declaration.file, declaration.line
            elif scenario.is_run_error and (files := sorted({entry.file for entry in declarations.values()})):
                # The run error applies to all of the package's files, and is cleared when they run.
                scenario.source_file = files[0]
                run.incomplete_files += files
        run.incomplete_files = sorted(set(run.incomplete_files))

    def build_suite_command(self, directory: Path) -> list[str]:
        return [*super().build_suite_command(directory), "./..."]

    def build_file_arguments(self, source_file: str, directory: Path) -> list[str]:
        """Go cannot select a file, so select the functions that it declares."""
        names = (match[1] for match in _FUNCTION.finditer((directory / source_file).read_text("utf-8", "replace")))
        return [f"-run=^({'|'.join(names)})$"]

    def build_single_test_arguments(self, scenario: Scenario, directory: Path) -> list[str]:
        # Go splits the pattern and the test's name at every slash, also within a subtest's own name.
        segments = "/".join((*scenario.suite_path, scenario.title)).split("/")
        return ["-run=" + "/".join(f"^{re.escape(segment)}$" for segment in segments)]


def _skip_directory_flag(command: Sequence[str], index: int) -> int:
    flag = re.match(r"--?C(=|$)", command[index]) if index < len(command) else None
    return index + (0 if not flag else 1 if flag[1] else 2)


def _parse_flags(arguments: Sequence[str]) -> dict[str, str]:
    """Return each flag's last value. The value of a boolean flag is meaningless."""
    flags = {}
    for argument, next_argument in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument.startswith("-"):
            name, has_value, value = argument.lstrip("-").removeprefix("test.").partition("=")
            flags[name] = value if has_value else next_argument
    return flags


def _find_go_index(launcher: Sequence[str]) -> int:
    return max(
        index for index, token in enumerate(launcher) if get_program_name(token) == "go" and launcher[index - 1] != "-C"
    )


def _get_go_directory(context: RunnerContext) -> Path:
    return context.working_directory / _parse_flags(context.launcher[_find_go_index(context.launcher) :]).get("C", "")


def _run_go(context: RunnerContext, *arguments: str) -> str | None:
    """Run `go` with the launcher's environment variables and directory. Return stdout, or None on failure."""
    index = _find_go_index(context.launcher)
    variables = dict(token.split("=", 1) for token in context.launcher[:index] if re.match(r"\w+=", token))
    try:
        process = subprocess.run(
            [context.launcher[index], *arguments],
            cwd=_get_go_directory(context),
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
    except OSError, subprocess.CalledProcessError:
        return None
    return os.fsdecode(process.stdout)


def _read_package(line: str, project_directory: Path) -> tuple[str, dict[str, _Declaration]]:
    """Return the import path in a line of `_PACKAGE_FORMAT`, and the functions of its test files."""
    import_path, directory, *names = line.split("\t")
    declarations = {}
    for path in (Path(directory).resolve() / name for name in names if name):
        code = _COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), path.read_text("utf-8", "replace"))
        file, line_number, offset = Path(os.path.relpath(path, project_directory.resolve())).as_posix(), 1, 0
        for match in _FUNCTION.finditer(code):
            line_number, offset = line_number + code.count("\n", offset, match.start()), match.start()
            is_test = match[2] == "T" and bool(re.match(r"Test(?![a-z])", match[1]))
            declarations[match[1]] = _Declaration(file, line_number, is_test)
    return import_path, declarations


def _get_function_name(scenario: Scenario) -> str:
    return (*scenario.suite_path, scenario.title)[0]
