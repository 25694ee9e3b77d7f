"""Shortened output keeps what went wrong."""

import pytest

from backtrail.processes.output import Excerpt
from backtrail.processes.progress import without_progress


async def test_a_command_keeps_as_much_as_it_was_asked_to(place):
    """A check asks for more than a model is shown, so that every failure is read."""
    command = place.command("seq 20000")
    command.output = Excerpt(200_000, 200_000)
    await command.run(60, lambda _: None)
    assert str(command.output).split() == [str(n) for n in range(1, 20_001)]


@pytest.mark.parametrize(
    ("fine", "trouble"),
    [
        ("tests/test_a.py::test_b[x] PASSED    [ 10%]", "tests/test_a.py::test_c[ PASSED] FAILED"),
        ("tests/a.c:12:test_b:PASS", "tests/a.c:13:test_c:FAIL: Expected 1"),
        ("        --- PASS: TestA/b/c (0.00s)", "    --- FAIL: TestA/b (0.00s)"),
        ("   ✓ adds 1ms", " ❯ cart.test.ts (80 tests | 1 failed)"),
        ("      ✔ adds", "  TypeError: total is not a function"),
        ("      ✔ adds", "    1) rounds"),
        ("[ 5%] Building C object a.o", "[ 6%] Building C object b.ob.c:1:1: error: no"),
    ],
)
def test_one_failure_among_many_successes_stays(fine, trouble):
    shown = without_progress("\n".join([*[fine] * 40, trouble, *[fine] * 40])).split("\n")
    assert trouble in shown and len(shown) == 5
