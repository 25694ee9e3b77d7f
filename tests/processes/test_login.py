import os
import shutil

import pytest

from backtrail.processes.login import adopt_login_path

ADD = 'export PATH="$HOME/tools:$PATH"\n'


@pytest.fixture(autouse=True)
def double_clicked(place, monkeypatch):
    monkeypatch.delenv("TERM", raising=False)
    monkeypatch.setenv("SHELL", shutil.which("bash"))
    monkeypatch.setenv("PATH", f"{os.defpath}:/only/ours")


@pytest.mark.parametrize("banner", ["", "printf 'Welcome!\\nPATH=/no'; trap 'echo Bye' EXIT\n"])
async def test_commands_find_a_tool_that_the_profile_adds(place, banner):
    place.write({".bash_profile": banner + ADD, "tools/mine": "echo found"}, place.home)
    (place.home / "tools/mine").chmod(0o755)

    assert adopt_login_path(30) == ""

    assert await place.says("mine", None) == "found"
    assert "/only/ours" in os.environ["PATH"].split(":")


def test_a_profile_that_hangs_is_ended_with_a_notice(place):
    place.write({".bash_profile": f"{ADD}sh -c 'sleep 600; :' {place.tag}"}, place.home)

    assert "did not finish in 0.3 s" in adopt_login_path(0.3)

    assert not place.tagged() and "tools" not in os.environ["PATH"]


def test_the_profile_gets_no_api_key(place, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    place.write({".bash_profile": "env >~/seen"}, place.home)

    adopt_login_path(30)

    assert "made-up" not in (place.home / "seen").read_text()


def test_from_a_terminal_no_profile_runs(place, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    place.write({".bash_profile": "touch ~/ran"}, place.home)

    assert adopt_login_path() == "" and not (place.home / "ran").exists()
