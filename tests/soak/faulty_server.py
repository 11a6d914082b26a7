"""A web server on loopback for the files of one folder, which fails now and then."""

import http.server
import random
import re
import threading
import time
from pathlib import Path

FAULTS = ("503", "429", "hang up", "half a reply", "delay")
SHARE_THAT_FAILS = 0.05


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        fault = None
        if random.random() < SHARE_THAT_FAILS:
            fault = random.choice(FAULTS)
            self.server.faults += 1
        self.close_connection = fault in ("hang up", "half a reply")
        if fault == "hang up":
            return
        if fault in ("503", "429"):
            return self.send_error(int(fault))
        if fault == "delay":
            time.sleep(0.2)
        data = (self.server.folder / Path(self.path).name).read_bytes()
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.send_response(206 if asked else 200)
        if asked:
            first, last = int(asked[1]), min(int(asked[2]), len(data) - 1)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
            data = data[first : last + 1]
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[: len(data) // 2] if self.close_connection else data)

    do_HEAD = do_GET

    def log_message(self, *_arguments):
        pass


class FaultyServer(http.server.ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = Path(folder).resolve()
        self.faults = 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_arguments):
        """A client that is killed resets its connections, which is no error here."""
