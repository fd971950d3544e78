"""Detects from a project's files how to set up and run its tests in CI."""

import json
import re
import shlex
import tomllib
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import NamedTuple

from sitegen.runners.registry import parse_invocation, read_package_scripts
from sitegen.support.files import find_git_root, read_json, read_text


class Toolchain(NamedTuple):
    steps: list[str]
    """Workflow steps, as YAML."""
    command: str
    results: str = ""
    """The result path or glob, if `sitegen run` does not support the runner."""


def _find_test_dependency_group(manifest: str, table: str) -> str:
    """Return the name of the test dependency group in `table` of the pyproject.toml text `manifest`, or ""."""
    with suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
        groups = reduce(getitem, table.split("."), tomllib.loads(manifest))
        return next((name for name in ("test", "tests", "testing", "dev") if name in groups), "")
    return ""


def _find_version_file(project_directory: Path, names: tuple[str, ...]) -> Path | None:
    """Return the nearest of `names` in `project_directory` or its parents within the repository."""
    repository = find_git_root(project_directory) or project_directory
    directories = (
        parent for parent in (project_directory, *project_directory.parents) if parent.is_relative_to(repository)
    )
    return next((file for parent in directories for name in names if (file := parent / name).is_file()), None)


def _create_setup_step(tool: str, version_file: Path | None, default_version: str = "") -> str:
    """Return the step that installs `tool`, in the version that `version_file` names or else in `default_version`."""
    if version_file:
        path = version_file.relative_to(find_git_root(version_file.parent) or version_file.parent).as_posix()
        setting = f"{tool}-version-file: {json.dumps(path)}"
    else:
        setting = f"{tool}-version: {json.dumps(default_version)}"
    return f"uses: actions/setup-{tool}@v7\n  with:\n    {setting}"


def _create_python_toolchain(project_directory: Path, pytest_arguments: str) -> Toolchain:
    if (project_directory / "uv.lock").exists():
        return Toolchain(["run: pipx install uv"], f"uv run --with coverage pytest{pytest_arguments}")
    pip_arguments = [f"-r {shlex.quote(file.name)}" for file in sorted(project_directory.glob("requirements*.txt"))]
    manifest = (
        read_text(project_directory / "pyproject.toml") if (project_directory / "pyproject.toml").is_file() else ""
    )
    if "[project]" in manifest or "[build-system]" in manifest or (project_directory / "setup.py").exists():
        extra = _find_test_dependency_group(manifest, "project.optional-dependencies")
        pip_arguments.append(f"-e '.[{extra}]'" if extra else "-e .")
    if group := _find_test_dependency_group(manifest, "dependency-groups"):
        pip_arguments.append(f"--group {group}")
    manifest_file = project_directory / "pyproject.toml" if re.search(r"(?m)^requires-python", manifest) else None
    version_file = _find_version_file(project_directory, (".python-version",)) or manifest_file
    setup_step = _create_setup_step("python", version_file, "3.x")
    return Toolchain(
        [setup_step, f"run: pip install {' '.join([*pip_arguments, 'pytest', 'coverage'])}"],
        f"python -m pytest{pytest_arguments}",
    )


def _get_package_manager_package(name: str, declaration: str) -> str:
    """Return the npm package of the package manager `name`, in the version of the `packageManager` `declaration`."""
    if not (version := re.match(rf"{name}@((\d+)[\w.-]*)", declaration)):
        return name
    return f"{'@yarnpkg/cli-dist' if name == 'yarn' and version[2] != '1' else name}@{version[1]}"


def _create_node_toolchain(project_directory: Path) -> Toolchain:
    install_command = "npm ci" if (project_directory / "package-lock.json").exists() else "npm install"
    package_manager = (
        "pnpm"
        if (project_directory / "pnpm-lock.yaml").exists()
        else "yarn"
        if (project_directory / "yarn.lock").exists()
        else "npm"
    )
    manifest_file = project_directory / "package.json"
    manifest = read_json(manifest_file)
    has_engine = any(isinstance(manifest.get(key), dict) and "node" in manifest[key] for key in ("engines", "volta"))
    version_file = _find_version_file(project_directory, (".nvmrc", ".node-version"))
    steps = [_create_setup_step("node", version_file or (manifest_file if has_engine else None), "lts/*")]
    if package_manager != "npm":
        package = _get_package_manager_package(package_manager, str(manifest.get("packageManager")))
        install_command = f"npm install --global {package} && {package_manager} install"
    steps.append(f"run: {install_command}")
    detected = parse_invocation(["npm", "test"], project_directory)
    if detected and detected.runner.name == "playwright":
        steps.append("run: npx playwright install --with-deps")
    if str(read_package_scripts(project_directory).get("test")).startswith("mocha"):
        reporter_arguments = "--reporter json --reporter-option output=mocha.json"
        return Toolchain(
            steps,
            f"{package_manager} test {'-- ' if package_manager == 'npm' else ''}{reporter_arguments}",
            "mocha.json",
        )
    return Toolchain(steps, f"{package_manager} test")


def detect_toolchain(project_directory: Path, results_path: str) -> Toolchain | None:
    """Return the toolchain for `project_directory`, or None. `results_path` is the user's result file, or ""."""

    def has_files(*patterns: str) -> bool:
        return any(any(project_directory.glob(pattern)) for pattern in patterns)

    java_setup_step = "uses: actions/setup-java@v6\n  with:\n    distribution: temurin\n    java-version: 21"
    if has_files("go.mod"):
        return Toolchain([_create_setup_step("go", project_directory / "go.mod")], "go test ./...")
    if has_files("pom.xml"):
        return Toolchain([java_setup_step], "mvn --batch-mode test", "**/target/surefire-reports/TEST-*.xml")
    if has_files("gradlew"):
        return Toolchain([java_setup_step], "./gradlew test --continue", "**/build/test-results/**/TEST-*.xml")
    if has_files("*.sln", "*.slnx", "*.csproj"):
        return Toolchain([], "dotnet test --logger trx", "**/TestResults/*.trx")
    if has_files(".rspec"):
        ruby_setup_step = "uses: ruby/setup-ruby@v1\n  with:\n    bundler-cache: true"
        return Toolchain(
            [ruby_setup_step], "bundle exec rspec --format progress --format json --out rspec.json", "rspec.json"
        )
    has_python_tests = has_files("pytest.ini", "conftest.py", "test_*.py", "test*/**/test_*.py")
    if "test" in read_package_scripts(project_directory) and not has_python_tests:
        return _create_node_toolchain(project_directory)
    if has_python_tests or has_files("pyproject.toml", "requirements*.txt", "setup.py"):
        is_junit = results_path.endswith(".xml") and "*" not in results_path
        return _create_python_toolchain(
            project_directory, f" --junitxml={shlex.quote(results_path)}" if is_junit else ""
        )
    return None
