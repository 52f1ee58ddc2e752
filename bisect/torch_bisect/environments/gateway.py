"""An index on the loopback address, through which uv sees only the files that `Finder` allows.

uv asks it first about every name, be it a requirement, a dependency or a build tool. Status 404
sends uv on to the public index. Any page, even an empty one, keeps uv from going there. Pages give
the files' real addresses, so a lock does not depend on this server.
"""

import json
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from packaging.utils import canonicalize_name

from torch_bisect.environments.credentials import put_back
from torch_bisect.environments.finder import Finder, Found
from torch_bisect.environments.listings import File
from torch_bisect.environments.locks import UNDATED


class Gateway(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, finder: Finder) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        # Pages hold credentials, so other users of the machine must not be able to ask for one.
        self.key = secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self.key}"
        self.found: dict[str, Found | None] = {}
        self.errors: list[Exception] = []
        self.finder = finder

    def find(self, name: str) -> Found | None:
        if name not in self.found:
            try:
                self.found[name] = self.finder.find(name)
            except Exception as error:  # It is raised in the thread that runs uv.
                self.errors.append(error)
                return Found([])
        return self.found[name]

    def handle_error(self, *_: Any) -> None:
        """uv hangs up when it no longer needs an answer."""


@contextmanager
def serving(finder: Finder) -> Iterator[Gateway]:
    with Gateway(finder) as gateway:
        threading.Thread(target=gateway.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield gateway
        finally:
            gateway.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Gateway

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        key, _, name = self.path.strip("/").partition("/")
        if not secrets.compare_digest(key.encode(), self.server.key.encode()):
            return self.send_error(403)
        if (found := self.server.find(canonicalize_name(name))) is None:
            return self.send_error(404)
        files = [_as_json(file) for file in found.files]
        page = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.send_header("Content-Length", str(len(page)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(page)
        return None


def _as_json(file: File) -> dict[str, object]:
    facts = {
        "filename": file.filename,
        "url": put_back(file.url),
        "hashes": file.digests,
        "requires-python": file.requires_python,
        "yanked": file.is_yanked,
        "size": file.size,
        "core-metadata": bool(file.has_metadata) and not file.url.startswith("file:"),
        "upload-time": f"{file.upload_time:%Y-%m-%dT%H:%M:%SZ}" if file.upload_time else UNDATED,
    }
    return {key: value for key, value in facts.items() if value is not None}
