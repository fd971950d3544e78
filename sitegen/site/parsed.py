"""An authored page as HTML with placeholders for links, embeds and diagrams, which depend on the rest of the site."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from sitegen.site.page import Heading
from sitegen.support.placeholders import make_placeholder, substitute_placeholders


class Placeholder(NamedTuple):
    kind: Literal["link", "source", "image", "embed", "diagram", "reference"]
    value: str
    line: int
    details: dict[str, str]


@dataclass
class ParsedPage:
    html: str = ""
    markdown: str = ""
    title: str = ""
    headings: list[Heading] = field(default_factory=list)
    anchors: set[str] = field(default_factory=set)
    placeholders: list[Placeholder] = field(default_factory=list)
    sections: list[tuple[Heading | None, list[str]]] = field(default_factory=list)
    """The text under each heading, for search."""
    warnings: list[tuple[int, str]] = field(default_factory=list)
    """The (line, message) of each construct that could not be rendered."""
    aliases: dict[str, str] = field(default_factory=dict)
    api_roles: dict[str, str] = field(default_factory=dict)
    """These two are as in `SourceText`."""
    excerpt: str = ""
    """The text of the first paragraph."""
    in_link: bool = False
    """While parsing, whether a link is open."""

    def add_placeholder(self, kind: Any, value: str, line: int, /, **details: str) -> str:
        self.placeholders.append(Placeholder(kind, value, line, details))
        return make_placeholder(str(len(self.placeholders) - 1))

    def insert_page(self, other: ParsedPage, *, after_title: bool) -> ParsedPage:
        """Return a copy with `other` below the title, or at the end."""
        indexes = range(len(other.placeholders))
        html = substitute_placeholders(
            other.html, {str(index): make_placeholder(str(index + len(self.placeholders))) for index in indexes}
        )
        title, closing_tag, body = self.html.partition("</h1>") if self.html.startswith("<h1") else ("", "", self.html)
        return replace(
            self,
            html=f"{title}{closing_tag}{html}{body}" if after_title else self.html + html,
            markdown=f"{self.markdown}\n\n{other.markdown}",
            placeholders=self.placeholders + other.placeholders,
            anchors=self.anchors | other.anchors,
        )

    def add_image_placeholder(self, url: str, line: int, alt: str, attributes_html: str) -> str:
        return self.add_placeholder(
            "image", url, line, alt=alt, attributes=attributes_html, in_link="yes" if self.in_link else ""
        )
