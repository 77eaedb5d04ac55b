"""The chart's closed JSON Schema and reference page, from values.yaml and its comments."""

import json
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from tools.source_reference import Schema, source_schema

_VALUES = Path(__file__).parents[1] / "helm/bucketload/values.yaml"

_INTRODUCTION = """\
<!-- Generated from helm/bucketload/values.yaml by `make format`. -->

# Helm values

An unknown key fails the install. [Deploying with Helm](../helm.md) shows how the values are used, and
[Source keys](sources.md) what goes under `sources`.
"""


def _closed(**properties: Schema) -> Schema:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _map_of(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def _list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _source() -> Schema:
    """It lets a boolean pass for a column's name, because templates/sources.yaml refuses it with better advice."""
    source = source_schema()
    keys = source["properties"]
    name = {"type": ["string", "boolean"]}
    for key in ("merge_key", "order_by", "partition_by"):
        keys[key]["anyOf"] = [name, _list_of(name)]
    _, column = keys["columns"]["additionalProperties"]["anyOf"]
    column["properties"]["aliases"]["items"] = name
    return source


_TEXT: Schema = {"type": "string"}
_OBJECT: Schema = {"type": "object"}
_SIZE: Schema = {"type": "string", "pattern": r"^[0-9]+(\.[0-9]+)?[MGT]i?$"}
_QUANTITIES = _map_of({"type": ["string", "number", "null"]})
_NAMED: Schema = {"type": "object", "required": ["name"]}
_PEERS = _list_of(_closed(ipBlock=_OBJECT, namespaceSelector=_OBJECT, podSelector=_OBJECT))
_TOLERATION = _closed(
    key=_TEXT, operator=_TEXT, value=_TEXT, effect=_TEXT, tolerationSeconds={"type": "integer"}
)
_DESTINATION: Schema = {
    "oneOf": [
        _closed(type={"enum": ["iceberg"]}, catalog=_OBJECT, side_path=_TEXT, maintenance={"type": "boolean"})
        | {"required": ["type", "catalog"]},
        _closed(
            type={"enum": ["snowflake"]},
            connection=_OBJECT | {"required": ["account", "database"]},
            side_schema=_TEXT,
            privateKeySecret=_TEXT | {"minLength": 1},
        )
        | {"required": ["type", "connection"]},
        _closed(existingSecret=_TEXT | {"minLength": 1}) | {"required": ["existingSecret"]},
        _closed(connection=_TEXT | {"pattern": r"^[\w.-]+$"}) | {"required": ["connection"]},
    ]
}

# Keys whose default does not show their shape. A description here serves wherever the key has no comment.
_KNOWN_KEYS: dict[str, tuple[Schema, str]] = {
    "affinity": (
        _closed(nodeAffinity=_OBJECT, podAffinity=_OBJECT, podAntiAffinity=_OBJECT),
        "As in a pod's spec.",
    ),
    "airflowClients": (_PEERS, ""),
    "annotations": (_map_of(_TEXT), "The object's annotations."),
    "className": (_TEXT, "The StorageClass. Empty means the cluster's default class."),
    "clients": (_PEERS, ""),
    "destinations": (_map_of(_DESTINATION) | {"propertyNames": {"pattern": "^[a-z][a-z0-9_]*$"}}, ""),
    "emailTo": (_list_of({"type": "string", "pattern": r"^[^@\s,;{}]+@[^@\s,;{}]+$"}), ""),
    "extraEgress": (_list_of(_closed(to=_PEERS, ports=_list_of(_OBJECT))), ""),
    "extraEnv": (
        _list_of(_closed(name=_TEXT, value=_TEXT, valueFrom=_OBJECT) | _NAMED),
        "More environment variables, as in a container's `env`.",
    ),
    "extraVolumeMounts": (_list_of(_NAMED), "Where to mount `extraVolumes`, as in a container's spec."),
    "extraVolumes": (_list_of(_NAMED), "More volumes, such as a CA bundle, as in a pod's spec."),
    "imagePullPolicy": ({"enum": ["Always", "IfNotPresent", "Never"]}, "As in a container's spec."),
    "imagePullSecrets": (_list_of(_closed(name=_TEXT)), ""),
    "labels": (_map_of(_TEXT), ""),
    "nodeSelector": (_map_of(_TEXT), "As in a pod's spec."),
    "podAnnotations": (_map_of(_TEXT), "More annotations for the pods."),
    "podLabels": (_map_of(_TEXT), "More labels for the pods."),
    "priorityClassName": (_TEXT, "As in a pod's spec."),
    "resources": (_closed(requests=_QUANTITIES, limits=_QUANTITIES), "Requests and limits."),
    "scratchSize": (_SIZE, ""),
    "size": (_SIZE, "The size of a new volume. Kubernetes refuses a change to it here."),
    "sourceServiceAccounts": (
        _map_of(_closed(create={"type": "boolean"}, annotations=_map_of(_TEXT)))
        | {"propertyNames": {"pattern": "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"}},
        "",
    ),
    "sources": (_map_of(_source()), ""),
    "tolerations": (_list_of(_TOLERATION), "As in a pod's spec."),
    "type": ({"enum": ["ClusterIP", "NodePort", "LoadBalancer"]}, "The Service's type."),
    "warehouseClients": (_PEERS, ""),
}
_SCALARS: dict[type, Schema] = {
    bool: {"type": "boolean"},
    int: {"type": "integer", "minimum": 1},
    float: {"type": "number"},
    str: _TEXT,
}


def pages() -> dict[str, str]:
    text = _VALUES.read_text()
    schema = _section(yaml.compose(text), yaml.safe_load(text), text.splitlines())
    reference = _INTRODUCTION + "".join(_chapter(key, it) for key, it in schema["properties"].items())
    schema["properties"]["global"] = _OBJECT  # Helm adds it when this chart is another's dependency.
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", **schema}
    return {
        "helm/bucketload/values.schema.json": json.dumps(schema, indent=2, ensure_ascii=False) + "\n",
        "docs/reference/values.md": reference,
    }


def _section(node: Any, defaults: dict[str, Any], lines: list[str]) -> Schema:
    """The schema of a YAML mapping node. A value in it has a `default`, and a section has none."""
    properties = {}
    for key, child in node.value:
        default = defaults[key.value]
        description, additions = _comment_above(key.start_mark.line, lines)
        if key.value in _KNOWN_KEYS:
            shape, usual_description = _KNOWN_KEYS[key.value]
            schema, description = shape | {"default": default}, description or usual_description
        elif isinstance(default, dict):
            schema = _section(child, default, lines)
        else:
            schema = _SCALARS[type(default)] | {"default": default}
        if description:
            schema["description"] = description
        elif "default" in schema:
            raise ValueError(f"values.yaml, line {key.start_mark.line + 1}: {key.value} needs a comment")
        properties[key.value] = schema | additions
    return _closed(**properties)


def _comment_above(line: int, lines: list[str]) -> tuple[str, Schema]:
    above = takewhile(lambda text: text.startswith("#"), (text.strip() for text in reversed(lines[:line])))
    comment = [text.removeprefix("#").strip() for text in above][::-1]
    description, _, additions = " ".join(comment).partition("@schema ")
    return description.strip(), yaml.safe_load(additions) or {}


def _chapter(key: str, schema: Schema) -> str:
    about = f"{schema['description']}\n\n" if "description" in schema and "default" not in schema else ""
    return f"\n## {key}\n\n{about}| key | default | meaning |\n| --- | --- | --- |\n" + "".join(
        _rows(key, schema)
    )


def _rows(path: str, schema: Schema) -> Iterator[str]:
    if "default" in schema:
        yield f"| `{path}` | `{json.dumps(schema['default'])}` | {schema['description']} |\n"
        return
    for key, child in schema["properties"].items():
        if "default" not in child and "description" in child:
            yield f"| `{path}.{key}` | | {child['description']} |\n"
        yield from _rows(f"{path}.{key}", child)
