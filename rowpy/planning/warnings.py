"""Settings that are valid, and yet may not do what their author meant."""

from collections.abc import Iterable, Iterator

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster, Partition
from rowpy.config.durations import both_readings


def option_warnings(cluster: Cluster, action: Action) -> Iterator[str]:
    for name in () if cluster.name in action.submit_options else action.submit_options:
        if _one_typo_apart(name.lower(), cluster.name.lower()):
            yield (
                f"submit_options.{name} of '{action.name}' does not apply here. "
                f"Did you mean submit_options.{cluster.name}?"
            )


def time_warnings(action: Action, partitions: Iterable[Partition] = ()) -> list[str]:
    walltime, own = action.resources.walltime, f"of '{action.name}'"
    lengths = {
        f"resources.walltime.per_directory {own}": walltime.per_directory,
        f"resources.walltime.per_submission {own}": walltime.per_submission,
        f"checkpoint.before {own}": action.checkpoint.before if action.checkpoint else None,
        f"retry.grace {own}": action.retry.grace,
        **{f"maximum_walltime of partition '{p.name}'": p.maximum_walltime for p in partitions},
    }
    return [f"{key} {text}" for key, length in lengths.items() if (text := both_readings(length))]


def _one_typo_apart(left: str, right: str) -> bool:
    """One letter added, lost or moved. Real names differ by more, as frontier and frontera do."""
    shorter, longer = sorted([left, right], key=len)
    if len(longer) == len(shorter) + 1:
        return any(longer[:i] + longer[i + 1 :] == shorter for i in range(len(longer)))
    return sorted(left) == sorted(right)
