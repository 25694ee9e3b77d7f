"""Pure text work: read bytes as text, diff, merge, and place a model's edit."""

from backtrail.edits.diff import DiffHunk, DiffLine, hunks, revert_hunks, similarity, unified
from backtrail.edits.errors import AlreadyApplied, EditRefused
from backtrail.edits.merging import Merged, Overlap, merge
from backtrail.edits.names import changed_names
from backtrail.edits.place import apply_edit, rewrite
from backtrail.edits.prose import ProseEdit, prose_edits
from backtrail.edits.text import Text, decode, is_binary, split_lines

__all__ = [
    "AlreadyApplied",
    "DiffHunk",
    "DiffLine",
    "EditRefused",
    "Merged",
    "Overlap",
    "ProseEdit",
    "Text",
    "apply_edit",
    "changed_names",
    "decode",
    "hunks",
    "is_binary",
    "merge",
    "prose_edits",
    "revert_hunks",
    "rewrite",
    "similarity",
    "split_lines",
    "unified",
]
