"""Cobertura and JaCoCo XML."""

from functools import partial
from xml.etree.ElementTree import Element

from sitegen.model.coverage import FileCoverage, Function
from sitegen.readers.coverage.measured_file import MeasuredFile, MeasuredFiles, create_malformed_error
from sitegen.support.lists import group_by


def _read_number(element: Element, attribute: str, file_name: str) -> int:
    try:
        return int(float(element.attrib[attribute]))
    except KeyError, ValueError, OverflowError:
        problem = f"a <{element.tag}> has no number in its {attribute} attribute"
        raise create_malformed_error(file_name, None, problem) from None


def _read_cobertura_class(element: Element, file_name: str) -> FileCoverage:
    def read_lines(parent: Element) -> list[tuple[int, bool]]:
        return [
            (_read_number(line, "number", file_name), _read_number(line, "hits", file_name) > 0)
            for line in parent.iterfind("lines/line")
        ]

    coverage = FileCoverage()
    for line, was_executed in read_lines(element):
        coverage.add_line(line, was_executed=was_executed)
    for method in element.iterfind("methods/method"):
        if lines := read_lines(method):
            last_line = max(lines)[0] if lines[1:] else None  # Istanbul lists only a method's first line.
            was_called = any(was_executed for _, was_executed in lines)
            coverage.functions.append(Function(method.get("name", ""), min(lines)[0], last_line, was_called))
    return coverage


def read_cobertura(root: Element, file_name: str) -> MeasuredFiles:
    directories = [text for source in root.iterfind("sources/source") if (text := (source.text or "").strip())]
    for element in root.iterfind("packages/package/classes/class"):
        path = element.get("filename", "")
        paths = [*(f"{directory}/{path}" for directory in directories), path]
        yield MeasuredFile(paths, partial(_read_cobertura_class, element, file_name))


def _read_jacoco_file(source_file: Element, classes: list[Element], file_name: str) -> FileCoverage:
    coverage = FileCoverage()
    for line in source_file.iterfind("line"):
        coverage.add_line(_read_number(line, "nr", file_name), was_executed=_read_number(line, "ci", file_name) > 0)
    for method in (method for element in classes for method in element.iterfind("method[@line]")):
        counter = method.find("counter[@type='METHOD']")
        # The compiler's implicit constructor has the line of its class, and is not a function that anyone wrote.
        if counter is not None and method.get("name") not in ("<init>", "<clinit>"):
            first_line, was_called = _read_number(method, "line", file_name), counter.get("covered") != "0"
            coverage.functions.append(Function(method.get("name", ""), first_line, None, was_called))
    return coverage


def read_jacoco(root: Element, file_name: str) -> MeasuredFiles:
    for package in root.iter("package"):
        classes_by_file = group_by(package.iterfind("class"), lambda element: element.get("sourcefilename"))
        for source_file in package.iterfind("sourcefile"):
            name = source_file.get("name", "")
            read_coverage = partial(_read_jacoco_file, source_file, classes_by_file.get(name, []), file_name)
            yield MeasuredFile([f"{package.get('name', '')}/{name}".lstrip("/")], read_coverage)
