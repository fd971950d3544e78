"""Sanitizes the text in an archive attachment. A Playwright trace contains every header, cookie and typed password."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from sitegen.model.run import Json, Media
from sitegen.readers.sanitization.binary import sanitize_binary
from sitegen.readers.sanitization.occurrences import SecretOccurrenceMasker
from sitegen.readers.sanitization.sanitizer import Sanitizer
from sitegen.readers.sanitization.secrets import create_detector, escape_as_json_pattern, is_distinctive
from sitegen.readers.sanitization.trace_secrets import TYPED_VALUE_KEY, iter_trace_secrets, may_have_trace_secrets
from sitegen.support import limits
from sitegen.support.files import decode_text, exceeds_max_depth, is_archive, is_plain_text
from sitegen.support.text import MASK

MAX_LITERAL_COUNT = 500
_JSON_LINES_SUFFIXES = (".trace", ".network", ".stacks", ".jsonl", ".ndjson")
_JSON_SUFFIXES = (".json", ".har")
_TEXT_SUFFIXES = (".log", ".txt", ".csv", ".env", ".xml", ".html", ".md", *_JSON_SUFFIXES, *_JSON_LINES_SUFFIXES)
# Masking would corrupt a jar, a wheel, an Android app or an Office document.
_PACKAGE_MEMBER = re.compile(r"^(?:META-INF/|\[Content_Types\]\.xml$|AndroidManifest\.xml$)|\.dist-info/|\.class$")
_COMPRESSIONS: dict[bytes, tuple[Callable[[io.BytesIO], Any], Callable[[bytes], bytes]]] = {
    b"\x1f\x8b": (gzip.open, partial(gzip.compress, compresslevel=6, mtime=0)),
    b"\xfd7zXZ": (lzma.open, partial(lzma.compress, preset=1)),
    b"\x5d\0\0": (lzma.open, partial(lzma.compress, format=lzma.FORMAT_ALONE, preset=1)),
    b"BZh": (bz2.open, bz2.compress),
}
_UNUSUAL_ESCAPE = re.compile(r"\\[u/]")
_OMITTED_FILE_CONTENT = b"This file is left out: it has a secret, and is not text that could be masked.\n"


class _ArchiveLimitError(Exception):
    pass


def sanitize_archive(
    sanitizer: Sanitizer,
    occurrence_masker: SecretOccurrenceMasker,
    name: str,
    data: bytes,
    *,
    collect_only: bool = False,
) -> Media:
    """Sanitize a zip, a tar or one compressed file. The bytes are unchanged if there is nothing to sanitize.

    With `collect_only`, only add its secrets to `occurrence_masker`, and return no content.
    """
    try:
        with sanitizer.record_secrets(occurrence_masker):
            content = _ArchiveSanitizer(sanitizer, occurrence_masker, collect_only).sanitize_bytes(name, data, depth=0)
            return Media(None if collect_only else content)
    except _ArchiveLimitError:
        return Media(error="it unpacks to too much to be checked for secrets")
    except (
        zipfile.BadZipFile,
        tarfile.TarError,
        zlib.error,
        lzma.LZMAError,
        RuntimeError,
        ValueError,
        EOFError,
        OSError,
    ):
        return Media(error="it cannot be unpacked, so it was not checked for secrets")


class _ArchiveSanitizer:
    def __init__(self, sanitizer: Sanitizer, occurrence_masker: SecretOccurrenceMasker, collect_only: bool) -> None:
        self._sanitizer, self._occurrence_masker, self._collect_only = sanitizer, occurrence_masker, collect_only
        self._remaining_bytes = limits.MAX_UNPACKED_ATTACHMENT_BYTES
        self._secret_values: set[str] = set()
        """The values of password fields and cookies."""
        self._source_files: set[str] = set()

    def _reserve_bytes(self, size: int, depth: int) -> None:
        self._remaining_bytes -= size
        if self._remaining_bytes < 0 or depth >= limits.MAX_ARCHIVE_DEPTH:
            raise _ArchiveLimitError

    def sanitize_bytes(self, name: str, data: bytes, depth: int) -> bytes:
        for signature, (open_file, compress) in _COMPRESSIONS.items():
            if data.startswith(signature):
                content = open_file(io.BytesIO(data)).read(self._remaining_bytes + 1)
                self._reserve_bytes(len(content), depth)
                inner_depth = depth - 1 if content[257:262] == b"ustar" else depth  # A .tar.gz is one archive.
                (sanitized,) = self._sanitize_members({name.rpartition(".")[0] or name: content}, inner_depth).values()
                return data if sanitized == content else compress(sanitized)
        # tarfile rejects any other format.
        return self._sanitize_zip(data, depth) if data.startswith(b"PK\x03") else self._sanitize_tar(data, depth)

    def _sanitize_tar(self, data: bytes, depth: int) -> bytes:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            members = archive.getmembers()
            self._reserve_bytes(sum(member.size for member in members), depth)
            files = ((index, archive.extractfile(member)) for index, member in enumerate(members) if member.isfile())
            original_members = {f"{index}/{members[index].name}": file.read() for index, file in files if file}
        if (sanitized_members := self._sanitize_members(original_members, depth)) == original_members:
            return data
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as output_archive:
            for index, member in enumerate(members):
                content = sanitized_members.get(f"{index}/{member.name}", b"")
                member.size, member.type = len(content), tarfile.REGTYPE if member.isfile() else member.type
                member.pax_headers = {}
                output_archive.addfile(member, io.BytesIO(content))
        return buffer.getvalue()

    def _sanitize_zip(self, data: bytes, depth: int) -> bytes:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if any(_PACKAGE_MEMBER.search(member) for member in archive.namelist()):
            return data
        self._reserve_bytes(sum(member.file_size for member in archive.infolist()), depth)
        entries = [item for item in archive.infolist() if not (self._collect_only and item.filename.endswith(".jpeg"))]
        original_members = {member.filename: archive.read(member) for member in entries}
        sanitized_members = self._sanitize_members(original_members, depth)
        if sanitized_members == original_members and len(original_members) == len(entries):
            return data
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as output_archive:
            for member, content in sanitized_members.items():
                # Omit the timestamp, so that the output is reproducible.
                info = zipfile.ZipInfo(self._get_member_name(member))
                info.external_attr = archive.getinfo(member).external_attr
                output_archive.writestr(info, content, archive.getinfo(member).compress_type, compresslevel=1)
        return buffer.getvalue()

    def _sanitize_members(self, members: dict[str, bytes], depth: int) -> dict[str, bytes]:
        """Sanitize in two passes, because a secret that one member identifies may occur without its key in another."""
        plain_members = {name: content for name, content in members.items() if not is_archive(content)}
        text_names = [
            name
            for name, content in plain_members.items()
            if b"\0" not in content[:4] and (name.lower().endswith(_TEXT_SUFFIXES) or is_plain_text(content))
        ]
        sanitized = dict(members)
        for name in text_names:
            sanitized[name] = _transform_member(name, members[name], self._sanitize_text)
        if self._occurrence_masker and not self._collect_only:
            literals = sorted(self._occurrence_masker.list_required_literals() | self._secret_values)
            # The empty pattern matches any text.
            may_have_secret = create_detector(
                *map(escape_as_json_pattern, [""] if literals[MAX_LITERAL_COUNT:] else literals)
            )
            for name in text_names:
                sanitized[name] = _transform_member(
                    name, sanitized[name], partial(self._mask_occurrences, may_have_secret)
                )
        for name in plain_members.keys() - text_names:
            content = sanitize_binary(
                members[name], lambda text: self._occurrence_masker.mask_value(self._sanitizer.sanitize_output(text))
            )
            sanitized[name] = _OMITTED_FILE_CONTENT if content is None else content
        sanitized |= {
            name: self.sanitize_bytes(name, data, depth + 1) for name, data in members.items() if is_archive(data)
        }
        return members if self._collect_only else sanitized

    def _sanitize_text(self, text: str, is_json: bool) -> str:
        """Sanitize JSON as parsed data, because masking its text could make it invalid."""
        if is_json and _has_plain_escapes(text):
            content = text.encode(errors="replace")
            if self._sanitizer.is_clean_json(content) and not may_have_trace_secrets(content):
                return text
        value = _try_parse_json(text, self._collect_trace_values) if is_json else None
        if value is None:
            return self._sanitizer.sanitize_output(text)
        original_json = _serialize_json(value)
        sanitized_json = _serialize_json(self._sanitizer.sanitize_user_data(value))
        return text if sanitized_json == original_json else sanitized_json

    def _mask_occurrences(self, may_have_secret: Callable[[str], bool], text: str, is_json: bool) -> str:
        if _has_plain_escapes(text) and not may_have_secret(text):
            return text
        value = _try_parse_json(text, self._mask_secret_values) if is_json else None
        if value is None:
            return self._occurrence_masker.mask_value(text)
        masked_json = _serialize_json(self._occurrence_masker.mask_value(value, ("file", "files")))
        return masked_json if masked_json.count(MASK) > text.count(MASK) else text

    def _collect_trace_values(self, json_object: Json) -> Json:
        """Record the passwords, cookies and source files that only the structure of a Playwright trace identifies."""
        for secret in iter_trace_secrets(json_object):
            self._secret_values.add(secret)
            self._occurrence_masker.add_secret(secret, is_plain_word=not is_distinctive(secret))
        files = json_object.get("files", [json_object.get("file")])
        if isinstance(files, list):
            self._source_files.update(file for file in files if isinstance(file, str))
        return json_object

    def _mask_secret_values(self, json_object: Json) -> Json:
        for key in ("value", "text", TYPED_VALUE_KEY):
            if isinstance(json_object.get(key), str) and json_object[key] in self._secret_values:
                json_object[key] = MASK
        return json_object

    def _get_member_name(self, name: str) -> str:
        """Return `name` with the hash of the rewritten path, by which the trace viewer looks up a source file."""
        if name.startswith(("src/", "resources/src@")):
            for path in self._source_files:
                name = name.replace(_compute_sha1(path), _compute_sha1(self._sanitizer.sanitize_user_data(path)))
        return name


def _has_plain_escapes(json_text: str) -> bool:
    """Return True if `json_text` spells its strings as the prefilters expect, so that it need not be parsed."""
    return not _UNUSUAL_ESCAPE.search(json_text)


def _transform_member(name: str, content: bytes, transform: Callable[[str, bool], str]) -> bytes:
    text = decode_text(content, name, errors="replace")
    if name.endswith(_JSON_LINES_SUFFIXES):
        transformed = "\n".join(transform(line, True) for line in text.split("\n"))
    else:
        transformed = transform(text, name.lower().endswith(_JSON_SUFFIXES))
    return content if transformed == text else transformed.encode(errors="replace")


def _try_parse_json(text: str, object_hook: Callable[[Json], Json]) -> Any:
    """Return None if `text` is not valid JSON or is nested too deeply."""
    try:
        value = json.loads(text, object_hook=object_hook)
    except ValueError, RecursionError:
        return None
    return None if exceeds_max_depth(text) else value


def _serialize_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _compute_sha1(text: str) -> str:
    return hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()
