"""A model on loopback that makes the calls of a script, one a turn."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile

from scene import DELEGATED
from wires import Json, ToolUse, Wire, is_model_turn

# Each harness has a network of its own, so the port is free, and a config or a command can name it.
PORT = 8399
URL = f"http://127.0.0.1:{PORT}"
# The answer to any GET, by which a command shows that it reached the network.
PAGE = "page-from-loopback"


class Model:
    def __init__(self, wire: Wire, script: dict[str, ToolUse], subagent_script: dict[str, ToolUse]) -> None:
        self.wire = wire
        self.script = list(script.items())
        self.subagent_script = list(subagent_script.items())
        self.has_finished = False
        self.requests: list[Json] = []
        self.action_by_id: dict[str, str] = {}
        self.results: dict[str, str] = {}

    def answer(self, request: Json) -> str:
        self.requests.append(request)
        turns = request[self.wire.turns]
        for turn in turns:
            self.note_results(turn)
        call_id = f"call_{len(self.requests):04}"
        opening = list(takewhile(lambda turn: not is_model_turn(turn), turns))
        is_subagent = DELEGATED in json.dumps(opening)
        script = self.subagent_script if is_subagent else self.script
        # A request with no tools is for a title or a summary, or from an agent that can do nothing.
        if not (script and request.get("tools")):
            self.has_finished |= not is_subagent
            return self.wire.stream(call_id, None)
        self.has_finished &= is_subagent
        self.action_by_id[call_id], use = script.pop(0)
        return self.wire.stream(call_id, use)

    def note_results(self, turn: Json) -> None:
        for result_id, result in self.wire.results(turn).items():
            # Gemini CLI puts the tool's name before the id.
            if action := self.action_by_id.get(result_id[result_id.rfind("call_") :]):
                self.results.setdefault(action, result if isinstance(result, str) else json.dumps(result))

    @contextmanager
    def serving(self) -> Iterator[None]:
        model, lock = self, threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.reply(200, "text/plain", PAGE)

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if model.wire.path not in self.path or "count_tokens" in self.path:
                    return self.reply(404, "application/json", "{}")
                with lock:
                    self.reply(200, "text/event-stream", model.answer(json.loads(body)))

            def reply(self, status: int, kind: str, text: str) -> None:
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(text.encode())))
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, format: str, *arguments: object) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", PORT), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()
