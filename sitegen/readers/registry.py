"""Every input format. A new one is a module in importers/ and an entry here. The first entry that matches wins.

An entry loads its reader with a function, so that a command imports only the readers that it uses.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from sitegen.model.run import Run
from sitegen.readers.source import Source
from sitegen.readers.unsupported import XML_ROOT_PREFIX

type TextReader = Callable[[Source], Run]
type JsonReader = Callable[[Source, Any], Run]


class TextFormat(NamedTuple):
    header_pattern: str | None
    """A regular expression that is searched for in the first 8 KB. None if detect.py recognises the format."""
    load_reader: Callable[[], TextReader]


class JsonFormat(NamedTuple):
    root_type: type
    matches: Callable[[Any], bool]
    """Receives the parsed document, which is an instance of `root_type`."""
    load_reader: Callable[[], JsonReader]


_GO_EVENT = r'(?m)^\{(?:"\w+": ?(?:"[^"]*"|[\d.]+), ?){0,6}"Action": ?"[a-z-]+"|^FAIL\t\S+ \[(?:build|setup) failed\]'
_TAP = r"(?m)^TAP version \d|\A(?:(?:[#>].*)?\r?\n)*(?:1\.\.\d+\s*(?:#|$)|(?:not )?ok(?: \d| - |\r?$))"


def _create_key_matcher(*keys: str) -> Callable[[dict[str, Any]], bool]:
    return lambda data: data.keys() >= set(keys)


def _is_canonical(data: dict[str, Any]) -> bool:
    cases = data.get("testCases")
    has_step_results = isinstance(cases, list) and any(
        isinstance(case, dict) and "stepResults" in case for case in cases[:1]
    )
    return "testCases" in data and data.get("schemaVersion") is None and ("runId" in data or has_step_results)


def _is_cucumber(data: list[Any]) -> bool:
    return all(
        isinstance(item, dict) and ("elements" in item or {"keyword", "name"} <= item.keys()) for item in data[:1]
    )


def _load_canonical_run() -> JsonReader:
    from sitegen.readers.native.canonical import read_canonical_run

    return read_canonical_run


def _load_raw_run() -> JsonReader:
    from sitegen.readers.native.raw import read_raw_run

    def read_run(source: Source, data: Any) -> Run:
        match data:
            case {"meta": {"sitegen": {"hasAllureResults": True}}, "testCases": list(cases)}:
                from sitegen.readers.importers.allure_plugin import convert_allure_results

                return read_raw_run(source, data, convert_allure_results(cases, source.name))
        return read_raw_run(source, data)

    return read_run


def _load_story_report() -> JsonReader:
    from sitegen.readers.native.story_report import read_story_report

    return read_story_report


def _load_ctrf() -> JsonReader:
    from sitegen.readers.importers.ctrf import read_ctrf

    return read_ctrf


def _load_playwright() -> JsonReader:
    from sitegen.readers.importers.playwright import read_playwright

    return read_playwright


def _load_jest() -> JsonReader:
    from sitegen.readers.importers.jest import read_jest

    return read_jest


def _load_rspec() -> JsonReader:
    from sitegen.readers.importers.rspec import read_rspec

    return read_rspec


def _load_mocha() -> JsonReader:
    from sitegen.readers.importers.mocha import read_mocha

    return read_mocha


def _load_cucumber_json() -> JsonReader:
    from sitegen.readers.importers.cucumber_json import read_cucumber_json

    return read_cucumber_json


def _load_page() -> TextReader:
    from sitegen.readers.native.story_report import read_page

    return read_page


def _load_trx() -> TextReader:
    from sitegen.readers.importers.trx import read_trx

    return read_trx


def _load_nunit() -> TextReader:
    from sitegen.readers.importers.nunit import read_nunit

    return read_nunit


def _load_xunit() -> TextReader:
    from sitegen.readers.importers.xunit import read_xunit

    return read_xunit


def _load_robot() -> TextReader:
    from sitegen.readers.importers.robot import read_robot

    return read_robot


def _load_junit() -> TextReader:
    from sitegen.readers.importers.junit import read_junit

    return read_junit


def _load_go_test() -> TextReader:
    from sitegen.readers.importers.go_test import read_go_test

    return read_go_test


def _load_tap() -> TextReader:
    from sitegen.readers.importers.tap import read_tap

    return read_tap


def _load_cucumber_messages() -> TextReader:
    from sitegen.readers.importers.cucumber_messages import read_cucumber_messages

    return read_cucumber_messages


JSON_FORMATS = {
    "canonical-run": JsonFormat(dict, _is_canonical, _load_canonical_run),
    "raw-run": JsonFormat(dict, lambda data: "testCases" in data or data.get("schemaVersion") == 1, _load_raw_run),
    "story-report": JsonFormat(dict, _create_key_matcher("features", "schemaVersion"), _load_story_report),
    "ctrf": JsonFormat(
        dict, lambda data: isinstance(data.get("results"), dict) and "tests" in data["results"], _load_ctrf
    ),
    "playwright": JsonFormat(dict, _create_key_matcher("config", "suites"), _load_playwright),
    "jest": JsonFormat(dict, _create_key_matcher("testResults"), _load_jest),
    "rspec": JsonFormat(dict, _create_key_matcher("version", "examples"), _load_rspec),
    "mocha": JsonFormat(dict, _create_key_matcher("stats", "passes", "failures"), _load_mocha),
    "cucumber-json": JsonFormat(list, _is_cucumber, _load_cucumber_json),
}
TEXT_FORMATS = {
    "page": TextFormat(r"(?i)\A<(?:!doctype )?html", _load_page),
    "trx": TextFormat(XML_ROOT_PREFIX + r"TestRun\b", _load_trx),
    "nunit": TextFormat(XML_ROOT_PREFIX + r"test-(?:run|results|suite)\b", _load_nunit),
    "xunit": TextFormat(XML_ROOT_PREFIX + r"assembl(?:ies|y\s[^>]*\b(?:run-date|total)=)", _load_xunit),
    "robot": TextFormat(XML_ROOT_PREFIX + r"robot\b", _load_robot),
    "junit": TextFormat(r"\A<", _load_junit),
    "go-test": TextFormat(_GO_EVENT, _load_go_test),
    "tap": TextFormat(_TAP, _load_tap),
    "cucumber-messages": TextFormat(None, _load_cucumber_messages),
}
