"""The JSON of coverage.py and of Istanbul."""

from functools import cache, partial
from typing import Any, TypedDict

from sitegen.model.coverage import FileCoverage, Function
from sitegen.model.run import Json
from sitegen.readers.coverage.measured_file import MeasuredFile, MeasuredFiles, create_malformed_error
from sitegen.support.validation import SchemaValidator


class PythonFile(TypedDict):
    executed_lines: list[int]
    missing_lines: list[int]
    excluded_lines: list[int] | None
    contexts: dict[str, list[str]] | None
    sitegenLines: dict[str, list[int]] | None
    """From the pytest plugin: lines by a hexadecimal bit mask of the `sitegenTests` that ran them."""


class PythonReport(TypedDict):
    files: dict[str, Any]
    sitegenTests: list[str] | None


class Position(TypedDict):
    line: int | None


class Range(TypedDict):
    start: Position
    end: Position


class IstanbulFunction(TypedDict):
    name: str | None
    decl: Range | None
    loc: Range


class IstanbulFile(TypedDict):
    statementMap: dict[str, Range]
    s: dict[str, float]
    fnMap: dict[str, IstanbulFunction]
    f: dict[str, float]


_get_validator = cache(SchemaValidator)


def _decode_test_mask(mask: str, test_ids: list[str]) -> frozenset[str]:
    return frozenset(test_id for test_id, bit in zip(test_ids, f"{int(mask, 16):b}"[::-1], strict=False) if bit == "1")


def _read_python_file(data: object, test_ids: list[str], file_name: str) -> FileCoverage:
    file: PythonFile = _get_validator(PythonFile).parse_file_data(data, file_name, "the JSON of coverage.py")
    executed_lines = set(file["executed_lines"]).difference(file["excluded_lines"] or (), [0])
    coverage = FileCoverage(executed_lines, executed_lines.union(file["missing_lines"]))
    try:
        # pytest-cov names a context after the test and its phase, as in "test_a.py::test_b|run".
        contexts = {
            line: frozenset(name.rsplit("|", 1)[0] for name in names)
            for line, names in (file["contexts"] or {}).items()
        }
        if any(names - {""} for names in contexts.values()):  # Without dynamic contexts, every line has "".
            coverage.tests_by_line = {int(line): names for line, names in contexts.items()}
        for mask, lines in (file["sitegenLines"] or {}).items():
            coverage.tests_by_line |= dict.fromkeys(lines, _decode_test_mask(mask, test_ids))
    except ValueError:
        raise create_malformed_error(file_name, None, "a key of its contexts is not a number") from None
    return coverage


def read_python_json(data: Json, file_name: str) -> MeasuredFiles:
    report: PythonReport = _get_validator(PythonReport).parse_file_data(data, file_name, "the JSON of coverage.py")
    for path, file in report["files"].items():
        yield MeasuredFile([path], partial(_read_python_file, file, report["sitegenTests"] or [], file_name))


def _read_istanbul_file(data: object, file_name: str) -> FileCoverage:
    if isinstance(data, dict) and "data" in data:  # An older version of Istanbul wraps it.
        data = data["data"]
    file: IstanbulFile = _get_validator(IstanbulFile).parse_file_data(data, file_name, "the JSON of Istanbul")
    coverage = FileCoverage()
    for key, statement in file["statementMap"].items():
        if first_line := statement["start"]["line"]:
            coverage.add_line(first_line, was_executed=file["s"].get(key, 0) > 0)
            if (last_line := statement["end"]["line"] or 0) > first_line:
                coverage.statement_ranges.append((first_line, last_line))
    for key, function in file["fnMap"].items():
        if first_line := (function["decl"] or function["loc"])["start"]["line"]:
            was_called = file["f"].get(key, 0) > 0
            coverage.functions.append(
                Function(function["name"] or "", first_line, function["loc"]["end"]["line"], was_called)
            )
    return coverage


def read_istanbul_json(data: Json, file_name: str) -> MeasuredFiles:
    return [MeasuredFile([path], partial(_read_istanbul_file, file, file_name)) for path, file in data.items()]
