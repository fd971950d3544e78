"""The second stage of a site: resolves the links, embeds, navigation and redirects of all its pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from sitegen.config.file import Config
from sitegen.site import badge, data, navigation, redirects
from sitegen.site.authored import AuthoredPage
from sitegen.site.documents import Document
from sitegen.site.home import add_status_line, create_overview_page
from sitegen.site.inventory import Inventory
from sitegen.site.links import LinkResolver
from sitegen.site.page import Node, Page, PageSet
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.paths import HOME, NOT_FOUND, ROOT
from sitegen.support.messages import create_message

_ALWAYS_PUBLISHED = ("CNAME", "robots.txt", "favicon.ico")


@dataclass(frozen=True)
class AuthoredSources:
    documents: Sequence[Document]
    paths: dict[str, str]
    """The page of each document, by source."""
    docs_directory: Path
    project_directory: Path
    static_files: Mapping[str, Path]
    """The files to publish even if no page links to them."""


@dataclass(frozen=True)
class ResolvedSite:
    context: PageBuildContext
    pages: dict[str, Page]
    documents: dict[str, Document]
    """By the path of their page."""
    not_found_page: Page | None
    navigation: navigation.Navigation
    redirects: Mapping[str, str]
    """The target URL of each old path."""
    linked_files: Mapping[str, Path]
    inventory: Inventory
    warnings: Sequence[str]


def resolve_site(context: PageBuildContext, generated: PageSet, sources: AuthoredSources) -> ResolvedSite:
    config, docs_directory = context.config, sources.docs_directory
    documents = {sources.paths[document.source]: document for document in sources.documents}
    generated_pages = {page.path: page for page in generated.pages}
    other_paths = {HOME, badge.PATH, "llms.txt", *data.get_download_paths(context).values()}
    other_paths |= {"llms-full.txt"} if config.downloads else set()

    def get_anchors(path: str) -> set[str] | None:
        if path in documents:
            return documents[path].parsed.anchors
        return (
            generated_pages[path].get_anchors() if path in generated_pages else set() if path in other_paths else None
        )

    placeholders = (placeholder for document in sources.documents for placeholder in document.parsed.placeholders)
    context.renderer.media.add_diagrams(
        [placeholder.value for placeholder in placeholders if placeholder.kind == "diagram"]
    )
    link_resolver = LinkResolver(
        docs_directory, sources.project_directory, context.options, sources.paths, get_anchors, config
    )
    inventory = Inventory(dict(documents), config)
    authored_pages = {
        path: AuthoredPage(document, context, link_resolver, inventory).create_page(path)
        for path, document in documents.items()
    }
    not_found_page, home_page = authored_pages.pop(NOT_FOUND, None), authored_pages.pop(HOME, None)
    documents.pop(NOT_FOUND, None)  # Exclude the 404 page from navigation and search.

    sprint_pages = [generated_pages[path] for path in context.plan.sprint_paths.values()]
    results_pages, sections = {}, list(generated.nodes)
    if home_page and config.sources and config.home == "page":
        results_path = context.plan.results_path
        results_page = replace(
            create_overview_page(context, None, sprint_pages), path=results_path, title=create_message("Test results")
        )
        home_page, results_pages[results_path] = add_status_line(context, home_page), results_page
        sections = _add_results_node(sections, Node(results_page.title, results_path))
    elif not home_page or config.sources:
        home_page = create_overview_page(context, home_page, sprint_pages)
    pages = {HOME: home_page, **authored_pages, **generated_pages, **results_pages}

    root_files = (docs_directory / name for name in _ALWAYS_PUBLISHED)
    link_resolver.files |= {file.name: file for file in root_files if file.is_file() and not file.is_symlink()}
    link_resolver.files |= sources.static_files
    redirect_urls, redirect_warnings = _resolve_redirects(config, pages, link_resolver)
    tree, navigation_warnings = _create_authored_tree(config, documents, pages, link_resolver)
    return ResolvedSite(
        context,
        pages,
        documents,
        not_found_page,
        navigation.Navigation([Node(create_message("Docs") if authored_pages else "", None, tree), *sections]),
        redirect_urls,
        link_resolver.files,
        inventory,
        [
            *dict.fromkeys(link_resolver.warnings),
            *(f"{config.file}: {warning}" for warning in redirect_warnings + navigation_warnings),
        ],
    )


def _add_results_node(sections: list[Node], node: Node) -> list[Node]:
    behaviour_section = next((section for section in sections if section.title == "Behaviour"), Node("Behaviour"))
    return [
        replace(behaviour_section, children=[node, *behaviour_section.children]),
        *(section for section in sections if section is not behaviour_section),
    ]


def _create_authored_tree(
    config: Config, documents: dict[str, Document], pages: dict[str, Page], link_resolver: LinkResolver
) -> tuple[list[Node], list[str]]:
    def create_link_node(target: str) -> Node | None:
        url = link_resolver.resolve_config_target(target)
        page = pages.get(unquote((url or "").removeprefix(ROOT)))
        return Node(page.title if page else target, url=url) if url else None

    nodes = {
        document.source: Node(create_message("Home") if path == HOME else document.title, path)
        for path, document in documents.items()
    }
    warnings: list[str] = []
    if config.nav is None:
        listed_nodes = {
            document.source: nodes[document.source] for document in documents.values() if document.is_listed
        }
        tree = navigation.build_tree_from_directories(listed_nodes)
    else:
        tree = navigation.build_tree_from_config(config.nav, nodes, create_link_node, warnings)
    has_home = any(node.path == HOME for node in navigation.get_page_nodes(Node("", None, tree)))
    return tree if has_home else [Node(create_message("Home"), HOME), *tree], warnings


def _resolve_redirects(
    config: Config, pages: dict[str, Page], link_resolver: LinkResolver
) -> tuple[dict[str, str], list[str]]:
    urls, warnings = {}, []
    for old_target, new_target in config.redirects.items():
        path, url = (
            redirects.get_redirect_path(old_target, use_directories=config.addresses == "folders"),
            link_resolver.resolve_config_target(new_target),
        )
        if not url:
            warnings.append(f'redirects: no page "{new_target}". Give its source file or its URL.')
        elif not path or path in pages:
            warnings.append(f'redirects: "{old_target}" is a page, or is outside the site.')
        else:
            urls[path] = url
    return urls, warnings
