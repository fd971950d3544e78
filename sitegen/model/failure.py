"""The parsed cause and location of a test failure, shared by all outputs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sitegen.model.browser import BrowserEvidence
from sitegen.support.text import collapse_whitespace, truncate_text

NO_MESSAGE = "Failed with no error message"
ASSERTION_TYPES = frozenset(
    ("AssertionError", "AssertionFailedError", "ComparisonFailure", "AssertionException", "AssertFailedException")
)
MAX_HEADLINE_LENGTH = 240


class Frame(NamedTuple):
    file: str
    line: int
    function: str = ""
    library: bool = False

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass
class Failure:
    type: str = ""
    message: str = ""
    """The runner's message without stack frames, source listings, hints, and the fields below."""
    expected: str | None = None
    actual: str | None = None
    subject: str = ""
    """What the test waited for or inspected, such as a locator."""
    root_cause: str = ""
    """The first error of an exception chain."""
    frames: list[Frame] = field(default_factory=list)
    """Innermost first. The root cause's frames come before the others."""
    code: dict[int, str] = field(default_factory=dict)
    """The source lines around `project_frame` by line number, if the runner reported them."""
    failed_within: str = ""
    """The nested step, subtest or phase that failed."""
    output: str = ""
    """The tail of the runner's output, for a run that failed outside its tests."""
    browser: BrowserEvidence | None = None
    other_failures: list[Failure] = field(default_factory=list)
    """Additional failures in the same test: soft assertions, subtests or a teardown."""

    @property
    def project_frames(self) -> list[Frame]:
        return list(dict.fromkeys(frame for frame in self.frames if not frame.library))

    @property
    def project_frame(self) -> Frame | None:
        """The innermost frame in the project's own code."""
        return next((frame for frame in self.frames if not frame.library), None)

    @property
    def locations(self) -> list[str]:
        other_frames = (failure.project_frame for failure in self.other_failures[:5] if failure.project_frame)
        return list(dict.fromkeys(frame.location for frame in (*self.project_frames[:5], *other_frames)))

    @property
    def failing_line(self) -> str:
        return self.code.get(self.project_frame.line, "").strip() if self.project_frame else ""

    def _split_message(self) -> tuple[str, str]:
        first_line, _, remainder = self.message.partition("\n")
        if first_line.endswith(":") and len(remainder) < (120 if "\n" in remainder.strip() else MAX_HEADLINE_LENGTH):
            return collapse_whitespace(self.message), ""
        return first_line, remainder.strip("\n")

    @property
    def headline(self) -> str:
        first_line = self._split_message()[0]
        omits_type = self.type in ("Error", *ASSERTION_TYPES) and first_line
        line = first_line if omits_type else ": ".join(filter(None, (self.type, first_line)))
        return truncate_text(line, MAX_HEADLINE_LENGTH) or NO_MESSAGE

    @property
    def details(self) -> str:
        """The part of `message` that `headline` does not include."""
        first_line, remainder = self._split_message()
        return self.message if len(first_line) + len(self.type) > MAX_HEADLINE_LENGTH - 2 else remainder

    @property
    def values(self) -> tuple[str, str] | None:
        if self.expected is None and self.actual is None:
            return None
        return self.expected or "", self.actual or ""

    @property
    def reason(self) -> str:
        """A self-contained line: the headline with the root cause, the subject and the compared values."""
        line = f"{self.headline} (caused by {self.root_cause})" if self.root_cause else self.headline
        if self.subject and self.subject not in line:
            line += f" [{self.subject}]"
        if self.values and self.expected != self.actual and len("".join(self.values)) < 120:
            expected, actual = map(collapse_whitespace, self.values)
            line += "" if expected in line and actual in line else f" (expected {expected}, got {actual})"
        return truncate_text(line, 400)
