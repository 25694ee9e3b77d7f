"""Learn how the model's indentation differs from the file's, and correct its new lines."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise, product
from math import gcd

from backtrail.edits.text import indent_of

_TAB_WIDTHS = (4, 8, 2, 3)
_SCALES = (1, 2, 1 / 2, 4, 1 / 4, 4 / 3, 3 / 4, 3 / 2, 2 / 3)


def indent_rule(
    seen: Sequence[tuple[str, str]], added: Sequence[str], nearby: Sequence[str]
) -> Callable[[str], str | None] | None:
    """A map from typed to real indentation that explains every pair in `seen`, if there is one.

    `added` are the indents that it will be asked for, and `nearby` the file's lines around.
    """
    if all(typed == real for typed, real in seen):
        return lambda typed: typed
    known = dict(seen)
    all_typed, all_real = "".join([*known, *added]), "".join(real for _, real in seen)
    around = [indent_of(line) for line in nearby if line.strip()]
    tabs = (
        "\t" in all_real
        if all_real
        else sum("\t" in pad for pad in around) * 2 > sum(map(bool, around))
    )
    # Where one side has tabs, a tab is most likely one step of the other side.
    step = gcd(*(pad.count(" ") for pad in [*known, *added])) if tabs else _step(around)
    widths = (step, *_TAB_WIDTHS) if step in _TAB_WIDTHS else _TAB_WIDTHS
    for scale, width in product(_SCALES, widths if "\t" in all_typed + all_real else [4]):
        shifts = {_columns(real, width) - scale * _columns(typed, width) for typed, real in seen}
        if len(shifts) == 1:
            break
    else:
        return None
    (shift,) = shifts

    def rule(typed: str) -> str | None:
        columns = round(scale * _columns(typed, width) + shift)
        if typed in known or columns < 0:
            return known.get(typed)
        return "\t" * (columns // width) + " " * (columns % width) if tabs else " " * columns

    return rule


def _columns(indent: str, tab_width: int) -> int:
    return len(indent.expandtabs(tab_width))


def _step(indents: Sequence[str]) -> int:
    steps = Counter(len(inner) - len(outer) for outer, inner in pairwise(indents))
    return max(_TAB_WIDTHS, key=lambda width: steps[width])
