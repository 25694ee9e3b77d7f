"""Apply a change to a file that has moved on since."""

import re
from typing import TypeVar

from backtrail.edits.reformatting import in_my_format
from backtrail.edits.text import Text, decode, is_binary, line_end, split_lines, with_line_feeds
from backtrail.edits.three_way import Contact, Part, merge_lines
from backtrail.protocol.value import Value

T = TypeVar("T")

_WORD = re.compile(r"\w+")


class Overlap(Value, frozen=True):
    """Lines that both sides changed. `line` is where they begin in mine, from 1."""

    line: int
    mine: str
    theirs: str
    base: str


class Merged(Value, frozen=True):
    """Both results hold every clean part. They differ only in the overlaps."""

    clean: bool
    keeping_mine: bytes
    taking_theirs: bytes
    overlaps: tuple[Overlap, ...] = ()


def merge(base: bytes, mine: bytes, theirs: bytes) -> Merged:
    """Apply the change from `base` to `theirs` to `mine`, the file as it is now.

    A binary file that both changed is not clean and has no overlaps to show.
    """
    if mine == base or theirs in (base, mine):
        result = theirs if mine == base else mine
        return Merged(True, result, result)
    if any(map(is_binary, (base, mine, theirs))):
        return Merged(False, mine, theirs)
    texts, target = _decoded(base, mine, theirs)
    texts = _with_same_ends(texts)
    # The final newline is merged apart, or adding a last line would change the one above.
    end = line_end(texts[1] or texts[2])
    open_ended = [bool(text) and not text.endswith(("\n", end)) for text in texts]
    texts = [text + end * lacks for text, lacks in zip(texts, open_ended, strict=True)]
    parts = _merge_texts(*texts)

    def encoded(lines: list[str], cut: bool) -> bytes:
        text = "".join(lines)
        return target.encode(text.removesuffix(end) if cut else text)

    def shown(lines: list[str]) -> str:
        return decode(target.encode("".join(lines))).text

    overlaps = tuple(
        Overlap(part.line + 1, shown(part.mine), shown(part.theirs), shown(part.base))
        for part in parts
        if part.contact >= Contact.OVERLAP
    )
    cut = _newer(*open_ended)
    keeping = encoded([line for part in parts for line in part.mine], cut)
    taking = encoded([line for part in parts for line in part.theirs], cut)
    return Merged(not overlaps, keeping, taking, overlaps)


def _newer(base: T, mine: T, theirs: T) -> T:
    return theirs if mine == base else mine


def _decoded(*versions: bytes) -> tuple[list[str], Text]:
    """The three texts, and the encoding of the result."""
    sources = [decode(data) for data in versions]
    if any(source.wide for source in sources):
        encoding, mark = _newer(*((source.encoding, source.mark) for source in sources))
        target = Text("", "utf-8" if encoding == "latin-1" else encoding, mark)
    else:
        target = Text("", sources[0].encoding, _newer(*(source.mark for source in sources)))
        if any(source.encoding != target.encoding for source in sources):
            # One stray byte changes how a whole file is read, so compare bytes instead.
            bodies = [data[len(s.mark) :] for data, s in zip(versions, sources, strict=True)]
            return [body.decode("latin-1") for body in bodies], Text("", "latin-1", target.mark)
    return [source.text for source in sources], target


def _with_same_ends(texts: list[str]) -> list[str]:
    """If one side converted the whole file's line ends, convert the others too."""
    kinds = [{line_end(line) for line in split_lines(t) if line[-1] in "\r\n"} for t in texts]
    wanted = _newer(*kinds)
    if len(wanted) != 1 or not any(kind and not kind & wanted for kind in kinds):
        return texts
    (end,) = wanted
    return [with_line_feeds(text).replace("\n", end) for text in texts]


def _merge_texts(base: str, mine: str, theirs: str) -> list[Part]:
    """Merge by lines; where the sides meet, again with mine's reformatting taken out of play."""
    base_lines, my_lines = split_lines(base), split_lines(mine)
    plain = merge_lines(base_lines, my_lines, split_lines(theirs))
    contact = max(part.contact for part in plain)
    if not contact or (contact is Contact.NEIGHBOURS and not _respaced(base_lines, my_lines)):
        return plain
    restyled = in_my_format(base, mine, theirs)
    if restyled is None:
        return plain
    new_base, new_theirs = map(split_lines, restyled)
    if contact is not Contact.OVERLAP and _filled(new_base) == _filled(base_lines):
        return plain  # Discounting blank lines would only hide that a position is ambiguous.
    return merge_lines(new_base, my_lines, new_theirs)


def _respaced(base: list[str], mine: list[str]) -> bool:
    """Whether some line kept just its words: a cheap sign that mine was reformatted."""
    gone, come = (
        {tuple(_WORD.findall(line)) for line in set(side).difference(other)}
        for side, other in ((base, mine), (mine, base))
    )
    return any(gone & come)


def _filled(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip()]
