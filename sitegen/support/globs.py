"""Path globs, for covers and filters. Matching never backtracks, so no pattern can hang it."""

import re
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

MAX_ALTERNATIVE_COUNT = 256
_WILDCARD = re.compile(r"[*?]|\[[^\]]*\]?")
MAX_LITERAL_LENGTH = 24
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")


@lru_cache(maxsize=65_536)
def split_path(path: str) -> tuple[str, ...]:
    return tuple(segment for segment in path.replace("\\", "/").split("/") if segment not in ("", "."))


@lru_cache(maxsize=65_536)
def _expand_braces(pattern: str) -> list[tuple[str, ...]]:
    alternatives, pending = [], [pattern]
    for _ in range(MAX_ALTERNATIVE_COUNT):
        if not pending:
            break
        current_pattern = pending.pop()
        if match := _BRACES.search(current_pattern):
            pending += [
                current_pattern[: match.start()] + alternative + current_pattern[match.end() :]
                for alternative in match[1].split(",")
            ]
        else:
            alternatives.append(split_path(current_pattern))
    return alternatives


def _match_prefix_lengths(pattern: tuple[str, ...], path: tuple[str, ...]) -> set[int]:
    """Return the length, in segments, of each prefix of `path` that `pattern` matches."""
    prefix_lengths = {0}
    for segment in pattern:
        if segment == "**":
            prefix_lengths = set(range(min(prefix_lengths), len(path) + 1))
        else:
            # Equality comes first, because route files such as [id].tsx look like character classes.
            prefix_lengths = {
                index + 1
                for index in prefix_lengths
                if index < len(path) and (path[index] == segment or fnmatchcase(path[index], segment))
            }
        if not prefix_lengths:
            break
    return prefix_lengths


def matches_glob(pattern: str, path: str) -> bool:
    """Return True if `pattern` matches `path`, or matches a parent directory and its last segment has no `*`."""
    path_segments = split_path(path)
    for alternative in _expand_braces(pattern):
        prefix_lengths = _match_prefix_lengths(alternative, path_segments) if alternative else set()
        if len(path_segments) in prefix_lengths or (prefix_lengths and "*" not in alternative[-1]):
            return True
    return False


def _extract_literals(pattern_segments: tuple[str, ...]) -> list[str]:
    """Return literal substrings of `pattern_segments`, which every matching path must contain."""
    literals = (literal for segment in pattern_segments for literal in _WILDCARD.split(segment) if literal)
    return [
        substring for literal in literals for substring in (literal[:MAX_LITERAL_LENGTH], literal[-MAX_LITERAL_LENGTH:])
    ]


class GlobIndex:
    """Indexes patterns by their rarest literal substring, so that a lookup does not test every pattern."""

    def __init__(self, patterns: Iterable[str]) -> None:
        pattern_literals = [
            (pattern, _extract_literals(alternative))
            for pattern in set(patterns)
            for alternative in _expand_braces(pattern)
        ]
        literal_counts = Counter(literal for _, literals in pattern_literals for literal in literals)
        self._patterns_by_literal: dict[str, list[str]] = {}
        for pattern, literals in pattern_literals:
            self._patterns_by_literal.setdefault(min(literals, key=literal_counts.__getitem__, default=""), []).append(
                pattern
            )
        self._literal_lengths = {len(literal) for literal in self._patterns_by_literal}

    def find_matching_patterns(self, path: str) -> set[str]:
        substrings = {
            path[offset : offset + length]
            for length in self._literal_lengths
            for offset in range(len(path) - length + 1)
        }
        candidates = {
            pattern
            for substring in substrings & self._patterns_by_literal.keys()
            for pattern in self._patterns_by_literal[substring]
        }
        return {pattern for pattern in candidates if matches_glob(pattern, path)}
