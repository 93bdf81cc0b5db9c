"""The backbone's download, from a stand-in for the hub on this machine."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

CONTENT = bytes(range(256)) * 400
DIGEST = hashlib.sha256(CONTENT).hexdigest()
FETCH = f"""
import sys
from msn_core.errors import ModelError
from msn_core.model.backbone_file import backbone_file
try:
    print(len(backbone_file("vit", "{DIGEST}", download=sys.argv[1] == "True").read_bytes()))
except ModelError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.send_response(200)
        for name, value in (("X-Repo-Commit", "0" * 40), ("ETag", DIGEST), ("Content-Length", len(self.server.body))):
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.body, server.requests = CONTENT, 0
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "AMSOD_"))}
        environment |= {
            "HF_HOME": str(tmp_path),
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "no_proxy": "127.0.0.1",
        }
        server.fetch = lambda download: subprocess.check_output(
            [sys.executable, "-c", FETCH, str(download)], env=environment, text=True, timeout=60
        ).strip()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_nothing_is_downloaded_unasked_or_twice(hub):
    assert ("amsod prepare" in hub.fetch(False), hub.requests) == (True, 0)
    assert hub.fetch(True) == str(len(CONTENT))
    hub.requests = 0
    assert (hub.fetch(False), hub.fetch(True), hub.requests) == (str(len(CONTENT)), str(len(CONTENT)), 0)


@pytest.mark.parametrize("body", [CONTENT[:5000], CONTENT[::-1]], ids=["cut", "corrupt"])
def test_a_bad_download_leaves_nothing_that_a_later_start_trusts(hub, body):
    hub.body = body
    assert "is not the one" in hub.fetch(True)
    assert "is not on this machine" in hub.fetch(False)
    hub.body = CONTENT
    assert hub.fetch(True) == str(len(CONTENT))


def test_a_backbone_damaged_on_disk_is_named_and_downloaded_again(hub, tmp_path):
    hub.fetch(True)
    next(tmp_path.rglob("model.safetensors")).write_bytes(CONTENT[:100])
    assert "is damaged" in hub.fetch(False)
    assert hub.fetch(True) == str(len(CONTENT))
