"""The type of a coverage reader, and the error that all of them raise."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sitegen.model.coverage import FileCoverage
from sitegen.support.errors import SitegenError


class MeasuredFile(NamedTuple):
    paths: Sequence[str]
    """The paths that the file may have, most specific first."""
    read_coverage: Callable[[], FileCoverage]
    """Deferred, since a review needs only the changed files."""


type MeasuredFiles = Iterable[MeasuredFile]


def create_malformed_error(file_name: str, line_number: int | None, problem: str) -> SitegenError:
    location = f"{file_name}:{line_number}" if line_number else file_name
    return SitegenError(f"{location}: {problem}. Write the coverage again.")
