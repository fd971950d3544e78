"""The third stage of a site build: a render function per file. `build` calls all, and `serve` those requested."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from urllib.parse import quote, urlsplit

from markupsafe import Markup

from sitegen.model.run import Media
from sitegen.render import media, standalone
from sitegen.render.minification import minify_page
from sitegen.site import badge, data, inventory, navigation, redirects
from sitegen.site.page import Page
from sitegen.site.paths import (
    FEED,
    HOME,
    MEDIA,
    NOT_FOUND,
    ROOT,
    PathAllocator,
    build_hashed_file_name,
    build_href,
    get_markdown_path,
    get_relative_root,
)
from sitegen.site.resolve import ResolvedSite
from sitegen.support.files import Content, read_bytes
from sitegen.support.messages import create_message
from sitegen.support.placeholders import expand_placeholders


@dataclass(frozen=True)
class SiteRenderer:
    site: ResolvedSite
    history: Callable[[], bytes] | None = None
    """Returns the content of history.json."""
    live: Mapping[str, object] | None = None
    """The template context that the live server adds to each page."""

    @property
    def url(self) -> str:
        url = self.site.context.config.url
        return url.rstrip("/") + "/" if url else ""

    @cached_property
    def _assets(self) -> dict[str, tuple[str, bytes]]:
        """The (content-hashed path, content) of each asset, by role."""
        stylesheet, referenced_files = self.site.context.styles
        contents = {"css": stylesheet.encode(), "js": self.site.context.theme.read_asset("site.js").encode()}
        assets = {
            role: (f"assets/{build_hashed_file_name('site', content, role)}", content)
            for role, content in contents.items()
        }
        assets |= {name: (f"assets/{name}", content) for name, content in referenced_files.items()}
        assets["icon"] = "assets/icon.svg", self.site.context.theme.read_asset("icon.svg").encode()
        for role, file in (
            ("logo", self.site.context.theme.options.logo),
            ("logo_dark", self.site.context.theme.options.logo_dark),
        ):
            if logo := standalone.read_logo(file):
                assets[role] = f"assets/logo.{logo[0].file_name}", logo[1]
        return assets

    def _get_page_url(self, path: str) -> str:
        """Return the public URL of the page at `path`."""
        return self.url + quote(path.removesuffix(HOME) if self.site.context.config.addresses == "folders" else path)

    def render_page(self, page: Page) -> list[bytes]:
        html = self.site.context.theme.render_template(
            "site/page.html",
            page=page,
            body=Markup(page.body()),
            options=self.site.context.options,
            description=page.description or self.site.context.config.description,
            url=self.url,
            assets={role: build_href(path) for role, (path, _) in self._assets.items()},
            branches=self.site.navigation.get_branches(page.path),
            neighbours=self.site.navigation.get_neighbours(page.path),
            twin=page.path in self.site.pages and build_href(get_markdown_path(page.path)),
            contents_page=build_href(self._contents_path),
            once=self.site.navigation.render_cached_node,
            first_url=navigation.get_first_url,
            address=self._get_page_url(page.path),
            has_folders=self.site.context.config.addresses == "folders",
            feed=self.site.context.config.blog and self.url and build_href(FEED),
            has_traces=self.site.context.has_traces,
            has_start_times=self.site.context.has_start_times,
            href=build_href,
            root=ROOT,
            live=self.live,
        )
        # The 404 page is served at any depth, so it needs absolute links.
        absolute_root = urlsplit(self.url).path or ("/" if self.live else "")
        return expand_placeholders(
            minify_page(html.replace(ROOT, absolute_root if page.path == NOT_FOUND else get_relative_root(page.path))),
            page.parts(),
        )

    @cached_property
    def _contents_path(self) -> str:
        return PathAllocator(frozenset(self.site.pages)).allocate_path("contents")

    @cached_property
    def files(self) -> data.FileRenderers:
        """The render function of each file, by path. The slowest come first, to balance the load across workers."""
        context, render = self.site.context, self.site.context.render_template
        sections = {
            section.title or create_message("Docs"): [
                self.site.pages[node.path or ""] for node in navigation.get_page_nodes(section)
            ]
            for section in self.site.navigation.sections
        }
        listed_paths = {page.path for pages in sections.values() for page in pages}
        sections[create_message("Other pages")] = [
            page for page in self.site.pages.values() if page.path not in listed_paths
        ]
        files = data.create_download_files(context) | data.create_index_files(
            context, self.site.pages, sections, self.site.context.config.description, self.url, self._get_page_url
        )
        if self.site.context.config.sources:
            files[badge.PATH] = partial(badge.render_badge, context.evaluator)
        if context.config.api:
            files[inventory.PATH] = self.site.inventory.serialize_objects
        if (blog := context.config.blog) and self.url:
            from sitegen.site.blog import render_feed

            files[FEED] = partial(render_feed, self.site.documents, blog, context.options.title, self._get_page_url)
        if self.history:
            files["history.json"] = self.history
        files |= data.create_data_files(context, self.site.documents, self.site.pages)
        extra_pages = [
            Page(
                self._contents_path,
                create_message("All pages"),
                partial(render, "contents", sections=sections, href=build_href),
                str,
            ),
            self.site.not_found_page
            or Page(NOT_FOUND, create_message("Page not found"), partial(render, "not-found", href=build_href), str),
        ]
        files |= {page.path: partial(self.render_page, page) for page in (*self.site.pages.values(), *extra_pages)}
        files |= {
            path: partial(redirects.render_redirect_page, path, url)
            for path, url in self.site.redirects.items()
            if path not in files
        }
        files |= {
            get_markdown_path(path): partial(_render_markdown_file, page) for path, page in self.site.pages.items()
        }
        files |= {path: partial(bytes, content) for path, content in self._assets.values()}
        files |= {
            MEDIA + stored_media.file_name: partial(_read_media_file, stored_media, content_media)
            for stored_media, content_media in context.renderer.media.files.values()
        }
        return files | {
            path: partial(read_bytes, file) for path, file in self.site.linked_files.items() if path not in files
        }

    def find_file_conflicts(self) -> list[str]:
        """Return a warning for each linked file whose path collides with a generated file."""
        return [
            f"{file}: the site has its own {path}. Rename this file."
            for path, file in self.site.linked_files.items()
            if getattr(self.files[path], "func", None) is not read_bytes and not path.startswith(MEDIA)
        ]


def _render_markdown_file(page: Page) -> str:
    return page.markdown() + "\n"


def _read_media_file(stored_media: media.StoredMedia, content_media: Media) -> Content:
    return media.to_file_content(stored_media, content_media.load_content().data or b"")
