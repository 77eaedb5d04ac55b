"""A source's JSON Schema and reference page, from its model."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from bucketload.config import Source
from bucketload.config.sections import Section

Schema = dict[str, Any]

_INTRODUCTION = """\
<!-- Generated from loader_image/bucketload/source/ by `make format`. -->

# Source keys

A source is one YAML file, named after it: a lower-case letter, then letters, digits and underscores. The same keys
go under `sources` in Helm values and in Terraform. Only `path` is required, and an unknown key is an error.
Editors can check a file against [source.schema.json](source.schema.json).

| key | values | default | meaning |
| --- | --- | --- | --- |
"""


def source_schema() -> Schema:
    """Closed, and without references, so that another schema can embed it."""
    schema = Source.model_json_schema()
    definitions = schema.pop("$defs")
    for model in _models_from(Section):
        properties = (schema if model is Source else definitions.get(model.__name__, {})).get(
            "properties", {}
        )
        for name, field in model.model_fields.items():
            if (key := field.alias or name) in properties and (text := _field_docstring(model, name)):
                properties[key] = dict(sorted((properties[key] | {"description": text}).items()))

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(definitions[node["$ref"].rpartition("/")[2]])
        return {key: inlined(value) for key, value in node.items() if key != "title"}

    source: Schema = inlined(schema)
    del source["properties"]["name"], source["properties"]["table"]["default"]
    source["required"].remove("name")
    columns = source["properties"]["columns"]
    columns["additionalProperties"] = {"anyOf": [{"type": "string"}, columns["additionalProperties"]]}
    return source


def _models_from(model: type[Section]) -> Iterator[type[Section]]:
    yield model
    for heir in model.__subclasses__():
        yield from _models_from(heir)


def _field_docstring(model: type[Section], name: str) -> str | None:
    for owner in (it for it in model.__mro__ if issubclass(it, Section)):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(own)), ast.Expr(ast.Constant(str(text))) if own == name:
                    return inspect.cleandoc(text)
    return None


def pages() -> dict[str, str]:
    schema = source_schema()
    return {
        "docs/reference/source.schema.json": json.dumps(schema, indent=2, ensure_ascii=False) + "\n",
        "docs/reference/sources.md": _INTRODUCTION + "".join(_rows(schema, "")),
    }


def _rows(section: Schema, prefix: str) -> Iterator[str]:
    for key, schema in section["properties"].items():
        if "properties" in (inner := schema.get("anyOf", [schema])[0]):
            yield from _rows(inner, f"{prefix}{key}.")
            continue
        default = schema.get("default")
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
        meaning = " ".join(schema["description"].split())
        cells = (f"`{prefix}{key}`", _values(schema), shown, meaning)
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"
        if f"{prefix}{key}" == "columns":
            yield from _rows(schema["additionalProperties"]["anyOf"][1], "columns.NAME.")


def _values(schema: Schema) -> str:
    if "anyOf" in schema:
        return ", ".join(filter(None, map(_values, schema["anyOf"])))
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(
            f"`{choice}`" if choice.isidentifier() else f"`{json.dumps(choice)}`" for choice in choices
        )
    return {"string": "text", "array": "list", "object": "map", "null": ""}.get(
        schema["type"], str(schema["type"])
    )
