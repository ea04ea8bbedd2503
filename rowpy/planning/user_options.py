"""The sbatch options that a user writes by hand."""

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster
from rowpy.planning.directives import options_in
from rowpy.support.errors import PlanError


def users_options(cluster: Cluster, action: Action) -> dict[str, str]:
    """What the cluster's submit_options and the action's custom lines set."""
    try:
        return options_in([*cluster.submit_options, *action.options_on(cluster.name).custom])
    except ValueError as error:
        raise PlanError(
            f"An sbatch option of '{action.name}' or of cluster '{cluster.name}', {error}."
        ) from None


def refuse_own_array(cluster: Cluster, action: Action) -> None:
    """Every task of such an array would get the whole group, and write the same products."""
    if not action.products or "array" not in users_options(cluster, action):
        return
    if "array" in options_in(cluster.submit_options):
        place = f"submit_options of cluster '{cluster.name}'"
    else:
        place = f"workflow.toml: submit_options.{cluster.name}.custom"
    raise PlanError(
        f"{place} sets --array, which would run '{action.name}' on each directory once for every "
        "index. Take it out: rowpy makes arrays itself, with a task for each group (see "
        "group.maximum_size). To run fewer jobs at once, use `rowpy submit -n N`, or "
        "`scontrol update JobId=ID ArrayTaskThrottle=N` on a submitted array."
    )
