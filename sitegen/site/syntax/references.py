"""`[text][name]` with no definition, which refers to an API object or a heading on any page."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it.rules_inline import StateInline

OPTIONAL_PREFIX = "?"
"""Starts the name in a generated reference, which is not reported if it has no target."""
NAME_PATTERN = r"\??[A-Za-z_][\w.#()-]{0,200}"
_NAME = re.compile(rf"\[({NAME_PATTERN})?\]")


def parse_reference(state: StateInline, silent: bool) -> bool:
    # After a word or a bracket it is an index, as in grid[i][j].
    if (
        silent
        or state.src[state.pos] != "["
        or state.linkLevel
        or re.match(r"[^\W_]|[\])]", state.src[state.pos - 1 : state.pos])
    ):
        return False
    label_end = state.md.helpers.parseLinkLabel(state, state.pos, True)
    if label_end <= state.pos + 1 or not (match := _NAME.match(state.src, label_end + 1, state.posMax)):
        return False
    name, end = match[1] or state.src[state.pos + 1 : label_end].strip("`*"), state.posMax
    state.push("link_open", "a", 1).meta = {"reference": name}
    state.pos, state.posMax, state.linkLevel = state.pos + 1, label_end, 1
    state.md.inline.tokenize(state)
    state.push("link_close", "a", -1)
    state.pos, state.posMax, state.linkLevel = match.end(), end, 0
    return True
