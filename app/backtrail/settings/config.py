"""The person's settings: one JSON file, which the window writes."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.models import EndpointSetting, ModelChoice, Profile, Role
from backtrail.protocol.value import Value
from backtrail.settings.json_files import JsonFile
from backtrail.settings.paths import home, read_small, write_whole
from backtrail.settings.servers import ServerSetting

Positive = Annotated[float, msgspec.Meta(gt=0)]
MB = 1_000_000
SMALLEST_TEXT, LARGEST_TEXT = 10, 22


class Limits(Value, frozen=True, forbid_unknown_fields=True):
    file_mb: Positive = 100
    ignored_file_mb: Positive = 5
    files: Annotated[int, msgspec.Meta(gt=0)] = 500_000
    store_mb: Positive = 10_000


class Settings(Value, frozen=True, forbid_unknown_fields=True):
    model: ModelChoice | None = None
    endpoints: tuple[EndpointSetting, ...] = ()
    theme: Literal["system", "light", "dark"] = "system"
    text_size: Annotated[int, msgspec.Meta(ge=SMALLEST_TEXT, le=LARGEST_TEXT)] = 13  # pixels
    editor: str = ""  # a command with {file} and {line}; empty: whichever is found
    side_by_side: bool = False
    notify: bool = True
    recent: tuple[str, ...] = ()
    roles: dict[Role, Profile] = {}
    review_each_action: bool = False  # by the critic
    budget: Positive = 5  # US dollars for one turn
    token_budget: Annotated[int, msgspec.Meta(gt=0)] = 5_000_000  # where the price is unknown
    limits: Limits = Limits()
    servers: dict[str, ServerSetting] = {}


# Each hears of every change that this process makes, in order, on the thread that made it.
listeners: list[Callable[[Settings], object]] = []
_changing = threading.Lock()


def settings_file() -> Path:
    return home() / "settings.json"


def stamp() -> object:
    """Differs once the file has changed."""
    with suppress(OSError):
        info = settings_file().stat()
        return info.st_ino, info.st_size, info.st_mtime_ns
    return None


def load() -> Settings:
    path = settings_file()
    try:
        return JsonFile(path, read_small(path)).read(Settings)
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise BacktrailError(
            f"{path} cannot be read: {error.strerror}.", "Mend or delete it."
        ) from error


def update(**changes: Any) -> Settings:
    return change(lambda settings: msgspec.structs.replace(settings, **changes))


def change(make: Callable[[Settings], Settings]) -> Settings:
    """Store what `make` makes of the stored settings. No other thread comes between."""
    with _changing:
        # msgspec's own encoder refuses a recent folder whose name is not UTF-8.
        text = json.dumps(msgspec.to_builtins(make(load())), indent=2)
        settings = _checked(json.loads(text))  # never store what `load` would refuse
        write_whole(settings_file(), f"{text}\n")
        for listener in tuple(listeners):
            listener(settings)
    return settings


def value_at(settings: Settings, path: tuple[str, ...]) -> Any:
    """`path` is such as ("limits", "files") or ("servers", "ty", "enabled")."""
    found: Any = settings
    for name in path:
        unset = ServerSetting() if found is settings.servers else Profile()
        found = found.get(name, unset) if isinstance(found, dict) else getattr(found, name)
    return found


def with_value(settings: Settings, path: tuple[str, ...], value: object) -> Settings:
    whole = part = msgspec.to_builtins(settings)
    for name in path[:-1]:
        part = part.setdefault(name, {})
    part[path[-1]] = value
    return _checked(whole)


def _checked(data: object) -> Settings:
    try:
        return msgspec.convert(data, Settings)
    except msgspec.ValidationError as error:
        raise BacktrailError(f"That setting is not valid: {error}.") from error
