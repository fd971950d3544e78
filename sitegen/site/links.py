"""Resolves the links and images of authored pages, and reports the broken ones with a likely fix."""

import os
import posixpath
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

from sitegen.config.file import Config
from sitegen.formats.options import Options
from sitegen.render.media import identify_media
from sitegen.site.documents import Document, is_markdown
from sitegen.site.linked_html import is_html, iter_referenced_files, list_directory_assets
from sitegen.site.paths import HOME, MEDIA, build_href, get_markdown_path, is_external_url
from sitegen.site.unpublished import is_unpublished
from sitegen.support.files import read_bytes
from sitegen.support.text import format_suggestion

MAX_SUGGESTION_COUNT = 50


class LinkResolver:
    def __init__(
        self,
        docs_directory: Path,
        project_directory: Path,
        options: Options,
        page_paths: dict[str, str],
        get_anchors: Callable[[str], set[str] | None],
        config: Config,
    ) -> None:
        """`page_paths` maps each source to its page. `get_anchors` returns None for a path that is not in the site."""
        self._docs_directory, self._project_directory, self._options, self._page_paths, self._get_anchors = (
            docs_directory.resolve(),
            project_directory,
            options,
            page_paths,
            get_anchors,
        )
        self._config = config
        self.files: dict[str, Path] = {}
        """The files that pages use, by their path in the site. No other file is published."""
        self.warnings: list[str] = []
        self._scanned_directories: set[Path] = set()

    def resolve_link(self, document: Document, url: str, line: int, *, is_image: bool = False) -> str:
        if is_external_url(url):
            return url
        target, _, anchor = url.partition("#")
        target, query, anchor = unquote(target.partition("?")[0]), target.partition("?")[2], unquote(anchor)
        directory = posixpath.dirname(document.source)
        source = (
            posixpath.normpath(target.lstrip("/") if target.startswith("/") else posixpath.join(directory, target))
            if target
            else document.source
        )
        if self._config.addresses == "folders" and not document.is_index and not self._is_existing_target(source):
            # MkDocs does not rewrite a link whose target is not a file, so it is relative to the page's URL.
            url_relative_source = posixpath.normpath(posixpath.join(document.source.rpartition(".")[0], target))
            source = url_relative_source if self._is_existing_target(url_relative_source) else source
        location = f"{document.file}:{line}"
        if (path := self._find_page_path(source)) is not None:
            anchor_name, _, anchor_query = anchor.partition("?")
            anchors = self._get_anchors(path) or set()
            if anchor_name and anchor_name not in anchors and anchor_name != "top":
                hint = self._suggest_fix(f"#{anchor_name}", [f"#{candidate}" for candidate in anchors])
                self.warnings.append(f'{location}: no anchor "#{anchor_name}" in {target or "this page"}{hint}')
            return (
                build_href(path)
                + (query and f"?{query}")
                + (f"#{url.partition('#')[2]}" if anchor_name or anchor_query else "")
            )
        file = self._find_project_file(f"{source}/index.html") or self._find_project_file(source)
        if file and (published_url := self._publish_file(file, is_image=is_image)):
            return published_url + (f"#{quote(anchor)}" if anchor else "")
        if file and (reason := self._get_unpublished_reason(file, is_image=is_image)):
            self.warnings.append(f'{location}: "{target}" {reason}')
            return url
        if is_markdown(source):
            pages = [posixpath.relpath(page, directory or ".") for page in self._page_paths]
            self.warnings.append(f'{location}: no page "{target}"{self._suggest_fix(target, pages)}')
        else:
            parent_directory = (self._docs_directory / source).parent
            siblings = (
                [
                    posixpath.join(posixpath.dirname(target.rstrip("/")), candidate.name)
                    for candidate in parent_directory.glob("*")
                ]
                if "\0" not in source
                else []
            )
            self.warnings.append(
                f'{location}: no file "{target}" in the '
                f"docs{self._suggest_fix(target, [candidate for candidate in siblings if candidate != target])}"
            )
        return url

    def _is_existing_target(self, source: str) -> bool:
        return self._find_page_path(source) is not None or bool(
            (file := self._find_project_file(source)) and file.is_file()
        )

    def resolve_config_target(self, target: str) -> str | None:
        """Return the URL for `target` (an external URL, a page's source or a generated page), or None if unknown."""
        if target.startswith(("https://", "http://", "mailto:")):
            return target
        source, _, anchor = target.partition("#")
        path = self._find_page_path(posixpath.normpath(source.strip("/") or "."))
        return path and build_href(path, anchor)

    def _suggest_fix(self, target: str, candidates: list[str]) -> str:
        same_name_match = next(
            (
                candidate
                for candidate in sorted(candidates)
                if posixpath.basename(candidate).lower() == posixpath.basename(target).lower()
            ),
            None,
        )
        fuzzy_suggestion = len(self.warnings) < MAX_SUGGESTION_COUNT and format_suggestion(target, sorted(candidates))
        return (
            f'; did you mean "{same_name_match}"?'
            if same_name_match
            else fuzzy_suggestion or ". Fix the link, or add what it points to."
        )

    def _find_page_path(self, source: str) -> str | None:
        if source == ".":
            return HOME
        authored_candidates = (source, f"{source}.md", f"{source}/index.md", f"{source}/README.md")
        if page_path := next(
            (self._page_paths[candidate] for candidate in authored_candidates if candidate in self._page_paths), None
        ):
            return page_path
        generated_candidates = (
            source,
            f"{source}.html",
            f"{source}/index.html",
            *([source[:-3] + ".html"] if source == get_markdown_path(source[:-3]) else ()),
        )
        return next((candidate for candidate in generated_candidates if self._get_anchors(candidate) is not None), None)

    def _find_project_file(self, source: str) -> Path | None:
        try:
            file = (self._docs_directory / source).resolve()
            return (
                file
                if file.exists() and any(map(file.is_relative_to, (self._docs_directory, self._project_directory)))
                else None
            )
        except OSError, ValueError, RuntimeError:
            return None

    def _get_docs_path(self, file: Path) -> str | None:
        """Return the path of `file` in the site, if it is a file of the docs that may be published."""
        if not (file.is_relative_to(self._docs_directory) and os.path.isfile(file)):
            return None
        path = file.relative_to(self._docs_directory).as_posix()
        return None if "/." in f"/{path}" or is_markdown(path) or is_unpublished(path, self._config) else path

    def _publish_with_dependencies(self, first_file: Path) -> None:
        pending_files = [first_file]
        if is_html(first_file) and first_file.parent not in self._scanned_directories:
            self._scanned_directories.add(first_file.parent)
            pending_files += list_directory_assets(first_file.parent)
        while pending_files:
            file = Path(os.path.realpath(pending_files.pop()))
            if (path := self._get_docs_path(file)) and path not in self.files:
                self.files[path] = file
                pending_files += iter_referenced_files(file)

    def _publish_file(self, file: Path, *, is_image: bool) -> str | None:
        base_directory = self._docs_directory if file.is_relative_to(self._docs_directory) else self._project_directory
        relative_path = file.relative_to(base_directory).as_posix()
        if self._is_excluded(file):
            return None
        if self._get_docs_path(file):
            self._publish_with_dependencies(file)
            return build_href(relative_path)
        if is_image:
            # Any other file could contain secrets, so publish it only if its content is an image or a video.
            if not file.is_file() or (stored_media := identify_media(read_bytes(file))).kind == "file":
                return None
            self.files[MEDIA + stored_media.file_name] = file
            return build_href(MEDIA + stored_media.file_name)
        # Other repository files are not published. Link to them through `source_url`.
        url_template = (
            self._options.source_url.replace("#L{line}", "").replace("{line}", "1").replace("{commit}", "HEAD")
        )
        return (
            url_template.replace("{path}", quote(relative_path))
            if url_template and base_directory == self._project_directory
            else None
        )

    def _is_excluded(self, file: Path) -> bool:
        directory = self._docs_directory
        return file.is_relative_to(directory) and is_unpublished(file.relative_to(directory).as_posix(), self._config)

    def _get_unpublished_reason(self, file: Path, *, is_image: bool) -> str:
        if self._is_excluded(file):
            return "is excluded by `unpublished` in the config. Remove the link, or add a pattern that starts with !."
        if is_image:
            return "is not an image or video, so it is not published. Use a PNG, JPEG, GIF, WebP, AVIF or SVG file."
        if not file.is_relative_to(self._docs_directory):
            return (
                "is outside the docs, so it is not published. Set source_url in the config to link to the repository."
            )
        if file.is_dir():
            return "is a directory with no index.md. Add one, or link to a page in it."
        return ""
