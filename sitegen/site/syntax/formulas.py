"""LaTeX formulas, as MathML."""

import re
from html import escape, unescape

from markdown_it.rules_inline import StateInline

MAX_FORMULA_LENGTH = 10_000
# As in Arithmatex, there is no space inside a dollar sign, so "$5 and $6" is not a formula.
_INLINE_FORMULA = re.compile(r"\$(?![\s$])((?:\\.|[^\\$]){1,1000})(?<!\s)\$(?!\d)|\\\((.{1,1000}?)\\\)", re.DOTALL)


def parse_inline_formula(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\" or not state.env.get("has_math"):
        return False
    if not (match := _INLINE_FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("formula", "", 0).content = match[1] or match[2]
    state.pos = match.end()
    return True


def render_formula(latex: str, *, is_block: bool) -> tuple[str, str]:
    """Return the HTML of `latex`, and a warning or ""."""
    from xml.etree.ElementTree import tostring

    from latex2mathml.converter import convert_to_element

    try:
        if len(latex) > MAX_FORMULA_LENGTH:
            raise ValueError
        root = convert_to_element(re.sub(r"\\label\{[^{}]*\}", "", latex), display="block" if is_block else "inline")
    except Exception:  # The library's errors have no common base class.
        return (
            f"<code>{escape(latex)}</code>",
            "the formula is not valid LaTeX, so it is shown as code. Check its braces.",
        )
    for element in root.iter():
        element.text = element.text and unescape(element.text)
    commands = [element.text for element in root.iter("mi") if re.match(r"\\[A-Za-z]", element.text or "")]
    warning = f"the formula has the unknown command {commands[0]}. Write it another way." if commands else ""
    html = tostring(root, encoding="unicode", short_empty_elements=False)
    return f"<div class=scrolls tabindex=0>{html}</div>" if is_block else html, warning
