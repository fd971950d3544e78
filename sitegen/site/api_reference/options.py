"""The options of mkdocstrings-python that have an effect, with its defaults. The others concern only its theme."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from sitegen.support.validation import Range, SchemaValidationError, SchemaValidator


@dataclass(frozen=True)
class ApiOptions:
    docstring_style: Literal["google", "numpy", "sphinx", "auto"] | None = "google"
    docstring_options: dict[str, Any] = field(default_factory=dict)
    extensions: list[Any] = field(default_factory=list)
    filters: list[str] | Literal["public"] | None = field(default_factory=lambda: ["!^_[^_]"])
    group_by_category: bool = True
    heading: str = ""
    heading_level: Annotated[int, Range(1, 6)] = 2
    inherited_members: list[str] | bool = False
    members: list[str] | bool | None = None
    members_order: str | list[str] = "alphabetical"
    merge_init_into_class: bool = False
    parameter_headings: bool = False
    show_attribute_values: bool = True
    show_bases: bool = True
    show_if_no_docstring: bool = False
    show_object_full_path: bool = False
    show_root_full_path: bool = True
    show_root_heading: bool = False
    show_root_members_full_path: bool = False
    show_signature: bool = True
    show_source: bool = True
    show_submodules: bool = False
    hidden_sections: list[str] = field(default_factory=list)
    """The X of each `show_docstring_X: false`."""


_VALIDATOR = SchemaValidator(ApiOptions)


def parse_options(values: dict[str, Any]) -> ApiOptions:
    """Raise ValueError for a value of the wrong type."""
    prefix, names = "show_docstring_", {option.name for option in fields(ApiOptions)}
    hidden_sections = [
        key.removeprefix(prefix) for key, value in values.items() if str(key).startswith(prefix) and not value
    ]
    try:
        known_values = {key: value for key, value in values.items() if key in names}
        return _VALIDATOR.parse_data(known_values | {"hidden_sections": hidden_sections})
    except SchemaValidationError as error:
        raise ValueError(f"{error.issues[0].path[0]} {error.issues[0].message}") from None
