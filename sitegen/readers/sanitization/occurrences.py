"""Masks other occurrences of a secret that was identified by its key, as in `assert 'hunter2' == …`."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from sitegen.support.text import MASK

MAX_SECRET_LENGTH, MAX_SECRETS_PER_WORD = 4000, 100
# An escape such as \n or %3D is not part of the following word.
_WORD = re.compile(r"\\[nrt]|%[0-9A-F]{2}|([^\W_]+)")
# pytest truncates a long value to its prefix and suffix.
AFFIX_LENGTH = 6
_TRUNCATED_VALUE = re.compile(
    rf"""(?<![^\s'"])[^\s'"]{{{AFFIX_LENGTH},200}}?(?=\.\.\.|…)|(?:(?<=\.\.\.)|(?<=…))[^\s'"]{{{AFFIX_LENGTH},200}}"""
)
_OUTPUT_KEYS = frozenset(
    ("error", "errorMessage", "errorStack", "expected", "actual", "reported", "attempts", "runnerOutput", "skipReason")
) | {"docs", "docEntries", "otelSpans", "otelLogs", "displayTitle", "actions", "browser"}
_STRUCTURAL_KEYS = ("kind", "phase", "status", "path", "poster", "file")


class _Secret(NamedTuple):
    text: str
    word_offset: int
    """The offset of the longest word in `text`."""
    is_plain_word: bool

    def matches_at(self, text: str, start: int) -> bool:
        if not text.startswith(self.text, start):
            return False
        before, after = text[max(0, start - 2) : start], text[start + len(self.text) : start + len(self.text) + 2]
        if not self.is_plain_word:
            return not after[:1].isalnum()
        is_quoted = before.endswith(("'", '"')) and after.lstrip("\\").startswith(before[-1])
        return is_quoted or (before == ": " and after[:1] in ("", "\n"))


class SecretOccurrenceMasker:
    """Masks the secrets of one scenario. There may be thousands, so they are indexed by their longest word."""

    def __init__(self) -> None:
        self.masked_count = 0
        self._secrets_by_word: dict[str, list[_Secret]] = {}
        self._affixes: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._secrets_by_word)

    def add_secret(self, text: str, *, is_plain_word: bool = False) -> None:
        """Add a secret. A plain word is masked only where it is quoted or ends a line as a value."""
        words = [match for match in _WORD.finditer(text[:MAX_SECRET_LENGTH]) if match[1]]
        if not words or MASK in text:
            return
        longest_word = max(words, key=lambda match: len(match[1]))
        secret, bucket = (
            _Secret(text, longest_word.start(), is_plain_word),
            self._secrets_by_word.setdefault(longest_word[1], []),
        )
        if secret not in bucket and len(bucket) < MAX_SECRETS_PER_WORD:
            bucket.append(secret)
            bucket.sort(key=lambda other: -len(other.text))  # One secret may contain another.
        if not is_plain_word:
            self._affixes |= {text[:AFFIX_LENGTH], text[-AFFIX_LENGTH:]}

    def list_required_literals(self) -> set[str]:
        """Return strings of which a text must contain one, if anything in it is to be masked."""
        # An affix differs between text and JSON if it has an escaped character, so only its plain start is used.
        return {*self._secrets_by_word, *(re.split(r'[\\"\x00-\x1f]', affix)[0] for affix in self._affixes)}

    def _find_spans(self, text: str) -> Iterator[tuple[int, int]]:
        if self._secrets_by_word.keys().isdisjoint(_WORD.findall(text)):
            return
        for word in _WORD.finditer(text):
            for secret in self._secrets_by_word.get(word[1], ()):
                if (start := word.start() - secret.word_offset) >= 0 and secret.matches_at(text, start):
                    yield start, start + len(secret.text)
                    break

    def _mask_text(self, text: str) -> str:
        segments: list[str] = []
        offset = 0
        for start, end in self._find_spans(text):
            if end > offset:
                segments += (text[offset:start], MASK)
                offset = end
                self.masked_count += 1
        text = "".join(segments) + text[offset:]
        return _TRUNCATED_VALUE.sub(self._mask_truncated_secret, text) if "..." in text or "…" in text else text

    def _mask_truncated_secret(self, match: re.Match[str]) -> str:
        if self._affixes.isdisjoint((match[0][:AFFIX_LENGTH], match[0][-AFFIX_LENGTH:])):
            return match[0]
        self.masked_count += 1
        return MASK

    def mask_value[T](self, value: T, excluded_keys: Collection[str] = ()) -> T:
        """Return a masked copy of the text or data in `value`, except for the values of `excluded_keys`."""

        def mask_item(item: Any) -> Any:
            if isinstance(item, dict):
                return {key: child if key in excluded_keys else mask_item(child) for key, child in item.items()}
            if isinstance(item, list):
                return list(map(mask_item, item))
            return self._mask_text(item) if isinstance(item, str) else item

        result: T = mask_item(value) if self else value
        return result

    def mask_output_fields(self, node: object) -> None:
        """Mask a case's errors and docs in place. Keep its title and steps, so that a failure does not rename it."""
        if isinstance(node, list):
            for item in node:
                self.mask_output_fields(item)
        elif isinstance(node, dict):
            for key, item in node.items():
                if key in _OUTPUT_KEYS:
                    node[key] = self.mask_value(item, _STRUCTURAL_KEYS)
                else:
                    self.mask_output_fields(item)
