"""The files of the docs directory that the config excludes, or publishes without a link."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from sitegen.config.file import Config
from sitegen.support.errors import SitegenError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@cache
def _compile_patterns(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)


def _matches_patterns(source: str, patterns: Sequence[str], config: Config) -> bool:
    try:
        return bool(patterns) and _compile_patterns(tuple(patterns)).match_file(source)
    except ValueError as error:
        raise SitegenError(f"{config.file}: a pattern is not in the syntax of .gitignore: {error}.") from None


def is_always_published(source: str, config: Config) -> bool:
    """A hidden file needs a pattern that names a hidden path."""
    patterns = [item for item in config.published if "/." not in f"/{source}" or "/." in f"/{item}"]
    return _matches_patterns(source, patterns, config) and not is_unpublished(source, config)


def is_unpublished(source: str, config: Config) -> bool:
    """`source` is relative to the docs directory."""
    return _matches_patterns(source, config.unpublished, config)
