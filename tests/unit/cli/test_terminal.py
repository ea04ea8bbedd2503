"""Messages about progress."""

from types import SimpleNamespace

import pytest

from rowpy.cli.terminal import Terminal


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
