"""The person's settings: one JSON file, which the window writes."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.value import Value
from backtrail.settings.paths import home

Positive = Annotated[float, msgspec.Meta(gt=0)]
MB = 1_000_000


class Limits(Value, frozen=True, forbid_unknown_fields=True):
    file_mb: Positive = 100
    ignored_file_mb: Positive = 5
    files: Annotated[int, msgspec.Meta(gt=0)] = 500_000
    store_mb: Positive = 10_000


class Settings(Value, frozen=True):
    model: ModelChoice | None = None
    theme: Literal["system", "light", "dark"] = "system"
    recent: tuple[str, ...] = ()
    budget: Positive = 5  # US dollars for one turn
    limits: Limits = Limits()


def settings_file() -> Path:
    return home() / "settings.json"


def load() -> Settings:
    path = settings_file()
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Settings)
    except FileNotFoundError:
        return Settings()
    except (OSError, ValueError) as error:
        raise BacktrailError(f"{path} cannot be read: {error}.", "Mend or delete it.") from error


def update(**changes: Any) -> Settings:
    settings, path = msgspec.structs.replace(load(), **changes), settings_file()
    draft = path.with_suffix(f".{os.getpid()}.tmp")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(settings)))
        draft.replace(path)
    except OSError as error:
        raise BacktrailError(f"{path} cannot be written: {error.strerror}.") from error
    return settings
