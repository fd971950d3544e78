"""Syntax highlighting with a few short CSS classes that the theme colours."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from markupsafe import Markup

if TYPE_CHECKING:
    from pygments.lexer import Lexer

MAX_CODE_LENGTH, MAX_LINE_LENGTH, TIMEOUT_SECONDS = 50_000, 2_000, 2
_CSS_CLASSES = {
    ("Comment",): "c",
    ("Keyword",): "k",
    ("Operator", "Word"): "k",
    ("Literal", "String"): "s",
    ("Literal", "Number"): "n",
    ("Name", "Tag"): "t",
    ("Name", "Attribute"): "t",
    ("Name", "Function"): "t",
    ("Name", "Class"): "t",
    ("Generic", "Inserted"): "gi",
    ("Generic", "Deleted"): "gd",
}


@cache
def _find_lexer(language: str) -> Lexer | None:
    from pygments import lexers

    # Pygments' own lookup would search every installed package for an alias that it does not know.
    class_names = (name for name, (_, _, aliases, _, _) in lexers.LEXERS.items() if language in aliases)
    class_name = None if language in ("text", "raw") else next(class_names, None)
    lexer: Lexer | None = getattr(lexers, class_name)(stripnl=False, ensurenl=True) if class_name else None
    return lexer


@cache
def _get_css_class(token_type: tuple[str, ...]) -> str:
    return _CSS_CLASSES.get(token_type[:2]) or _CSS_CLASSES.get(token_type[:1], "")


@contextmanager
def _enforce_timeout() -> Iterator[None]:
    """Raise TimeoutError after `TIMEOUT_SECONDS` of CPU time. Only a signal can interrupt a backtracking lexer."""

    def raise_timeout(*_: object) -> None:
        raise TimeoutError

    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handler = signal.signal(signal.SIGVTALRM, raise_timeout)
    signal.setitimer(signal.ITIMER_VIRTUAL, TIMEOUT_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous_handler)


def highlight_code(code: str, language: str | None) -> Markup:
    """Return `code` as HTML. It is only escaped if `language` is unknown or a length or time limit is exceeded."""
    lexer = _find_lexer(language.lower()) if language and len(code) <= MAX_CODE_LENGTH else None
    if lexer is None or (len(code) > MAX_LINE_LENGTH and max(map(len, code.splitlines())) > MAX_LINE_LENGTH):
        return Markup(escape(code, quote=False))
    html_parts, open_class = [], ""
    try:
        with _enforce_timeout():
            for token_type, token_text in lexer.get_tokens(code):
                css_class = _get_css_class(token_type)
                if css_class != open_class and not token_text.isspace():
                    html_parts.append(
                        ("</span>" if open_class else "") + (f"<span class={css_class}>" if css_class else "")
                    )
                    open_class = css_class
                html_parts.append(escape(token_text, quote=False))
    except TimeoutError, RecursionError:
        return Markup(escape(code, quote=False))
    return Markup("".join(html_parts).removesuffix("\n") + ("</span>" if open_class else ""))
