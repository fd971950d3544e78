"""A page that lists scenarios in groups, each with its verdict. Several page kinds use it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sitegen.formats import markdown_syntax
from sitegen.formats.options import is_web_url
from sitegen.model import ids
from sitegen.model.run import Run, Scenario
from sitegen.queries.verdict import ScenarioSubset, Verdict, VerdictEvaluator, group_into_subsets
from sitegen.site.page import PageSet
from sitegen.site.pages.context import PageBuildContext, create_paginated_pages
from sitegen.site.paths import ROOT, build_href, get_markdown_url, get_natural_sort_key
from sitegen.support.text import join_nonempty

ROWS_PER_PAGE = 600


def get_count_text(verdict: Verdict) -> str:
    return verdict.count_text


@dataclass(slots=True)
class Group:
    title: str
    subset: ScenarioSubset
    visible_scenarios: Sequence[Scenario]
    url: str = ""
    format_verdict: Callable[[Verdict], str] = get_count_text
    covered_paths: Sequence[str] = ()
    omitted_count: int = 0
    """The number of further scenarios at `url`."""
    verdict: Verdict | None = None
    """The precomputed verdict, if any."""
    anchor: str = ""

    @classmethod
    def from_subset(cls, title: str, subset: ScenarioSubset, url: str = "") -> Group:
        return cls(title, subset, subset.scenarios, url)


class EvaluatedGroup(NamedTuple):
    group: Group
    verdict: Verdict


def group_sorted_subsets(run: Run, get_names: Callable[[Scenario], Iterable[str]]) -> dict[str, ScenarioSubset]:
    subsets = group_into_subsets(run, get_names)
    return {
        name: subsets[name]
        for name in sorted(subsets, key=lambda name: ids.get_collation_key(get_natural_sort_key(name)))
    }


def _paginate_groups(groups: list[Group], evaluator: VerdictEvaluator) -> list[list[Group]]:
    """Split `groups` into pages of about `ROWS_PER_PAGE` rows."""
    pages: list[list[Group]] = [[]]
    row_count = 0
    for group in groups:
        is_long = len(group.visible_scenarios) > ROWS_PER_PAGE
        if is_long:  # Evaluate once instead of on each page.
            group.verdict = group.verdict or evaluator.evaluate_subset(group.subset)
        for start in range(0, len(group.visible_scenarios) or 1, ROWS_PER_PAGE):
            if row_count >= ROWS_PER_PAGE:
                pages.append([])
                row_count = 0
            page_group = (
                replace(group, visible_scenarios=group.visible_scenarios[start : start + ROWS_PER_PAGE])
                if is_long
                else group
            )
            pages[-1].append(page_group)
            row_count += len(page_group.visible_scenarios) + 2
    return pages


def create_listing(
    context: PageBuildContext,
    title: str,
    allocate_path: Callable[[], str],
    lead: str,
    groups: list[Group],
    first_path: str = "",
    **template_values: object,
) -> PageSet:
    def evaluate_groups(page_groups: list[Group]) -> Iterator[EvaluatedGroup]:
        """Evaluate `page_groups` only when their page is rendered, since there can be very many groups."""
        return (
            EvaluatedGroup(group, group.verdict or context.evaluator.evaluate_subset(group.subset))
            for group in page_groups
        )

    def render_body(page_title: str, page_groups: list[Group]) -> str:
        return context.render_template(
            "listing",
            title=page_title,
            lead=lead,
            groups=evaluate_groups(page_groups),
            anchor_urls=anchor_urls,
            **template_values,
        )

    def render_markdown(page_title: str, page_groups: list[Group], root: str) -> str:
        blocks = (_render_group_markdown(group, verdict, root) for group, verdict in evaluate_groups(page_groups))
        return "\n\n".join([f"# {markdown_syntax.escape_text(page_title)}", markdown_syntax.escape_text(lead), *blocks])

    for group in groups:
        if not group.url.startswith(ROOT) and not is_web_url(group.url):
            group.url = ""
    batches = _paginate_groups(groups, context.evaluator)
    page_set = create_paginated_pages(title, allocate_path, batches, render_body, render_markdown, first_path)
    anchor_urls = {
        group.anchor: build_href(page.path, group.anchor)
        for page, batch in reversed(list(zip(page_set.pages, batches, strict=True)))
        for group in batch
        if group.anchor and batches[1:]
    }
    return page_set


def _render_group_markdown(group: Group, verdict: Verdict, root: str) -> str:
    if group.url.startswith(ROOT):
        heading = f"[{markdown_syntax.escape_text(group.title)}]({get_markdown_url(group.url, root)})"
    else:
        heading = markdown_syntax.format_link(group.title, group.url)
    covers = (
        f"Covers {', '.join(map(markdown_syntax.format_code, group.covered_paths))}." if group.covered_paths else ""
    )
    rows = "\n".join(
        f"- {scenario.status}: {markdown_syntax.escape_text(scenario.full_title)}"
        for scenario in group.visible_scenarios
    )
    return join_nonempty(
        "\n\n",
        f"## {heading}",
        join_nonempty(" ", markdown_syntax.escape_paragraph(group.format_verdict(verdict)), covers),
        rows,
    )
