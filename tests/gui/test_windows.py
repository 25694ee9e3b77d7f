"""Several windows, a second launch, notifications, progress and unexpected errors."""

import asyncio
import gc
import os
import shutil
import stat
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication

from backtrail.gui.desktop import log
from backtrail.gui.desktop.errors import reporting_errors
from backtrail.gui.desktop.garbage import Collector
from backtrail.project import Project
from backtrail.settings import config
from backtrail.settings.paths import home
from support.desktop import press, second_window
from support.harness import Folder, until
from support.strict_server import call, say


async def test_each_project_has_its_window_and_quit_closes_all(person, shop, tmp_path):
    other, windows = Folder(tmp_path.resolve() / "other"), person.window.windows
    await person.opens(shop.root)
    await person.picks(person.window.menu, "Open in a new window")
    await person.names_file(other.root)
    second = await until(lambda: windows.holding(other.root))
    assert second is not person.window and person.workspace.project.root == shop.root

    person.window.activateWindow()
    await until(person.window.isActiveWindow)
    person.drop(other.root / ".." / "other")
    await until(second.isActiveWindow)
    assert person.workspace.project.root == shop.root

    press("Ctrl+Q")
    assert not windows.showing
    await person.quit()
    await windows.ended.wait()
    for root in (shop.root, other.root):
        await (await Project.open(root)).close()


async def test_a_folder_that_is_still_opening_gets_no_second_window(person, shop):
    for _ in range(2):
        person.window.windows.show(shop.root)
    await person.opened(shop.root)
    assert person.window.windows.showing == [person.window]


async def test_closing_while_the_model_works_loses_nothing(person, shop, model):
    model.script(
        say(call("write_file", path="a.txt", content="kept\n")),
        say("Half a reply", hold=(held := threading.Event())),
    )
    await person.opens(shop.root)
    await person.says("write it")
    await person.sees("Half")
    person.types("and then")
    assert person.workspace.project.is_working
    press("Ctrl+W")
    await person.quit()
    held.set()

    await person.launch()
    await person.opens(shop.root)
    await person.sees("write it")
    assert person.workspace.chat.composer.text == "and then"
    assert any("a.txt" in row for row in person.timeline)


async def test_later_launches_hand_their_folders_to_the_first(tmp_path):
    def launch(*words):
        started.append(subprocess.Popen([sys.executable, "-m", "backtrail", *words], cwd=tmp_path))
        return started[-1]

    def running():
        return [process for process in started if process.poll() is None]

    started, address = [], home() / "window.address"
    folders = {str(Folder(tmp_path.resolve() / name).root) for name in "ab"}
    try:
        crashed = launch()
        await until(address.exists, 60)
        stale = Path(address.read_text())
        if os.name != "nt":
            assert stat.S_IMODE(stale.stat().st_mode) & 0o077 == 0
        crashed.kill()
        crashed.wait()

        pair = launch("a"), launch("b")
        await until(lambda: set(config.load().recent) == folders and len(running()) == 1, 60)
        assert not stale.exists()
    finally:
        for process in running():
            process.terminate()
    assert [process.wait(30) for process in pair] == [0, 0]
    assert not address.exists()


@pytest.fixture
def notifications(person, tmp_path_factory, monkeypatch):
    """What a notification service hears, on a bus of the test's own."""
    if sys.platform != "linux" or not shutil.which("dbus-daemon"):
        pytest.skip("needs dbus-daemon")
    from jeepney import HeaderFields, MessageType, new_method_return
    from jeepney.bus_messages import message_bus
    from jeepney.io.blocking import open_dbus_connection

    def serve():
        while True:
            try:
                asked = bus.receive()
            except OSError:
                return
            if asked.header.message_type != MessageType.method_call:
                continue
            if asked.header.fields[HeaderFields.member] == "Notify":
                heard.append(asked.body[3:5])
                bus.send(new_method_return(asked, "u", (7,)))
            else:
                bus.send(new_method_return(asked, "as", (["body", "body-markup"],)))

    address = f"--address=unix:path={tmp_path_factory.mktemp('bus')}/s"
    words = ["dbus-daemon", "--session", "--nofork", "--print-address", address]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().strip())
            heard, bus = [], open_dbus_connection()
            bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
            (thread := threading.Thread(target=serve, daemon=True)).start()
            yield heard
        finally:
            daemon.terminate()
    thread.join()
    bus.close()


async def test_the_setup_is_checked_from_the_help_menu(person, shop, model):
    await person.opens(shop.root)
    await person.picks(person.window.menu, "Check the setup")
    await person.sees("is listed by its server")
    assert "is open, so it was not read through" in person.text()


async def test_a_window_calls_for_me_only_while_i_am_elsewhere(person, shop, notifications):
    await person.opens(shop.root)
    person.workspace.needed.emit("unseen")
    await second_window(person)
    person.workspace.needed.emit("Run <b>this</b>?")
    await person.settled()
    assert notifications == [("shop", "Run &lt;b&gt;this&lt;/b&gt;?")]
    assert person.window.windowTitle() == "● shop — Backtrail"

    config.update(notify=False)
    await until(lambda: not person.workspace.project.settings.notify)
    person.workspace.needed.emit("unheard")
    await person.settled()
    assert len(notifications) == 1
    person.window.activateWindow()
    await until(lambda: person.window.windowTitle() == "shop — Backtrail")


async def test_long_work_shows_progress_and_then_nothing_ticks(person, shop):
    await person.opens(shop.root)
    done, progress = asyncio.Event(), person.window.progress
    person.workspace.tasks.start(done.wait(), doing="Exporting…")
    person.workspace.tasks.start(done.wait(), doing="Chatting…", quiet=True)
    assert progress.isHidden()
    await person.sees("Exporting…", progress)
    done.set()
    await until(progress.isHidden)
    assert not any(timer.isActive() for timer in progress.findChildren(QTimer))


@pytest.mark.qt_no_exception_capture
async def test_an_unexpected_error_shows_in_its_window_with_a_log(person, shop, monkeypatch):
    def fail(where):
        raise RuntimeError(f"{where} sk-ant-made-up-key made-up-token-1 made-up-password-2")

    async def in_a_task():
        fail("task")

    monkeypatch.setenv("SOME_TOKEN", "made-up-token-1")
    shop.write(".env", "PASSWORD=made-up-password-2\n")
    await person.opens(shop.root)
    person.types("my words")
    with reporting_errors(person.window.windows):
        for where, start in {
            "task": lambda: person.workspace.tasks.start(in_a_task()),
            "thread": threading.Thread(target=fail, args=["thread"]).start,
            "loop": lambda: asyncio.get_running_loop().call_soon(fail, "loop"),
            "slot": lambda: QTimer.singleShot(0, lambda: fail("slot")),
        }.items():
            start()
            await until(lambda where=where: f"RuntimeError: {where}" in person.banner)
            assert "made-up" not in person.banner

        other = await second_window(person)
        QTimer.singleShot(0, lambda: person.window.show_page(None))
        await until(lambda: "AttributeError" in person.banner)
        assert other.banner.isHidden()

    await person.clicks("Copy the log")
    assert "in show_page" in QApplication.clipboard().text()
    assert person.workspace.chat.composer.text == "my words"
    await person.picks(person.window.menu, "Show the log")
    await person.sees("RuntimeError: thread")
    assert "made-up" not in log.read()


def test_the_log_stays_small():
    for _ in range(45):
        log.record(RuntimeError("x " * 20_000))
    sizes = [file.stat().st_size for file in home().glob("backtrail.log*")]
    assert len(sizes) == 3 and max(sizes) <= 500_000


async def test_the_collector_frees_new_garbage_and_passes_over_a_bulk_load(person, qapp):
    class Cycle:
        def __init__(self):
            self.me = self

    collector = Collector(qapp)
    try:
        for count, survives in ((50_000, True), (3_000, False)):
            gc.freeze()
            last = [weakref.ref(Cycle()) for _ in range(count)][-1]
            collector.collect_new()
            assert (last() is not None) == survives
    finally:
        collector.deleteLater()
        gc.unfreeze()


async def test_a_closed_folder_is_freed_while_the_person_stays(person, shop, qapp):
    collector = Collector(qapp)
    try:
        await person.opens(shop.root)
        project = weakref.ref(person.workspace.project)
        gc.freeze()
        person.window.close_folder()
        await until(lambda: not person.workspace)
        await person.settled()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        collector.sweep_if_due()
        assert project() is None
    finally:
        collector.deleteLater()
        gc.unfreeze()
