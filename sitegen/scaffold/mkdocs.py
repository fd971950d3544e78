"""Migrates the settings of a mkdocs.yml or zensical.toml. Its Python tags are never executed."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from html import unescape
from pathlib import Path
from typing import Any, get_args

import yaml

from sitegen.config.file import MacroDelimiter, parse_toml
from sitegen.render.css import is_color
from sitegen.support import limits
from sitegen.support.errors import SitegenError
from sitegen.support.files import read_text
from sitegen.support.text import make_printable

CONFIG_NAMES = ("mkdocs.yml", "mkdocs.yaml", "zensical.toml")
# The nearest CSS colour to each of Material's that has no such name.
_COLOURS = {"deep purple": "#673ab7", "light blue": "#03a9f4", "light green": "#8bc34a", "amber": "#ffc107"}
_COLOURS |= {"deep orange": "#ff5722", "blue grey": "#607d8b", "blue": "#2094f3", "indigo": "#4051b5"}
_SUPPORTED_EXTENSIONS = {
    *("abbr", "admonition", "attr_list", "def_list", "footnotes", "md_in_html", "tables", "toc", "meta", "extra"),
    *("fenced_code", "codehilite", "sane_lists", "smarty", "details", "highlight", "inlinehilite", "superfences"),
    *("tabbed", "tab", "tasklist", "snippets", "emoji", "keys", "mark", "caret", "tilde", "betterem", "magiclink"),
    *("caption", "html", "definition", "saneheaders", "callouts", "github-callouts", "escapeall", "arithmatex"),
}
_BUILT_IN_PLUGINS = {"search", "redirects", "minify", "offline", "llmstxt", "blog", "rss", "macros"}
_BUILT_IN_PLUGINS |= {"mkdocstrings", "autorefs", "include-markdown"}
_BLOG_OPTIONS = {
    "blog_dir": "directory",
    "post_dir": "posts",
    "post_url_format": "post_url",
    "post_url_date_format": "date_format",
    "pagination_per_page": "posts_per_page",
    "draft_if_future_date": "hide_future",
}
_HANDLED_KEYS = {
    *("site_name", "site_description", "site_url", "site_dir", "site_author", "docs_dir", "nav", "theme", "repo_url"),
    *("repo_name", "edit_uri", "extra_css", "use_directory_urls", "markdown_extensions", "plugins", "strict", "watch"),
    *("dev_addr", "validation", "exclude_docs", "draft_docs", "not_in_nav"),
}


class _Loader(yaml.SafeLoader):
    """Reads a tag as data. `!ENV [NAME, default]` gives its default, so that no secret is copied to the config."""


def _construct_tagged_value(loader: yaml.SafeLoader, tag: str, node: yaml.Node) -> object:
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_object(node.value[-1]) if tag == "!ENV" and node.value[1:] else None
    return node.value if tag == "!relative" else None


_Loader.add_multi_constructor("", _construct_tagged_value)


def _load_config(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if path.suffix == ".toml":
        values = _to_dict(parse_toml(text, path))
        values = _to_dict(values.get("project", values))
        if isinstance(extensions := values.get("markdown_extensions"), dict):  # TOML nests a dotted name.
            extensions |= {f"pymdownx.{name}": item for name, item in _to_dict(extensions.pop("pymdownx", {})).items()}
        return values
    try:
        return _to_dict(yaml.load(text, _Loader))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise SitegenError(f"{path}:{line}: not valid YAML. Fix it, and run `sitegen init` again.") from None


def _to_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _to_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _index_options_by_name(value: object) -> dict[str, dict[str, Any]]:
    """Return plugin or extension options by name. `value` is a dict, or a list of names and single-key dicts."""
    tables = (item if isinstance(item, dict) else {str(item): {}} for item in _to_list(value))
    return {
        str(name).removeprefix("material/"): _to_dict(options) for table in tables for name, options in table.items()
    }


def _format_toml_pair(key: object, value: object, indent: str = "") -> str:
    name = key if re.fullmatch(r"[\w-]+", str(key), re.ASCII) else _format_toml_value(str(key))
    return f"{name} = {_format_toml_value(value, indent)}"


def _format_toml_value(value: object, indent: str = "") -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_format_toml_pair(key, item, indent) for key, item in value.items()) + " }"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return (
            "[\n" + "".join(f"{indent}  {_format_toml_value(item, indent + '  ')},\n" for item in value) + f"{indent}]"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_format_toml_value, value))}]"
    return json.dumps(make_printable(value) if isinstance(value, str) else value, ensure_ascii=False)


@dataclass
class MkDocsMigration:
    settings: dict[str, object] = field(default_factory=dict)
    tables: dict[str, dict[str, object]] = field(default_factory=dict)
    unsupported_items: list[str] = field(default_factory=list)
    value_count: int = 0

    def to_toml(self, **defaults: object) -> str:
        settings = {key: value for key, value in (defaults | self.settings).items() if value}
        nav = {"nav": settings.pop("nav")} if "nav" in settings else {}
        lines = [f"{key} = {_format_toml_value(value)}" for key, value in (settings | nav).items()]
        for name, table in self.tables.items():
            lines += ["", f"[{name}]", *(_format_toml_pair(key, value) for key, value in table.items())]
        return "\n".join(lines) + "\n"

    def add_table(self, name: str, values: dict[str, Any]) -> None:
        """Add the nonempty `values`, if there are any."""
        if table := {key: value for key, value in values.items() if value}:
            self.tables[name] = table

    def _count_value(self, depth: int) -> None:
        self.value_count += 1
        if depth > limits.MAX_NESTING_DEPTH or self.value_count > 100_000:
            raise SitegenError("The config of MkDocs is too large, or refers to itself. Remove its YAML aliases.")

    def convert_data(self, value: object, depth: int = 0) -> Any:
        """Return `value` with only the types of TOML. A key whose value is null is dropped."""
        self._count_value(depth)
        if isinstance(value, dict):
            return {key: self.convert_data(item, depth + 1) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [self.convert_data(item, depth + 1) for item in value]
        return value if isinstance(value, bool | int | float) else str(value or "")

    def convert_nav(self, entries: object, depth: int = 0) -> list[object]:
        nav_entries: list[object] = []
        for entry in _to_list(entries):
            self._count_value(depth)
            for title, target in entry.items() if isinstance(entry, dict) else [("", entry)]:
                if not isinstance(target, str):
                    nav_entries.append({"title": unescape(str(title)), "pages": self.convert_nav(target, depth + 1)})
                elif target.startswith(("https://", "http://")) or target.lower().endswith((".md", ".markdown")):
                    nav_entries.append({"title": unescape(str(title)), "page": target} if title else target)
                else:
                    self.unsupported_items.append(f'the nav entry "{target}", which is not a page')
        return nav_entries


def _list_included_hidden_paths(mkdocs_config: dict[str, Any]) -> list[str]:
    """MkDocs publishes a hidden file only through a pattern such as `!.well-known`."""
    return re.findall(r"(?m)^ *!/?(\.[\w-]+)", str(mkdocs_config.get("exclude_docs") or ""))


def _convert_exclusions(mkdocs_config: dict[str, Any], docs_directory: Path, migration: MkDocsMigration) -> list[str]:
    """Join the lists of patterns. A `!` pattern must not publish a file that another list excludes."""
    pattern_lists = [
        [line.strip() for line in str(mkdocs_config.get(key) or "").splitlines() if line.strip()[:1] not in "#"]
        for key in ("exclude_docs", "draft_docs")
    ]
    first, second = sorted(pattern_lists, key=lambda patterns: not any(item[0] == "!" for item in patterns))
    migration.unsupported_items += (f'the pattern "{item}" of draft_docs' for item in second if item[0] == "!")
    draft_directories = (
        f"/{file.parent.relative_to(docs_directory).as_posix()}/"
        for file in sorted(docs_directory.rglob(".meta.yml"))
        if _load_config(file).get("draft")
    )
    template_directories = ["/templates/"] if (docs_directory / "templates").is_dir() else []  # MkDocs excludes it.
    return [*template_directories, *first, *(item for item in second if item[0] != "!"), *draft_directories]


def _convert_plugins(
    plugins: dict[str, dict[str, Any]],
    mkdocs_config: dict[str, Any],
    migration: MkDocsMigration,
    resolve_path: Callable[[str], str],
) -> None:
    if "macros" in plugins:
        migration.tables["extra"] = migration.convert_data(_to_dict(mkdocs_config.get("extra")))
        delimiters = {f"j2_{name}_string": name for name in get_args(MacroDelimiter)}
        migration.add_table(
            "macro_delimiters", {name: str(plugins["macros"].get(key) or "") for key, name in delimiters.items()}
        )
        other_options = sorted(map(str, plugins["macros"].keys() - {"render_by_default", *delimiters}))
        migration.unsupported_items += (f"the option {name} of the plugin macros" for name in other_options)
    if "mkdocstrings" in plugins:
        handler = _to_dict(_to_dict(plugins["mkdocstrings"].get("handlers")).get("python"))
        paths = [resolve_path(str(path)) for path in _to_list(handler.get("paths"))]
        migration.tables["api"] = {
            # mkdocstrings also finds the installed package.
            "paths": list(dict.fromkeys([*paths, resolve_path("."), resolve_path("src")])),
            "options": migration.convert_data(_to_dict(handler.get("options"))),
        }
        if handler.get("inventories") or handler.get("import"):
            migration.unsupported_items.append("the inventories of other sites; save them, and set api.inventories")
    if "blog" in plugins:
        migration.tables["blog"] = {
            name: migration.convert_data(plugins["blog"][key])
            for key, name in _BLOG_OPTIONS.items()
            if plugins["blog"].get(key) is not None
        }
        migration.unsupported_items += (
            f"the option {name} of the blog" for name in plugins["blog"] if name not in _BLOG_OPTIONS
        )


def migrate_config(path: Path, site_directory: Path) -> MkDocsMigration:
    """Convert the mkdocs.yml at `path` to settings for a new config in `site_directory`."""
    mkdocs_config, migration = _load_config(path), MkDocsMigration()

    def get_string(key: str, table: dict[str, Any] = mkdocs_config) -> str:
        return str(table[key]) if type(table.get(key)) in (str, int, float) else ""

    def to_relative_path(file: Path) -> str:
        return Path(os.path.relpath(file, site_directory)).as_posix()

    def resolve_asset(name: object, asset_kind: str) -> str:
        if isinstance(name, str) and name and (docs_directory / name).is_file():
            return to_relative_path(docs_directory / name)
        migration.unsupported_items += [f'the {asset_kind} "{name}", which is not a file of the docs'] if name else []
        return ""

    docs_directory, theme = path.parent / (get_string("docs_dir") or "docs"), _to_dict(mkdocs_config.get("theme"))
    extensions, plugins = (
        _index_options_by_name(mkdocs_config.get("markdown_extensions")),
        _index_options_by_name(mkdocs_config.get("plugins")),
    )
    repository_url, edit_url = (
        get_string("repo_url").rstrip("/"),
        get_string("edit_uri") or f"edit/main/{get_string('docs_dir') or 'docs'}",
    )
    edit_url = edit_url if "://" in edit_url else repository_url and f"{repository_url}/{edit_url.lstrip('/')}"
    snippets = extensions.get("pymdownx.snippets", {})
    base_paths = [base_path for base_path in _to_list(snippets.get("base_path")) if isinstance(base_path, str)]
    migration.settings = {
        "title": get_string("site_name") or site_directory.name,
        "description": get_string("site_description"),
        "url": get_string("site_url") if get_string("site_url").startswith("http") else "",
        "docs": to_relative_path(docs_directory),
        "home": "page",
        "addresses": "files" if mkdocs_config.get("use_directory_urls") is False else "folders",
        "remote_images": True,
        "language": get_string("language", theme) or get_string("locale", theme).replace("_", "-"),
        "edit_url": edit_url and f"{edit_url.rstrip('/')}/{{path}}",
        "source_url": "github.com" in repository_url and f"{repository_url}/blob/{{commit}}/{{path}}#L{{line}}",
        "unpublished": _convert_exclusions(mkdocs_config, docs_directory, migration),
        "published": ["*", *(f"/{name}" for name in _list_included_hidden_paths(mkdocs_config))],
        "macros": "macros" in plugins and (plugins["macros"].get("render_by_default") is not False or "opt-in"),
        "math": "pymdownx.arithmatex" in extensions,
        "snippet_paths": [
            to_relative_path(
                docs_directory if base_path == "$docs_dir" else path.parent / base_path.replace("$config_dir", ".")
            )
            for base_path in base_paths
        ],
        "snippets_on_every_page": [name for name in _to_list(snippets.get("auto_append")) if isinstance(name, str)],
        "nav": migration.convert_nav(mkdocs_config.get("nav")),
    }
    colours = (get_string("primary", _to_dict(palette)) for palette in _to_list(theme.get("palette")))
    colour = next(
        (_COLOURS.get(name.replace("-", " "), name) for name in colours if name not in ("", "white", "black")), ""
    )
    theme_values = {
        "accent": colour if is_color(colour) else "",
        "logo": resolve_asset(theme.get("logo"), "logo") or resolve_asset(theme.get("favicon"), "favicon"),
        "css": list(
            filter(None, (resolve_asset(name, "stylesheet") for name in _to_list(mkdocs_config.get("extra_css"))))
        ),
    }
    migration.add_table("theme", theme_values)
    _convert_plugins(plugins, mkdocs_config, migration, lambda name: to_relative_path(path.parent / name))
    redirects = _to_dict(plugins.get("redirects", {}).get("redirect_maps"))
    migration.add_table("redirects", {old: new for old, new in redirects.items() if isinstance(new, str)})
    migration.unsupported_items += [f"the plugin {name}" for name in plugins if name not in _BUILT_IN_PLUGINS]
    migration.unsupported_items += [
        f"the extension {name}" for name in extensions if name.rpartition(".")[2] not in _SUPPORTED_EXTENSIONS
    ]
    migration.unsupported_items += ["the theme's own templates"] if theme.get("custom_dir") else []
    handled_keys = _HANDLED_KEYS | migration.tables.keys()
    migration.unsupported_items += [f"the setting {key}" for key in mkdocs_config if key not in handled_keys]
    return migration
