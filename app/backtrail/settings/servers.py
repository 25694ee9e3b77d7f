"""A language server in the person's settings."""

from typing import Any

from backtrail.protocol.value import Value


class ServerSetting(Value, frozen=True, forbid_unknown_fields=True):
    """Under a built-in server's name it overrides what it sets. Under another, it adds a server."""

    enabled: bool = True
    command: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()  # such as ".rb"
    language: str = ""  # the protocol's name for it, such as "ruby"
    options: dict[str, Any] = {}  # sent when it starts
    settings: dict[str, Any] = {}  # given when it asks for its configuration
    needs_trust: bool | None = None  # an added server does, unless this says otherwise
    advice: bool | None = None
