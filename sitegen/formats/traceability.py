"""Requirements with their scenarios and covered code, as a Markdown matrix and as CSV."""

import csv
import io
from collections.abc import Iterable

from sitegen.formats import markdown_syntax
from sitegen.formats.options import Options
from sitegen.formats.release_manifest import format_run_metadata
from sitegen.model.run import Run, Scenario
from sitegen.queries.evidence import assess_strength, collect_requirements, get_requirement_status
from sitegen.queries.verdict import Verdict
from sitegen.support.messages import create_message

UNTRACED_MESSAGE = "Behavior with no requirement link. Add a `ticket` to each so it appears against a requirement."
_COLUMNS = (
    "ticket,ticket_url,requirement_status,scenario_id,scenario_title,scenario_status,evidence_grade,source,covers"
)


def format_requirement_status(verdict: Verdict) -> str:
    """Return the requirement status for `verdict`, followed by its reason."""
    return create_message(
        "{status} ({reason})", status=create_message(get_requirement_status(verdict)), reason=verdict.reason
    )


def _format_scenario_cells(scenario: Scenario) -> list[str]:
    return [
        scenario.status,
        markdown_syntax.escape_text(scenario.full_title),
        markdown_syntax.format_cell_code(scenario.location),
    ]


def write_matrix(run: Run, options: Options) -> str:
    traced_requirements, untraced_scenarios = collect_requirements(run)
    evaluator = options.create_evaluator(run)
    verdicts = [evaluator.evaluate_subset(requirement.subset) for requirement in traced_requirements]
    statuses = list(map(get_requirement_status, verdicts))
    totals = (
        len(traced_requirements),
        statuses.count("verified"),
        statuses.count("failing"),
        len(run.scenarios),
        len(untraced_scenarios),
    )
    blocks = ["# Traceability Matrix", "\n".join(format_run_metadata(run, options))]
    blocks.append(
        markdown_syntax.format_table(("Requirements", "Verified", "Failing", "Scenarios", "Untraced"), [totals], "---:")
    )
    for requirement, verdict in zip(traced_requirements, verdicts, strict=True):
        covers = ", ".join(map(markdown_syntax.format_code, requirement.covers))
        rows = (
            [*_format_scenario_cells(scenario), ", ".join(map(markdown_syntax.format_cell_code, scenario.covers))]
            for scenario in requirement.subset.scenarios
        )
        blocks += [
            f"## {markdown_syntax.format_link(requirement.id, requirement.url)}",
            f"Status: {format_requirement_status(verdict)}" + (covers and f"\nCovers: {covers}"),
        ]
        blocks.append(markdown_syntax.format_table(("Status", "Scenario", "Source", "Covers"), rows))
    if untraced_scenarios:
        blocks += [
            "## Untraced scenarios",
            UNTRACED_MESSAGE,
            markdown_syntax.format_table(
                ("Status", "Scenario", "Source"), map(_format_scenario_cells, untraced_scenarios)
            ),
        ]
    return "\n\n".join(blocks)


def format_csv(header: str, rows: Iterable[Iterable[object]], newline: str) -> str:
    """Return CSV text. A cell that a spreadsheet could evaluate as a formula is prefixed with an apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\r\n")
    lines = [header]
    for row in rows:
        writer.writerow(
            "'" + cell if cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@")) else cell
            for cell in map(str, row)
        )
        lines.append(buffer.getvalue()[:-2])
        buffer.seek(0)
        buffer.truncate()
    return newline.join(lines)


def write_csv(run: Run, options: Options) -> str:
    def get_scenario_cells(scenario: Scenario) -> list[str]:
        return [scenario.case_id, scenario.title, scenario.status, assess_strength(scenario)[0], scenario.location]

    traced_requirements, untraced_scenarios = collect_requirements(run)
    rows, evaluator = [], options.create_evaluator(run)
    for requirement in traced_requirements:
        requirement_cells = [
            requirement.id,
            requirement.url or "",
            get_requirement_status(evaluator.evaluate_subset(requirement.subset)),
        ]
        rows += [
            [*requirement_cells, *get_scenario_cells(scenario), "; ".join(scenario.covers)]
            for scenario in requirement.subset.scenarios
        ]
    return format_csv(
        _COLUMNS,
        rows + [["", "", "untraced", *get_scenario_cells(scenario), ""] for scenario in untraced_scenarios],
        "\r\n",
    )
