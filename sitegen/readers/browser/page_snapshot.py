"""Selects from the accessibility snapshot in error-context.md what the page had instead of a missing element."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import NamedTuple

from sitegen.support.text import truncate_text

MAX_NODE_COUNT, MAX_LISTED_COUNT, MAX_NAME_LENGTH, MIN_SIMILARITY = 2000, 6, 60, 0.6
_NODE = re.compile(r"""\s*- '?([a-z]+)(?: "((?:[^"\\]|\\.)*)")?((?: \[[^\]]*\])*)'?(?:: (.*)|:)?""")
_LOCATOR = re.compile(r"(?m)waiting for ((?:locator|getBy\w+)\(.*\))")
_STRING = re.compile(r"'((?:[^'\\]|\\.)*)'|/((?:[^/\\]|\\.)+)/")
_INPUT_ROLES = ("textbox", "searchbox", "combobox", "spinbutton", "checkbox", "radio", "switch", "slider")
_NOTICE_ROLES = ("alert", "alertdialog", "dialog", "status")


class _Node(NamedTuple):
    role: str
    name: str


def _parse_nodes(markdown: str) -> list[_Node]:
    nodes = []
    for line in markdown.partition("\n```yaml\n")[2].partition("\n```")[0].split("\n")[:MAX_NODE_COUNT]:
        match = _NODE.fullmatch(line[:1000].rstrip())
        # The text of an input is what was typed into it, which may be a password.
        if match and (name := match[2] or ("" if match[1] in _INPUT_ROLES else (match[4] or "").strip('"'))):
            nodes.append(_Node(match[1], name))
    return list(dict.fromkeys(nodes))


def _select_nodes(nodes: list[_Node], locator: str) -> list[_Node]:
    last_call = re.split(r"\)\.(?=getBy|locator)", locator)[-1]
    texts = [match[1] or match[2] or "" for match in _STRING.finditer(last_call)]
    roles: tuple[str, ...] = _INPUT_ROLES if last_call.startswith(("getByLabel", "getByPlaceholder")) else ()
    if last_call.startswith("getByRole") and texts:
        roles = (texts.pop(0),)
    name = texts[0].lower()[:MAX_NAME_LENGTH] if texts else ""
    scores = {node: SequenceMatcher(None, name, node.name.lower()[:MAX_NAME_LENGTH]).ratio() for node in nodes}
    ranked_nodes = sorted(nodes, key=lambda node: -scores[node])
    similar_nodes = [node for node in ranked_nodes if scores[node] >= MIN_SIMILARITY]
    notices = [node for node in nodes if node.role in _NOTICE_ROLES]
    selected = similar_nodes + notices + [node for node in nodes if node.role in roles]
    return list(dict.fromkeys(selected or [node for node in nodes if node.role == "heading"] or nodes))


def describe_page_content(markdown: str, error: str, sanitize_text: Callable[[str], str]) -> str:
    """Return the relevant elements in `markdown`, or "" unless `error` says that an element was not found."""
    locator = _LOCATOR.search(error[:10_000])
    if not locator or "resolved to" in error:
        return ""
    nodes = _select_nodes(_parse_nodes(markdown.replace("\r\n", "\n")), locator[1][:500])
    descriptions = [
        f'{node.role} "{truncate_text(sanitize_text(node.name), MAX_NAME_LENGTH)}"' for node in nodes[:MAX_LISTED_COUNT]
    ]
    return ", ".join(descriptions) + (f" and {len(nodes) - len(descriptions)} more" if nodes[MAX_LISTED_COUNT:] else "")
