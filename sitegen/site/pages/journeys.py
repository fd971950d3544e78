"""A page for each journey, and their index."""

from functools import partial

from sitegen.formats import markdown, markdown_syntax
from sitegen.queries.journeys import list_chapter_numbers
from sitegen.queries.verdict import ScenarioSubset
from sitegen.site.page import Page, PageSet, chain_pages, merge_page_sets
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.pages.listing import Group, create_listing
from sitegen.site.paths import build_href, slugify_name
from sitegen.support.messages import create_message
from sitegen.support.text import humanize_name

LEAD = create_message("Scenarios that follow one another, as a user meets them.")


def create_pages(context: PageBuildContext) -> PageSet:
    if not context.journeys:
        return PageSet()
    allocator = context.plan.create_path_allocator()
    index_path, groups, journeys = allocator.allocate_path("journeys/index"), [], []
    for name, subset in context.journeys.items():
        path, title, verdict = (
            allocator.allocate_path(f"journeys/{slugify_name(name)}"),
            humanize_name(name),
            context.evaluator.evaluate_subset(subset),
        )
        chapters = {"scenarios": subset.scenarios, "numbers": list_chapter_numbers(name, subset.scenarios)}
        render_body = partial(context.render_template, "journey", title=title, verdict=verdict, **chapters)
        journeys.append(
            chain_pages(
                [Page(path, title, render_body, partial(_render_markdown, context, title, subset))],
                verdict.group_css_class,
            )
        )
        groups.append(Group.from_subset(title, subset, build_href(path)))
    index_pages = create_listing(
        context,
        create_message("Journeys"),
        partial(allocator.allocate_path, "journeys/index"),
        LEAD,
        groups,
        index_path,
    )
    return index_pages.with_children(merge_page_sets(journeys))


def render_chapters_markdown(context: PageBuildContext, subset: ScenarioSubset, heading: str) -> str:
    chapters = (
        markdown.format_scenario_markdown(context.evaluator, chapter, context.renderer.options, heading)
        for chapter in subset.scenarios
    )
    return "\n\n".join(
        [f"{markdown_syntax.escape_paragraph(context.evaluator.evaluate_subset(subset).count_text)}.", *chapters]
    )


def _render_markdown(context: PageBuildContext, title: str, subset: ScenarioSubset) -> str:
    return f"# {markdown_syntax.escape_text(title)}\n\n{render_chapters_markdown(context, subset, '##')}"
