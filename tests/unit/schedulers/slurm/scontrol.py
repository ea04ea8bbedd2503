"""A Slurm that exists only as the replies that `rowpy discover` asks for."""

from rowpy.schedulers.slurm.client import Slurm
from rowpy.schedulers.slurm.discovery.cluster_file import describe_cluster


def node(name, partitions="main", **fields):
    usual = {"Arch": "x86_64", "CPUTot": 32, "AvailableFeatures": "(null)", "Gres": "(null)"}
    usual |= {"OS": "Linux 5.14.0 #1 SMP", "RealMemory": 64000, "Partitions": partitions}
    return _record({"NodeName": name} | usual | fields)


def partition(name="main", **fields):
    usual = {"AllowGroups": "ALL", "Hidden": "NO", "MaxNodes": "UNLIMITED", "MinNodes": 0}
    usual |= {"MaxTime": "UNLIMITED", "OverSubscribe": "NO", "PreemptMode": "OFF", "State": "UP"}
    return _record({"PartitionName": name} | usual | fields)


def _record(fields):
    return " ".join(f"{key}={value}" for key, value in fields.items() if value is not None)


class RepliedSlurm(Slurm):
    def __init__(self, partitions, nodes, settings):
        super().__init__()
        self._shown = {"partition": "\n".join(partitions), "node": "\n".join(nodes)}
        self.settings = {"ClusterName": "site"} | settings

    def show(self, what):
        return self._shown[what]


def discovered(partitions, nodes, **settings):
    """The Cluster that `discover` makes of these replies."""
    return describe_cluster(RepliedSlurm(partitions, nodes, settings), None)[0]
