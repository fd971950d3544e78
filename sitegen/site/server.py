"""`sitegen serve`: keeps the site in memory, renders each file on request, and notifies open pages of changes."""

import asyncio
import mimetypes
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from html import escape
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse

from sitegen.model.history import HistoryRun
from sitegen.model.run import Run
from sitegen.queries.history import summarize_run
from sitegen.queries.trajectory import Progress
from sitegen.render.overview import MAX_TREND_RUNS, create_trend_bar
from sitegen.site.loader import LoadedSite, SiteLoader
from sitegen.site.paths import HOME, NOT_FOUND
from sitegen.site.rendering import SiteRenderer
from sitegen.support import loopback
from sitegen.support.errors import SitegenError
from sitegen.support.memory import collect_frozen_objects, suspend_gc
from sitegen.support.watching import Watcher

DEBOUNCE_SECONDS = 0.01
IDLE_SECONDS = 0.4
"""The delay before garbage collection, long enough for open pages to reload."""
EVENTS_PATH = "__sitegen/events"


class LiveSite:
    def __init__(self, loader: SiteLoader, log: Callable[[str], None]) -> None:
        self._loader, self._log = loader, log
        self.site: LoadedSite | None = None
        self._renderer: SiteRenderer | None = None
        self.error = self.version = ""
        self._first_run: Run | None = None
        self._runs: list[HistoryRun] = []
        self._progress: Progress | None = None
        self._logged_messages: set[str] = set()
        self._refresh_time: float | None = None
        """Reset to None once the previous site has been garbage-collected."""

    def collect_garbage_if_idle(self, idle_seconds: float) -> None:
        if self._refresh_time is not None and time.monotonic() - self._refresh_time >= idle_seconds:
            collect_frozen_objects()
            self._refresh_time = None

    def reload_site(self) -> None:
        try:
            with suspend_gc():
                site = self._loader.load_site()
                if not self.site or site.results is not self.site.results:
                    # Collect now: results use most of the memory, and frequent changes leave no idle time.
                    self.collect_garbage_if_idle(0)
                    _validate_templates(site.renderer)
                    self._record_run(site.results.run)
            self.site, self.error = site, ""
        except SitegenError as error:
            self.error = str(error)
        self.version, self._refresh_time = os.urandom(4).hex(), time.monotonic()
        messages = [f"Error: {self.error}"] if self.error else []
        if self.site:
            bars = [create_trend_bar(index, run) for index, run in enumerate(self._runs[-MAX_TREND_RUNS:])]
            progress_context = {
                "progress": self._progress,
                "bars": bars,
                "run_count": len(self._runs),
                "link": self.site.renderer.site.context.get_url,
            }
            live_context = progress_context | {
                "version": self.version,
                "error": self.error,
                "warnings": self.site.warnings,
            }
            self._renderer = replace(self.site.renderer, live=live_context)
            messages += self.site.results.notes + [f"Warning: {warning}" for warning in self.site.warnings]
        for message in (message for message in messages if message not in self._logged_messages):
            self._log(message)
        self._logged_messages = set(messages)

    def _record_run(self, run: Run) -> None:
        if not run.scenarios:
            return
        if self._first_run is None:
            self._first_run = run
        run_summary = summarize_run(run)
        if self._runs[-1:] != [run_summary]:
            self._runs.append(run_summary)
        self._progress = (
            Progress.from_runs(self._first_run, run) if len(self._runs) > 1 else Progress([], [], [], [], [])
        )

    @property
    def path_prefix(self) -> str:
        """The path of the config's `url`, without its leading slash."""
        return unquote(urlsplit(self._renderer.url).path).lstrip("/") if self._renderer else ""

    def create_response(self, path: str) -> Response:
        try:
            if not self._renderer:
                raise SitegenError(self.error)
            files, prefix = self._renderer.files, self.path_prefix
            if prefix and path in ("", prefix[:-1]):
                return RedirectResponse(f"/{prefix}")
            path = path.removeprefix(prefix) if path.startswith(prefix) else f"/{path}"  # Outside it, nothing matches.
            file_path = path + HOME if not path or path.endswith("/") else path
            if file_path not in files and f"{file_path}/{HOME}" in files:
                return RedirectResponse(f"/{prefix}{file_path}/")
            content = files.get(file_path, files[NOT_FOUND])()
            body = content if isinstance(content, str | bytes) else b"".join(content)
        except SitegenError as error:
            return HTMLResponse(
                "<!doctype html><title>sitegen</title><meta http-equiv=refresh "
                f"content=1><pre role=alert>{escape(str(error))}</pre>",
                500,
            )
        media_type = (
            "text/plain"
            if file_path.endswith(".md")
            else mimetypes.guess_type(file_path)[0] or "application/octet-stream"
        )
        return Response(body, media_type=media_type) if file_path in files else HTMLResponse(body, 404)


def _validate_templates(renderer: SiteRenderer) -> None:
    """Render sample pages, so that a template error is raised before the working site is replaced."""
    site = renderer.site
    renderer.render_page(site.pages[HOME])
    if site.context.options.look.templates:
        # One page per directory covers most templates. Skip the Explorer, which renders every feature.
        sample_pages = {path.partition("/")[0] if "/" in path else "": page for path, page in site.pages.items()}
        sample_pages["features"] = next(
            (page for path, page in site.pages.items() if path.startswith("features/")), sample_pages[""]
        )
        for page in sample_pages.values():
            if not page.is_wide:
                renderer.render_page(page)


def serve_site(site_path: Path, port: int, on_listening: Callable[[str], None], log: Callable[[str], None]) -> None:
    loader = SiteLoader(site_path, live=True)
    listener, url = loopback.create_listener(port)
    live_site = LiveSite(loader, log)
    with suppress(SitegenError):  # `reload_site` reports the error below.
        loader.read_config()
    watcher = Watcher(loader.snapshot_inputs, DEBOUNCE_SECONDS)
    live_site.reload_site()

    async def stream_versions() -> AsyncIterator[str]:
        sent_version = None
        while not server.should_exit:
            if sent_version != live_site.version:
                yield f"retry: 500\ndata: {(sent_version := live_site.version)}\n\n"
            await asyncio.sleep(0.01)

    async def handle_request(request: Request) -> Response:
        path = request.scope["path"].removeprefix("/")
        return (
            StreamingResponse(stream_versions(), media_type="text/event-stream")
            if path == EVENTS_PATH
            else live_site.create_response(path)
        )

    async def watch_and_serve() -> None:
        server_task = asyncio.create_task(server.serve([listener]))
        while not (await asyncio.wait([server_task], timeout=watcher.poll_interval_seconds))[0]:
            if watcher.has_debounced_change():
                live_site.reload_site()
            live_site.collect_garbage_if_idle(IDLE_SECONDS)
        await server_task

    server = loopback.create_server(handle_request)
    on_listening(url + quote(live_site.path_prefix))
    asyncio.run(watch_and_serve())
