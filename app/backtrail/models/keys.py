"""Where keys come from. Backtrail never writes one to a file.

The keyring can block, for instance to ask for a password: call these from a worker thread.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from backtrail.models.providers import PROVIDERS, Endpoint, default_url, tidy_url
from backtrail.protocol.models import ModelChoice

SERVICE = "backtrail"


@dataclass(frozen=True)
class Key:
    secret: str = field(repr=False)  # empty for a server that needs none
    source: str  # completes "the key ..."


_entered: dict[Endpoint, Key] = {}
_lent: dict[Endpoint, list[Key]] = {}  # by commands that have joined this process


def entered(secret: str) -> Key:
    return Key(secret.strip(), "that you entered")


def candidates(endpoint: Endpoint, chosen: bool = True) -> Iterator[Key]:
    """The keys to try, each only if the server rejected those before it.

    So a right key in the keyring makes up for a wrong one in the environment, and yet a run
    that needs nothing from the keyring never opens it. A provider's key in the environment goes
    to another address than its default only if that is the `chosen` model's own.
    """
    if endpoint in _entered:
        yield _entered[endpoint]
    provider = endpoint.provider
    is_own = provider.hosted and chosen and endpoint not in _lent
    if is_own or endpoint.url in (default_url(provider), provider.home):
        yield from _keys_in(os.environ, provider.key_variables)
    yield from _lent.get(endpoint, ())
    if endpoint.local and not provider.hosted:
        yield Key("", "")
    if saved := _saved(endpoint):
        yield Key(saved, "in the system keyring")
    if not provider.hosted:
        yield Key("", "")


def as_seen_from(variables: Mapping[str, str], choice: ModelChoice) -> ModelChoice:
    """At the address that another process's environment means, which gets that one's keys."""
    if choice.base_url or not (provider := PROVIDERS.get(choice.provider)):
        return choice
    if url := tidy_url(variables.get(provider.url_variable)) or provider.home or provider.usual_url:
        _lent[Endpoint(provider, url)] = list(_keys_in(variables, provider.key_variables))
    return ModelChoice(choice.provider, choice.name, url or None)


def _keys_in(variables: Mapping[str, str], names: tuple[str, ...]) -> Iterator[Key]:
    for name in names:
        if secret := variables.get(name, "").strip():
            yield Key(secret, f"in {name}")


def keep(endpoint: Endpoint, key: Key) -> bool:
    """Use `key` from now on. False if, for want of a keyring, it is lost when the process ends."""
    import keyring

    _entered[endpoint] = key
    try:
        # Plug-in backends below this priority are the ones that write plain or home-made files.
        if keyring.get_keyring().priority < 1:
            return False
        keyring.set_password(SERVICE, _account(endpoint), key.secret)
    except Exception:  # each backend has errors of its own, such as D-Bus's
        return False
    return _saved(endpoint) == key.secret


def _saved(endpoint: Endpoint) -> str | None:
    import keyring

    try:
        return keyring.get_password(SERVICE, _account(endpoint))
    except Exception:  # missing, locked or broken: there is no key to be had
        return None


def _account(endpoint: Endpoint) -> str:
    """A key is saved for one address, so that it is never sent to another."""
    return endpoint.provider.name if endpoint.url == endpoint.provider.home else endpoint.url
