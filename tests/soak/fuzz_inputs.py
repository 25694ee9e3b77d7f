"""Ways to spoil a good input."""

import json
import re

ODD = [
    *(bytes([each]) for each in b" \t\n\r\0\x0c\x1b\x85\xff\\\"'`*#@$-=:,./|<>()[]{}0a"),
    *(each.encode() for each in ("\r\n", "\ufeff", "\u2028", "\xa0", "²", "٣", "İ", "😀", "...")),
    *(b"\xff\xfe", b"\xed\xa0\x80", b"\\ud800", b"\\u0000", b"9" * 30, b"9" * 5000, b"1e999"),
    *(b"```", b"{{", b"}}", b"${", b"/*", b"//", b"../", b'"""', b"!!", b"null", b"\n\n", b"    "),
]
ODD_VALUES = [None, True, -1, 0, 2**64, 1e308, float("nan"), "", "\0", "\ud800", [], {}]
_TOKEN = re.compile(rb"\w+|\s+|.", re.DOTALL)


def mutated(case, chance):
    """A few small changes, each to one part."""
    parts = list(case)
    for _ in range(chance.choice((0, 1, 1, 2, 3, 8))):
        at = chance.randrange(len(parts))
        parts[at] = spoilt(parts[at], chance)
    return tuple(parts)


def spoilt(data, chance):
    pieces = data.splitlines(keepends=True) if chance.random() < 0.35 else _TOKEN.findall(data)
    start, other = chance.randint(0, len(pieces)), chance.randint(0, len(pieces))
    stop = start + chance.choice((0, 0, 1, 1, 1, 2, 5, len(pieces)))
    elsewhere = pieces[other : other + chance.randint(1, 4)]
    pieces[start:stop] = chance.choice(([], elsewhere, [chance.choice(ODD)], [chance.choice(ODD)]))
    return b"".join(pieces)


def pump(case, chance):
    """Gives, for a size, the input with one fragment repeated to that size, in some parts."""
    source = chance.choice(case)
    pieces = source.splitlines(keepends=True) if chance.random() < 0.3 else _TOKEN.findall(source)
    start = chance.randint(0, len(pieces))
    head = b"".join(pieces[:start])
    own = b"".join(pieces[start : start + chance.choice((1, 1, 2, 3, 6))])
    odd = chance.choice(ODD)
    fragment = chance.choice((own, own, own, own[:1], odd, odd + own[:1])) or b" "
    # A pattern backtracks most when what it waits for never comes.
    ending, keeps_tail = chance.choice((b"", b"", b"x", b"\n", odd)), chance.random() < 0.7
    # Copies that differ, since equal ones are often merged before the costly part.
    cut, is_numbered = chance.randrange(len(fragment)), len(fragment) > 8 and chance.random() < 0.4
    left, right = fragment[:cut], fragment[cut:]
    chosen = [part is source or chance.random() < 0.5 for part in case]
    shares = [chance.choice((1, 1, 0.5)) / sum(chosen) for _ in case]

    def grown(part, size):
        at = part.find(head[-20:])
        at = len(head) if part.startswith(head) or at < 0 else at + len(head[-20:])
        times = int(size / len(fragment))
        copies = (left + b"%d" % n + right for n in range(times // 2))
        middle = b"".join(copies) if is_numbered else fragment * times
        return part[:at] + middle + ending + part[at:] * keeps_tail

    return lambda size: tuple(
        grown(part, size * share) if is_chosen else part
        for part, is_chosen, share in zip(case, chosen, shares, strict=True)
    )


def odd_json(value, chance, rate=0.03):
    """Still JSON, so that it gets past the first check, with some values of the wrong sort."""

    def changed(each):
        if chance.random() < rate:
            return chance.choice(ODD_VALUES)
        if isinstance(each, dict):
            return {key: changed(inner) for key, inner in each.items() if chance.random() > rate}
        return list(map(changed, each)) if isinstance(each, list | tuple) else each

    return json.dumps(changed(value), indent=chance.choice((None, 1))).encode()
