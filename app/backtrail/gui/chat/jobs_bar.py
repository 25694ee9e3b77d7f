"""The commands that are running in the background."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from backtrail.gui.theme import code_font
from backtrail.gui.widgets import STRETCH, Button, Elided, Icon, clear, column, frame, label, row
from backtrail.protocol.permissions import Job


class JobsBar(QFrame):
    output_wanted = Signal(object)  # a Job
    stop_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._rows = column(spacing=0)
        self.setLayout(self._rows)
        self.hide()

    def show_jobs(self, jobs: Sequence[Job]) -> None:
        clear(self._rows)
        for job in jobs:
            command = Elided(job.command)
            command.setFont(code_font())
            output = Button("Output", partial(self.output_wanted.emit, job), "quiet")
            stop = Button(
                f"Stop job {job.number}", partial(self.stop_wanted.emit, job), "icon", "stop"
            )
            parts = Icon("terminal", "command"), label(f"Job {job.number}", "small"), command
            self._rows.addWidget(frame(row(*parts, STRETCH, output, stop, margins=(12, 0, 4, 0))))
        self.setVisible(bool(jobs))
