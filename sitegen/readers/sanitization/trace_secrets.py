"""The secrets that only the structure of a Playwright trace identifies: typed passwords and cookie values."""

import re
from collections.abc import Iterator

from sitegen.model.run import Json
from sitegen.readers.sanitization.secrets import is_distinctive

TYPED_VALUE_KEY = "__playwright_value_"
_COOKIE_LIST = re.compile(rb'"cookies"\s*:\s*\[\s*[^\]\s]')


def may_have_trace_secrets(line: bytes) -> bool:
    """Return False if `iter_trace_secrets` finds nothing in any object of the JSON `line`."""
    return b"password" in line.lower() or bool(_COOKIE_LIST.search(line))


def iter_trace_secrets(json_object: Json) -> Iterator[str]:
    typed_password = json_object.get(TYPED_VALUE_KEY) if json_object.get("type") == "password" else None
    if "password" in str(json_object.get("selector") or json_object.get("locator") or "").lower():
        # The locator may have matched no element.
        typed_password = json_object.get("value") or json_object.get("text")
    if typed_password and isinstance(typed_password, str):
        yield typed_password
    if isinstance(cookies := json_object.get("cookies"), list):
        values = (str(cookie.get("value", "")) for cookie in cookies if isinstance(cookie, dict))
        yield from filter(is_distinctive, values)
