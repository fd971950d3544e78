"""The suite as one Markdown document. The Markdown versions of site pages use the same functions."""

from collections.abc import Iterable, Iterator

from sitegen.formats import markdown_syntax
from sitegen.formats.artifacts import serialize_json
from sitegen.formats.options import Options, is_web_url
from sitegen.model.run import Doc, Feature, Run, Scenario
from sitegen.queries.failures import get_failure
from sitegen.queries.failures.brief import FULL_LINE_COUNT, format_failure_lines
from sitegen.queries.verdict import VerdictEvaluator
from sitegen.support.text import format_date_time, join_nonempty

STATUS_SYMBOLS = {"passed": "✅", "failed": "❌", "skipped": "⏭️", "pending": "⏳"}


def format_value(value: object) -> str:
    return value if isinstance(value, str) else serialize_json(value, minify=True).decode()


def format_media_path(path: str) -> str:
    return "(embedded)" if path.startswith(("data:", "#es-media-")) else path


def format_provenance(run: Run) -> str:
    commit, branch = run.commit and f"commit {run.commit[:7]}", run.branch and f"branch {run.branch}"
    return join_nonempty(", ", f"Ran {format_date_time(run.finished_at_ms)}", commit, branch) + "."


def get_status_qualifiers(scenario: Scenario, stale_reason: str) -> list[str]:
    flags = {"planned": scenario.planned, "asserted nothing": scenario.asserted_nothing, "flaky": scenario.flaky}
    labels = [label for label, is_set in flags.items() if is_set]
    if scenario.known_issue:
        labels.append(f"known issue {scenario.known_issue.id}")
    if scenario.why_skipped:
        labels.append(scenario.why_skipped)
    return [*labels, f"stale: {stale_reason}"] if stale_reason else labels


def format_warning_list(warning_messages: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_syntax.escape_text(warning_message)}" for warning_message in warning_messages)


def format_overview(evaluator: VerdictEvaluator) -> str:
    message = markdown_syntax.escape_text(evaluator.verdict.message)
    headline = f"**{message}** {markdown_syntax.escape_text(format_provenance(evaluator.run))}"
    return join_nonempty("\n\n", headline, format_warning_list(evaluator.verdict.warning_messages))


def write_markdown(run: Run, options: Options) -> Iterator[bytes]:
    evaluator = options.create_evaluator(run)
    yield f"# {markdown_syntax.escape_text(options.title)}\n\n{format_overview(evaluator)}\n".encode()
    for feature in run.features:
        yield f"\n{format_feature_markdown(evaluator, feature, options, '##')}\n".encode()


def format_feature_markdown(
    evaluator: VerdictEvaluator, feature: Feature, options: Options, heading_prefix: str
) -> str:
    verdict = evaluator.evaluate_feature(feature)
    blocks = [
        f"{heading_prefix} {markdown_syntax.escape_text(feature.title)}",
        f"{markdown_syntax.format_code(feature.source_file)} · {markdown_syntax.escape_text(verdict.count_text)}",
    ]
    if narrative := feature.declared.get("narrative"):
        blocks.append(markdown_syntax.format_blockquote(narrative))
    if glossary := feature.declared.get("glossary"):
        blocks.append(
            "\n".join(
                f"- **{markdown_syntax.escape_text(term['term'])}**: {markdown_syntax.escape_text(term['definition'])}"
                for term in glossary
            )
        )
    blocks += [
        format_scenario_markdown(evaluator, scenario, options, heading_prefix + "#") for scenario in feature.scenarios
    ]
    return "\n\n".join(blocks)


def format_scenario_markdown(
    evaluator: VerdictEvaluator, scenario: Scenario, options: Options, heading_prefix: str
) -> str:
    metadata = [
        markdown_syntax.escape_text(
            ", ".join([scenario.status, *get_status_qualifiers(scenario, evaluator.get_stale_reason(scenario))])
        )
    ]
    if scenario.suite_path and not scenario.authored_steps:
        metadata.append(markdown_syntax.escape_text(" › ".join(scenario.suite_path)))
    metadata += map(markdown_syntax.escape_text, filter(None, [scenario.project]))
    metadata += map(markdown_syntax.format_code, scenario.tags)
    metadata += (markdown_syntax.format_link(*ticket) for ticket in scenario.tickets)
    if scenario.covers:
        metadata.append("covers " + ", ".join(map(markdown_syntax.format_code, scenario.covers)))
    if url := options.get_source_url(evaluator.run, scenario):
        metadata.append(markdown_syntax.format_link(scenario.location, url))
    blocks = [
        f"{heading_prefix} {STATUS_SYMBOLS[scenario.status]} {markdown_syntax.escape_text(scenario.heading)}",
        " · ".join(metadata),
    ]
    lines = []
    for step in scenario.authored_steps:
        keyword = step.keyword if step.label is None else markdown_syntax.escape_text(step.label)
        line = (
            f"- **{keyword}** {markdown_syntax.escape_text(step.text)}"
            if keyword
            else f"- {markdown_syntax.escape_paragraph(step.text)}"
        )
        if step.status == "failed":
            line += " ❌ (probably this step)" if scenario.failing_step_guessed else " ❌"
        lines.append(line)
        if step.docs:
            lines += (markdown_syntax.indent_block(f"\n{block}\n", "  ") for block in _format_docs(step.docs))
    if lines:
        blocks.append("\n".join(lines).rstrip())
    blocks += _format_docs(scenario.docs)
    if scenario.status == "failed" and scenario.error:
        blocks.append(
            markdown_syntax.format_code_block(
                "\n".join(format_failure_lines(get_failure(scenario), FULL_LINE_COUNT)), "text"
            )
        )
    return "\n\n".join(blocks)


def _format_docs(docs: list[Doc]) -> Iterator[str]:
    for doc in docs:
        label = doc.get("label") or doc.get("title")
        bold_label = f"**{markdown_syntax.escape_text(label)}**" if label else ""
        match doc["kind"]:
            case "note":
                yield markdown_syntax.escape_paragraph(doc["text"])
            case "tag":
                yield " ".join(map(markdown_syntax.format_code, doc["names"]))
            case "kv":
                yield f"{bold_label}: {markdown_syntax.escape_text(format_value(doc['value']))}"
            case "link":
                yield markdown_syntax.format_link(label or doc["url"], doc["url"])
            case "screenshot" | "video" | "html":
                location = format_media_path(doc.get("path") or doc.get("url") or "(inline)")
                caption = markdown_syntax.escape_text(doc.get("alt") or doc.get("caption") or label or "")
                target = (
                    markdown_syntax.format_link(location, location)
                    if is_web_url(location)
                    else markdown_syntax.format_code(location)
                )
                yield f"{doc['kind'].capitalize()}: {caption} {target}"
            case _:
                yield from filter(None, (bold_label, _format_doc_block(doc)))
        yield from _format_docs(doc.get("children", []))


def _format_doc_block(doc: Doc) -> str:
    match doc["kind"]:
        case "code":
            return markdown_syntax.format_code_block(doc["content"], doc.get("lang", ""))
        case "table":
            return markdown_syntax.format_table(
                list(map(markdown_syntax.escape_text, doc["columns"])),
                (map(markdown_syntax.escape_text, row) for row in doc["rows"]),
            )
        case "section":
            return markdown_syntax.format_blockquote(doc["markdown"])
        case "mermaid":
            return markdown_syntax.format_code_block(doc["code"], "mermaid")
        case "statechart":
            from sitegen.model.statechart import describe_statechart

            return markdown_syntax.format_code_block("\n".join(describe_statechart(doc)), "text")
        case "state":
            return markdown_syntax.format_code_block(serialize_json(doc["value"]).decode(), "json")
    code_block = markdown_syntax.format_code_block(serialize_json(doc["data"]).decode(), "json")
    return f"**{markdown_syntax.escape_text(doc['type'])}**\n\n{code_block}"
