"""Every kind of generated page. A new one is a module with a `create_pages` function, and an entry here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sitegen.site.page import Node, PageSet, merge_page_sets
from sitegen.site.pages import (
    audiences,
    code,
    drift,
    explorer,
    features,
    health,
    journeys,
    requirements,
    sprints,
    states,
    tags,
)
from sitegen.site.pages.context import PageBuildContext
from sitegen.support.messages import create_message


class SidebarSection(NamedTuple):
    title: str
    page_kinds: Sequence[Callable[[PageBuildContext], PageSet]]
    needs_scenarios: bool = False


SECTIONS = (
    SidebarSection(
        create_message("Behaviour"),
        (
            explorer.create_pages,
            features.create_pages,
            requirements.create_pages,
            code.create_pages,
            tags.create_pages,
            journeys.create_pages,
            states.create_pages,
            drift.create_pages,
            health.create_pages,
        ),
        needs_scenarios=True,
    ),
    SidebarSection(create_message("Audiences"), (audiences.create_pages,)),
    SidebarSection(create_message("Changes"), (sprints.create_pages,)),
)


def create_generated_pages(context: PageBuildContext) -> PageSet:
    """Return all generated pages, with one node for each section of the sidebar."""
    sections = []
    for section in SECTIONS:
        if context.run.scenarios or not section.needs_scenarios:
            page_set = merge_page_sets([create_pages(context) for create_pages in section.page_kinds])
            sections.append(replace(page_set, nodes=[Node(section.title, None, page_set.nodes)]))
    return merge_page_sets(sections)
