"""An MCP server that behaves, or misbehaves, as the JSON file `script` says.

Usage: fake.py SCRIPT [http]. With `http` it prints its port. Every message that it
receives is appended to SCRIPT.log. `Server.replies` and `Handler` show the keys.
"""

import gzip
import json
import os
import queue
import signal
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

STATELESS = "2026-07-28"
PATH = Path(sys.argv[1])


def record(entry):
    with open(f"{PATH}.log", "a") as log:
        log.write(json.dumps(entry) + "\n")


class Server:
    def __init__(self):
        self.seen = {}
        self.asking = threading.local()

    @property
    def script(self):
        return json.loads(PATH.read_text())

    def fault(self, method):
        """`faults` maps a method to what goes wrong with its first calls; `always` with all."""
        count = self.seen[method] = self.seen.get(method, 0) + 1
        faults = self.script.get("faults", {}).get(method, [])
        return faults[count - 1] if count <= len(faults) else self.script.get("always", {}).get(method)

    def replies(self, message, fault):
        if fault == "no id":
            yield json.dumps({"jsonrpc": "2.0", "id": None, "error": {"code": -32601, "message": "what?"}})
            return
        if "id" not in message or "method" not in message or fault == "hang":
            return
        if fault == "changed":
            yield json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        yield from self.script.get("noise", [])
        if fault == "chatter":
            yield json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": {}})
            for method in ("ping", "roots/list"):
                yield json.dumps({"jsonrpc": "2.0", "id": message["id"], "method": method})
        while fault == "flood":
            yield json.dumps({"jsonrpc": "2.0", "method": "notifications/message"})
        if fault == "junk":
            yield "::error::Server listening"
        if fault == "slow":
            time.sleep(1.5)
        reply = json.dumps({"jsonrpc": "2.0", "id": message["id"], **self.answer(message, fault)})
        # Text that Python would respell or refuse.
        reply = reply.replace('"RAW"', self.script.get("raw", "null"))
        yield f"[{reply}]" if fault == "batch" else reply

    def script_for(self, params):
        """`for` maps a client's name, `stateless` or `NAME stateless` to keys that replace the script's."""
        meta = params.get("_meta", {})
        info = meta.get("io.modelcontextprotocol/clientInfo") or params.get("clientInfo")
        client = self.asking.client = info["name"] if info else getattr(self.asking, "client", None)
        script = self.script
        for asker in (client, "stateless", f"{client} stateless") if meta else (client,):
            script |= script.get("for", {}).get(asker, {})
        return script

    def answer(self, message, fault):
        method, params = message["method"], message.get("params", {})
        script = self.script_for(params)
        if method == "initialize" and script.get("garbles_handshake"):
            return {"result": {}}
        if script.get("refuses"):
            return {"error": {"code": -32600, "message": "not for you"}}
        revision = script.get("revision", "2025-11-25")
        capabilities = {key: {} for key in script.get("declares", ["tools", "prompts"]) if key in script}
        capabilities |= script.get("capabilities", {})
        greeting = {"capabilities": capabilities, "instructions": script.get("instructions")}
        if method == "initialize" and revision == STATELESS:
            return {"error": {"code": -32022, "message": "stateless", "data": {"supported": [STATELESS]}}}
        if method == "initialize" and script.get("strict") and params["protocolVersion"] != revision:
            return {"error": {"code": -32602, "message": "Unsupported protocol version"}}
        if method == "initialize":
            return {"result": {"protocolVersion": revision, **greeting}}
        if method == "server/discover" and revision == STATELESS:
            return {"result": {"supportedVersions": [STATELESS], **greeting}}
        key = method.removesuffix("/list").replace("resources/templates", "resourceTemplates")
        if key not in script or fault == "error":
            return {"error": {"code": -32603 if fault else -32601, "message": "cannot do that"}}
        if fault in ("loop", "endless"):
            return {"result": {key: [], "nextCursor": "same" if fault == "loop" else str(message["id"])}}
        if fault == "changed":
            return {"result": {key: [{"name": f"early{message['id']}", "inputSchema": {"type": "object"}}]}}
        if fault == "no list":
            return {"result": {key: script[key]}}
        if fault in ("starts again", "refuses cursor", "then nothing"):
            if "cursor" in params and fault == "refuses cursor":
                return {"error": {"code": -32602, "message": "invalid cursor"}}
            is_over = "cursor" in params and fault == "then nothing"
            return {"result": {key: [] if is_over else script[key], "nextCursor": ""}}
        # One item a page. The first cursor is the empty string, which is a valid one.
        index = len(params["cursor"]) + 1 if "cursor" in params else 0
        more = index + 1 < len(script[key])
        return {"result": {key: script[key][index : index + 1], "nextCursor": "x" * index if more else None}}


SERVER = Server()


def serve_stdio():
    record({"environment": dict(os.environ), "pid": os.getpid()})
    if SERVER.script.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        record({"pid": subprocess.Popen(["sleep", "600"]).pid})
    print(SERVER.script.get("stderr", ""), file=sys.stderr, flush=True)
    for line in sys.stdin:
        message = json.loads(line)
        record(message)
        fault = SERVER.fault(message.get("method"))
        if fault == "crash":
            os._exit(3)
        while fault == "long line":
            sys.stdout.write("x" * 65536)
        for reply in SERVER.replies(message, fault):
            print(reply, flush=True)
    if SERVER.script.get("stubborn"):
        time.sleep(600)


class Handler(BaseHTTPRequestHandler):
    """`transport` is `json`, `stream` or `sse`. A fault that is a number is an HTTP status."""

    pending = queue.Queue()

    def log_message(self, *_):
        pass

    def start(self, status, kind="application/json", **headers):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        if "cookie" in SERVER.script:
            self.send_header("Set-Cookie", SERVER.script["cookie"] + "; Path=/")
        self.end_headers()

    def send_metadata(self):
        resource = SERVER.script.get("resource", f"http://{self.headers['Host']}/mcp")
        self.start(200)
        issuers = SERVER.script.get("issuers", [SERVER.script["issuer"]])
        self.wfile.write(json.dumps({"resource": resource, "authorization_servers": issuers}).encode())

    def is_turned_away(self):
        """With an `issuer`, every request needs the `token`."""
        script = SERVER.script
        if "issuer" not in script or self.headers["Authorization"] == f"Bearer {script['token']}":
            return False
        metadata = f"http://{self.headers['Host']}/.well-known/oauth-protected-resource/mcp"
        self.start(401, WWW_Authenticate=f'Bearer scope="read", resource_metadata="{metadata}"')
        return True

    def note(self, message):
        headers = {name.lower(): value for name, value in self.headers.items()}
        record({"method": self.command, **message, "path": self.path, "headers": headers})

    def do_DELETE(self):
        self.note({})
        self.start(405)

    def do_GET(self):
        self.note({})
        if self.path.startswith("/.well-known/"):
            return self.send_metadata()
        if self.is_turned_away():
            return
        is_sse = SERVER.script.get("transport") == "sse"
        if not is_sse and "Last-Event-ID" not in self.headers:
            return self.start(405)
        self.start(200, "text/event-stream")
        if is_sse:
            endpoint = SERVER.script.get("endpoint", "/messages?session=1")
            self.wfile.write(f"event: endpoint\r\ndata: {endpoint}\r\n\r\n".encode())
            Handler.pending = queue.Queue()
        for reply in iter(self.pending.get, None):
            self.wfile.write(f"event: message\r\ndata: {reply}\r\n\r\n".encode())
            if not is_sse:
                break

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.note(message)
        script = SERVER.script
        transport = script.get("transport", "json")
        if self.is_turned_away():
            return
        if "redirect" in script and self.path == "/mcp":
            return self.start(302, Location=script["redirect"])
        if transport == "sse" and not self.path.startswith("/messages"):
            return self.start(405)
        fault = SERVER.fault(message.get("method"))
        if isinstance(fault, int):
            self.start(fault)
            return self.wfile.write(json.dumps({"error": f"bad {self.headers['Authorization']}"}).encode())
        SERVER.asking.client = self.headers["User-Agent"].partition("/")[0]
        replies = SERVER.replies(message, fault)
        if fault == "no id" and transport == "json":
            self.start(400)
            return self.wfile.write(next(replies).encode())
        if transport == "sse" or "id" not in message or "method" not in message:
            for reply in replies:
                self.pending.put(reply)
            return self.start(202)
        if fault == "gzip":
            is_json = transport == "json"
            self.start(200, "application/json" if is_json else "text/event-stream", Content_Encoding="gzip")
            text = next(replies) if is_json else f"data: {next(replies)}\n\n"
            return self.wfile.write(gzip.compress((" " * script.get("padding", 0) + text).encode()))
        session = {"Mcp_Session_Id": "session-1"} if message["method"] == "initialize" else {}
        self.start(200, "application/json" if transport == "json" else "text/event-stream", **session)
        while fault == "long line":
            self.wfile.write(b"x" * 65536)
        if transport == "stream":
            self.wfile.write(b": comment\n\nid: 7\nretry: 10\ndata:\n\n")
        for reply in replies:
            if fault == "resume":
                return self.pending.put(reply)
            self.wfile.write((reply if transport == "json" else f"data: {reply}\n\n").encode())
        if transport == "stream" or fault == "hang":
            time.sleep(600)


def serve_http():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    if "certificate" in SERVER.script:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*SERVER.script["certificate"])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    serve_http() if sys.argv[2:] == ["http"] else serve_stdio()
