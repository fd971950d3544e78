"""Maps the source file of a scenario, as its runner named it, to a path in the repository.

No match, or several, gives no path rather than a wrong one.
"""

import os
import posixpath
import re
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from sitegen.model.assemble import assemble_run
from sitegen.model.failure import Frame
from sitegen.model.ids import create_case_id
from sitegen.model.run import Run, Scenario
from sitegen.support.files import find_git_root, is_absolute_path
from sitegen.support.lists import group_by

_CLASS_FILE_SUFFIXES = (".java", ".kt", ".scala", ".groovy", ".cs", ".fs", ".vb", ".php", ".py")


class Location(NamedTuple):
    path: str
    """Relative to the repository root, or outside git to the working directory."""
    line: int | None


class RepositoryPaths:
    def __init__(self, directory: Path) -> None:
        """`directory` is the working directory. Nothing is read until a path is requested."""
        self.directory = directory
        self._find_file = cache(self._search_file)
        self._list_base_directories = cache(self._compute_base_directories)
        self._find_project_directory = cache(self._search_project_directory)
        self._get_go_tests = cache(self._read_go_tests)

    @cached_property
    def root(self) -> Path:
        return find_git_root(self.directory.resolve()) or self.directory.resolve()

    @cached_property
    def is_in_git(self) -> bool:
        return find_git_root(self.root) is not None

    @cached_property
    def _tracked_paths(self) -> list[str]:
        from sitegen.readers.project.git import list_tracked_files

        return list_tracked_files(self.root)

    @cached_property
    def _tracked_files(self) -> dict[str, list[str]]:
        """The tracked files by name, without the suffix."""
        return group_by(self._tracked_paths, _get_stem)

    def list_files(self) -> list[str]:
        return self._tracked_paths

    def get_prefix(self, directory: Path) -> str:
        """Return the path of `directory` from the root with a trailing slash, or "" for the root."""
        return "" if directory.resolve() == self.root else f"{self._to_relative(directory.resolve())}/"

    def to_repository_path(self, path: str) -> str:
        """Return the repository path of `path`, which a person wrote relative to the root or the working directory."""
        project_path = self.get_prefix(self.directory) + path
        is_at_root = os.path.exists(self.root / path) or path.startswith(self.get_prefix(self.directory))
        return path if is_at_root else project_path

    def locate_measured_file(self, path: str, coverage_directory: Path) -> str | None:
        """Return the repository path of `path` in a coverage file, which may have been written on another machine."""
        path = posixpath.normpath(path.replace("\\", "/"))
        if "node_modules/" in path or "\0" in path:
            return None
        if not is_absolute_path(path):
            directory = self._find_go_package(posixpath.dirname(path)) if path.endswith(".go") else None
            return (
                self._to_relative(directory / posixpath.basename(path))
                if directory
                else self._find_file(path, coverage_directory)
            )
        if (file := Path(os.path.realpath(path))).is_relative_to(self.root):
            return self._to_relative(file) if os.path.isfile(file) else None
        parts = path.split("/")[1:][-30:]
        for suffix in ("/".join(parts[index:]) for index in range(len(parts))):
            if base := self.find_base_directory(suffix, coverage_directory):
                return self._to_relative(base / suffix)
        return None

    def _compute_base_directories(self, result_directory: Path | None) -> list[Path]:
        """Return the directories that a runner's paths may be relative to, nearest to `result_directory` first."""
        start = (result_directory or self.directory).resolve()
        ancestors = [parent for parent in (start, *start.parents) if parent.is_relative_to(self.root)]
        # The working directory precedes its own ancestors.
        working_directory = self.directory.resolve()
        nearer = [parent for parent in ancestors if not working_directory.is_relative_to(parent)]
        return list(dict.fromkeys([*nearer, working_directory, *ancestors]))

    def find_base_directory(self, path: str, result_directory: Path | None) -> Path | None:
        """Return the directory from which `path` leads to a file in the repository."""
        for base in () if is_absolute_path(path) else self._list_base_directories(result_directory):
            if os.path.isfile(file := Path(os.path.normpath(base / path))) and file.is_relative_to(self.root):
                return base
        return None

    def _to_relative(self, file: Path) -> str:
        return Path(os.path.relpath(file, self.root)).as_posix()

    def _search_file(self, path: str, result_directory: Path | None) -> str | None:
        if base := self.find_base_directory(path, result_directory):
            return self._to_relative(base / path)
        if posixpath.splitext(path)[1]:
            candidates = [
                file for file in self._tracked_files.get(_get_stem(path), ()) if f"/{file}".endswith(f"/{path}")
            ]
        else:  # A class name. A .NET directory may have several parts of the namespace, as in Shop.Tests/.
            class_path = path.partition("$")[0]
            candidates = [
                file
                for file in self._tracked_files.get(_get_stem(class_path), ())
                if file.endswith(_CLASS_FILE_SUFFIXES)
                and f"/{posixpath.splitext(file)[0]}".replace(".", "/").endswith(f"/{class_path}")
            ]
        for base in self._list_base_directories(result_directory) if candidates else ():
            if nearest := [file for file in candidates if (self.root / file).is_relative_to(base)]:
                candidates = nearest
                break
        return candidates[0] if len(candidates) == 1 else None

    @cached_property
    def _go_modules(self) -> dict[str, Path]:
        """The directory of each tracked Go module, by module path."""
        files = (self.root / file for file in self._tracked_files.get("go", ()) if file.endswith("go.mod"))
        matches = ((re.search(r'(?m)^module\s+"?([^\s"]+)', _read_source(file)), file) for file in files)
        return {match[1]: file.parent for match, file in matches if match}

    def _find_go_package(self, package: str) -> Path | None:
        modules = [module for module in self._go_modules if f"{package}/".startswith(f"{module}/")]
        module = max(modules, key=len, default="")
        return self._go_modules[module] / package[len(module) + 1 :] if module and ".." not in package else None

    def _read_go_tests(self, package: str) -> dict[str, Location]:
        if not (directory := self._find_go_package(package)):
            return {}
        return {
            match[1]: Location(self._to_relative(file), line_number)
            for file in sorted(directory.glob("*_test.go"))
            for line_number, line in enumerate(_read_source(file).split("\n"), 1)
            if (match := re.match(r"func (\w+)\(", line))
        }

    def locate_test(self, scenario: Scenario) -> Location | None:
        if path := self._find_file(scenario.source_file, scenario.result_directory):
            return Location(path, scenario.source_line)
        function_name = (*scenario.suite_path, scenario.title)[0].partition("/")[0]
        return self._get_go_tests(scenario.source_file).get(function_name)

    def locate_file(self, path: str, scenario: Scenario, function: str = "") -> str | None:
        """Return the repository path of `path`, which a stack frame or a `covers` entry of `scenario` names.

        `function` is the frame's function. In Java it has the package, which `path` lacks.
        """
        test = self.locate_test(scenario)
        if test and (f"/{test.path}".endswith("/" + path.removeprefix("…/")) or path.endswith(f"/{test.path}")):
            return test.path
        if path.startswith(("…", "~", "/")) or ":" in path:
            return None
        if "/" not in path and path.endswith(".go"):
            return self._find_file(posixpath.join(posixpath.dirname(test.path), path), self.root) if test else None
        if "/" not in path and function.count(".") > 1 and path.endswith(_CLASS_FILE_SUFFIXES[:4]):
            path = "/".join([*function.split(".")[:-2], path])
        return self._find_file(path, self.get_project_directory(scenario))

    def get_project_directory(self, scenario: Scenario) -> Path:
        """Return the directory that the paths of `scenario` are relative to."""
        return self._find_project_directory(scenario.source_file, scenario.result_directory)

    def _search_project_directory(self, source_file: str, result_directory: Path | None) -> Path:
        bases = self._list_base_directories(result_directory)
        path = self._find_file(source_file, result_directory)
        return next(
            (base for base in bases if path and (self.root / path).is_relative_to(base)), self.directory.resolve()
        )


def guess_frame_path(frame: Frame, scenario: Scenario) -> str | None:
    """Return the path of `frame` relative to the project, from the names alone. Use it where the files are absent."""
    file, test_file = frame.file, scenario.source_file
    if "." in test_file and (
        f"/{file}".endswith(f"/{test_file}") or f"/{test_file}".endswith("/" + file.removeprefix("…/"))
    ):
        return test_file
    if file.startswith(("…", "~", "/", "../")) or ":" in file or file.endswith((".java", ".kt")):
        return None
    if "/" not in file and file.endswith(".go"):
        return posixpath.join(posixpath.dirname(test_file), file) if test_file.endswith(".go") else None
    return file


def _get_stem(path: str) -> str:
    return posixpath.splitext(path.rpartition("/")[2])[0]


def _read_source(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""


def separate_projects(shards: dict[str, Run]) -> dict[str, Run]:
    """Prefix each source file with its project's directory, in the runs that use one name for different files.

    Two services of a monorepo may both have tests/test_api.py. They are not two environments of the same tests.
    """
    runs = {key: run for key, run in shards.items() if run.read_from and not run.leg}
    if len({run.read_from and run.read_from.parent for run in runs.values()}) < 2:
        return shards
    repository = RepositoryPaths(Path())

    def find_base(key: str, source_file: str) -> Path | None:
        return repository.find_base_directory(source_file, (runs[key].read_from or Path()).parent)

    usages = ((key, feature.source_file) for key, run in runs.items() for feature in run.features)
    colliding_keys = {
        key
        for group in group_by(usages, lambda usage: usage[1]).values()
        if len(group) > 1 and len({find_base(*usage) for usage in group} - {None}) > 1
        for key, _ in group
    }
    separated_shards = dict(shards)
    for key in colliding_keys:
        run = runs[key]
        names = {feature.source_file for feature in run.features} | {*run.incomplete_files, *run.covered_files}
        paths = {
            name: Path(os.path.relpath(base / name)).as_posix() if (base := find_base(key, name)) else name
            for name in names
        }
        scenarios = [
            replace(
                scenario,
                source_file=paths[scenario.source_file],
                case_id=create_case_id(paths[scenario.source_file], scenario.title),
            )
            for scenario in sorted(run.scenarios, key=lambda scenario: scenario.order)
        ]
        renamed_run = replace(
            run,
            incomplete_files=[paths[name] for name in run.incomplete_files],
            covered_files=[paths[name] for name in run.covered_files],
            declarations={
                paths.get(name, name): value | {"sourceFile": paths.get(name, name)}
                for name, value in run.declarations.items()
            },
        )
        separated_shards[key] = assemble_run(renamed_run, scenarios)
    return separated_shards
