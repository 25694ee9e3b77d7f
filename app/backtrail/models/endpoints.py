"""The endpoints within reach: what each can do, and which may serve a request."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import Context
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from msgspec.structs import replace

from backtrail.models import keys
from backtrail.models.adapter import ApiAdapter
from backtrail.models.failures import Transient
from backtrail.models.link import Link
from backtrail.models.providers import PROVIDERS, Endpoint, default_url, find_endpoint
from backtrail.models.routes import LinkedRoute, Route
from backtrail.models.traffic import TRAFFIC
from backtrail.protocol.errors import BacktrailError, ModelError, NoModel
from backtrail.protocol.models import Abilities, EndpointSetting, ModelChoice
from backtrail.settings import config
from backtrail.settings.config import Settings

T = TypeVar("T")
_FRESH_SECONDS = 60.0  # a server may be restarted with another window


class Endpoints:
    def __init__(self) -> None:
        self._links: dict[tuple[object, ...], Link] = {}
        self._stated: dict[tuple[Endpoint, str], tuple[float, Any]] = {}
        self._added: dict[Endpoint, EndpointSetting] = {}
        self._read_at: object = None

    def link(self, endpoint: Endpoint, chosen: bool = True) -> Link:
        """Whether the person has `chosen` a model there decides which keys it may get."""
        provider = endpoint.provider
        chosen = chosen and provider.hosted and endpoint.url != default_url(provider)
        # A link keeps its key, so a joined process with another environment gets its own.
        key = endpoint, chosen, default_url(provider), *keys.in_environment(provider)
        if key not in self._links:
            self._links[key] = Link(endpoint, partial(keys.candidates, chosen=chosen))
        return self._links[key]

    async def close(self) -> None:
        self._stated.clear()
        for link in list(self._links.values()):
            await link.close()

    async def added(self) -> dict[Endpoint, EndpointSetting]:
        """A change to the settings' file applies from the next request of any project."""
        if (stamp := config.stamp()) != self._read_at:
            with suppress(BacktrailError):  # the window reports settings that cannot be read
                listed = (await asyncio.to_thread(config.load)).endpoints
                own = Context().run  # these are kept, so no joined process's addresses count
                self._added = {at: each for each in listed if (at := own(endpoint_of, each))}
                self._read_at = stamp
        return self._added

    async def prepare(self, choice: ModelChoice) -> None:
        endpoint = find_endpoint(choice.provider, choice.base_url)
        await self.link(endpoint, endpoint not in await self.added()).prepare()

    async def own(self, choice: ModelChoice) -> Route:
        endpoint = find_endpoint(choice.provider, choice.base_url)
        return await self.route(endpoint, choice.name, endpoint not in await self.added())

    async def routes(self, choice: ModelChoice) -> list[Route]:
        """The model's own endpoint, then those that may stand in for it."""
        own = await self.own(choice)

        async def stand_in(endpoint: Endpoint) -> Route | None:
            serves = choice.name in await self.models(endpoint)
            return await self.route(endpoint, choice.name) if serves else None

        group = self._group(own.endpoint)
        others = (e for e in self._added if e != own.endpoint and self._group(e) == group)
        return [own, *filter(None, await asyncio.gather(*map(stand_in, others)))]

    async def route(self, endpoint: Endpoint, model: str, chosen: bool = False) -> Route:
        link = self.link(endpoint, chosen)
        stated = await self._ask(endpoint, link, model, lambda api: api.abilities(model))
        known = (stated or Abilities()).over(endpoint.provider.abilities)
        setting = self._added.get(endpoint)
        return LinkedRoute(endpoint, setting.abilities.over(known) if setting else known, link)

    async def models(self, endpoint: Endpoint, chosen: bool = False) -> list[str]:
        """Empty if it does not answer."""
        if (setting := self._added.get(endpoint)) and setting.models:
            return list(setting.models)
        return (
            await self._ask(endpoint, self.link(endpoint, chosen), "", lambda a: a.models()) or []
        )

    async def _ask(
        self, endpoint: Endpoint, link: Link, about: str, ask: Callable[[ApiAdapter], Awaitable[T]]
    ) -> T | None:
        """What it last said stands while it does not answer. A request will say what is wrong."""
        stated: T | None
        until, stated = self._stated.get((endpoint, about), (0.0, None))
        is_passed_over = until and len(self._added) > 1 and TRAFFIC.is_resting(endpoint)
        if until <= time.monotonic() and not is_passed_over:
            fresh_for = _FRESH_SECONDS
            try:
                stated = await link.use(ask)
                if not TRAFFIC.is_resting(endpoint):
                    TRAFFIC.answered(endpoint)
            except (Transient, NoModel) as failure:
                TRAFFIC.failed(endpoint, failure.cause)
                fresh_for = 0
            except ModelError:
                pass
            self._stated[endpoint, about] = time.monotonic() + fresh_for, stated
        return stated

    def _group(self, endpoint: Endpoint) -> tuple[str, str]:
        """A model's name proves nothing: unrelated hosts use the same ones."""
        setting = self._added.get(endpoint)
        return endpoint.provider.name, (setting and setting.group) or _host(endpoint)


def _host(endpoint: Endpoint) -> str:
    """With the path, by which one proxy can lead to several companies."""
    parts = urlsplit(endpoint.url)
    return f"{'this computer' if endpoint.local else parts.hostname}{parts.path}"


def endpoint_of(setting: EndpointSetting) -> Endpoint | None:
    with suppress(ModelError):
        return find_endpoint(setting.provider, setting.url)
    return None


def with_model(choice: ModelChoice, settings: Settings) -> Settings:
    """`choice` in use, with its endpoint listed. So is that of a model saved before any was."""
    if not settings.endpoints:
        settings = _with_endpoint(settings, settings.model)
    return replace(_with_endpoint(settings, choice), model=choice)


def _with_endpoint(settings: Settings, choice: ModelChoice | None) -> Settings:
    if not (choice and choice.provider in PROVIDERS):
        return settings
    if PROVIDERS[choice.provider].hosted and choice.base_url:
        return settings  # a proxy named by hand, which would lose the environment's key
    new = EndpointSetting(choice.provider, choice.base_url)
    if endpoint_of(new) in (None, *map(endpoint_of, settings.endpoints)):
        return settings
    return replace(settings, endpoints=(*settings.endpoints, new))
