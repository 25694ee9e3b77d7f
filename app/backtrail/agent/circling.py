"""Noticing that a model is getting nowhere."""

from collections.abc import Iterable, Sequence
from itertools import islice, tee

from backtrail.protocol.messages import Answer, Body, Checked, Paused, Reply, ToolResult

_MOST_TRIES, _MOST_REPEATS, _MOST_DECLINED = 8, 4, 3


def pause_for(turn: Iterable[Body]) -> Paused | None:
    """`turn` is all since the person last wrote, newest first."""
    failed: list[Reply] = []  # calls that fail together are one try, so replies are counted
    declined, was_declined = 0, False
    turn, again = tee(turn)  # only its newest part is ever read
    for body in turn:
        match body:
            case ToolResult(failed=False) | Checked(when="after" | "without the fix"):
                break
            case Answer(approved=False, option=None):
                was_declined = True
            case Reply():
                failed.append(body)
                declined, was_declined = declined + was_declined, False
    if declined >= _MOST_DECLINED:
        return Paused(f"The model keeps asking for what you have declined {declined} times.")
    if _are_alike(list(map(_calls, failed)), _MOST_REPEATS) and failed[0].asked:
        return Paused(f"The same call has failed {_MOST_REPEATS} times in a row.")
    if len(failed) >= _MOST_TRIES:
        return Paused(f"The model's last {len(failed)} tries all failed.")
    # A free model never meets the budget, so going in a circle must stop it.
    replies = islice((body for body in again if isinstance(body, Reply)), 3 * _MOST_TRIES)
    tries = list(map(_calls, replies))
    if len(tries) == 3 * _MOST_TRIES and len(set(tries)) <= 4:
        return Paused("The model keeps making the same few calls.")
    if _are_alike(tries, _MOST_TRIES):
        return Paused(f"The model has made the same call {_MOST_TRIES} times in a row.")
    return None


def _calls(reply: Reply) -> object:
    return tuple((call.name, call.arguments) for call in reply.asked)


def _are_alike(tries: Sequence[object], count: int) -> bool:
    return len(tries) >= count and len(set(tries[:count])) == 1
