"""The page's files. They are read once, so that no request names a path on the disk."""

import tomllib

from aiohttp import web
from aiohttp.typedefs import Handler

from backtrail.settings.paths import RESOURCES

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def page_handler() -> Handler:
    found = {file.name: file for file in (RESOURCES / "web").iterdir()}
    found |= {f"icons/{file.name}": file for file in (RESOURCES / "icons").iterdir()}
    found |= {"": found["index.html"], "app-icon.svg": RESOURCES / "app-icon.svg"}
    files = {n: (f.read_bytes(), _TYPES[f.suffix]) for n, f in found.items() if f.suffix in _TYPES}
    files["colours.css"] = _colours().encode(), _TYPES[".css"]

    async def send(request: web.Request) -> web.Response:
        if (name := request.match_info["name"]) not in files:
            raise web.HTTPNotFound
        body, kind = files[name]
        return web.Response(body=body, content_type=kind, charset="utf-8")

    return send


def _colours() -> str:
    """The window's tokens, as custom properties."""
    tokens = tomllib.loads((RESOURCES / "themes" / "colours.toml").read_text("utf-8"))
    light, dark = (
        "".join(f"--{name.replace('_', '-')}:{pair[side]};" for name, pair in tokens.items())
        for side in (0, 1)
    )
    return f":root{{{light}}}@media (prefers-color-scheme:dark){{:root{{{dark}}}}}"
