"""The planner and the critic work in chats of their own, so that the coder's cache stays whole."""

from collections.abc import Callable

from backtrail.agent.moves import turn_of
from backtrail.agent.run import Run
from backtrail.chat.conversation import conversation_of
from backtrail.chat.fitting import shortened
from backtrail.chat.tree import Chat
from backtrail.protocol.messages import Image, Notice, Reply, Root, Said
from backtrail.protocol.models import Role
from backtrail.settings.paths import prompt_text

_MOST_EARLIER = 8_000  # characters


def start_side_chat(run: Run, role: Role, text: str) -> Chat:
    """It knows the project and the person's request, and has only the tools that read."""
    project = conversation_of(run.chat).root.instructions.removeprefix(prompt_text("coder"))
    tools = tuple(tool.spec for tool in run.extensions.tools.values() if tool.only_reads)
    root = Root(
        prompt_text(f"{role}-role") + project, tools, run.timeline.steps.newest_id(), True, role
    )
    said, bodies = turn_of(run.chat.branch)
    images: list[Image] = []
    attached, follows_words = [], False
    for body in (said, *reversed(bodies)):
        if isinstance(body, Said):
            images += body.images
        elif isinstance(body, Notice) and follows_words:
            attached.append(Notice(body.text))
            continue
        follows_words = isinstance(body, Said) and body.kind != "go-on"
    request = prompt_text("side-request", conversation=_conversation(run.chat, run.board.masked))
    return run.chats.start(
        root, Said(request, images=tuple(images), kind="side"), *attached, Notice(text)
    )


def _conversation(chat: Chat, mask: Callable[[str], str]) -> str:
    """The whole of this turn's words of the person's, and as much as fits from before."""
    lines: list[str] = []
    room, turn = _MOST_EARLIER, chat.turn or 0
    for message in reversed(chat.branch):
        body = message.body
        if isinstance(body, Said) and body.kind == "go-on":
            continue
        if isinstance(body, Said) and message.id >= turn:
            lines.append(f"User: {mask(body.text)}")
        elif isinstance(body, Said | Reply) and body.text and message.id < turn:
            words = shortened(mask(body.text), room)
            lines.append(f"{'User' if isinstance(body, Said) else 'Coder'}: {words}")
            if (room := room - len(body.text)) <= 0:
                break
    return "\n\n".join(reversed(lines))
