"""The base of every value."""

from typing import Any, TypeVar

from msgspec import Struct, ValidationError, convert

T = TypeVar("T")


class Value(Struct, frozen=True, omit_defaults=True):
    """Immutable, compared by content, and stored without the fields left at their default."""


def converted(data: Any, kind: type[T]) -> T:
    """JSON data from outside as that `kind`. Raises only ValidationError."""
    try:
        return convert(data, kind)
    except UnicodeEncodeError as error:  # JSON can spell half of a surrogate pair
        raise ValidationError(f"{error.object[:80]!r} is not valid Unicode") from None


def printable(text: str) -> str:
    """`text` with the undecodable bytes of an odd file name escaped, so that it is valid UTF-8."""
    return text.encode("utf-8", "backslashreplace").decode()


def counted(number: int, noun: str) -> str:
    """ "1 file", "2 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
