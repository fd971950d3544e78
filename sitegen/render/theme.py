"""Looks up templates, styles and scripts in the user's directory, then the theme's, then the default theme's."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, TemplateError
from markupsafe import Markup

from sitegen.formats.options import Look, is_web_url
from sitegen.render import css
from sitegen.render.jinja import THEMES_DIRECTORY, create_environment
from sitegen.render.minification import minify_stylesheet
from sitegen.render.translation import CatalogTranslator, Translator, find_catalog_files
from sitegen.support import text
from sitegen.support.errors import ExitCode, SitegenError
from sitegen.support.files import read_text
from sitegen.support.placeholders import make_placeholder
from sitegen.support.version import VERSION


def to_url_fragment(element_id: str) -> str:
    return "#" + (element_id if element_id.replace("-", "").isalnum() else quote(element_id, safe=""))


class Theme:
    def __init__(self, theme_options: Look) -> None:
        theme_names = sorted(directory.name for directory in THEMES_DIRECTORY.iterdir())
        if theme_options.theme not in theme_names:
            raise SitegenError(
                f'There is no theme "{theme_options.theme}"'
                f"{text.format_suggestion(theme_options.theme, theme_names) or '.'} "
                f"Choose from {', '.join(theme_names)}."
            )
        if theme_options.templates and not theme_options.templates.is_dir():
            raise SitegenError(f"{theme_options.templates}: no such template directory. Check the path in the config.")
        for file in filter(None, (theme_options.logo, theme_options.logo_dark, *theme_options.css)):
            if not file.exists():
                raise SitegenError(f"{file}: no such file. Check the path under [theme] in the config.")
        if theme_options.accent and not css.is_color(theme_options.accent):
            raise SitegenError(f'The accent "{theme_options.accent}" is not a CSS colour. Try one like "#0b57d0".')
        self.options = theme_options
        self._script_messages: dict[str, Markup] = {}
        self._search_directories = [
            *filter(None, [theme_options.templates]),
            THEMES_DIRECTORY / theme_options.theme,
            THEMES_DIRECTORY / "default",
        ]

    @cached_property
    def translator(self) -> Translator:
        language = self.options.language
        files = (
            find_catalog_files(language, self._search_directories) if language != "en" or self.options.templates else []
        )
        return CatalogTranslator(language, files) if files else Translator()

    def find_language_warnings(self) -> list[str]:
        """Return a warning if the pages stay in English for want of a catalog."""
        if self.translator.messages or self.options.language.lower().startswith("en"):
            return []
        names = ", ".join(sorted(file.stem for file in THEMES_DIRECTORY.glob("default/locales/*.po")))
        return [
            f'There is no catalog for the language "{self.options.language}", only for {names}. See docs/config.md.'
        ]

    def render_script_messages(self, script_name: str) -> Markup:
        """Return the element from which js/messages.js reads its translations."""
        if not self.translator.messages:
            return Markup()
        if script_name not in self._script_messages:
            messages = self.translator.select_script_messages(self.read_asset(script_name))
            content = json.dumps(messages, ensure_ascii=False).replace("<", "\\u003c")
            self._script_messages[script_name] = Markup(
                f'<script type="application/json" id="es-messages">{content}</script>'
            )
        return self._script_messages[script_name]

    @cached_property
    def environment(self) -> Environment:
        environment = create_environment(self._search_directories, self.translator)
        environment.filters |= {
            "duration": text.format_duration,
            "byte_size": text.format_byte_size,
            "day_and_time": self.translator.format_date_time,
            "iso_time": text.format_iso_time,
            "clip": text.truncate_text,
            "some": text.format_truncated_list,
            "clip_middle": text.truncate_middle,
            "fragment": to_url_fragment,
            "counted": text.format_count,
            "number": self.translator.format_number,
            "translate": self.translator.translate_text,
        }
        environment.tests["web_url"] = is_web_url
        environment.globals |= {
            "version": VERSION,
            "placeholder": make_placeholder,
            "language": self.options.language,
            "script_messages": self.render_script_messages,
        }
        return environment

    def _find_file(self, name: str) -> Path:
        return next(path for directory in self._search_directories if (path := directory / name).is_file())

    def read_asset(self, name: str) -> str:
        return read_text(self._find_file(name))

    def find_unused_file_warnings(self) -> list[str]:
        """Return a warning for each user file that neither overrides a bundled file nor is referenced by another."""
        if not (override_directory := self.options.templates):
            return []
        bundled_files, user_files = (
            {
                path.relative_to(root).as_posix(): path
                for path in sorted(root.rglob("*"))
                if path.suffix in (".html", ".css", ".js") and path.is_file()
            }
            for root in (THEMES_DIRECTORY / "default", override_directory)
        )
        user_source = "".join(read_text(path) for name, path in user_files.items() if name.endswith((".html", ".css")))
        return [
            f"{path}: the theme has no {name}, so this file is not used"
            + (text.format_suggestion(name, bundled_files) or ". Name it after the file that it overrides.")
            for name, path in user_files.items()
            if name not in bundled_files and name not in user_source and path not in self.options.css
        ]

    def build_stylesheet(self, *extra_names: str, get_url: Callable[[Path], str] = css.read_as_data_uri) -> str:
        names = ("palette.css", "base.css", "overview.css", "scenario.css", *extra_names, "theme.css")
        theme_css = "".join(css.read_stylesheet(self._find_file(name), get_url) for name in names)
        # Keep the hue, and clamp the lightness so that links have enough contrast in light and dark mode.
        shades = (
            f"oklch(from {self.options.accent} {lightness} min(c,.17) h)" for lightness in ("min(l,.5)", "max(l,.76)")
        )
        accent = self.options.accent and f":root{{--accent:light-dark({','.join(shades)})}}"
        stylesheets = [theme_css + accent, *(css.read_stylesheet(file, get_url) for file in self.options.css)]
        return "".join(map(minify_stylesheet, stylesheets)).replace("</", "<\\/")

    def render_template(self, name: str, /, **values: object) -> str:
        with translate_template_errors():
            return self.environment.get_template(name).render(values)

    def get_macro(self, template: str, name: str) -> Any:
        with translate_template_errors():
            module = self.environment.get_template(template).module
        if not hasattr(module, name):
            hint = _get_upgrade_hint(self._find_file(template))
            raise SitegenError(f'{self._find_file(template)}: has no macro "{name}". {hint}', ExitCode.GENERATION)
        return getattr(module, name)


@contextmanager
def translate_template_errors() -> Iterator[None]:
    try:
        yield
    except SitegenError:
        raise
    except Exception as error:
        import traceback

        location, is_user_template = "A template", False
        for frame, line in traceback.walk_tb(error.__traceback__):
            file = Path(frame.f_code.co_filename)
            if file.suffix == ".html" and not (is_user_template and file.is_relative_to(THEMES_DIRECTORY)):
                is_user_template = not file.is_relative_to(THEMES_DIRECTORY)
                # Jinja maps lines back to the template when it renders one, but not when Python calls a macro.
                template = frame.f_globals.get("__jinja_template__")
                location = f"{frame.f_code.co_filename}:{template.get_corresponding_lineno(line) if template else line}"
        if not (is_user_template or isinstance(error, TemplateError)):
            raise  # A bug in sitegen, not in a user template.
        raise SitegenError(
            f"{location}: {error}. {_get_upgrade_hint(Path(location.rpartition(':')[0]))}", ExitCode.GENERATION
        ) from None


def _get_upgrade_hint(template: Path) -> str:
    candidates = (THEMES_DIRECTORY / "default" / Path(*template.parts[-depth:]) for depth in (2, 1))
    default_template = next((path for path in candidates if path.is_file()), THEMES_DIRECTORY / "default")
    return (
        f"If this override was written for an earlier sitegen, copy {default_template} again and reapply your changes. "
        'docs/templates.md lists the renamed variables under "Upgrading".'
    )
