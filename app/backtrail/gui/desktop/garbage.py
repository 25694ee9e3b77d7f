"""Collecting garbage on the GUI thread, without holding it up.

Python may collect on any thread, and freeing a Qt object on the wrong one crashes.
"""

import gc

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

_FEW = 2_000  # new objects that are not yet worth a look
_BULK = 20_000  # more than this at once is an import or a loaded chat, and is there to stay
_WORTH_A_SWEEP = 200_000  # objects that were set aside, and may have become garbage since
_OVERDUE = 5 * _WORTH_A_SWEEP


class Collector(QObject):
    """While the person is here, only new objects are looked at: that takes a few milliseconds.

    A sweep of them all takes a tenth of a second, and waits for the person to be elsewhere.
    """

    def __init__(self, app: QApplication) -> None:
        super().__init__(app)
        gc.disable()
        self._aged = 0
        timer = QTimer(self, interval=500, timerType=Qt.TimerType.CoarseTimer)
        timer.timeout.connect(self.collect_new)
        timer.timeout.connect(self.sweep_if_due)
        timer.start()

    def collect_new(self) -> None:
        if (new := gc.get_count()[0]) < _FEW:
            return
        self._aged += new
        if new < _BULK:
            gc.collect(0)
        gc.freeze()

    def sweep_if_due(self) -> None:
        is_here = QApplication.applicationState() == Qt.ApplicationState.ApplicationActive
        if self._aged >= (_OVERDUE if is_here else _WORTH_A_SWEEP):
            self._aged = 0
            gc.unfreeze()
            gc.collect()
            gc.freeze()


def sweep_soon() -> None:
    """Something large has been let go of, such as a folder with all its panes."""
    if (app := QApplication.instance()) and (collector := app.findChild(Collector)):
        collector._aged = _OVERDUE
