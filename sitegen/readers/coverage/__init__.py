"""Reads line coverage. The format is detected from the content."""

import re

from sitegen.readers.coverage.measured_file import MeasuredFile, MeasuredFiles
from sitegen.readers.source import Source
from sitegen.support.errors import SitegenError
from sitegen.support.files import parse_json


def _select_reader(source: Source) -> MeasuredFiles | None:
    if source.head.startswith("<"):
        from sitegen.readers.coverage.xml_reports import read_cobertura, read_jacoco
        from sitegen.readers.importers.xml_tree import parse_xml

        root = parse_xml(source)
        if root.tag == "coverage" and root.find("packages") is not None:
            return read_cobertura(root, source.name)
        return read_jacoco(root, source.name) if root.tag == "report" else None
    if source.head.startswith("{"):
        from sitegen.readers.coverage.json_reports import read_istanbul_json, read_python_json

        data = parse_json(source.decode_text(), source.name)
        if "files" in data:
            return read_python_json(data, source.name)
        is_istanbul = all(isinstance(file, dict) and file.keys() & {"statementMap", "data"} for file in data.values())
        return read_istanbul_json(data, source.name) if is_istanbul else None
    if source.head.startswith("mode: "):
        from sitegen.readers.coverage.go_profile import read_go_profile

        return read_go_profile(source.decode_text().replace("\r\n", "\n"), source.name)
    if re.match(r"(?:#.*\n)*(?:TN|SF):", source.head):
        from sitegen.readers.coverage.lcov import read_lcov

        return read_lcov(source.decode_text().replace("\r\n", "\n"), source.name)
    return None


def list_measured_files(source: Source) -> list[MeasuredFile]:
    if source.data.startswith(b"SQLite format"):
        raise SitegenError(
            f"{source.name}: this is coverage.py's database. Run `coverage json`, and pass coverage.json."
        )
    if (measured_files := _select_reader(source)) is None:
        raise SitegenError(
            f"{source.name}:1: {'not line coverage in a known format' if source.head else 'the file is empty'}. Pass "
            "LCOV, Cobertura XML, JaCoCo XML, the JSON of coverage.py, Istanbul's coverage-final.json, or a Go profile."
        )
    return list(measured_files)
