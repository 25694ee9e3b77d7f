"""The base of every value."""

from msgspec import Struct


class Value(Struct, frozen=True, omit_defaults=True):
    """Immutable, compared by content, and stored without the fields left at their default."""


def printable(text: str) -> str:
    """`text` with the undecodable bytes of an odd file name escaped, so that it is valid UTF-8."""
    return text.encode("utf-8", "backslashreplace").decode()


def counted(number: int, noun: str) -> str:
    """ "1 file", "2 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
