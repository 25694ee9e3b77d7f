"""What the stress runs found."""

import random

from backtrail.processes.output import plain
from backtrail.timeline.timeline import Timeline
from support.chats import outcome
from support.harness import edit
from support.timeline_bench import lines


async def test_an_edit_is_merged_again_if_a_save_comes_just_before_it_lands(bench, monkeypatch):
    saves = [lines(l1="mine"), lines(l1="mine", l2="too")]

    def commit(timeline, *given, real=Timeline.commit):
        if saves:
            bench.write("a.txt", saves.pop(0))
        return real(timeline, *given)

    bench.write("a.txt", lines())
    await bench.open()
    monkeypatch.setattr(Timeline, "commit", commit)

    result = await outcome(bench, edit("a.txt", "line 50;", "fifty"))

    assert not result.failed and "merged with changes" in result.text
    assert bench.read("a.txt") == lines(l1="mine", l2="too", l50="fifty")


def test_binary_output_is_only_named_and_text_in_other_encodings_stays():
    noise = (b"\0" + random.Random(1).randbytes(20_000) + b"\0").decode(errors="replace")
    assert plain(f"before\n{noise}\nafter") == "before\n[binary data]\nafter"
    russian = ("ошибка в строке 3\n" * 9).encode("cp1251").decode(errors="replace")
    assert plain(russian) == russian
    assert plain("a.py\0" * 20) == "a.py" * 20
