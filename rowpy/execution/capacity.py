"""Shares this machine's cores, memory and GPUs among local jobs."""

from msgspec import Struct

from rowpy.planning.demand import Demand
from rowpy.planning.fit import unmet_needs
from rowpy.planning.jobs import Shape
from rowpy.schedulers.machine import Machine
from rowpy.support.errors import PlanError


class Share(Struct, frozen=True):
    cores: int
    memory_mb: int
    gpus: list[str]


class Capacity:
    def __init__(self, machine: Machine, most_jobs: int | None) -> None:
        self.machine = machine
        self._cores, self._memory, self._gpus = (
            machine.cores,
            machine.memory_mb,
            list(machine.gpus.ids),
        )
        self._slots = most_jobs or machine.cores

    @property
    def has_room(self) -> bool:
        return self._slots > 0 and self._cores > 0

    def require_possible(self, shape: Shape) -> None:
        machine, demand, needs = self.machine, shape.demand, shape.action.needs
        reasons = [
            f"a job needs {wanted:,} {unit}, and {available:,} can be used here"
            for unit, wanted, available in [
                ("cores", demand.cpus, machine.cores),
                ("MB of memory", _memory(demand), machine.memory_mb),
                ("GPUs", demand.gpus, len(machine.gpus.ids)),
            ]
            if wanted > available
        ]
        reasons += unmet_needs(machine.as_partition(needs.gpu_models), demand, needs)
        if reasons:
            raise PlanError(
                f"'{shape.action.name}' can never run on this machine: {reasons[0]}. "
                "Change its resources or needs, or leave it out with --action."
            )

    def take(self, demand: Demand) -> Share | None:
        memory = _memory(demand)
        if (
            not self._slots
            or demand.cpus > self._cores
            or memory > self._memory
            or demand.gpus > len(self._gpus)
        ):
            return None
        share = Share(demand.cpus, memory, self._gpus[: demand.gpus])
        del self._gpus[: demand.gpus]
        self._slots, self._cores, self._memory = (
            self._slots - 1,
            self._cores - share.cores,
            self._memory - memory,
        )
        return share

    def give_back(self, share: Share) -> None:
        self._slots += 1
        self._cores += share.cores
        self._memory += share.memory_mb
        self._gpus += share.gpus

    def variables(self, share: Share) -> dict[str, str]:
        """A job that asked for no GPU sees none, so it cannot crowd one that did."""
        return dict.fromkeys(self.machine.gpus.variables, ",".join(share.gpus))


def _memory(demand: Demand) -> int:
    return (demand.memory_mb or 0) * demand.memory_units * demand.processes
