"""The providers, and where a choice of model leads."""

import ipaddress
import os
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from backtrail.models.local import PROVIDER as LOCAL
from backtrail.protocol.errors import BacktrailError, NoModel
from backtrail.protocol.models import Abilities, ModelChoice

# The keys and addresses of the process that the running task works for, if that is another.
JOINED: ContextVar[Mapping[str, str] | None] = ContextVar("joined", default=None)


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    key_variables: tuple[str, ...]
    url_variable: str
    home: str = ""  # its own base URL
    default_models: tuple[str, ...] = ()  # best first
    usual_url: str = ""  # of a program that people run themselves
    abilities: Abilities = field(default_factory=Abilities)  # where its listing says nothing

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
OLLAMA = Provider(
    "ollama",
    "Ollama",
    ("OLLAMA_API_KEY",),
    "OLLAMA_BASE_URL",
    usual_url="http://127.0.0.1:11434/v1",
    abilities=Abilities(concurrency=1),
)
LM_STUDIO = Provider(
    "lmstudio",
    "LM Studio",
    ("LM_API_TOKEN",),
    "LMSTUDIO_BASE_URL",
    usual_url="http://127.0.0.1:1234/v1",
    abilities=Abilities(concurrency=1),
)
LLAMA_CPP = Provider(
    "llamacpp",
    "llama.cpp",
    ("LLAMA_API_KEY",),
    "LLAMACPP_BASE_URL",
    usual_url="http://127.0.0.1:8080/v1",
)
VLLM = Provider(
    "vllm", "vLLM", ("VLLM_API_KEY",), "VLLM_BASE_URL", usual_url="http://127.0.0.1:8000/v1"
)
OPENROUTER = Provider(
    "openrouter",
    "OpenRouter",
    ("OPENROUTER_API_KEY",),
    "OPENROUTER_BASE_URL",
    "https://openrouter.ai/api/v1",
    ("openrouter/auto",),
)
DEEPSEEK = Provider(
    "deepseek",
    "DeepSeek",
    ("DEEPSEEK_API_KEY",),
    "DEEPSEEK_BASE_URL",
    "https://api.deepseek.com",
    ("deepseek-v4-pro",),
)
GEMINI = Provider(
    "gemini",
    "Gemini",
    ("GEMINI_API_KEY",),
    "GEMINI_BASE_URL",
    "https://generativelanguage.googleapis.com/v1beta/openai",
    ("gemini-flash-latest",),
    abilities=Abilities(tools=True, images=True),
)
PRESETS = (OPENROUTER, DEEPSEEK, GEMINI, OLLAMA, LM_STUDIO, LLAMA_CPP, VLLM)
PROVIDERS = {provider.name: provider for provider in (ANTHROPIC, OPENAI, *PRESETS, COMPATIBLE)}
_NAME_A_MODEL = f"Write PROVIDER/NAME, where PROVIDER is one of {', '.join(PROVIDERS)}, {LOCAL}."


def parse_model(text: str, added: Iterable[str] = ()) -> ModelChoice:
    """The choice that `PROVIDER/NAME` means. NAME may contain slashes."""
    provider, _, name = text.strip().partition("/")
    if provider not in (*PROVIDERS, LOCAL, *added) or not name:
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
    def title(self) -> str:
        """Its name in a list."""
        if self.url == self.provider.home:
            return self.provider.title
        return f"{self.provider.title} at {urlsplit(self.url).netloc.rpartition('@')[2]}"

    @property
    def root(self) -> str:
        """Where a server's own API is, beside the compatible one."""
        return self.url.removesuffix("/v1")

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
    url = tidy_url(base_url) or default_url(provider)
    if not _is_web_address(url):
        raise NoModel(
            "The model server's address is " + ("not a valid URL." if url else "not set."),
            f"Enter one such as http://localhost:11434/v1, or set {provider.url_variable} to it.",
        )
    return Endpoint(provider, url)


def default_url(provider: Provider) -> str:
    return environment_url(provider) or provider.home or provider.usual_url


def is_self_hosted(choice: ModelChoice) -> bool:
    provider = PROVIDERS.get(choice.provider)
    return not provider.hosted if provider else choice.provider == LOCAL


def environment_of(provider: Provider) -> Mapping[str, str]:
    """A joined process's, if that knows the provider. Key and address always come from one."""
    joined, names = JOINED.get() or {}, (provider.url_variable, *provider.key_variables)
    return joined if any(joined.get(name, "").strip() for name in names) else os.environ


def environment_url(provider: Provider) -> str:
    return tidy_url(environment_of(provider).get(provider.url_variable))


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
