"""Attribute lists, keyboard keys, marked text, emoji, icons and abbreviations."""

import re
from collections.abc import Callable
from html import escape
from itertools import pairwise

from markdown_it.token import Token
from mdit_py_plugins.attrs.parse import ParseError, parse

_ATTRIBUTE_LIST = r"\{:? *((?:[#.]\w|[\w-]+=)[^{}\n]{0,500}?) *\}"
_LEADING_ATTRIBUTES, _TRAILING_ATTRIBUTES = (
    re.compile(_ATTRIBUTE_LIST),
    re.compile(rf"(?:^|(?: #{{1,6}})? +){_ATTRIBUTE_LIST}$"),
)
_TAKES_ATTRIBUTES = ("image", "link_close", "code_inline", "em_close", "strong_close")
_ICON_SYMBOLS = {"material-check": "✓", "material-check-all": "✓", "material-close": "✗", "octicons-check-16": "✓"}
_KEY = r"""(?:[a-z\d][\w-]{0,20}|"[^"\n]{1,60}"|'[^'\n]{1,60}')"""
_DECORATION = re.compile(
    rf"(?<![\w+])\+\+(?P<keys>{_KEY}(?:\+(?i:{_KEY})){{0,5}})\+\+(?![\w+])"
    r"|(?<![\w=])==(?P<marked>[^\s=](?:[^=]{0,200}[^\s=])?)==(?![\w=])"
    r"|\^\^(?P<inserted>[^\s^](?:[^^]{0,200}[^\s^])?)\^\^"
    r"|(?<![~^\[])(?P<shift>(?<=\w)~|\^)(?P<shifted>[\w+-]{1,12})(?P=shift)(?![~^])"
    r"|:(?P<icon>(?:material|octicons|fontawesome|simple|lucide)-[a-z\d-]{1,60}):(?:\{[^{}]{0,200}\})?"
    r"|(?<![^\W_])(?<!:)(?P<emoji>(?::(?:[a-z][\w+-]{0,50}|[+-]1|100):)+)(?![\w:])"
)


def create_html_token(html: str) -> Token:
    return Token("raw_html", "", 0, content=html)


def parse_attribute_list(text: str) -> dict[str, str] | None:
    text = re.sub(r"(?:^|(?<= ))#(?=[\w.:-]+(?: |$))", "id=", text, count=1)  # An id may have dots.
    quoted_text = re.sub(
        r"""=(?:'([^'"]*)'|([^\s"']+))(?= |$)""", lambda match: f'="{match[1] or match[2] or ""}"', text
    )
    try:
        parsed = parse(f"{{{quoted_text}}}")[1]
    except ParseError:
        return None
    return {key: value for key, value in parsed.items() if re.fullmatch(r"(?!on|href$|src$)[\w-]+", key)}


def extract_trailing_attributes(inline: Token) -> dict[str, str]:
    """Remove and return the attribute list at the end of `inline`, the text of a heading or paragraph."""
    last_child = inline.children[-1] if inline.children else None
    if not last_child or last_child.type != "text" or not last_child.content.endswith("}"):
        return {}
    match = _TRAILING_ATTRIBUTES.search(last_child.content[-600:])
    follows_an_element = len(inline.children or ()) > 1 and (inline.children or [])[-2].type in _TAKES_ATTRIBUTES
    if not match or (follows_an_element and match[0] == last_child.content.lstrip(" ") == last_child.content):
        return {}
    if (parsed_attributes := parse_attribute_list(match[1])) is None:
        return {}
    last_child.content = last_child.content.removesuffix(match[0])
    return parsed_attributes


def apply_inline_attributes(children: list[Token]) -> None:
    """Move each attribute list in `children` onto the preceding image, link, code span or emphasis."""
    opening_tokens: dict[int, Token] = {}
    for previous, child in pairwise(children):
        if previous.nesting > 0:
            opening_tokens[previous.level] = previous
        if child.type == "text" and child.content.startswith("{") and previous.type in _TAKES_ATTRIBUTES:
            match = _LEADING_ATTRIBUTES.match(child.content)
            if match and (parsed_attributes := parse_attribute_list(match[1])) is not None:
                (opening_tokens.get(previous.level, previous) if previous.nesting else previous).attrs.update(
                    parsed_attributes
                )
                child.content = child.content[match.end() :]


def _render_decoration(match: re.Match[str]) -> str:
    if match["keys"]:
        keys = re.findall(rf"(?i:{_KEY})", match["keys"])
        return "+".join(f"<kbd>{escape(key[1:-1] if key[0] in '"\'' else key.title())}</kbd>" for key in keys)
    if match["emoji"]:
        import emoji

        return emoji.emojize(match["emoji"], language="alias")
    if match["shift"]:
        return "<{0}>{1}</{0}>".format("sub" if match["shift"] == "~" else "sup", match["shifted"])
    if match["icon"]:  # Icon fonts are not bundled, and most icons are only decorative.
        return _ICON_SYMBOLS.get(match["icon"], "")
    return f"<mark>{escape(match['marked'])}</mark>" if match["marked"] else f"<ins>{escape(match['inserted'])}</ins>"


def _replace_matches(
    children: list[Token], pattern: re.Pattern[str], render_match: Callable[[re.Match[str]], str]
) -> list[Token]:
    tokens = []
    for child in children:
        offset = 0
        for match in pattern.finditer(child.content) if child.type == "text" else ():
            tokens += [
                Token("text", "", 0, content=child.content[offset : match.start()]),
                create_html_token(render_match(match)),
            ]
            offset = match.end()
        tokens.append(Token("text", "", 0, content=child.content[offset:]) if offset else child)
    return tokens


def apply_decorations(inline: Token, abbreviations: dict[str, str]) -> None:
    if re.search(r"\+\+|==|[\^~]|:[\w+-]+:", inline.content):
        children = inline.children or []
        for previous, text_token, following in zip(children, children[1:], children[2:], strict=False):
            icon_match = (
                previous.type == "link_open"
                and following.type == "link_close"
                and _DECORATION.fullmatch(text_token.content)
            )
            # Use the icon's name as the link text, or the link would be empty.
            if icon_match and icon_match["icon"] and icon_match["icon"] not in _ICON_SYMBOLS:
                text_token.content = re.sub(r"^\w+-(?:brands-|solid-|regular-)?|-\d+$", "", icon_match["icon"])
        inline.children = _replace_matches(inline.children or [], _DECORATION, _render_decoration)
    if abbreviation_patterns := [re.escape(word) for word in abbreviations if word in inline.content]:
        pattern = re.compile(rf"\b(?:{'|'.join(sorted(abbreviation_patterns, key=len, reverse=True))})\b")
        inline.children = _replace_matches(
            inline.children or [],
            pattern,
            lambda match: f'<abbr title="{escape(abbreviations[match[0]])}">{escape(match[0])}</abbr>',
        )
