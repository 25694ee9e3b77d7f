"""Tools that change files, now or when the person picks an option."""

import os
from typing import Annotated

from backtrail.edits import EditRefused, apply_edit, decode, is_binary, rewrite
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Option
from backtrail.protocol.steps import Change, File, State
from backtrail.protocol.value import Value
from backtrail.store.contents import name_of
from backtrail.timeline.secrets import MASK, is_secret
from backtrail.tools.reading import CLIPPED, ProjectPath, missing
from backtrail.tools.tool import Offer, Write, described, tool
from backtrail.tools.workspace import Workspace

_UMASK = os.umask(0o022)  # it can be read only by setting it
os.umask(_UMASK)

Old = Annotated[str, described("The text to replace, unique in the file. Empty creates the file")]


class Edit(Value, frozen=True):
    path: str
    old: Old
    new: str


class Proposal(Value, frozen=True):
    title: Annotated[str, described("A few words", min_length=1)]
    why: Annotated[str, described("What it gains and what it costs, in a sentence or two")] = ""
    edits: Annotated[list[Edit], described("As for edit_file; none for a plain answer")] = []


@tool
def edit_file(
    workspace: Workspace,
    path: ProjectPath,
    old: Old,
    new: str,
    more: Annotated[
        tuple[Edit, ...], described("Further edits, in any files; all land or none")
    ] = (),
) -> Write:
    """Replace one piece of a file. Quote whole lines as they are now, without line numbers and
    with just enough around the change to be unique. It lands exactly or is refused."""
    contents: dict[str, bytes] = {}
    changes = _placed(workspace, [Edit(path, old, new), *more], contents)
    saw = {
        change.path: change.after.content
        for change in changes
        if isinstance(change.after, File)
        and isinstance(change.before, File | None)
        # Unless someone else changed it meanwhile, the model knows the outcome too.
        and workspace.known(change.path, change.before) == change.before
    }
    return Write(changes, contents, saw)


@tool
def write_file(workspace: Workspace, path: ProjectPath, content: str) -> Write:
    """Create a file, or replace all of one that you have read. Write it out in full. For a change
    to part of a file, use edit_file."""
    path = workspace.path(path)
    now, _ = workspace.editable(path)
    if now and is_secret(path):
        raise BacktrailError(f"{path} holds secrets that you cannot see.", "Use edit_file.")
    # Starting from what the model knows lets the person's later edits merge, or conflict.
    return rewritten(workspace, path, workspace.known(path, now), content)


def rewritten(workspace: Workspace, path: str, base: State, content: str) -> Write:
    before = workspace.timeline.contents.get(base.content, path) if isinstance(base, File) else b""
    _check(path, before, content)
    try:
        data = rewrite(before, content)
    except EditRefused as error:
        raise BacktrailError(f"{path}: {error}") from error
    file = File(name_of(data), base.mode if isinstance(base, File) else 0o666 & ~_UMASK)
    return Write((Change(path, base, file),), {file.content: data}, {path: file.content})


@tool
def offer_options(
    workspace: Workspace,
    question: str,
    options: Annotated[list[Proposal], described("Two to four", min_length=2, max_length=4)],
) -> Offer:
    """Let the user decide a real trade-off. Each option is shown as a card with its diff, and only
    the one that they pick is applied. Make each option complete in itself."""
    contents: dict[str, bytes] = {}
    placed = []
    for number, option in enumerate(options, 1):
        try:
            placed.append(
                Option(option.title, option.why, _placed(workspace, option.edits, contents))
            )
        except BacktrailError as error:
            raise BacktrailError(f"Nothing was shown. In option {number}, {error}") from error
    return Offer(question, tuple(placed), contents)


def _placed(
    workspace: Workspace, edits: list[Edit], contents: dict[str, bytes]
) -> tuple[Change, ...]:
    """The changes that `edits` make, one after another. Their results go into `contents`."""
    files: dict[str, tuple[File | None, bytes]] = {}
    for number, edit in enumerate(edits, 1):
        path = workspace.path(edit.path)
        file, data = files.get(path) or workspace.editable(path)
        if edit.old and file is None and path not in files:
            raise missing(workspace, path)
        _check(path, data, edit.new)
        try:
            files[path] = file, apply_edit(data, edit.old, edit.new)
        except EditRefused as error:
            why = "the old text is not in it exactly once" if is_secret(path) else error
            which = f"No edit was made. Edit {number} of {len(edits)}, in " * (len(edits) > 1)
            raise BacktrailError(f"{which}{path}: {why}") from error
    changes = []
    for path, (file, data) in sorted(files.items()):
        after = File(name_of(data), file.mode if file else 0o666 & ~_UMASK)
        contents[after.content] = data
        changes.append(Change(path, file, after))
    return tuple(changes)


def _check(path: str, before: bytes, new: str) -> None:
    if is_binary(before):
        raise BacktrailError(f"{path} is a binary file.", "Only text can be edited.")
    if MASK in new and MASK.encode() not in before:
        raise BacktrailError(
            f"{path}: writing {MASK} would replace a real value.", "Edit around that line."
        )
    if CLIPPED.search(new) and not CLIPPED.search(decode(before).text):
        raise BacktrailError(
            f"{path}: that holds a line as it was shortened for you, so its end would be lost.",
            "Use edit_file on a part of that line.",
        )
