import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import qa_lab as qa
from qa_lab.formats import downloads
from tests.helpers import question

CONTENT = json.dumps([question("a fox", "fox", 2)]).encode()


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = server.replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(downloads, "SQUAD_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setitem(downloads.SQUAD_FILES, "squad/dev", ("dev.json", hashlib.sha256(CONTENT).hexdigest()))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_dataset_downloads_once_with_a_progress_bar(server, capsys):
    server.replies = [(200, CONTENT)] * 2
    assert len(qa.load_dataset("squad/dev")) == len(qa.load_dataset("squad/dev")) == 1
    assert len(server.replies) == 1 and "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, CONTENT[:20]), "the connection broke"),
        ((200, CONTENT.upper()), "its checksum is wrong"),
        ((500, CONTENT), "the server answered 500"),
    ],
)
def test_a_broken_download_leaves_nothing_and_can_be_retried(server, home, reply, cause):
    server.replies = [reply, (200, CONTENT)]
    with pytest.raises(qa.InputError, match=rf"download of http.*failed \({cause}.*save that file as"):
        qa.load_dataset("squad/dev")
    assert not list((home / "cache").iterdir())
    assert len(qa.load_dataset("squad/dev")) == 1
