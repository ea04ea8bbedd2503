"""#SBATCH lines are read as sbatch reads them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowpy.schedulers.slurm.directives import directive, options_in, split_words

AWKWARD = "ab \t'\"\\#=-$%é\u00a0"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", []),
        ("  -p  gpu # why", ["-p", "gpu"]),
        ("--comment=a#b", ["--comment=a"]),
        ("""--comment="a 'b' #c"'d e'""", ["--comment=a 'b' #cd e"]),
        (r"--comment='a\'b'\#", ["--comment=a'b#"]),
    ],
)
def test_a_line_is_split_into_words(line, words):
    assert split_words(line) == words


def test_an_unclosed_quote_is_refused():
    with pytest.raises(ValueError, match="unclosed quote"):
        split_words("--comment=it's")


def test_options_have_their_long_names_and_their_last_values():
    lines = ["-p a -Jname", "--partition b", "--exclusive --depend=singleton", "--cluster", "c"]
    assert options_in([*lines, "--mem=1G --mem-per-c=2G --time-min=5"]) == {
        "partition": "b",
        "job-name": "name",
        "exclusive": "",
        "dependency": "singleton",
        "clusters": "c",
        "mem": "1G",
        "mem-per-cpu": "2G",
        "time-min": "5",
    }


@settings(max_examples=300)
@given(st.text(AWKWARD))
def test_any_value_reads_back(value):
    assert options_in([directive("comment", value)]) == {"comment": value}


# Pieces of one word. An escaped space is left out: only Slurm 24.05 and later keep it.
PIECES = ["a", "é", "\u00a0", "$", "\\#", "\\\\", "\\'", '"a #\'\\"\t"', "' \\' \"#'", "''"]
WRITTEN_LINES = st.builds(
    "{}x{}x{}".format,
    st.sampled_from(["--comment=", " --comment\t", "--comm=", "--comment=old --comment "]),
    st.lists(st.sampled_from(PIECES), max_size=4).map("".join),
    st.sampled_from(["", " ", "#it's", " # --comment=no", "\\"]),
)
MADE_LINES = st.text(AWKWARD).map(lambda text: directive("comment", f"x{text}x"))


def test_sbatch_reads_any_line_as_rowpy_does(slurm_project):
    slurm = slurm_project.slurm

    @settings(max_examples=100)
    @given(WRITTEN_LINES | MADE_LINES)
    def check(line):
        script = slurm_project.write("job.sh", f"#!/bin/sh\n#SBATCH {line}\ntrue\n")
        job = slurm.run("sbatch", "--parsable", "--hold", script).strip()
        comment = slurm.run("squeue", "--noheader", "--format=%k", "--jobs", job)
        assert comment == options_in([line])["comment"] + "\n"

    check()
