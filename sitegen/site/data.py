"""The site's machine-readable files: search and tool data, llms.txt, the sitemap and the downloads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from itertools import accumulate, batched
from pathlib import PurePosixPath
from urllib.parse import quote

from sitegen.formats import markdown_syntax
from sitegen.formats.artifacts import serialize_json
from sitegen.formats.registry import FORMATS
from sitegen.model import story_report
from sitegen.model.run import Feature
from sitegen.queries.cause_tools import create_cause_data
from sitegen.queries.tools import create_page_provenance
from sitegen.render.report import assemble_report_json
from sitegen.site.documents import Document
from sitegen.site.feature_outputs import CHUNKS_PER_DATA_FILE
from sitegen.site.markdown_links import rebase_links_to_root
from sitegen.site.page import Page
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.paths import REPORT, ROOT, build_href, get_data_path, get_markdown_path
from sitegen.support.files import Content
from sitegen.support.messages import create_message

FileRenderers = dict[str, Callable[[], Content]]
PAGES_PER_DATA_FILE = 50
DOWNLOADS = {
    create_message("Text for a chat"): "agent-text",
    "StoryReport": "story-report-json",
    create_message("Scenario index"): "scenario-index-json",
    create_message("Behavior manifest"): "behavior-manifest-json",
}


def _wrap_in_script(json: bytes) -> list[bytes]:
    """Wrap `json` in a script, since a file:// page can load only scripts. A string parses faster than a literal."""
    # A backtick or `${` can occur only inside a JSON string, where a Unicode escape is equivalent.
    escaped_json = json.replace(b"`", b"\\u0060").replace(b"${", b"$\\u007b")
    return [b"document.currentScript.dispatchEvent(new CustomEvent('data',{detail:String.raw`", escaped_json, b"`}))"]


def get_download_paths(context: PageBuildContext) -> dict[str, str]:
    """Return the path of each downloadable file, by label."""
    if not (context.run.scenarios and context.config.downloads):
        return {}
    return ({create_message("One-file report"): REPORT} if context.is_within_page_limit else {}) | {
        label: FORMATS[name].get_file_name("index") for label, name in DOWNLOADS.items()
    }


def create_download_files(context: PageBuildContext) -> FileRenderers:
    run, options, outputs = context.run, replace(context.renderer.options, minify=True), context.outputs
    writers: FileRenderers = {
        label: partial(FORMATS[name].write_run, run, options) for label, name in DOWNLOADS.items()
    }
    writers |= {
        create_message("One-file report"): outputs.render_report,
        "StoryReport": lambda: assemble_report_json(
            run, [outputs.get_artifacts(feature).data for feature in run.features]
        ),
    }
    return {path: writers[label] for label, path in get_download_paths(context).items()}


def _iter_prose_entries(
    context: PageBuildContext, documents: dict[str, Document], pages: dict[str, Page]
) -> Iterator[list[str]]:
    full_text_paths = set(context.plan.sprint_paths.values())  # No scenario entry indexes the text of these pages.
    for path, page in pages.items():
        if path not in documents:
            yield [
                page.title,
                build_href(path).removeprefix(ROOT),
                "page",
                "",
                page.markdown() if path in full_text_paths else "",
            ]
            continue
        search_settings = documents[path].meta.get("search")
        if isinstance(search_settings, dict) and str(search_settings.get("exclude")).lower() == "true":
            continue
        for heading, texts in documents[path].parsed.sections:
            title, anchor, parent_title = (
                (heading.text, heading.anchor, page.title) if heading else (page.title, "", "")
            )
            yield [
                title,
                build_href(path, anchor).removeprefix(ROOT),
                "page",
                parent_title,
                "\n".join(texts if heading else [*texts, page.description]),
                *([] if heading else [PurePosixPath(documents[path].source).with_suffix("").as_posix()]),
            ]


def create_data_files(
    context: PageBuildContext, documents: dict[str, Document], pages: dict[str, Page]
) -> FileRenderers:
    run, options, outputs = context.run, context.renderer.options, context.outputs
    feature_batches, page_list = context.feature_batches, list(pages.values())
    page_batches = list(batched(page_list, PAGES_PER_DATA_FILE))

    def render_index() -> Content:
        report = story_report.serialize_report_header(run) | story_report.serialize_report_trailer(run)
        scenario_counts = (sum(feature.summary.total for feature in batch) for batch in feature_batches)
        start_indexes = list(accumulate(scenario_counts, initial=0))[:-1]  # The index of each batch's first scenario.
        index_data = create_page_provenance(context.evaluator) | {"report": report, "starts": start_indexes}
        return _wrap_in_script(serialize_json(index_data, minify=True))

    def render_features(get_json: Callable[[Feature], bytes], batch: list[Feature]) -> Content:
        return _wrap_in_script(b"[" + b",".join(map(get_json, batch)) + b"]")

    def render_markdown(batch: Sequence[Page]) -> Content:
        return _wrap_in_script(serialize_json({page.path: page.markdown() for page in batch}, minify=True))

    def render_rows(chunks: Sequence[tuple[Feature, int]]) -> Content:
        return _wrap_in_script(serialize_json(outputs.get_chunk_html(chunks), minify=True))

    files: FileRenderers = {
        "index": render_index,
        "causes": lambda: _wrap_in_script(serialize_json(create_cause_data(context.evaluator), minify=True)),
        "extras": lambda: _wrap_in_script(
            serialize_json({"history": options.history, "sprints": options.sprints}, minify=True)
        ),
    }
    page_index = [
        [page.path, page.title, f"pages-{batch_index}"]
        for batch_index, batch in enumerate(page_batches)
        for page in batch
    ]
    files["pages"] = lambda: _wrap_in_script(serialize_json(page_index, minify=True))
    files["prose"] = lambda: _wrap_in_script(
        serialize_json(list(_iter_prose_entries(context, documents, pages)), minify=True)
    )
    for batch_index, batch in enumerate(feature_batches):
        files[f"features-{batch_index}"] = partial(
            render_features, lambda feature: outputs.get_artifacts(feature).page_data, batch
        )
        files[f"outline-{batch_index}"] = partial(
            render_features, lambda feature: outputs.get_artifacts(feature).outline, batch
        )
        files[f"texts-{batch_index}"] = partial(
            render_features, lambda feature: outputs.get_artifacts(feature).texts, batch
        )
    files |= {f"pages-{batch_index}": partial(render_markdown, batch) for batch_index, batch in enumerate(page_batches)}
    if context.is_lazily_loaded:
        for batch_index, chunks in enumerate(batched(outputs.chunk_positions, CHUNKS_PER_DATA_FILE)):
            files[f"rows-{batch_index}"] = partial(render_rows, chunks)
    return {get_data_path(name): render_file for name, render_file in files.items()}


def create_index_files(
    context: PageBuildContext,
    pages: dict[str, Page],
    sections: dict[str, list[Page]],
    description: str,
    site_url: str,
    get_page_url: Callable[[str], str],
) -> FileRenderers:
    options = context.renderer.options

    def render_header() -> str:
        overview = [context.render_overview_markdown()] if context.run.scenarios else []
        return "\n\n".join(
            [
                f"# {markdown_syntax.escape_text(options.title)}",
                f"> {markdown_syntax.escape_text(description or 'Documentation, with the test results that back it.')}",
                *overview,
            ]
        )

    def render_llms_txt() -> str:
        def format_link(title: str, path: str, summary: str = "") -> str:
            link = f"[{markdown_syntax.escape_text(title)}]({site_url}{quote(path)})"
            return f"- {link}{summary and ': '}{markdown_syntax.escape_text(summary)}"

        link_lists = {
            name: [format_link(page.title, get_markdown_path(page.path), page.description) for page in section_pages]
            for name, section_pages in sections.items()
        }
        link_lists["Optional"] = [
            *([format_link("Every page in one file", "llms-full.txt")] if context.config.downloads else []),
            *(format_link(*download) for download in get_download_paths(context).items()),
        ]
        return (
            "\n\n".join(
                [render_header(), *(f"## {name}\n\n" + "\n".join(lines) for name, lines in link_lists.items() if lines)]
            )
            + "\n"
        )

    def render_llms_full_txt() -> Iterator[bytes]:
        yield f"{render_header()}\n".encode()
        for page in pages.values():
            text = rebase_links_to_root(page.markdown(), quote(get_markdown_path(page.path)), site_url)
            yield f"\n---\n\nSource: {site_url}{quote(page.path)}\n\n{text}\n".encode()

    def render_sitemap() -> str:
        entries = "".join(f"<url><loc>{escape(get_page_url(path))}</loc></url>\n" for path in pages)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{entries}</urlset>\n'

    files: FileRenderers = {"llms-full.txt": render_llms_full_txt} if context.config.downloads else {}
    files |= {"llms.txt": render_llms_txt, ".nojekyll": bytes}
    return files | ({"sitemap.xml": render_sitemap} if site_url else {})
