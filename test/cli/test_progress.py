"""What a long command writes to a log."""

from types import SimpleNamespace

import pytest

from amsod_tools.cli.shared import ProgressBar


@pytest.mark.parametrize(("seconds_each", "logged"), [(1, []), (8, ["3/7", "6/7", "7/7"])])
def test_a_slow_job_logs_its_end_and_a_quick_one_logs_nothing(monkeypatch, capsys, seconds_each, logged):
    clock = SimpleNamespace(now=0, strftime=lambda _: "noon")
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr("amsod_tools.cli.shared.time", clock)
    with ProgressBar() as progress:
        for done in range(1, 8):
            clock.now += seconds_each
            progress("training", done, 7)
    assert [line.split()[-1] for line in capsys.readouterr().err.splitlines()] == logged
