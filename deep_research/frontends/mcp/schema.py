"""Makes the tools' JSON Schemas small, and plain enough for every MCP client."""

from typing import Any

Schema = dict[str, Any]
_LEFT_OUT = ("$defs", "title", "minLength", "maxLength", "maxItems")
"""A title only repeats a name, and a call that passes one of these generous limits is told so."""


def plain_schema(schema: Schema, definitions: Schema | None = None) -> Schema:
    """Return an input schema without `$ref`, `anyOf` or null. An optional value is just left out."""
    definitions = schema.get("$defs", definitions or {})
    plain = {key: value for key, value in schema.items() if key not in _LEFT_OUT}
    if not plain.get("default") or isinstance(plain["default"], dict):
        plain.pop("default", None)  # It is empty, or the object's fields state their own.
    if reference := plain.pop("$ref", None):
        return plain_schema(_defined(reference, definitions), definitions)
    if choices := plain.pop("anyOf", None):
        return plain_schema(_not_null(choices), definitions) | plain
    if "items" in plain:
        plain["items"] = plain_schema(plain["items"], definitions)
    if "properties" in plain:
        fields = plain["properties"].items()
        plain["properties"] = {name: plain_schema(field, definitions) for name, field in fields}
    return plain


def described_result(schema: Schema, definitions: Schema | None = None) -> Schema:
    """Return an output schema with only the names, types and descriptions of its fields."""
    definitions = schema.get("$defs", definitions or {})
    result = _type_of(schema, definitions)
    value = _value_of(schema, definitions)
    if "description" in schema:
        result["description"] = schema["description"]
    if "enum" in value and "anyOf" not in schema:
        result["enum"] = value["enum"]
    if "items" in value:
        result["items"] = described_result(value["items"], definitions)
    if "properties" in value:
        fields = value["properties"].items()
        result["properties"] = {name: described_result(one, definitions) for name, one in fields}
    return result


def outlined_result(schema: Schema) -> Schema:
    """Return an output schema with only the names and types of its top-level fields."""
    definitions = schema.get("$defs", {})
    fields = {name: _type_of(field, definitions) for name, field in schema["properties"].items()}
    return {"type": "object", "properties": fields}


def _type_of(schema: Schema, definitions: Schema) -> Schema:
    name = _value_of(schema, definitions)["type"]
    return {"type": [name, "null"] if "anyOf" in schema else name}


def _value_of(schema: Schema, definitions: Schema) -> Schema:
    """Return the schema of a field's value when it is not null."""
    value = _not_null(schema["anyOf"]) if "anyOf" in schema else schema
    return _defined(value["$ref"], definitions) if "$ref" in value else value


def _not_null(choices: list[Schema]) -> Schema:
    [choice] = (choice for choice in choices if choice.get("type") != "null")
    return choice


def _defined(reference: str, definitions: Schema) -> Schema:
    definition: Schema = definitions[reference.rpartition("/")[2]]
    return definition
