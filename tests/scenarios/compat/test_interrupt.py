"""Ctrl-C during a local job."""

import psutil
import pytest

from tests.scenarios.compat.steps import action
from tests.support.daemons import is_alive
from tests.support.status import Counts
from tests.support.waiting import wait_for_file, wait_until

# A background child, which ignores SIGINT; a grandchild; and one that ignores SIGTERM too.
TREE = """
touch workspace/{directory}/out
sleep 600 & echo $! >> pids
bash -c 'sleep 600 & echo $$ $! >> pids; trap "" INT TERM; touch ready; wait; exec sleep 600'
"""


@pytest.mark.parametrize("on_terminal", [True, False], ids=["typed", "signalled"])
def test_the_commands_whole_process_tree_ends(project, on_terminal):
    project.workflow(action(command=TREE, more="group.maximum_size = 2"))
    project.directories(3)
    submit = project.start("submit", "--yes", terminal=on_terminal)
    wait_for_file(project.root / "ready")
    tree = [psutil.Process(int(pid)) for pid in project.read("pids").split()]
    assert [is_alive(process) for process in tree] == [True] * 3
    if on_terminal:
        submit.type("\x03")
    else:
        submit.interrupt()
    submit.wait(130)
    wait_until(lambda: not any(map(is_alive, tree)), "the command's processes to end")
    assert project.having("out") == ["d0"]
    status = project.status()["a"]
    assert status._replace(failed=0) == Counts(eligible=3)
