"""JUnit XML, in the dialects of pytest, Surefire, Gradle, Jest, Vitest, Playwright, Go, PHPUnit and others."""

import re
from xml.etree.ElementTree import Element

from sitegen.model.ids import get_title_from_path
from sitegen.model.run import Json, Run
from sitegen.model.serialization import RUN_EXTENSION_KEYS
from sitegen.readers.importers import junit_pytest
from sitegen.readers.importers.run_builder import (
    Case,
    build_run,
    create_code_docs,
    create_run_error_case,
    create_unlisted_failures_error,
    get_worst_status,
    parse_status,
)
from sitegen.readers.importers.time_range import TimeRangeBuilder
from sitegen.readers.importers.xml_tree import parse_duration_ms, parse_xml
from sitegen.readers.source import Source
from sitegen.readers.unsupported import create_unknown_format_error
from sitegen.support import limits
from sitegen.support.files import create_nesting_error, parse_json

_CODE_FILE = re.compile(r"\S.*\.([cm]?[jt]sx?|py|rb|php|phpt|go|rs|java|kt|cs|cpp|feature|exs?|swift|dart|lua)")
_RETRY_TAGS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_PLATFORM_PROPERTIES = {
    "os.name": "",
    "os.arch": "",
    "java.version": "Java ",
    "go.version": "",
    "python.version": "Python ",
}
"""The only suite properties that are published, each with the prefix for its value."""
_OUTPUT_LABELS = {"system-out": "Output", "system-err": "Error output"}


# ctest counts these as skipped, and fails the run for them.
_CTEST_START_FAILURES = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")
_NODE_TOTALS = re.compile(rb"<!-- (?:fail|cancelled) (\d{1,9}) -->")


def read_junit(source: Source) -> Run:
    root = parse_xml(source)
    if root.tag not in ("testsuites", "testsuite", "testrun"):
        raise create_unknown_format_error(source)
    reader = _JUnitReader(source, is_playwright="id" in root.attrib and root.tag == "testsuites")
    reader.read_suite(root, (), None, 0)
    if root.get("name") == "vitest tests":
        _mark_vitest_errors(reader.cases)
    # Node reports a parent test that throws only in the comments with which it ends the file.
    failed_count = sum(map(int, _NODE_TOTALS.findall(source.data[-1000:])))
    if failed_count and not any(case.status == "fail" for case in reader.cases):
        reader.cases.append(create_unlisted_failures_error("The run", failed_count))
    features = [{"sourceFile": file, "title": title} for file, title in reader.titles.items()]
    return build_run(
        source,
        reader.cases,
        time_range=reader.time_range,
        features=features,
        ran_on=reader.platform.values(),
        **reader.run_extensions,
    )


def _mark_vitest_errors(cases: list[Case]) -> None:
    """Convert to run errors the cases that Vitest writes for an error in a file or in a suite's hook."""
    suites = {
        (case.file, case.title[: separator.start()]) for case in cases for separator in re.finditer(" > ", case.title)
    }
    for index, case in enumerate(cases):
        if case.status == "fail" and (case.title == case.file or (case.file, case.title) in suites):
            name = "The file" if case.title == case.file else case.title
            cases[index] = create_run_error_case(
                f"{name} failed outside its tests", case.message, case.stack, case.file
            )


def _get_declared_failure_count(suite: Element) -> int:
    raw_counts = (suite.get(key, "").strip()[:9] for key in ("errors", "failures"))
    return sum(int(raw_count) for raw_count in raw_counts if raw_count.isdecimal())


def _get_message_and_stack(element: Element) -> tuple[str, str | None]:
    message = (element.get("message") or "").strip()
    body = (element.findtext("stackTrace") or element.text or "").strip("\r\n").rstrip()
    if not message or (message == "Failed" and body):
        return body.strip() or element.get("type") or "", None
    return message, body or None


class _JUnitReader:
    def __init__(self, source: Source, *, is_playwright: bool) -> None:
        self.cases: list[Case] = []
        self.time_range = TimeRangeBuilder(source)
        self.titles: dict[str, str] = {}
        self.run_extensions: Json = {}
        self.platform: dict[str, str] = {}
        self._file_name, self._is_playwright = source.name, is_playwright
        self._is_node = bool(_NODE_TOTALS.search(source.data[-1000:]))
        self._location_cache: dict[object, tuple[str, tuple[str, ...]]] = {}
        self._listed_failure_count = 0
        """Includes failed attempts and expected failures, because some suite attributes count those."""

    def read_suite(self, suite: Element, suite_names: tuple[str, ...], file: str | None, depth: int) -> None:
        if depth > limits.MAX_NESTING_DEPTH:
            raise create_nesting_error(self._file_name)
        name, first_index, initial_failure_count = (
            (suite.get("name") or "").strip(),
            len(self.cases),
            self._listed_failure_count,
        )
        if suite.tag == "testsuite" and name:
            suite_names = (*suite_names, name)
        suite_file = suite.get("file") or suite.get("filepath")
        file = suite_file or (name if _CODE_FILE.fullmatch(name[-300:]) and suite.tag == "testsuite" else file)
        if suite_file and name:
            self.titles.setdefault(suite_file, name)
        self.time_range.add_interval(suite.get("timestamp"), parse_duration_ms(suite.get("time")))
        # Playwright writes the project name in `hostname`.
        project = suite.get("hostname") if self._is_playwright and file == name else None
        is_pytest = junit_pytest.is_pytest_suite(suite)

        for child in suite:
            if child.tag == "testcase":
                self.cases.append(
                    self._read_pytest_case(child) if is_pytest else self._read_case(child, suite_names, file, project)
                )
            elif child.tag in ("testsuite", "testsuites"):
                self.read_suite(child, suite_names, file, depth + 1)
            elif child.tag in ("error", "failure"):
                self._listed_failure_count += 1
                self.cases.append(
                    create_run_error_case(
                        f"{name or 'The suite'} failed outside its tests", *_get_message_and_stack(child), file
                    )
                )
            elif child.tag == "properties":
                self._read_suite_properties(child)
        if is_pytest:
            self.cases[first_index:] = junit_pytest.merge_duplicate_cases(self.cases[first_index:], suite.get("tests"))
        if self._listed_failure_count == initial_failure_count and (
            declared_count := _get_declared_failure_count(suite)
        ):
            self._listed_failure_count += 1
            self.cases.append(create_unlisted_failures_error(name or "The suite", declared_count, file))

        output_docs = [
            doc
            for tag, label in _OUTPUT_LABELS.items()
            for doc in create_code_docs(f"{label} of the suite", suite.findtext(tag))
        ]
        if output_docs and (suite_cases := self.cases[first_index:]):
            next((case for case in suite_cases if case.status == "fail"), suite_cases[0]).docs += output_docs

    def _read_suite_properties(self, properties: Element) -> None:
        """Read the platform, and the run's extension fields from JUnit XML that sitegen wrote."""
        for property_element in properties:
            if (name := property_element.get("name", "")) in _PLATFORM_PROPERTIES and property_element.get("value"):
                self.platform[name] = _PLATFORM_PROPERTIES[name] + property_element.attrib["value"]
        for property_element in properties.iterfind("property[@name='sitegen.run']"):
            extensions = parse_json(property_element.get("value", ""), f"{self._file_name} (sitegen.run)")
            self.run_extensions = {
                key: extensions[key] for key in RUN_EXTENSION_KEYS if isinstance(extensions, dict) and key in extensions
            }

    def _resolve_location(
        self, file: str | None, classname: str, suite_names: tuple[str, ...]
    ) -> tuple[str, tuple[str, ...]]:
        """Return the source file, or a substitute derived from the names, and the suite path."""
        parts = classname.split(".")
        if not file and _CODE_FILE.fullmatch(classname[-300:]):
            file = classname
        elif not file and classname and " " not in classname and (len(parts) > 1 or not suite_names):
            file = classname if "/" in classname else "/".join(parts)
        file = file or (suite_names[-1] if suite_names else classname) or "unknown"
        self.titles.setdefault(file, get_title_from_path(file))
        redundant_names = (file, file.replace("/", "."), self.titles[file], "")
        return file, tuple(name for name in dict.fromkeys((*suite_names, classname)) if name not in redundant_names)

    def _read_pytest_case(self, element: Element) -> Case:
        title = element.get("name") or "Untitled"
        # A module that was skipped or failed to load has a name and no classname.
        key = (element.get("classname") or title, element.get("file"))
        if key not in self._location_cache:
            self._location_cache[key] = file, _ = junit_pytest.parse_classname(*key)
            self.titles.setdefault(file, get_title_from_path(file))
        case = self._create_case(element, title, *self._location_cache[key])
        if case.line is not None:
            case.line += 1  # pytest counts from 0.
        return junit_pytest.to_run_error(element, case) or case

    def _read_case(
        self, element: Element, suite_names: tuple[str, ...], suite_file: str | None, project: str | None
    ) -> Case:
        title, classname = element.get("name") or "Untitled", (element.get("classname") or "").strip()
        if classname == title.strip() or (self._is_node and classname == "test"):
            classname = ""
        key = (element.get("file") or suite_file or ("test" if self._is_node else None), classname, suite_names)
        if key not in self._location_cache:
            self._location_cache[key] = self._resolve_location(*key)
        case = self._create_case(element, title, *self._location_cache[key])
        case.project = case.project or project
        return case

    def _create_case(self, element: Element, title: str, file: str, suite: tuple[str, ...]) -> Case:
        attributes = element.attrib
        line = attributes.get("line", "")
        case = Case(title, "pass", file, int(line) if line.isdecimal() and len(line) < 10 else None, suite)
        case.duration_ms = parse_duration_ms(attributes.get("time"))
        statuses = ["pass"]
        if "status" in attributes or "result" in attributes:
            raw_statuses = (attributes.get(name, "").strip().lower() for name in ("status", "result"))
            statuses += (
                parse_status(raw_status) for raw_status in raw_statuses if raw_status not in ("", "run", "completed")
            )
        errors = []
        for child in element:
            tag = child.tag.lower()
            if tag in ("failure", "error"):
                statuses.append("fail")
                errors.append(_get_message_and_stack(child))
            elif tag in _OUTPUT_LABELS:
                _add_output(case, _OUTPUT_LABELS[tag], child.text or "")
            elif tag == "skipped" and child.get("message") in _CTEST_START_FAILURES:
                statuses.append("fail")
                errors.append(_get_message_and_stack(child))
            elif tag == "skipped":
                statuses.append(child.attrib["type"] if child.get("type") in ("pending", "todo") else "skip")
                case.skip_reason = (child.get("message") or child.text or "").strip()
                case.skip_reason = "" if case.skip_reason == "true" else case.skip_reason  # From Node.
                case.expected_failure = child.get("type") == "pytest.xfail"
                if case.skip_reason == "collection skipped":
                    case.whole_file, case.skip_reason = True, (child.text or "").rpartition("Skipped: ")[2][:-2]
            elif child.tag in _RETRY_TAGS:
                _add_attempt(case, child)
            elif tag == "properties":
                _add_properties(case, child)
        if len(statuses) == 1 and not case.attempts:
            return case
        self._listed_failure_count += bool(case.attempts) or not {"fail", "timeout", "interrupted"}.isdisjoint(statuses)
        # Node writes the failure of a todo test too, which is an expected one.
        case.status = "todo" if "todo" in statuses else get_worst_status(statuses)
        case.message = "\n\n".join(dict.fromkeys(message for message, _ in errors if message)) or None
        case.stack = "\n\n".join(dict.fromkeys(stack for _, stack in errors if stack)) or None
        return case


def _extract_attachments(text: str) -> tuple[str, list[Json]]:
    """Return `text` without its `[[ATTACHMENT|path]]` markers, and the attachments that they name."""
    segments = re.split(r"\[\[ATTACHMENT\|([^\]\n]{1,1000})\]\]", text) if "[[ATTACHMENT|" in text else [text]
    return "".join(segments[::2]), [{"name": re.split(r"[\\/]", path)[-1], "path": path} for path in segments[1::2]]


def _add_output(case: Case, label: str, text: str) -> None:
    text, attachments = _extract_attachments(text)
    case.attachments += attachments
    case.docs += create_code_docs(label, text)


def _add_attempt(case: Case, element: Element) -> None:
    """Add a Surefire retry element as an attempt. Its output becomes an attachment of that attempt."""
    case.add_attempt("fail", parse_duration_ms(element.get("time")), *_get_message_and_stack(element))
    for tag, label in _OUTPUT_LABELS.items():
        text, attachments = _extract_attachments(element.findtext(tag) or "")
        if text.strip():
            attachments.append({"name": label, "mediaType": "text/plain", "body": text.strip(), "encoding": "IDENTITY"})
        case.attachments += [item | {"name": f"{item['name']} (attempt {len(case.attempts)})"} for item in attachments]


def _add_properties(case: Case, properties: Element) -> None:
    for property_element in properties:
        name, value = property_element.get("name", ""), property_element.get("value") or property_element.text or ""
        if name == "sitegen.project":
            case.project = value
        elif name in ("playwright_trace", "playwright_screenshot", "playwright_video"):  # From pytest-playwright.
            case.attachments.append({"name": name.removeprefix("playwright_"), "path": value})
        else:
            case.apply_property(name, value)
