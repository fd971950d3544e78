"""The Jinja environment."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from sitegen.render.translation import Translator
from sitegen.support.version import VERSION

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
# themes/ is inside the package in a wheel, and next to it in a checkout.
THEMES_DIRECTORY = (
    _PACKAGE_DIRECTORY / "themes" if (_PACKAGE_DIRECTORY / "themes").is_dir() else _PACKAGE_DIRECTORY.parent / "themes"
)


class _StripIndentation(Extension):
    """Strips indentation from bundled templates at compile time. User templates are not modified."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        is_bundled = stream.filename and Path(stream.filename).is_relative_to(THEMES_DIRECTORY)
        for token in stream:
            if is_bundled and token.type == "data":
                stripped_text = re.sub(r"(?:^|(?<=>))[ \t]*\n\s*|[ \t]*\n\s*(?=<|\Z)", "", token.value)
                token = Token(token.lineno, "data", re.sub(r"[ \t]*\n\s*", " ", stripped_text))
            yield token


class _TranslateStaticText(Extension):
    priority = 200  # After the indentation is stripped.

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        translator = cast(Translator, self.environment.globals["translator"])
        for token in stream:
            yield token._replace(value=translator.translate_static_text(token.value)) if token.type == "data" else token


class _BestEffortBytecodeCache(FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # The cache is only an optimization.
            super().dump_bytecode(bucket)


def create_environment(template_directories: Sequence[Path], translator: Translator) -> Environment:
    loader = FileSystemLoader(template_directories, encoding="utf-8-sig")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, extensions=[_StripIndentation], auto_reload=False
    )
    environment.globals |= {"translator": translator, "_": translator.render_message}
    cache_key = VERSION
    if translator.messages:
        environment.add_extension(_TranslateStaticText)
        environment.finalize = translator.translate_value
        cache_key += hashlib.sha256(repr(translator.messages).encode()).hexdigest()[:16]
    with suppress(RuntimeError, OSError):  # No usable temporary directory.
        environment.bytecode_cache = _BestEffortBytecodeCache(pattern=f"sitegen-{cache_key}-%s.cache")
    return environment
