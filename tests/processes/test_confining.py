import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from backtrail.processes.commands import environment, filtered
from backtrail.processes.sandbox import Layout, Sandbox, Support, caches, hiding, hint, support
from backtrail.protocol.errors import BacktrailError
from backtrail.settings.paths import home

SERVE = """import socket, time
server = socket.create_server(("127.0.0.1", 8123))
print("ready")
time.sleep(600)
"""
CONNECT = """python -c "import socket; socket.create_connection(('127.0.0.1', 8123))" """


async def test_only_tracked_and_built_files_are_writable(place, confined):
    folders = ["data", "node_modules", "web/dist", "odd-env"]
    place.write({f"{name}/a": "" for name in folders} | {"odd-env/pyvenv.cfg": ""})
    place.layout = Layout(folders, [])

    await place.says("touch new node_modules/b web/dist/b odd-env/b", confined())

    assert (place.root / "new").exists()
    assert hint(await place.refusal("touch data/b", confined())) == "ignored"
    await place.refusal("mv data elsewhere", confined())
    await place.says("touch data/b", confined(["ignored"]))
    await place.refusal("touch ~/b", confined(["ignored", "git"]))


async def test_a_linked_environment_is_writable_only_inside_the_project(place, confined):
    place.write({"data/env/pyvenv.cfg": "", "data/raw/a": ""})
    place.write({"env/pyvenv.cfg": ""}, place.home)
    for link, target in {".venv": "data/env", "build": "data/raw", "venv": "../me/env"}.items():
        (place.root / link).symlink_to(target)
    place.layout = Layout(["data", ".venv", "venv", "build"], [])

    await place.says("touch .venv/a", confined())
    await place.refusal("touch venv/a", confined())
    await place.refusal("touch build/b", confined())


async def test_git_reads_but_does_not_write_without_access(place, confined):
    place.write({"a": "1", "part/.git": "gitdir: ../.git/modules/part"})
    place.layout = Layout([], ["", "part"])
    await place.says("git init -q && git add a && git commit -qm First && echo 2 >a", None)

    assert "First" in await place.says("git diff && git log", confined())
    assert hint(await place.refusal("git commit -am Second", confined())) == "git"
    for attempt in ("mv .git old", "mv part/.git old", "echo >part/.git"):
        await place.refusal(attempt, confined())
    await place.says("git commit -am Second", confined(["git"]))


async def test_git_access_reaches_the_repository_of_a_linked_worktree(place, confined):
    make = f"git init -q && git commit -qm First --allow-empty && git worktree add -q {place.root}"
    subprocess.run(make, shell=True, cwd=place.home, check=True)

    await place.refusal("git commit -m Second --allow-empty", confined())
    await place.says("git commit -m Second --allow-empty", confined(["git"]))


async def test_credentials_are_hidden(place, confined):
    names = (".ssh/id", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", ".cargo/credentials")
    npm = {".npmrc": "fund=false\n//example.com/:_authToken=made-up\n"}
    place.write(dict.fromkeys(names, "made-up") | npm, place.home)
    place.write({"settings.json": "made-up"}, home())

    for access in ((), ("network", "git", "ignored")):
        assert not await place.says(f"! grep -rs made-up ~ {home()}", confined(access))
    assert await place.says("cat ~/.npmrc", confined()) == "fund=false"


async def test_a_project_in_the_data_folder_is_all_that_shows_of_it(place, confined):
    place.write({"samples/1/a": "shown", "samples/2/a": "hidden"}, home())
    place.root = home() / "samples/1"
    place.sandbox = Sandbox(place.root, place.private, Layout)

    assert await place.says("touch b; cat ../*/a", place.sandbox.confine()) == "shown"
    place.sandbox.close()


async def test_a_socket_of_the_host_is_hidden(place, confined):
    with tempfile.TemporaryDirectory(dir="/tmp") as name, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{name}/s")
        server.listen()
        place.write({"c.py": f"import socket; socket.socket(socket.AF_UNIX).connect('{name}/s')"})
        Path(name, "shown").write_text("beside it")

        await place.says("python c.py", None)
        assert "FileNotFound" in await place.refusal("python c.py", confined())
        output = await place.refusal(f"cat {name}/shown; python c.py", confined())
        assert "beside it" in output and "Error" in output


async def test_the_hosts_network_needs_access(place, confined, connect_to_host):
    assert hint(await place.refusal(connect_to_host, confined())) == "network"
    await place.says(connect_to_host, confined(["network"]))


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs root")
async def test_root_can_work_in_another_users_project_but_not_outside_it(place, confined):
    place.write({"a.txt": "a\n"})
    for path in (place.root, place.root / "a.txt"):
        os.chown(path, 4321, 4321)
    assert await place.says("echo b >> a.txt && touch made && cat a.txt", confined()) == "a\nb"
    assert "Read-only" in await place.refusal("touch ../outside", confined())


async def test_other_processes_are_out_of_sight(place, confined):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        await place.says(f"test -e /proc/{other.pid}/environ", None)
        await place.refusal(f"test -e /proc/{other.pid}/environ", confined())


async def test_a_server_serves_the_next_command(place, confined, jobs):
    place.write({"serve.py": SERVE})
    await place.run("python serve.py >log & until [ -s log ]; do sleep .01; done", confined(), jobs)

    await place.says(CONNECT, confined(["git"]))
    await jobs.stop_all()
    await place.refusal(CONNECT, confined())


async def test_temporary_files_are_private_and_last(place, confined):
    await place.says(f"echo 1 >/tmp/{place.tag}; echo 2 >$TMPDIR/b", confined())

    assert await place.says(f"cat /tmp/{place.tag} $TMPDIR/b", confined()) == "1\n2"
    assert not Path("/tmp", place.tag).exists()


async def test_an_environment_elsewhere_in_tmp_works(place, confined):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        await place.says(f"python -m venv --without-pip {name}/env", None)
        prefix = "python -c 'import sys; print(sys.prefix)'"

        assert await place.says(f"{name}/env/bin/{prefix}", confined()) == f"{name}/env"
        (place.root / ".venv").symlink_to(f"{name}/env")
        assert (await place.says(prefix, confined())).endswith(".venv")


async def test_downloads_are_kept_apart_from_the_users_cache(place, confined, overlay):
    place.write({".cache/tool/old": "old"}, place.home)
    download = (
        "mkdir ~/.cache/tool/{0} && echo {0} >~/.cache/tool/{0}/f; chmod 555 ~/.cache/tool/{0}"
    )

    await place.says(download.format("a"), confined(["network"]))
    await place.says(download.format("b"), confined(["network"]))

    assert await place.says("cd ~/.cache/tool; cat */f old", confined()) == "a\nb\nold"
    assert [path.name for path in (place.home / ".cache/tool").iterdir()] == ["old"]


async def test_caches_work_without_overlays(place, confined, monkeypatch):
    monkeypatch.setattr(caches, "support", lambda: Support(True, False, "Too old."))
    place.write({".cache/a": "", ".cargo/registry/crate": "crate"}, place.home)

    await place.says("mkdir -p $XDG_CACHE_HOME && touch $XDG_CACHE_HOME/b", confined())

    assert await place.says("cat ${CARGO_HOME:-~/.cargo}/registry/crate", confined()) == "crate"
    assert not (place.home / ".cache/b").exists()


def test_a_filter_is_confined(place, confined):
    variables = environment(place.root, ())

    assert filtered("tr a b", place.root, variables, b"a", 30, confined()) == b"b"
    assert filtered("touch ~/a", place.root, variables, b"", 30, confined()) is None


async def test_nothing_runs_in_a_closed_sandbox(place, confined):
    confinement = confined()
    place.sandbox.close()

    command = await place.run("touch a", confinement)

    assert command.status is None and "could not start" in command.ending


def test_unknown_access_is_refused(confined):
    with pytest.raises(BacktrailError, match="network, git, ignored"):
        confined(["everything"])


def test_it_can_be_switched_off(place, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_SANDBOX", "off")

    assert not support().sandbox and not support().overlay
    with pytest.raises(BacktrailError, match="is off"):
        place.sandbox.confine()


async def test_a_socket_that_closes_as_a_command_starts_does_not_stop_it(
    place, confined, monkeypatch
):
    """Such a file is to be covered, and bubblewrap cannot make it on a read-only disk."""
    closing = [place.root.parent / "closing.sock"]
    closing[0].touch()

    def hide(*given, real=hiding.hide):
        real(*given)
        while closing:
            closing.pop().unlink()

    monkeypatch.setattr(hiding, "_sockets", lambda: map(str, closing))
    monkeypatch.setattr("backtrail.processes.sandbox.confinement.hide", hide)
    assert await place.says("echo once >> log; cat log", confined()) == "once"
