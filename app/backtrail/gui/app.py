"""Starting and ending the application."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import qasync
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication

from backtrail.gui.window import Window


def run_window(folder: Path | None) -> int:
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        print("backtrail: There is no display. See `backtrail --help`.", file=sys.stderr)
        return 1
    run_with_qt(lambda: _live(folder))
    return 0


def run_with_qt(main: Callable[[], Coroutine[Any, Any, None]]) -> None:
    app = _Application(sys.argv[:1])
    app.setApplicationName("Backtrail")
    app.setQuitOnLastWindowClosed(False)
    _collect_garbage_on_gui_thread(app)
    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(app)) as runner:
        asyncio.set_event_loop(runner.get_loop())
        runner.get_loop().set_default_executor(ThreadPoolExecutor(16, "backtrail"))
        runner.run(main())


class _Application(QApplication):
    def event(self, event: QEvent) -> bool:
        """The system's Quit would stop the loop at once, before the project is closed."""
        if event.type() != QEvent.Type.Quit:
            return super().event(event)
        self.closeAllWindows()
        return True


async def _live(folder: Path | None) -> None:
    loop = asyncio.get_running_loop()
    window = Window()
    sys.excepthook = lambda _, error, __: window.tasks.report(error)
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, window.close)
    window.show()
    window.find_tools()
    if folder:
        window.open_folder(folder)
    await window.closed.wait()
    await window.shut_down()


def _collect_garbage_on_gui_thread(app: QApplication) -> None:
    """Python may collect on any thread, and freeing a Qt object on the wrong one crashes."""

    def collect() -> None:
        counts, limits = gc.get_count(), gc.get_threshold()
        if due := [age for age in range(3) if counts[age] > limits[age]]:
            gc.collect(due[-1])

    gc.disable()
    timer = QTimer(app)
    timer.timeout.connect(collect)
    timer.start(500)
