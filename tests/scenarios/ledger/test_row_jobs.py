"""row's file of submitted jobs."""

from tests.support.status import Counts
from tests.support.sweep import Sweep
from tests.unit.ledger.test_row_jobs import EXAMPLE, encode


def test_a_damaged_file_stops_submit_and_says_what_to_do(project):
    sweep = Sweep(project, 1)
    project.write(".row/submitted.postcard").write_bytes(EXAMPLE[:-1])
    said = sweep.submit(code=1).stderr
    assert ".row/submitted.postcard" in said and "delete that file" in said
    assert not sweep.runs()


def test_a_job_on_another_cluster_is_live_until_it_is_released(project):
    sweep = Sweep(project, 2)
    project.write(".row/submitted.postcard").write_bytes(encode({"work": {"d0": ("andes", 300)}}))
    assert sweep.counts() == Counts(submitted=1, eligible=1)
    project.run("clean", "--submitted", "--force")
    assert sweep.counts() == Counts(eligible=2)
