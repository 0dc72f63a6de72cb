"""A local server for the page in which a room is orbited, asked and corrected."""

from __future__ import annotations

import errno
import ipaddress
import json
import secrets
import socket
import threading
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.log import logger

from .session import Session

_PORTS_TRIED = 20
_LONGEST_REQUEST = 2**20  # bytes
_OTHER_ADDRESS = "Open the whole address that this run of the explorer printed, with its token."


class Explorer:
    """Serves the ``session`` at ``url``, from its making until :meth:`stop`.

    A ``port`` that is in use gives way to the next free one. Every account on the machine can
    reach it, so each request must carry the random token that ends ``url``.
    """

    def __init__(self, session: Session, host: str = "127.0.0.1", port: int = 8080) -> None:
        token = secrets.token_hex(24)
        self._server = _listen(host, port, partial(_Handler, session, host, token))
        shown = "localhost" if host in ("", "0.0.0.0", "::") else host
        shown = f"[{shown}]" if ":" in shown else shown
        self.url = f"http://{shown}:{self._server.server_address[1]}/?token={token}"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingTCPServer):
    """``http.server``'s own looks its name up as it binds, which can hang with no network."""

    allow_reuse_address = daemon_threads = True


class _Ipv6Server(_Server):
    address_family = socket.AF_INET6


def _listen(host: str, port: int, handler: Any) -> _Server:
    kind = _Ipv6Server if ":" in host else _Server
    for number in range(port, port + _PORTS_TRIED):
        try:
            return kind((host, number), handler)
        except (OSError, OverflowError) as error:
            if not isinstance(error, OSError) or error.errno != errno.EADDRINUSE:
                raise UserError(f"Cannot listen on {host}, port {number}: {error}") from None
    raise UserError(f"Ports {port} to {number} of {host} are all in use. Choose another --port.")


class _Handler(BaseHTTPRequestHandler):
    timeout = 60  # seconds for a request to arrive

    def __init__(self, session: Session, host: str, token: str, *arguments: Any) -> None:
        self._session, self._host, self._token = session, host, token
        super().__init__(*arguments)

    def do_GET(self) -> None:
        if not self._is_for_this_machine() or not self._has_token():
            self._refuse(HTTPStatus.FORBIDDEN, _OTHER_ADDRESS)
        elif urlsplit(self.path).path != "/":
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
        else:
            self._send(HTTPStatus.OK, "text/html; charset=utf-8", self._session.html())

    def do_POST(self) -> None:
        # A browser names the page that sends a request, and no page can forge that.
        origin = self.headers.get("Origin", "").partition("://")[2]
        if not self._is_for_this_machine() or origin != self.headers["Host"]:
            return self._refuse(HTTPStatus.FORBIDDEN, "The explorer answers only its own page.")
        if not self._has_token():
            return self._refuse(HTTPStatus.FORBIDDEN, _OTHER_ADDRESS)
        action = urlsplit(self.path).path.removeprefix("/api/")
        try:
            reply = self._session.respond(action, self._values())
        except (UserError, OSError) as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except Exception:  # the room and its corrections must outlive a fault
            logger.exception("The explorer failed on %s", action)
            return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, "That failed; see the terminal.")
        if isinstance(reply, bytes):
            return self._send(HTTPStatus.OK, "application/octet-stream", reply)
        return self._send(HTTPStatus.OK, "application/json", json.dumps(reply).encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are no news."""

    def _has_token(self) -> bool:
        """Not in a cookie, which the browser would also send to the machine's other ports."""
        given = parse_qs(self.path.partition("?")[2]).get("token", [""])[0]
        return secrets.compare_digest(given.rstrip(".").encode(), self._token.encode())

    def _is_for_this_machine(self) -> bool:
        """Another site could point its own name at this machine, and so pass for the page."""
        own = ("localhost", self._host.lower(), socket.gethostname().lower())
        try:
            name = urlsplit(f"//{self.headers.get('Host', '')}").hostname or "?"
            return name in own or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _values(self) -> dict[str, Any]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > _LONGEST_REQUEST:
            raise UserError(f"A request is at most {_LONGEST_REQUEST:,} bytes long.")
        try:
            return dict(json.loads(self.rfile.read(int(length))))
        except (ValueError, TypeError, RecursionError):
            raise UserError("A request is one JSON object.") from None

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, "text/plain; charset=utf-8", reason.encode(errors="replace"))

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", "frame-ancestors 'none'")
        self.send_header("X-Content-Type-Options", "nosniff")
        try:
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # the tab was closed
