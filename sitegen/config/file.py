"""sitegen.toml. Config is data, never code, and paths in it are relative to the file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from sitegen.model.run import STATUSES
from sitegen.support.errors import SitegenError
from sitegen.support.files import parse_json, read_text
from sitegen.support.text import format_suggestion, make_data_printable
from sitegen.support.validation import (
    UNKNOWN_KEY,
    AfterValidator,
    InputType,
    Range,
    SchemaValidationError,
    SchemaValidator,
    ValidationIssue,
)

CONFIG_FILE_NAMES = ("sitegen.toml", "sitegen.json")
COMPATIBLE_CONFIG_FILE_NAME = "executable-stories.config.json"


def _to_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _validate_statuses(value: str | list[str]) -> list[str]:
    for status in _to_list(value):
        if status not in STATUSES:
            hint = format_suggestion(status, STATUSES) or "."
            raise ValueError(f'has "{status}", which is not a status{hint} Choose from {", ".join(STATUSES)}')
    return _to_list(value)


def _validate_absolute_url(url: str) -> str:
    if not url.startswith(("https://", "http://")):
        raise ValueError('should be the absolute URL of the site, such as "https://example.org/docs/"')
    return url


def _validate_delimiter(text: str) -> str:
    if not text.strip():
        raise ValueError("should not be empty")
    return text


MacroDelimiter = Literal["block_start", "block_end", "variable_start", "variable_end", "comment_start", "comment_end"]
# A single string is accepted as a list of one item.
StringList = Annotated[Sequence[str], InputType(str | list[str]), AfterValidator(_to_list)]
Statuses = Annotated[Sequence[str], InputType(str | list[str]), AfterValidator(_validate_statuses)]
PositiveInt = Annotated[int, Range(1, 10**9)]
NonNegativeFloat = Annotated[float, Range(0, 10**9)]


@dataclass(frozen=True)
class Criteria:
    tags: StringList = ()
    status: Statuses = ()
    features: StringList = ()


@dataclass(frozen=True)
class View:
    title: str = "View"
    description: str = ""
    include: Criteria = Criteria()
    exclude: Criteria = Criteria()
    group_by: Literal["feature", "tag", "status", "none"] = "feature"


@dataclass(frozen=True)
class NavEntry:
    title: str = ""
    page: str = ""
    pages: Nav = ()


def _to_nav_entry(value: str | NavEntry) -> NavEntry:
    return NavEntry(page=value) if isinstance(value, str) else value


Nav = Sequence[Annotated[NavEntry, InputType(str | NavEntry), AfterValidator(_to_nav_entry)]]


@dataclass(frozen=True)
class Theme:
    name: str = "default"
    accent: str = ""
    logo: str = ""
    logo_dark: str = ""
    css: StringList = ()
    templates: str = ""


@dataclass(frozen=True)
class Api:
    paths: StringList = (".", "src")
    options: dict[str, Any] = field(default_factory=dict)
    inventories: dict[str, str] = field(default_factory=dict)
    """The saved objects.inv of each other site, by that site's URL."""


@dataclass(frozen=True)
class Blog:
    directory: str = "blog"
    posts: str = "{blog}/posts"
    post_url: str = "{date}/{slug}"
    date_format: str = "yyyy/MM/dd"
    posts_per_page: PositiveInt = 10
    hide_future: bool = False


def _to_theme(value: str | Theme) -> Theme:
    return Theme(name=value) if isinstance(value, str) else value


@dataclass
class Config:
    """The settings of the config file. docs/config.md documents each key."""

    title: str = ""
    description: str = ""
    source: str | list[str] | dict[str, StringList] = ""
    docs: str = ""
    output: str = ""
    url: Annotated[str, AfterValidator(_validate_absolute_url)] = ""
    language: str = "en"
    home: Literal["results", "page"] = "results"
    addresses: Literal["files", "folders"] = "files"
    redirects: dict[str, str] = field(default_factory=dict)
    edit_url: str = ""
    remote_images: bool = False
    downloads: bool = True
    published: StringList = ()
    unpublished: StringList = ()
    snippet_paths: StringList = (".",)
    snippets_on_every_page: StringList = ()
    macros: bool | Literal["opt-in"] = False
    macro_delimiters: dict[MacroDelimiter, Annotated[str, AfterValidator(_validate_delimiter)]] = field(
        default_factory=dict
    )
    extra: dict[str, Any] = field(default_factory=dict)
    math: bool = False
    api: Api | None = None
    blog: Blog | None = None
    nav: Nav | None = None
    include: Criteria = Criteria()
    exclude: Criteria = Criteria()
    views: Sequence[View] = ()
    known_issues: str = ""
    history: str = ""
    max_history_runs: PositiveInt | None = None
    expect_shards: PositiveInt | None = None
    sprints: str = ""
    security_details: bool = False
    ticket_url: str = ""
    trace_url: str = ""
    source_url: str = ""
    stale_after_days: NonNegativeFloat | None = None
    media_budget_mb: NonNegativeFloat | None = None
    mask: StringList = ()
    asset_roots: StringList = ()
    origin_trial_token: str = ""
    theme: Annotated[Theme, InputType(str | Theme), AfterValidator(_to_theme)] = Theme()
    defaults: dict[str, Any] = field(default_factory=dict)
    file: Path | None = field(default=None, init=False)

    @property
    def directory(self) -> Path:
        return self.file.parent if self.file else Path()

    def resolve_path(self, relative_path: str) -> Path | None:
        return self.directory / relative_path if relative_path else None

    @property
    def sources(self) -> dict[str, list[Path]]:
        paths_by_name = (
            self.source if isinstance(self.source, dict) else {name: [name] for name in _to_list(self.source) if name}
        )
        return {name: [self.directory / path for path in paths] for name, paths in paths_by_name.items()}


_VALIDATOR = SchemaValidator(Config, strict=True)
_TABLE_TYPES: dict[object, Any] = {
    None: Config,
    "theme": Theme,
    "api": Api,
    "blog": Blog,
    "views": View,
    **dict.fromkeys(("include", "exclude"), Criteria),
    **dict.fromkeys(("nav", "pages"), NavEntry),
}


def find_config(directory: Path, *, compatible: bool = False) -> Path | None:
    file_names = (*CONFIG_FILE_NAMES, COMPATIBLE_CONFIG_FILE_NAME) if compatible else CONFIG_FILE_NAMES
    return next((directory / name for name in file_names if (directory / name).is_file()), None)


def read_config(path: Path) -> Config:
    if path.suffix in (".js", ".mjs", ".cjs", ".ts"):
        raise SitegenError(f"{path}: sitegen does not execute config files. Move its settings to sitegen.toml.")
    text = read_text(path)
    values = parse_json(text, str(path)) if path.suffix == ".json" else parse_toml(text, path)
    if isinstance(values, dict) and path.name == COMPATIBLE_CONFIG_FILE_NAME:
        values = {key: value for key, value in values.items() if key == "defaults"}
    try:
        config = _VALIDATOR.parse_data(make_data_printable(values))
    except SchemaValidationError as error:
        issue = error.issues[0]
        raise SitegenError(f"{path}:{find_line_number(issue.path, text)}: {_format_issue(issue)}") from None
    config.file = path
    return config


def parse_toml(text: str, path: Path) -> object:
    import tomllib

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line_match = re.search(r"line (\d+)", str(error))
        hint = "Put strings in quotes, and Windows paths in single quotes."
        raise SitegenError(
            f"{path}{':' + line_match[1] if line_match else ''}: not valid TOML: {error}. {hint}"
        ) from None


def find_line_number(key_path: Sequence[str | int], text: str) -> int:
    """Return the line of `key_path` in `text`.

    The parsers keep no positions, so each segment is searched for from the offset of the previous one.
    """
    offset, key_pattern = 0, ""
    for segment in key_path:
        if isinstance(segment, str):
            key_pattern = re.escape(segment)
            pattern, match_index = rf'(?m)(?:^|(?<=[\[{{,.]))[ \t]*"?{key_pattern}"?[ \t]*[=:\].]', 0
        elif re.match(rf'[ \t]*"?{key_pattern}"?[ \t]*\]\]', text[offset:]):
            pattern, match_index = rf'(?m)(?<=\[\[)[ \t]*"?{key_pattern}"?[ \t]*\]\]', segment
        else:
            offset = _find_item_offset(text, offset, segment)
            continue
        match_offsets = [match.start() for match in re.compile(pattern).finditer(text, offset)]
        offset = match_offsets[match_index] if len(match_offsets) > match_index else offset
    return text.count("\n", 0, offset) + 1


def _find_item_offset(text: str, start: int, index: int) -> int:
    """Return the offset of item `index` in the first list after `start`."""
    depth = current_index = 0
    for token in re.compile(r"""#.*|"(?:\\.|[^"\\])*"|'[^']*'|\S""").finditer(text, max(start, text.find("[", start))):
        if token[0].startswith("#"):
            continue
        if depth == 1 and current_index == index:
            return token.start()
        if token[0] in "[{":
            depth += 1
        elif token[0] in "]}":
            depth -= 1
        elif token[0] == "," and depth == 1:
            current_index += 1
    return start


def _format_issue(issue: ValidationIssue) -> str:
    key = issue.location.removeprefix("$").removeprefix(".")
    if issue.message != UNKNOWN_KEY:
        return f"{key or 'the config'} {issue.message}."
    *parents, name = (segment for segment in issue.path if isinstance(segment, str))
    valid_keys = _get_keys(_TABLE_TYPES[parents[-1] if parents else None])
    hint = format_suggestion(name.lower(), valid_keys) or f". The keys here are {', '.join(sorted(valid_keys))}."
    if not parents and name in _get_keys(Theme):
        hint = ". It belongs under [theme]."
    elif parents and name in _get_keys(Config):
        hint = ". It belongs at the top, before any [table]."
    return f'unknown key "{key}"{hint}'


def _get_keys(table_type: Any) -> list[str]:
    return [table_field.name for table_field in fields(table_type) if table_field.init]
