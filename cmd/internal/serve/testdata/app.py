"""An application that knows nothing of Go. Usage: app.py PORT"""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

go_on = threading.Event()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path == "/go-on":
            go_on.set()
        names = "Host", "X-Forwarded-For", "X-Forwarded-Proto"
        body = " ".join(self.headers[name] for name in names).encode()
        self.send_response(200)
        self.send_header("x-ratelimit-remaining", "theirs")
        self.send_header("weir-meter", "tokens=10")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        question = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(question), question))
        go_on.wait()
        self.wfile.write(b"0\r\nWeir-Meter: tokens=700\r\n\r\n")


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
