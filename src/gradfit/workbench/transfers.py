"""Files on their way in and out. The browser sends and gets content, and never names a place on the machine."""

import asyncio
import secrets
from collections.abc import Callable
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response

from gradfit.errors import InputError
from gradfit.files import replacing
from gradfit.workbench.saving import SUFFIX, load_work
from gradfit.workbench.session import Session
from gradfit.workbench.store import MOST_BYTES, bare_name, too_large


async def _body(request: Request, name: str) -> bytearray:
    """Refused by its stated length at once, and else as soon as it passes the limit."""
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large(name)
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MOST_BYTES:
            raise too_large(name)
    return content


class Transfers:
    """`upload` and `download` are the server's two routes."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._offered: dict[str, tuple[Path, str]] = {}

    async def _take(self, content: bytes | bytearray, name: str, role: str = "") -> None:
        """A work file, a new table, or by its `role` "another" table or a "covariance" matrix."""
        session = self.session
        if name.lower().endswith(SUFFIX):
            work, view = await asyncio.to_thread(load_work, content, name, session.store)
            session.open_work(work, view)
            return
        file = await asyncio.to_thread(session.store.add, content, name)
        uses = {"covariance": session.use_covariance, "another": session.add_table}
        session.receive(file, uses.get(role, session.open_table))

    async def upload(self, request: Request) -> Response:
        name = bare_name(request.query_params.get("name", ""))
        try:
            await self._take(await _body(request, name), name, request.query_params.get("role", ""))
        except ClientDisconnect:
            return Response(status_code=400)
        except InputError as error:
            self.session.warn(str(error))
            return PlainTextResponse(str(error), 413 if error.code == "too_large" else 400)
        return Response(status_code=204)

    def prepare(self, name: str, write: Callable[[Path], object], suffix: str = "") -> str:
        """For a job: writes a file, and gives the address from which it can be fetched once.

        The user's `name` is only told to the browser. `write` gets a path that ends in `suffix`.
        """
        key = secrets.token_hex(16)
        path = self.session.store.folder / f"{key}{suffix}"
        with replacing(path) as scratch:
            write(scratch)
        self._offered[key] = path, name
        return f"/download/{key}"

    async def download(self, request: Request) -> Response:
        if not (offer := self._offered.pop(request.path_params["key"], None)):
            return PlainTextResponse("This download is over. Export it again.", 404)
        path, name = offer
        return FileResponse(
            path, filename=name, media_type="application/octet-stream", background=BackgroundTask(path.unlink)
        )
