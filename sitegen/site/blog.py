"""A blog with the addresses of Material's: posts, an index, a page for each year and category, and a feed."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import format_datetime
from html import escape
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from sitegen.config.file import Blog
from sitegen.formats.markdown_syntax import escape_paragraph, escape_text, escape_url
from sitegen.site.documents import Document
from sitegen.site.markdown import parse_page
from sitegen.site.paths import HOME, slugify_heading
from sitegen.support.errors import SitegenError
from sitegen.support.files import read_text
from sitegen.support.text import get_current_time_ms, join_nonempty, truncate_text

MAX_FEED_LENGTH = 20
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "dd": "%d"}


class Post(NamedTuple):
    document: Document
    date: datetime
    categories: list[str]


def _slugify(text: str) -> str:
    return slugify_heading(text.strip())


def _get_meta_list(document: Document, key: str) -> list[str]:
    value = document.meta.get(key) or []
    return list(map(str, value if isinstance(value, list) else [value]))


def _is_post(document: Document, blog: Blog) -> bool:
    return f"/{document.source}".startswith(
        posixpath.normpath(f"/{blog.posts.replace('{blog}', blog.directory)}") + "/"
    )


def _read_post(document: Document) -> Post:
    value = document.meta.get("date", "")
    try:
        date = datetime.fromisoformat(str(value.get("created") if isinstance(value, dict) else value))
    except ValueError:
        raise SitegenError(
            f"{document.file}:1: a post needs a date in its front matter, like `date: 2027-01-31`."
        ) from None
    return Post(document, date.replace(tzinfo=date.tzinfo or UTC), _get_meta_list(document, "categories"))


def _list_posts(documents: list[Document], blog: Blog) -> list[Post]:
    posts = [_read_post(document) for document in documents if _is_post(document, blog)]
    return sorted(posts, key=lambda post: post.date, reverse=True)


def _get_address(post: Post, blog: Blog) -> str:
    values = {
        "date": re.sub("|".join(_DATE_FIELDS), lambda match: f"{post.date:{_DATE_FIELDS[match[0]]}}", blog.date_format),
        "slug": post.document.get_meta_string("slug") or _slugify(post.document.title),
        "file": Path(post.document.source).stem,
        "categories": "".join(map(_slugify, post.categories[:1])),
    }
    address = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], ""), blog.post_url)
    return posixpath.normpath(f"/./{blog.directory}/{address}".replace("\\", "/")).lstrip("/")  # It stays in the site.


def _get_summary(document: Document) -> str:
    return truncate_text(document.parsed.excerpt, 400) or document.get_meta_string("description")


def _read_author_names(file: Path) -> dict[str, str]:
    import yaml

    try:
        authors = yaml.load(read_text(file), yaml.BaseLoader)["authors"] if file.is_file() else {}
        return {key: str(author["name"]) for key, author in authors.items()}
    except yaml.YAMLError, AttributeError, KeyError, TypeError:
        raise SitegenError(f"{file}: should have `authors:`, and a `name:` for each author.") from None


class _BlogWriter:
    def __init__(self, blog: Blog, docs_directory: Path) -> None:
        self._blog, self._docs_directory = blog, docs_directory
        self._author_names = _read_author_names(docs_directory / blog.directory / ".authors.yml")

    def get_source(self, name: str) -> str:
        return posixpath.normpath(f"{self._blog.directory}/{name}.md")

    def _format_link(self, title: str, source: str) -> str:
        return f"[{escape_text(title)}](/{escape_url(source)})"

    def format_byline(self, post: Post) -> str:
        authors = [self._author_names.get(key, key) for key in _get_meta_list(post.document, "authors")]
        categories = (
            self._format_link(name, self.get_source(f"category/{_slugify(name)}")) for name in post.categories
        )
        date = self._format_link(f"{post.date:%Y-%m-%d}", self.get_source(f"archive/{post.date.year}"))
        return join_nonempty(" · ", date, escape_text(", ".join(authors)), *categories) + " {.byline}"

    def create_list_pages(self, name: str, introduction: str, posts: list[Post]) -> Iterator[Document]:
        """Yield the page `name` and its further pages."""
        batches = list(batched(posts, self._blog.posts_per_page)) or [()]
        prefix = "" if name == "index" else f"{name}/"
        sources = [self.get_source(name), *(self.get_source(f"{prefix}page/{n}") for n in range(2, len(batches) + 1))]
        for source, batch in zip(sources, batches, strict=True):
            blocks = [introduction]
            for post in batch:
                blocks += [
                    f"## {self._format_link(post.document.title, post.document.source)}",
                    self.format_byline(post),
                    escape_paragraph(_get_summary(post.document)),
                ]
            if len(sources) > 1:
                links = (
                    f"**{n}**" if item == source else self._format_link(str(n), item)
                    for n, item in enumerate(sources, 1)
                )
                blocks.append(" · ".join(links))
            parsed = parse_page("\n\n".join(blocks))
            yield Document(self._docs_directory / source, source, {}, parsed, {}, {}, [], is_listed=False)


def add_blog_pages(documents: list[Document], blog: Blog, docs_directory: Path) -> list[Document]:
    """Return `documents` with the posts at their addresses, and with the pages that list them."""
    writer, now = _BlogWriter(blog, docs_directory), datetime.fromtimestamp(get_current_time_ms() / 1000, UTC)
    posts = [post for post in _list_posts(documents, blog) if post.date <= now or not blog.hide_future]
    pages = {document.source: document for document in documents if not _is_post(document, blog)}
    groups: dict[str, tuple[str, list[Post]]] = {"index": ("Blog", posts)}
    for post in posts:
        document = post.document
        parsed = document.parsed.insert_page(parse_page(writer.format_byline(post)), after_title=True)
        if "links" in document.meta:
            parsed.warnings = [*parsed.warnings, (1, "the `links` of a post are not shown. Move them to its text.")]
        pages[document.source] = replace(document, parsed=parsed, address=_get_address(post, blog), is_listed=False)
        year = str(post.date.year)
        for name, title in [
            (f"archive/{year}", year),
            *((f"category/{_slugify(item)}", item) for item in post.categories),
        ]:
            groups.setdefault(name, (title, []))[1].append(post)
    for name, (title, group) in groups.items():
        authored = pages.get(writer.get_source(name))
        if name == "index":
            group = sorted(group, key=lambda post: post.document.get_meta_string("pin").lower() != "true")
        heading = f"# {escape_text(authored.title if authored else title)}"
        pages |= {page.source: page for page in writer.create_list_pages(name, heading, group)}
        if authored:
            listing = next(writer.create_list_pages(name, "", group)).parsed
            pages[authored.source] = replace(authored, parsed=authored.parsed.insert_page(listing, after_title=False))
    pages[writer.get_source("index")].is_listed = True
    return list(pages.values())


def render_feed(documents: Mapping[str, Document], blog: Blog, title: str, get_url: Callable[[str], str]) -> str:
    """Return the newest posts as RSS 2.0. `documents` is by the path of the page."""
    urls = {document.source: escape(get_url(path)) for path, document in documents.items()}
    items = "".join(
        f"<item><title>{escape(post.title)}</title><link>{urls[post.source]}</link><guid>{urls[post.source]}</guid>"
        f"<pubDate>{format_datetime(date)}</pubDate><description>{escape(escape(_get_summary(post)))}</description></item>\n"
        for post, date, _ in _list_posts(list(documents.values()), blog)[:MAX_FEED_LENGTH]
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<rss version="2.0"><channel><title>{escape(title)}</title>'
        f"<link>{escape(get_url(HOME))}</link><description>{escape(title)}</description>\n{items}</channel></rss>\n"
    )
