"""The titles of Playwright's actions."""

import re

from sitegen.support.text import collapse_whitespace, join_nonempty, truncate_text

MAX_TITLE_LENGTH = 200
_TYPED_VALUE = re.compile(r'(?s)^(Fill|Type|Insert|Press sequentially) ".*?(?:"(?= (?:getBy\w+|\w*[lL]ocator)\()|\Z)')


def remove_typed_value(title: str) -> str:
    """A title does not show whether its field was a password, so no typed value is kept."""
    return _TYPED_VALUE.sub(r"\1", title)


def format_action_title(title: str, subtitle: str | None = None) -> str:
    return truncate_text(collapse_whitespace(join_nonempty(" ", remove_typed_value(title), subtitle)), MAX_TITLE_LENGTH)
