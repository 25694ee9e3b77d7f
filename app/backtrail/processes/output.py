"""A command's output, in bounded memory."""

import codecs
import re
import sys

_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))")
_FIRST_WORD = re.compile(r'\A\s*[^\s"]*\s*')  # a quote ends one too, as compact JSON has no spaces
_ODD = "\0-\x08\ufffd"
_GARBLED = re.compile(f"[{_ODD}](?:[^{_ODD}]{{0,32}}+[{_ODD}]){{15,}}+")


def _as_console_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("oem", "replace"), error.end


# What to do with output that is not UTF-8. Windows' own programs write in the console's code page.
NOT_UTF8 = "console" if sys.platform == "win32" else "replace"
codecs.register_error("console", _as_console_text)


def plain(text: str) -> str:
    """Without colours, cursor movements and binary data, which is dear to send and slow to draw."""
    if "\ufffd" in text:
        text = _GARBLED.sub(_unless_text, text)
    return _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def _unless_text(run: re.Match[str]) -> str:
    """Text in another encoding has no control characters, and `find -print0` no bad ones."""
    return "[binary data]" if "\ufffd" in run[0] and min(run[0]) < "\t" else run[0]


def less_last_word(text: str) -> str:
    """For text that was cut: half of a secret would no longer be recognised and masked."""
    return _less_first_word(text[::-1])[::-1]


def _less_first_word(text: str) -> str:
    return _FIRST_WORD.sub("", text, count=1)


class Excerpt:
    """Keeps the start, where a build names its first error, and the end, where tests sum up."""

    def __init__(self, head: int = 6_000, tail: int = 18_000) -> None:
        self._head_size, self._tail_size = head, tail
        self._head = self._tail = ""
        self._dropped = 0

    def emptied(self) -> "Excerpt":
        return Excerpt(self._head_size, self._tail_size)

    def add(self, text: str) -> None:
        room = self._head_size - len(self._head)
        self._head += text[:room]
        self._tail += text[room:]
        if (excess := len(self._tail) - self._tail_size) > 0:
            self._dropped += excess
            self._tail = self._tail[excess:]

    def __str__(self) -> str:
        if not self._dropped:
            return plain(self._head + self._tail)
        head, tail = less_last_word(self._head), _less_first_word(self._tail)
        gap = f"\n[about {self._dropped:,} characters left out]\n"
        return plain(head + gap + tail)
