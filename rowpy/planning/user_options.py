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
