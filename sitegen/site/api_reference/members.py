"""Which members of a module or class are documented, and in which order. The rules are those of mkdocstrings."""

import re

import griffe

from sitegen.site.api_reference.options import ApiOptions

type ApiObject = griffe.Object | griffe.Alias

_CATEGORIES = ("attribute", "type alias", "class", "function", "module")


def _is_resolvable(member: ApiObject) -> bool:
    try:
        return not isinstance(member, griffe.Alias) or bool(member.final_target)
    except griffe.AliasResolutionError, griffe.CyclicAliasError:
        return False


def _passes_filters(member: ApiObject, filters: list[str] | str | None) -> bool:
    """The last filter that matches decides. If none does, `member` is kept unless all of them are inclusions."""
    if isinstance(filters, str):
        return member.is_public
    decisions = [item[:1] != "!" for item in filters or () if re.search(item.removeprefix("!"), member.name)]
    return decisions[-1] if decisions else not filters or any(item[:1] == "!" for item in filters)


def _is_documented(member: ApiObject, options: ApiOptions) -> bool:
    is_imported = member.is_imported and not member.is_public and not member.inherited
    return (
        not is_imported
        and (options.show_submodules or not member.is_module)
        and (options.show_if_no_docstring or member.has_docstrings)
        and _passes_filters(member, options.filters)
    )


def select_members(parent: ApiObject, options: ApiOptions, *, is_root: bool) -> list[ApiObject]:
    requested = options.members if is_root else None
    inherited_names = options.inherited_members if isinstance(options.inherited_members, list) else []
    members = [
        member
        for member in parent.all_members.values()
        if not member.inherited
        or options.inherited_members is True
        or member.name in inherited_names
        or (isinstance(requested, list) and member.name in requested)
        if _is_resolvable(member) and not (options.merge_init_into_class and member.name == "__init__")
    ]
    if requested is False or isinstance(requested, list):
        names = [*(requested or ()), *inherited_names]
        members = sorted((item for item in members if item.name in names), key=lambda item: names.index(item.name))
    else:
        members = [member for member in members if _is_documented(member, options)]
        if "source" in options.members_order:
            members.sort(key=lambda member: getattr(member, "alias_lineno", None) or member.lineno or 0)
        elif "alphabetical" in options.members_order:
            members.sort(key=lambda member: member.name)
    if options.group_by_category:
        members.sort(key=lambda member: _CATEGORIES.index(member.kind.value))
    return members
