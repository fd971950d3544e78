"""Finds the embeds, links, images and anchors in the raw HTML of an authored page."""

import re
from collections.abc import Mapping
from html import escape, unescape
from html.parser import HTMLParser

from sitegen.site.comments import COMMENT
from sitegen.site.parsed import ParsedPage
from sitegen.site.paths import is_external_url, is_remote_url

EMBEDS = ("StoryScenario", "StoryStatus", "StoryJourney", "HealthDashboard", "VerifiedBy", "ExecutedBy", "Trajectory")
_EMBEDS_LOWER = {name.lower() for name in EMBEDS}
_TAG_OR_COMMENT = re.compile(
    COMMENT
    + r"""|(?i:</a\s*>)|<(?P<name>[A-Za-z][\w-]*+)(?P<attributes>(?:[^<>"'{]++|"[^"]*"|'[^']*'|\{[^{}]*\})*+)>"""
    r"(?P<end></(?P=name)>)?",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\{[^{}]*\}|[^\s"']+))""")
_SRCSET_CANDIDATE = re.compile(r"([^\s,]\S*?)(?:,*$|,+\s|(\s[^,]*),?)")
"""One image URL of a srcset, and its size descriptor."""


def _get_attribute_value(attribute: re.Match[str]) -> str:
    return unescape(attribute[attribute.lastindex or 0])


def format_attributes(attributes: Mapping[str, object]) -> str:
    return "".join(f' {key}="{escape(str(value))}"' for key, value in attributes.items())


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self.texts.append(data)


def extract_text(html: str) -> str:
    parser = _TextExtractor()
    parser.feed(html)
    return " ".join(" ".join(parser.texts).split())


def insert_placeholders(html: str, first_line: int, page: ParsedPage) -> str:
    segments, offset, line = [], 0, first_line
    while match := _TAG_OR_COMMENT.search(html, offset):
        line += html.count("\n", offset, match.start())
        segments += [html[offset : match.start()], _rewrite_tag(match, line, page)]
        offset, tag_name = match.end(), (match["name"] or "").lower()
        if tag_name in ("script", "style") and not match["end"]:  # Their content is not HTML.
            end_match = re.compile(rf"</{tag_name}|\Z", re.IGNORECASE).search(html, offset)
            segments.append(html[offset : (offset := end_match.start() if end_match else offset)])
        line += html.count("\n", match.start(), offset)
    return "".join(segments) + html[offset:]


def _rewrite_tag(tag_match: re.Match[str], line: int, page: ParsedPage) -> str:
    if tag_match[0].startswith("<!--"):
        return ""
    if not (name := tag_match["name"]):
        page.in_link = False
        return tag_match[0]
    attributes_html = tag_match["attributes"].removesuffix("/")
    attributes = {match[1].lower(): _get_attribute_value(match) for match in _ATTRIBUTE.finditer(attributes_html)}
    # A name like ApiOperations is a component of some other tool, which a browser would show as nothing.
    if name.lower() in _EMBEDS_LOWER or (name[0].isupper() and not name.isupper()):
        return page.add_placeholder("embed", name, line, **attributes | {"": tag_match[0]})
    if name.lower() == "img" and is_remote_url(attributes.get("src", "")):
        kept_attributes = {
            key: value
            for key, value in attributes.items()
            if key in ("title", "width", "height", "align", "class", "style")
        }
        return page.add_image_placeholder(
            attributes["src"], line, attributes.get("alt", ""), format_attributes(kept_attributes)
        )
    page.in_link = page.in_link or (name.lower() == "a" and "href" in attributes and not tag_match["end"])

    def create_source_placeholder(url: str) -> str:
        return "" if is_remote_url(url) else page.add_placeholder("source", url, line)

    def rewrite_attribute(attribute: re.Match[str]) -> str:
        key, value = attribute[1].lower(), _get_attribute_value(attribute)
        if key in ("id", "name"):
            page.anchors.add(value)
        if key == "srcset":
            local_candidates = (match for match in _SRCSET_CANDIDATE.findall(value) if not is_remote_url(match[0]))
            return (
                f'srcset="{", ".join(create_source_placeholder(url) + escape(size) for url, size in local_candidates)}"'
            )
        if key == "poster":
            return f'poster="{create_source_placeholder(value)}"'
        if key in ("href", "src") and not is_external_url(value):
            return f'{key}="{page.add_placeholder("link" if key == "href" else "source", value, line)}"'
        return attribute[0]

    tag_suffix = tag_match[0][tag_match.start("attributes") - tag_match.start() + len(attributes_html) :]
    return f"<{name}{_ATTRIBUTE.sub(rewrite_attribute, attributes_html)}{tag_suffix}"
