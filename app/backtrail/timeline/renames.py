"""Pairing a deleted file with the created one that it became."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product

from msgspec.structs import replace

from backtrail.edits import similarity
from backtrail.protocol.steps import Change, File
from backtrail.store.contents import name_of
from backtrail.timeline.paths import name

_ALIKE = 0.6
_MOST_COMPARISONS = 400  # beyond this, only identical contents are paired
_LARGEST_COMPARED = 1_000_000  # bytes
_EMPTY = name_of(b"")


def with_renames(changes: Sequence[Change], read: Callable[[str, str], bytes]) -> list[Change]:
    gone = {c.path: c.before for c in changes if isinstance(c.before, File) and c.after is None}
    new = {c.path: c.after for c in changes if c.before is None and isinstance(c.after, File)}
    sources: dict[str, str] = {}

    def pair(key: Callable[[str, File], object]) -> None:
        candidates = defaultdict(list)
        for path, file in reversed(gone.items()):
            candidates[key(path, file)].append(path)
        for path, file in list(new.items()):
            if (wanted := key(path, file)) and candidates[wanted]:
                sources[path] = candidates[wanted].pop()
                del gone[sources[path]], new[path]

    if gone and new:
        alone = len(gone) == len(new) == 1
        pair(lambda path, file: (name(path), file.content))
        pair(lambda _, file: file.content if alone or file.content != _EMPTY else None)
    if 0 < len(gone) * len(new) <= _MOST_COMPARISONS:
        contents = ((path, read(file.content, path)) for path, file in (gone | new).items())
        data = {path: held for path, held in contents if 0 < len(held) <= _LARGEST_COMPARED}
        pairs = product(gone.keys() & data.keys(), new.keys() & data.keys())
        scores = [(similarity(data[a], data[b]), a, b) for a, b in pairs]
        for score, old, path in sorted(scores, reverse=True):
            if score >= _ALIKE and path not in sources and old not in sources.values():
                sources[path] = old
    return [replace(change, renamed_from=sources.get(change.path)) for change in changes]
