"""The Health page: flaky, slow and long-failing tests over the history, and their owners."""

import heapq
from typing import NamedTuple

from sitegen.formats import markdown_syntax
from sitegen.queries.cause_summaries import describe_range
from sitegen.queries.health import describe_flakiness
from sitegen.queries.trends import Slowdown, Trends
from sitegen.render.causes import format_age
from sitegen.site.page import PageSet
from sitegen.site.pages.context import PageBuildContext, create_paginated_pages
from sitegen.support.messages import create_message
from sitegen.support.text import format_count, format_date_time, format_duration

MAX_ROW_COUNT, MAX_SLOWEST_COUNT = 50, 10


class Row(NamedTuple):
    scenario_id: str
    """Empty if the first cell is not a scenario."""
    cells: tuple[str, ...]


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: list[Row]
    empty_text: str


def _create_slowdown_row(item: Slowdown) -> Row:
    since = format_date_time(item["since"]["finishedAtMs"]) if "since" in item else "Rising gradually"
    return Row(
        item["id"], (item["title"], format_duration(item["durationMs"]), format_duration(item["usualMs"]), since)
    )


def _create_tables(context: PageBuildContext, history: Trends) -> list[Table]:
    run, overview = context.run, context.overview
    failing_rows = [
        Row(scenario.id, (scenario.full_title, format_age(run.finished_at_ms - since_ms), describe_range(onset)))
        for scenario, onset, since_ms in overview.longest_failing
    ]
    flaky_rows = [
        Row(item["id"], (item["title"], f"{item['failedRuns'] / item['runs']:.0%}", describe_flakiness(item)))
        for item in history["flaky"]
    ]
    slowest_rows = [
        Row(scenario.id, (scenario.full_title, format_duration(scenario.duration_ms)))
        for scenario in heapq.nlargest(MAX_SLOWEST_COUNT, run.scenarios, key=lambda scenario: scenario.duration_ms)
        if scenario.duration_ms
    ]
    owner_rows = [
        Row("", (owner.name, *(f"{count:,}" for count in counts)))
        for owner in overview.owner_health
        for counts in [(owner.test_count, owner.failing_count, owner.flaky_count, owner.slower_count)]
    ]
    slowdown_rows = list(map(_create_slowdown_row, history["slowdowns"]))
    tables = [
        Table("Longest failing", ("Test", "For", "Range"), failing_rows, "No failure is older than the latest run."),
        Table("Flakiest", ("Test", "Failure rate", "Runs"), flaky_rows, "No test is flaky."),
        Table("Slowing", ("Test", "Now", "Usually", "Since"), slowdown_rows, "No test has slowed down."),
        Table("Slowest", ("Test", "Duration"), slowest_rows, ""),
        Table("By owner", ("Owner", "Tests", "Failing", "Flaky", "Slower"), owner_rows, ""),
    ]
    return [table for table in tables if table.rows or table.empty_text]


def create_pages(context: PageBuildContext) -> PageSet:
    history = context.options.history
    if not history or len(history["runs"]) < 2:
        return PageSet()
    runs = history["runs"]
    lead = (
        f"{sum(bool(run['failed']) for run in runs):,} of the {format_count(len(runs), 'run')} "
        f"since {format_date_time(runs[0]['finishedAtMs'])} had a failure."
    )

    def render_body(title: str, trends: Trends) -> str:
        tables = _create_tables(context, trends)
        return context.render_template(
            "health", title=title, lead=lead, tables=tables, bars=context.overview.trend, max_row_count=MAX_ROW_COUNT
        )

    def render_markdown(title: str, trends: Trends, root: str) -> str:
        blocks = [f"# {title}", lead]
        for table in _create_tables(context, trends):
            cells = [list(map(markdown_syntax.escape_text, row.cells)) for row in table.rows[:MAX_ROW_COUNT]]
            blocks += [
                f"## {table.title} ({len(table.rows):,})",
                markdown_syntax.format_table(table.columns, cells) if cells else table.empty_text,
            ]
        return "\n\n".join(blocks)

    path_sequence = context.plan.create_path_sequence("health")
    return create_paginated_pages(create_message("Health"), path_sequence, [history], render_body, render_markdown)
