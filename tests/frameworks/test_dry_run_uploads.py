"""With --network a job may download, but not upload. A proxy on loopback stands for other hosts."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness import memspy

PROGRAM = Path(__file__).parent / "programs/uploads.py"
READS = [("GET", "/data"), ("POST", "/api/datasets/a/b/paths-info/main"), ("POST", "/token")]
WRITES = [("PUT", "/token/model.pt"), ("POST", "/api/repos/create"), ("DELETE", "/old.pt")]
CLIENTS = 4


@pytest.fixture
def proxy():
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            seen.append((self.command, urlsplit(self.path).path))
            self.send_response(204)
            self.end_headers()

        do_GET = do_PUT = do_POST = do_DELETE = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()


def test_every_client_downloads_and_none_uploads(proxy):
    address, seen = proxy
    job = [os.environ["CLIENTS_PYTHON"], PROGRAM, address, json.dumps(READS + WRITES)]
    quiet = {"no_proxy": "", "NO_PROXY": "", "HF_HUB_OFFLINE": "0"}
    result = memspy("dry-run", "--gpu", "t4", "--network", "-q", "--", *job, status=2, **quiet)
    assert seen == [*READS, ("PUT", "/on-loopback")] * CLIENTS, result.stderr
    refusals = [json.loads(line) for line in result.stdout.splitlines()]
    assert [name for name, _ in refusals] == [method for method, _ in WRITES] * CLIENTS + ["hub"]
    assert all("request to store.invalid." in text and "s3cret" not in text for _, text in refusals)
