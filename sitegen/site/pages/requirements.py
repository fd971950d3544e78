"""Each ticket, with the scenarios that verify it."""

from collections import Counter

from sitegen.formats.traceability import format_requirement_status
from sitegen.queries.evidence import collect_requirements
from sitegen.queries.verdict import ScenarioSubset
from sitegen.site.page import PageSet
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.pages.listing import ROWS_PER_PAGE, Group, create_listing
from sitegen.site.paths import build_href, get_natural_sort_key
from sitegen.support.messages import create_message
from sitegen.support.text import format_count

LEAD = create_message("Each ticket, the scenarios that verify it, and the code that they cover.")
MAX_UNTRACED_SAMPLE_SIZE = 20
"""Applies when no scenario has a ticket, since the full list would duplicate the Explorer."""
_CATEGORIES = {"Verified": "proven", "Failing": "failing"}


def create_pages(context: PageBuildContext) -> PageSet:
    traced, untraced = collect_requirements(context.run)
    traced.sort(key=lambda requirement: get_natural_sort_key(requirement.id.casefold()))
    groups = [
        Group(
            ticket.id,
            ticket.subset,
            ticket.subset.scenarios,
            ticket.url or "",
            format_requirement_status,
            ticket.covers,
        )
        for ticket in traced
    ]
    categories = {}
    for group in groups:
        group.verdict = context.evaluator.evaluate_subset(group.subset)
        categories[id(group)] = _CATEGORIES.get(group.verdict.verification_status, "in doubt")
    counts = Counter(categories.values())
    if (
        len(context.run.scenarios) + 2 * len(groups) > ROWS_PER_PAGE
    ):  # Over several pages, the tickets are sorted by category, and the filter links to the start of each.
        groups.sort(key=lambda group: ("failing", "in doubt", "proven").index(categories[id(group)]))
        for category, group in {categories[id(group)]: group for group in reversed(groups)}.items():
            group.anchor = category.replace(" ", "-")

    def format_status_counts(verified_count: int) -> str:
        unverified_count = len(traced) - verified_count - counts["failing"]
        return create_message(
            "{tickets}: {proven} proven, {failing} failing, {doubtful} in doubt.",
            tickets=format_count(len(traced), "ticket"),
            proven=verified_count,
            failing=counts["failing"],
            doubtful=unverified_count,
        )

    if untraced:
        subset = ScenarioSubset(untraced, [scenario for scenario in context.run.left_out if not scenario.tickets])
        visible_scenarios = sorted(untraced, key=lambda scenario: scenario.status != "failed")
        visible_scenarios = visible_scenarios if traced else visible_scenarios[:MAX_UNTRACED_SAMPLE_SIZE]
        group = Group(
            create_message("Untraced scenarios"),
            subset,
            visible_scenarios,
            format_verdict=lambda verdict: create_message(
                "{text}. These scenarios have no ticket.", text=verdict.count_text
            ),
        )
        if len(visible_scenarios) < len(untraced):
            group.url, group.omitted_count = (
                build_href(context.plan.explorer_path),
                len(untraced) - len(visible_scenarios),
            )
        groups.append(group)
    lead = format_status_counts(counts["proven"]) if traced else LEAD
    stale_at_ms = int(context.evaluator.verdict.fresh_until_ms or 0) if counts["proven"] else 0
    tickets = {"stale_at": stale_at_ms, "stale_verdict": format_status_counts(0)} if traced else None
    return create_listing(
        context,
        create_message("Requirements"),
        context.plan.create_path_sequence("requirements"),
        lead,
        groups,
        tickets=tickets,
    )
