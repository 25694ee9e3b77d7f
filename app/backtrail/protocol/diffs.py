"""Changes as they are read."""

from backtrail.protocol.value import Value


class FileDiff(Value, frozen=True):
    path: str
    old_path: str
    before: bytes  # empty unless that side is a file whose content is kept
    after: bytes
    created: bool = False
    deleted: bool = False
    note: str = ""  # what its lines do not show: a mode, a link, a content that is not kept
    uncertain: bool = False
