"""Which lines of a source file ran."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Function(NamedTuple):
    name: str
    first_line: int
    last_line: int | None
    """None if the format does not record it."""
    was_called: bool


@dataclass
class FileCoverage:
    executed_lines: set[int] = field(default_factory=set)
    executable_lines: set[int] = field(default_factory=set)
    functions: list[Function] = field(default_factory=list)
    statement_ranges: list[tuple[int, int]] = field(default_factory=list)
    """The first and last line of each statement that spans several. Only the first is in `executable_lines`."""
    tests_by_line: dict[int, frozenset[str]] = field(default_factory=dict)
    """The runner's ids of the tests that ran a line, where known. "" stands for code outside any test."""

    def add_line(self, line: int, *, was_executed: bool) -> None:
        self.executable_lines.add(line)
        if was_executed:
            self.executed_lines.add(line)

    def merge(self, other: FileCoverage) -> None:
        """Add `other`, which another shard or process measured."""
        for line, tests in other.tests_by_line.items():
            self.tests_by_line[line] = self.tests_by_line.get(line, frozenset()) | tests
        self.executed_lines |= other.executed_lines
        self.executable_lines |= other.executable_lines
        self.statement_ranges = list(dict.fromkeys(self.statement_ranges + other.statement_ranges))
        functions: dict[tuple[str, int], Function] = {}
        for function in sorted(self.functions + other.functions, key=lambda function: function.was_called):
            functions[function.name, function.first_line] = function
        self.functions = list(functions.values())
