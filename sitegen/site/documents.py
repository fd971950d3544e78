"""Finds and reads the authored pages."""

import importlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from sitegen.config.file import Config
from sitegen.site import front_matter
from sitegen.site.parsed import ParsedPage
from sitegen.site.paths import MANIFEST, get_natural_sort_key
from sitegen.site.syntax.snippets import SnippetExpander
from sitegen.site.syntax.source_text import SourceText
from sitegen.support.errors import SitegenError
from sitegen.support.files import read_text
from sitegen.support.text import humanize_name, make_printable
from sitegen.support.watching import FileStats, iter_files, snapshot_file_stats
from sitegen.support.workers import run_tasks

if TYPE_CHECKING:
    from sitegen.site.api_reference import ApiExpander

SUFFIXES = (".md", ".markdown", ".mdx")
MAX_PAGE_LENGTH = 2_000_000
PAGES_PER_TASK = 10


@dataclass
class Document:
    file: Path
    source: str
    """Relative to the docs directory."""
    meta: dict[str, Any]
    parsed: ParsedPage
    key_lines: dict[str, int]
    snippet_stats: FileStats
    """The stats of `snippet_files` when the document was read."""
    snippet_files: list[Path]
    address: str = ""
    """The path of its page without a suffix, if that does not follow from `source`."""
    is_listed: bool = True
    """False for a page that the sidebar omits unless the config names it."""

    @cached_property
    def title(self) -> str:
        return self.get_meta_string("title") or self.parsed.title or humanize_name(PurePosixPath(self.source).stem)

    def get_meta_string(self, key: str) -> str:
        value = self.meta.get(key)
        return value if isinstance(value, str) else ""

    @property
    def is_draft(self) -> bool:
        """True for any `draft` value that is not clearly false, since publishing cannot be undone."""
        return self.get_meta_string("draft").lower() not in ("", "false", "no", "n", "off", "0", "null", "~")

    @cached_property
    def is_index(self) -> bool:
        return PurePosixPath(self.source).stem.lower() in ("index", "readme")

    @property
    def order(self) -> float:
        order = self.get_meta_string("order")
        return float(order) if re.fullmatch(r"-?\d{1,9}(\.\d+)?", order) else float("inf")


def sort_documents(documents: list[Document]) -> list[Document]:
    """Sort each directory's index first, then by `order`, then pages before directories, then by natural name order."""
    directory_orders = {
        document.source.rpartition("/")[0]: document.order for document in documents if document.is_index
    }

    def get_sort_key(document: Document) -> list[tuple[float, bool, str]]:
        *directories, name = document.source.split("/")
        orders = (
            directory_orders.get("/".join(directories[: index + 1]), float("inf")) for index in range(len(directories))
        )
        directory_keys = [
            (order, True, get_natural_sort_key(directory.lower()) + directory)
            for order, directory in zip(orders, directories, strict=True)
        ]
        return [
            *directory_keys,
            (float("-inf") if document.is_index else document.order, False, get_natural_sort_key(name.lower()) + name),
        ]

    return sorted(documents, key=get_sort_key)


def is_markdown(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def scan_docs_directory(docs_directory: Path, output_directory: Path) -> tuple[tuple[str, ...], list[str]]:
    """Return the subdirectories that contain earlier build output, and a warning for each unusable symlink."""
    build_directories, warnings, pending_directories = list[str](), [], [str(docs_directory)]
    while pending_directories:
        with suppress(OSError):
            for entry in list(os.scandir(pending_directories.pop())):
                if (
                    entry.name[0] == "."
                    or entry.name == "node_modules"
                    or (entry.is_dir() and Path(entry) == output_directory)
                ):
                    continue
                if not entry.is_symlink():
                    if entry.is_dir():
                        (build_directories if Path(entry, MANIFEST).exists() else pending_directories).append(
                            entry.path + os.sep
                        )
                elif os.path.isdir(entry):
                    if any(map(is_markdown, iter_files(entry.path))):
                        warnings.append(
                            f"{entry.path}: is a symlink to a directory, so its pages are excluded. Replace the "
                            f"symlink with a copy of the directory."
                        )
                elif is_markdown(entry.name) and not os.path.exists(entry):
                    warnings.append(f"{entry.path}: links to a file that does not exist. Fix the link, or delete it.")
    return tuple(build_directories), sorted(warnings)


@dataclass
class DocumentReader:
    docs_directory: Path
    config: Config
    snippets: SnippetExpander

    @property
    def settings(self) -> str:
        """The config on which a parsed page depends."""
        config = self.config
        macro_values = config.macros and (config.extra, config.title, config.description, config.url, config.source_url)
        return repr(
            (
                config.snippet_paths,
                self.snippets.appended,
                config.mask,
                config.math,
                config.api,
                config.macros,
                config.macro_delimiters,
                macro_values,
            )
        )

    @cached_property
    def _api_expander(self) -> ApiExpander:
        from sitegen.site.api_reference import ApiExpander

        return ApiExpander(self.config, self.snippets.project_directory, self.snippets.sanitizer)

    def _expand_text(self, body: str, meta: dict[str, Any], file: Path) -> SourceText:
        text = SourceText(list(enumerate(body.split("\n"), 1)))
        if "include-markdown" in body:
            self.snippets.expand_markdown_includes(text, file.parent)
        if self.config.macros:
            from sitegen.site.syntax.macros import render_macros

            render_macros(text, self.config, meta)
        if self.config.api and ":::" in body:
            self._api_expander.expand_blocks(text)
        if self.snippets.appended or "8<" in text.join_lines():
            self.snippets.expand_snippets(text)
        return text

    def _read_document(self, file: Path) -> Document:
        from sitegen.site.markdown import parse_page

        content = make_printable(read_text(file))
        if len(content) > MAX_PAGE_LENGTH:
            raise SitegenError(f"{file}: longer than the limit of {MAX_PAGE_LENGTH:,} characters for a page. Split it.")
        meta, body = front_matter.parse_front_matter(content, str(file))
        key_lines = {key: front_matter.find_key_line(key, content) for key in meta.keys() & {"verifiedBy", "explainer"}}
        text = self._expand_text(body, meta, file)
        parsed = parse_page(text.join_lines(), has_math=self.config.math)

        def get_source_line(line: int) -> int:
            return text.lines[line - 1][0] if 0 < line <= len(text.lines) else 1

        parsed.placeholders = [item._replace(line=get_source_line(item.line)) for item in parsed.placeholders]
        parsed.warnings = [(get_source_line(line), message) for line, message in parsed.warnings] + text.warnings
        parsed.aliases, parsed.api_roles = text.aliases, text.api_roles
        source = make_printable(file.relative_to(self.docs_directory).as_posix())
        return Document(file, source, meta, parsed, key_lines, snapshot_file_stats(text.files), text.files)

    def read_documents(self, files: Sequence[str]) -> list[Document]:
        return [self._read_document(Path(file)) for file in files]


class DocumentCache:
    """Caches parsed documents, and rereads one only when its file or its snippets have changed."""

    def __init__(self) -> None:
        self._cache: dict[object, Document] = {}

    def load_documents(self, reader: DocumentReader, file_stats: FileStats) -> list[Document]:
        docs_directory, settings = reader.docs_directory, reader.settings
        project_directory = reader.snippets.project_directory
        self._cache = {
            key: cached
            for key, cached in self._cache.items()
            if snapshot_file_stats(cached.snippet_files) == cached.snippet_stats
        }
        keys = {
            file: (docs_directory, file, file_stat, settings)
            for file, file_stat in file_stats.items()
            if is_markdown(file)
        }
        changed_files = [file for file, key in keys.items() if key not in self._cache]
        for file in filter(os.path.islink, changed_files):
            if not Path(file).resolve().is_relative_to(project_directory):
                raise SitegenError(
                    f"{file}: links to a file outside the project, which is not published. Copy the file into the "
                    f"project directory."
                )
        if len(changed_files) > PAGES_PER_TASK:
            importlib.import_module("sitegen.site.markdown")  # Before forking, so that workers inherit it.
        tasks = [partial(reader.read_documents, file_batch) for file_batch in batched(changed_files, PAGES_PER_TASK)]
        new_documents = (document for batch in run_tasks(tasks, label="Reading pages") for document in batch)
        self._cache |= dict(zip((keys[file] for file in changed_files), new_documents, strict=True))
        self._cache = {key: self._cache[key] for key in keys.values()}
        return sort_documents([document for document in self._cache.values() if not document.is_draft])

    def get_snippet_files(self) -> set[Path]:
        return {file for document in self._cache.values() for file in document.snippet_files}
