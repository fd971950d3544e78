"""A page for each test file, and their index."""

from dataclasses import replace
from functools import partial

from sitegen.formats import markdown_syntax
from sitegen.model.run import Feature, Scenario
from sitegen.queries.outline import OutlineEntry, create_outline
from sitegen.queries.verdict import Verdict
from sitegen.site.page import Heading, Node, Page, PageSet, chain_pages, merge_page_sets
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.pages.listing import Group, create_listing
from sitegen.site.paths import ROOT, PathAllocator, get_markdown_path
from sitegen.site.plan import CHUNKS_PER_PAGE
from sitegen.support.messages import create_message, join_messages
from sitegen.support.placeholders import make_placeholder


def create_pages(context: PageBuildContext) -> PageSet:
    page_sets = {feature.id: _create_feature_pages(context, feature) for feature in context.run.features}
    pages = merge_page_sets(list(page_sets.values())).pages
    groups = [
        Group(
            feature.title,
            context.evaluator.get_feature_subset(feature),
            (),
            context.get_url(feature.id),
            partial(_format_feature_summary, feature),
        )
        for feature in context.run.features
    ]
    index_path = context.plan.feature_index_path
    allocator = PathAllocator(context.plan.authored_paths.union([index_path], (page.path for page in pages)))
    index_pages = create_listing(
        context,
        create_message("Features"),
        partial(allocator.allocate_path, "features/index"),
        create_message("One page for each test file."),
        groups,
        index_path,
    )

    def create_node(entry: OutlineEntry) -> Node:
        features = list(entry.iter_features())
        status = "failed" if any(feature.summary.failed for feature in features) else ""
        if entry.feature:
            return replace(page_sets[entry.feature.id].nodes[0], title=entry.label)
        scenario_count = sum(feature.summary.total for feature in features)
        return Node(entry.label, None, list(map(create_node, entry.children)), status, scenario_count)

    return index_pages.with_children(PageSet(pages, list(map(create_node, create_outline(context.run.features)))))


def _format_feature_summary(feature: Feature, verdict: Verdict) -> str:
    return join_messages("{first} · {second}", [verdict.count_text, feature.source_file])


def _create_feature_pages(context: PageBuildContext, feature: Feature) -> PageSet:
    planned_pages, pages = context.plan.feature_pages[feature.id], []
    for page_number, (path, first_chunk_index, scenarios) in enumerate(planned_pages, 1):
        title = f"{feature.title} ({page_number} of {len(planned_pages)})" if len(planned_pages) > 1 else feature.title
        render_body = partial(
            context.render_template, "feature", feature=feature, title=title, rows=make_placeholder("rows")
        )
        render_markdown = (
            partial(_get_markdown, context, feature)
            if page_number == 1
            else partial(_render_first_page_link, feature, planned_pages[0].path)
        )
        contents = (
            [Heading(2, scenario.id, scenario.heading) for scenario in scenarios] if 1 < len(scenarios) <= 12 else []
        )
        get_rows, get_anchors = (
            partial(_get_rows, context, feature, first_chunk_index),
            partial(_get_anchor_ids, feature, scenarios),
        )
        pages.append(Page(path, title, render_body, render_markdown, contents, parts=get_rows, get_anchors=get_anchors))
    return chain_pages(pages, "failed" if feature.summary.failed else "")


def _get_anchor_ids(feature: Feature, scenarios: list[Scenario]) -> set[str]:
    return {feature.id, *(scenario.id for scenario in scenarios)}


def _get_rows(context: PageBuildContext, feature: Feature, first_chunk_index: int) -> dict[str, list[bytes]]:
    chunks = context.outputs.get_artifacts(feature).chunks[first_chunk_index : first_chunk_index + CHUNKS_PER_PAGE]
    return {"rows": [chunk.replace(ROOT.encode(), b"../") for chunk in chunks]}


def _get_markdown(context: PageBuildContext, feature: Feature) -> str:
    return context.outputs.get_artifacts(feature).markdown.decode()


def _render_first_page_link(feature: Feature, first_path: str) -> str:
    first_page_url = markdown_syntax.escape_url(get_markdown_path(first_path).rpartition("/")[2])
    return (
        f"# {markdown_syntax.escape_text(feature.title)}\n\n[The first part]({first_page_url}) has the whole feature."
    )
