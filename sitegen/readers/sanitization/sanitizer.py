"""Removes secrets, ANSI colour codes, control characters and test machine paths from parsed input."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from functools import cache, lru_cache
from typing import Any

from pydantic_core import to_json

from sitegen.readers.sanitization import paths, secrets
from sitegen.readers.sanitization.fragments import FragmentMasker
from sitegen.readers.sanitization.known_values import encode_base64_variants, get_encoded_forms
from sitegen.readers.sanitization.occurrences import SecretOccurrenceMasker
from sitegen.readers.sanitization.parameters import find_secret_parameters, mask_secret_parameters
from sitegen.support.errors import SitegenError
from sitegen.support.text import MASK, make_printable


class TextKind(Enum):
    """The kinds of text, from the least sanitized to the most."""

    FIXED = auto()
    """An enum value of the format, or a hash."""
    PATH = auto()
    TITLE = auto()
    """A title, a step or a tag."""
    DOC = auto()
    ERROR = auto()


_KIND_BY_KEY = {
    **dict.fromkeys(
        ("status", "rawStatus", "keyword", "kind", "phase", "mode", "runScope", "mediaType"), TextKind.FIXED
    ),
    **dict.fromkeys(("encoding", "contentEncoding", "schemaVersion", "format", "results", "earlier"), TextKind.FIXED),
    **dict.fromkeys(("runId", "gitSha", "commitSha", "lastRunGitSha", "commit", "commits", "sha"), TextKind.FIXED),
    **dict.fromkeys(
        (
            "nameDigest",
            "stepsDigest",
            "rootDigest",
            "coverageDigest",
            "digest",
            "digests",
            "otherDigests",
            "lastRunCode",
            "firstReleaseKey",
            "scenarioIds",
        ),
        TextKind.FIXED,
    ),
    **dict.fromkeys(
        ("sourceFile", "file", "uncommitted", "projectRoot", "coveredSourceFiles", "incompleteSourceFiles"),
        TextKind.PATH,
    ),
    **dict.fromkeys(("scenario", "title", "titlePath", "suitePath", "suite", "externalId", "tags"), TextKind.TITLE),
    **dict.fromkeys(
        ("message", "stack", "errorMessage", "errorStack", "rootCause", "skipReason", "runnerOutput"), TextKind.ERROR
    ),
}
_EXECUTION_KEYS = ("calledFunctions", "passingCallers", "packages")
_USER_DATA_KEYS = frozenset(("value", "data", "meta", "attributes", "recording", "machine", "expected", "actual"))
"""The values of these keys are user data, whose own keys have no meaning in the format."""
_MEDIA_KINDS = ("screenshot", "video", "html")

_COLOUR_CODE = (
    r"(?:\x1b\[|\x9b|#x1B\[|␛\[)[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|\x1b\([A-B]"
)
_CONTROL_CHARACTER_PATTERNS = (r"\\u00[01]|\\[bf]|[\x7f-\x9f\uFFFE\uFFFF␛]|#x1B\[",)
_BATCH_SIZE = 16


@cache
def _create_prefilter(literals: tuple[str, ...]) -> Callable[[bytes], bool]:
    """Return a fast predicate for JSON that may need sanitizing, so that clean data is never traversed in Python."""
    escaped = map(secrets.escape_as_json_pattern, literals)
    return secrets.create_detector(
        *secrets.PREFILTER_PATTERNS, *paths.PREFILTER_PATTERNS, *_CONTROL_CHARACTER_PATTERNS, *escaped
    )


@cache
def compile_mask_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise SitegenError(f'The mask pattern "{pattern}" is not a valid regular expression: {error}.') from None


class Sanitizer:
    def __init__(self, root: str = "", patterns: Sequence[str] = (), values: Sequence[str] = ()) -> None:
        """`values` are known secrets, which are masked wherever they occur."""
        self._values, self._patterns = get_encoded_forms(values), list(map(compile_mask_pattern, patterns))
        self._fragment_masker = FragmentMasker([*values, *encode_base64_variants(values)])
        self._masker, self._relativizer = secrets.SecretMasker(), paths.PathRelativizer(root)
        roots = {self._relativizer.root, self._relativizer.root.replace("\\", "/")} - {""}
        self._rewrite_paths_cached = lru_cache(maxsize=4096)(self._rewrite_paths)
        self._may_need_sanitizing = _create_prefilter((*self._values, *self._fragment_masker.anchors, *sorted(roots)))

    @property
    def masked_count(self) -> int:
        return self._masker.masked_count

    def sanitize_document[T](self, value: T) -> T:
        """Sanitize a document in one of sitegen's formats, in place."""
        sanitized: T = self._sanitize_value(value, TextKind.DOC, is_user_data=False)
        return sanitized

    @contextmanager
    def record_secrets(self, occurrence_masker: SecretOccurrenceMasker) -> Iterator[None]:
        """Within this context, add each value that is masked for its key or header to `occurrence_masker`."""
        outer_masker, self._masker.occurrence_masker, initial_count = (
            self._masker.occurrence_masker,
            occurrence_masker,
            occurrence_masker.masked_count,
        )
        try:
            yield
        finally:
            self._masker.occurrence_masker = outer_masker
            if outer_masker is not occurrence_masker:  # Otherwise the outer block counts them.
                self._masker.masked_count += occurrence_masker.masked_count - initial_count

    def sanitize_case(self, case: dict[str, Any]) -> SecretOccurrenceMasker:
        """Sanitize `case` in place, including repeats of its secrets. Return the masker for its attachments."""
        with self.record_secrets(occurrence_masker := SecretOccurrenceMasker()):
            for value in find_secret_parameters(case):
                occurrence_masker.add_secret(
                    value, is_plain_word=not (secrets.is_random_looking(value) or (len(value) > 5 and value.isdigit()))
                )
            self._masker.masked_count += mask_secret_parameters(case)
            self.sanitize_document(case)
            if occurrence_masker:
                occurrence_masker.mask_output_fields(case)
        return occurrence_masker

    def sanitize_user_data[T](self, value: T) -> T:
        """Sanitize a document with arbitrary keys, in place."""
        sanitized: T = self._sanitize_value(value, TextKind.DOC, is_user_data=True)
        return sanitized

    def sanitize_output(self, text: str) -> str:
        """Sanitize a log or another text file."""
        return self.sanitize_text(text, TextKind.ERROR)

    def is_clean(self, value: object) -> bool:
        if self._patterns:
            return False
        try:
            return not self._may_need_sanitizing(to_json(value))
        except ValueError:  # A lone surrogate.
            return False

    def is_clean_json(self, content: bytes) -> bool:
        return not (self._patterns or self._may_need_sanitizing(content))

    def sanitize_text(self, text: str, kind: TextKind) -> str:
        if self.is_clean(text):
            return text
        text = make_printable(re.sub(_COLOUR_CODE, "", text))
        if kind is TextKind.FIXED:
            return text
        if kind is TextKind.PATH:
            return self._masker.mask_tokens(text)
        # Paths never span lines, and tracebacks repeat lines, so the result is cached for each line.
        text = "\n".join(
            self._rewrite_paths_cached(line, kind) if "/" in line or "\\" in line else line for line in text.split("\n")
        )
        text = self._masker.mask_values(text, self._values)
        text = self._masker.mask_secrets(text, is_title=kind is TextKind.TITLE)
        text, fragment_count = self._fragment_masker.mask_fragments(text)
        self._masker.masked_count += fragment_count
        return self._masker.mask_matches(text, self._patterns)

    def _rewrite_paths(self, line: str, kind: TextKind) -> str:
        for pattern, replacement in self._get_path_rules(kind):
            line = pattern.sub(replacement, line)
        return line

    def _get_path_rules(self, kind: TextKind) -> list[paths.RewriteRule]:
        if kind is TextKind.TITLE:
            return self._relativizer.title_rules
        return self._relativizer.error_rules if kind is TextKind.ERROR else self._relativizer.doc_rules

    def mask_labelled_value(self, label: object, value: Any) -> Any:
        """Return `value`, masked if `label` identifies it as a secret."""
        if not isinstance(label, str) or isinstance(value, bool):
            return value
        if isinstance(value, list):
            return [item if isinstance(item, list) else self.mask_labelled_value(label, item) for item in value]
        if isinstance(value, str) and secrets.is_header_key(label):
            return self._masker.mask_secrets(f"{label}: {value}", is_title=False).removeprefix(f"{label}: ")
        # A small number is a count or a length, regardless of `label`.
        may_be_secret = isinstance(value, str) or (isinstance(value, int) and value > 999)
        if may_be_secret and secrets.is_secret_value(label, str(value)):
            self._masker.masked_count += 1
            self._masker.record_secret(str(value))
            return MASK
        return value

    def _sanitize_value(self, value: Any, kind: TextKind, *, is_user_data: bool) -> Any:
        if isinstance(value, str):
            return self.sanitize_text(value, kind)
        if isinstance(value, list):
            self._sanitize_list(value, kind, is_user_data)
        elif isinstance(value, dict) and not self.is_clean(value):
            self._mask_labelled_fields(value, is_user_data)
            sanitized = {
                self.sanitize_text(key, TextKind.TITLE) if is_user_data else key: self._sanitize_field(
                    value, key, is_user_data
                )
                for key in value
            }
            value.clear()
            value.update(sanitized)
        return value

    def _sanitize_list(self, items: list[Any], kind: TextKind, is_user_data: bool) -> None:
        is_pair = len(items) == 2 and isinstance(items[1], str) and kind is TextKind.DOC
        if is_pair and (secrets.is_random_looking(items[1]) or secrets.is_header_key(str(items[0]))):
            items[1] = self.mask_labelled_value(items[0], items[1])
        # Checking in batches is fast, bounds memory use, and skips most clean items.
        for start in range(0, len(items), _BATCH_SIZE):
            batch = items[start : start + _BATCH_SIZE]
            if not self.is_clean(batch):
                items[start : start + _BATCH_SIZE] = [
                    self._sanitize_value(item, kind, is_user_data=is_user_data) for item in batch
                ]

    def _mask_labelled_fields(self, parent: dict[str, Any], is_user_data: bool) -> None:
        label = parent.get("label") or parent.get("name") or parent.get("key")
        if "value" in parent:
            parent["value"] = self.mask_labelled_value(label, parent["value"])
        if is_user_data:
            parent.update({key: self.mask_labelled_value(key, value) for key, value in parent.items()})
        elif parent.get("kind") == "code" and "\n" not in parent["content"].strip():
            parent["content"] = self.mask_labelled_value(label, parent["content"])
        elif parent.get("kind") == "table":
            for row in parent["rows"]:
                row[: len(parent["columns"])] = map(
                    self.mask_labelled_value, parent["columns"], list(row), strict=False
                )
                if len(row) == 2:
                    row[1] = self.mask_labelled_value(row[0], row[1])

    def _sanitize_field(self, parent: dict[str, Any], key: str, is_user_data: bool) -> Any:
        value, kind = parent[key], _KIND_BY_KEY.get(key, TextKind.DOC)
        if is_user_data:
            return self._sanitize_value(value, kind if kind is TextKind.ERROR else TextKind.DOC, is_user_data=True)
        if isinstance(value, str) and ("mediaType" in parent or parent.get("kind") in _MEDIA_KINDS):
            is_path = key in ("path", "poster")
            if key == "body" or (is_path and value.startswith("data:")):
                # Encoded bytes, which `AssetResolver` sanitizes after decoding.
                return value if value.isascii() else value.encode(errors="replace").decode()
            if is_path and "://" not in value:
                kind = TextKind.PATH  # `AssetResolver` needs the full path, and rewrites it later.
        if key == "text" and "keyword" in parent:
            kind = TextKind.TITLE
        if key in ("fingerprint", "fileFingerprints", "sourceDigests", "supportFingerprints", *_EXECUTION_KEYS):
            return value
        if key == "covers":
            return [
                self.sanitize_text(paths.strip_root(path, self._relativizer.root or ".") or path, TextKind.PATH)
                for path in value or ()
            ]
        return self._sanitize_value(value, kind, is_user_data=key in _USER_DATA_KEYS or kind is TextKind.ERROR)
