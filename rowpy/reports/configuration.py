"""The clusters, the launchers and the files' schemas, as plain data."""

from typing import Any

from rowpy.config.export import to_data
from rowpy.config.launchers import all_launchers, launchers_on
from rowpy.config.schemas import FILE_TYPES, json_schema
from rowpy.config.sites import all_clusters, choose_cluster
from rowpy.support.errors import ConfigError
from rowpy.support.text import did_you_mean
from rowpy.tracking.context import Settings


def configuration(what: str, settings: Settings) -> Any:
    if what.endswith(" schema") and (file := what.removesuffix(" schema")) in FILE_TYPES:
        return json_schema(file)
    readers = {
        "cluster": lambda: choose_cluster(settings.cluster_name),
        "launchers": lambda: launchers_on(choose_cluster(settings.cluster_name).name),
        "all clusters": all_clusters,
        "all launchers": all_launchers,
    }
    if what not in readers:
        known = [*readers, *(f"{name} schema" for name in FILE_TYPES)]
        raise ConfigError(f"There is no configuration '{what}'.{did_you_mean(what, known)}")
    return to_data(readers[what]())
