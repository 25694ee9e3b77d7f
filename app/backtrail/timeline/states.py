"""States as the store keeps them: one letter, then the data."""

import os

from backtrail.protocol.steps import File, Folder, Link, State, Unkept

# SQL for the hash inside a file's state, which follows the letter and two bytes of mode.
HASH_IN = "substr({}, 4)".format


def encode(state: State) -> bytes | None:
    match state:
        case File(content, mode):
            return b"f" + mode.to_bytes(2, "big") + bytes.fromhex(content)
        case Folder():
            return b"d"
        case Link(target):
            return b"l" + os.fsencode(target)
        case Unkept(why, stamp):
            return f"u{why}\n{stamp}".encode()
        case None:
            return None


def decode(data: bytes | None) -> State:
    if data is None:
        return None
    match data[:1]:
        case b"f":
            return File(data[3:].hex(), int.from_bytes(data[1:3], "big"))
        case b"d":
            return Folder()
        case b"l":
            return Link(os.fsdecode(data[1:]))
        case _:
            return Unkept(*data[1:].decode().split("\n"))
