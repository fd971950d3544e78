"""The first stage of a site build: assigns a path to each feature, scenario and sprint."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sitegen.model.run import Feature, Run, Scenario
from sitegen.queries.sprints import SprintView
from sitegen.render.layout import SCENARIOS_PER_CHUNK, split_into_chunks
from sitegen.site.documents import Document
from sitegen.site.paths import HOME, NOT_FOUND, PathAllocator, build_href, slugify_name

SCENARIOS_PER_PAGE = 500
CHUNKS_PER_PAGE = SCENARIOS_PER_PAGE // SCENARIOS_PER_CHUNK


class FeaturePage(NamedTuple):
    path: str
    first_chunk_index: int
    scenarios: list[Scenario]


@dataclass(frozen=True)
class SitePlan:
    authored_paths: frozenset[str]
    explorer_path: str
    results_path: str
    """The path of the overview, when the home page is an authored one."""
    feature_index_path: str
    feature_pages: Mapping[str, Sequence[FeaturePage]]
    """By feature id."""
    sprint_paths: Mapping[str, str]
    hrefs: Mapping[str, str]
    """The page of each feature and scenario, by id."""

    def create_path_allocator(self) -> PathAllocator:
        """Return a new allocator. Each page kind has its own stem or directory, so only authored paths can collide."""
        return PathAllocator(self.authored_paths)

    def create_path_sequence(self, stem: str) -> Callable[[], str]:
        """Return a function that gives `stem.html`, then `stem-2.html`, and so on."""
        return partial(self.create_path_allocator().allocate_path, stem)


def plan_authored_paths(documents: list[Document], *, use_directories: bool = False) -> dict[str, str]:
    """Return each document's path, by source. A directory's README.md is its index, unless it has an index.md."""
    allocator, paths, indexed_directories = PathAllocator(), dict[str, str](), set[str]()
    for document in sorted(
        documents, key=lambda document: (not f"/{document.source}".endswith("/index.md"), document.source)
    ):
        directory, stem = document.source[: document.source.rfind("/") + 1], document.source.rpartition(".")[0]
        if document.address:
            stem = document.address
            paths[document.source] = allocator.allocate_path(f"{stem}/index" if use_directories else stem)
        elif stem == "404" and NOT_FOUND not in paths.values():
            paths[document.source] = NOT_FOUND
        elif document.is_index and directory not in indexed_directories:
            indexed_directories.add(directory)
            paths[document.source] = allocator.allocate_path(f"{directory}index") if directory else HOME
        else:
            paths[document.source] = allocator.allocate_path(f"{stem}/index" if use_directories else stem)
    return paths


def plan_site(run: Run, sprints: Sequence[SprintView], authored_paths: frozenset[str]) -> SitePlan:
    allocator = PathAllocator(authored_paths)
    explorer_path, results_path, feature_index_path = map(
        allocator.allocate_path, ("explorer", "results", "features/index")
    )
    feature_pages = {feature.id: _plan_feature(feature, allocator) for feature in run.features}
    hrefs = {}
    for feature_id, pages in feature_pages.items():
        hrefs[feature_id] = build_href(pages[0].path)
        for page in pages:
            hrefs |= dict.fromkeys((scenario.id for scenario in page.scenarios), build_href(page.path))
    sprint_paths = {
        sprint["id"]: allocator.allocate_path(f"sprints/{slugify_name(sprint['id'])}") for sprint in sprints
    }
    return SitePlan(authored_paths, explorer_path, results_path, feature_index_path, feature_pages, sprint_paths, hrefs)


def _plan_feature(feature: Feature, allocator: PathAllocator) -> list[FeaturePage]:
    # `feature.id` drops non-ASCII characters, so derive the name of such a file from its path.
    name = (
        feature.id.removeprefix("feature-") if feature.source_file.isascii() else feature.source_file.rpartition(".")[0]
    )
    stem = f"features/{slugify_name(name or feature.source_file)}"
    if len(feature.scenarios) <= SCENARIOS_PER_PAGE:
        return [FeaturePage(allocator.allocate_path(stem), 0, feature.scenarios)]
    chunks = split_into_chunks(feature)
    return [
        FeaturePage(
            allocator.allocate_path(stem),
            start,
            [scenario for chunk in chunks[start : start + CHUNKS_PER_PAGE] for scenario in chunk.scenarios],
        )
        for start in range(0, len(chunks), CHUNKS_PER_PAGE)
    ]
