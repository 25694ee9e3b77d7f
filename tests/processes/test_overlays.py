import asyncio
import os

import pytest

from support.harness import until


def state(root):
    return {
        path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_ctime)
        for path in (root, *root.rglob("*"))
    }


async def test_a_variant_is_seen_at_the_projects_path_and_leaves_no_trace(place, overlay):
    place.write(dict.fromkeys(["a", "gone", "old/x", "was-file", "was-folder/x", "kept"], "real"))
    before = state(place.root)
    files = {"a": (b"variant", 0o644), "new/deep/run": (b"echo ran", 0o755), "link": "a"}
    files |= {"gone": None, "old": None, "old/x": None, "never/there": None, "empty": True}
    files |= {"was-file": True, "was-folder": (b"", 0o644), "was-folder/x": None}

    with overlay(files) as trial:
        listed = await place.says("ls -F", trial)
        assert listed.split() == ["a", "empty/", "kept", "link@", "new/", "was-file/", "was-folder"]
        assert await place.says(f"cat {place.root}/link; new/deep/run", trial) == "variantran"
        await place.says("echo more >>kept; rm a; mkdir build", trial)
        assert await place.says("cat kept", trial) == "realmore"

    assert state(place.root) == before
    assert not list(place.private.glob("scratch/*"))


async def test_bytecode_of_the_same_size_and_second_is_not_used(place, overlay):
    place.write({"price.py": "print(1)"})
    with overlay({"price.py": (b"print(2)", 0o644)}) as trial:
        staged = int(await place.says("stat -c %Y price.py", trial))
    assert staged > int((place.root / "price.py").stat().st_mtime)
    os.utime(place.root / "price.py")
    assert await place.says("python -c 'import price'", None) == "1"

    with overlay({"price.py": (b"print(2)", 0o644)}) as trial:
        assert await place.says("python -c 'import price'", trial) == "2"

    assert await place.says("python -c 'import price'", None) == "1"


async def test_trials_share_no_port_temporary_file_or_cache(place, overlay, confined, jobs):
    place.write({".cache/a": ""}, place.home)
    listen = "import socket; s = socket.create_server(('127.0.0.1', 8123)); print('up')"
    marks = "/tmp/m ~/.cache/m $GOCACHE"
    hold = f'touch {marks}; python -c "{listen}; import time; time.sleep(600)"'

    with overlay({}) as first, overlay({}) as second:
        holder = place.command(hold, first)
        await jobs.start(holder)
        await until(lambda: "up" in str(holder.output))
        look = f'ls -d {marks} 2>&-; python -c "{listen}"'
        seen = await asyncio.gather(place.says(look, second), place.says(look, confined()))
        await jobs.stop_all()

    assert seen == ["up", "up"]


async def test_a_trial_reaches_the_host_only_with_access(place, overlay, connect_to_host):
    with overlay({}) as closed, overlay({}, ["network"]) as opened:
        await place.refusal(connect_to_host, closed)
        await place.says(connect_to_host, opened)


def test_a_variant_cannot_name_a_file_outside(place, overlay):
    with pytest.raises(ValueError, match="not a path in the project"), overlay({"../a": True}):
        pass
    with overlay({"link": str(place.home), "link/a": (b"", 0o644)}):
        assert not (place.home / "a").exists()
