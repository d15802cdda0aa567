"""A stand-in for the Hugging Face hub, on loopback."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import urlsplit

from huggingface_hub import constants

COMMIT = "c" * 40


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        parts = urlsplit(self.path).path.strip("/").split("/")
        listing = parts[0] == "api"
        folder = self.server.root / (parts[3] if listing and parts[3:] else parts[1])
        if not folder.is_dir():
            self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif listing:
            files = [{"type": "file", "path": p.name, "size": p.stat().st_size, "oid": "0"} for p in folder.iterdir()]
            self.answer(200, json.dumps(files).encode(), {})
        elif folder.name == "gated":
            self.answer(401, b"", {"X-Error-Code": "GatedRepo"})
        else:
            content = (folder / parts[-1]).read_bytes()
            self.answer(200, content, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(content).hexdigest()})

    do_HEAD = do_GET

    def answer(self, status, content, headers):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(root, cache):
    """Each folder in `root` is the model `owner/FOLDER`. The client is as if imported with telemetry on."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root, server.requests = root, []
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with mock.patch.multiple(
            constants,
            ENDPOINT=address,
            HUGGINGFACE_CO_URL_TEMPLATE=address + "/{repo_id}/resolve/{revision}/{filename}",
            HF_HUB_CACHE=str(cache),
            HF_HUB_OFFLINE=False,
            HF_HUB_ETAG_TIMEOUT=constants.DEFAULT_ETAG_TIMEOUT,  # whatever the environment asks for
            HF_HUB_DISABLE_IMPLICIT_TOKEN=True,
            HF_HUB_DISABLE_TELEMETRY=False,
        ):
            yield server
        server.shutdown()


def offline():
    return mock.patch.object(constants, "HF_HUB_OFFLINE", True)
