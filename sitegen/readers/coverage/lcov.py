"""LCOV tracefiles."""

import re
from functools import partial

from sitegen.model.coverage import FileCoverage, Function
from sitegen.readers.coverage.measured_file import MeasuredFile, MeasuredFiles, create_malformed_error

_COUNT = r"-?\d[\d.e+]{0,30}"
_MALFORMED_LINE = re.compile(rf"\n(?!DA:\d{{1,9}},{_COUNT}(?:,.*)?\n|(?!DA:)[A-Z]{{2,5}}:|end_of_record\n|#|\n|\Z)")
_LINE = re.compile(rf"\nDA:(\d+),({_COUNT})")
# Since lcov 2.2, FNL and FNA replace FN and FNDA, and refer to each other by an index.
_FUNCTION = re.compile(r"\nFN:(\d{1,9}),(?:(\d{1,9}),)?(.*)|\nFNL:(\d+),(\d{1,9})(?:,(\d{1,9}))?")
_FUNCTION_COUNT = re.compile(rf"\nFNDA:({_COUNT}),(.*)|\nFNA:(\d+),({_COUNT}),(.*)")


def _is_positive(count: str) -> bool:
    return count[0] in "123456789"


def _read_functions(record: str) -> list[Function]:
    calls: dict[str, list[tuple[str, bool]]] = {}
    for count, name, index, alias_count, alias in _FUNCTION_COUNT.findall(record):
        calls.setdefault(index or name, []).append((alias or name, _is_positive(count or alias_count)))
    functions = []
    for first_line, last_line, name, index, indexed_first_line, indexed_last_line in _FUNCTION.findall(record):
        # Functions with one name, such as `constructor`, have their counts in the same order.
        entries = calls.get(index, []) if index else calls.get(name, [])[:1]
        if not index and entries:
            del calls[name][0]
        if entries:
            end = last_line or indexed_last_line
            was_called = any(is_called for _, is_called in entries)
            functions.append(
                Function(entries[0][0], int(first_line or indexed_first_line), int(end) if end else None, was_called)
            )
    return functions


def _read_record(record: str) -> FileCoverage:
    coverage = FileCoverage(functions=_read_functions(record))
    for line, count in _LINE.findall(record):
        coverage.add_line(int(line), was_executed=_is_positive(count))
    return coverage


def read_lcov(text: str, file_name: str) -> MeasuredFiles:
    text = "\n".join(["", *map(str.rstrip, text.rstrip().split("\n")), ""])
    if not text.endswith("\nend_of_record\n"):
        raise create_malformed_error(file_name, text.count("\n") - 1, "it is truncated, with no last end_of_record")
    if malformed := _MALFORMED_LINE.search(text):
        raise create_malformed_error(file_name, text.count("\n", 0, malformed.end()), "this is not a line of LCOV")
    _, *records = text.split("\nSF:")
    for record in records:
        path = record[: record.index("\n")].strip()
        if "\nend_of_record" not in record:
            raise create_malformed_error(file_name, None, f"the record of {path} has no end_of_record")
        yield MeasuredFile([path], partial(_read_record, record))
