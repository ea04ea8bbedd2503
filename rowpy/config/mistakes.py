"""Turns a parser's complaint into a message with the place, the cause and the fix."""

import re
from typing import Any

import msgspec
from msgspec import inspect

from rowpy.config.durations import read_duration
from rowpy.support.text import did_you_mean

_TOML_WORDS = {
    "object": "a table",
    "array": "an array",
    "str": "a string",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
}
_MEGABYTES = {"K": 1 / 1024, "": 1, "M": 1, "G": 1024, "T": 1024**2}
_LOOKALIKES = {
    "\u201c\u201d\u2018\u2019": "Replace the curly quotes with straight ones.",
    "\u00a0\u200b": "Replace the non-breaking or invisible space with a plain one.",
    "\0": "The file looks like UTF-16. Save it as UTF-8.",
    "\r": "The lines end in a bare carriage return. Save it with Unix or Windows line ends.",
}


def describe_syntax_error(path: str, text: str, error: Exception) -> str:
    number = getattr(error, "lineno", None)
    if number is None:
        return f"{path}: not valid TOML: {error}."
    line = text.replace("\r\n", "\n").split("\n")[number - 1]
    hints = [hint for marks, hint in _LOOKALIKES.items() if any(mark in line for mark in marks)]
    cause = getattr(error, "msg", error)
    return " ".join([f"{path}, line {number}: not valid TOML: {cause}.", *hints]) + (
        f"\n    {line.strip()[:120]}" if line.strip() else ""
    )


def describe_invalid_key(path: str, document: dict[str, Any], kind: type, complaint: str) -> str:
    cause, _, location = complaint.partition(" - at `$")
    value: Any = document
    wanted, key, owner = _plain(inspect.type_info(kind)), "", ""
    for field, index in re.findall(r"\.(\w+)|\[([^]]*)\]", location):
        if isinstance(wanted, inspect.StructType):
            wanted = next(f.type for f in wanted.fields if f.encode_name == field)
            value, key = value[field], f"{key}.{field}"
        elif isinstance(wanted, inspect.DictType):
            wanted = wanted.value_type
            field = next((name for name in value if _is_invalid(value[name], wanted)), "")
            value, key = value.get(field), f"{key}.{field}"
        else:
            items = getattr(wanted, "item_types", None)
            wanted = items[int(index)] if items else getattr(wanted, "item_type", wanted)
            value, key = value[int(index)], f"{key}[{index}]"
            if isinstance(value, dict) and isinstance(value.get("name"), str):
                owner = f" (in '{value['name']}')"
        wanted = _plain(wanted)
    place = f"{path}: {key[1:]}{owner}" if key else path
    return f"{place}: {_reword(cause, value, wanted)}"


def _reword(cause: str, value: Any, wanted: inspect.Type) -> str:
    keys = [f.encode_name for f in wanted.fields] if isinstance(wanted, inspect.StructType) else []
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        key = unknown[1]
        old_size = re.fullmatch(r"([0-9]{1,12}) *([KMGT]?)B?", str(value.get(key)).upper())
        if f"{key}_mb" in keys and old_size:
            megabytes = round(int(old_size[1]) * _MEGABYTES[old_size[2]])
            return (
                f"'{key}' is now a number of megabytes. Write this instead: {key}_mb = {megabytes}"
            )
        return f"unknown key '{key}'.{did_you_mean(key, keys)}"
    if missing := re.fullmatch(r"Object missing required field `(.*)`", cause):
        return f"the key '{missing[1]}' is missing."
    if isinstance(wanted, inspect.LiteralType):
        return f"found {_shown(value)}.{did_you_mean(str(value), map(str, wanted.values))}"
    if expected := re.match(r"Expected `(.*?)`(?:, got `.*`)?(.*)", cause):
        kinds = [_TOML_WORDS.get(k, k) for k in expected[1].split(" | ") if k != "null"]
        hint = ""
        if keys:
            hint = f" Its keys are: {', '.join(keys)}."
        elif kinds == ["an array"] and isinstance(value, str):
            hint = f" Write [{_shown(value)}]."
        elif kinds == ["an array"] and isinstance(value, dict):
            hint = " Put its heading in double brackets: [[...]]."
        return f"wanted {' or '.join(kinds)}{expected[2]}, found {_shown(value)}.{hint}"
    return cause if cause.endswith((".", "?")) else cause + "."


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "a table"
    return msgspec.json.encode(value).decode()[:80] if not isinstance(value, float) else str(value)


def _plain(wanted: inspect.Type) -> inspect.Type:
    """The type without its metadata and its None."""
    while isinstance(wanted, inspect.Metadata | inspect.UnionType):
        if isinstance(wanted, inspect.Metadata):
            wanted = wanted.type
        else:
            wanted = [t for t in wanted.types if not isinstance(t, inspect.NoneType)][-1]
    return wanted


def _is_invalid(value: Any, wanted: inspect.Type) -> bool:
    """msgspec does not say which key of a mapping it meant, so each one is tried."""
    if isinstance(wanted, inspect.DictType):
        return not isinstance(value, dict) or any(
            _is_invalid(inner, wanted.value_type) for inner in value.values()
        )
    try:
        msgspec.convert(value, getattr(wanted, "cls", Any), dec_hook=read_duration)
    except msgspec.ValidationError:
        return True
    return False
