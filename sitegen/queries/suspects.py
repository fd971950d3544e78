"""Ranks the changes between a last pass and a first failure by the evidence that each broke a group of tests.

A weight is the natural logarithm of how much more likely its evidence makes a change.
"""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from sitegen.model.run import Run, Scenario
from sitegen.queries.cause_keys import get_trigger, is_test_file
from sitegen.queries.failures import get_failure
from sitegen.queries.failures.differences import TOKEN, find_differences
from sitegen.readers.project.commit_range import Hunk
from sitegen.readers.project.file_roles import has_code_suffix
from sitegen.readers.project.repository_paths import RepositoryPaths
from sitegen.support.globs import matches_glob

UNKNOWN_CHANGE_WEIGHT = -2.0
"""For a cause outside the repository and its packages, such as a service or the date."""
PACKAGE_WEIGHT, OTHER_FILE_WEIGHT, OTHER_TEST_WEIGHT, NOT_EXECUTED_WEIGHT = -0.5, -1.0, -2.5, -5.0
INNERMOST_FRAME_WEIGHT, OUTER_FRAME_WEIGHT, CHANGED_TEST_WEIGHT = 2.5, 1.0, 3.0
TOKEN_WEIGHT, NAME_WEIGHT, DECLARED_COVERS_WEIGHT = 2.5, 1.2, 2.0
IMPORT_TIME_WEIGHT = -0.5
NEW_DEFINITION_WEIGHT, UNCOMMITTED_WEIGHT = -2.0, 0.5
_SIMILAR_NAME, _NEW_TEST, _TEST_FILE = "the tests have a similar name", "the test is new", "the test is in it"
_INDIRECT_REASONS = (_SIMILAR_NAME, _NEW_TEST, _TEST_FILE)
"""These order the suspects, but never make one probable."""
_DEFINITION = re.compile(r"(?:export )?(?:async )?(?:def|function|func|class) ")
MAX_SAMPLE_SIZE = 50
_COMMON_TOKEN = re.compile(
    r"(?i)self|this|true|false|none|null|not|and|the|for|has|object|type|name|error|return|str|int|list|def|const"
)


class PackageChange(NamedTuple):
    name: str
    old_version: str | None
    new_version: str | None


type Change = Hunk | PackageChange
type Clue = tuple[float, str]
"""A weight, with a description if it is evidence to show."""


class RankedChange(NamedTuple):
    change: Change
    weight: float
    probability: float
    reasons: list[str]

    @property
    def has_direct_evidence(self) -> bool:
        return any(reason not in _INDIRECT_REASONS for reason in self.reasons)


def get_change_key(change: Change) -> str | PackageChange:
    """Return what a ranking has one entry for: a file or a package."""
    return change.path if isinstance(change, Hunk) else change


def find_package_changes(old: dict[str, str] | None, new: dict[str, str] | None) -> list[PackageChange]:
    if not old or not new:
        return []
    names = sorted({name for name, _ in old.items() ^ new.items()})
    return [PackageChange(name, old.get(name), new.get(name)) for name in names]


def _get_distinctive_tokens(text: str) -> set[str]:
    return {token for token in TOKEN.findall(text) if len(token.strip()) > 2 and not _COMMON_TOKEN.fullmatch(token)}


def _get_name_words(text: str) -> set[str]:
    words = re.findall(r"[A-Z]?[a-z]{3,}", text)
    return {word.lower().removesuffix("s") for word in words} - {"test", "spec", "index", "init", "main", "util"}


@dataclass
class _Evidence:
    """What a sample of a group's failures says about the files involved."""

    sample_size: int
    innermost_lines: dict[str, set[int]] = field(default_factory=dict)
    outer_lines: dict[str, set[int]] = field(default_factory=dict)
    test_ranges: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    library_paths: set[str] = field(default_factory=set)
    error_text: str = ""
    observed_count: int = 0
    call_counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By file and line range. The range "" stands for any part of the file."""
    declared_covers: set[str] = field(default_factory=set)
    token_counts: Counter[str] = field(default_factory=Counter)
    name_counts: Counter[str] = field(default_factory=Counter)


class SuspectRanker:
    def __init__(self, run: Run, changes: Sequence[Change], repository: RepositoryPaths) -> None:
        self._changes, self._repository = changes, repository
        self._get_prefix = cache(lambda directory: directory.relative_to(repository.root).as_posix())
        failures = [scenario for scenario in run.scenarios if scenario.called_functions]
        self._test_count = sum(bool(scenario.covers) for scenario in run.scenarios)
        observed_files = {*(run.passing_callers or ()), *(file for item in failures for file in item.covers)}
        self._observed_suffixes = {posixpath.splitext(file)[1] for file in observed_files}
        self._changed_paths = {change.path for change in changes if isinstance(change, Hunk)}
        self._caller_counts: dict[str, Counter[str]] = {path: Counter() for path in self._changed_paths}
        for scenario in failures:
            for path, line_range in self._iter_calls(scenario):
                self._caller_counts[path][line_range] += 1
        for file, counts in (run.passing_callers or {}).items() if failures else ():
            if (path := self._to_repository_path(file, failures[0])) in self._changed_paths:
                self._caller_counts[path].update(counts | {"": max(counts.values(), default=0)})
        self._find_changed_functions = cache(self._search_changed_functions)
        self._get_changed_tokens = cache(self._compute_changed_tokens)

    def _to_repository_path(self, file: str, scenario: Scenario) -> str:
        prefix = self._get_prefix(self._repository.get_project_directory(scenario))
        return file if prefix == "." else posixpath.normpath(f"{prefix}/{file}")

    def _iter_calls(self, scenario: Scenario) -> Iterator[tuple[str, str]]:
        for file, line_ranges in (scenario.called_functions or {}).items():
            if (path := self._to_repository_path(file, scenario)) in self._changed_paths:
                yield from ((path, line_range) for line_range in ("", *line_ranges))

    def _search_changed_functions(self, hunk: Hunk) -> list[str]:
        """Return the line ranges of the innermost functions that `hunk` overlaps and that any test called."""
        bounds = {
            line_range: (int(match[1]), int(match[2]))
            for line_range in self._caller_counts[hunk.path]
            if (match := re.fullmatch(r"(\d{1,9})-(\d{1,9})", line_range))
        }
        overlapping = [
            key for key, (first, last) in bounds.items() if first <= hunk.last_line and hunk.first_line <= last
        ]
        enclosing = [
            key for key in overlapping if bounds[key][0] < hunk.first_line and hunk.last_line <= bounds[key][1]
        ]
        innermost = max(enclosing, key=lambda key: bounds[key][0], default=None)
        return [key for key in overlapping if key == innermost or key not in enclosing]

    @staticmethod
    def _compute_changed_tokens(hunk: Hunk) -> set[str]:
        removed, added = (
            _get_distinctive_tokens("\n".join(line[:500] for line in lines))
            for lines in (hunk.removed_lines, hunk.added_lines)
        )
        return removed ^ added

    def _collect_evidence(self, scenarios: Sequence[Scenario]) -> _Evidence:
        sample = scenarios[:: -(-len(scenarios) // MAX_SAMPLE_SIZE)]
        evidence = _Evidence(len(sample))
        evidence.error_text = get_failure(scenarios[0]).reason
        for scenario in scenarios:
            evidence.observed_count += scenario.called_functions is not None
            evidence.call_counts.update(self._iter_calls(scenario))
        for scenario in sample:
            failure, test = get_failure(scenario), self._repository.locate_test(scenario)
            if test:
                lines = [frame.line for frame in failure.project_frames if test.path.endswith(frame.file)]
                lines += [test.line] if test.line else []
                evidence.test_ranges.setdefault(test.path, []).append((min(lines, default=0), max(lines, default=0)))
            for index, frame in enumerate(failure.project_frames[:20]):
                path = self._repository.locate_file(frame.file, scenario, frame.function)
                if path and not (test and path == test.path):
                    is_innermost = index == 0 and not is_test_file(scenario, frame.file)
                    lines_by_path = evidence.innermost_lines if is_innermost else evidence.outer_lines
                    lines_by_path.setdefault(path, set()).add(frame.line)
            for page_error in (failure.browser or {}).get("pageErrors", ()) if get_trigger(scenario) else ():
                if path := self._repository.locate_file(page_error.get("file", ""), scenario, ""):
                    evidence.innermost_lines.setdefault(path, set()).add(page_error.get("line", 0))
            # The runner's own frames are outside those of the project, so they are left out.
            evidence.library_paths.update(
                frame.file for frame in takewhile(lambda frame: frame.library, failure.frames)
            )
            evidence.declared_covers.update(
                self._to_repository_path(path, scenario) for path in scenario.declared_covers
            )
            texts = [text for difference in find_differences(failure) for text in difference]
            evidence.token_counts.update(_get_distinctive_tokens(" ".join(texts or [failure.reason])[:2000]))
            test_name = posixpath.basename(scenario.source_file)
            evidence.name_counts.update(_get_name_words(" ".join((test_name, *scenario.suite_path, scenario.title))))
        return evidence

    def _weigh_execution(self, hunk: Hunk, evidence: _Evidence) -> Clue:
        functions = self._find_changed_functions(hunk)
        caller_counts, clues = self._caller_counts[hunk.path], []
        # Code outside the called functions may run on import, which is not attributed to a test.
        missed_weight = NOT_EXECUTED_WEIGHT if functions else IMPORT_TIME_WEIGHT
        for line_range in functions or [""]:
            count = evidence.call_counts[hunk.path, line_range]
            if not count:
                clues.append((missed_weight, ""))
                continue
            share, caller_count = count / evidence.observed_count, caller_counts[line_range]
            exclusivity = math.log(max(self._test_count, caller_count) / caller_count)
            weight = (
                exclusivity * min(2, 1 + math.log(count) / 2) if functions else exclusivity / 2 + IMPORT_TIME_WEIGHT
            )
            subject = f"{'both' if count == 2 else f'all {count:,}'} failing tests execute"
            if count == 1 == evidence.observed_count:
                subject = "the failing test executes"
            elif share < 1:
                subject = f"{count:,} of the {evidence.observed_count:,} failing tests execute"
            target = "the changed function" if functions else "the file"
            text = f"{subject} {target} ({caller_count:,} of {max(self._test_count, caller_count):,} tests do)"
            clues.append((weight * share + missed_weight * (1 - share), text))
        return max(clues)

    def _is_unused_definition(self, hunk: Hunk) -> bool:
        """Return True if `hunk` only adds a top-level definition, which no test is known to call."""
        first_line = next((line for line in hunk.added_lines if line.strip()), "")
        return not hunk.removed_lines and bool(_DEFINITION.match(first_line)) and not self._find_changed_functions(hunk)

    def _iter_hunk_clues(self, hunk: Hunk, evidence: _Evidence, first_scenario: Scenario) -> Iterator[Clue]:
        path = hunk.path
        if path in evidence.test_ranges:
            is_changed = any(
                first <= hunk.last_line + 1 and hunk.first_line <= last + 1
                for first, last in evidence.test_ranges[path]
            )
            if (
                is_changed
                and not hunk.removed_lines
                and any(first >= hunk.first_line for first, _ in evidence.test_ranges[path])
            ):
                yield 0, _NEW_TEST
            else:
                yield (CHANGED_TEST_WEIGHT, "the failing test itself changed") if is_changed else (0, _TEST_FILE)
        elif not has_code_suffix(path):
            yield OTHER_FILE_WEIGHT, ""
        elif is_test_file(first_scenario, f"{posixpath.dirname(path)}/-.py") or re.search(r"[._](test|spec)\.", path):
            yield OTHER_TEST_WEIGHT, ""
        elif self._is_unused_definition(hunk):
            yield NEW_DEFINITION_WEIGHT, ""
        elif evidence.observed_count and posixpath.splitext(path)[1] in self._observed_suffixes:
            yield self._weigh_execution(hunk, evidence)
        if hunk.is_uncommitted:
            yield UNCOMMITTED_WEIGHT, ""
        # An import error names a module, as in "shop.tax" or "./shop/tax.js".
        module_pattern = "[./]".join(map(re.escape, posixpath.splitext(path)[0].split("/")[-2:]))
        if not hunk.first_line and re.search(rf"\b{module_pattern}\b", evidence.error_text):
            yield 2 * INNERMOST_FRAME_WEIGHT, "the error names it"
        is_innermost = path in evidence.innermost_lines
        if lines := evidence.innermost_lines.get(path) or evidence.outer_lines.get(path):
            weight = INNERMOST_FRAME_WEIGHT if is_innermost else OUTER_FRAME_WEIGHT
            if any(hunk.first_line and hunk.first_line - 1 <= line <= hunk.last_line + 1 for line in lines):
                yield 2 * weight, "a changed line is in the stack trace"
            else:
                yield weight, "the error is raised in it" if is_innermost else "it is in the stack trace"
        shared_tokens = [
            token
            for token in self._get_changed_tokens(hunk)
            if evidence.token_counts[token] * 2 >= evidence.sample_size
        ]
        if shared_tokens:
            token = max(shared_tokens, key=lambda token: (len(token), token))
            yield TOKEN_WEIGHT, f"both the failure and the changed lines have `{token[:40]}`"
        if any(matches_glob(pattern, path) for pattern in evidence.declared_covers):
            yield DECLARED_COVERS_WEIGHT, "the tests declare that they cover it"
        stem_words = _get_name_words(posixpath.splitext(posixpath.basename(path))[0])
        match_count = sum(evidence.name_counts[word] * 2 >= evidence.sample_size for word in stem_words)
        prefix = self._get_prefix(self._repository.get_project_directory(first_scenario))
        is_in_project = prefix == "." or path.startswith(f"{prefix}/")
        if match_count and is_in_project and path not in evidence.test_ranges:
            yield NAME_WEIGHT * match_count / len(stem_words), _SIMILAR_NAME

    @staticmethod
    def _iter_package_clues(change: PackageChange, evidence: _Evidence) -> Iterator[Clue]:
        yield PACKAGE_WEIGHT if change.old_version else OTHER_TEST_WEIGHT, ""
        name_pattern = re.compile(rf"(?i)(?:^|/){re.escape(change.name)}(?:/|\.py$)")
        if any(map(name_pattern.search, evidence.library_paths)):
            yield 2 * INNERMOST_FRAME_WEIGHT, "the error is raised in it"
        elif evidence.token_counts[change.name] * 2 >= evidence.sample_size:
            yield TOKEN_WEIGHT, "the error names it"

    def rank_changes(self, scenarios: Sequence[Scenario]) -> list[RankedChange]:
        """Return the most likely change of each file and package, in descending order of probability."""
        evidence = self._collect_evidence(scenarios)
        best: dict[str | PackageChange, tuple[float, Change, list[Clue]]] = {}
        for change in self._changes:
            key = get_change_key(change)
            if isinstance(change, Hunk):
                clues = list(self._iter_hunk_clues(change, evidence, scenarios[0]))
            else:
                clues = list(self._iter_package_clues(change, evidence))
            weight = sum(clue_weight for clue_weight, _ in clues)
            if key not in best or weight > best[key][0]:
                best[key] = weight, change, clues
        total = math.exp(UNKNOWN_CHANGE_WEIGHT) + sum(math.exp(weight) for weight, _, _ in best.values())
        return [
            RankedChange(
                change, weight, math.exp(weight) / total, [text for _, text in sorted(clues, reverse=True) if text]
            )
            for weight, change, clues in sorted(best.values(), key=lambda item: -item[0])
        ]
