"""The door of the server: every request and socket must carry the token, and come from the workbench's own page.

The first address has the token in its query. The page is then served as if from a folder named by the token,
so that each script, upload and socket carries it too. A cookie would also go to other ports of this host.
"""

import secrets
from urllib.parse import parse_qs

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
# The framework's page has inline scripts, and compiles its templates. Nothing may come from, or go to, elsewhere.
_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    """Stands before the whole application, so that no route can be forgotten."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self.app, self.token = app, token
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif not (reason := self._refusal(scope)):
            folder = f"/{self.token}"
            path = f"{folder}/" if scope["path"] == "/" else scope["path"]
            await self.app({**scope, "root_path": folder, "path": path}, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # before the handshake, this is the status 403
        else:
            await PlainTextResponse(reason, 403)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str:
        headers = Headers(scope=scope)
        if headers.get("host") not in self.hosts:
            return "The workbench answers only on this machine. Open the address that gradfit app printed."
        if any(origin != f"http://{headers['host']}" for origin in headers.getlist("origin")):
            return "The workbench answers only its own page."
        if scope["path"] == "/":
            given = parse_qs(scope["query_string"].decode("latin-1")).get("token", [""])[0]
        else:
            given = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), self.token.encode()):
            return "The token is missing or out of date. Open the whole address that gradfit app printed."
        return ""
