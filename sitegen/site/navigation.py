"""The sidebar and the previous/next links. A page shows only nearby nodes, so that its size is bounded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from jinja2.runtime import Macro

from sitegen.config.file import NavEntry
from sitegen.site.page import Node
from sitegen.site.paths import build_href
from sitegen.support.lists import group_by
from sitegen.support.text import format_suggestion, humanize_name

WINDOW_SIZE, MAX_EXPANDED_TREE_SIZE, MAX_COMPLETE_TREE_SIZE = 20, 30, 300


class Branch(NamedTuple):
    node: Node
    children: list[Branch]
    hidden_count: int
    """How many of its children are not shown."""
    is_open: bool = True


def _iter_page_nodes(nodes: Sequence[Node], index_path: tuple[int, ...] = ()) -> Iterator[tuple[Node, tuple[int, ...]]]:
    for index, node in enumerate(nodes):
        if node.path:
            yield node, (*index_path, index)
        yield from _iter_page_nodes(node.children, (*index_path, index))


def get_first_url(node: Node) -> str:
    return node.url or (build_href(node.path) if node.path else get_first_url(node.children[0]))


class Navigation:
    def __init__(self, sections: list[Node]) -> None:
        self.sections = [section for section in sections if section.children]
        self.order = list(_iter_page_nodes(self.sections))
        self._index_by_path = {node.path: index for index, (node, _) in reversed(list(enumerate(self.order)))}
        self._macro_cache: dict[tuple[str, int], str] = {}
        self._sizes = [sum(1 for _ in _iter_page_nodes(section.children)) for section in self.sections]

    def render_cached_node(self, macro: Macro, node: Node) -> str:
        """Return `macro(node)`, cached by macro name, since each page has its own copy of the macro."""
        key = macro.name, id(node)
        if key not in self._macro_cache:
            self._macro_cache[key] = macro(node)
        return self._macro_cache[key]

    def get_branches(self, path: str) -> list[Branch]:
        index_path = self.order[self._index_by_path[path]][1] if path in self._index_by_path else ()
        branches = []
        for index, (node, size) in enumerate(zip(self.sections, self._sizes, strict=True)):
            # The first section has the authored pages, which readers expect to browse without leaving the page.
            is_complete = size <= (MAX_EXPANDED_TREE_SIZE if index else MAX_COMPLETE_TREE_SIZE)
            branches.append(
                self._create_branch(
                    node,
                    index_path[1:] if index_path[:1] == (index,) else (),
                    is_complete,
                    size <= MAX_EXPANDED_TREE_SIZE,
                )
            )
        return branches

    def _create_branch(self, node: Node, index_path: tuple[int, ...], is_complete: bool, is_expanded: bool) -> Branch:
        start = index_path[0] // WINDOW_SIZE * WINDOW_SIZE if index_path and not is_complete else 0
        visible_children = node.children if is_complete else node.children[start : start + WINDOW_SIZE]
        children = []
        for index, child in enumerate(visible_children, start):
            is_current = index_path[:1] == (index,)
            if child.children and (is_current or is_expanded or (is_complete and not child.path)):
                branch = self._create_branch(child, index_path[1:] if is_current else (), is_complete, is_expanded)
                children.append(branch._replace(is_open=is_current or is_expanded))
            else:
                children.append(Branch(child, [], 0))
        return Branch(node, children, len(node.children) - len(visible_children))

    def get_neighbours(self, path: str) -> tuple[Node | None, Node | None]:
        if (index := self._index_by_path.get(path)) is None:
            return None, None
        return self.order[index - 1][0] if index else None, self.order[index + 1][0] if index + 1 < len(
            self.order
        ) else None


def build_tree_from_directories(pages: dict[str, Node]) -> list[Node]:
    """Build a tree from `pages`, which is sorted and keyed by source path. An index page represents its directory."""
    nodes = []
    for name, sources in group_by(pages, lambda source: "".join(source.partition("/")[:2])).items():
        if not name.endswith("/"):
            nodes.append(pages[name])
            continue
        child_pages = {source.removeprefix(name): pages[source] for source in sources}
        index_name = next(
            (key for key in child_pages if "/" not in key and key.lower().startswith(("index.", "readme."))), None
        )
        index_node = (
            child_pages.pop(index_name)
            if index_name
            else Node(humanize_name(name[:-1].lstrip("0123456789").lstrip("-_. ") or name[:-1]))
        )
        nodes.append(replace(index_node, children=build_tree_from_directories(child_pages)))
    return nodes


def collect_titles(entries: Sequence[NavEntry]) -> dict[str, str]:
    """Return the title that the config gives to each page, by source."""
    titles = {entry.page.removeprefix("./"): entry.title for entry in entries if entry.title}
    return titles | {source: title for entry in entries for source, title in collect_titles(entry.pages).items()}


def build_tree_from_config(
    entries: Sequence[NavEntry],
    pages: dict[str, Node],
    create_link_node: Callable[[str], Node | None],
    warnings: list[str],
) -> list[Node]:
    """Build a tree from `entries`. `create_link_node` resolves an external URL or a generated page."""
    nodes = []
    for entry in entries:
        source = entry.page.removeprefix("./")
        page = pages.get(source) or (create_link_node(source) if source else None)
        children = build_tree_from_config(entry.pages, pages, create_link_node, warnings)
        if source and not page:
            warnings.append(f'nav: no page "{source}"{format_suggestion(source, pages) or "."}')
        if page or children:
            node = page or Node("Pages")
            nodes.append(replace(node, title=entry.title or node.title, children=children))
    return nodes


def get_page_nodes(section: Node) -> list[Node]:
    return [node for node, _ in _iter_page_nodes(section.children)]
