"""The page of `review`. It is the only output that shows source code."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from sitegen.formats.markdown import format_provenance
from sitegen.formats.options import Options
from sitegen.model.diff import DiffLine, FileDiff
from sitegen.model.ids import compute_digest
from sitegen.model.run import Scenario
from sitegen.queries.review.files import ChangedFile
from sitegen.queries.review.lines import LineResult
from sitegen.queries.review.result import Review
from sitegen.queries.verdict import LEVEL_CSS_CLASSES
from sitegen.render.standalone import render_static_page
from sitegen.support.text import MASK, truncate_text

MAX_FILE_LINE_COUNT, MAX_PAGE_LINE_COUNT, MAX_LINE_LENGTH = 400, 5000, 300
_LABELS = {"verified": "ran", "unverified": "not verified", "missed": "never ran"}


class DiffRow(NamedTuple):
    line: DiffLine
    css_class: str
    label: str
    scenarios: list[Scenario]
    """Set on the last of consecutive lines that the same tests ran."""


class DiffView(NamedTuple):
    hunks: list[list[DiffRow]]
    omitted_line_count: int


def _mask_hunk(hunk: list[DiffLine], sanitize_text: Callable[[str], str]) -> list[DiffLine]:
    texts = sanitize_text("\n".join(line.text for line in hunk)).split("\n")
    if len(texts) != len(hunk):  # A private key spans lines, so hide all from its first line on.
        first_index = next(index for index, line in enumerate(hunk) if texts[index : index + 1] != [line.text])
        texts = texts[:first_index] + [MASK] * (len(hunk) - first_index)
    return [line._replace(text=truncate_text(text, MAX_LINE_LENGTH)) for line, text in zip(hunk, texts, strict=True)]


def _create_rows(hunk: list[DiffLine], results: dict[int, LineResult]) -> list[DiffRow]:
    line_results = [None if line.sign == "-" else results.get(line.number) for line in hunk]
    indexes = [index for index, result in enumerate(line_results) if result]
    last_indexes = {list(group)[-1] for _, group in groupby(indexes, lambda index: id(line_results[index]))}
    return [
        DiffRow(line, result.status, _LABELS[result.status], result.scenarios if index in last_indexes else [])
        if result
        else DiffRow(line, {"+": "added", "-": "removed"}.get(line.sign, ""), "", [])
        for index, (line, result) in enumerate(zip(hunk, line_results, strict=True))
    ]


class _DiffRenderer:
    def __init__(self, sanitize_text: Callable[[str], str]) -> None:
        self._sanitize_text, self._remaining_count = sanitize_text, MAX_PAGE_LINE_COUNT

    def create_view(self, diff: FileDiff, file: ChangedFile | None = None) -> DiffView:
        """Within the limits, hunks with a line that is not verified take precedence."""
        results = file.lines.results if file and file.lines else {}
        flagged_lines = {line for line, result in results.items() if result.status != "verified"}
        budget = min(MAX_FILE_LINE_COUNT, self._remaining_count)
        hunks: dict[int, list[DiffLine]] = {}
        for index, hunk in sorted(
            enumerate(diff.hunks), key=lambda item: flagged_lines.isdisjoint(line.number for line in item[1])
        ):
            if budget > 0:
                first_flagged = next((offset for offset, line in enumerate(hunk) if line.number in flagged_lines), 0)
                start = max(0, min(first_flagged - 10, len(hunk) - budget))
                hunks[index] = _mask_hunk(hunk[: start + budget], self._sanitize_text)[start:]
                budget -= len(hunks[index])
        shown_count = sum(map(len, hunks.values()))
        self._remaining_count -= shown_count
        rows = [_create_rows(hunks[index], results) for index in sorted(hunks)]
        return DiffView(rows, sum(map(len, diff.hunks)) - shown_count)


def render_review_page(review: Review, options: Options, sanitize_text: Callable[[str], str]) -> str:
    shown_paths = {file.path for file in review.files} | {diff.path for diff in review.test_diffs}
    return render_static_page(
        "review.html",
        options,
        styles=("review.css",),
        review=review,
        seal=LEVEL_CSS_CLASSES[review.level],
        ran=format_provenance(review.run),
        create_diff_view=_DiffRenderer(sanitize_text).create_view,
        get_anchor=lambda path: f"file-{compute_digest(path)}" if path in shown_paths else "",
    )
