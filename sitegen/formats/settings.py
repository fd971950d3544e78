"""Builds output options from the config and its overrides."""

from pathlib import Path
from typing import Any

from sitegen.config.file import Config, Criteria
from sitegen.formats.options import Look, Options
from sitegen.queries.selection import Selection, Selector
from sitegen.readers.project.project_metadata import load_known_issues, load_owner_lookup
from sitegen.support.errors import SitegenError
from sitegen.support.text import make_printable

_CONFIG_OPTION_NAMES = (
    "title",
    "ticket_url",
    "source_url",
    "trace_url",
    "origin_trial_token",
    "stale_after_days",
    "media_budget_mb",
)


def create_output_options(
    config: Config, theme: str | None = None, language: str | None = None, **overrides: Any
) -> Options:
    """Return the Options for `config` with `overrides` applied. An override of None is ignored."""
    values = {key: value for key in _CONFIG_OPTION_NAMES if (value := getattr(config, key)) not in (None, "")}
    values |= {
        key: make_printable(value) if isinstance(value, str) else value
        for key, value in overrides.items()
        if value is not None
    }
    for key, placeholder in (("ticket_url", "{ticket}"), ("source_url", "{path}"), ("trace_url", "{traceId}")):
        if values.get(key) and placeholder not in values[key]:
            raise SitegenError(
                f'The URL template "{values[key]}" has no {placeholder} in it. '
                f"Add that placeholder at the position of the {placeholder[1:-1]}."
            )
    if "known_issues" not in values:
        values["known_issues"] = load_known_issues(config.resolve_path(config.known_issues))
    return Options(get_owners=load_owner_lookup(Path()), look=create_theme_options(config, theme, language), **values)


def create_theme_options(config: Config, theme_name: str | None = None, language: str | None = None) -> Look:
    theme = config.theme
    css = tuple(config.directory / path for path in theme.css)
    return Look(
        theme_name or theme.name,
        config.resolve_path(theme.templates),
        theme.accent,
        config.resolve_path(theme.logo),
        css,
        config.resolve_path(theme.logo_dark),
        language or config.language,
    )


def create_selection(include: Criteria, exclude: Criteria) -> Selection:
    included, excluded = (
        Selector(tags=criteria.tags, statuses=criteria.status, features=criteria.features)
        for criteria in (include, exclude)
    )
    return Selection(included, [excluded])
