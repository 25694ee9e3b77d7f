"""Comparing an editor's text with a file's bytes. Editors hide marks, encodings and line ends."""

import hashlib
import re
from contextlib import suppress

from backtrail.edits.errors import EditRefused
from backtrail.edits.text import decode, is_binary, line_end

# A file does not say which of these it is in, and the editor does not say which it chose.
_LEGACY = (
    *("latin-1", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("iso8859-2", "iso8859-15", "koi8-r", "cp437", "cp850", "mac-roman"),
    *("cp932", "shift-jis", "euc-jp", "gb18030", "big5", "cp949", "utf-16-le", "utf-16-be"),
)
_ENCRYPTED = (b"$ANSIBLE_VAULT;", b"VimCrypt~", b"-----BEGIN PGP MESSAGE", b"-----BEGIN AGE ENC")
_SOPS_VALUE = re.compile(rb"ENC\[AES256_GCM,data:")


def is_opaque(path: str, data: bytes) -> bool:
    """Whether an editor that shows this file as text may have decrypted or unpacked it."""
    is_encrypted = path.endswith((".gpg", ".age")) or data.startswith(_ENCRYPTED)
    return is_encrypted or is_binary(data) or bool(_SOPS_VALUE.search(data))


def fingerprint(text: str) -> str:
    return hashlib.sha256(_plain(text).encode(errors="surrogatepass")).hexdigest()


def shows(text: str, data: bytes) -> bool:
    """Whether an editor that had just read `data` could hold `text`."""
    wanted, read = _plain(text), decode(data)
    if wanted == _plain(read.text):
        return True
    if read.encoding != "latin-1" and (read.wide or b"\0" not in data):
        return False
    for encoding in _LEGACY:
        with suppress(UnicodeError):
            if wanted == _plain(data.decode(encoding)):
                return True
    return wanted == _plain(data.decode(errors="replace"))


def as_saved(text: str, earlier: bytes) -> bytes:
    """The bytes that an editor would write for `text`, over a file that held `earlier`."""
    read = decode(earlier)
    if earlier:
        text = _with_feeds(text).replace("\n", line_end(read.text))
    try:
        return read.encode(text.removeprefix("\ufeff"))
    except EditRefused:
        return text.encode(errors="replace")


def _with_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _plain(text: str) -> str:
    return _with_feeds(text).removeprefix("\ufeff").removesuffix("\x1a").removesuffix("\n")
