"""Which of a file's changed lines ran, and under which tests."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal

from sitegen.model.coverage import FileCoverage, Function
from sitegen.model.diff import FileDiff
from sitegen.model.run import Run, Scenario
from sitegen.queries.review.findings import list_new_markers
from sitegen.readers.project.source_code import SourceCode, remove_comment
from sitegen.support.lists import group_by

LineStatus = Literal["verified", "unverified", "missed"]
"""An unverified line ran, but no passing test is known to have run it."""
_EXCLUSION_MARKER = re.compile(
    r"(?i)pragma:? *no *cover|\b(?:v8|c8|istanbul|node:coverage) (?:ignore|disable)|LCOV_EXCL"
)


@dataclass
class LineResult:
    status: LineStatus
    scenarios: list[Scenario] = field(default_factory=list)
    """Those that ran the line, where known. Lines that the same tests ran share this list."""


@dataclass
class LineReview:
    results: dict[int, LineResult]
    """By the number of each changed executable line. A statement has the number of its first line."""
    uncalled_functions: list[Function]
    other_executable_lines: list[int]
    """The unchanged ones, in order."""
    exclusion_lines: list[int]
    """The added comments that exclude code from coverage."""
    has_removals: bool

    def list_lines(self, *statuses: LineStatus) -> list[int]:
        return sorted(line for line, result in self.results.items() if result.status in statuses)

    def list_ranges(self, status: LineStatus) -> list[tuple[int, int]]:
        """Return the first and last line of each run of `status`. A line that is not executable does not end one."""
        ranges: list[tuple[int, int]] = []
        previous_key = None
        for line in sorted(self.results):
            key = self.results[line].status, bisect_left(self.other_executable_lines, line)
            if key[0] == status:
                ranges.append((ranges.pop()[0] if key == previous_key else line, line))
            previous_key = key
        return ranges


class LineJudge:
    def __init__(self, run: Run, *, has_new_skips: bool = False) -> None:
        """A test that the change skips or expects to fail may have run lines before it stopped."""
        self._run, self._has_new_skips = run, has_new_skips
        self.judge_executed_line = cache(self._judge_executed_line)

    @cached_property
    def has_open_failures(self) -> bool:
        return self._has_new_skips or any(
            scenario.status == "failed" and not scenario.known_issue for scenario in self._run.scenarios
        )

    @cached_property
    def _scenarios_by_test_id(self) -> dict[str, list[Scenario]]:
        def get_test_id(scenario: Scenario) -> str:
            return scenario.external_id or "::".join((scenario.source_file, *scenario.suite_path, scenario.title))

        return group_by(self._run.scenarios, get_test_id)

    def _judge_executed_line(self, test_ids: frozenset[str]) -> LineResult:
        groups = [self._scenarios_by_test_id.get(test_id, []) for test_id in sorted(test_ids - {""})]
        scenarios = [scenario for group in groups for scenario in group]
        is_verified = (
            "" in test_ids  # It runs on import.
            # Scenarios share an id if they differ only in a masked parameter.
            or any(
                all(item.status == "passed" and not item.asserted_nothing for item in group)
                for group in groups
                if group
            )
            or (not (groups and all(groups)) and not self.has_open_failures)
        )
        return LineResult("verified" if is_verified else "unverified", scenarios)


def list_changed_code(diff: FileDiff, source: SourceCode) -> tuple[set[int], set[int]]:
    """Return the added lines that change code, and the lines before which code was removed."""
    added_lines: set[int] = set()
    removal_lines: set[int] = set()
    for hunk in diff.hunks:
        added = [line for line in hunk if line.sign == "+" and line.number not in source.non_code_lines]
        removed = [line for line in hunk if line.sign == "-" and remove_comment(line.text, diff.path)]
        new_code, old_code = ([remove_comment(line.text, diff.path) for line in lines] for lines in (added, removed))
        if new_code != old_code or [line.text for line in added] == [line.text for line in removed] != []:
            added_lines.update(line.number for line in added)
            replaced_lines = {line.number for line in hunk if line.sign == "+"}
            removal_lines.update(
                line.number
                for line in removed
                # Text that was replaced by a comment, or that stood between comments, is part of a docstring.
                if line.number not in replaced_lines and not {line.number - 1, line.number} <= source.non_code_lines
            )
    return added_lines, removal_lines


def _iter_functions(coverage: FileCoverage, source: SourceCode, executable_lines: list[int]) -> Iterator[Function]:
    for name, first_line, body_line, last_line in source.function_ranges:
        body = executable_lines[bisect_left(executable_lines, body_line) : bisect_right(executable_lines, last_line)]
        if body and body_line == first_line and (tests := coverage.tests_by_line.get(first_line)):
            yield Function(name, first_line, last_line, tests != {""})  # Defining it also runs this line.
        elif body:
            yield Function(name, first_line, last_line, not coverage.executed_lines.isdisjoint(body))
    executed_lines = sorted(coverage.executed_lines)
    for function in () if source.function_ranges else coverage.functions:
        if function.last_line is None:
            # None of an uncalled function's lines ran, so it ends before the next line that did.
            index = bisect_right(executed_lines, function.first_line)
            end = executed_lines[index] if index < len(executed_lines) else len(source.lines) + 1
            previous_lines = executable_lines[: bisect_left(executable_lines, end)][-1:]
            function = function._replace(last_line=max([function.first_line, *previous_lines]))
        is_anonymous = function.name.startswith(("(anonymous", "lambda$")) or not function.name
        if is_anonymous and 0 < function.first_line <= len(source.lines):
            name_match = re.search(
                r"(\w+)(?::[^=]*)? *[=:] *(?:async )?[(\w]", source.lines[function.first_line - 1][:200]
            )
            function = function._replace(
                name=name_match[1] if name_match else f"the function at line {function.first_line}"
            )
        yield function


def _find_statement_lines(changed_lines: Iterable[int], coverage: FileCoverage, source: SourceCode) -> set[int]:
    """Return the executable line of each of `changed_lines`: itself, or the first of its innermost statement."""
    other_lines = sorted(line for line in changed_lines if line not in coverage.executable_lines)
    first_lines: dict[int, int] = {}
    for first_line, last_line in sorted(coverage.statement_ranges + source.statement_ranges):
        inner_lines = other_lines[bisect_right(other_lines, first_line) : bisect_right(other_lines, last_line)]
        first_lines |= dict.fromkeys(inner_lines, first_line)
    return coverage.executable_lines.intersection(first_lines.get(line, line) for line in changed_lines)


def review_lines(diff: FileDiff, source: SourceCode, coverage: FileCoverage, judge: LineJudge) -> LineReview:
    added_lines, removal_lines = list_changed_code(diff, source)
    executable_lines = sorted(coverage.executable_lines - source.non_code_lines)
    # A closing bracket is within a block, but changes nothing by itself.
    code_lines = {line for line in added_lines if source.lines[line - 1].strip(" \t{}()[];,")}
    results = {
        line: judge.judge_executed_line(coverage.tests_by_line.get(line, frozenset()))
        if line in coverage.executed_lines
        else LineResult("missed")
        for line in _find_statement_lines(code_lines, coverage, source)
    }
    # A removal is at a half line, between two lines.
    positions = sorted([*code_lines, *(line - 0.5 for line in removal_lines)])
    uncalled_functions = [
        function
        for function in _iter_functions(coverage, source, executable_lines)
        if not function.was_called
        and bisect_left(positions, function.first_line) < bisect_right(positions, function.last_line or 0)
    ]
    uncalled_functions.sort(key=lambda function: function.first_line)
    for function in uncalled_functions:
        if function.first_line == function.last_line and function.first_line in results:
            results[function.first_line] = LineResult("missed")
    other_lines = [line for line in executable_lines if line not in results and line not in added_lines]
    exclusion_lines = list_new_markers(diff, _EXCLUSION_MARKER)
    return LineReview(results, uncalled_functions, other_lines, exclusion_lines, bool(removal_lines))
