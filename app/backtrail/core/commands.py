"""Every command. A method's annotations are its JSON form, and its docstring is its manual."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any, get_type_hints

import msgspec

from backtrail.core.applying import Applying
from backtrail.core.checking import Checking
from backtrail.core.editing import Editing
from backtrail.core.forking import Forking
from backtrail.core.library import Library
from backtrail.core.reading import Reading
from backtrail.core.transcribing import Transcribing
from backtrail.protocol.errors import WrongUsage
from backtrail.protocol.value import converted


class Core(Reading, Applying, Editing, Forking, Checking, Library, Transcribing):
    """One door's dealings with an open project."""


COMMANDS = {name: getattr(Core, name) for name in dir(Core) if not name.startswith("_")}


def named(
    command: str, arguments: tuple[object, ...], more: Mapping[str, object]
) -> dict[str, Any]:
    """A call's arguments by name."""
    return dict(zip(_parameters(command), arguments, strict=False)) | dict(more)


def read_arguments(command: str, data: object) -> dict[str, Any]:
    """From JSON data. Raises WrongUsage, naming what does not fit."""
    if command not in COMMANDS:
        raise WrongUsage(f"There is no command {command[:80]!r}.")
    try:
        return msgspec.structs.asdict(converted(data, arguments_of(command)))
    except msgspec.ValidationError as error:
        raise WrongUsage(f"{command}: {str(error)[:300]}.") from None


@cache
def arguments_of(command: str) -> type[msgspec.Struct]:
    hints = get_type_hints(COMMANDS[command], include_extras=True)
    fields: list[Any] = [
        (name, hints[name]) if each.default is each.empty else (name, hints[name], each.default)
        for name, each in _parameters(command).items()
    ]
    return msgspec.defstruct(command, fields, forbid_unknown_fields=True)


def result_of(command: str) -> Any:
    return COMMANDS[command].__annotations__["return"]


@cache
def _parameters(command: str) -> dict[str, inspect.Parameter]:
    return dict(list(inspect.signature(COMMANDS[command]).parameters.items())[1:])
