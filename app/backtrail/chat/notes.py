"""Notes that outlast chats: the person's for every project, and the team's in the project."""

from pathlib import Path

from backtrail.chat.tree import Chat
from backtrail.edits import decode, is_binary
from backtrail.edits.text import with_line_feeds
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Body, Compacted, Notice, Root
from backtrail.protocol.value import printable
from backtrail.settings.paths import home, prompt_text, read_small, write_whole
from backtrail.timeline.secrets import is_secret
from backtrail.timeline.timeline import Timeline

TEAM_FILE = "AGENT_NOTES.md"
LONGEST = 20_000  # characters of each that a model gets
_SUMMARY = "the notes as they are now"


def personal_file() -> Path:
    return home() / "notes.md"


def personal_notes() -> str:
    try:
        return _text(read_small(personal_file()))
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise BacktrailError(f"{personal_file()} cannot be read: {error.strerror}.") from error


def project_text(timeline: Timeline, name: str) -> str:
    """A file of words for the model. Empty if there is none that it may see."""
    try:
        file = (timeline.root / name).resolve(strict=True)
        # A link could make the rules of a cloned project out of any file on this machine.
        path = file.relative_to(timeline.root).as_posix()
        fits = not is_secret(path) and timeline.tracker.scanner.ignores.covers(path)
        return _text(read_small(file)) if fits and file.is_file() else ""
    except (OSError, RuntimeError, ValueError):
        return ""


def with_note(notes: str, note: str) -> str:
    """Adding the same one again changes nothing."""
    if (line := f"- {note}") in notes.splitlines():
        return notes
    if len(notes) + len(line) >= LONGEST:
        raise BacktrailError("The notes are full.", "Ask the user to shorten them.")
    return f"{notes.rstrip()}\n{line}\n".lstrip("\n")


def add_personal_note(note: str) -> None:
    write_whole(personal_file(), with_note(personal_notes(), note))


def notes_for_model(timeline: Timeline) -> str:
    """Empty if there are none."""
    mine, team = personal_notes().strip(), project_text(timeline, TEAM_FILE).strip()
    if not (mine or team):
        return ""
    text = prompt_text(
        "notes", file=TEAM_FILE, mine=_fitted(mine, timeline), team=_fitted(team, timeline)
    )
    return timeline.secrets.mask(printable(text))


def notes_news(chat: Chat, timeline: Timeline) -> Notice | None:
    """The notes, if they are not what this branch last heard. Its start stays as it is."""
    if chat.root.role != "coder":
        return None
    match (last := chat.branch.newest(_tells_notes)) and last.body:
        case Root(instructions=told) | Compacted(root=Root(instructions=told)) | Notice(told):
            pass
        case _:
            told = ""
    notes = notes_for_model(timeline)
    if (notes in told) if notes else "<user-notes>" not in told:
        return None
    text = prompt_text("notes-changed", notes=notes or "There are none any more.")
    return Notice(prompt_text("note", text=text), _SUMMARY)


def _tells_notes(body: Body) -> bool:
    return (
        body.summary == _SUMMARY if isinstance(body, Notice) else isinstance(body, Root | Compacted)
    )


def _fitted(notes: str, timeline: Timeline) -> str:
    if len(notes) <= LONGEST:
        return notes or "None."
    return f"{timeline.secrets.mask(notes)[:LONGEST]}\n[The rest is left out.]"


def _text(data: bytes) -> str:
    return "" if is_binary(data) else with_line_feeds(decode(data).text)
