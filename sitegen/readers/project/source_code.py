"""The structure of a source file that coverage formats leave out: comments, statements and functions."""

import ast
import re
import warnings
from dataclasses import dataclass, field

_PYTHON_SUFFIXES = (".py", ".pyi")
_HASH_COMMENT_SUFFIXES = (*_PYTHON_SUFFIXES, ".pyx", ".rb", ".sh", ".pl", ".r", ".jl", ".ex", ".exs", ".ps1")
_GO_FUNCTION = re.compile(r"func (?:\([^)]*\) )?(\w+)")
_TYPESCRIPT_DECLARATION = re.compile(
    r"\s|[}\])>;]+$|(?:export )?(?:type|interface|declare) |import (?:type )?\{|import type |\} from |export \{\}"
)
"""A line that starts a type or an import, or is within one."""
_TRAILING_COMMENT = re.compile(r"""\s+(?:#|//)[^'"`]*$""")


@dataclass
class SourceCode:
    lines: list[str]
    non_code_lines: set[int] = field(default_factory=set)
    """Blank lines, comments and docstrings."""
    statement_ranges: list[tuple[int, int]] = field(default_factory=list)
    """The lines of each statement or block header that spans several."""
    function_ranges: list[tuple[str, int, int, int]] = field(default_factory=list)
    """Each function's name, its first line, the first line of its body, and its last line."""


def remove_comment(line: str, path: str) -> str:
    """Return the code in `line`, judged without its context. The result is "" for a line that is only a comment."""
    prefixes = ("#",) if path.endswith(_HASH_COMMENT_SUFFIXES) else ("//", "/*", "* ", "*/")
    is_comment = (f"{line.strip()} ").startswith(prefixes) and not re.search(r"\*/\s*\S", line[:500])
    has_trailing_comment = len(line) < 500 and prefixes[0] in line
    return "" if is_comment else (_TRAILING_COMMENT.sub("", line) if has_trailing_comment else line).rstrip()


def _add_python_structure(source: SourceCode, tree: ast.Module) -> None:
    pending: list[ast.AST] = list(tree.body)
    while pending:
        node = pending.pop()
        blocks = (getattr(node, name, ()) for name in ("body", "handlers", "cases", "orelse", "finalbody"))
        pending += (children := [child for block in blocks for child in block])
        if not isinstance(node, ast.stmt):
            continue
        last_line = node.end_lineno or node.lineno
        if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            source.non_code_lines.update(range(node.lineno, last_line + 1))
            continue
        if isinstance(node, ast.Match):
            last_line = node.subject.end_lineno or node.lineno
        elif children:
            first_child = children[0]
            body_line = min(item.lineno for item in (first_child, *getattr(first_child, "decorator_list", ())))
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                source.function_ranges.append((node.name, node.lineno, body_line, last_line))
            last_line = body_line - 1
        elif any(quote in line for line in source.lines[node.lineno - 1 : last_line - 1] for quote in ('"""', "'''")):
            source.non_code_lines.difference_update(range(node.lineno, last_line + 1))  # They are within a string.
        if last_line > node.lineno:
            source.statement_ranges.append((node.lineno, last_line))


def _add_go_functions(source: SourceCode) -> None:
    """gofmt puts the start and the end of a function in the first column."""
    name, first_line = "", 0
    for number, line in enumerate(source.lines, 1):
        if match := _GO_FUNCTION.match(line):
            name, first_line = match[1], number
        if name and (line == "}" or (match and line.rstrip().endswith("}"))):
            source.function_ranges.append((name, first_line, first_line, number))
            name = ""


def has_only_declarations(path: str, source: SourceCode) -> bool:
    """Return True for a Go file without functions, or a TypeScript file with only types. Coverage omits both."""
    code_lines = [line for number, line in enumerate(source.lines, 1) if number not in source.non_code_lines]
    if path.endswith(".go"):
        return not any(re.search(r"\bfunc\b", line) for line in code_lines)
    return path.endswith((".ts", ".mts", ".cts")) and all(map(_TYPESCRIPT_DECLARATION.match, code_lines))


def parse_source(path: str, lines: list[str]) -> SourceCode:
    source = SourceCode(lines, {number for number, line in enumerate(lines, 1) if not remove_comment(line, path)})
    if path.endswith(".go"):
        _add_go_functions(source)
    elif path.endswith(_PYTHON_SUFFIXES):
        try:
            with warnings.catch_warnings(action="ignore"):
                _add_python_structure(source, ast.parse("\n".join(lines)))
        except SyntaxError, ValueError, RecursionError, MemoryError:
            pass  # The lines are still judged, one by one.
    return source
