"""What the stress runs found."""

import os
import random

import pytest

from backtrail.processes.output import Excerpt, plain
from backtrail.protocol.errors import BacktrailError, ModelError
from backtrail.protocol.messages import Image
from backtrail.settings import config
from backtrail.timeline.timeline import Timeline
from support.chats import outcome
from support.harness import edit, run
from support.strict_server import events, say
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


async def test_huge_rules_are_passed_over_and_huge_settings_are_named(bench):
    bench.write("AGENTS.md", "Be brief.\n" * 1_000)
    os.truncate(bench.root / "AGENTS.md", 101_000_000)
    await bench.open()
    await bench.ask(say("Done."))
    assert "Be brief.\nBe brief." not in bench.server.heard()

    config.update(budget=1)
    os.truncate(config.settings_file(), 10_000_001)
    with pytest.raises(BacktrailError, match="over 10 MB"):
        config.load()


async def test_jobs_labels_and_replies_have_limits(bench, monkeypatch):
    monkeypatch.setattr("backtrail.agent.running_commands._MOST_JOBS", 0)
    await bench.open()
    assert "jobs are running" in (await outcome(bench, run("true", background=True))).text
    with pytest.raises(BacktrailError, match="at most 1,000"):
        await bench.project.history.label(1, "x" * 1_001)
    monkeypatch.setattr("backtrail.models.wire._LONGEST_STREAM_MB", 1)
    with pytest.raises(ModelError, match="over 1 MB without ending"):
        await bench.ask(events(b"data: " + b"x" * 1_000_000))


async def test_a_message_past_its_limits_is_refused_and_starts_no_chat(bench):
    await bench.open()
    with pytest.raises(BacktrailError, match="over 1,000,000 characters"):
        await bench.project.requests.say(None, "x" * 1_000_001)
    with pytest.raises(BacktrailError, match="up to 8 images"):
        await bench.project.requests.say(None, "Look", images=(Image("image/png", b"x"),) * 9)
    assert not await bench.project.chats()


def test_both_ends_of_compact_json_are_kept_with_no_half_of_a_value():
    excerpt = Excerpt(head=20, tail=20)
    excerpt.add('{"a":"1","key":"' + "SECRET" * 100 + '","z":"9"}')
    assert str(excerpt) == '{"a":"1","key":"\n[about 586 characters left out]\n","z":"9"}'
