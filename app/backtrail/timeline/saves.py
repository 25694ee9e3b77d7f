"""Recording a save that an editor reports while a command runs, as the person's own step."""

from backtrail.edits import merge
from backtrail.edits.buffer_text import as_saved, is_opaque, shows
from backtrail.protocol.steps import Change, File, Folder
from backtrail.store.contents import Contents, name_of
from backtrail.timeline.index import Index
from backtrail.timeline.keeper import Keeper
from backtrail.timeline.paths import ancestors
from backtrail.timeline.recorder import Recorder
from backtrail.timeline.scanner import Scanner


class Saves:
    """The step goes before the command's, which then starts from the saved file."""

    def __init__(
        self, scanner: Scanner, index: Index, keeper: Keeper, recorder: Recorder, store: Contents
    ) -> None:
        self._scanner, self._index, self._keeper = scanner, index, keeper
        self._recorder, self._store = recorder, store

    def record(self, path: str, text: str | None, base: bytes | None) -> bytes | None:
        """Gives the saved bytes, or None if the file is not one whose bytes are kept.

        `base` is what the editor read during this command, so it may hold the command's work.
        """
        before, folders = self._index.state(path), ancestors(path)
        known = [self._index.state(folder) for folder in folders]
        if not self._scanner.ignores.covers(path) or set(known) - {None, Folder()}:
            return None
        now = self._scanner.present(path)
        if not (isinstance(before, File | None) and isinstance(now, File | None)):
            return None
        old = self._store.get(before.content, path) if before else b""
        data = self._store.get(now.content, path) if now else None
        if is_opaque(path, data or old):  # the editor's text is not what it wrote
            text = base = None
        if text is not None and (data is None or not shows(text, data)):
            # The command has been at the file again.
            data = old if before and shows(text, old) else as_saved(text, base or old)
        if data is None:
            return None
        # Only what the person typed is theirs; the rest goes back with the command.
        own = data
        if before and base is not None and (merged := merge(base, data, old)).clean:
            own = merged.keeping_mine
        after = File(name_of(own), (before or now or File("")).mode)
        if after != before:
            if not self._keeper.keep(after.content, own):
                return None
            self._keeper.flush()
            new = [Change(f, None, Folder()) for f, k in zip(folders, known, strict=True) if not k]
            self._recorder.record_save([*new, Change(path, before, after)])
        return data
