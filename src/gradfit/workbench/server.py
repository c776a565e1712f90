"""Starting and stopping the workbench."""

import logging
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import app, ui

import gradfit
from gradfit.errors import InputError
from gradfit.workbench.guard import HOST, Guard
from gradfit.workbench.jobs import Runner
from gradfit.workbench.saving import SUFFIX, load_work
from gradfit.workbench.screen.page import ICON, build_page
from gradfit.workbench.session import Session
from gradfit.workbench.store import MOST_BYTES, Store, too_large
from gradfit.workbench.transfers import Transfers


def serve(path: str | None, port: int, opens_browser: bool) -> None:
    """Prints the address, and serves until Ctrl-C. The port 0 is any that is free."""
    with tempfile.TemporaryDirectory(prefix="gradfit-", ignore_cleanup_errors=True) as folder:
        session = Session(Store(Path(folder)))
        begin = _opening(session, path) if path else None
        with _listening(port) as listener:
            port, token = listener.getsockname()[1], secrets.token_hex(24)
            config = uvicorn.Config(
                Guard(_application(session), port, token),
                log_level="error",
                proxy_headers=False,
                ws_per_message_deflate=False,  # on one machine it only costs time
                timeout_graceful_shutdown=1,
            )
            app.on_startup(begin or _warm_up)
            app.on_shutdown(session.runner.cancel)
            address = f"http://{HOST}:{port}/?token={token}"
            print(
                address, "The workbench runs until Ctrl-C. Save your work before that.", sep="\n", flush=True
            )
            if opens_browser:
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            uvicorn.Server(config).run([listener])


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: it is taken or forbidden. Leave out --port."
        ) from error


def _opening(session: Session, path: str) -> Callable[[], None]:
    """The file is read at once, so that a wrong name ends the command."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {path}. Check the name and folder, or leave it out.")
    if file.stat().st_size > MOST_BYTES:
        raise too_large(path)
    try:
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    if file.suffix.lower() != SUFFIX:
        return partial(session.open_table, session.store.add(content, str(file)))
    work, view = load_work(content, path, session.store)
    return partial(session.open_work, work, view)


def _warm_up() -> None:
    """Loads the engine while the user chooses data, once the page has had its turn."""
    Runner().start(lambda: gradfit.fit("decay", range(5), [9, 5, 3, 2, 1.4]), id, id, delay=2)


def _application(session: Session) -> FastAPI:
    logging.getLogger("nicegui").setLevel(logging.ERROR)  # it would report each address that is not found
    transfers = Transfers(session)
    app.add_route("/upload", transfers.upload, ["POST"])
    app.add_route("/download/{key}", transfers.download)
    ui.page("/")(lambda: build_page(session, transfers))
    outer = FastAPI(openapi_url=None)
    ui.run_with(
        outer,
        title="gradfit",
        favicon=ICON,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=30,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return outer
