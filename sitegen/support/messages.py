"""Text that is English everywhere but in a page, where the theme translates it."""

from collections.abc import Mapping, Sequence
from typing import Self


class Message(str):
    """An English string that keeps its gettext id and its values. Any string operation gives a plain string."""

    template: str
    values: Mapping[str, object]

    @classmethod
    def create(cls, template: str, plural: str = "", /, **values: object) -> Self:
        """`plural` replaces `template` unless the value `count` is 1. Integers get thousands separators."""
        texts = {name: f"{value:,}" if isinstance(value, int) else value for name, value in values.items()}
        message = cls((plural if plural and values["count"] != 1 else template).format_map(texts))
        message.template, message.values = template, values
        return message


create_message = Message.create


def join_messages(template: str, messages: Sequence[str]) -> str:
    """Join `messages` in pairs with `template`, which has the fields `first` and `second`."""
    if len(messages) < 2:
        return messages[0] if messages else ""
    return create_message(template, first=join_messages(template, messages[:-1]), second=messages[-1])


def join_with_and(messages: Sequence[str]) -> str:
    return join_messages("{first} and {second}", messages)
