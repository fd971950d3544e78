"""The pages of `compare` and `gate-release`."""

from sitegen.formats.comparison import MAX_CAUSE_COUNT, describe_change, group_into_sections, list_new_causes
from sitegen.formats.markdown import format_provenance
from sitegen.formats.options import Options
from sitegen.queries.cause_summaries import format_cause_lines
from sitegen.queries.compare import Comparison
from sitegen.queries.verdict import LEVEL_CSS_CLASSES
from sitegen.render.standalone import render_static_page


def render_comparison_page(comparison: Comparison, options: Options) -> str:
    return render_static_page(
        "compare.html",
        options,
        comparison=comparison,
        seal=LEVEL_CSS_CLASSES[comparison.level],
        runs={"Baseline": format_provenance(comparison.baseline), "Current": format_provenance(comparison.current)},
        sections=group_into_sections(comparison),
        cause_lines=list(map(format_cause_lines, list_new_causes(comparison)[:MAX_CAUSE_COUNT])),
        what_happened=describe_change,
    )
