"""A project's folder, as the person named it."""

import os
from pathlib import Path

from backtrail.protocol.errors import BacktrailError
from backtrail.timeline.names import as_listed


def checked_folder(given: Path) -> Path:
    try:
        root = as_listed(given.expanduser().resolve(strict=True))
        with os.scandir(root):
            return root
    except FileNotFoundError:
        raise BacktrailError(f"{given} does not exist.", "Choose a project folder.") from None
    except NotADirectoryError:
        raise BacktrailError(f"{given} is a file.", "Open the folder that holds it.") from None
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise BacktrailError(
            f"{given} cannot be read: {cause}.", "Check its permissions."
        ) from None
