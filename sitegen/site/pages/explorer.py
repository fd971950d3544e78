"""The Scenario Explorer: every scenario, with the report's filters."""

from functools import partial

from sitegen.render import report
from sitegen.site.page import Page, PageSet, chain_pages
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.paths import build_href, get_data_path
from sitegen.support.messages import create_message

PRELOADED_TEXT_FILE_COUNT = 3


def create_pages(context: PageBuildContext) -> PageSet:
    def render_body() -> str:
        batch_indexes = range(len(context.feature_batches))
        names = [
            "index",
            *(f"outline-{index}" for index in batch_indexes),
            *(f"texts-{index}" for index in batch_indexes[:PRELOADED_TEXT_FILE_COUNT]),
        ]
        values = {"overview": context.overview, "loads_in_parts": context.is_lazily_loaded}
        return context.render_template(
            "explorer", preloaded=[build_href(get_data_path(name)) for name in names], **values
        )

    def build_placeholder_values() -> dict[str, list[bytes]]:
        if context.is_lazily_loaded:
            return {"features": report.sort_sections(context.run, context.outputs.render_explorer_outline())}
        return report.build_placeholder_values(context.renderer, context.outputs.render_explorer_features())

    def render_markdown() -> str:
        index_link = "Each feature has [a page of its own](features/index.md)."
        return f"# Scenario Explorer\n\n{context.render_overview_markdown()}\n\n{index_link}"

    page = Page(
        context.plan.explorer_path,
        create_message("Scenario Explorer"),
        render_body,
        render_markdown,
        is_wide=True,
        parts=build_placeholder_values,
        get_anchors=partial(set, context.plan.hrefs),
    )
    return chain_pages([page])
