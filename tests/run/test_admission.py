"""Whatever the order in which jobs come and go, no more is handed out than the machine has."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rowpy.execution.capacity import Capacity
from rowpy.ledger.entries import Request
from rowpy.schedulers.machine import Gpus, Machine

machines = st.builds(
    Machine,
    cores=st.integers(1, 8),
    memory_mb=st.integers(1, 800),
    gpus=st.integers(0, 4).map(lambda count: Gpus(tuple("abcd"[:count]))),
)
requests = st.builds(
    Request,
    cpus=st.integers(1, 4),
    gpus=st.integers(0, 2),
    seconds=st.just(60),
    walltime_figure=st.just(60),
    memory_mb=st.none() | st.integers(1, 150),
)
# A request is a job that wants to start, and a number picks one that ends.
events = st.lists(requests | st.integers(0, 7), min_size=10, max_size=40)


def fit_together(jobs, machine, most_jobs):
    memory = sum((job.memory_mb or 0) * (job.gpus or job.cpus) for job in jobs)
    return (
        len(jobs) <= (most_jobs or len(jobs))
        and sum(job.cpus for job in jobs) <= machine.cores
        and sum(job.gpus for job in jobs) <= len(machine.gpus.ids)
        and memory <= machine.memory_mb
    )


@settings(max_examples=200)
@given(machines, st.none() | st.integers(1, 9), st.lists(requests, max_size=2), events)
def test_a_job_is_admitted_exactly_when_it_fits(machine, most_jobs, strays, events):
    capacity = Capacity(machine, most_jobs)
    capacity.leave_room_for(strays)
    strays_have_gpus = any(stray.gpus for stray in strays)
    running = []
    for event in events:
        if isinstance(event, int):
            if running:
                capacity.give_back(running.pop(event % len(running))[1])
            continue
        share = capacity.take(event)
        together = [*strays, *(request for request, _ in running), event]
        if strays_have_gpus:  # which ones is not known, so only a job with none may join
            fits = not event.gpus and fit_together(together, with_endless_gpus(machine), most_jobs)
        else:
            fits = fit_together(together, machine, most_jobs)
        assert (share is not None) == fits
        if share:
            running.append((event, share))
            assert len(share.gpus) == event.gpus
        held = [gpu for _, share in running for gpu in share.gpus]
        assert len(held) == len(set(held)) and set(held) <= set(machine.gpus.ids)


def with_endless_gpus(machine):
    return Machine(machine.cores, machine.memory_mb, Gpus(("",) * 99))
