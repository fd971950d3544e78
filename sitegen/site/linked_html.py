"""The files that a linked HTML file needs, such as the rest of a Javadoc or coverage directory."""

import os
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from sitegen.site.documents import is_markdown
from sitegen.site.paths import is_external_url
from sitegen.support.files import decode_text, read_bytes
from sitegen.support.watching import iter_files

_ASSET_SUFFIXES = (".html", ".htm", ".css", ".js", ".mjs", ".png", ".gif", ".jpg", ".svg", ".woff", ".woff2", ".ttf")
_CSS_URL = re.compile(r"""(?:url\(\s*["']?|@import\s*["'])([^"')\s]+)""")


class _UrlCollector(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.urls: list[str] = []

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        self.urls += (value for name, value in attributes if value and name in ("href", "src", "poster", "data"))


def is_html(file: Path) -> bool:
    return file.suffix.lower() in (".html", ".htm")


def iter_referenced_files(file: Path) -> Iterator[Path]:
    if is_html(file) or file.suffix.lower() == ".css":
        collector, text = _UrlCollector(), decode_text(read_bytes(file), str(file), errors="replace")
        collector.feed(text if is_html(file) else "")
        for url in (*collector.urls, *_CSS_URL.findall(text)):
            if (path := unquote(re.split("[?#]", url)[0])) and not is_external_url(url) and "\0" not in path:
                yield target / "index.html" if os.path.isdir(target := file.parent / path) else target


def list_directory_assets(directory: Path) -> list[Path]:
    """Return the web files in `directory` unless it has authored pages. A script may load any of them."""
    files = sorted(iter_files(str(directory)))
    return (
        [] if any(map(is_markdown, files)) else [Path(file) for file in files if file.lower().endswith(_ASSET_SUFFIXES)]
    )
