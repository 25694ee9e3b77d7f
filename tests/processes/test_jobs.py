import asyncio
import tracemalloc

import pytest

from backtrail.processes import transcript
from support.harness import until

CHILDREN = {
    "talking": "while :; do echo tick; sleep 1; done",
    "silent": "while sleep 1; do :; done",
}


@pytest.mark.parametrize("child", CHILDREN)
async def test_a_child_left_behind_becomes_a_job(place, either, jobs, child):
    command = await place.run(f"sh -c '{CHILDREN[child]}' {place.tag} & echo done", either, jobs)

    assert command.status == 0 and command.left_children
    assert jobs.running() == [(1, command)] and jobs.add(command) == 1
    await until(lambda: place.tagged() and "done" in str(command.output))
    await jobs.stop(1)
    assert not place.tagged() and jobs.seen == [[1], []]


async def test_without_jobs_a_child_left_behind_is_ended(place, either):
    command = await place.run(f"sh -c '{CHILDREN['talking']}' {place.tag} &", either)

    assert command.status == 0 and command.left_children
    assert not command.running and not place.tagged()


async def test_a_command_that_leaves_nothing_is_no_job(place, either, jobs):
    command = await place.run("echo hello | cat; exit 3", either, jobs)

    assert (command.status, str(command.output), command.left_children) == (3, "hello\n", False)
    assert not jobs.seen


async def test_a_background_job_runs_until_it_ends(place, either, jobs):
    command = place.command("echo up; until [ -e stop ]; do sleep .01; done", either)

    number = await jobs.start(command)

    assert jobs.running() == [(number, command)] and command.status is None
    place.write({"stop": ""})
    await until(lambda: not jobs.running())
    assert command.status == 0 and jobs.get(number).lines(0, 5) == (["up"], 1)


async def test_cancelling_a_start_stops_the_job(place, jobs):
    starting = asyncio.create_task(jobs.start(place.command("sleep 600")))
    await until(jobs.running)

    starting.cancel()
    await asyncio.wait([starting])

    assert not jobs.running() and not jobs.get(1).running


async def test_old_commands_are_forgotten_unless_running(place, jobs):
    await jobs.start(place.command("echo up; sleep 600"))

    numbers = [jobs.add(place.command("true")) for _ in range(60)]

    assert numbers == list(range(2, 62))
    assert jobs.get(1) and not jobs.get(2) and jobs.get(61)


async def test_any_part_of_a_huge_output_can_be_read(place):
    await place.run("true")  # so that imports are not counted
    tracemalloc.start()
    try:
        command = await place.run("seq 12345678")  # 100 MB
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 5_000_000
    for start in (0, 12_773, 7_000_000, 12_345_676):
        assert command.lines(start, 2) == ([str(start + 1), str(start + 2)], 12_345_678)
    assert command.lines(20_000_000, 2) == ([], 12_345_678)


def test_long_lines_and_output_past_the_limit_are_cut_and_say_so(monkeypatch):
    monkeypatch.setattr(transcript, "MOST_BYTES", 200_000)
    kept = transcript.Transcript()
    kept.add(b"word " + b"x" * 100_000 + b"\n\x1b[31mred\x1b[0m\r\nunfinished")
    assert kept.lines(0, 9) == (["word [the line goes on]", "red", "unfinished"], 3)

    kept.add(b"x" * 100_000)

    assert kept.lines(1, 9) == (["red", "[only the first 100,030 bytes of output were kept]"], 3)


async def test_the_output_of_ended_commands_has_a_bound_in_all(place, jobs, monkeypatch):
    monkeypatch.setattr("backtrail.processes.jobs._MOST_BYTES", 10_000)
    for _ in range(4):
        jobs.add(await place.run("seq 1000"))  # 3,893 bytes
    assert [bool(jobs.get(number)) for number in range(1, 5)] == [False, False, True, True]
