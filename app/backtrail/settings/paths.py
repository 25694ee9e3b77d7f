"""Where Backtrail's own files are."""

import errno
import os
from functools import lru_cache
from pathlib import Path

import platformdirs

from backtrail.protocol.errors import BacktrailError
from backtrail.settings.locks import patiently

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the resources inside the package; a checkout has them at its top.
_BUNDLED = _PACKAGE / "_resources"
RESOURCES = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parents[1] / "resources"
_SMALL_MB = 10


def home() -> Path:
    """The folder of all settings and data."""
    return _resolved(
        os.environ.get("BACKTRAIL_HOME") or platformdirs.user_data_dir("backtrail", False)
    )


@lru_cache(maxsize=1)
def _resolved(folder: str) -> Path:
    return Path(folder).expanduser().resolve()


def read_small(file: Path | str) -> bytes:
    """A file that people write by hand. A huge one is an OSError, like one that cannot be read."""
    with open(file, "rb") as opened:
        if os.fstat(opened.fileno()).st_size > _SMALL_MB * 1_000_000:
            raise OSError(errno.EFBIG, f"it is over {_SMALL_MB} MB")
        return opened.read()


def write_whole(file: Path, text: str) -> None:
    """Write one of our own small files, so that a reader or a crash never finds half of it."""
    path = file.resolve()  # it may be a link into the person's dotfiles
    draft = path.with_suffix(f".{os.getpid()}.tmp")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.write_text(text, "utf-8")
        patiently(lambda: draft.replace(path))
    except OSError as error:
        raise BacktrailError(f"{path} cannot be written: {error.strerror}.") from error


def prompt_text(name: str, /, **values: object) -> str:
    """The prompt file of that name, with its `{fields}` filled in."""
    template = (RESOURCES / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    return template.format(**values).strip()
