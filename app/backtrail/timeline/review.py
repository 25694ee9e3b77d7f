"""Reading the timeline: listing and searching steps, and their diffs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache

from backtrail.edits import decode, is_binary, unified
from backtrail.protocol.diffs import FileDiff
from backtrail.protocol.steps import Change, File, Folder, Link, State, Step, StepFilter, Unkept
from backtrail.protocol.value import printable
from backtrail.store.contents import Contents, MissingContent
from backtrail.store.database import pack
from backtrail.timeline.changes import Shown, inverse, net, shown
from backtrail.timeline.renames import with_renames
from backtrail.timeline.secrets import Secrets, is_secret
from backtrail.timeline.steps import Steps

_PAGE = 500


class Review:
    def __init__(self, steps: Steps, contents: Contents, secrets: Secrets) -> None:
        self._steps, self._contents, self._secrets = steps, contents, secrets

    def find(self, wanted: StepFilter, before: int | None = None, most: int = -1) -> list[Step]:
        """The newest `most` matching steps that are older than `before`, oldest first."""
        conditions: list[tuple[str, object]] = [
            ("(? OR NOT quiet)", wanted.quiet or bool(wanted.path))
        ]
        if not wanted.commands:
            conditions.append(("(size OR author != ?)", "command"))
        if wanted.author:
            conditions.append(("author = ?", wanted.author))
        if wanted.path:
            ids = pack(list(self._steps.touching(wanted.path.strip("/"))))
            conditions.append(("id IN (SELECT value FROM json_each(?))", ids))
        sql = " AND ".join([*(condition for condition, _ in conditions), "id < ?"])
        values = [value for _, value in conditions]
        before = before or self._steps.newest_id() + 1
        if not wanted.text:
            return self._steps.where(sql, *values, before, newest=most)
        found: list[Step] = []
        mentions = self._searcher(wanted.text.casefold())
        while not 0 <= most <= len(found):
            if not (page := self._steps.where(sql, *values, before, newest=_PAGE)):
                break
            found[:0] = filter(mentions, page)
            before = page[0].id
        return found[-most:] if most > 0 else found

    def following(self, after: int, most: int) -> list[Step]:
        """The first `most` listed steps that are newer than `after`."""
        sql = "id IN (SELECT id FROM steps WHERE id > ? AND NOT quiet ORDER BY id LIMIT ?)"
        return self._steps.where(sql, after, most)

    def between(self, first: int, last: int) -> list[Change]:
        """From the folder as it was after one step to the folder after another. 0 is the start."""
        self._steps.among({first, last} - {0})
        steps = self._steps.between(min(first, last), max(first, last))
        changes = net(change for step in steps for change in step.changes)
        with suppress(MissingContent):
            changes = with_renames(changes, self._contents.get)
        return changes if first <= last else inverse(changes)

    def diffs(
        self, changes: Sequence[Change], extra: Mapping[str, bytes] = {}, most: int | None = None
    ) -> list[FileDiff]:
        """`extra` has the contents of a plan that is not committed yet."""
        uncertain = {change.path for change in changes if change.uncertain}
        return [self._diff(file, extra, file.path in uncertain) for file in shown(changes)[:most]]

    def for_model(
        self, changes: Sequence[Change], limit: int, extra: Mapping[str, bytes] = {}
    ) -> str:
        """A unified diff of about `limit` characters at most, with no secret in it."""
        files, parts = shown(changes), []
        for number, file in enumerate(files):
            if limit <= 0:
                parts.append(f"… and {len(files) - number} more files\n")
                break
            text = f"{file.path} changed (a secret file, not shown)\n"
            if not (is_secret(file.path) or is_secret(file.old_path)):
                text = self._secrets.mask(as_text(self._diff(file, extra, False)))
            if len(text) > max(limit, 200):
                text = f"{file.path} changed (too long to show; read it if it matters)\n"
            parts.append(text)
            limit -= len(text)
        return printable("".join(parts))

    def _diff(self, file: Shown, extra: Mapping[str, bytes], uncertain: bool) -> FileDiff:
        def data(state: State) -> bytes:
            if not isinstance(state, File):
                return b""
            held = extra.get(state.content)
            return self._contents.get(state.content, file.path) if held is None else held

        sides, note = (b"", b""), _note(file.before, file.after)
        if not any(isinstance(state, Unkept) for state in (file.before, file.after)):
            try:
                sides = data(file.before), data(file.after)
            except MissingContent:
                note = "its content is no longer kept"
        created, deleted = file.before is None, file.after is None
        return FileDiff(file.path, file.old_path, *sides, created, deleted, note, uncertain)

    def _searcher(self, text: str) -> Callable[[Step], bool]:
        @cache  # what one step leaves is what the next starts from
        def lines(state: State) -> list[str]:
            data = self._contents.get(state.content, "") if isinstance(state, File) else b""
            whole = "" if is_binary(data) else decode(data).text.casefold()
            return [line for line in whole.split("\n") if text in line] if text in whole else []

        def differs(file: Shown) -> bool:
            if isinstance(file.before, Unkept) or isinstance(file.after, Unkept):
                return False
            try:
                return lines(file.before) != lines(file.after)
            except MissingContent:
                return False

        def mentions(step: Step) -> bool:
            words = step.title, step.label, *step.paths
            return any(text in each.casefold() for each in words) or any(
                map(differs, shown(step.changes))
            )

        return mentions


def as_text(diff: FileDiff) -> str:
    """As a unified diff, with a line first for what that cannot show."""
    notes = [f"renamed from {diff.old_path}"] * (diff.old_path != diff.path) + [diff.note]
    notes += ["uncertain: changed during a long command"] * diff.uncertain
    text = "".join(f"{diff.path}: {note}\n" for note in notes if note)
    if diff.before == diff.after:
        return text or f"{diff.path}: empty file {'created' if diff.created else 'deleted'}\n"
    paths = None if diff.created else diff.old_path, None if diff.deleted else diff.path
    return text + unified(*paths, diff.before, diff.after)


def _note(before: State, after: State) -> str:
    for state in (after, before):
        if isinstance(state, Unkept):
            return f"not kept, as {state.why}"
    if isinstance(before, File) and isinstance(after, File):
        return f"mode {before.mode:o} → {after.mode:o}" if before.mode != after.mode else ""
    if isinstance(before, Link | Folder) or isinstance(after, Link | Folder):
        return f"{_kind(before)} → {_kind(after)}"
    return ""


def _kind(state: State) -> str:
    if isinstance(state, Link):
        return f"link to {state.target}"
    return "absent" if state is None else "folder" if state == Folder() else "file"
