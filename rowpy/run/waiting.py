"""The jobs that a run waits for."""

from rowpy.config.actions import Action
from rowpy.state.activity import OpenJob
from rowpy.state.status import State
from rowpy.support.text import counted


def awaited_jobs(state: State, actions: list[Action]) -> list[OpenJob]:
    """The jobs whose end could let more work start, or that a run should see through."""
    names = {name for action in actions for name in (action.name, *action.previous_actions)}
    jobs: dict[OpenJob, None] = {}
    for holders in map(state.holders, names):
        for directory in state.names_of(state.index.rows_of(holders) & state.scope):
            jobs[holders[directory]] = None
    # A job that is through with a directory can yet turn out to have failed at it.
    for job in state.activity.live_jobs:
        may_matter = job.here and job.result.action in names and job not in jobs
        if may_matter and state.index.rows_of(job.result.directories) & state.scope:
            jobs[job] = None
    return list(jobs)


def dead_end(jobs: list[OpenJob], scheduler: str) -> str | None:
    """Why waiting is of no use, if each job can never start or waits for another."""
    dead = [job.state for job in jobs if job.state and job.state.will_never_start]
    behind = sum(job.state is not None and job.state.waits_for_a_job for job in jobs)
    if not dead or len(dead) + behind < len(jobs):
        return None
    return (
        f"{scheduler} will never start {counted(len(dead), 'job')}, such as {dead[0].id} "
        f"({dead[0].reason}). Mend the cause, then `rowpy cancel` and run again."
    )
