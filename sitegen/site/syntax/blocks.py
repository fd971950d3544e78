"""Admonitions, collapsible blocks, content tabs, `<div markdown>`, and recognized but unsupported blocks."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

# Admonition kinds, grouped by colour class.
_KINDS_BY_COLOUR = {
    "note": ("note", "abstract", "summary", "tldr", "info", "todo", "question", "help", "faq", "important"),
    "tip": ("tip", "hint", "success", "check", "done"),
    "warning": ("warning", "attention", "caution"),
    "caution": ("danger", "error", "failure", "fail", "missing", "bug"),
    "quote": ("quote", "cite", "example", "seealso"),
}
_COLOUR_BY_KIND = {name: colour for colour, names in _KINDS_BY_COLOUR.items() for name in names}
CONTAINER_KINDS = (*_COLOUR_BY_KIND, "details")
_INDENTED = re.compile(r'(!!!|\?\?\?\+?) ?([\w-]+(?: +[\w-]+)*)?(?: *"(.*)")? *|(===[!+]{0,2}) +"(.*)" *')
_FENCED = re.compile(r"(:{3,}|/{3,}) *([\w-]+)(?: *\|(.*)|\[(.*)\]| +(.*))? *")
_OPTION = re.compile(r"(\w+): *(.*)")
_WITH_MARKDOWN = re.compile(r"""(<(\w+)\b[^<>]*?) markdown(?:=["']?(\w+)["']?)?((?: [^<>]*)?>)(.*)""")
_UNRENDERED = (
    (re.compile(r"::: +(\S+) *"), "The API reference for {}", "Add an [api] table to the config."),
    (
        re.compile(r"\{! ?(\S.*?) ?!\} *|\{\* (\S+) .*?\*\} *|\{%-? *include(?:-markdown)? (.*)"),
        "The include of {}",
        "Write it out as Markdown, or use --8<--.",
    ),
)
_BLOCK_FORMULA = re.compile(r"(?sm)(?:\$\$((?:(?!\$\$).)+)\$\$|\\\[(.+?)\\\]|(\\begin(\{.+?\}).*?\\end\4)) *$")
_ABBREVIATION = re.compile(r"\*\[([^\]]{1,60})\]: *(.*)")
_INTERRUPTS: Any = {"alt": ["paragraph", "reference", "blockquote", "list"]}


def _get_line(state: StateBlock, line_index: int) -> str:
    """Return the text of line `line_index`, or "" if it is indented as code."""
    if state.is_code_block(line_index):
        return ""
    return state.src[state.bMarks[line_index] + state.tShift[line_index] : state.eMarks[line_index]][:2000]


def _find_indented_end(state: StateBlock, start: int, end: int, indent: int) -> int:
    line = start + 1
    while line < end and (state.isEmpty(line) or state.sCount[line] >= indent):
        line += 1
    return line


def _push_container(
    state: StateBlock, meta: dict[str, Any], start: int, content_start: int, content_end: int, indent: int
) -> None:
    opening_token = state.push("container_open", "", 1)
    opening_token.map, opening_token.meta = [start, content_end], meta
    outer_state = state.blkIndent, state.lineMax, state.parentType
    state.blkIndent, state.lineMax, state.parentType = indent, content_end, "container"
    state.md.block.tokenize(state, content_start, content_end)
    state.blkIndent, state.lineMax, state.parentType = outer_state
    state.push("container_close", "", -1)


def _parse_indented_container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse `!!!`, `???` and `===` blocks. mdit-py-plugins' rule ends at two blank lines, which Python code has."""
    match = (
        _INDENTED.fullmatch(_get_line(state, start))
        if state.src[state.bMarks[start] + state.tShift[start]] in "!?="
        else None
    )
    if not match or not any(match.groups()[1:]) or silent:
        return bool(match and any(match.groups()[1:]))
    marker, words, title = match[1] or match[4], (match[2] or "note").split(), match[3] if match[1] else match[5]
    kind = "tab" if match[4] else words[0].lower()
    if title is None and len(words) > 1 and not {"inline", "annotate", "end"} & set(words):
        title = match[2]
    content_end = _find_indented_end(state, start, end, state.sCount[start] + 2)
    meta = {
        "kind": kind,
        "title": title,
        "collapsible": marker[0] == "?",
        "open": "+" in marker,
        "starts_group": "=!" in marker,
    }
    content_start = next((line for line in range(start + 1, content_end) if not state.isEmpty(line)), start)
    _push_container(
        state, meta, start, start + 1, content_end, min(state.sCount[content_start], state.sCount[start] + 4)
    )
    state.line = content_end
    return True


def _parse_indented_content(state: StateBlock, start: int, end: int) -> None:
    """Parse the indented content of the element at line `start` as Markdown, instead of as a code block."""
    content_end = _find_indented_end(state, start, end, state.sCount[start] + 4)
    outer_state = state.blkIndent, state.lineMax
    state.blkIndent, state.lineMax = state.sCount[start] + 4, content_end
    state.md.block.tokenize(state, start + 1, content_end)
    (state.blkIndent, state.lineMax), state.line = outer_state, content_end


def _parse_formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    line = _get_line(state, start)
    if not (line.startswith("$$") or (line.startswith(("\\[", "\\begin{")) and state.env.get("has_math"))):
        return False
    paragraph_end = next(
        (index for index in range(start, min(end, start + 200)) if state.isEmpty(index)), min(end, start + 200)
    )
    if (match := _BLOCK_FORMULA.match(state.getLines(start, paragraph_end, state.sCount[start], False))) and not silent:
        token, state.line = state.push("formula", "", 0), start + match[0].count("\n") + 1
        token.content, token.map = match[1] or match[2] or match[3], [start, state.line]
    return bool(match)


def _parse_line_directive(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    line = _get_line(state, start)
    if not line.startswith(("<", ":::", "{", "*[", "[TOC]")):
        return False
    tag, abbreviation = _WITH_MARKDOWN.fullmatch(line), _ABBREVIATION.fullmatch(line)
    unrendered = [(match, texts) for pattern, *texts in _UNRENDERED if (match := pattern.fullmatch(line))]
    if unrendered and unrendered[0][0][1] in CONTAINER_KINDS:
        return False
    if silent or not (tag or abbreviation or unrendered or line.strip() == "[TOC]"):
        return bool(tag or abbreviation or unrendered)
    state.line = start + 1
    if tag:
        html_token = state.push("html_block", "", 0)
        html_token.content, html_token.map = tag[1] + tag[4], [start, start + 1]
        if tag[5].strip():
            inline = state.push("inline", "", 0)
            inline.content, inline.map, inline.children = tag[5], html_token.map, []
        elif start + 1 < end and (tag[2] == "figure" or not state.isEmpty(start + 1)):
            _parse_indented_content(state, start, end)
    elif abbreviation:
        state.env.setdefault("abbreviations", {})[abbreviation[1]] = abbreviation[2]
    elif unrendered:
        match, (message_template, hint) = unrendered[0]
        state.line = _find_indented_end(state, start, end, state.sCount[start] + 2)
        token = state.push("unrendered", "", 0)
        token.content, token.info = message_template.format(match[match.lastindex or 0].strip()), hint
        token.map = [start, state.line]
    return True


def _match_opening_fence(line: str) -> re.Match[str] | None:
    match = _FENCED.fullmatch(line)
    return match if match and (match[1][0] == "/" or match[2].lower() in CONTAINER_KINDS) else None


def _find_closing_fence(state: StateBlock, start: int, end: int, marker: str) -> int:
    """Return the index of the line that closes `marker`, ignoring markers in code blocks and nested containers."""
    fence, depth = "", 1
    for line_index in range(start + 1, end):
        line = _get_line(state, line_index).rstrip()
        if line and state.sCount[line_index] < state.blkIndent:
            return line_index
        if fence:
            fence = "" if line.startswith(fence) and not line.strip(fence[0]) else fence
        elif code_fence_match := re.match(r"(`{3,})[^`]*$|~{3,}", line):
            fence = code_fence_match[1] or code_fence_match[0]
        elif (nested_match := _match_opening_fence(line)) and nested_match[1] == marker:
            depth += 1
        elif line == marker and not (depth := depth - 1):
            return line_index
    return end


def _parse_fenced_container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse `:::note` and `/// note` blocks. mdit-py-plugins' rule ends at any longer marker, even inside code."""
    match = (
        _match_opening_fence(_get_line(state, start))
        if state.src[state.bMarks[start] + state.tShift[start]] in ":/"
        else None
    )
    if not match or silent:
        return bool(match)
    content_end = _find_closing_fence(state, start, end, match[1])
    content_start = next(
        (line for line in range(start + 1, content_end) if state.isEmpty(line) or not state.is_code_block(line)),
        content_end,
    )
    options = dict(_OPTION.findall(state.getLines(start + 1, content_start, 0, False)))
    name, title = match[2].lower(), (match[3] or match[4] or match[5] or "").strip() or None
    meta = {
        "kind": options.get("type", "note") if name in ("details", "admonition") else name,
        "title": title or ("Details" if name == "details" else None),
        "collapsible": name == "details",
        "open": "true" in (options.get("open", "").lower(), options.get("select", "").lower()),
        "starts_group": options.get("new", "").lower() == "true",
    }
    _push_container(state, meta, start, content_start if options else start + 1, content_end, state.blkIndent)
    state.line = content_end + (content_end < end and _get_line(state, content_end).rstrip() == match[1])
    return True


def register_block_rules(parser: MarkdownIt) -> None:
    for rule in (_parse_indented_container, _parse_line_directive, _parse_formula, _parse_fenced_container):
        parser.block.ruler.before("fence", rule.__name__, rule, _INTERRUPTS)


_PLAIN_CONTAINERS = {
    "caption": "caption",
    "figure-caption": "caption",
    "table-caption": "caption",
    "html": "",
    "define": "",
}


def render_containers(tokens: Sequence[Token], titles: dict[int, str], anchors: set[str]) -> dict[int, str]:
    """Return the HTML of each container's opening and closing token, by index in `tokens`.

    `titles` has the HTML of each title, by the index of the opening token. The tabs' ids are added to `anchors`.
    """
    html_by_index, open_stack = {}, list[int]()
    tab_groups: dict[int, list[int]] = {}
    group_by_index: dict[int, int] = {}
    for index, token in enumerate(tokens):
        if token.type == "container_close":
            open_index = open_stack.pop()
            html_by_index[index] = "</details>" if tokens[open_index].meta["collapsible"] else "</div>"
            if open_index in group_by_index:
                group_by_index[index] = group_by_index[open_index]
                html_by_index[index] += "</div>"
        elif token.type == "container_open":
            open_stack.append(index)
            if token.meta["kind"] != "tab":
                html_by_index[index] = _render_opening_tag(token.meta, titles[index])
                continue
            continues_group = (
                index - 1 in group_by_index
                and tokens[index - 1].type == "container_close"
                and not token.meta["starts_group"]
            )
            group_by_index[index] = group_by_index[index - 1] if continues_group else index
            tab_groups.setdefault(group_by_index[index], []).append(index)
            if continues_group:
                html_by_index[index - 1] = "</div>"
    for group_number, (first_index, tabs) in enumerate(tab_groups.items(), 1):
        selected_index = next((index for index in tabs if tokens[index].meta["open"]), first_index)
        for tab_number, index in enumerate(tabs, 1):
            anchors.add(button_id := f"__tabbed_{group_number}_{tab_number}")  # As in Material.
            checked = " checked" if index == selected_index else ""
            button = f"<input type=radio id={button_id} name=tabs{first_index}{checked}>"
            panel = f'<div class=prose id="{escape(tokens[index].meta["anchor"])}">'
            html_by_index[index] = f"<label>{button}{titles[index]}</label>{panel}"
        html_by_index[first_index] = f"<div class=tabs role=radiogroup aria-label=Tabs>{html_by_index[first_index]}"
    return html_by_index


def get_container_title(meta: dict[str, Any]) -> str:
    """Return the container's title as Markdown. It defaults to the capitalized kind."""
    return str(meta["kind"].capitalize() if meta["title"] is None else meta["title"])


def _render_opening_tag(meta: dict[str, Any], title: str) -> str:
    if meta["kind"] in _PLAIN_CONTAINERS:
        return f'<div class="prose {_PLAIN_CONTAINERS[meta["kind"]]}">'
    classes = escape(f"alert prose {_COLOUR_BY_KIND.get(meta['kind'], 'note')}")
    if meta["collapsible"]:
        return f'<details class="{classes}"{" open" if meta["open"] else ""}><summary>{title}</summary>'
    return f'<div class="{classes}">' + (title and f"<p><strong>{title}</strong></p>")
