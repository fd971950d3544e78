"""Builds all of the site's paths and URLs."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from urllib.parse import quote

from sitegen.support.placeholders import make_placeholder

ROOT = make_placeholder("root")
"""Placeholder for the relative path to the site root, so that a link can be built before its page is known."""
HOME, NOT_FOUND, REPORT, MEDIA = "index.html", "404.html", "report.html", "media/"
FEED = "feed_rss_created.xml"
"""As in mkdocs-rss-plugin, so that subscriptions keep working."""
MANIFEST = ".sitegen-manifest.json"
_EXTERNAL_URL = re.compile(r"[A-Za-z][\w+.-]*:|//")
_DIGITS = re.compile(r"\d+")
_WINDOWS_DEVICE_NAMES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def slugify_name(text: str) -> str:
    """Return a slug of `text` for a file name or an anchor. Non-ASCII letters are preserved."""
    alphanumeric_text = "".join(
        char if char.isalnum() or unicodedata.category(char)[0] == "M" else " " for char in text.lower()
    )
    slug = "-".join(alphanumeric_text.split()).encode()[:120].decode(errors="ignore") or "page"
    return f"{slug}-page" if _WINDOWS_DEVICE_NAMES.fullmatch(slug) else slug


def slugify_heading(text: str) -> str:
    """Return GitHub's slug of `text`, which Material also gives to a tab or a post. It may be empty."""
    return re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")


def is_external_url(url: str) -> bool:
    return bool(_EXTERNAL_URL.match(url.lstrip()))


def is_remote_url(url: str) -> bool:
    """Return True if loading `url` requires a request to another site."""
    return is_external_url(url) and not url.lstrip().startswith("data:")


def get_natural_sort_key(text: str) -> str:
    """Return `text` with its numbers zero-padded, so that 2 sorts before 10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), text)


@lru_cache(maxsize=4096)
def build_href(path: str, anchor: str = "") -> str:
    return ROOT + quote(path) + (f"#{quote(anchor, safe='')}" if anchor else "")


def build_hashed_file_name(stem: str, content: bytes, extension: str) -> str:
    """Return a file name that includes a hash of `content`, so that it can be cached indefinitely."""
    return f"{stem}.{hashlib.sha256(content).hexdigest()[:12]}.{extension}"


def get_data_path(name: str) -> str:
    """Return the path from which js/site/data.js loads the data file `name`."""
    return f"data/{name}.js"


def get_relative_root(path: str) -> str:
    return "../" * path.count("/")


def get_markdown_path(path: str) -> str:
    return path.removesuffix(".html") + ".md"


def get_markdown_url(url: str, root: str) -> str:
    """Convert the page link `url` to a link to the page's Markdown version, prefixed with `root`."""
    return root + get_markdown_path(url.removeprefix(ROOT).partition("#")[0])


class PathAllocator:
    """Allocates page paths that are unique even on a case-insensitive file system."""

    def __init__(self, reserved_paths: frozenset[str] = frozenset()) -> None:
        self._used_paths = {HOME, NOT_FOUND, REPORT, *map(self._normalize_path, reserved_paths)}
        self._last_suffixes: dict[str, int] = {}

    @staticmethod
    def _normalize_path(path: str) -> str:
        return unicodedata.normalize("NFC", path).casefold()

    def allocate_path(self, stem: str) -> str:
        path = f"{stem}.html"
        while self._normalize_path(path) in self._used_paths:
            self._last_suffixes[stem] = self._last_suffixes.get(stem, 1) + 1
            path = f"{stem}-{self._last_suffixes[stem]}.html"
        self._used_paths.add(self._normalize_path(path))
        return path
