"""Patterns for secrets in text and for the keys that hold them, and the masker that applies them."""

import binascii
import re
from base64 import b64decode
from collections.abc import Callable, Iterable
from functools import cache

from pydantic_core import SchemaValidator, to_json
from pydantic_core import core_schema as cs

from sitegen.readers.sanitization.occurrences import SecretOccurrenceMasker
from sitegen.support.text import MASK

TOKEN_PATTERNS = (
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_[A-Za-z0-9_]{20,}",
    r"glpat-[A-Za-z0-9_-]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[A-Za-z0-9_-]{35}",
    r"xox[abeprs]-[A-Za-z0-9-]{10,}",
    r"hooks\.slack\.com/services/[A-Za-z0-9/]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}",
    r"whsec_[A-Za-z0-9]{20,}",
    r"sk-[A-Za-z0-9_-]{20,}",
    r"(?:npm|hf)_[A-Za-z0-9]{30,}",
    r"pypi-Ag[A-Za-z0-9_-]{30,}",
    r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
)

# A key may have any prefix: DB_PASSWORD and clientSecret end in one of these.
_DEFINITE_KEYS = (
    r"pass(?:word|wd|phrase)|pwd|secret"
    r"|(?:api|access|private|secret|account|license|signing|encryption|subscription|master)[_ -]?key"
    r"|(?:access|refresh|auth|api|session|bearer|csrf|private|security)[_ -]?token"
)
# These keys also name non-secrets, such as a parser's token, so a value is masked only if it looks generated.
_LIKELY_KEYS = r"token|credentials?|session[_-]?id|signature|[_-](?:pass|key|auth)"
_KEY_SUBSTRINGS = "pass|pwd|secret|key|token|credential|session|sig|auth"
_TYPING_METHODS = r"fill|type|send_?keys|press_?sequentially|set_?value"
_HEADER_KEYS = r"authorization|cookie"
_KEY_ENDING = r"(?:s|[_ -]?(?:confirm(?:ation)?|hash|base|value|\d))?"
_KEY = rf"(?:(?P<sure>{_DEFINITE_KEYS})|{_LIKELY_KEYS}){_KEY_ENDING}"

PREFILTER_PATTERNS = (
    *TOKEN_PATTERNS,
    "PRIVATE KEY-----",
    r'://[^/" ]*(?::[^" ]*)?@',
    rf"(?i-u:(?:{_DEFINITE_KEYS}|{_LIKELY_KEYS}|{_HEADER_KEYS}){_KEY_ENDING}(?:[\]\\\"'&>]|[ ]*[=:]|[ ]+\\))",
    rf"(?i-u:pass(?:word|wd)[a-z_]*\.(?:{_TYPING_METHODS}))",
    rf"(?i-u:--[a-z-]*(?:{_DEFINITE_KEYS}|token)|[?&#;](?:key|sig|auth)=|bearer |basic |\bcurl\b)",
)
"""The JSON form of any text with a secret contains one of these. The syntax is that of Rust's regex crate."""

_QUOTE = r"""(?:\\{0,3}["']|&quot;|&\#(?:34|39|x27);)"""
_QUOTED = rf"""(?P<open>b?(?P<quote>{_QUOTE}))(?![\s),;}}\]])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n]))++)"""
_NEXT_PAIR = r"[&;,](?:amp;)?[ ]?[\w .-]{1,40}[=:]"
_BARE = rf"""(?P<bare>(?:(?!{_NEXT_PAIR}|[;,)\]}}]++(?:\s|$|["']))[^\s"'<>\\])++)"""
_VALUE = rf"(?:{_QUOTED}|{_BARE})"
_ASSIGNMENT = rf"{_QUOTE}?\]?(?P<gap>[ ]{{0,3}}(?:=>|:=|={{1,3}}|:)[ \t]{{0,3}})(?:\[(?=b?{_QUOTE}))?"
# Each pattern is paired with a substring that it requires, so most patterns are never compiled or run.
_KEY_VALUE_PATTERNS = (
    ("", rf"{_KEY}{_ASSIGNMENT}{_VALUE}"),  # password=x, "password": "x", :password => "x"
    ("value", rf"{_KEY}{_QUOTE},?[ ]{{0,3}}{_QUOTE}?value{_ASSIGNMENT}{_VALUE}"),  # HAR, and an HTML input
    (",", rf"[(\[]b?{_QUOTE}[\w#-]{{0,40}}?{_KEY}{_QUOTE},[ ]?{_QUOTED}(?=(?P=quote)[)\]])"),  # ("password", "x")
    ("textbox", rf'textbox "[^"]{{0,60}}?{_KEY}"(?: \[[\w=]{{1,20}}\]){{0,5}}: (?P<quoted>.+)'),  # An ARIA snapshot
    # getByLabel("Password").fill("x"), and password_field.send_keys("x")
    ("(", rf"{_KEY}(?:{_QUOTE}[^\n.]{{0,30}}\)|\w{{0,20}})\.(?:{_TYPING_METHODS})\({_QUOTED}"),
    ("</", rf"<[\w:.-]{{0,40}}?{_KEY}>(?P<quoted>[^<\n]++)(?=</)"),
    ("--", rf"(?<![\w-])--[a-z-]{{0,30}}?{_KEY}[ ](?!-){_VALUE}"),
    ("--", rf"{_QUOTE}--[a-z-]{{0,30}}?{_KEY}{_QUOTE},[ ]?(?!{_QUOTE}-){_QUOTED}"),  # ["--password", "x"]
    ("=", rf"(?P<sure>(?!))?[?&#;](?:key|sig|auth)={_VALUE}"),
)

_NOT_MASKED = r"(?!\[masked\])"
# The separator between a header's name and value, in HTTP and in JSON, HAR, Python, Ruby and Go output.
_HEADER_SEPARATOR = (
    r"""\\?["']?(?:,\s{0,3}\\?["']value\\?["'])?\s{0,3}(?:=>|[:=]|,(?=\s{0,3}b?\\?["']))"""
    r"""\s{0,3}(?:\[(?!masked\]))?(?:b?\\?["'])?"""
)
_CREDENTIAL = r"(?=[\w.~+/%-]{0,200}(?:\d|=(?!\w))|[\w.~+/%-]{16})[\w.~+/=%:-]{8,}"
_COOKIE_NAME = r"""[^\s;="'\\]{1,200}"""
_TOKEN_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-F]))(?<![A-Za-z0-9_-]-(?=eyJ|SG\.))(?<!_(?=eyJ|SG\.))"
_SLUG = r"sk-(?:[a-z-]{20,80}\b|(?:[a-z0-9]{1,15}-){2,12}[a-z0-9]{1,15}(?![\w-]))"

_TOKEN = rf"{_TOKEN_START}(?!{_SLUG})(?:{'|'.join(TOKEN_PATTERNS)})"

# For each pattern, group 1 is kept and the rest of the match is masked.
_UNAMBIGUOUS_PATTERNS = (
    (
        "private key",
        r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?![\"'`]?[,.]? [a-z]{1,12}(?: |$))"
        r"[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|\Z)",
    ),
    ("@", rf"(://[^\s/:@\"']{{0,200}}:){_NOT_MASKED}(?!\d{{1,5}}[?,#])[^\s/\"']{{1,500}}(?=@)"),
    ("@", rf"(?<!http)(?<!https)(://[^\s/:@\"']{{1,200}}:){_NOT_MASKED}(?!\d{{1,5}}[/?,#]|/)[^\s@\"']{{1,500}}(?=@)"),
    ("@", r"(://)[A-Za-z0-9_-]{20,500}(?=@)"),
)
_HEADER_PATTERNS = (
    (
        "authorization",
        rf"(?i)(authorization{_HEADER_SEPARATOR}(?:bearer|basic|token|digest) ){_NOT_MASKED}[^\s\"',;\\\]]+",
    ),
    ("authorization", rf"(?i)(authorization{_HEADER_SEPARATOR}[a-z][\w-]{{1,20}} )(?![a-z]+\b){_CREDENTIAL}"),
    (
        "cookie",
        rf"(?i)(cookie{_HEADER_SEPARATOR})(?=[^\n\"']{{0,1000}}?=[^\s;\"']{{8}})"
        rf"{_COOKIE_NAME}=[^\s;\"'\\]*(?:; ?{_COOKIE_NAME}(?:=[^\s;\"'\\]*)?)*",
    ),
    ("authorization", rf"(?i)(authorization{_HEADER_SEPARATOR}){_CREDENTIAL}"),
    ("cookie", rf"(?i)(cookie{_HEADER_SEPARATOR}){_CREDENTIAL}"),
    ("bearer", r"(\b[Bb]earer )(?=[A-Za-z._~-]{0,200}[\d=])[A-Za-z0-9._~+/=-]{12,}"),
    ("curl", rf"""(\bcurl\b[^\n]{{0,300}}? (?:-u ?|--user[ =])["']?[^\s:"']{{0,100}}:){_NOT_MASKED}[^\s"']+"""),
)
_BASIC_AUTH = r"(?i)(\bbasic )([A-Za-z0-9+/]{4,2000}={0,2})"

_PLAIN_WORDS = r"(?:[a-z]+|[A-Z][a-z]*|[A-Z]+)(?:[_ .-](?:[a-z]+|[A-Z][a-z]*|[A-Z]+))*[.:!?]?"
_PLACEHOLDER_VALUE = (
    r"(?i)\[masked\].*|\*+|x{3,}|<.*>|\{\{.*|\$\{.*|\{\w*\}|%s|required|invalid|missing|expired|empty|incorrect"
)
_CODE = (
    r"(?i:none|null|nil|undefined|true|false|str|string|bytes|int|any)\W*"
    r"|[:{(\[/~].*|\$[A-Za-z_(]+\)?|[A-Za-z_][\w.]*[(\[].*|\w*(?:Error|Exception):?|(?:self|this|process|os)\.[\w.]+"
)

MAX_CLEAN_LINE_COUNT = 10_000


@cache
def _compile_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Compile on first use, because clean input needs none of the patterns."""
    return re.compile(pattern, flags)


@cache
def create_detector(*patterns: str) -> Callable[[str | bytes], bool]:
    """Return a predicate for whether a text matches any of `patterns`. pydantic's Rust engine is faster than `re`."""
    return SchemaValidator(cs.str_schema(pattern="|".join(patterns))).isinstance_python


def escape_as_json_pattern(text: str) -> str:
    """Return a pattern for `create_detector` that matches the start of `text` within a JSON string."""
    return "".join(
        f"\\x{{{ord(char):x}}}" for char in to_json(text.encode(errors="replace").decode()).decode()[1:-1][:200]
    )


def is_random_looking(value: str) -> bool:
    """Return True if `value` is neither plain words nor a small number."""
    if len(value) < 6 or " " in value.strip():
        return False
    return not _compile_pattern(_PLAIN_WORDS).fullmatch(value[:200]) or (len(value) >= 16 and value.isalpha())


def is_distinctive(value: str) -> bool:
    """Return True if `value` is unlikely to occur in other text by chance."""
    return is_random_looking(value) and any(map(str.isalpha, value))


def is_header_key(key: str) -> bool:
    return bool(_compile_pattern(rf"(?:{_HEADER_KEYS})$", re.IGNORECASE).search(key[-40:]))


def is_secret_value(key: str, value: str) -> bool:
    """Return True if `key` marks `value` as a secret, in structured data such as a labelled doc entry."""
    match = _compile_pattern(rf"{_KEY}:?$", re.IGNORECASE).search(key[-60:])
    if not match or not value or _compile_pattern(_PLACEHOLDER_VALUE).fullmatch(value[:200]):
        return False
    return bool(match["sure"]) or _is_likely_secret(key, value)


def _is_likely_secret(key: str, value: str) -> bool:
    # Caches, maps and translations also have keys, so only a long value with a digit counts as a secret.
    if key.lower().rstrip("s:\"'= \\").endswith("key"):
        return len(value) >= 16 and is_random_looking(value) and any(map(str.isdigit, value)) and ":" not in value
    return is_random_looking(value)


class SecretMasker:
    def __init__(self) -> None:
        self.masked_count = 0
        self._clean_lines: set[tuple[str, bool]] = set()
        """A cache of lines without secrets, such as `send(token=token)`, which recur in every traceback."""
        self.occurrence_masker: SecretOccurrenceMasker | None = None
        """If set, it records each masked value."""

    def record_secret(self, secret: str) -> None:
        """Record `secret`, unless it is a plain word or a number, which would mask unrelated text."""
        if self.occurrence_masker is not None and is_distinctive(secret):
            self.occurrence_masker.add_secret(secret)

    def _mask_value(self, prefix: str = "", value: str = "") -> str:
        self.masked_count += 1
        self.record_secret(value)
        return prefix + MASK

    def mask_tokens(self, text: str) -> str:
        return (
            _compile_pattern(_TOKEN).sub(lambda _: self._mask_value(), text)
            if create_detector(*TOKEN_PATTERNS)(text)
            else text
        )

    def mask_values(self, text: str, values: Iterable[str]) -> str:
        for value in values:
            self.masked_count += text.count(value)
            text = text.replace(value, MASK)
        return text

    def mask_matches(self, text: str, patterns: Iterable[re.Pattern[str]]) -> str:
        for pattern in patterns:
            text = pattern.sub(lambda match: self._mask_value() if match[0] else "", text)
        return text

    def mask_secrets(self, text: str, *, is_title: bool) -> str:
        """Mask the secrets in `text`. With `is_title`, keep plain words after a key, which may be a topic there."""

        def mask_header(match: re.Match[str]) -> str:
            value = match[0][len(match[1]) :]
            if is_title and not is_random_looking(value.replace(" ", "")):
                return match[0]
            if "cookie" in match[1].lower():  # A cookie's attributes, such as its domain, are not secrets.
                return self._mask_value(match[1], value.partition(";")[0].partition("=")[2])
            return self._mask_value(match[1], value)

        def mask_basic_auth(match: re.Match[str]) -> str:
            return self._mask_value(match[1]) if _is_user_and_password(match[2]) else match[0]

        text = self.mask_tokens(text)
        lowercase_text = text.lower()
        for required_substring, pattern in _UNAMBIGUOUS_PATTERNS:
            if required_substring in lowercase_text:
                text = _compile_pattern(pattern).sub(
                    lambda match: self._mask_value(match[1], match[0][len(match[1]) :]), text
                )
        for required_substring, pattern in _HEADER_PATTERNS:
            if required_substring in lowercase_text:
                text = _compile_pattern(pattern).sub(mask_header, text)
        if "basic " in lowercase_text:
            text = _compile_pattern(_BASIC_AUTH).sub(mask_basic_auth, text)
        has_key = create_detector(f"(?i:{_KEY_SUBSTRINGS})")
        if not has_key(text):
            return text
        # A keyed value never spans lines, and most lines of a traceback have no key.
        return "\n".join(
            self._mask_keyed_values(line, is_title) if has_key(line) else line for line in text.split("\n")
        )

    def _mask_keyed_values(self, line: str, is_title: bool) -> str:
        if (line, is_title) in self._clean_lines:
            return line
        masked_line, lowercase_line = line, line.lower()
        for required_substring, pattern in _KEY_VALUE_PATTERNS:
            if required_substring in lowercase_line:
                masked_line = _compile_pattern(pattern, re.IGNORECASE).sub(
                    lambda match: self._mask_keyed_value(match, is_title), masked_line
                )
        if masked_line == line and len(self._clean_lines) < MAX_CLEAN_LINE_COUNT:
            self._clean_lines.add((line, is_title))
        return masked_line

    def _mask_keyed_value(self, match: re.Match[str], is_title: bool) -> str:
        groups = match.groupdict()
        group = "quoted" if groups["quoted"] else "bare"
        key, value = match.string[match.start() : match.start(group)], match[group]
        if value.startswith(MASK[:-1]) or _compile_pattern(_PLACEHOLDER_VALUE).fullmatch(value[:200]):
            return match[0]
        if group == "bare" and _is_code_or_prose(match):
            return match[0]
        is_secret = (is_random_looking(value) or not is_title) if match["sure"] else _is_likely_secret(key, value)
        return self._mask_value(key, value) if is_secret else match[0]


def _is_code_or_prose(match: re.Match[str]) -> bool:
    """Return True for source code such as `password=password`, or prose such as "password: must be longer"."""
    value, key = match["bare"], match["sure"] or ""
    if _compile_pattern(_CODE).fullmatch(value[:200]) or value.lower().rpartition(".")[2] == key.lower():
        return True
    gap = match.groupdict().get("gap", " ")
    following_word = _compile_pattern(r" [A-Za-z(]").match(match.string, match.end())
    return gap is not None and gap.endswith(" ") and bool(following_word) and not is_random_looking(value)


def _is_user_and_password(encoded: str) -> bool:
    try:
        decoded = b64decode(encoded.rstrip("=") + "==").decode()
    except binascii.Error, UnicodeDecodeError:
        return False
    return ":" in decoded and decoded.isprintable() and len(decoded) > 3
