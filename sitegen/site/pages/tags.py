"""Each tag, with a sample of its scenarios."""

from urllib.parse import quote

from sitegen.queries.selection import get_normalized_tags, get_tag_display_names
from sitegen.site.page import PageSet
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.pages.listing import Group, create_listing, group_sorted_subsets
from sitegen.site.paths import build_href
from sitegen.support.messages import create_message

SAMPLE_SIZE = 12


def create_pages(context: PageBuildContext) -> PageSet:
    groups, names = [], get_tag_display_names(context.run.scenarios)
    for tag, subset in group_sorted_subsets(context.run, get_normalized_tags).items():
        escaped_tag = quote(names[tag].replace("%", "%25").replace(",", "%2C"), safe="")
        visible_scenarios = sorted(subset.scenarios, key=lambda scenario: scenario.status != "failed")[:SAMPLE_SIZE]
        url = f"{build_href(context.plan.explorer_path)}#?tags={escaped_tag}"
        groups.append(
            Group(
                names[tag], subset, visible_scenarios, url, omitted_count=len(subset.scenarios) - len(visible_scenarios)
            )
        )
    return (
        create_listing(
            context,
            create_message("Tags"),
            context.plan.create_path_sequence("tags"),
            create_message("Each tag opens in the Explorer."),
            groups,
        )
        if groups
        else PageSet()
    )
