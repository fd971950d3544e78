"""Expands mkdocstrings' `::: package.module` to Markdown. griffe parses the source, and imports none of it."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from textwrap import dedent

import griffe
import yaml

from sitegen.config.file import Config
from sitegen.readers.sanitization.sanitizer import Sanitizer
from sitegen.site.api_reference.objects import ObjectWriter
from sitegen.site.api_reference.options import parse_options
from sitegen.site.syntax.blocks import CONTAINER_KINDS
from sitegen.site.syntax.source_text import SourceText, iter_is_code
from sitegen.support.errors import SitegenError

_DIRECTIVE = re.compile(r"( *)(#{1,6} *)?::: +([A-Za-z_][\w.]*) *")


@contextmanager
def _report_dropped_lines(text: SourceText, line: int) -> Iterator[None]:
    """griffe logs each line of a docstring that it drops. Its other remarks concern style, and are silenced."""

    def handle_record(record: logging.LogRecord) -> bool:
        if match := re.search(r"Failed to (?:get|parse) .* from '(.*)'", record.getMessage()):
            text.warnings.append((line, f'the line "{match[1]}" of a docstring is malformed, so it is not shown.'))
        return False

    (logger := logging.getLogger("griffe")).addFilter(handle_record)
    try:
        yield
    finally:
        logger.removeFilter(handle_record)


class ApiExpander:
    def __init__(self, config: Config, project_directory: Path, sanitizer: Sanitizer) -> None:
        self._config, self._project_directory, self._sanitizer = config, project_directory, sanitizer
        self._files_by_package: dict[str, list[Path]] = {}

    @cached_property
    def _loader(self) -> griffe.GriffeLoader:
        paths = (
            [(self._config.directory / path).resolve() for path in self._config.api.paths] if self._config.api else []
        )
        if not paths or not all(path.is_relative_to(self._project_directory) for path in paths):
            raise SitegenError(f"{self._config.file}: `api.paths` should name directories within the repository.")
        return griffe.GriffeLoader(search_paths=paths, allow_inspection=False)

    def _load_package(self, package: str) -> None:
        if package not in self._files_by_package:
            known_files = set(self._loader.lines_collection.keys())
            self._loader.load(package, try_relative_path=False)
            self._files_by_package[package] = sorted(self._loader.lines_collection.keys() - known_files)
            self._loader.resolve_aliases(implicit=False, external=None)

    def _write_block(self, name: str, settings_text: str, heading_level: int, text: SourceText, line: int) -> list[str]:
        try:
            settings = yaml.safe_load(settings_text) or {}
            if not isinstance(settings, dict) or settings.get("handler", "python") != "python":
                raise ValueError("only the Python handler is supported")
            values = (self._config.api.options if self._config.api else {}) | (settings.get("options") or {})
            options = parse_options(values | ({"heading_level": heading_level} if heading_level else {}))
        except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
            text.warnings.append((line, f"the options of {name} are not valid: {str(error).splitlines()[0]}."))
            return []
        if options.extensions:
            text.warnings.append((line, f"the griffe extensions of {name} are not run. Remove that option."))
        try:
            self._load_package(package := name.partition(".")[0])
            text.files = list(dict.fromkeys(text.files + self._files_by_package[package]))
            writer = ObjectWriter(options, text, self._project_directory, self._sanitizer)
            return writer.write_root(self._loader.modules_collection[name])
        except (ImportError, KeyError, griffe.GriffeError) as error:
            reason = "cannot be parsed" if isinstance(error, griffe.LoadingError) else "is not found"
            text.warnings.append(
                (line, f"the source of {name} {reason}. Check the name, and `api.paths` in the config.")
            )
            return []

    def expand_blocks(self, text: SourceText) -> None:
        lines, text.lines, index = text.lines, [], 0
        is_code = list(iter_is_code(line for _, line in lines))
        while index < len(lines):
            (number, line), is_directive = lines[index], not is_code[index]
            index += 1
            if not (match := is_directive and _DIRECTIVE.fullmatch(line)) or match[3] in CONTAINER_KINDS:
                text.lines.append((number, line))
                continue
            start = index
            while index < len(lines) and (lines[index][1].startswith(f"{match[1]}  ") or not lines[index][1].strip()):
                index += 1
            settings_text = dedent("\n".join(line for _, line in lines[start:index]))
            with _report_dropped_lines(text, number):
                block = self._write_block(match[3], settings_text, (match[2] or "").count("#"), text, number)
            text.lines += ((number, match[1] + line) for line in "\n\n".join(["", *block, ""]).split("\n"))
