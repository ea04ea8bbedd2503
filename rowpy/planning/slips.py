"""Submit options that are valid, and yet would silently do nothing."""

from collections.abc import Iterator

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster


def slip_warnings(cluster: Cluster, action: Action) -> Iterator[str]:
    for name in () if cluster.name in action.submit_options else action.submit_options:
        if _one_slip_apart(name.lower(), cluster.name.lower()):
            yield (
                f"submit_options.{name} of '{action.name}' does not apply here. "
                f"Did you mean submit_options.{cluster.name}?"
            )
    for line in action.options_on(cluster.name).custom:
        if line.lstrip().startswith("#SBATCH"):
            yield (
                f"Slurm takes '{line[:80]}' in custom of '{action.name}' for a comment. "
                "Leave out #SBATCH, which rowpy adds."
            )


def _one_slip_apart(left: str, right: str) -> bool:
    """One letter added, lost or moved. Real names differ by more, as frontier and frontera do."""
    shorter, longer = sorted([left, right], key=len)
    if len(longer) == len(shorter) + 1:
        return any(longer[:i] + longer[i + 1 :] == shorter for i in range(len(longer)))
    return sorted(left) == sorted(right)
