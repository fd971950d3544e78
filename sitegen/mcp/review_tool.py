"""`get_uncovered_changes`: what `sitegen review` finds, for an agent."""

from sitegen.api.review import create_review
from sitegen.formats.review import serialize_changed_lines
from sitegen.mcp.project import Project
from sitegen.mcp.tool_results import FindingItem, UncoveredChangesResult, UncoveredFile
from sitegen.queries.tool_arguments import ToolArguments
from sitegen.queries.tools import create_provenance, paginate_items
from sitegen.readers.project.branch_changes import find_default_base_ref, read_branch_changes
from sitegen.readers.sanitization.gate_masks import create_masked_copy
from sitegen.support.errors import SitegenError
from sitegen.support.text import truncate_text

MAX_LIST_LENGTH = 30


def get_uncovered_changes(project: Project, arguments: ToolArguments) -> UncoveredChangesResult:
    if not (base_ref := arguments.get("baseRef") or find_default_base_ref(project.root)):
        raise SitegenError("The project has no git branch named main or master. Pass baseRef.")
    results = project.load_for_gate(project.resolve_report_path(arguments))
    coverage_files = [project.resolve_path(path, "coverage") for path in arguments.get("coverage", ())]
    change, sanitizer = read_branch_changes(project.root, base_ref), project.read_options.create_sanitizer()
    review = create_review(results, change, project.root, sanitizer, coverage_files, project.baseline)
    review = create_masked_copy(review, project.config.mask)
    files = [file for file in review.sorted_files if file.band != "covered"]
    page, next_offset = paginate_items(files, arguments)
    items = []
    for file in page:
        items.append(item := UncoveredFile(path=file.path, band=file.band))
        if file.lines:
            item["neverRan"] = file.format_ranges("missed")[:MAX_LIST_LENGTH]
            item["unverified"] = file.format_ranges("unverified")[:MAX_LIST_LENGTH]
            item["uncalledFunctions"] = [function.name for function in file.lines.uncalled_functions[:MAX_LIST_LENGTH]]
    findings = [group.first for groups in review.group_findings().values() for group in groups]
    result = UncoveredChangesResult(
        run=create_provenance(results.evaluator),
        ok=review.has_coverage and review.level == "green",
        baseRef=base_ref,
        summary=review.summary,
        total=len(files),
        files=items,
        nextOffset=next_offset,
        findings=[
            FindingItem(kind=finding.kind, title=truncate_text(finding.title, 200), detail=finding.detail)
            for finding in findings
            if finding.kind not in ("uncovered", "missed", "unverified", "unmeasured")
        ][:MAX_LIST_LENGTH],
    )
    if review.has_coverage:
        result["changedLines"] = serialize_changed_lines(review)
    else:
        result["hint"] = "There is no line coverage, so files are judged by name. Call run_suite with covers: true."
    return result
