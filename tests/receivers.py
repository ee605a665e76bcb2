"""Where notifications arrive: an HTTP server, an SMTP server and a stand-in for notify-send."""

import asyncio
import email
import email.policy
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.smtp import SMTP

HANG, DRIP = "hang", "drip"


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        answer = server.answers.pop(0) if server.answers else server.usual
        server.posts.append(Post(self.path, dict(self.headers), body))
        if answer == HANG:
            server.released.wait()
        elif answer == DRIP:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nx-slow: ")
            while not server.released.wait(0.02):
                self.wfile.write(b"x")
        else:
            self.send_response(answer)
            for header in server.headers.items():
                self.send_header(*header)
            self.end_headers()

    def log_message(self, *args):
        pass


class Receiver(ThreadingHTTPServer):
    """Gives its `answers` in turn, and then the `usual` one."""

    def __init__(self, *answers, usual=200, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answers, self.usual, self.headers, self.posts = list(answers), usual, {}, []
        self.released = threading.Event()
        scheme = "https" if tls else "http"
        self.url = f"{scheme}://localhost:{self.server_port}/hooks/unguessable"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, address):
        """The sender hung up, as it should on a receiver that drips."""

    def __exit__(self, *error):
        self.released.set()
        self.shutdown()
        self.server_close()


class Mailbox:
    """Refuses `gone@` for good, and `busy@` for now."""

    def __init__(self):
        self.mails, self._loop = [], asyncio.new_event_loop()
        serving = self._loop.create_server(lambda: SMTP(self, hostname="test"), "127.0.0.1", 0)
        self._server = self._loop.run_until_complete(serving)
        self.port = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return {"gone": "550 no", "busy": "451 later"}.get(address.partition("@")[0], "250 OK")

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append((envelope.rcpt_tos, mail))
        return "250 OK"

    def close(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._server.close()
        self._loop.close()


class Screen:
    """A `notify-send` in `folder` that writes down how it was run."""

    def __init__(self, folder):
        self.folder, self._log = folder, folder / "shown.jsonl"
        self._log.touch()
        (program := folder / "notify-send").write_text(
            f"#!{sys.executable} -IS\nimport json, os, sys\n"
            f"with open({str(self._log)!r}, 'a') as log:\n"
            "    log.write(json.dumps({'argv': sys.argv[1:], 'env': [*os.environ]}) + '\\n')\n"
        )
        program.chmod(0o755)

    def shown(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]
