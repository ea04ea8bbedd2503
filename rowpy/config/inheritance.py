"""Gives each action the keys of its `from` and of the default action."""

from typing import Any

from rowpy.support.errors import ConfigError
from rowpy.support.text import did_you_mean

MAXIMUM_ACTIONS = 10_000
MAXIMUM_INHERITED_BYTES = 16 * 1024 * 1024
_MERGED_BY_KEY = ("resources", "group", "needs", "retry", "checkpoint")
_GPU_NEEDS = {"gpu_backends", "gpu_models", "minimum_gpu_memory_mb"}

Document = dict[str, Any]


def inherit(document: Document, path: str) -> list[Document]:
    """The actions of a workflow whose keys are known to be valid."""
    default = document.get("default", {}).get("action", {})
    if "from" in default:
        raise ConfigError(f"{path}: default.action may not use 'from'. Move it to an action.")
    tables = document.get("action", [])
    if len(tables) > MAXIMUM_ACTIONS:
        raise ConfigError(f"{path}: more actions than the limit of {MAXIMUM_ACTIONS:,}.")
    by_name = {table.get("name", default.get("name", "")): table for table in reversed(tables)}
    actions, size = [], 0
    for number, table in enumerate(tables):
        source = _source(table.get("from"), by_name, f"{path}: action[{number}].from")
        actions.append(_with_defaults(default, _overlay(source, table)))
        # A large default times many actions would take minutes, though the file is small.
        size += len(str(actions[-1]))
        if size > MAXIMUM_INHERITED_BYTES:
            raise ConfigError(
                f"{path}: with the keys that they inherit, the actions are larger than the "
                f"limit of {MAXIMUM_INHERITED_BYTES >> 20} MB."
            )
    return actions


def _source(name: str | None, by_name: dict[str, Document], place: str) -> Document:
    if name is None:
        return {}
    if name not in by_name:
        raise ConfigError(f"{place}: no action is named '{name}'.{did_you_mean(name, by_name)}")
    if "from" in by_name[name]:
        raise ConfigError(
            f"{place}: '{name}' uses 'from' itself. Copy from an action that does not."
        )
    return by_name[name]


def _with_defaults(default: Document, own: Document) -> Document:
    """The default's GPU needs are meant for the actions that have GPUs."""
    action = _overlay(default, own)
    if "needs" in action and "gpus_per_process" not in action.get("resources", {}):
        for key in _GPU_NEEDS.difference(own.get("needs", ())):
            action["needs"].pop(key, None)
    if action.get("shared_products"):  # the usual hour for each directory would be far too much
        action["resources"] = {"walltime": {"per_submission": "1h"}} | action.get("resources", {})
    return action


def _overlay(base: Document, own: Document) -> Document:
    merged = base | own
    merged.pop("from", None)
    for key in _MERGED_BY_KEY:
        if key in merged:
            merged[key] = base.get(key, {}) | own.get(key, {})
    merged["submit_options"] = options = dict(base.get("submit_options", {}))
    for cluster, table in own.get("submit_options", {}).items():
        given = {key: value for key, value in table.items() if (key, value) != ("custom", [])}
        options[cluster] = options.get(cluster, {}) | given
    return merged
