"""What the server refuses. Every request here goes to a server that the tests started."""

import http.client
import signal
import socket
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from gradfit.cli.app import main
from gradfit.workbench.store import MOST_BYTES

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
UPGRADE["Sec-WebSocket-Key"] = "dGhlIHNhbXBsZSBub25jZQ=="
OPENS = """(address) => new Promise((resolve) => {
    const socket = new WebSocket(address);
    socket.onopen = () => resolve(true);
    socket.onerror = () => resolve(false);
})"""


@pytest.fixture
def door(server):
    """The port and the token."""
    address = urlsplit(server[0])
    return address.port, address.query.removeprefix("token=")


def status(port, path, headers=None, method="GET", body=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path, body, headers or {})
        return connection.getresponse().status
    finally:
        connection.close()


def test_all_that_the_page_asks_for_needs_the_token_and_its_own_host_and_origin(screen, door):
    port, token = door
    paths = {urlsplit(url).path for url in screen.requests if "/_nicegui/" in url}
    assert len(paths) > 10
    asked = [(path, {}, 200) for path in (f"/?token={token}", *paths)] + [(f"/{token}{SOCKET}", UPGRADE, 101)]
    for path, headers, welcome in asked:
        assert status(port, path, headers) == welcome
        for wrong in (
            path.replace(f"/{token}", "").replace(f"?token={token}", ""),
            path.replace(token, "0" * 48),
        ):
            assert status(port, wrong, headers) == 403
        for foreign in (
            {"Host": f"example.invalid:{port}"},
            {"Host": "127.0.0.1:1"},
            {"Origin": "http://example.invalid"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ):
            assert status(port, path, headers | foreign) == 403
    assert status(port, "/upload?name=a.csv", method="POST", body="x,y\n1,2") == 403
    assert status(port, "/?token=%C3%A9") == status(port, f"/{token}x/") == 403


def test_a_browser_without_the_token_is_told_so_and_gets_no_socket(browser, screen, door):
    port, token = door
    page = browser.new_page()
    assert page.goto(f"http://127.0.0.1:{port}/").status == 403
    expect(page.locator("body")).to_contain_text("The token is missing")
    assert not page.evaluate(OPENS, f"ws://127.0.0.1:{port}{SOCKET}")
    assert page.evaluate(OPENS, f"ws://127.0.0.1:{port}/{token}{SOCKET}")
    page.close()


def test_another_page_is_refused_even_with_the_token(browser, screen, door, tmp_path):
    class Elsewhere(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path)

    port, token = door
    with HTTPServer(("127.0.0.1", 0), Elsewhere) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert not page.evaluate(OPENS, f"ws://127.0.0.1:{port}/{token}{SOCKET}")
        with page.expect_response("**/upload*") as answer:
            post = "(address) => fetch(address, { method: 'POST', body: 'x,y\\n1,2', mode: 'no-cors' })"
            page.evaluate(post, f"http://127.0.0.1:{port}/{token}/upload?name=a.csv")
        assert answer.value.status == 403
        page.close()
        other.shutdown()
    expect(screen.page.locator(".welcome")).to_be_visible()


def test_the_browser_cannot_name_a_path(screen, door, tmp_path):
    port, token = door
    (secret := tmp_path / "secret.txt").write_text("line")
    assert status(port, f"/{token}/upload?name={secret}", method="POST", body="x,y\n1,2\n2,3\n3,5") == 204
    expect(screen.page.locator(".files")).to_have_text("secret.txt")
    assert secret.read_text() == "line"
    screen.model.fill(str(secret))
    expect(screen.page.locator(".editor mark")).to_have_text("/")
    for path in (
        f"download/{secret}",
        f"download/..%2F..{secret}".replace("/", "%2F").replace("%2F", "/", 1),
    ):
        assert status(port, f"/{token}/{path}") == 404


def test_an_upload_past_the_stated_limit_is_refused(screen, door):
    port, token = door
    expect(screen.page.locator(".welcome")).to_contain_text("up to 200 MB")
    screen.page.evaluate("(size) => upload(new Blob([new ArrayBuffer(size)]), 'big.csv')", MOST_BYTES + 1)
    expect(screen.alert).to_contain_text("big.csv is larger than the workbench's limit of 200 MB")
    unstated = (bytes(10**7) for _ in range(MOST_BYTES // 10**7))
    assert (
        status(port, f"/{token}/upload?name=chunks.csv", method="POST", body=iter([b"1", *unstated])) == 413
    )
    expect(screen.alert).to_contain_text("chunks.csv is larger")
    expect(screen.page.locator(".welcome")).to_be_visible()
    screen.errors.clear()  # the browser logs the status


def test_a_damaged_work_file_is_refused_and_changes_nothing(screen):
    screen.load("decay.csv")
    with screen.page.expect_console_message():
        screen.choose_file("old.gradfit", "not a zip")
    expect(screen.alert).to_contain_text("old.gradfit is damaged")
    expect(screen.status).to_have_text("converged")
    screen.errors.clear()


def test_it_listens_on_loopback_alone_with_a_new_token_and_leaves_nothing_behind(
    serving, server, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving(cwd=tmp_path) as (process, printed):
        address = urlsplit(printed)
        assert status(address.port, f"/?{address.query}") == 200
        listening = [
            own.laddr for own in psutil.Process(process.pid).net_connections() if own.status == "LISTEN"
        ]
        assert listening == [("127.0.0.1", address.port)] and list(tmp_path.iterdir())
        assert len(address.query) > 40 and address.query != urlsplit(server[0]).query
    assert process.returncode == 143 and not list(tmp_path.iterdir())


def test_ctrl_c_ends_it_quietly_while_a_fit_runs(serving, screen, server, tmp_path):
    def hear():  # a test run in the background would hand down that the signal is ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with (
        (tmp_path / "stderr").open("w") as errors,
        serving(stderr=errors, preexec_fn=hear) as (process, address),
    ):
        screen.page.goto(address)
        screen.page.locator(".welcome").get_by_text("A wave").click()
        screen.put("Epochs", "10000000000")
        expect(screen.button("Cancel")).to_be_visible()
        screen.page.goto(server[0])
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert not (tmp_path / "stderr").read_text()
    screen.requests.clear()


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["app", "--no-browser", *map(str, arguments)])
    printed = capsys.readouterr()
    assert ended.value.code == 2 and not printed.out
    return printed.err


def test_the_command_refuses_a_missing_file_and_a_port_that_is_taken(capsys, tmp_path):
    assert "There is no file" in refusal(capsys, tmp_path / "absent.csv")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Leave out --port" in refusal(capsys, "--port", taken.getsockname()[1])


def test_without_its_libraries_the_command_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "nicegui", None)
    assert "pip install 'gradfit[app]'" in refusal(capsys)
