"""Notice a comment such as "rest unchanged" standing in for real code."""

import re

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from backtrail.edits.align import compare
from backtrail.edits.comments import is_comment, split_comment
from backtrail.edits.errors import EditRefused
from backtrail.edits.text import has_words
from backtrail.protocol.value import counted

_THINGS = (
    r"(?:code|file|lines?|function|method|class|module|implementation|logic|content|body"
    r"|import|test|case|field|propert(?:y|ie)|route|handler|definition|config\w*|section|stuff)s?"
)
_WORDING = re.compile(
    r"^\W*(?:\.\.\.|…)|(?:\.\.\.|…)\W*$"
    r"|\b(?:unchanged|unmodified|untouched|omitted|elided|truncated|snip(?:ped)?|brevity)\b"
    r"|\b(?:as (?:before|above|is|it was|previously)|no changes?|and so on)\b"
    r"|\b(?:remains?|stays?|is|are) (?:exactly )?(?:the same|identical|intact)\b"
    r"|^\W*(?:keep |and |insert )?(?:the )?(?:(?:rest|remainder) of\b|(?:rest|same|etc)\W*$)"
    rf"|\b{_THINGS} (?:goes |go )?here"
    rf"|^\W*(?:keep |all |the )*(?:existing|remaining|previous|original|other|more) (?:\w+ )?"
    rf"{_THINGS}\b",
    re.IGNORECASE,
)
_BARE = re.compile(r"\W*(?:\.\.\.|…)\W*|(?:\.\.\.|…) .*|[\[(<][\w .,…]+[\])>]")
_LONGEST = 120
_MOST_COMPARED = 300  # of the written lines that nothing has matched yet


def is_placeholder(line: str) -> bool:
    """Whether the whole line says "something is left out here"."""
    line = line.strip()
    if len(line) > _LONGEST:
        return False
    return bool((is_comment(line) or _BARE.fullmatch(line)) and _WORDING.search(line))


def refuse_placeholders(old: list[str], new: list[str]) -> None:
    """Raise if a placeholder that is new stands where lines of `old` would be lost."""
    old, new = ([line.strip() for line in side] for side in (old, new))
    known = set(old)
    notes = {line for line in new if line not in known and _holds_placeholder(line)}
    notes.update(line for line in known if line == "..." and new.count(line) > old.count(line))
    if not notes:
        return
    # Blank lines and braces match by chance, and would part a placeholder from what it hides.
    old = [line for line in old if has_words(line)]
    new = [line for line in new if has_words(line) or line in notes]
    for span in compare(old, new):
        added = new[span.new_start : span.new_stop]
        note = next((line for line in added if line in notes), None)
        if note is None:
            continue
        written = [line for line in added if line not in notes]
        removed = [line for line in old[span.start : span.stop] if not is_comment(line)]
        lost = removed if len(removed) > 2 * len(written) + 2 else _unmatched(removed, written)
        # One line replaced by "..." is more likely a Python stub.
        if len(lost) > (note == "..."):
            raise EditRefused(
                f"`{note}` would be written as it stands, and {counted(len(lost), 'line')} "
                f"deleted, from `{lost[0][:_LONGEST]}` on. Write that code out in full, or make "
                "a targeted edit of only the lines that change. To delete it, leave the note out."
            )


def _holds_placeholder(line: str) -> bool:
    return is_placeholder(line) or is_placeholder(split_comment(line)[1])


def _unmatched(removed: list[str], written: list[str]) -> list[str]:
    """The removed lines of which no edited version was written."""
    spare = [line[:_LONGEST] for line in written]
    lost = []
    for line in removed:
        nearest = spare[:_MOST_COMPARED]
        if found := extractOne(line[:_LONGEST], nearest, scorer=ratio, score_cutoff=60):
            del spare[found[2]]
        else:
            lost.append(line)
    return lost
