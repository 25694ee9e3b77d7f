"""What a door may do with the notes, and with chats' summaries."""

import asyncio
from typing import NamedTuple

from backtrail.agent.run import Workshop
from backtrail.agent.side_requests import ask_summariser
from backtrail.agent.threads import to_the_end
from backtrail.chat import notes
from backtrail.chat.summaries import keep_summary, transcript_of
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.value import printable
from backtrail.settings.paths import write_whole

_MOST_TRANSCRIPT = 24_000


class Notes(NamedTuple):
    personal: str
    team: str


class Memory:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop, self._timeline = workshop, workshop.timeline
        self.personal_file = notes.personal_file()
        self.team_file = workshop.timeline.root / notes.TEAM_FILE

    def read(self) -> Notes:
        """Blocks."""
        return Notes(notes.personal_notes(), notes.project_text(self._timeline, notes.TEAM_FILE))

    def save(self, before: Notes, edited: Notes) -> None:
        """Blocks. Lines that were added since `before` was read are kept."""
        now = self.read()
        if edited.personal != before.personal:
            write_whole(self.personal_file, _joined(before.personal, edited.personal, now.personal))
        if edited.team != before.team:
            self._write_team(_joined(before.team, edited.team, now.team), was_read=bool(now.team))

    async def summarise(self, number: int, model: ModelChoice) -> None:
        """One request. Of a long chat, it gets the start and the end."""
        chat = await asyncio.to_thread(self._workshop.chats.get, number)
        chat.check_sound()
        head, mask = chat.branch[-1].id, self._timeline.secrets.mask
        text = await asyncio.to_thread(lambda: mask(transcript_of(chat)))
        if len(text) > _MOST_TRANSCRIPT:
            text = f"{text[: _MOST_TRANSCRIPT // 2]}\n[…]\n{text[-_MOST_TRANSCRIPT // 2 :]}"
        written = await ask_summariser(self._workshop, model, "chat-summary", text)
        await to_the_end(keep_summary, self._timeline.database, number, head, written)

    def _write_team(self, text: str, was_read: bool) -> None:
        """It is the person's own save, and is recorded as any other."""
        file = self.team_file
        try:
            if not was_read and (file.is_symlink() or (file.exists() and file.stat().st_size)):
                raise BacktrailError(
                    f"{file.name} is ignored, too large, not text or a link. It is unchanged."
                )
            file.write_text(text, "utf-8")
        except OSError as error:
            raise BacktrailError(f"{file} cannot be written: {error.strerror}.") from error


def _joined(before: str, edited: str, now: str) -> str:
    known = {*before.splitlines(), *edited.splitlines()}
    lines = [*edited.splitlines(), *(line for line in now.splitlines() if line not in known)]
    return printable("".join(f"{line}\n" for line in lines))
