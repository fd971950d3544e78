"""Translates a page's own text through gettext catalogs. Babel is loaded only for a language other than English."""

import io
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from markupsafe import Markup, escape

from sitegen.support.errors import SitegenError
from sitegen.support.files import read_text
from sitegen.support.messages import Message, create_message
from sitegen.support.text import format_date_time

_FIELD = re.compile(r"\{(\w+)\}")
_TEXT_NODE = re.compile(r"(?:\A|(?<=>))(\s*)([^<>]*[^<>\s])(?=\s*(?:<|\Z))")
_LABEL = re.compile(r'(aria-label="|alt=")([^"]+)(?=")')


class Translator:
    """English, which needs no catalog."""

    def __init__(self) -> None:
        self.messages: dict[str, Sequence[str]] = {}
        """The forms of each translation, by its English text."""
        self.plural_ids: dict[str, str] = {}

    def format_number(self, number: int) -> str:
        return f"{number:,}"

    def format_date_time(self, timestamp_ms: float) -> str:
        return format_date_time(timestamp_ms)

    def _select_form(self, forms: Sequence[str], count: object) -> str:
        return forms[0]

    def translate_text(self, text: str) -> str:
        return self.messages[text][0] if text in self.messages else text

    def translate_value(self, value: object) -> object:
        """Translate `value` if it is a `Message`. Other text is the user's."""
        if not isinstance(value, Message):
            return value
        forms = self.messages.get(value.template)
        if not forms and "count" in value.values:
            return str(value)
        template = self._select_form(forms, value.values.get("count", 1)) if forms else value.template
        return self._fill_fields(template, value, str)

    def _fill_fields(self, template: str, message: Message, convert_text: Callable[[object], str]) -> str:
        def format_field(match: re.Match[str]) -> str:
            value = message.values.get(match[1], match[0])
            return convert_text(self.format_number(value) if isinstance(value, int) else self.translate_value(value))

        return _FIELD.sub(format_field, template)

    def render_message(self, template: str, plural: str = "", /, **values: object) -> Markup:
        """The function `_` of templates. A value may be markup."""
        count, forms = values.get("count", 1), self.messages.get(template)
        text = self._select_form(forms, count) if forms else plural if plural and count != 1 else template
        return Markup(self._fill_fields(escape(text), create_message("", **values), escape))

    def translate_static_text(self, html: str) -> str:
        """Translate each text node and label of a template that a catalog has."""

        def replace_text(match: re.Match[str]) -> str:
            return match[1] + str(escape(self.messages[match[2]][0])) if match[2] in self.messages else match[0]

        return _LABEL.sub(replace_text, _TEXT_NODE.sub(replace_text, html))

    def select_script_messages(self, script: str) -> dict[str, str]:
        """Return the translations of the strings in `script`, which has a singular and a plural as two strings."""
        singulars = {text: self._select_form(forms, 1) for text, forms in self.messages.items()}
        plurals = {plural: self._select_form(self.messages[text], 5) for text, plural in self.plural_ids.items()}
        literals = {text: text.encode("unicode_escape").decode() for text in singulars | plurals}
        return {
            text: translation
            for text, translation in (singulars | plurals).items()
            if f'"{text}"' in script or f'"{literals[text]}"' in script
        }


class CatalogTranslator(Translator):
    def __init__(self, language: str, catalog_files: Sequence[Path]) -> None:
        """An earlier file of `catalog_files` overrides a later one."""
        import gettext

        from babel import Locale, UnknownLocaleError
        from babel.messages import pofile
        from babel.messages.plurals import get_plural

        try:
            self._locale = Locale.parse(language.replace("_", "-"), sep="-")
        except ValueError, UnknownLocaleError:
            raise SitegenError(f'The language "{language}" is not known. Give a code such as de or pt-BR.') from None
        super().__init__()
        self._get_plural_index = gettext.c2py(get_plural(self._locale).plural_expr)
        for file in reversed(catalog_files):
            try:
                catalog = pofile.read_po(io.StringIO(read_text(file)), self._locale, abort_invalid=True)
            except (pofile.PoFileError, ValueError) as error:
                line = getattr(error, "lineno", 0) + 1
                raise SitegenError(f"{file}:{line}: not a valid gettext catalog. Correct it in a PO editor.") from None
            for entry in catalog:
                ids, forms = (
                    [item] if isinstance(item, str) else list(item or ()) for item in (entry.id, entry.string)
                )
                if ids[0] and forms and all(forms) and not entry.fuzzy:
                    self.messages[ids[0]] = forms
                    self.plural_ids |= {ids[0]: ids[1]} if ids[1:] else {}

    def format_number(self, number: int) -> str:
        from babel.numbers import format_decimal

        return format_decimal(number, locale=self._locale) if number > 999 else str(number)

    def format_date_time(self, timestamp_ms: float) -> str:
        from babel.dates import format_date, format_time

        time = datetime.fromtimestamp(timestamp_ms // 1000, UTC)
        return f"{format_date(time, locale=self._locale)} {format_time(time, 'short', locale=self._locale)} UTC"

    def _select_form(self, forms: Sequence[str], count: object) -> str:
        return forms[min(self._get_plural_index(count if isinstance(count, int) else 1), len(forms) - 1)]


def find_catalog_files(language: str, directories: Sequence[Path]) -> list[Path]:
    """Return the catalogs of `language` in `directories`. `de-AT` also takes `de.po`, and `pt` takes `pt-BR.po`."""
    name = language.lower().replace("_", "-")
    base_name = name.partition("-")[0]
    files: list[Path] = []
    for directory in directories:
        by_name = {file.stem.lower().replace("_", "-"): file for file in sorted(directory.glob("locales/*.po"))}
        related_names = (
            name,
            base_name,
            *(item for item in by_name if item.startswith(f"{base_name}-") and name == base_name),
        )
        files += (by_name[item] for item in dict.fromkeys(related_names) if item in by_name)
    return files
