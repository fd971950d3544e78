"""A parsed docstring as Markdown."""

import re
from collections.abc import Iterator
from textwrap import indent
from typing import Any

import griffe

from sitegen.formats.markdown_syntax import format_code
from sitegen.site.api_reference.options import ApiOptions
from sitegen.site.syntax.references import NAME_PATTERN, OPTIONAL_PREFIX
from sitegen.site.syntax.source_text import iter_is_code
from sitegen.support.text import join_nonempty

_SPHINX_ROLE = re.compile(r"(?::py)?:(?:class|func|meth|attr|mod|data|exc|obj|const):`([~!]?)\.?([\w.]+)(?:\(\))?`")
_SECTION_KINDS_BY_OPTION = {"description": "text", "other_parameters": "other parameters"}


def format_code_block(code: str, language: str = "python", title: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{fence}{language}{title and f' title="{title}"'}\n{code}\n{fence}"


def _format_type(annotation: str | griffe.Expr | None) -> str:
    """Link to the first type in `annotation` that is not from the standard library's typing modules."""
    if annotation is None:
        return ""
    parts = annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else ()
    paths = [part.canonical_path for part in parts if isinstance(part, griffe.ExprName)]
    targets = [path for path in paths if "." in path and not path.startswith(("typing.", "collections."))]
    code = format_code(str(annotation))
    return f"[{code}][{OPTIONAL_PREFIX}{targets[0]}]" if targets and re.fullmatch(NAME_PATTERN, targets[0]) else code


def _convert_text(text: str, heading_level: int, anchor: str = "") -> str:
    """Put the headings of `text` below `heading_level`, and convert Sphinx's roles and bare doctests."""

    def convert_role(match: re.Match[str]) -> str:
        return f"[`{match[2].rpartition('.')[2] if match[1] == '~' else match[2]}`][{OPTIONAL_PREFIX}{match[2]}]"

    def convert_heading(match: re.Match[str]) -> str:
        slug = "-".join(re.sub(r"[^\w\s-]", "", match[2].lower()).split())
        attributes = f" {{#{anchor}--{slug}}}".replace("_", "\\_") if anchor and not match[2].endswith("}") else ""
        return f"{'#' * min(6, len(match[1]) + heading_level)} {match[2]}{attributes}"

    lines, source_lines, is_in_doctest = [], text.split("\n"), False
    for line, is_code in zip(source_lines, iter_is_code(source_lines), strict=True):
        if not is_code and (not line.strip() if is_in_doctest else line.startswith(">>> ")):
            lines.append("```" if is_in_doctest else "```pycon")
            is_in_doctest = not is_in_doctest
        if not (is_code or is_in_doctest):
            line = re.sub(r"^(#{1,6}) +(.+)", convert_heading, line)
            line = _SPHINX_ROLE.sub(convert_role, line)
        lines.append(line)
    return "\n".join([*lines, "```"] if is_in_doctest else lines)


def _format_item(item: Any, anchor: str) -> str:
    name, default = getattr(item, "name", ""), getattr(item, "default", None)
    details = join_nonempty(
        ", ", _format_type(item.annotation), f"default {format_code(str(default))}" if default else ""
    )
    label = f"**{format_code(name)}**{details and f' ({details})'}" if name else details
    anchor_tag = f'<span id="{anchor}({name.lstrip("*")})"></span>' if anchor else ""
    return "- " + anchor_tag + indent(join_nonempty(": ", label, _convert_text(item.description, 6)), "  ").lstrip()


def _format_section(section: Any, anchor: str, heading_level: int, options: ApiOptions) -> Iterator[str]:
    kind = section.kind.value
    if kind == "text":
        yield _convert_text(section.value, heading_level, anchor)
    elif kind in ("admonition", "deprecated"):
        css_kind = re.sub(r"[^\w-]", "", section.value.kind) if kind == "admonition" else "warning"
        title = section.title or (
            f"Deprecated since {section.value.version}" if kind == "deprecated" else css_kind.title()
        )
        yield f'!!! {css_kind or "note"} "{title}"\n\n{indent(_convert_text(section.value.description, 6), "    ")}'
    else:
        yield f"**{section.title or kind.capitalize()}**"
        if kind == "examples":
            for part_kind, text in section.value:
                yield _convert_text(text, 6) if part_kind.value == "text" else format_code_block(text, "pycon")
        else:
            yield "\n".join(
                _format_item(item, anchor if kind == "parameters" and options.parameter_headings else "")
                for item in section.value
            )


def format_docstring(
    docstring: griffe.Docstring, options: ApiOptions, anchor: str, heading_level: int
) -> Iterator[str]:
    # A config may have options for other styles, or from another version of griffe.
    known_options = getattr(griffe, f"{(options.docstring_style or 'auto').title()}Options").__annotations__
    style_options = {key: value for key, value in options.docstring_options.items() if key in known_options}
    hidden_kinds = [_SECTION_KINDS_BY_OPTION.get(name, name) for name in options.hidden_sections]
    for section in griffe.parse(docstring, options.docstring_style, **style_options):
        if section.kind.value not in hidden_kinds:
            yield from _format_section(section, anchor, heading_level, options)
