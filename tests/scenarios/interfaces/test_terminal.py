"""What shows on a terminal: colour, bars, progress, the prompt and --watch."""

import json
import sys
from types import SimpleNamespace

import pytest

from rowpy.cli.status_table import status_table
from rowpy.cli.terminal import Terminal
from rowpy.reports.status import ActionStatus
from tests.scenarios.interfaces.conftest import SWEEP, make_sweep
from tests.support.waiting import wait_until

GREEN = "\x1b[32m"
HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"


@pytest.mark.parametrize(
    ("terminal", "options", "variables", "colored"),
    [
        (True, [], {}, True),
        (False, [], {}, False),
        (True, [], {"NO_COLOR": "1"}, False),
        (True, [], {"TERM": "dumb"}, False),
        (True, ["--color=never"], {"ROW_COLOR": "always"}, False),
        (False, [], {"ROW_COLOR": "always"}, True),
        (False, ["--color=always"], {"NO_COLOR": "1"}, True),
    ],
)
def test_colour_and_bars(sweep, terminal, options, variables, colored):
    screen = sweep.run(*options, "show", "status", terminal=terminal, env=variables).stdout
    assert (GREEN in screen, "\x1b" in screen) == (colored, colored)
    assert ("▒" * 24 in screen, "░" * 24 in screen) == (terminal, terminal)


def table(room, completed=0, submitted=0, eligible=0, waiting=0, failed=0):
    row = ActionStatus("x", completed, submitted, eligible, waiting, failed, 0, 0)
    return status_table([row], True, False, room)


def test_a_bar_is_in_proportion():
    assert table(120, 6, 3, 2, 1)[1].endswith("  " + "█" * 12 + "▓" * 6 + "▒" * 4 + "░" * 2)


def test_one_failure_among_thousands_shows():
    assert table(120, completed=9999, eligible=1, failed=1)[1].endswith("  " + "█" * 23 + "x")


@pytest.mark.parametrize("room", range(72, 110, 3))
def test_every_width_gets_a_bar_that_fits(room):
    lines = table(room, 1000, 1, 2, 1, 1)
    assert lines[-1].endswith("█▓x▒░")
    assert max(map(len, lines)) < room


def test_no_directories_no_bar():
    assert table(120) == table(None)


@pytest.mark.parametrize(
    ("keys", "code", "done"),
    [("y\n", 0, ["a"]), ("YES\n", 0, ["a"]), ("\n", 0, []), ("\x04", 0, []), ("\x03", 130, [])],
)
def test_the_prompt_with_names_on_stdin(sweep, keys, code, done):
    process = sweep.start("submit", "-", terminal=True, input="a\n")
    process.expect("Submit? [y/N] ")
    process.type(keys)
    process.wait(code)
    assert sweep.having("out.dat") == done


def test_row_yes_skips_the_prompt(sweep):
    assert "[y/N]" not in sweep.run("submit", "a", terminal=True, env={"ROW_YES": "true"}).stdout
    assert sweep.having("out.dat") == ["a"]


@pytest.mark.parametrize(
    ("terminal", "options", "shown"),
    [(True, [], True), (True, ["--no-progress"], False), (False, [], False)],
)
def test_slow_work_shows_progress(slurm_project, terminal, options, shown):
    make_sweep(slurm_project).wrap("sbatch", 'sleep 0.6; exec "$REAL" "$@"')
    screen = slurm_project.run(*options, "submit", "--yes", "--no-array", terminal=terminal).stderr
    assert ("Submitting" in screen, "2/3" in screen) == (shown, shown)
    assert screen.count(HIDE_CURSOR) == screen.count(SHOW_CURSOR)
    assert "Submitted job" in screen.rpartition(SHOW_CURSOR)[2]


def test_watch_redraws_and_outlasts_a_broken_workflow(sweep):
    process = sweep.start("show", "status", "a", "zz", "--watch", "--color=never", terminal=True)
    process.expect("Ctrl-C stops.")
    sweep.workflow("[[action")
    process.expect("workflow.toml")
    sweep.write("workspace/a/out.dat")
    sweep.workflow(SWEEP)
    process.expect("█" * 24)
    process.type("\x03")
    screen = process.wait(0).stdout
    assert screen.count("Not in the workspace") == 1
    assert screen.rfind(SHOW_CURSOR) > screen.rfind(HIDE_CURSOR) >= 0


def test_watch_in_a_pipe_prints_a_line_of_json_each_time(sweep):
    process = sweep.start("show", "status", "--watch", "--json")
    process.expect("\n")
    sweep.write("workspace/a/out.dat")
    wait_until(lambda: '"completed":1' in process.output()[0], "a refresh")
    process.interrupt()
    lines = process.wait(0).lines
    assert [json.loads(lines[n])["actions"][0]["completed"] for n in (0, -1)] == [0, 1]


def test_watch_asks_slurm_once_in_30_seconds(slurm_project):
    project = make_sweep(slurm_project)
    project.slurm.pause()
    project.run("submit")
    squeue = project.wrap("squeue")
    program = """if True:
        import sys, time, types
        from rowpy.cli import watching
        from rowpy.cli.root import run
        pauses = []
        def sleep(seconds):
            pauses.append(seconds)
            if len(pauses) == 3:
                raise KeyboardInterrupt
        watching.time = types.SimpleNamespace(sleep=sleep, monotonic=time.monotonic)
        run(["show", "status", "--watch"])
        print(min(pauses))
    """
    lines = project.spawn([sys.executable, "-c", program]).wait().lines
    assert float(lines[-1]) >= 30
    assert squeue.count == 3


@pytest.mark.parametrize(("seconds", "hints"), [(1, 0), (3, 1)])
def test_a_slow_check_mentions_cached_once(capsys, monkeypatch, seconds, hints):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("rowpy.cli.terminal.time", clock)
    screen = Terminal()
    screen.suggest_cached = True
    for done in (0, 9, 0, 9):
        screen.progress("Checking directories", done, 9)
        clock.now += seconds
    assert capsys.readouterr().err.count("--cached") == hints
