"""Runs a site's stages: plan, resolve and render. A later call repeats only the stages whose input changed."""

import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sitegen.api.page_results import compare_with_earlier_runs, create_load_options
from sitegen.api.read_options import create_read_options
from sitegen.config.file import CONFIG_FILE_NAMES, Config, find_config, read_config
from sitegen.formats.options import Options
from sitegen.formats.settings import create_output_options, create_theme_options
from sitegen.model.run import Run
from sitegen.queries.sprints import create_sprint_views
from sitegen.readers.project.checkout import find_recorded_changes
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.readers.sprints.store import format_store_errors, read_sprints
from sitegen.render.theme import Theme
from sitegen.site.documents import DocumentCache, DocumentReader, is_markdown, scan_docs_directory
from sitegen.site.navigation import collect_titles
from sitegen.site.page import PageSet
from sitegen.site.pages.context import PageBuildContext
from sitegen.site.pages.registry import create_generated_pages
from sitegen.site.plan import plan_authored_paths, plan_site
from sitegen.site.rendering import SiteRenderer
from sitegen.site.resolve import AuthoredSources, resolve_site
from sitegen.site.results import Results, ResultsLoader
from sitegen.site.syntax.snippets import SnippetExpander
from sitegen.site.unpublished import is_always_published, is_unpublished
from sitegen.store import history
from sitegen.support.errors import SitegenError
from sitegen.support.files import find_git_root
from sitegen.support.watching import FileStats, snapshot_file_stats

CODE_CHECK_INTERVAL_SECONDS = 2


class LoadedSite(NamedTuple):
    renderer: SiteRenderer
    results: Results
    warnings: list[str]


class _GeneratedPages(NamedTuple):
    key: object
    context: PageBuildContext
    pages: PageSet
    warnings: list[str]


class SiteLoader:
    def __init__(
        self,
        site_path: Path,
        output_directory: Path | None = None,
        *,
        live: bool = False,
        exit_code: int = 0,
        expect_shards: int | None = None,
        history_file: Path | None = None,
        known_issues: Path | None = None,
    ) -> None:
        config_file = site_path if site_path.is_file() else find_config(site_path)
        if not config_file:
            raise SitegenError(
                f"{site_path / CONFIG_FILE_NAMES[0]}: no such file. Start a site there with `sitegen init`."
            )
        self._config_file, self._output_directory, self._config = config_file, output_directory, Config()
        self._config.file = config_file
        self._history_file, self._known_issues = history_file, known_issues
        self._results_loader = ResultsLoader(live=live, exit_code=exit_code, expect_shards=expect_shards)
        self._document_cache = DocumentCache()
        self._code_changes: list[str] = []
        self._next_code_check = 0.0
        self._generated: _GeneratedPages | None = None

    @property
    def output_directory(self) -> Path:
        return (
            self._output_directory or self._config.resolve_path(self._config.output) or self._config.directory / "_site"
        )

    @property
    def _docs_directory(self) -> Path:
        return self._config.resolve_path(self._config.docs) or self._config.directory / "docs"

    def _snapshot_config_and_results(self) -> FileStats:
        config, theme_options = self._config, create_theme_options(self._config)
        paths = [
            self._config_file,
            config.resolve_path(config.history),
            config.resolve_path(config.sprints),
            config.resolve_path(config.known_issues),
            theme_options.templates,
            theme_options.logo,
            theme_options.logo_dark,
            *theme_options.css,
        ]
        return snapshot_file_stats(
            [*filter(None, paths), *(path for group in config.sources.values() for path in group)]
        )

    def _snapshot_pages(self) -> FileStats:
        return snapshot_file_stats([self._docs_directory], excluded_directory=self.output_directory, include_all=False)

    def snapshot_inputs(self) -> FileStats:
        if time.monotonic() >= self._next_code_check:
            self._refresh_code_changes(self._generated.context.run if self._generated else Run.create_empty())
        code_changes = {f"code:{path}": (0, 0, 0) for path in self._code_changes}
        return (
            self._snapshot_config_and_results()
            | self._snapshot_pages()
            | snapshot_file_stats(self._document_cache.get_snippet_files())
            | code_changes
        )

    def _refresh_code_changes(self, run: Run) -> None:
        """Update the list of changed files, and schedule the next check. It runs git, so it is rate-limited."""
        start_time = time.monotonic()
        self._code_changes = find_recorded_changes(run, self._config.directory) or []
        self._next_code_check = time.monotonic() + max(
            CODE_CHECK_INTERVAL_SECONDS, 10 * (time.monotonic() - start_time)
        )

    def read_config(self) -> Config:
        self._config = read_config(self._config_file)
        if self._history_file:
            self._config.history = str(self._history_file.absolute())
        if self._known_issues:
            self._config.known_issues = str(self._known_issues.absolute())
        return self._config

    def load_site(self) -> LoadedSite:
        config = self.read_config()
        if (
            self._docs_directory.resolve().is_relative_to(self.output_directory.resolve())
            or self.output_directory.resolve() == config.directory.resolve()
        ):
            raise SitegenError(
                f"{self.output_directory}: contains the site's source files. Choose another output directory."
            )
        project_directory = find_git_root(config.directory.resolve()) or config.directory.resolve()
        build_directories, symlink_warnings = scan_docs_directory(self._docs_directory, self.output_directory)
        file_stats = {
            file: file_stat
            for file, file_stat in self._snapshot_pages().items()
            if not file.startswith(build_directories)
        }
        file_stats = {
            file: file_stat
            for file, file_stat in file_stats.items()
            if not (
                config.unpublished and is_unpublished(Path(file).relative_to(self._docs_directory).as_posix(), config)
            )
        }
        snippet_directories = [config.directory / snippet_path for snippet_path in config.snippet_paths]
        snippets = SnippetExpander(
            project_directory,
            snippet_directories,
            config.snippets_on_every_page,
            create_read_options(config).create_sanitizer(),
        )
        reader = DocumentReader(self._docs_directory, config, snippets)
        documents = self._document_cache.load_documents(reader, file_stats)
        titles = collect_titles(config.nav or ())
        documents = [
            replace(item, meta={"title": titles[item.source]} | item.meta)
            if item.source in titles and not item.parsed.title
            else item
            for item in documents
        ]
        if config.blog:
            from sitegen.site.blog import add_blog_pages

            documents = add_blog_pages(documents, config.blog, self._docs_directory)
        paths = plan_authored_paths(documents, use_directories=config.addresses == "folders")
        generated = self._load_generated_pages(frozenset(paths.values()))
        site = resolve_site(
            generated.context,
            generated.pages,
            AuthoredSources(
                documents, paths, self._docs_directory, project_directory, self._find_static_files(build_directories)
            ),
        )
        run, get_history = generated.context.run, None
        if (file := config.resolve_path(config.history)) and (run.scenarios or file.exists()):
            get_history = partial(
                history.serialize_public_history, file, run, config.max_history_runs, create_read_options(config)
            )
        renderer = SiteRenderer(site, get_history)
        warnings = [*site.warnings, *generated.warnings, *symlink_warnings, *renderer.find_file_conflicts()]
        if config.docs and not self._docs_directory.is_dir():
            warnings.append(f"{self._docs_directory}: no such directory of pages. Check `docs` in {self._config_file}.")
        return LoadedSite(renderer, generated.context.results, warnings)

    def _find_static_files(self, build_directories: tuple[str, ...]) -> dict[str, Path]:
        directory, excluded_prefixes = self._docs_directory, (*build_directories, f"{self.output_directory}{os.sep}")
        files = (
            {file.relative_to(directory).as_posix(): file for file in directory.rglob("*")}
            if self._config.published
            else {}
        )
        return {
            source: file
            for source, file in sorted(files.items())
            if is_always_published(source, self._config) and not is_markdown(source)
            if file.is_file() and not file.is_symlink() and not str(file).startswith(excluded_prefixes)
        }

    def _load_generated_pages(self, authored_paths: frozenset[str]) -> _GeneratedPages:
        """Return the generated pages, from the cache if none of their inputs has changed."""
        config, cache_key = self._config, (self._snapshot_config_and_results(), authored_paths)
        cached = self._generated
        if cached and cached.key == cache_key and list(cached.context.run.code_changes) == self._code_changes:
            return cached
        options = create_output_options(config, title=config.title or config.directory.resolve().name)
        if find_git_root(config.directory.resolve()) != find_git_root(Path.cwd()):
            options = replace(options, repository=RepositoryPaths(config.directory))
        results = self._results_loader.load_sources(config, create_load_options(options, config.directory))
        self._code_changes = list(results.run.code_changes)
        results, options = self._add_history_and_sprints(results, options)
        theme, plan = Theme(options.look), plan_site(results.run, options.sprints, authored_paths)
        results = replace(results, notes=results.notes + theme.find_language_warnings())
        context = PageBuildContext(config, results, options, theme, plan)
        pages = create_generated_pages(context)
        self._generated = _GeneratedPages(
            cache_key, context, pages, [*results.warnings, *pages.warnings, *theme.find_unused_file_warnings()]
        )
        return self._generated

    def _add_history_and_sprints(self, results: Results, options: Options) -> tuple[Results, Options]:
        config, run, notes = self._config, results.run, list(results.notes)
        if (file := config.resolve_path(config.history)) and run.scenarios:
            if not file.exists():
                notes.append(f"Found no history at {file}, so it starts with this run.")
            options = compare_with_earlier_runs(
                run, options, create_read_options(config), file, config.max_history_runs, save=False
            )
        if (directory := config.resolve_path(config.sprints)) and not directory.is_dir():
            notes.append(f"No sprints at {directory} yet.")
        elif directory:
            store = read_sprints(directory, create_read_options(config), security_details=config.security_details)
            results = replace(
                results,
                masked=results.masked + store.masked_count,
                warnings=results.warnings + format_store_errors(directory, store),
            )
            options = replace(options, sprints=create_sprint_views(store.sprints, run, options.repository))
        return replace(results, notes=notes), options

    def record_history(self, site: LoadedSite) -> None:
        config = self._config
        if file := config.resolve_path(config.history):
            read_options = create_read_options(config)
            history.load_history_view(file, site.results.run, config.max_history_runs, read_options, save=True)
