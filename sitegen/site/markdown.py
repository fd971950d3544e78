"""Parses an authored page."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from html import escape
from textwrap import dedent
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from sitegen.render.code import highlight_code
from sitegen.render.prose import create_parser
from sitegen.site.comments import strip_comments
from sitegen.site.page import Heading
from sitegen.site.parsed import ParsedPage
from sitegen.site.paths import slugify_heading
from sitegen.site.raw_html import extract_text, format_attributes, insert_placeholders
from sitegen.site.syntax import blocks, fences, formulas, inlines, mkdocs_compat, references
from sitegen.site.syntax.inlines import create_html_token

_ALERT = re.compile(r"\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\][ \t]*", re.IGNORECASE)
_LANGUAGE_LINE = re.compile(r"(?:#!|:::)([\w+#-]+) *\n")
_INLINE_LANGUAGE = re.compile(r"(?:#!|:::)([\w+#-]+) +(.+)")
_TASK = re.compile(r"\[([ xX])\] ")


def _render_fence(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    code = token.content.removesuffix("\n")
    if token.type == "code_block" and token.level:  # MkDocs indents a list's content by four, whatever its marker.
        code = dedent(code)
    if not token.info and (shebang := _LANGUAGE_LINE.match(code)):
        token.info, code = shebang[1], code[shebang.end() :]
    if fences.parse_language(token.info).lower() == "mermaid":
        page: ParsedPage = env["page"]
        return page.add_placeholder("diagram", code, token.map[0] + 1 if token.map else 0)
    return fences.render_code_block(code, token.info)


def _render_raw_html(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    return tokens[index].content


@cache
def _get_parser() -> MarkdownIt:
    parser = (
        create_parser()
        .use(footnote_plugin)
        .use(deflist_plugin)
        .use(gfm_autolink_plugin)
        .use(blocks.register_block_rules)
    )
    parser.use(mkdocs_compat.register_compat_rules).options["html"] = True
    parser.inline.ruler.after("link", "reference", references.parse_reference)
    parser.inline.ruler.before("escape", "formula", formulas.parse_inline_formula)
    for name in ("fence", "code_block"):
        parser.add_render_rule(name, _render_fence)
    parser.add_render_rule("table_open", lambda *_: "<div class=scrolls tabindex=0><table>")
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    parser.add_render_rule("raw_html", _render_raw_html)
    return parser


def _get_plain_text(inline: Token) -> str:
    text_types = ("text", "code_inline", "softbreak", "image", "formula")
    return "".join(child.content or " " for child in inline.children or () if child.type in text_types).strip()


def _render_formula(token: Token, line: int, page: ParsedPage) -> Token:
    html, warning = formulas.render_formula(token.content, is_block=token.block)
    page.warnings += [(line, warning)] if warning else []
    return create_html_token(html)


def _add_inline_placeholders(inline: Token, line: int, page: ParsedPage) -> None:
    children = inline.children or []
    for index, child in enumerate(children):
        if "id" in child.attrs:
            page.anchors.add(str(child.attrs["id"]))
        if child.type in ("softbreak", "hardbreak"):
            line += 1
        elif child.type in ("link_open", "link_close"):
            page.in_link = child.nesting > 0
            if name := child.meta.get("reference"):
                placeholder = page.add_placeholder("reference", name, line)
                children[index] = create_html_token(f"<a{placeholder}{format_attributes(child.attrs)}>")
            elif page.in_link:
                child.attrs["href"] = page.add_placeholder("link", str(child.attrs["href"]), line)
        elif child.type == "image":
            other_attributes = {key: value for key, value in child.attrs.items() if key not in ("src", "alt")}
            children[index] = create_html_token(
                page.add_image_placeholder(
                    str(child.attrs["src"]), line, child.content, format_attributes(other_attributes)
                )
            )
        elif child.type == "code_inline" and child.info:
            html = highlight_code(child.content, child.info)
            children[index] = create_html_token(f"<code{format_attributes(child.attrs)}>{html}</code>")
        elif child.type == "formula":
            children[index] = _render_formula(child, line, page)
        elif child.type == "html_inline":
            child.content = insert_placeholders(child.content, line, page)


def _allocate_anchor(base: str, separator: str, used_anchors: set[str]) -> str:
    anchor, suffix = base, 0
    while anchor in used_anchors:
        anchor = f"{base}{separator}{(suffix := suffix + 1)}"
    used_anchors.add(anchor)
    return anchor


def _process_heading(opening_token: Token, inline: Token, page: ParsedPage, mkdocs_anchors: set[str]) -> None:
    text, explicit_id = _get_plain_text(inline), str(opening_token.attrs.get("id", ""))
    # Use GitHub's slug algorithm, so that the same anchor works on GitHub and on the site.
    anchor = _allocate_anchor(explicit_id or slugify_heading(text) or "section", "-", page.anchors)
    opening_token.attrs["id"] = anchor
    ascii_text = re.sub(r"[^\w\s-]", "", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode())
    mkdocs_anchor = _allocate_anchor(re.sub(r"[-\s]+", "-", ascii_text.strip().lower()), "_", mkdocs_anchors)
    if mkdocs_anchor and not explicit_id and mkdocs_anchor not in page.anchors:  # Keep MkDocs anchors valid.
        page.anchors.add(mkdocs_anchor)
        (inline.children or []).insert(0, create_html_token(f'<span id="{escape(mkdocs_anchor)}"></span>'))
    heading = Heading(int(opening_token.tag[1]), anchor, text)
    if heading.level == 1 and not page.title:
        page.title = text
        return
    page.headings.append(heading)
    page.sections.append((heading, []))
    (inline.children or []).append(
        create_html_token(f'<a class=anchor href="#{escape(anchor)}" aria-label="Link to this section"></a>')
    )


def _process_alert_or_task(tokens: list[Token], index: int) -> None:
    """Convert a GitHub alert or task marker at the start of the inline token at `index`."""
    parent, children = tokens[index - 2], tokens[index].children or []
    leading_text = (
        children[0].content if children and children[0].type == "text" and tokens[index].content.startswith("[") else ""
    )
    if parent.type == "blockquote_open" and (alert := _ALERT.fullmatch(leading_text)):
        parent.attrs["class"] = f"alert {alert[1].lower()}"
        children[: 2 if children[1:] else 1] = [create_html_token(f"<strong>{alert[1].capitalize()}</strong>")]
    elif parent.type == "list_item_open" and (task := _TASK.match(leading_text)):
        parent.attrs["class"], children[0].content = "task", leading_text[task.end() :]
        checkbox_attributes = 'aria-label="To do"' if task[1] == " " else 'checked aria-label="Done"'
        children.insert(0, create_html_token(f"<input type=checkbox disabled {checkbox_attributes}> "))


def _apply_inline_extensions(parent: Token, inline: Token, line: int, page: ParsedPage, env: dict[str, Any]) -> None:
    if "{" in inline.content:
        if parent.type in ("heading_open", "paragraph_open", "td_open", "th_open"):
            parent.attrs.update(inlines.extract_trailing_attributes(inline))
            if "id" in parent.attrs and parent.type == "paragraph_open":
                page.anchors.add(str(parent.attrs["id"]))
        inlines.apply_inline_attributes(inline.children or [])
    for child in (inline.children or ()) if "`" in inline.content else ():
        if child.type == "code_inline" and (match := _INLINE_LANGUAGE.fullmatch(child.content)):
            child.info, child.content = match.groups()
    page.warnings += ((line, message) for message in mkdocs_compat.find_incompatible_syntax(inline))
    inlines.apply_decorations(inline, env.get("abbreviations", {}))


def _render_container_title(token: Token, line: int, page: ParsedPage, env: dict[str, Any]) -> str:
    (inline,) = _get_parser().parseInline(
        blocks.get_container_title(token.meta), {"references": env.get("references", {})}
    )
    _apply_inline_extensions(token, inline, line, page, env)
    token.meta["text"] = _get_plain_text(inline)
    _add_inline_placeholders(inline, line, page)
    return str(_get_parser().renderer.render([inline], _get_parser().options, env)).strip()


def _enter_container(token: Token, page: ParsedPage) -> None:
    """A tab is a section of its own, so that a search result opens it."""
    outer_heading = page.sections[-1][0]
    if token.meta["kind"] == "tab":
        title = f"{outer_heading.text} › {token.meta['text']}" if outer_heading else token.meta["text"]
        token.meta["outer_index"] = len(page.sections) - 1
        page.sections.append((Heading(0, "", title), []))
        token.meta["texts"] = page.sections[-1][1]
    else:
        page.sections[-1][1].append(token.meta["text"])


def _allocate_tab_anchors(tabs: list[Token], page: ParsedPage) -> None:
    """Call this last, since a heading has priority for an anchor."""
    anchors = {}
    for tab in tabs:
        slug = slugify_heading(tab.meta["text"])
        tab.meta["anchor"] = anchors[id(tab.meta["texts"])] = _allocate_anchor(slug or "tab", "_", page.anchors)
    page.sections = [
        (heading and heading._replace(anchor=anchors.get(id(texts), heading.anchor)), texts)
        for heading, texts in page.sections
    ]


def parse_page(text: str, *, has_math: bool = False) -> ParsedPage:
    page, open_containers, tabs = ParsedPage(sections=[(None, [])]), list[Token](), list[Token]()
    env: dict[str, Any] = {"page": page, "has_math": has_math}
    tokens, line = _get_parser().parse(text, env), 1
    page.markdown = strip_comments(text, tokens)
    titles, mkdocs_anchors = dict[int, str](), set[str]()
    for index, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else line
        if token.type == "inline":
            _apply_inline_extensions(tokens[index - 1], token, line, page, env)
            if tokens[index - 1].type == "heading_open":
                _process_heading(tokens[index - 1], token, page, mkdocs_anchors)
            else:
                _process_alert_or_task(tokens, index)
                page.sections[-1][1].append(plain_text := _get_plain_text(token))
                page.excerpt = page.excerpt or plain_text
            _add_inline_placeholders(token, line, page)
        elif token.type == "html_block":
            page.sections[-1][1].append(extract_text(token.content))
            token.content = insert_placeholders(token.content, line, page)
        elif token.type in ("fence", "code_block"):
            page.sections[-1][1].append(token.content)
        elif token.type == "container_open":
            titles[index] = _render_container_title(token, line, page, env)
            _enter_container(token, page)
            open_containers.append(token)
            tabs += [token] if token.meta["kind"] == "tab" else []
        elif token.type == "container_close" and (opening := open_containers.pop()).meta["kind"] == "tab":
            # Continue the section that the tab interrupted.
            page.sections.append(page.sections.pop(opening.meta["outer_index"]))
        elif token.type == "formula":
            page.sections[-1][1].append(token.content)
            tokens[index] = _render_formula(token, line, page)
        elif token.type == "unrendered":
            message = f"{token.content} is not rendered"
            page.warnings.append((line, f"{message[0].lower()}{message[1:]}. {token.info}"))
            tokens[index] = create_html_token(f"<p class=absent>{escape(message)}.</p>")
    _allocate_tab_anchors(tabs, page)
    for index, html in blocks.render_containers(tokens, titles, page.anchors).items() if titles else ():
        tokens[index] = create_html_token(html)
    page.html = _get_parser().renderer.render(tokens, _get_parser().options, env)
    return page
