"""Configuration records as plain data, as TOML and as JSON Schema."""

import json
import re
from typing import Any

import msgspec

from rowpy.config.clusters import ClustersFile
from rowpy.config.durations import Delay, format_duration
from rowpy.config.launchers import LaunchersFile
from rowpy.config.workflow import WorkflowFile

SCHEMA_TYPES = {"workflow": WorkflowFile, "clusters": ClustersFile, "launchers": LaunchersFile}
_TABLE_ARRAYS = ("action", "cluster", "partition")


def to_data(record: object) -> Any:
    """Dictionaries and lists, without the keys that have their default values."""
    return msgspec.to_builtins(record, enc_hook=format_duration)


def to_toml(table: dict[str, Any], prefix: str = "") -> str:
    """Dotted keys, then a section for each action, cluster or partition."""
    sections = {
        key: value
        for key, value in table.items()
        if key in _TABLE_ARRAYS and isinstance(value, list | tuple)
    }
    text = "".join(_lines([key], value) for key, value in table.items() if key not in sections)
    for key, entries in sections.items():
        for entry in entries:
            text += f"\n[[{prefix}{key}]]\n{to_toml(entry, f'{prefix}{key}.')}"
    return text if prefix else text.lstrip("\n")


def toml_key(*steps: str) -> str:
    return ".".join(s if re.fullmatch(r"[A-Za-z0-9_-]+", s) else _value(s) for s in steps)


def json_schema(name: str) -> dict[str, Any]:
    def duration(kind: type) -> dict[str, Any]:
        text = {"type": "string", "examples": ["02:30:00", "45m", "3 days"]}
        return {"anyOf": [text, {"const": 0}]} if kind is Delay else text

    schema = msgspec.json.schema(SCHEMA_TYPES[name], schema_hook=duration)
    for definition in schema["$defs"].values():
        for key in definition.get("properties", {}).values():
            key.pop("default", None)  # a missing key is inherited, so a default would mislead
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _lines(steps: list[str], value: Any) -> str:
    if isinstance(value, dict) and value:
        return "".join(_lines([*steps, key], inner) for key, inner in value.items())
    return "" if value is None else f"{toml_key(*steps)} = {_value(value)}\n"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml_key(k)} = {_value(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_value, value)) + "]"
    if isinstance(value, float):
        return repr(value)
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
