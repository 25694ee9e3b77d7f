import pytest

from backtrail.timeline import recorder
from backtrail.timeline.hints import Hints
from support.timeline_bench import TimelineBench


@pytest.fixture
async def bench(tmp_path, server, monkeypatch):
    """No clock decides anything: a burst ends when a test catches up, and no command is long."""
    monkeypatch.setattr(Hints, "QUIET_SECONDS", 600)
    monkeypatch.setattr(Hints, "LONGEST_SECONDS", 600)
    monkeypatch.setattr(recorder, "CERTAIN_SECONDS", 600)
    bench = TimelineBench(tmp_path.resolve() / "shop", server)
    yield bench
    await bench.close()


@pytest.fixture
def short_bursts(bench, monkeypatch):
    monkeypatch.setattr(Hints, "QUIET_SECONDS", 0.02)


@pytest.fixture
def long_commands(bench, monkeypatch):
    monkeypatch.setattr(recorder, "CERTAIN_SECONDS", 0)
