"""What rowpy/schedulers/base.py promises. Every assertion holds on both schedulers."""

import pytest

from rowpy.ledger.entries import new_token
from rowpy.planning.plan import PlanOptions
from rowpy.submit.orders import Orders
from rowpy.submit.propose import propose
from rowpy.submit.send import Receipt, send
from rowpy.support.feedback import Feedback
from rowpy.tracking.context import Context, Settings
from rowpy.tracking.reading import Scope, read_jobs
from tests.support.waiting import wait_until

WORKFLOW = """
    default.action.retry.grace = 0

    [[action]]
    name = "first"
    command = "sh work.sh workspace/{directory}"
    products = ["out"]

    [[action]]
    name = "second"
    command = "true {directory}"
    previous_actions = ["first"]
"""
WORK = """
    echo "working in $1"
    touch began
    until [ -s code ]; do sleep 0.1; done
    touch "$1/out"
    exit "$(cat code)"
"""


class Jobs:
    """A plan for one directory. Its first job runs until `finish` gives it an exit code."""

    def __init__(self, project, chain):
        self.project = project
        self.context = Context(str(project.root), Settings(), Feedback())
        options = PlanOptions(chain=chain, local_logs=True, side_by_side=True)
        self.plan = propose(self.context, Scope(), self.context.actions(None), options)
        self.orders, self.scheduler = Orders(self.context, self.plan), self.context.scheduler
        self.sender, self.tracker = self.orders.sender, self.scheduler.tracker

    def script(self, dry_run):
        batch = next(self.orders.batches(self.plan.jobs, self.plan.state))
        return self.orders.script(batch, new_token(), dry_run)

    def send(self):
        send(self.context, self.plan, self.orders, receipt := Receipt())
        return [job.id for job in receipt.jobs]

    def live(self):
        return read_jobs(self.context).live_jobs

    def wait_for(self, condition, what):
        return wait_until(lambda: self.sender.wait(0.1, 0) or condition(), what)

    def start(self):
        self.send()
        self.wait_for((self.project.root / "began").exists, "the command to begin")
        return self.live()[0]

    def finish(self, code):
        self.project.write("code", str(code))
        return self.result()

    def result(self):
        def ended():
            read_jobs(self.context)
            return self.context.ledger.history.read()

        [result] = self.wait_for(ended, "the job to reach the history")
        return result


@pytest.fixture
def jobs(request, anywhere, open_api):
    anywhere.workflow(WORKFLOW)
    anywhere.write("work.sh", WORK)
    anywhere.directories(["d"])
    open_api(anywhere)  # for its environment
    jobs = Jobs(anywhere, chain=getattr(request, "param", None) == "chain")
    yield jobs
    jobs.sender.close()


@pytest.fixture
def held(jobs):
    """No job starts. A local one never does before `Sender.wait`."""
    if hasattr(jobs.project, "slurm"):
        jobs.project.slurm.pause()
    return jobs


def test_a_sent_job_is_pending_under_the_id_that_was_answered(held):
    [job_id] = held.send()
    [job] = held.live()
    assert (job.state.id, job.state.phase, job.state.ending) == (job_id, "pending", None)
    assert held.tracker.reaches(job.facts.submission)
    assert held.tracker.look([job.facts.submission], False).error is None


def test_a_job_is_found_from_its_intent(held):
    script = held.script(dry_run=False)
    answer = held.sender.send(script)
    assert answer.job and not answer.refused
    assert held.tracker.find(script.order.submission, ended_too=False) == answer.job


@pytest.mark.parametrize(("code", "outcome"), [(0, "succeeded"), (3, "exit code")])
def test_a_job_runs_and_leaves_its_outcome_its_log_and_its_measure(jobs, code, outcome):
    job = jobs.start()
    assert (job.state.phase, job.state.live, job.result.results) == ("running", True, ["held"])
    log = jobs.tracker.log_path(job.facts.submission, job.facts.index, job.facts.record.start)

    result = jobs.finish(code)

    assert jobs.live() == []
    assert (result.job, result.results, result.log) == (job.state.id, [outcome], log)
    assert result.codes.get("d", 0) == code
    assert "working in workspace/d\n" in jobs.project.read(log)
    [measured] = jobs.tracker.measure([result])
    assert (measured.job, measured.worked_on, measured.succeeded) == (result, 1, code == 0)
    assert None not in (measured.seconds, measured.cpu_seconds)


def test_a_running_job_is_cancelled(jobs):
    jobs.tracker.cancel([jobs.start()])
    assert jobs.result().results == ["cancelled"]
    assert jobs.live() == []


def test_a_pending_job_that_is_cancelled_never_begins(held):
    held.send()
    held.tracker.cancel(held.live())
    assert held.live() == []
    if hasattr(held.project, "slurm"):
        held.project.slurm.resume()
        held.project.drain()
    held.wait_for(lambda: not held.sender.is_busy, "the sender to let go of the job")
    assert held.result().results == ["not reached"]
    assert not (held.project.root / "began").exists()


def test_a_dry_run_and_a_trial_send_nothing(held):
    script = held.script(dry_run=True)
    [text] = held.sender.shown(script)
    answer = held.sender.trial(script)
    assert text.startswith("#!") and "sh work.sh" in text
    assert (answer.job, answer.refused, answer.answered) == (None, False, True)
    assert not (hasattr(held.project, "queue") and held.project.queue())
    assert not held.sender.is_busy
    assert held.context.ledger.read().submissions == []


def test_partitions_and_time_limits_are_used_if_it_has_them(jobs):
    scheduler, [kind], script = jobs.scheduler, jobs.plan.kinds, jobs.script(dry_run=True)
    assert (scheduler.overrides(kind.action) is not None) == scheduler.has_partitions
    assert (kind.request.partition is not None) == scheduler.has_partitions
    assert (jobs.sender.trial(script).start is not None) == scheduler.has_partitions
    assert ("time" in script.header.options) == scheduler.has_time_limits


@pytest.mark.parametrize("jobs", ["chain"], indirect=True)
def test_a_chained_job_waits_in_the_queue_if_it_has_dependencies(jobs):
    expected = jobs.scheduler.has_dependencies
    jobs.send()
    wait_until(lambda: jobs.live()[1].state.waits_for_a_job == expected, "the job's reason")
    first, second = jobs.live()
    assert (first.can_be_followed, second.state.phase) == (expected, "pending")


def test_a_job_outlives_its_sender_if_it_runs_elsewhere(jobs):
    jobs.start()
    assert jobs.sender.is_busy != jobs.scheduler.runs_elsewhere
    assert not jobs.sender.close()
    assert bool(jobs.live()) == jobs.scheduler.runs_elsewhere
