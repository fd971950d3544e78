"""Deduplicates images, videos, diagrams and files, within a size budget that prioritizes failed scenarios."""

import hashlib
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sitegen.formats.options import Options
from sitegen.model.browser import FilmstripFrame
from sitegen.model.run import Attachment, Json, Media, Run, Scenario
from sitegen.readers.assets import FILE_NOT_FOUND_MESSAGE, is_text
from sitegen.support.text import format_byte_size

MediaKind = Literal["image", "video", "file"]
REFERENCE_PREFIX, FRAME_KEY_PREFIX = "#es-media-", "#es-frame-"
MAX_INLINE_TEXT_LENGTH, MAX_HTML_LENGTH = 16_384, 2_000_000
MAX_CACHED_BYTES = 100_000_000
_SIGNATURES = {
    rb"\x89PNG": ("image/png", "png"),
    rb"\xff\xd8\xff": ("image/jpeg", "jpg"),
    rb"GIF8": ("image/gif", "gif"),
    rb"RIFF....WEBP": ("image/webp", "webp"),
    rb"....ftypavi[fs]": ("image/avif", "avif"),
    rb"\x1a\x45\xdf\xa3": ("video/webm", "webm"),
    rb"....ftyp": ("video/mp4", "mp4"),
    rb"OggS": ("video/ogg", "ogv"),
    rb"%PDF": ("application/pdf", "pdf"),
    rb"PK\x03\x04": ("application/zip", "zip"),
    rb"(\xef\xbb\xbf)?\s*(<[?!].*?>\s*)?<svg\b": ("image/svg+xml", "svg"),
}


class StoredMedia(NamedTuple):
    """A media file that the page includes, or in `error` the reason why it is omitted."""

    key: str = ""
    media_type: str = ""
    extension: str = ""
    size: int = 0
    dimensions: tuple[float, float] | None = None
    """The width and height of an SVG."""
    error: str = ""

    @property
    def kind(self) -> MediaKind:
        if self.media_type.startswith("image/"):
            return "image"
        return "video" if self.media_type.startswith("video/") else "file"

    @property
    def file_name(self) -> str:
        return f"{self.key}.{self.extension}"


def identify_media(data: bytes) -> StoredMedia:
    """Detect the media type from `data` alone. An unknown type becomes a download, which browsers do not execute."""
    matching_types = (
        file_type for signature, file_type in _SIGNATURES.items() if re.match(signature, data[:2000], re.DOTALL)
    )
    media_type, extension = next(matching_types, ("application/octet-stream", "bin"))
    dimensions = _parse_svg_dimensions(data) if extension == "svg" else None
    return StoredMedia(hashlib.sha256(data).hexdigest()[:16], media_type, extension, len(data), dimensions)


def _parse_svg_dimensions(svg: bytes) -> tuple[float, float] | None:
    number_pattern = rb"(\d{1,6}(?:\.\d+)?)"
    match = re.search(rb'viewBox="[-\d.]+[ ,]+[-\d.]+[ ,]+%s[ ,]+%s"' % (number_pattern, number_pattern), svg[:3000])
    match = match or re.search(rb'width="%s(?:px)?"\s+height="%s' % (number_pattern, number_pattern), svg[:3000])
    return (float(match[1]), float(match[2])) if match else None


def to_data_uri(stored_media: StoredMedia, data: bytes) -> bytes:
    return b"data:%s;base64,%s" % (stored_media.media_type.encode(), b64encode(data))


def to_file_content(stored_media: StoredMedia, data: bytes) -> bytes:
    """Return `data`. An SVG is wrapped in an <image>, so that its scripts cannot run if it is opened directly."""
    if stored_media.extension != "svg":
        return data
    width, height = stored_media.dimensions or (800, 600)
    wrapper_start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} '
        f'{height}"><image width="100%" height="100%" href="'
    )
    return wrapper_start.encode() + to_data_uri(stored_media, data) + b'"/></svg>'


def get_attachment_media(scenario: Scenario, attachment: Attachment) -> Media:
    if attachment.external:
        return (scenario.media or {}).get(attachment.body) or Media(error=FILE_NOT_FOUND_MESSAGE)
    return Media(b64decode(attachment.body) if attachment.encoding == "BASE64" else attachment.body.encode())


def get_attachment_text(scenario: Scenario, attachment: Attachment) -> str | None:
    if not (is_text(attachment.media_type) or (attachment.encoding == "IDENTITY" and not attachment.external)):
        return None
    data = None if attachment.media_type.startswith("image/") else get_attachment_media(scenario, attachment).data
    return None if data is None else data.decode(errors="replace")


def _list_diagram_sources(docs: list[Json]) -> list[str]:
    sources = []
    for doc in docs:
        if doc["kind"] == "mermaid":
            sources.append(doc["code"])
        elif doc["kind"] == "statechart":
            from sitegen.render.statecharts import create_statechart_view

            sources += create_statechart_view(doc).diagram_sources
    return sources


class MediaLibrary:
    def __init__(self, run: Run, options: Options, *, budget: float = float("inf")) -> None:
        self.files: dict[str, tuple[StoredMedia, Media]] = {}
        self.names: dict[str, str] = {}
        self.scenario_ids: set[str] = set()
        """The ids of the scenarios that have media or diagrams."""
        self._stored: dict[object, StoredMedia] = {}
        self._sizes: set[int] = set()
        self._remaining_cache_bytes = MAX_CACHED_BYTES
        self._remaining_bytes, self._budget = budget, budget
        requests, diagrams = [], []
        for scenario in run.scenarios:
            if scenario.media or scenario.attachments:
                requests += [(scenario, request) for request in _iter_media_requests(scenario)]
                self.scenario_ids.add(scenario.id)
            if (
                options.mermaid
                and (docs := scenario.collect_docs())
                and (scenario_diagrams := _list_diagram_sources(docs))
            ):
                diagrams += scenario_diagrams
                self.scenario_ids.add(scenario.id)
        for scenario, request in sorted(
            requests, key=lambda pair: (pair[0].status != "failed", pair[1].kind != "image")
        ):
            self._stored[scenario.id, request.path_or_index] = self._store_media(
                request.media, request.kind, request.name
            )
        self._remaining_bytes = float("inf")  # Diagrams do not count against the budget.
        self.add_diagrams(diagrams)

    def add_diagrams(self, sources: list[str]) -> None:
        if sources:
            from sitegen.render.diagrams import render_diagrams

            for source, diagram in render_diagrams(sources).items():
                self._stored[source] = (
                    StoredMedia(error=diagram.error)
                    if diagram.error
                    else self._store_media(Media(diagram.svg.encode()), "image", "")
                )

    def _store_media(self, media: Media, kind: MediaKind, name: str) -> StoredMedia:
        size = media.size
        over_budget = StoredMedia(
            error=(
                f"at {format_byte_size(size)} it did not fit the page's media budget of "
                f"{format_byte_size(int(min(self._budget, 2**50)))}"
            )
        )
        # No stored file has this size, so `media` is not a duplicate and need not be read.
        if size > self._remaining_bytes and size not in self._sizes:
            return over_budget
        loaded_media = media.load_content()
        if loaded_media.data is None:
            return StoredMedia(error=loaded_media.error)
        stored_media = identify_media(loaded_media.data)
        if kind not in ("file", stored_media.kind):
            return StoredMedia(error=f"the file is not in a format of {kind} that a browser can show")
        if stored_media.key not in self.files:
            if size > self._remaining_bytes:
                return over_budget
            self._remaining_bytes -= size
            self._sizes.add(size)
            if media.sanitize and size <= self._remaining_cache_bytes:  # Sanitizing it again would be slow.
                media, self._remaining_cache_bytes = loaded_media, self._remaining_cache_bytes - size
            self.files[stored_media.key], self.names[stored_media.key] = (stored_media, media), name
        return stored_media

    def get_media(self, scenario: Scenario, path_or_index: str | int) -> StoredMedia:
        """Return the media of `scenario` for a doc entry's path or an attachment's index."""
        return self._stored.get((scenario.id, path_or_index)) or StoredMedia(error=FILE_NOT_FOUND_MESSAGE)

    def get_diagram(self, source: str) -> StoredMedia | None:
        return self._stored.get(source)

    def replace_with_references(self, scenario: Scenario, scenario_json: Json) -> None:
        """Replace inline media in `scenario_json` with references to stored files, to avoid embedding it twice."""
        if scenario.id not in self.scenario_ids:
            return
        for index, attachment in enumerate(scenario_json["attachments"]):
            if (stored_media := self._stored.get((scenario.id, index))) and (
                stored_media.key or not attachment.get("external")
            ):
                body = REFERENCE_PREFIX + stored_media.key if stored_media.key else attachment["name"]
                attachment |= {"body": body, "contentEncoding": "IDENTITY", "external": True}
        for container in (scenario_json, *scenario_json["steps"]):
            container["docEntries"] = [self._copy_doc_with_references(scenario, doc) for doc in container["docEntries"]]

    def _copy_doc_with_references(self, scenario: Scenario, doc: Json) -> Json:
        doc = dict(doc)
        if (
            doc["kind"] == "html"
            and (html := get_doc_html(scenario, doc))
            and "path" in doc
            and len(html) <= MAX_HTML_LENGTH
        ):
            doc = {"content" if key == "path" else key: html if key == "path" else value for key, value in doc.items()}
        for key in ("path", "poster"):
            if doc.get(key, "").startswith("data:"):
                doc[key] = REFERENCE_PREFIX + (self.get_media(scenario, doc[key]).key or "left-out")
        return doc | (
            {"children": [self._copy_doc_with_references(scenario, child) for child in doc["children"]]}
            if "children" in doc
            else {}
        )

    def get_keys_by_path(self) -> dict[str, str]:
        """Map each path in the embedded JSON to its stored file's key, so that the page can be read back as input."""
        keys_by_path = {}
        for lookup_key, stored_media in self._stored.items():
            if isinstance(lookup_key, tuple) and stored_media.key:
                path = lookup_key[1]
                if isinstance(path, str) and not path.startswith(("data:", FRAME_KEY_PREFIX)):
                    keys_by_path[path] = stored_media.key
        return keys_by_path


def get_doc_html(scenario: Scenario, doc: Json) -> str | None:
    data = (scenario.media or {}).get(doc["path"], Media()).data if "path" in doc else None
    return doc.get("content") if data is None else data.decode(errors="replace")


class _MediaRequest(NamedTuple):
    kind: MediaKind
    path_or_index: str | int
    name: str
    media: Media


def get_frame_key(frame: FilmstripFrame) -> str:
    return FRAME_KEY_PREFIX + frame.get("file", "")


def _iter_filmstrip_requests(scenario: Scenario) -> Iterator[_MediaRequest]:
    """The images stay in the trace until a page needs them, so that stored results do not have them twice."""
    evidence = scenario.browser or {}
    frames = {frame["file"]: frame for frame in evidence.get("frames", ()) if "file" in frame}
    traces = [attachment for attachment in scenario.attachments if attachment.name == evidence.get("traceName")]
    if frames and traces:
        from sitegen.readers.browser.trace_archive import read_images

        for name, image in read_images(get_attachment_media(scenario, traces[-1]), list(frames)).items():
            yield _MediaRequest("image", get_frame_key(frames[name]), "frame", image)


def _iter_media_requests(scenario: Scenario) -> Iterator[_MediaRequest]:
    media = scenario.media or {}
    for doc in scenario.collect_docs():
        if doc["kind"] in ("screenshot", "video"):
            kinds: dict[str, MediaKind] = {"path": "video" if doc["kind"] == "video" else "image", "poster": "image"}
            for key, kind in kinds.items():
                if doc.get(key) in media:
                    yield _MediaRequest(kind, doc[key], doc.get("caption") or "video", media[doc[key]])
    yield from _iter_filmstrip_requests(scenario)
    for index, attachment in enumerate(scenario.attachments):
        text = get_attachment_text(scenario, attachment)
        if text is None or len(text) > MAX_INLINE_TEXT_LENGTH:
            yield _MediaRequest(
                "image" if attachment.media_type.startswith("image/") else "file",
                index,
                attachment.name,
                get_attachment_media(scenario, attachment),
            )
