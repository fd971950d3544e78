"""A module, class, function or attribute as Markdown."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from textwrap import indent
from typing import Any

import griffe

from sitegen.formats.markdown_syntax import format_code
from sitegen.readers.sanitization.sanitizer import Sanitizer, TextKind
from sitegen.site.api_reference.docstrings import format_code_block, format_docstring
from sitegen.site.api_reference.members import ApiObject, select_members
from sitegen.site.api_reference.options import ApiOptions
from sitegen.site.syntax.source_text import SourceText

MAX_SIGNATURE_WIDTH, MAX_VALUE_LENGTH = 80, 1000
_STAR_PREFIXES = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


def _format_parameters(function: Any) -> list[str]:
    parameters, texts = list(function.parameters), list[str]()
    if function.parent.is_class and "staticmethod" not in function.labels and parameters:
        parameters = parameters[parameters[0].kind not in (*_STAR_PREFIXES, griffe.ParameterKind.keyword_only) :]
    for parameter, following in zip(parameters, [*parameters[1:], None], strict=False):
        if parameter.kind is griffe.ParameterKind.keyword_only and not any(text[0] == "*" for text in texts):
            texts.append("*")
        text = _STAR_PREFIXES.get(parameter.kind, "") + parameter.name
        text += f": {parameter.annotation}" if parameter.annotation else ""
        has_default = parameter.default is not None and parameter.kind not in _STAR_PREFIXES
        texts.append(text + (f"{' = ' if parameter.annotation else '='}{parameter.default}" if has_default else ""))
        if (
            parameter.kind is griffe.ParameterKind.positional_only
            and getattr(following, "kind", None) is not parameter.kind
        ):
            texts.append("/")
    return texts


def _format_call(prefix: str, function: Any, suffix: str) -> str:
    parameters = _format_parameters(function)
    line = f"{prefix}({', '.join(parameters)}){suffix}"
    wrapped = "".join(f"    {parameter},\n" for parameter in parameters)
    return line if len(line) <= MAX_SIGNATURE_WIDTH or not parameters else f"{prefix}(\n{wrapped}){suffix}"


def _format_function(function: Any, name: str) -> str:
    decorators = (
        f"@{label}\n" for label in ("classmethod", "staticmethod", "abstractmethod") if label in function.labels
    )
    prefix = f"{'async ' if 'async' in function.labels else ''}def {name}"
    return "".join(decorators) + _format_call(prefix, function, f" -> {function.returns}" if function.returns else "")


class ObjectWriter:
    def __init__(self, options: ApiOptions, text: SourceText, project_directory: Path, sanitizer: Sanitizer) -> None:
        self._options, self._text, self._project_directory = options, text, project_directory
        self._sanitizer = sanitizer

    def write_root(self, root: ApiObject) -> list[str]:
        """Return the Markdown blocks of `root` and its members."""
        return list(filter(None, self._write_object(root, self._options.heading_level, depth=0)))

    def _format_code(self, code: str, title: str = "") -> str:
        """Mask only string literals, since an annotation such as `password: str` is not a secret."""
        masked_lines = (
            self._sanitizer.sanitize_text(line, TextKind.DOC) if re.search("[\"']", line) else line
            for line in code.split("\n")
        )
        return format_code_block("\n".join(masked_lines), title=title)

    def _get_merged_constructor(self, item: ApiObject) -> Any:
        constructor = item.is_class and self._options.merge_init_into_class and item.all_members.get("__init__")
        return constructor if constructor and constructor.is_function else None

    def _format_signature(self, item: Any) -> str:
        if item.is_function:
            return "\n".join(_format_function(function, item.name) for function in item.overloads or [item])
        if item.is_class:
            bases = ", ".join(map(str, item.bases)) if self._options.show_bases else ""
            declaration = f"class {item.name}{bases and f'({bases})'}"
            constructor = self._get_merged_constructor(item)
            return f"{declaration}\n\n{_format_call(item.name, constructor, '')}" if constructor else declaration
        annotation = getattr(item, "annotation", None)
        value = str(item.value or "")[:MAX_VALUE_LENGTH] if self._options.show_attribute_values else ""
        prefix = "type " if item.is_type_alias else "@property\n" if "property" in item.labels else ""
        return f"{prefix}{item.name}{f': {annotation}' if annotation else ''}{value and f' = {value}'}"

    def _format_heading(self, item: ApiObject, level: int, depth: int) -> str:
        options = self._options
        is_full = (options.show_root_full_path, options.show_root_members_full_path, False)[min(depth, 2)]
        title = format_code(item.path if is_full or (depth and options.show_object_full_path) else item.name)
        anchor = item.path.replace("_", "\\_")
        return f"{'#' * min(level, 6)} {(not depth and options.heading) or title} {{#{anchor} .api}}"

    def _register_names(self, item: ApiObject) -> None:
        is_method = item.is_function and item.parent and item.parent.is_class
        role = "method" if is_method else "attribute" if item.is_type_alias else item.kind.value
        self._text.api_roles[item.path] = role
        for name in (item.canonical_path, *item.aliases):
            self._text.aliases.setdefault(name, item.path)

    def _write_source(self, item: Any) -> Iterator[str]:
        if not (
            item.lineno and isinstance(item.filepath, Path) and item.filepath.is_relative_to(self._project_directory)
        ):
            return
        path = item.filepath.relative_to(self._project_directory).as_posix()
        if item.is_function:
            yield f'<ExecutedBy file="{escape(path)}" lines="{item.lineno}-{item.endlineno}" />'
        if self._options.show_source and item.source:
            yield f'??? quote "Source in {format_code(path)}"\n\n{indent(self._format_code(item.source), "    ")}'

    def _write_object(self, item: ApiObject, level: int, depth: int) -> Iterator[str]:
        self._register_names(item)
        has_heading = bool(depth or self._options.show_root_heading)
        yield self._format_heading(item, level, depth) if has_heading else f'<div id="{item.path}"></div>'
        if self._options.show_signature and not item.is_module and (has_heading or item.is_function):
            signature = self._format_signature(item)
            yield self._format_code(signature) if signature != item.name else ""
        constructor = self._get_merged_constructor(item)
        for docstring in filter(None, (item.docstring, constructor and constructor.docstring)):
            yield from format_docstring(docstring, self._options, item.path, level)
        if not item.is_module and not item.is_attribute:
            yield from self._write_source(constructor or item)
        if (item.is_module or item.is_class) and depth < 10:
            for member in select_members(item, self._options, is_root=not depth):
                yield from self._write_object(member, level + has_heading, depth + 1)
