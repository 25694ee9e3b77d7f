"""Where keys come from. Backtrail never writes one to a file.

The keyring can block, for instance to ask for a password: call these from a worker thread.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from backtrail.models.providers import Endpoint, Provider, default_url, environment_of

SERVICE = "backtrail"


@dataclass(frozen=True)
class Key:
    secret: str = field(repr=False)  # empty for a server that needs none
    source: str  # completes "the key ..."


_entered: dict[Endpoint, Key] = {}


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
    if (provider.hosted and chosen) or endpoint.url in (default_url(provider), provider.home):
        yield from in_environment(provider)
    if endpoint.local and not provider.hosted:
        yield Key("", "")
    if saved := _saved(endpoint):
        yield Key(saved, "in the system keyring")
    if not provider.hosted:
        yield Key("", "")


def in_environment(provider: Provider) -> Iterator[Key]:
    for name in provider.key_variables:
        if secret := environment_of(provider).get(name, "").strip():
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
