"""Opening folders, the first run, and bad input."""

import os
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt

from backtrail.project import Project
from backtrail.settings import config
from support.harness import Folder, until
from support.keyrings import memory_keyring  # noqa: F401
from support.strict_server import StrictServer, say


async def test_a_folder_opens_from_the_dialog(person, shop):
    await person.clicks("Open a folder…")
    await person.names_file(shop.root)
    await person.opened(shop.root)
    assert person.window.windowTitle() == "shop — Backtrail"


async def test_dropping_another_folder_lets_go_of_the_first(person, shop, tmp_path):
    other = Folder(tmp_path.resolve() / "other")
    await person.opens(shop.root)
    await person.opens(other.root)
    await (await Project.open(shop.root)).close()
    assert config.load().recent == (str(other.root), str(shop.root))


async def test_a_folder_opens_from_the_command_line(shop):
    process = subprocess.Popen([sys.executable, "-m", "backtrail", shop.root])
    try:
        await until(lambda: config.load().recent == (str(shop.root),), 60)
    finally:
        process.terminate()
    assert process.wait(30) == 0


@pytest.mark.parametrize(
    ("names", "message"),
    [(["../gone"], "does not exist"), ([".", "a.py"], "Drop one project")],
)
async def test_a_bad_drop_is_explained_and_the_open_folder_stays(person, shop, names, message):
    shop.write("a.py", "")
    await person.opens(shop.root)
    person.drop(*(shop.root / name for name in names))
    await until(lambda: message in person.banner)
    assert person.workspace.project.root == shop.root


@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="root can read any folder")
async def test_an_unreadable_folder_is_explained(person, shop):
    shop.root.chmod(0)
    person.drop(shop.root)
    await until(lambda: "cannot be read" in person.banner)
    shop.root.chmod(0o755)


async def test_a_folder_that_is_open_elsewhere_is_refused(person, shop, monkeypatch):
    monkeypatch.setattr("backtrail.core.link._PATIENCE", 0.1)
    owner = await Project.open(shop.root)
    person.drop(shop.root)
    await until(lambda: "already open in another Backtrail" in person.banner)
    await owner.close()
    assert person.workspace is None


async def test_the_home_folder_opens_only_after_a_question(person, shop, monkeypatch):
    monkeypatch.setenv("HOME", str(shop.root))
    person.drop(shop.root)
    await until(lambda: person.banner)
    assert person.workspace is None
    await person.clicks("Open it anyway")
    await person.opened(shop.root)


async def test_with_no_model_the_timeline_and_undo_work(person, shop):
    shop.write("a.txt", "one\n")
    await person.opens(shop.root)
    await person.says("hello")
    await until(lambda: "No model is chosen" in person.banner)
    assert person.workspace.chat.composer.text == "hello"

    shop.write("a.txt", "two\n")
    await person.selects("Edit a.txt")
    await person.clicks("Undo", person.workspace.review)
    await person.confirms("Undo")
    assert shop.read("a.txt") == "one\n"


async def test_a_local_server_is_one_click_away(person, shop, monkeypatch):
    with StrictServer(keyless=True) as local:
        monkeypatch.setenv("BACKTRAIL_LOCAL_SERVERS", local.url())
        local.script(say("Hello from here."))
        await person.opens(shop.root)
        await person.clicks(local.models["openai-compatible"][0])
        await person.says("hello")
        await person.sees("Hello from here.")
        await person.settled()
        assert config.load().model.base_url == local.url()


async def test_a_key_is_tested_and_kept_in_the_keyring_alone(
    person,
    shop,
    monkeypatch,
    memory_keyring,  # noqa: F811
):
    with StrictServer() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url("anthropic"))
        server.script(say("Connected."))
        await person.opens(shop.root)
        field = person.workspace.chat.setup.key
        field.setFocus()
        person.types("sk-wrong")
        person.presses(Qt.Key.Key_Return)
        await person.sees("rejected")
        assert config.load().model is None

        field.clear()
        person.types(server.key, field)
        await person.clicks("Test and connect")
        await until(lambda: person.workspace.chat.model.choice)
        await person.says("hello")
        await person.sees("Connected.")
        await person.quit()

    assert server.key in memory_keyring.passwords.values()
    stored = (file for file in config.settings_file().parent.rglob("*") if file.is_file())
    assert not any(server.key.encode() in file.read_bytes() for file in stored)
