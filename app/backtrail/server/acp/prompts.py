"""A prompt's blocks as a message."""

import base64
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from acp import schema

from backtrail.edits import decode, is_binary
from backtrail.protocol.errors import WrongUsage
from backtrail.protocol.messages import Attachment, Image
from backtrail.protocol.value import printable

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_LINES = re.compile(r"L(\d{1,9})(?:[:-]L?(\d{1,9}))?")


class Prompt(NamedTuple):
    text: str
    images: tuple[Image, ...]
    attached: tuple[Attachment, ...]


def read(blocks: Sequence[object]) -> Prompt:
    """A resource leaves only its name in the text, so it cannot be a mention or a command."""
    text, images, attached, was_text = "", [], [], False
    for block in blocks:
        match part := _part(block):
            case str():
                text += "\n" * was_text + part
            case Image():
                images.append(part)
            case Attachment(source):
                attached.append(part)
                name = re.split(r"[/\\]", source.rstrip("/\\"))[-1][:100]
                text += " " * bool(text[-1:].strip()) + f"`{re.sub(r'[`@]', '', name)}`"
        was_text = isinstance(part, str)
    return Prompt(printable(text).strip(), tuple(images), tuple(attached))


def _part(block: object) -> str | Image | Attachment:
    match block:
        case schema.TextContentBlock(text=text):
            return text
        case schema.ImageContentBlock(mime_type=kind, data=data):
            if kind not in _IMAGE_TYPES:
                raise WrongUsage(f"{kind[:80]} cannot be sent.", "Use PNG, JPEG, GIF or WebP.")
            return Image(kind, _bytes(data))
        case schema.ResourceContentBlock(uri=uri):
            return _attachment(uri, None)
        case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as given):
            return _attachment(given.uri, printable(given.text))
        case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
            content = _bytes(blob.blob)
            if blob.mime_type in _IMAGE_TYPES:
                return Image(blob.mime_type, content)
            if is_binary(content):
                raise WrongUsage(f"{blob.uri[:200]} is neither text nor an image.")
            return _attachment(blob.uri, decode(content).text)
    raise WrongUsage("Backtrail takes text, images and files, and no audio.")


def _bytes(encoded: str) -> bytes:
    try:
        return base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise WrongUsage("An attachment is not valid base64.") from None


def _attachment(uri: str, text: str | None) -> Attachment:
    try:
        parts = urlsplit(uri)
    except ValueError:
        raise WrongUsage(f"{uri[:200]} is no URI.") from None
    found = _LINES.fullmatch(parts.fragment)
    lines = (int(found[1]), int(found[2] or found[1])) if found else None
    if parts.scheme != "file" or parts.netloc not in ("", "localhost"):
        # A secret file is known by the end of its name.
        return Attachment(printable((uri.partition("#")[0] if found else uri)[:2_000]), text, lines)
    return Attachment(printable(url2pathname(parts.path)), text, lines)
