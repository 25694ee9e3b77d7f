"""Keeps tool calls acceptable to every API, whichever model wrote them."""

import hashlib
import os
import re
from typing import Any

import msgspec

from backtrail.protocol.messages import Prompt, Reply

_PORTABLE = re.compile(r"[A-Za-z0-9_-]{1,64}")


def portable(name: str) -> str:
    """`name` if every API takes it as an id or a tool's name, else a stand-in that never varies."""
    if _PORTABLE.fullmatch(name):
        return name
    return "x" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:24]


def parse_arguments(arguments: str) -> dict[str, Any] | None:
    """None unless they are a JSON object."""
    try:
        return msgspec.json.decode(arguments, type=dict)
    except (ValueError, RecursionError):
        return None


def valid_arguments(arguments: str) -> str:
    """Servers parse the calls in a history, so one that is broken would fail every later turn."""
    return "{}" if parse_arguments(arguments) is None else arguments


def unique_ids(offered: list[str], prompt: Prompt) -> list[str]:
    """The server's ids for new calls, with any that is missing or already used replaced."""
    if not offered:
        return []
    replies = (message for message in prompt.messages if isinstance(message, Reply))
    taken = {"", *(call.id for reply in replies for call in reply.calls)}
    ids = []
    for wanted in offered:
        ids.append(f"call_{os.urandom(12).hex()}" if wanted in taken else wanted)
        taken.add(ids[-1])
    return ids
