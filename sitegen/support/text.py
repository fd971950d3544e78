"""Text formatting shared by pages, files and terminal output."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from sitegen.support.messages import create_message

DAY_MS = 86_400_000
MASK = "[masked]"
CONTROL_CHARACTER = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"


def get_current_time_ms() -> int:
    """Return the current epoch time in milliseconds, or SOURCE_DATE_EPOCH for a reproducible build."""
    source_date_epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
    return int(source_date_epoch) * 1000 if source_date_epoch.isdecimal() else int(time.time() * 1000)


def format_count(number: int, noun: str, plural: str = "") -> str:
    return create_message(f"{{count}} {noun}", f"{{count}} {plural or noun + 's'}", count=number)


def format_iso_time(timestamp_ms: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(timestamp_ms // 1000)) + f".{int(timestamp_ms % 1000):03}Z"


def parse_time(timestamp: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat((timestamp or "").strip())
    except ValueError:
        return None


def format_date_time(timestamp_ms: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(timestamp_ms // 1000))


def format_duration(duration_ms: float) -> str:
    if duration_ms < 999.5:
        return f"{duration_ms:.0f} ms" if duration_ms >= 1 or not duration_ms else "<1 ms"
    if duration_ms < 59_950:
        return f"{duration_ms / 1000:.1f} s"
    minutes, seconds = divmod(round(duration_ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def format_relative_time(elapsed_ms: float) -> str:
    for unit, unit_ms in (("day", DAY_MS), ("hour", 3_600_000), ("minute", 60_000), ("second", 1000)):
        if abs(elapsed_ms) >= unit_ms:
            interval = format_count(int(abs(elapsed_ms) // unit_ms), unit)
            return f"{interval} ago" if elapsed_ms > 0 else f"{interval} from now"
    return "just now"


def format_byte_size(size: int) -> str:
    if size < 1024:
        return format_count(size, "byte")
    return f"{size / 1024:.0f} KB" if size < 1024**2 else f"{size / 1024**2:.1f} MB"


def collapse_whitespace(text: str) -> str:
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def humanize_name(name: str) -> str:
    """Convert a file or tag `name` to a title: "guest-checkout" becomes "Guest checkout"."""
    return (name[:1].upper() + name[1:]).replace("-", " ").replace("_", " ").strip() or name


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def truncate_middle(text: str, max_length: int) -> str:
    """Truncate `text` in the middle, since test runners print the failure reason first or last."""
    if len(text) <= max_length:
        return text
    half_length = max_length // 2
    return f"{text[:half_length]}\n… {len(text) - 2 * half_length:,} characters left out …\n{text[-half_length:]}"


def get_common_prefix_length(left: Sequence[object], right: Sequence[object]) -> int:
    return next(
        (index for index, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1]),
        min(len(left), len(right)),
    )


def format_truncated_list(names: Sequence[str], max_count: int = 5) -> str:
    omitted_count = len(names) - max_count
    text = ", ".join(names[:max_count])
    return create_message("{names} and {count} more", names=text, count=omitted_count) if omitted_count > 0 else text


def format_suggestion(word: str, candidates: Iterable[str]) -> str:
    import difflib

    close_matches = difflib.get_close_matches(word, list(candidates), n=1)
    return f'; did you mean "{close_matches[0]}"?' if close_matches else ""


def _get_control_symbol(match: re.Match[str]) -> str:
    code_point = ord(match[0])
    return chr(0x2400 + code_point) if code_point < 0x20 else "\ufffd"


def make_printable(text: str) -> str:
    """Replace each control character in `text` with a visible symbol."""
    return text if text.isprintable() else re.sub(CONTROL_CHARACTER, _get_control_symbol, text)


def make_data_printable(value: Any) -> Any:
    """Apply `make_printable` recursively to every string in `value`."""
    if isinstance(value, dict):
        return {make_printable(key): make_data_printable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(make_data_printable, value))
    return make_printable(value) if isinstance(value, str) else value


def matches_masked_text(masked_text: str, text: str) -> bool:
    """Return True if masking substrings of `text` could produce `masked_text`."""
    if MASK not in masked_text:
        return masked_text == text
    prefix, *middle_segments, suffix = masked_text.split(MASK)
    if not text.startswith(prefix):
        return False
    offset = len(prefix)
    for segment in middle_segments:
        offset = text.find(segment, offset)
        if offset < 0:
            return False
        offset += len(segment)
    return text.endswith(suffix, offset)


def join_nonempty(separator: str, *parts: str | None) -> str:
    return separator.join(part for part in parts if part)
