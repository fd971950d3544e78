"""Resolves the files that results refer to, within the trusted directories."""

import binascii
import codecs
import math
import mimetypes
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote_to_bytes

from sitegen.model.browser import BrowserEvidence
from sitegen.model.run import ATTEMPT_SUFFIX, Attachment, Doc, Json, Media, Scenario
from sitegen.readers.sanitization.binary import sanitize_binary
from sitegen.readers.sanitization.occurrences import SecretOccurrenceMasker
from sitegen.readers.sanitization.paths import strip_file_scheme, strip_root
from sitegen.readers.sanitization.sanitizer import Sanitizer, TextKind
from sitegen.readers.sanitization.secrets import is_distinctive
from sitegen.readers.source import Source
from sitegen.support import limits
from sitegen.support.errors import SitegenError
from sitegen.support.files import decode_text, is_absolute_path, is_archive, is_plain_text, read_file_prefix
from sitegen.support.text import format_byte_size

MEDIA_KINDS = frozenset(("screenshot", "video", "html"))
FILE_NOT_FOUND_MESSAGE = "the file was not found"
OUTSIDE_PROJECT_MESSAGE = "the file is outside the project; allow its directory with --asset-root"
REMOTE_URL_MESSAGE = "it is on another site, and this page makes no requests"
# Allure's adapters send data to their reporter in attachments of this type, including masked and hidden parameters.
ALLURE_MESSAGE_TYPE = "application/vnd.allure.message+json"
_ZIP_TYPES = ("application/zip", "application/x-zip-compressed", "application/vnd.allure.playwright-trace")
_CHARSET = re.compile(r"""(?i)charset="?([\w.:-]+)"?""")


def is_text(media_type: str) -> bool:
    return bool(re.match(r"text/|application/([\w.-]+\+)?(json|xml|javascript|x-ndjson|yaml)\b", media_type.lower()))


def _get_declared_encoding(media_type: str, data: bytes) -> str:
    """Return the encoding that a byte order mark or the `charset` of `media_type` declares, or else UTF-8."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if not data.startswith(codecs.BOM_UTF8) and (charset := _CHARSET.search(media_type)):
        with suppress(LookupError, UnicodeError):
            b" ".decode(charset[1], "replace")
            return charset[1]
    return "utf-8-sig"


def _decodes_to_text(data: bytes, media_type: str) -> bool:
    text = data.decode(_get_declared_encoding(media_type, data), "replace")
    return "\ufffd" not in text and len(re.findall("[\x00-\x08]", text)) * 3 <= len(text)


def decode_base64(body: str) -> bytes | None:
    try:
        return b64decode("".join(body.split()), validate=True)
    except binascii.Error, ValueError:
        return None


def decode_data_uri(uri: str) -> bytes | None:
    header, _, body = uri.partition(",")
    return decode_base64(body) if header.endswith(";base64") else unquote_to_bytes(body)


def _is_zip(raw_attachment: Json) -> bool:
    return raw_attachment.get("mediaType") in _ZIP_TYPES or raw_attachment.get("path", "").endswith(".zip")


def _find_latest_attachment(raw_attachments: Iterable[Json], name_pattern: str) -> Json | None:
    """Return the last attachment that matches `name_pattern`, of the latest attempt that has one."""

    def get_attempt_number(raw_attachment: Json) -> float:
        match = ATTEMPT_SUFFIX.search(raw_attachment.get("name") or "")
        return int(match[1]) if match else math.inf

    matches = (item for item in raw_attachments if re.search(name_pattern, item.get("name") or "", re.IGNORECASE))
    return max(reversed(list(matches)), key=get_attempt_number, default=None)


def _is_text_content(media: Media) -> bool:
    with suppress(SitegenError):
        prefix = (
            read_file_prefix(media.file, 64) if media.file else (media.data or b"")[:64].decode("utf-8-sig", "replace")
        )
        return prefix.isspace() or prefix.lstrip().startswith("<")
    return False


class AssetResolver:
    def __init__(
        self, source: Source, root: str, sanitizer: Sanitizer, embedded: dict[str, bytes] | None = None
    ) -> None:
        self._source, self._root, self._sanitizer = source, root, sanitizer
        self._embedded = embedded or {}
        self._occurrence_masker = SecretOccurrenceMasker()
        """The secrets of the scenario that is being resolved."""
        self._media_cache: dict[str, tuple[str, Media]] = {}

    def resolve_assets(
        self, scenario: Scenario, attachments: list[Json] | None, occurrence_masker: SecretOccurrenceMasker | None
    ) -> None:
        """Set the attachments and media of `scenario`, and make the paths in its doc entries relative."""
        reads_media = self._source.options.media
        docs = [doc for doc in scenario.collect_docs() if doc["kind"] in MEDIA_KINDS] if reads_media else []
        if not (attachments or docs):
            return
        media: dict[str, Media] = {}
        self._occurrence_masker = occurrence_masker or SecretOccurrenceMasker()
        with self._sanitizer.record_secrets(self._occurrence_masker):
            scenario.attachments = self._read_attachments(
                attachments or [], media, has_error=bool(scenario.error or scenario.attempts)
            )
            for doc in docs:
                self._resolve_doc_media(doc, media)
            if attachments and scenario.status == "failed" and not scenario.browser:
                scenario.browser = self._read_browser_evidence(scenario, attachments) or None
            if self._occurrence_masker:
                self._mask_secrets_in_errors(scenario)
        scenario.media = media or None

    def _load_raw_content(self, raw_attachment: Json) -> Media:
        body = raw_attachment.get("body") or ""
        if raw_attachment.get("external") or not body:
            return self._find_media_cached(body or raw_attachment.get("path") or "")[1]
        return Media(decode_base64(body) or body.encode())

    def _read_browser_evidence(self, scenario: Scenario, raw_attachments: list[Json]) -> BrowserEvidence:
        """Read the trace and the page snapshot of a failure, even if no other attachment is read."""
        evidence = BrowserEvidence()
        trace_attachment = _find_latest_attachment(filter(_is_zip, raw_attachments), "trace")
        if trace_attachment and not (trace := self._load_raw_content(trace_attachment)).error:
            from sitegen.readers.browser.trace import read_trace

            def add_secret(secret: str) -> None:
                self._occurrence_masker.add_secret(secret, is_plain_word=not is_distinctive(secret))

            evidence = read_trace(trace, add_secret, partial(self._sanitize_text, ""))
            evidence["traceName"] = trace_attachment["name"]
        if snapshot_attachment := _find_latest_attachment(raw_attachments, "^error-context"):
            from sitegen.readers.browser.page_snapshot import describe_page_content

            markdown = (self._load_raw_content(snapshot_attachment).load_content().data or b"").decode(errors="replace")
            error = f"{scenario.error_message}\n{scenario.error_stack}"
            if content := describe_page_content(markdown, error, partial(self._sanitize_text, "")):
                evidence["pageContent"] = content
        return self._occurrence_masker.mask_value(evidence, ("file",))

    def _mask_secrets_in_errors(self, scenario: Scenario) -> None:
        """Mask the errors of `scenario`, whose source listing may contain a password that only the trace identified."""
        mask = self._occurrence_masker.mask_value
        scenario.error_message, scenario.error_stack = mask(scenario.error_message), mask(scenario.error_stack)
        scenario.attempts, scenario.reported = mask(scenario.attempts, ["status"]), mask(scenario.reported)
        scenario.actions = mask(scenario.actions)
        for step in scenario.steps:
            step.error_message, step.expected, step.actual = mask([step.error_message, step.expected, step.actual])

    def _read_attachments(
        self, raw_attachments: list[Json], media: dict[str, Media], *, has_error: bool
    ) -> list[Attachment]:
        visible_attachments = [
            raw_attachment
            for raw_attachment in raw_attachments
            if raw_attachment.get("mediaType") != ALLURE_MESSAGE_TYPE
        ]
        # Read archives first: a trace identifies typed passwords, which an error or a text attachment may repeat.
        has_text = has_error or any(
            is_text(raw_attachment.get("mediaType") or "text/") for raw_attachment in visible_attachments
        )
        archives = {
            index: self._read_attachment(raw_attachment, media, eager=True)
            for index, raw_attachment in enumerate(visible_attachments)
            if has_text and _is_zip(raw_attachment)
        }
        attachments = [
            archives.get(index) or self._read_attachment(raw_attachment, media)
            for index, raw_attachment in enumerate(visible_attachments)
        ]
        for attachment in attachments:  # Text has been converted to UTF-8.
            if is_text(attachment.media_type):
                attachment.media_type = _CHARSET.sub("charset=utf-8", attachment.media_type)
        return attachments

    def _resolve_doc_media(self, doc: Doc, media: dict[str, Media]) -> None:
        for key in ("path", "poster"):
            if key in doc:
                doc[key], asset = self._find_media_cached(doc[key])
                if doc["kind"] == "html" and not asset.error:
                    asset = self._sanitize_media(asset, "text/html")
                    if doc[key].startswith("data:") and asset.data is not None:
                        doc[key] = "data:text/html;base64," + b64encode(asset.data).decode()
                elif _is_text_content(asset):  # An SVG.
                    asset = self._sanitize_media(asset, "text/plain")
                    if doc[key].startswith("data:") and asset.data is not None:
                        doc[key] = f"{re.split('[;,]', doc[key])[0]};base64,{b64encode(asset.data).decode()}"
                media[doc[key]] = asset

    def _read_attachment(self, raw_attachment: Json, media: dict[str, Media], *, eager: bool = False) -> Attachment:
        body = raw_attachment.get("body") or ""
        path = body if raw_attachment.get("external") else ""
        if not body:
            path = raw_attachment.get("path") or ""
        media_type = raw_attachment.get("mediaType") or mimetypes.guess_type(path)[0] or "application/octet-stream"
        name = raw_attachment.get("name") or "attachment"
        if not self._source.options.media or not (body or path):
            return Attachment(name, media_type, "")
        encoding = (raw_attachment.get("encoding") or raw_attachment.get("contentEncoding") or "BASE64").upper()
        # Canonical runs that predate the `external` flag store the path of an image or video in `body`.
        if body and encoding == "IDENTITY" and re.match(r"video/|audio/|image/(?!svg)|application/zip", media_type):
            path = body
        if not path:
            return self._read_inline_attachment(name, media_type, body, encoding)
        display_path, asset = self._find_media_cached(path)
        if not asset.error and (not media_type.startswith(("image/", "video/", "audio/")) or _is_text_content(asset)):
            asset = self._sanitize_media(asset, media_type, name)
        if (not body or path in self._embedded) and asset.size <= limits.MAX_EMBEDDED_ATTACHMENT_BYTES:
            asset = asset.load_content()
            if asset.data is not None:
                return Attachment(name, media_type, b64encode(asset.data).decode(), "BASE64")
        elif eager:
            asset.collect_secrets()
        display_path = self._sanitizer.sanitize_text(
            display_path, TextKind.DOC if "://" in display_path else TextKind.PATH
        )
        media[display_path] = asset
        return Attachment(name, media_type, display_path, external=True)

    def _read_inline_attachment(self, name: str, media_type: str, body: str, encoding: str) -> Attachment:
        data = decode_base64(body) if encoding == "BASE64" else None
        # Some producers label plain text as base64. A short word can be valid base64 that decodes to binary data.
        if data is None or (is_text(media_type) and len(body) < 64 and not _decodes_to_text(data, media_type)):
            return Attachment(name, media_type, self._sanitize_text(name, body))
        sanitized = self._sanitize_media(Media(data), media_type, name)
        if sanitized.error:
            return Attachment(name, "text/plain", f"This file is left out: {sanitized.error}.")
        return Attachment(name, media_type, b64encode(sanitized.data or b"").decode(), "BASE64")

    def _sanitize_media(self, asset: Media, media_type: str, name: str = "") -> Media:
        data = asset.load_content().data
        if data is not None and is_archive(data):
            from sitegen.readers.sanitization.archives import sanitize_archive

            sanitize = partial(sanitize_archive, self._sanitizer, self._occurrence_masker, name)
            return Media(file=asset.file, sanitize=sanitize) if asset.file else sanitize(data)
        if data is None:
            return asset
        if b"\0" in data[:4] or not (is_text(media_type) or is_plain_text(data)):
            sanitized = sanitize_binary(data, partial(self._sanitize_text, name))
            if sanitized is None:
                return Media(error="it has a secret, and is not text that could be masked")
            if sanitized is not data or not is_text(media_type):
                return asset if sanitized is data else Media(sanitized)
        text = decode_text(data, name, _get_declared_encoding(media_type, data), errors="replace")
        return Media(self._sanitize_text(name, text).encode())

    def _sanitize_text(self, name: str, text: str) -> str:
        if "\n" not in text.strip():
            text = self._sanitizer.mask_labelled_value(name, text)
        return self._occurrence_masker.mask_value(self._sanitizer.sanitize_output(text))

    def _find_media_cached(self, path: str) -> tuple[str, Media]:
        if path not in self._media_cache:
            self._media_cache[path] = self._find_media(path)
        return self._media_cache[path]

    def _find_media(self, raw_path: str) -> tuple[str, Media]:
        if raw_path in self._embedded:
            return raw_path, Media(self._embedded[raw_path])
        if raw_path.startswith("data:"):
            data = decode_data_uri(raw_path)
            return raw_path, Media(data) if data else Media(error="its data is malformed")
        if re.match(r"https?://", raw_path, re.IGNORECASE):
            return raw_path, Media(error=REMOTE_URL_MESSAGE)
        path = strip_file_scheme(raw_path).replace("\\", "/")
        relative_path = strip_root(path, self._root) if is_absolute_path(path) else path
        input_directory = self._source.directory
        trusted_directories = [
            *([input_directory] if input_directory else []),
            *self._source.options.trusted_directories,
        ]
        base_directories = [
            Path(self._root),
            *([input_directory, input_directory.parent] if input_directory else []),
            *trusted_directories,
        ]
        candidates = ([Path(path)] if is_absolute_path(path) else []) + [
            base / relative_path for base in base_directories if relative_path
        ]
        message = FILE_NOT_FOUND_MESSAGE
        for candidate in candidates:
            try:
                file = candidate.resolve()
                if not file.is_file():
                    continue
                size = file.stat().st_size
            except OSError, ValueError, RuntimeError:
                continue
            trusted_parent = next((base for base in trusted_directories if file.is_relative_to(base)), None)
            if trusted_parent is None or ".git" in file.relative_to(trusted_parent).parts:
                message = OUTSIDE_PROJECT_MESSAGE
            elif size > limits.MAX_MEDIA_FILE_BYTES:
                message = (
                    f"it is {format_byte_size(size)}, over the limit of {format_byte_size(limits.MAX_MEDIA_FILE_BYTES)}"
                )
            else:
                return relative_path or file.relative_to(trusted_parent).as_posix(), Media(file=file)
        return relative_path or path.rpartition("/")[2], Media(error=message)
