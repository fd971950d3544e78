"""A block of code, with its title and highlighted lines."""

import re
from html import escape

from sitegen.render.code import highlight_code
from sitegen.support.placeholders import make_placeholder

_OPTION = re.compile(r"""([\w-]+)=(?:"([^"]*)"|'([^']*)'|([^\s}]+))""")
_RANGES_IN_BRACES = re.compile(r"\{([\d, -]+)\}")


def parse_language(info: str) -> str:
    """Return the language from a fence's `info`, such as `python title="a"` or `{ .python title="a" }`."""
    match = re.match(r"\{? *\.?([\w+#-]+)(?![\w=+#-])", info.strip())
    return match[1] if match else ""


def _mark_lines(html: str, ranges: str) -> str:
    line_ranges = [(int(first), int(last or first)) for first, last in re.findall(r"(\d{1,7})(?:-(\d{1,7}))?", ranges)]
    lines, unclosed_tag = [], ""
    for line_number, line_html in enumerate(html.split("\n"), 1):
        line = unclosed_tag + line_html
        # A string or a comment may run over several lines.
        last_span = line.rpartition("<span")[2] if "<span" in line else "</span>"
        unclosed_tag = "" if "</span>" in last_span else f"<span{last_span.partition('>')[0]}>"
        line += "</span>" if unclosed_tag else ""
        is_marked = any(first <= line_number <= last for first, last in line_ranges)
        lines.append(f"<span class=marked>{line}\n</span>" if is_marked else f"{line}\n")
    return "".join(lines).removesuffix("\n")


def render_code_block(code: str, info: str) -> str:
    options = {match[1]: match[match.lastindex or 0] for match in _OPTION.finditer(info[:1000])}
    html = str(highlight_code(code, parse_language(info)))
    ranges_match = _RANGES_IN_BRACES.search(info[:1000])
    if ranges := options.get("hl_lines") or (ranges_match and ranges_match[1]):
        html = _mark_lines(html, ranges)
    title = options.get("title") or options.get("tab")
    caption = f"<p>{escape(title)}</p>" if title else ""
    button = f"<button class=js-only data-do=copy-code>{make_placeholder('Copy')}</button>"
    return f"<div class=code>{caption}<pre><code>{html}</code></pre>{button}</div>"
