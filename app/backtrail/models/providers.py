"""The providers, and where a choice of model leads."""

import ipaddress
import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from backtrail.protocol.errors import BacktrailError, NoModel
from backtrail.protocol.models import ModelChoice


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    key_variables: tuple[str, ...]
    url_variable: str
    home: str = ""  # its own base URL
    default_models: tuple[str, ...] = ()  # best first

    @property
    def hosted(self) -> bool:
        """One company's service, which always needs a key and publishes its prices."""
        return bool(self.home)


ANTHROPIC = Provider(
    "anthropic",
    "Anthropic",
    ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "ANTHROPIC_BASE_URL",
    "https://api.anthropic.com",
    ("claude-sonnet-5-6", "claude-sonnet-5-5", "claude-opus-5-6"),
)
OPENAI = Provider(
    "openai",
    "OpenAI",
    ("OPENAI_API_KEY",),
    "OPENAI_BASE_URL",
    "https://api.openai.com/v1",
    ("gpt-6.2-sol", "gpt-6.1-sol", "gpt-6-sol", "gpt-5.6-sol"),
)
COMPATIBLE = Provider(
    "openai-compatible", "OpenAI-compatible server", ("BACKTRAIL_API_KEY",), "BACKTRAIL_BASE_URL"
)
PROVIDERS = {provider.name: provider for provider in (ANTHROPIC, OPENAI, COMPATIBLE)}
_NAME_A_MODEL = f"Write PROVIDER/NAME, where PROVIDER is one of {', '.join(PROVIDERS)}."


def parse_model(text: str) -> ModelChoice:
    """The choice that `PROVIDER/NAME` means. NAME may contain slashes."""
    provider, _, name = text.strip().partition("/")
    if provider not in PROVIDERS or not name:
        raise BacktrailError(f"{text!r} does not name a model.", _NAME_A_MODEL)
    return ModelChoice(provider, name)


@dataclass(frozen=True)
class Endpoint:
    """One server, spoken to in one provider's API."""

    provider: Provider
    url: str

    @property
    def label(self) -> str:
        """Its name within a sentence, without any password that the address holds."""
        if self.url == self.provider.home:
            return self.provider.title
        parts = urlsplit(self.url)
        return f"the server at {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost"
        return address.is_loopback or address.is_unspecified


def find_endpoint(provider_name: str, base_url: str | None = None) -> Endpoint:
    """The server at `base_url`, else the environment's, else the provider's own."""
    provider = PROVIDERS.get(provider_name)
    if provider is None:
        raise NoModel(f"There is no provider called {provider_name!r}.", _NAME_A_MODEL)
    url = tidy_url(base_url) or environment_url(provider) or provider.home
    if not _is_web_address(url):
        raise NoModel(
            "The model server's address is " + ("not a valid URL." if url else "not set."),
            f"Enter one such as http://localhost:11434/v1, or set {provider.url_variable} to it.",
        )
    return Endpoint(provider, url)


def environment_url(provider: Provider) -> str:
    return tidy_url(os.environ.get(provider.url_variable))


def tidy_url(url: str | None) -> str:
    return (url or "").strip().rstrip("/")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return sound and url.isprintable() and " " not in url
