"""What the product looks like in each state, from the tags state:<name>."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

from sitegen.formats import markdown_syntax
from sitegen.model.run import STATUSES_BY_SEVERITY, Scenario
from sitegen.queries.selection import get_tag_values
from sitegen.queries.verdict import Verdict
from sitegen.site.page import PageSet
from sitegen.site.pages.context import PageBuildContext, create_paginated_pages
from sitegen.site.pages.listing import group_sorted_subsets
from sitegen.support.messages import create_message
from sitegen.support.text import humanize_name

STATES_PER_PAGE = 100


class State(NamedTuple):
    name: str
    scenarios: list[Scenario]
    """Sorted by severity, since a page shows screenshots of only the first few."""
    verdict: Verdict


def create_pages(context: PageBuildContext) -> PageSet:
    states = [
        State(
            humanize_name(name),
            sorted(subset.scenarios, key=lambda scenario: STATUSES_BY_SEVERITY.index(scenario.status)),
            context.evaluator.evaluate_subset(subset),
        )
        for name, subset in group_sorted_subsets(
            context.run, lambda scenario: get_tag_values(scenario, "state")
        ).items()
    ]

    def render_body(title: str, page_states: Sequence[State]) -> str:
        return context.render_template("states", title=title, states=page_states)

    return (
        create_paginated_pages(
            create_message("States"),
            context.plan.create_path_sequence("states"),
            list(batched(states, STATES_PER_PAGE)),
            render_body,
            _render_markdown,
        )
        if states
        else PageSet()
    )


def _render_markdown(title: str, states: Sequence[State], root: str) -> str:
    blocks = [f"# {title}"]
    for state in states:
        rows = "\n".join(
            f"- {scenario.status}: {markdown_syntax.escape_text(scenario.full_title)}" for scenario in state.scenarios
        )
        blocks += [
            f"## {markdown_syntax.escape_text(state.name)}",
            markdown_syntax.escape_paragraph(state.verdict.count_text),
            rows,
        ]
    return "\n\n".join(blocks)
