"""What can go wrong with a request, in the person's words, and which failures may pass."""

import re
import time
from dataclasses import dataclass
from typing import Any

from backtrail.models.keys import Key
from backtrail.models.providers import Endpoint
from backtrail.protocol.errors import ModelError, NoModel, NoTools, TooLong


class Transient(ModelError):
    """The same request may work after a wait."""

    def __init__(self, cause: str, action: str, wait: float | None = None) -> None:
        super().__init__(cause, action)
        self.wait = wait  # seconds, if the server asked for them


class Unreachable(Transient):
    """No connection could be made."""


class KeyRejected(NoModel):
    """Another key may work."""


class NotFound(ModelError):
    """The server has no such route or model."""


class StaleReasoning(ModelError):
    """The server no longer accepts the model's earlier reasoning, as after a change of account."""


_STATUS_OF_KIND = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}
_BAD_KEY = re.compile(r"api key not valid|valid api key|invalid.api.key", re.I)
_NO_CREDIT = re.compile(r"insufficient_quota|spend_limit|credit balance", re.I)
_TOO_LONG = re.compile(
    r"prompt is too long|context.length.exceeded|exceed_context_size|maximum context length"
    r"|exceeds the context window|no user query found|exceeds the maximum number of tokens"
    r"|context length of only|exceeds the available context size|exceeds the context length",
    re.I,
)
_WINDOW = re.compile(
    r"> (\d+) maximum|context length (?:is|of only) (\d+)|'n_ctx': (\d+)|tokens allowed \((\d+)"
)
_STALE = re.compile(
    r"different conversation|invalid `?signature|invalid_encrypted_content|'rs_\w+' not found", re.I
)
_NO_TOOLS = re.compile(
    r"does not support tools|support tool use|enable-auto-tool-choice|tools param requires", re.I
)
_LATER = "Try again in a while, or choose another model."
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class Failures:
    """Words the failures of one server and key. No message contains the key."""

    endpoint: Endpoint
    key: Key

    @property
    def _server(self) -> str:
        label = self.endpoint.label
        return label[0].upper() + label[1:]

    def unreachable(self, reason: str) -> ModelError:
        cause = f"Could not connect to {self.endpoint.label}"
        if "CERTIFICATE" in reason or "SSL" in reason:
            return ModelError(
                f"{cause} securely{self._quote(reason)}", "Check its address and certificate."
            )
        return Unreachable(
            f"{cause}.",
            "Start it, or check its address, and try again."
            if self.endpoint.local
            else "Check your network connection and the address, and try again.",
        )

    def cut(self) -> ModelError:
        return Transient(f"{self._server} broke off before its reply was complete.", _LATER)

    def silent(self) -> ModelError:
        return Transient(f"{self._server} took too long to answer.", _LATER)

    def endless(self, megabytes: int) -> ModelError:
        return ModelError(
            f"{self._server} sent over {megabytes} MB without ending its reply.",
            "Try again, or choose another model.",
        )

    def malformed(self) -> ModelError:
        return ModelError(
            f"{self._server} sent an answer that could not be read.",
            "Check that the address and the provider are right, and try again.",
        )

    def reported(self, body: Any, status: int | None = None, retry_after: str = "") -> ModelError:
        """The failure that an error response means or, with no status, an error in a stream."""
        error = _error_in(body)
        said = self._quote(str(error.get("message") or ""))
        everything = str(error)
        status = status or _implied_status(error)
        server = self._server
        if (
            status == 401
            or (status == 403 and not self.key.secret)
            or (status == 400 and _BAD_KEY.search(everything))
        ):
            return self.key_rejected()
        if status == 402 or _NO_CREDIT.search(everything):
            return ModelError(
                f"{server} says that the account is out of credit or at its spending limit{said}",
                "Add credit or raise the limit, or choose another model.",
            )
        if status == 413 or _TOO_LONG.search(everything):
            too_long = TooLong(
                f"This chat is too long for the model{said}",
                "Start a new chat, or use a larger context window.",
            )
            if shown := _WINDOW.search(everything):
                too_long.window = int(shown[shown.lastindex or 0])
            return too_long
        if _NO_TOOLS.search(everything):
            return NoTools(f"{server} takes no tools for this model{said}", "Choose another model.")
        if status in (400, 404) and _STALE.search(everything):
            return StaleReasoning(f"{server} refused the chat's history{said}", "Start a new chat.")
        if status in (404, 405, 501):
            hint = "" if self.endpoint.provider.hosted else ", which usually ends in /v1"
            return NotFound(
                f"{server} has no such model or address{said}",
                f"Check the model's name and the server's address{hint}.",
            )
        if status == 403:
            return ModelError(
                f"{server} denied access{said}",
                "Check what the key is allowed to use, or choose another model.",
            )
        if status in (408, 409, 429) or status >= 500:
            trouble = {429: "is limiting requests", 503: "is busy", 529: "is overloaded"}
            cause = f"{server} {trouble.get(status, 'failed')} ({status}){said}"
            return Transient(cause, _LATER, _seconds(retry_after))
        about = f" for its {error['param']}" if _is_name(error.get("param")) else ""
        return ModelError(
            f"{server} refused the request ({status}){about}{said}",
            "Choose another model, or start a new chat.",
        )

    def key_rejected(self) -> ModelError:
        # The server's own words are left out: they often repeat part of the key.
        if not self.key.secret:
            return KeyRejected(f"{self._server} needs a key.", self._enter("a key"))
        cause = f"{self._server} rejected the key {self.key.source}."
        return KeyRejected(cause, self._enter("a valid key"))

    def key_garbled(self) -> ModelError:
        cause = f"The key {self.key.source} has spaces or characters that no key has."
        return KeyRejected(cause, "Copy it again.")

    def _enter(self, what: str) -> str:
        variable = self.endpoint.provider.key_variables[0]
        return f"Enter {what} in the window, or set {variable} to one."

    def _quote(self, words: str) -> str:
        """The end of a sentence: the server's own words on one short line, or just a full stop."""
        if self.key.secret:
            words = words.replace(self.key.secret, "[key]")
        words = " ".join("".join(c if c.isprintable() else " " for c in words).split())
        if not words or words.startswith("<"):  # a proxy's HTML page says nothing useful
            return "."
        if len(words) > _LONGEST_QUOTE:
            return f": {words[:_LONGEST_QUOTE]}…"
        return f": {words.rstrip('.')}."


def _error_in(body: Any) -> dict[str, Any]:
    """The innermost error object, however this server wraps it."""
    match body:
        case [first, *_]:
            return _error_in(first)
        case {"error": inner} | {"detail": inner} if inner:
            return _error_in(inner)
        case dict():
            return body
    return {"message": body}


def _is_name(param: object) -> bool:
    return isinstance(param, str) and bool(re.fullmatch(r"[a-z_.]{1,40}", param))


def _implied_status(error: dict[str, Any]) -> int:
    code = error.get("code")
    if isinstance(code, int) and 400 <= code < 600:
        return code
    return _STATUS_OF_KIND.get(str(code)) or _STATUS_OF_KIND.get(str(error.get("type")), 500)


def _seconds(retry_after: str) -> float | None:
    """The wait that a Retry-After header asks for, as a number or as a date."""
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
