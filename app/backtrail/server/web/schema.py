"""Every command and event, as JSON Schema."""

import inspect
from functools import cache
from typing import Any

import msgspec

from backtrail.core.commands import COMMANDS, arguments_of, result_of
from backtrail.core.wire import Call, Failure
from backtrail.protocol.events import Event


@cache
def schema() -> dict[str, Any]:
    types = [each(name) for name in COMMANDS for each in (arguments_of, result_of)]
    (event, call, failure, *rest), definitions = msgspec.json.schema_components(
        [Event, Call, Failure, *types]
    )
    commands = {
        name: {"description": inspect.getdoc(COMMANDS[name]), "arguments": given, "result": result}
        for name, given, result in zip(COMMANDS, rest[::2], rest[1::2], strict=True)
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "commands": commands,
        "event": event,
        "call": call,
        "failure": failure,
        "$defs": definitions,
    }
