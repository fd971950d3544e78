"""Runs a project's test subset under `sitegen run`."""

import resource
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from commands import SITEGEN_COMMAND
from workspace import Workspace

# A CPU limit stops an infinite loop after the same work on a busy machine as on an idle one.
_CPU_LIMIT_SECONDS = {"python": 25, "javascript": 6}
_TIMEOUT_SECONDS = 90
# Without --config-file, a project that has no pytest section gets the rootdir and settings of a parent directory.
PYTEST_ARGUMENTS = ("-m", "pytest", "-q", "--config-file=pyproject.toml")


@dataclass(frozen=True)
class SuiteResult:
    exit_code: int
    test_count: int
    failed_tests: frozenset[str]


def list_test_paths(workspace: Workspace) -> list[str]:
    project, root = workspace.project, workspace.base_repository
    paths = {path.relative_to(root).as_posix() for pattern in project.test_globs for path in root.glob(pattern)}
    return sorted(paths - set(project.excluded_tests))


def _build_run_arguments(workspace: Workspace) -> list[str]:
    if workspace.project.language == "javascript":
        reporter = ["--test-reporter=junit", "--test-reporter-destination=../junit.xml"]
        return ["--covers", "--", "node", "--test", "--test-isolation=none", *reporter, *list_test_paths(workspace)]
    # ../site-packages exists only in the cases that change a dependency.
    settings = ["pythonpath=../site-packages", "faulthandler_timeout=3", "faulthandler_exit_on_timeout=true"]
    options = ["--tb=short", "--junitxml=../junit.xml", *(f"--override-ini={setting}" for setting in settings)]
    return ["--covers", "--", str(workspace.python), *PYTEST_ARGUMENTS, *options, *list_test_paths(workspace)]


def _list_tests(element: ElementTree.Element, prefix: str = "") -> list[tuple[str, bool]]:
    """Return the qualified name of each test under `element`, and whether it failed."""
    name = f"{prefix}/{element.get('classname', '')}/{element.get('name', '')}"
    if element.tag == "testcase":
        return [(name, any(child.tag in ("failure", "error") for child in element))]
    return [test for child in element for test in _list_tests(child, name)]


def record_suite(workspace: Workspace, case_directory: Path) -> SuiteResult | None:
    """Write run.json and junit.xml to `case_directory`. Return None if the run timed out or crashed."""
    repository, cpu_limit = case_directory / "repository", _CPU_LIMIT_SECONDS[workspace.project.language]
    with (
        (case_directory / "output.log").open("wb") as log,
        subprocess.Popen(
            [*SITEGEN_COMMAND, "run", *_build_run_arguments(workspace)],
            cwd=repository,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (cpu_limit, cpu_limit)),
        ) as process,
    ):
        try:
            exit_code = process.wait(_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            process.terminate()
            return None
    try:
        tests = _list_tests(ElementTree.parse(case_directory / "junit.xml").getroot())
        shutil.copy(repository / ".executable-stories/raw-run.json", case_directory / "run.json")
    except FileNotFoundError, ElementTree.ParseError:
        return None
    return SuiteResult(exit_code, len(tests), frozenset(name for name, has_failed in tests if has_failed))
