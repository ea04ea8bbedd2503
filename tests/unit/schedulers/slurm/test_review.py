"""An --array that the user writes is found and refused."""

import pytest

from rowpy import PlanError
from rowpy.schedulers.slurm.directives import options_in
from tests.unit.planning.planner import Planned, site

SPELLINGS = ["--array=0-2%1", "--array 0-2", "--ar=0-2", "-a0-2", "-a 0-2", "-Ha0-2", "-J x -a 0-2"]
PRODUCTS = 'products = ["out"]'


@pytest.mark.parametrize("line", SPELLINGS)
def test_it_is_refused_wherever_it_is_written(line):
    with pytest.raises(PlanError, match=r"submit_options\.site\.custom sets --array.*'work'"):
        Planned(site(p=""), f'{PRODUCTS}; submit_options.site.custom = ["{line}"]')
    with pytest.raises(PlanError, match="submit_options of cluster 'site' sets --array"):
        Planned(site(f'submit_options = ["{line}"]', p=""), PRODUCTS)


def test_sbatch_and_rowpy_agree_on_what_is_an_array(slurm_project):
    slurm = slurm_project.slurm
    for line in [*SPELLINGS, "-Ja0-2", "--comment=--array=0-2", "-Hs"]:
        script = slurm_project.write("job.sh", f"#!/bin/sh\n#SBATCH {line}\ntrue\n")
        job = slurm.run("sbatch", "--parsable", "--hold", script).strip()
        assert ("ArrayJobId" in slurm.show_job(job)) == ("array" in options_in([line])), line
