"""Late, hung and crashing servers, played by a mock."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from backtrail.code.servers import Diagnosis, connection, server
from backtrail.code.servers.manager import NoAnswer
from support.harness import until

BRIEFLY = 0.05
every_mode = pytest.mark.parametrize("mode", ["pull", "push", "unversioned"])


async def settled(servers):
    """What `late` gives, until nothing is pending."""
    problems = []

    def done():
        problems.extend((late := servers.late()).problems)
        return not late.pending

    await until(done)
    return Diagnosis(tuple(problems))


def ended(pids):
    def running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, pids))


async def test_nothing_starts_until_a_file_calls_for_it(served, mock):
    served.environment["MARK"] = "given"
    servers = served.start({"a.mock": "", "a.txt": ""}, mock=mock.setting(settings={"a": [1]}))
    servers.changed(f"{n}.mock" for n in range(30_000))
    assert servers.covers("a.mock") and not servers.covers("a.txt")
    assert served.step({"a.txt": "BAD"}) == Diagnosis()
    assert served.states() == {"mock": "idle"}

    servers.warm("a.mock")

    assert (await until(lambda: mock.heard(None)))[0]["result"] == [[1]]
    assert [start["variables"]["MARK"] for start in mock.heard("start")] == ["given"]


@every_mode
def test_only_new_errors_are_told(served, mock, mode):
    served.start({"a.mock": "one\nBAD old\n"}, mock=mock.setting(mode))
    assert served.places(served.step({"a.mock": "BAD new\none\nBAD old\n"})) == ["a.mock:1"]
    assert served.places(served.step({"a.mock": "\n\nBAD new\none\nBAD old\n"})) == []
    assert served.errors("a.mock") == ["a.mock:3", "a.mock:5"]


@pytest.mark.parametrize(
    ("after", "new"),
    [
        ({"a.mock": "a\nb\nc\nBAD 1\n"}, []),
        ({"a.mock": "BAD 1, edited\na\nb\nc\n"}, []),
        ({"a.mock": None, "b.mock": "BAD 1\na\nb\nc\n"}, []),
        ({"a.mock": "a\nb\nc\nBAD 2\n"}, ["a.mock:4"]),
        ({"a.mock": "BAD 1\na\nb\nc\nBAD 1\n"}, ["a.mock:5"]),
        ({"b.mock": "BAD 1\n"}, ["b.mock:1"]),
    ],
    ids=["moved", "edited", "renamed", "replaced elsewhere", "repeated", "copied"],
)
def test_an_error_keeps_its_identity(served, mock, after, new):
    served.start({"a.mock": "BAD 1\na\nb\nc\n"}, mock=mock.setting())
    assert served.places(served.step(after)) == new


@every_mode
async def test_a_late_answer_is_pending_and_then_told_once(served, mock, mode):
    servers = served.start({"a.mock": "fine\n"}, mock=mock.setting(mode))
    assert served.errors("a.mock") == []
    mock.begin("hold")

    assert served.step({"a.mock": "BAD\n"}, BRIEFLY) == Diagnosis(pending=("a.mock",))
    assert servers.late() == servers.problems_in(["a.mock"], BRIEFLY) == Diagnosis((), ("a.mock",))
    assert served.states() == {"mock": "busy"}

    mock.end("hold")
    assert served.places(await settled(servers)) == ["a.mock:1"]
    assert servers.late() == Diagnosis()


@every_mode
async def test_an_error_fixed_while_its_answer_was_awaited_is_never_told(served, mock, mode):
    servers = served.start({"a.mock": "fine\n"}, mock=mock.setting(mode))
    assert served.errors("a.mock") == []
    mock.begin("hold")
    assert served.step({"a.mock": "BAD\n"}, BRIEFLY).pending
    await until(lambda: mock.heard("textDocument/didChange"))

    served.change({"a.mock": "fixed\n"})  # by a command, a save or an undo: it is all one here
    mock.end("hold")

    assert await settled(servers) == Diagnosis()
    assert mock.heard("textDocument/didChange")[-1]["params"]["contentChanges"] == [
        {"text": "fixed\n"}
    ]


async def test_an_answer_is_dropped_even_if_no_one_told_of_the_fix(served, mock):
    servers = served.start({"a.mock": "fine\n"}, mock=mock.setting())
    mock.begin("hold")
    assert served.step({"a.mock": "BAD\n"}, BRIEFLY).pending
    mock.end("hold")
    assert served.errors("a.mock") == ["a.mock:1"]

    served.write("a.mock", "fixed\n")

    assert await settled(servers) == Diagnosis()


def test_an_unanswered_steps_errors_come_with_the_next(served, mock):
    served.start({"a.mock": "fine\n"}, mock=mock.setting())
    mock.begin("hold")
    assert served.step({"a.mock": "BAD\n"}, BRIEFLY).pending
    mock.end("hold")
    assert served.places(served.step({"a.mock": "BAD\nmore\n"})) == ["a.mock:1"]


def test_it_hears_of_files_that_are_not_open(served, mock):
    served.start({"a.mock": "", "old.mock": ""}, mock=mock.setting())
    served.errors("a.mock")
    served.change({"old.mock": None, "new.mock": ""})
    served.errors("a.mock")
    (told,) = mock.heard("workspace/didChangeWatchedFiles")
    events = {
        (event["uri"].rpartition("/")[2], event["type"]) for event in told["params"]["changes"]
    }
    assert {("new.mock", 1), ("old.mock", 3)} <= events


def test_a_flood_of_changes_restarts_it_and_is_no_failure(served, mock):
    servers = served.start({"a.mock": "BAD"}, mock=mock.setting())
    for _ in range(4):
        assert served.errors("a.mock") == ["a.mock:1"]
        servers.changed(f"{n}.mock" for n in range(5_000))
    assert len(mock.heard("start")) == 4
    assert not mock.heard("workspace/didChangeWatchedFiles")


def test_a_hung_server_is_waited_for_once_and_holds_up_no_other(served, mock, monkeypatch):
    waits, wait = [], server.wait
    monkeypatch.setattr(server, "wait", lambda *given: (waits.append(given), wait(*given)))
    served.start(mock=mock.setting())
    mock.begin("hold")
    for n in range(5):  # each is more than a pipe holds
        assert served.step({"a.mock": f"{n}\n" * 100_000}, BRIEFLY).pending == ("a.mock",)
    assert len(waits) == 1
    assert served.places(served.step({"a.py": "def (\n"}))


async def test_a_hung_server_is_replaced(served, mock, monkeypatch):
    servers = served.start({"a.mock": ""}, mock=mock.setting())
    served.errors("a.mock")
    mock.begin("hold")
    with monkeypatch.context() as patch:
        patch.setattr(connection, "PATIENCE", BRIEFLY)
        assert served.step({"a.mock": "BAD"}).pending
    assert ended(mock.heard("start")[0]["pids"][:1])
    mock.end("hold")
    assert served.places(await settled(servers)) == ["a.mock:1"]


async def test_a_server_that_hung_and_died_is_waited_for_again(served, mock):
    servers = served.start({"a.mock": "BAD"}, mock=mock.setting())
    served.errors("a.mock")
    mock.begin("hold")
    with pytest.raises(NoAnswer, match="not answered yet"):
        servers.ask("a.mock", lambda client: client.ask("anything", "a.mock"), BRIEFLY)
    os.kill(mock.heard("start")[0]["pids"][0], 9)
    mock.end("hold")
    assert await until(lambda: servers.problems_in(["a.mock"], BRIEFLY).problems)


async def test_a_killed_server_restarts(served, mock):
    served.start({"a.mock": ""}, mock=mock.setting())
    served.errors("a.mock")
    pids = mock.heard("start")[0]["pids"]
    os.kill(pids[0], 9)
    await until(lambda: ended(pids) and served.states() == {"mock": "idle"})
    assert served.places(served.step({"a.mock": "BAD"})) == ["a.mock:1"]


async def test_one_that_keeps_crashing_is_given_up(served, mock):
    servers = served.start(mock=mock.setting())
    mock.begin("crash")
    assert served.step({"a.mock": "BAD"}) == Diagnosis(pending=("a.mock",))
    await settled(servers)

    assert not servers.covers("a.mock")
    assert served.step({"a.mock": "BAD again"}) == Diagnosis()
    assert served.states() == {"mock": "failed"}
    assert len(mock.heard("start")) == 3
    with pytest.raises(NoAnswer, match="out of cheese"):
        servers.ask("a.mock", print, 30)


def test_secret_binary_and_linked_files_are_shown_to_no_server(served, mock):
    files = {"a.env": "BAD", "binary.mock": b"BAD\0", "huge.mock": "BAD" * 1_000_000}
    servers = served.start(files, mock=mock.setting(extensions=("mock", "env")))
    (served.root / "link.mock").symlink_to("a.env")
    assert served.errors(*files, "link.mock") == []
    assert not any(map(servers.covers, [*files, "link.mock"]))
    assert not mock.heard("textDocument/didOpen")


def test_threads_each_get_their_own_files_errors(served, mock):
    files = {f"{n}.mock": "\n" * n + "BAD" for n in range(40)}
    served.start(files, mock=mock.setting())
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(served.errors, files)) == [[f"{n}.mock:{n + 1}"] for n in range(40)]
    assert len(mock.heard("start")) == 1


async def test_closing_ends_a_hung_server_and_its_child(served, mock):
    servers = served.start({"a.mock": ""}, mock=mock.setting())
    mock.begin("hold")
    servers.warm("a.mock")
    (start,) = await until(lambda: mock.heard("start"))
    servers.close()
    await until(lambda: ended(start["pids"]))
    assert served.step({"a.mock": "BAD"}) == Diagnosis()


async def test_no_server_survives_a_kill(served, mock):
    script = f"""
import os, pathlib
from backtrail.code.servers import Servers
from backtrail.settings.servers import ServerSetting
configured = {{"mock": {mock.setting()!r}}}
Servers(pathlib.Path.cwd(), configured, dict(os.environ), bool).warm("a.mock")
input()
"""
    mock.begin("hold")
    with subprocess.Popen([sys.executable, "-c", script], cwd=served.root, stdin=-1) as backtrail:
        await until(lambda: mock.heard("initialize"))
        backtrail.kill()
    assert await until(lambda: ended(mock.heard("start")[0]["pids"]))
