"""`--8<--` includes. Only git-tracked files are read, since other files in a checkout may contain secrets."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sitegen.readers.project.git import run_git
from sitegen.readers.sanitization.sanitizer import Sanitizer, TextKind
from sitegen.site.markdown_links import rewrite_links
from sitegen.site.syntax.source_text import SourceText, iter_is_code
from sitegen.support.errors import SitegenError
from sitegen.support.files import read_text
from sitegen.support.text import make_printable

_INCLUDE_MARKER = re.compile(r"""([ \t>]*)(;*)-{1,9}8<-{1,9}(?: +(["'])(.*)\3)? *""")
_SECTION = re.compile(r"(?<!;)-{1,9}8<-{1,9} +\[ *(start|end) *: *([\w-]+) *\]")
_SNIPPET_REFERENCE = re.compile(r"(.*?)(?::([A-Za-z][\w-]*)|:([-\d:,]{1,100}))?")
_MARKDOWN_INCLUDE = re.compile(r"""(?s)([ \t]*)\{%\s*include-markdown\s+(["'])(.+?)\2(.*?)%\}[ \t]*(?=\n|\Z)""")
_INCLUDE_OPTION = re.compile(r"""([\w-]+)=("[^"]*"|'[^']*'|\S+)""")
MAX_INCLUDE_DEPTH, MAX_LINE_COUNT = 10, 100_000


class _SnippetError(Exception):
    pass


@dataclass
class SnippetExpander:
    project_directory: Path
    search_paths: Sequence[Path]
    appended: Sequence[str]
    """The snippets to append to every page."""
    sanitizer: Sanitizer

    @cached_property
    def _tracked_files(self) -> set[str]:
        return set((run_git(self.project_directory, "ls-files", "-z") or "").split("\0"))

    def expand_snippets(self, text: SourceText) -> None:
        lines, text.lines = text.lines, []
        appended_lines = [(lines[-1][0], line) for name in self.appended for line in ("", f'--8<-- "{name}"')]
        self._append_lines(text, lines + appended_lines, ())

    def expand_markdown_includes(self, text: SourceText, page_directory: Path) -> None:
        """Expand the `{% include-markdown "file" start="…" end="…" %}` of mkdocs-include-markdown-plugin."""
        lines, text.lines, index = text.lines, [], 0
        is_code = list(iter_is_code(line for _, line in lines))
        while index < len(lines):
            number, line = lines[index]
            is_candidate = line.lstrip().startswith("{%") and not is_code[index]
            match = is_candidate and _MARKDOWN_INCLUDE.match("\n".join(item for _, item in lines[index : index + 12]))
            if match:
                try:
                    included_lines = self._read_markdown_include(text, match, page_directory).split("\n")
                    text.lines += ((number, match[1] + item) for item in included_lines)
                except _SnippetError as error:
                    text.warnings.append((number, f'the include "{match[3]}" {error}.'))
            else:
                text.lines.append((number, line))
            index += 1 + (match[0].count("\n") if match else 0)

    def _read_markdown_include(self, text: SourceText, match: re.Match[str], page_directory: Path) -> str:
        options = {name: value.strip("\"'") for name, value in _INCLUDE_OPTION.findall(match[4])}
        if other_names := options.keys() - {"start", "end", "comments", "rewrite-relative-urls"}:
            raise _SnippetError(f"has the option {min(other_names)}, which is not supported. Remove it")
        content = self._read_tracked_file(text, [(page_directory / match[3]).resolve()])
        if missing_markers := [options[name] for name in ("start", "end") if options.get(name, "") not in content]:
            raise _SnippetError(f'does not have the text "{missing_markers[0]}"')
        content = content.partition(options["start"])[2] if options.get("start") else content
        content = content.partition(options["end"])[0] if options.get("end") else content
        directory = posixpath.dirname(match[3])
        return rewrite_links(content, lambda url: url if url[0] in "#/" else posixpath.join(directory, url))

    def _append_lines(
        self, result: SourceText, lines: list[tuple[int, str]], include_stack: tuple[str, ...], base_indent: str = ""
    ) -> None:
        in_block = False
        for line_number, line in lines:
            marker = _INCLUDE_MARKER.fullmatch(line) if "8<" in line else None
            if marker and not marker[2] and not marker[3]:
                in_block = not in_block
            elif (marker and not marker[2]) or (in_block and line.strip()):
                name = (marker[4] if marker else line).strip()
                line_indent = marker[1] if marker else line[: len(line) - len(line.lstrip())]
                if not name.startswith(";"):
                    self._include_snippet(result, name, line_number, include_stack, base_indent + line_indent)
            elif not ("8<" in line and _SECTION.search(line)):
                result.lines.append((line_number, base_indent + (line.replace(";", "", 1) if marker else line)))

    def _include_snippet(
        self, result: SourceText, name: str, line_number: int, include_stack: tuple[str, ...], base_indent: str
    ) -> None:
        try:
            if name in include_stack or len(include_stack) >= MAX_INCLUDE_DEPTH:
                raise _SnippetError("includes itself, or is nested too deep")
            result.include_count += 1
            if max(len(result.lines), 100 * result.include_count) > MAX_LINE_COUNT:
                raise SitegenError(
                    f'The snippet "{name}" makes its page longer than {MAX_LINE_COUNT:,} lines. Split it.'
                )
            lines = list(self._read_snippet_lines(result, name))
        except _SnippetError as error:
            result.warnings.append((line_number, f'the snippet "{name}" {error}.'))
        else:
            self._append_lines(result, [(line_number, line) for line in lines], (*include_stack, name), base_indent)

    def _read_tracked_file(self, result: SourceText, candidates: list[Path]) -> str:
        result.files += candidates
        if not (file := next(filter(Path.is_file, candidates), None)):
            raise _SnippetError("does not match an existing file. Check its path, or `snippet_paths` in the config")
        if (
            not file.is_relative_to(self.project_directory)
            or file.relative_to(self.project_directory).as_posix() not in self._tracked_files
        ):
            raise _SnippetError("is not a file that git tracks, so it is not published. Add it to git")
        # Split at link labels such as `[api_key]:`, so that the sanitizer does not mask their URLs as secrets.
        segments = re.split(r"(?m)^(\[[^\]\n]{1,100}\]:)(?= *<?(?:https?://|[./#]))", make_printable(read_text(file)))
        return "".join(self.sanitizer.sanitize_text(segment, TextKind.DOC) for segment in segments)

    def _read_snippet_lines(self, result: SourceText, name: str) -> Iterator[str]:
        reference = _SNIPPET_REFERENCE.fullmatch(name)
        if not reference or "://" in name:
            raise _SnippetError("is not a local file path. Copy the file into the repository")
        # An entry may be a single file, instead of a directory.
        candidates = [
            (path if path.name == reference[1] and path.is_file() else path / reference[1]).resolve()
            for path in self.search_paths
        ]
        text = self._read_tracked_file(result, candidates)
        lines = text.removesuffix("\n").split("\n")
        if reference[2]:
            section_indexes = {
                match.groups(): index for index, line in enumerate(lines) if (match := _SECTION.search(line))
            }
            if ("start", reference[2]) not in section_indexes:
                raise _SnippetError("names a section that the file does not have")
            yield from lines[section_indexes["start", reference[2]] + 1 : section_indexes.get(("end", reference[2]))]
            return
        for line_range in (reference[3] or "").split(","):
            first, _, last = (int(bound) if re.fullmatch(r"-?\d+", bound) else 0 for bound in line_range.partition(":"))
            if first > len(lines):
                raise _SnippetError(f"starts after the file's last line, {len(lines)}")
            yield from lines[first - 1 if first > 0 else first : last + 1 or None if last < 0 else last or None]
