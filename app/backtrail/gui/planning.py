"""Plan first in the window: asking for a plan, and the checklist of the chat on screen."""

from functools import partial
from typing import TYPE_CHECKING

from backtrail.agent import checklists
from backtrail.chat.tree import Chat
from backtrail.gui.actions import action
from backtrail.gui.chat.checklist_bar import ChecklistBar
from backtrail.gui.composer.commands import Command
from backtrail.protocol.messages import Checklist, Done, Said

if TYPE_CHECKING:
    from backtrail.gui.workspace import Workspace


class Planning:
    def __init__(self, workspace: "Workspace") -> None:
        self._project, self._tasks, self._pane = workspace.project, workspace.tasks, workspace.chat
        self._edited: Chat | None = None  # whose checklist the bar's editor holds
        self.bar = ChecklistBar()
        self._pane.foot.insertWidget(0, self.bar)
        listed = partial(action, workspace, menu="Chat/plan")
        self.plan_first = listed("Plan first", self._plan, "Ctrl+Shift+L")
        self._edit = listed("Edit the plan…", self.bar.edit)
        self._pane.mode.more.append(self.plan_first)
        command = Command("plan", "Plan REQUEST first", self._plan, "REQUEST")
        workspace.composing.commands.sources.insert(0, lambda: [command])
        self.bar.edited.connect(self._store)
        self.bar.resumed.connect(lambda: self._pane.ask(self._project.requests.carry_out_plan))
        for signal in (self._pane.changed, self._pane.rested, self._pane.stop.enabledChanged):
            signal.connect(lambda *_: self._show())
        self._show()

    def _plan(self, words: str = "") -> None:
        """Those words, with whatever is in the composer."""
        composer = self._pane.composer
        request = "\n\n".join(filter(None, (words, composer.text.strip())))
        if request and self._pane.is_free():
            self._pane.sending.send(Said(request, images=composer.images, flow="plan-first"))
            composer.mark_sent(composer.text)
            return
        if words or composer.is_empty:
            composer.put(f"/plan {words}")
        composer.setFocus()

    def _show(self) -> None:
        pane = self._pane
        if not self.bar.editor.isVisible():
            self._edited = pane.chat
        checklist = checklists.latest(pane.chat) if pane.chat else checklists.NONE
        at_rest = bool(checklist.tasks) and not pane.is_working and pane.session.outcome == Done()
        self.bar.show_checklist(checklist, at_rest)
        self._edit.setEnabled(bool(checklist.tasks))

    def _store(self, seen: Checklist, edited: Checklist) -> None:
        if chat := self._edited:
            self._tasks.start(self._project.edit_checklist(chat, seen, edited))
