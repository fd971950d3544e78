"""Lists each source path with the scenarios that cover it."""

import re

from sitegen.model.failure import Frame
from sitegen.site.page import PageSet
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.pages.listing import Group, create_listing, group_sorted_subsets
from sitegen.support.messages import create_message

LEAD = create_message("Before you change a file, see which scenarios cover it.")


def create_pages(context: PageBuildContext) -> PageSet:
    groups = []
    for path, subset in group_sorted_subsets(context.run, lambda scenario: scenario.covers).items():
        is_glob = re.search(r"[*?{]", path)
        groups.append(
            Group.from_subset(
                path,
                subset,
                ""
                if is_glob
                else context.renderer.options.get_source_url(context.run, subset.scenarios[0], Frame(path, 1)),
            )
        )
    return (
        create_listing(context, create_message("Code"), context.plan.create_path_sequence("code"), LEAD, groups)
        if groups
        else PageSet()
    )
