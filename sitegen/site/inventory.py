"""The targets of `[text][name]`: the API objects and headings of this site, and the objects.inv of others."""

import re
import zlib
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import quote

from sitegen.config.file import Config
from sitegen.site.documents import Document
from sitegen.site.paths import HOME, build_href, slugify_heading
from sitegen.support.errors import SitegenError
from sitegen.support.files import read_bytes
from sitegen.support.text import collapse_whitespace

PATH = "objects.inv"
MAX_INVENTORY_BYTES = 100_000_000
_ENTRY = re.compile(r"(?m)^(\S+) \S+:\S+ -?\d+ (\S*) ")


class Inventory:
    def __init__(self, documents: Mapping[str, Document], config: Config) -> None:
        """`documents` is by the path of the page."""
        self._documents, self._config = documents, config

    @cached_property
    def _local_urls(self) -> dict[str, str]:
        pages = [(path, document.parsed) for path, document in reversed(list(self._documents.items()))]
        aliases = {name: build_href(path, anchor) for path, page in pages for name, anchor in page.aliases.items()}
        return aliases | {anchor: build_href(path, anchor) for path, page in pages for anchor in page.anchors}

    @cached_property
    def _external_urls(self) -> dict[str, str]:
        urls: dict[str, str] = {}
        for base_url, name in self._config.api.inventories.items() if self._config.api else ():
            content = read_bytes(file := self._config.directory / name).split(b"\n", 4)[-1]
            try:
                text = zlib.decompressobj().decompress(content, MAX_INVENTORY_BYTES).decode(errors="replace")
            except zlib.error:
                raise SitegenError(f"{file}: not a Sphinx inventory. Download {base_url.rstrip('/')}/{PATH}.") from None
            urls = {
                name: f"{base_url.rstrip('/')}/{url.replace('$', name)}" for name, url in _ENTRY.findall(text)
            } | urls
        return urls

    def find_url(self, name: str, document: Document) -> str | None:
        for candidate in (name, slugify_heading(name)):
            if candidate in document.parsed.anchors:
                return f"#{quote(candidate)}"
            if url := self._local_urls.get(candidate) or self._external_urls.get(candidate):
                return url
        return None

    def serialize_objects(self) -> bytes:
        """Return this site's objects in version 2 of Sphinx's inventory format."""
        entries: dict[str, str] = {}
        for path, document in self._documents.items():
            url = quote(path.removesuffix(HOME) if self._config.addresses == "folders" else path)
            roles = document.parsed.api_roles
            entries |= {name: f"py:{role} 1 {url}#$" for name, role in roles.items()}
            for name, anchor in document.parsed.aliases.items():
                entries.setdefault(name, f"py:{roles[anchor]} 2 {url}#{anchor}")
        header = (
            f"# Sphinx inventory version 2\n# Project: {collapse_whitespace(self._config.title)}\n# Version: \n"
            "# The remainder of this file is compressed using zlib.\n"
        )
        return header.encode() + zlib.compress(
            "".join(f"{name} {entries[name]} -\n" for name in sorted(entries)).encode()
        )
