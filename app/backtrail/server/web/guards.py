"""Who may ask, and what a browser may do with the answers."""

import hmac
import re

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from backtrail.core.wire import Failure
from backtrail.store.database import to_json

LARGEST_REQUEST = 8 << 20  # bytes, of a body or of a WebSocket's message
PROTOCOL, _TOKEN_PROTOCOL = "backtrail", "token."
# Any port, as a tunnel's near end may have another. Other names may be a DNS rebinding.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def as_json(value: object, status: int = 200) -> web.Response:
    return web.json_response(body=to_json(value), status=status)


def refusal(status: int, cause: str, action: str = "") -> web.Response:
    response = as_json({"error": Failure("Refused", cause, action)}, status)
    response.force_close()  # its body may be unread
    return response


def guard(token: str) -> Middleware:
    """The page's own files hold nothing of the project's, and need no token."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get(hdrs.HOST, "")
        if not _LOOPBACK.fullmatch(host):
            return refusal(403, "The Host is not loopback.", "Use 127.0.0.1 or localhost.")
        if any(origin != f"http://{host}" for origin in request.headers.getall(hdrs.ORIGIN, ())):
            return refusal(403, "The request comes from a page of another origin.")
        if request.match_info.route.name != "page" and not hmac.compare_digest(
            ascii(_token_of(request)), ascii(token)
        ):
            action = "Use the one that `backtrail serve` printed."
            response = refusal(401, "The token is missing or wrong.", action)
            response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
            return response
        if (request.content_length or 0) > LARGEST_REQUEST:
            return _too_large()
        try:
            return await handler(request)
        except web.HTTPRequestEntityTooLarge:  # it did not state its length
            return _too_large()
        except web.HTTPClientError as error:
            return refusal(error.status, f"{error.reason}.", "See /api/schema.")

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _too_large() -> web.Response:
    return refusal(413, f"The request is over {LARGEST_REQUEST >> 20} MiB.")


def _token_of(request: web.Request) -> str:
    """A browser's WebSocket can set no header but its list of subprotocols."""
    if listed := request.headers.get(hdrs.SEC_WEBSOCKET_PROTOCOL):
        offered = [each.strip() for each in listed.split(",")]
        if PROTOCOL not in offered:  # aiohttp would log the list, and the token in it
            return ""
        for each in offered:
            if each.startswith(_TOKEN_PROTOCOL):
                return each.removeprefix(_TOKEN_PROTOCOL)
    scheme, _, given = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    return given if scheme.lower() == "bearer" else ""
