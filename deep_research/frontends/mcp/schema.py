"""Rewrites a JSON Schema in the small dialect that every MCP client accepts."""

from typing import Any

Schema = dict[str, Any]


def plain_schema(schema: Schema, definitions: Schema | None = None) -> Schema:
    """Return the schema without `$ref`, `anyOf` or null. An optional value may simply be left out."""
    definitions = schema.get("$defs", definitions or {})
    plain = {k: v for k, v in schema.items() if k not in ("$defs", "title") and v is not None}
    if reference := plain.pop("$ref", None):
        return plain_schema(definitions[reference.rpartition("/")[2]], definitions)
    if choices := plain.pop("anyOf", None):
        [choice] = (choice for choice in choices if choice.get("type") != "null")
        return plain_schema(choice, definitions) | plain
    if "items" in plain:
        plain["items"] = plain_schema(plain["items"], definitions)
    if "properties" in plain:
        fields = plain["properties"].items()
        plain["properties"] = {name: plain_schema(field, definitions) for name, field in fields}
    return plain
