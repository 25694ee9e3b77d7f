"""The figures as Markdown."""

from .inputs import CHATS, DIFF_LINES, FILES, MESSAGES, PROBLEMS, STEPS
from .jobs import JOBS

_WORST = 5


def inputs_table(scales):
    names = "Input", "Files", "Steps", "Chats", "Messages in the long chat"
    names += "Lines in the diffed file", "Errors in the output"
    counts = FILES, STEPS, CHATS, MESSAGES, DIFF_LINES, PROBLEMS
    rows = [(size, *(f"{n * scale:,}" for n in counts)) for size, scale in scales.items()]
    return _table(names, rows)


def figures_table(figures, titles):
    """`figures[job][door]` is the small and the large input's milliseconds."""
    rows = [
        (JOBS[job][0], *(" / ".join(map(_ms, row[door])) or "not offered" for door in titles))
        for job, row in figures.items()
    ]
    return _table(("ms, small / large", *titles.values()), rows)


def worst_ratios(figures, titles):
    """Of each feature, the interface where it grows most."""
    worst = [
        (*max((pair[1] / pair[0], titles[door]) for door, pair in row.items() if pair), job)
        for job, row in figures.items()
        if any(row.values())
    ]
    rows = [(JOBS[job][0], door, f"{ratio:.1f}") for ratio, door, job in sorted(worst)[::-1]]
    return _table(("Grows most", "Interface", "Large ÷ small"), rows[:_WORST], words=2)


def _ms(ms):
    return f"{ms:.1f}" if ms < 9.95 else f"{ms:,.0f}"


def _table(names, rows, words=1):
    head, *lines = (f"| {' | '.join(row)} |" for row in (names, *rows))
    return "\n".join([head, f"|{'---|' * words}{'--:|' * (len(names) - words)}", *lines])
