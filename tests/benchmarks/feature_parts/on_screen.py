"""The window, from a key or a click to the paint of what it asked for."""

import asyncio
import re
from contextlib import asynccontextmanager

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from backtrail.core.commands import Core
from backtrail.gui.review.loading import MOST_FILES
from backtrail.gui.timeline.entries import StepEntry
from support.window import LEFT, PLAIN, Person
from timeline import now

from .doors import Door
from .inputs import LAST_WORDS

_CONTROL, _SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


async def _when(condition):
    """Like `until`, with pauses that grow: each look takes the interpreter from the workers."""
    began = now()
    async with asyncio.timeout(120):
        while not (value := condition()):
            await asyncio.sleep(max(1, (now() - began) / 50) / 1000)
    return value


async def _painted(widget, condition):
    value = await _when(condition)
    widget.repaint()
    return value


class OnScreen(Door):
    most_files = MOST_FILES

    def __init__(self, given, model):
        super().__init__(given, model)
        self._person, self._long_chat = Person((1920, 1080)), given.chat

    @property
    def _space(self):
        return self._person.workspace

    async def timed(self, work):
        result = await super().timed(work)
        await self._person.settled()
        return result

    @asynccontextmanager
    async def aside(self):
        yield Core(self._space.project)
        await self._person.settled()

    async def open(self):
        await self._person.launch()
        self.start_clock()
        self._person.drop(self.root)
        await _when(lambda: self._space and self._space.loaded.is_set())
        await self._space.project.indexed()
        self._person.window.repaint()

    async def close(self):
        await self._person.quit()

    async def opening(self):
        await self.open()
        assert LAST_WORDS in self._person.text(self._person.transcript)
        return self._listed()[-1]

    async def search(self, text):
        timeline = await self._ready(self._space.timeline.show_everything)
        rows = timeline.graph.rows
        timeline.search.insert(text)
        await _painted(timeline, lambda: timeline.graph.rows is not rows)
        return self._listed()

    async def search_chats(self, text):
        chats = self._space.chat.list
        await self._ready(self._space.chat.show_list, chats.search.clear)
        chats.search.insert(text)
        await _painted(chats, lambda: len(chats.view.rows) == 1)
        found = [row.found.chat.id for row in chats.view.rows]
        self._space.chat.show_chat()
        return found

    async def log(self, most):
        timeline = await self._ready(lambda: self._space.timeline.show_file("limits.py"))
        QTest.mouseClick(timeline.clear_filter, LEFT)
        await _painted(timeline, lambda: len(self._listed()) >= most)
        return self._listed()

    async def diff(self, step):
        await self._select(step + 1)
        graph, view = self._space.timeline.graph, self._space.review.diff
        number = next(n for n, entry in enumerate(graph.rows) if entry.key == step)
        await self._ready(lambda: graph.scrollTo(graph.model().index(number, 0)))
        QTest.mouseClick(graph.viewport(), LEFT, PLAIN, graph.rect_of(number).center())
        await _painted(view, lambda: view.shown.rows and "table.py" in view.shown.rows[0].text)
        return "\n".join(map(str, view.shown.rows[:20]))

    async def compare(self, step):
        await self._select(step)
        self._space.commands.compare.trigger()
        await self._at_rest(self._space.review)
        return [section.diff.path for section in self._space.review.diff.shown.sections]

    async def export(self, file):
        await self._ready(self._space.commands.export_all.trigger)
        await self._person.names_file(file)
        await self._banner("Exported")

    async def bisect(self, _):
        await self._ready()
        self._space.fixing.bisect.trigger()
        if await self._space.project.forks.need_consent():
            await self._person.clicks("Go on")
        return int((await self._banner("broke")).split()[1])

    async def check(self, _):
        await self._ready()
        self._person.presses(Qt.Key.Key_R, _CONTROL)
        await self._at_rest(self._space.review)
        count = re.search(r"PROBLEMS +([\d,]+)", self._person.text(self._space.review.problems))
        return int(count[1].replace(",", ""))

    async def undo(self, step):
        await self._select(step)
        self._person.presses(Qt.Key.Key_U, _CONTROL)
        await self._confirm()

    async def rewind(self, _):
        await self._at_the_last_turn()
        self._person.presses(Qt.Key.Key_R, _CONTROL | _SHIFT)
        await self._confirm()

    async def switch(self, _, option):
        await self._at_the_last_turn()
        (cards,) = self._person.transcript.forks.values()
        await self._person.picks(cards.cards[option - 1].switch, "Switch,")
        await self._confirm()

    async def resume(self, chat, words):
        await self.open()
        await self._talk(words)

    async def step(self, chat, words):
        await self._ready(lambda: self._space.chat.open(chat))
        await self._talk(words)

    async def _talk(self, words):
        await self._person.says("Go on")
        await self._space.project.indexed()
        while self.model.turns:  # reading the window meanwhile would slow it down
            await asyncio.sleep(0.05)
        await self._person.sees(words, self._person.transcript)
        await self._person.settled()

    def _listed(self):
        return [row.key for row in self._space.timeline.graph.rows if isinstance(row, StepEntry)]

    async def _ready(self, *preparations):
        """Prepare, and start the clock when all is still. Returns the timeline's pane."""
        for prepare in (self._person.window.banner.hide, *preparations):
            prepare()
        await self._person.settled()
        await asyncio.sleep(0.05)  # for the paints that are due
        self.start_clock()
        return self._space.timeline

    async def _select(self, step):
        await self._space.timeline.reveal(step)
        await self._ready()

    async def _at_the_last_turn(self):
        """Selecting a step may have brought up another chat."""
        await self._ready(lambda: self._space.chat.open(self._long_chat))
        await self._ready(self._person.transcript.reveal_last_said)

    async def _at_rest(self, widget):
        await _painted(widget, lambda: self._space.is_settled)

    async def _banner(self, word):
        await _painted(self._person.window.banner, lambda: self._person.banner)
        assert word in self._person.banner, self._person.banner
        return self._person.banner

    async def _confirm(self):
        review = self._space.review
        await _painted(review, lambda: review.is_planning and review.plan.confirm.isEnabled())
        QTest.mouseClick(review.plan.confirm, LEFT)
        await _when(lambda: not review.is_planning)
        await self._at_rest(self._person.window)
