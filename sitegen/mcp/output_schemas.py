"""Derives each tool's `outputSchema` from its typed result.

`python -m sitegen.mcp.output_schemas` prints js/tools/output-schemas.json, the schemas of the page's tools.
"""

import json
from collections.abc import Callable
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from sitegen.mcp.handlers import SHARED_HANDLERS
from sitegen.mcp.tool_results import CallError, FilterResult, NotFoundResult, PageResult, SearchDocsResult
from sitegen.model.run import Json

_PAGE_ONLY_RESULTS = {"filter_scenarios": FilterResult, "search_docs": SearchDocsResult, "get_page": PageResult}


class _CompactSchemaGenerator(GenerateJsonSchema):
    """Omits titles and docstrings, since every page embeds the schemas."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def typed_dict_schema(self, schema: Any) -> Json:
        json_schema = super().typed_dict_schema(schema)
        return {key: value for key, value in json_schema.items() if key not in ("title", "description")}


def _create_schema(result_type: Any) -> Json:
    union: Any = CallError
    for member in get_args(result_type) or [result_type]:
        if member is not NotFoundResult:  # CallError covers it.
            union |= member
    return {"type": "object", **TypeAdapter(union).json_schema(schema_generator=_CompactSchemaGenerator)}


def create_output_schema(handler: Callable[..., object]) -> Json:
    """Return the JSON Schema of the return type of `handler`, or an error."""
    return _create_schema(get_type_hints(handler)["return"])


def create_page_schemas() -> Json:
    """Return the schemas of the page's tools. Each names in `uses` the shared definitions that it needs."""
    schemas = {name: create_output_schema(handler) for name, handler in SHARED_HANDLERS.items()}
    schemas |= {name: _create_schema(result_type) for name, result_type in _PAGE_ONLY_RESULTS.items()}
    definitions: Json = {}
    for schema in schemas.values():
        definitions |= schema["$defs"]
        schema["uses"] = list(schema.pop("$defs"))
    return {"tools": schemas, "definitions": definitions}


if __name__ == "__main__":
    print(json.dumps(create_page_schemas(), indent=2))
