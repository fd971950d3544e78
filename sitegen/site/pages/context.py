"""The shared state for building generated pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from sitegen.config.file import Config
from sitegen.formats import markdown
from sitegen.formats.options import Options
from sitegen.model.run import Feature, Run
from sitegen.queries.journeys import collect_journeys
from sitegen.queries.references import ReferenceResolver
from sitegen.queries.verdict import ScenarioSubset, VerdictEvaluator
from sitegen.render.media import MediaLibrary
from sitegen.render.overview import Overview
from sitegen.render.report import batch_features
from sitegen.render.scenarios import ScenarioRenderer
from sitegen.render.theme import Theme, to_url_fragment
from sitegen.site.feature_outputs import FeatureOutputs
from sitegen.site.page import Page, PageSet, chain_pages
from sitegen.site.paths import MEDIA, ROOT, build_hashed_file_name, build_href, get_relative_root, slugify_name
from sitegen.site.plan import SitePlan
from sitegen.site.results import Results
from sitegen.support import limits
from sitegen.support.files import read_bytes
from sitegen.support.messages import create_message

if TYPE_CHECKING:
    from sitegen.site.executed_code import ExecutedCode

SCENARIOS_PER_DATA_FILE = 2000


@dataclass(frozen=True)
class PageBuildContext:
    """Shared build state. Properties are lazy, so that `serve` computes only what the requested pages need."""

    config: Config
    results: Results
    options: Options
    theme: Theme
    plan: SitePlan

    @property
    def run(self) -> Run:
        return self.results.run

    @cached_property
    def renderer(self) -> ScenarioRenderer:
        renderer = ScenarioRenderer(
            self.run, self.options, self.theme, MediaLibrary(self.run, self.options), ROOT + MEDIA
        )
        renderer.get_url, renderer.get_sprint_url = self.get_url, lambda name: build_href(self.plan.sprint_paths[name])
        return renderer

    @property
    def evaluator(self) -> VerdictEvaluator:
        return self.renderer.evaluator

    @cached_property
    def outputs(self) -> FeatureOutputs:
        return FeatureOutputs(self.renderer, self.plan.hrefs)

    @cached_property
    def reference_resolver(self) -> ReferenceResolver:
        return ReferenceResolver(self.evaluator)

    @cached_property
    def executed_code(self) -> ExecutedCode:
        from sitegen.site.executed_code import ExecutedCode

        return ExecutedCode(self.run, self.config.directory)

    @cached_property
    def feature_batches(self) -> list[list[Feature]]:
        return batch_features(self.run.features, SCENARIOS_PER_DATA_FILE)

    @cached_property
    def has_traces(self) -> bool:
        return any(
            scenario.as_read.get("otelSpans") or scenario.as_read.get("otelLogs") or scenario.trace_id
            for scenario in self.run.scenarios
        )

    @cached_property
    def has_start_times(self) -> bool:
        return any("startedAtMs" in scenario.as_read for scenario in self.run.scenarios)

    @property
    def is_within_page_limit(self) -> bool:
        return len(self.run.scenarios) <= limits.MAX_PAGE_SCENARIOS

    @property
    def is_lazily_loaded(self) -> bool:
        return len(self.run.scenarios) > limits.MAX_INLINE_EXPLORER_SCENARIOS

    def get_url(self, element_id: str) -> str:
        """Return the URL of the feature or scenario with the id `element_id`."""
        return self.plan.hrefs[element_id] + to_url_fragment(element_id)

    @cached_property
    def overview(self) -> Overview:
        return Overview(self.renderer)

    @cached_property
    def journeys(self) -> dict[str, ScenarioSubset]:
        return collect_journeys(self.run)

    def render_overview_markdown(self) -> str:
        return "No test results yet." if self.run.origin == "none" else markdown.format_overview(self.evaluator)

    @cached_property
    def styles(self) -> tuple[str, dict[str, bytes]]:
        """The stylesheet, and the fonts and images that it references, by file name."""
        referenced_files: dict[str, bytes] = {}

        def register_asset(file: Path) -> str:
            content = read_bytes(file)
            referenced_files[
                name := build_hashed_file_name(slugify_name(file.stem), content, slugify_name(file.suffix))
            ] = content
            return name

        return self.renderer.theme.build_stylesheet("sprint.css", "site.css", get_url=register_asset), referenced_files

    def render_template(self, template: str, **values: object) -> str:
        return self.renderer.theme.render_template(f"site/{template}.html", page=self.renderer, **values)


def create_paginated_pages[T](
    title: str,
    allocate_path: Callable[[], str],
    batches: Sequence[T],
    render_body: Callable[[str, T], str],
    render_markdown: Callable[[str, T, str], str],
    first_path: str = "",
) -> PageSet:
    """Return one page for each of `batches`. `render_markdown` also receives the relative path to the site root."""
    pages = []
    for page_number, batch in enumerate(batches, 1):
        path = first_path if first_path and page_number == 1 else allocate_path()
        page_title = (
            title
            if page_number == 1
            else create_message("{title} ({number} of {total})", title=title, number=page_number, total=len(batches))
        )
        get_markdown = cache(
            partial(render_markdown, page_title, batch, get_relative_root(path))
        )  # Used by three outputs.
        pages.append(Page(path, page_title, partial(render_body, page_title, batch), get_markdown))
    return chain_pages(pages)
