"""Renders a page as a Jinja template in a sandbox, as mkdocs-macros does. No Python of the project is run."""

import difflib
import traceback
from functools import cache
from typing import Any

from jinja2 import ChainableUndefined, TemplateSyntaxError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from sitegen.config.file import Config
from sitegen.site.syntax.source_text import SourceText

MAX_OUTPUT_LENGTH = 2_000_000
_FALSE_TEXTS = ("false", "no", "off", "null", "~")


class _Undefined(ChainableUndefined):
    """An unknown macro renders as nothing, so that the rest of its page is still rendered."""

    def __call__(self, *arguments: object, **keywords: object) -> _Undefined:  # type: ignore[override]
        return self


@cache
def _get_environment(delimiters: tuple[tuple[str, str], ...]) -> ImmutableSandboxedEnvironment:
    options: dict[str, Any] = {f"{name}_string": text for name, text in delimiters}
    return ImmutableSandboxedEnvironment(undefined=_Undefined, keep_trailing_newline=True, **options)


def _convert_booleans(value: Any) -> Any:
    """Front matter has only strings, and "false" would be true in a condition."""
    if isinstance(value, dict):
        return {key: _convert_booleans(item) for key, item in value.items()}
    return False if isinstance(value, str) and value.lower() in _FALSE_TEXTS else value


def _create_variables(config: Config, front_matter: dict[str, Any]) -> dict[str, Any]:
    settings = {"site_name": config.title, "site_description": config.description, "site_url": config.url}
    settings["repo_url"] = config.source_url.partition("/blob/")[0]
    page_values: dict[str, Any] = _convert_booleans(front_matter)
    page = {"title": front_matter.get("title", ""), "meta": page_values}
    return {
        **config.extra,
        "extra": config.extra,
        "config": {**settings, "extra": config.extra},
        "page": page,
    } | page_values


def _resolve_name(node: nodes.Node, variables: dict[str, Any]) -> tuple[str, Any]:
    """Return the dotted name in `node` and its value, which is None if it is unknown or not a plain name."""
    if isinstance(node, nodes.Getattr):
        name, parent = _resolve_name(node.node, variables)
        is_missing = isinstance(parent, dict) and node.attr not in parent and not hasattr(parent, node.attr)
        return f"{name}.{node.attr}", _Undefined() if is_missing else (parent if isinstance(parent, dict) else {}).get(
            node.attr
        )
    return (node.name, variables.get(node.name)) if isinstance(node, nodes.Name) else ("", None)


def _find_unknown_names(template: nodes.Template, variables: dict[str, Any]) -> list[tuple[int, str]]:
    """Return each use of an unknown name, unless the template tests whether it is defined or gives a default."""
    guards = template.find_all((nodes.Test, nodes.Filter))
    guarded_names = {
        _resolve_name(guard.node, variables)[0]
        for guard in guards
        if guard.node and guard.name in ("defined", "undefined", "default", "d")
    }
    variables = dict.fromkeys(meta.find_undeclared_variables(template), _Undefined()) | variables
    return [
        (node.lineno, name)
        for node in template.find_all((nodes.Name, nodes.Getattr))
        for name, value in [_resolve_name(node, variables)]
        if isinstance(value, _Undefined) and name not in guarded_names
    ]


def _render_template(source: str, variables: dict[str, Any], config: Config, warnings: list[tuple[int, str]]) -> str:
    environment = _get_environment(tuple(config.macro_delimiters.items()))
    template = environment.parse(source)
    for line, name in dict.fromkeys(_find_unknown_names(template, variables)):
        hint = "Set it under [extra] in the config. A macro that is written in Python is not run."
        warnings.append((line, f'"{name}" is not defined, so it is left empty. {hint}'))
    chunks, length = [], 0
    for chunk in environment.from_string(template).generate(variables):
        chunks.append(chunk)
        if (length := length + len(chunk)) > MAX_OUTPUT_LENGTH:
            raise ValueError(f"the result is longer than {MAX_OUTPUT_LENGTH:,} characters")
    return "".join(chunks)


def _get_error_line(error: Exception) -> int:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == "<template>"]
    return error.lineno if isinstance(error, TemplateSyntaxError) else lines[-1] if lines else 1


def render_macros(text: SourceText, config: Config, front_matter: dict[str, Any]) -> None:
    """Render `text`, and the title and description in `front_matter`."""
    variables, source = _create_variables(config, front_matter), text.join_lines()
    if not variables.get("render_macros", config.macros != "opt-in") or variables.get("ignore_macros"):
        return
    try:
        for key in ("title", "description"):
            if isinstance(value := front_matter.get(key), str):
                front_matter[key] = _render_template(value, variables, config, text.warnings)
        new_lines = _render_template(source, variables, config, text.warnings).split("\n")
    except Exception as error:  # A template can raise any error. Its raw text may have parts that a condition hides.
        line, reason = (
            _get_error_line(error),
            str(error).rstrip(".").replace("no loader for this environment specified", "use --8<-- to include a file"),
        )
        hint = "Fix it, or put literal braces within {% raw %}."
        text.warnings.append((line, f"the page is left empty, since its macros fail: {reason}. {hint}"))
        text.lines = [(line, "")]
        return
    matcher = difflib.SequenceMatcher(None, source.split("\n"), new_lines)
    text.lines = [
        (text.lines[max(0, min(old_start + offset, old_end - 1))][0], line)
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        for offset, line in enumerate(new_lines[new_start:new_end])
    ]
