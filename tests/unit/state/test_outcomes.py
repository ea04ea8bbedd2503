"""The status rules, for the evidence that a real Slurm will not give on demand."""

import pytest
from msgspec import structs

from rowpy.ledger.entries import VERSION, Request, Submission
from rowpy.ledger.records import Event, Record
from rowpy.schedulers.slurm.replies import QueueEntry
from rowpy.state.outcomes import JobFacts, outcome_of

SUBMITTED, STARTED, ENDED, GRACE = 1000, 2000, 3000, 60
SUBMISSION = Submission(
    version=VERSION,
    token="rp0123456789",
    sequence=1,
    time=SUBMITTED,
    cluster="site",
    scheduler="slurm",
    user="user",
    host="login",
    pid=1,
    action="work",
    products=["out"],
    request=Request(1, 0, 3600, 3600),
    tasks={0: ["a", "b", "c"]},
    job="7",
    notes=True,
)
START = Event("start", STARTED)
TERM = Event("signal", ENDED, signal="TERM")
OK, UNREACHED = "succeeded", "not reached"


def ran(*items, code=0, signal=""):
    return [Event("begin", STARTED, items), Event("finish", ENDED, items, code, signal)]


def began(*items):
    return [Event("begin", STARTED, items)]


def end(code):
    return Event("end", ENDED, code=code)


class Disk(dict):
    """When each directory's product was written."""

    def has_all(self, directory):
        return directory in self

    def times(self, directory):
        return [self.get(directory, 0)]

    def noted_at(self, directory):
        return self.notes.get(directory)


def results(
    events,
    disk="",
    *,
    notes=None,
    state="",
    hidden_cause=None,
    live=False,
    late=True,
    used=0,
    **changes,
):
    record = None if events is None else Record()
    for event in events or ():
        record.add(event)
    entry = (
        QueueEntry("7", None, state, seconds_used=used, ended=ENDED).as_state("7")
        if state
        else None
    )
    facts = JobFacts(structs.replace(SUBMISSION, **changes), 0, live, record, entry, hidden_cause)
    facts.time_limit = None if facts.submission.custom_time else facts.submission.request.seconds
    disk = Disk(dict.fromkeys(disk, ENDED) if isinstance(disk, str) else disk)
    disk.notes = notes or {}
    return outcome_of(facts, disk, GRACE, facts.end_time + GRACE + (1 if late else -1)).results


def test_a_live_job_lets_go_of_what_it_has_finished():
    events = [START, *ran(0), *ran(1, code=3), *began(2)]
    assert results(events, "abc", live=True) == [OK, "exit code", "held"]
    assert results(events, "abc", live=True, whole=True) == ["held"] * 3


def test_a_live_job_holds_a_directory_without_products_for_the_grace():
    assert results([START, *ran(0)], live=True, late=False)[0] == "held"
    assert results([START, *ran(0)], live=True)[0] == "no products"


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ("CANCELLED", "cancelled"),
        ("TIMEOUT", "time limit"),
        ("DEADLINE", "time limit"),
        ("NODE_FAIL", "node failure"),
        ("PREEMPTED", "preempted"),
        ("OUT_OF_MEMORY", "out of memory"),
        ("FAILED", "lost"),
    ],
)
def test_a_killed_job_marks_only_what_it_was_working_on_and_at_once(state, cause):
    events = [START, *ran(0), *began(1)]
    assert results(events, "ab", state=state, late=False) == [OK, cause, UNREACHED]


def test_slurms_word_outranks_a_clean_record():
    events = [START, *ran(0), *ran(1), *ran(2), end(0)]
    assert results(events, "abc", state="TIMEOUT") == [OK, OK, "time limit"]


def test_memory_is_blamed_on_the_command_that_was_killed():
    events = [START, *ran(0, code=1), *ran(1, code=137), *ran(2), end(2)]
    assert results(events, "c", state="OUT_OF_MEMORY") == ["exit code", "out of memory", OK]


def test_a_signal_at_the_end_of_the_walltime_is_the_time_limit():
    events = [START, *began(0), TERM, end(143)]
    assert results(events)[0] == "cancelled"
    short = Request(1, 0, 900, 900)
    assert results(events, request=short)[0] == "time limit"
    assert results(events, request=short, custom_time=True)[0] == "cancelled"


def test_an_earlier_preemption_in_the_log_does_not_explain_a_later_run():
    events = [START, *began(0), TERM, START, *ran(0), *ran(1, code=3), end(2)]
    assert results(events, "a", hidden_cause="preempted") == [OK, "exit code", UNREACHED]


def test_a_mark_covers_a_whole_group():
    events = [START, *ran(0), *ran(1, code=3), end(2)]
    assert results(events, "a", whole=True) == ["exit code"] * 3
    assert (
        results([START, *ran(0, 1, 2, code=1), end(1)], "ab", whole=True, each_directory=False)
        == ["exit code"] * 3
    )


def test_one_command_for_all_that_exits_non_zero_completes_those_with_products():
    events = [START, *ran(0, 1, 2, code=1), end(1)]
    assert results(events, "ab", each_directory=False) == [OK, OK, "exit code"]


def test_one_command_for_all_does_not_launder_what_an_earlier_failure_left():
    events, disk = [START, *ran(0, 1, 2, code=1), end(1)], {"a": SUBMITTED - 5, "b": ENDED}
    found = results(events, disk, notes={"a": STARTED, "c": STARTED}, each_directory=False)
    assert found == ["exit code", OK, "exit code"]


@pytest.mark.parametrize(
    ("events", "state", "cause"),
    [
        ([START, *began(0, 1, 2)], "TIMEOUT", "time limit"),
        ([START, *ran(0, 1, 2, code=139), end(1)], "FAILED", "exit code"),
    ],
)
@pytest.mark.parametrize("clock", [0, -120, 120])
def test_one_command_for_all_that_is_killed_loses_its_last_minute(events, state, cause, clock):
    disk, notes = {"a": ENDED - 61 + clock, "b": ENDED - 59 + clock}, STARTED + clock
    found = results(
        events, disk, notes=dict.fromkeys("abc", notes), state=state, each_directory=False
    )
    assert found == [OK, cause, cause]


def test_a_cancel_says_nothing_of_a_job_that_had_ended_by_itself():
    events = [START, *ran(0), *ran(1, code=3), end(2)]
    assert results(events, "a", state="CANCELLED") == [OK, "exit code", UNREACHED]
    again = [START, *ran(0), *ran(1), *ran(2), end(0), START, TERM]
    assert results(again, "abc", state="CANCELLED") == [OK] * 3


def test_grace_holds_what_a_stale_disk_could_hide():
    assert results(None, "a", late=False) == [UNREACHED, "held", "held"]
    assert results(None, "a") == [UNREACHED] * 3
    assert results(None, "a", state="COMPLETED", late=False) == [OK, "held", "held"]
    assert results(None, "a", state="COMPLETED") == [OK, "no products", "no products"]
    assert results([START, *began(0)], "a", state="COMPLETED")[0] == OK


def test_a_job_that_never_started_marks_nothing_unless_it_failed():
    assert results(None, array=True, late=False) == [UNREACHED] * 3
    assert results(None, "a", state="CANCELLED", late=False) == [UNREACHED] * 3
    assert results([START, TERM, end(143)], state="CANCELLED") == [UNREACHED] * 3
    assert results(None, state="FAILED") == ["could not start"] * 3
    assert results(None, state="BOOT_FAIL") == ["could not start"] * 3


def test_new_products_give_away_work_that_a_failed_jobs_record_lacks():
    disk = {"a": STARTED, "b": ENDED, "c": SUBMITTED - 5}
    assert results([START, *ran(0)], disk, state="FAILED") == [OK, "lost", UNREACHED]
    assert results([*ran(2), end(2)], disk) == ["lost", "lost", OK]
    assert results([START, *ran(0, code=3), end(2)], disk) == ["exit code", UNREACHED, UNREACHED]
    assert results(None, "a", state="CANCELLED", used=5) == ["cancelled", UNREACHED, UNREACHED]
