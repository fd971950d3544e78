"""Each scenario's result in each of several sources."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

from sitegen.formats import markdown_syntax
from sitegen.formats.markdown import format_provenance
from sitegen.model.run import ENVIRONMENT_SEPARATOR, Scenario
from sitegen.queries.completeness import RunCompleteness
from sitegen.queries.drift import create_drift_rows, has_different_outcomes
from sitegen.site.page import PageSet
from sitegen.site.pages.context import PageBuildContext, create_paginated_pages
from sitegen.site.pages.listing import ROWS_PER_PAGE
from sitegen.support.messages import create_message


class Row(NamedTuple):
    scenario: Scenario
    statuses: list[str]
    """One for each source: a status, "absent", "not run", or "no results" where the whole source is missing."""

    @property
    def title(self) -> str:
        return replace(self.scenario, project=self.scenario.project.partition(ENVIRONMENT_SEPARATOR)[2]).full_title

    @property
    def differs(self) -> bool:
        return has_different_outcomes(self.statuses)


def create_pages(context: PageBuildContext) -> PageSet:
    sources = context.results.sources
    if len(sources) < 2:
        return PageSet()
    completeness = {
        name: [RunCompleteness(shard) for shard in context.results.shards if shard.leg == name] for name in sources
    }
    rows = [
        Row(
            row.worst_result,
            [row.get_status(name, completeness[name]) if run else "no results" for name, run in sources.items()],
        )
        for row in create_drift_rows(context.run.scenarios, list(sources))
    ]
    rows.sort(key=lambda row: not row.differs)
    feature_titles = {feature.source_file: feature.title for feature in context.run.features}
    differing_count = sum(row.differs for row in rows)

    def render_body(title: str, page_rows: Sequence[Row]) -> str:
        return context.render_template(
            "drift",
            title=title,
            sources=sources,
            rows=page_rows,
            features=feature_titles,
            differing=differing_count,
            total=len(rows),
        )

    def render_markdown(title: str, page_rows: Sequence[Row], root: str) -> str:
        source_lines = (
            f"- {markdown_syntax.escape_paragraph(name)}: "
            f"{markdown_syntax.escape_text(format_provenance(run)) if run else 'No results.'}"
            for name, run in sources.items()
        )
        cells = (
            [
                markdown_syntax.escape_text(row.title),
                *row.statuses,
                markdown_syntax.escape_text(feature_titles[row.scenario.source_file]),
            ]
            for row in page_rows
        )
        return "\n\n".join(
            [
                f"# {title}",
                "\n".join(source_lines),
                markdown_syntax.format_table(
                    ["Scenario", *map(markdown_syntax.escape_text, sources), "Feature"], cells
                ),
            ]
        )

    return create_paginated_pages(
        create_message("Drift"),
        context.plan.create_path_sequence("drift"),
        list(batched(rows, ROWS_PER_PAGE)) or [()],
        render_body,
        render_markdown,
    )
