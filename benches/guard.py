"""Times one stdio server alone, behind `flowpin guard` and behind `mcp-pin wrap`, which take turns.

Usage: guard.py FLOWPIN MCP_PIN. With `serve` alone, this file is that server.
"""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

ROUNDS_AN_ORDER = 5
TOOLS = 20
# Lines of prose, so that it has escapes as a real result does.
LARGE = ('The "quick" brown fox jumps over the lazy dog, again.\n' * 2000)[:100_000]
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
INFO = {"name": "bench", "version": "1"}
# Each kind of call, with its arguments and how many of it are timed in a round.
CALLS: dict[str, tuple[dict[str, Any], int]] = {
    "A small call": ({"text": "hello"}, 500),
    "A call with a result of 100 KB": ({"text": "hello", "large": True}, 20),
    "A call with an argument of 100 KB": ({"text": LARGE}, 20),
}


def serve() -> None:
    properties = {"text": {"type": "string"}, "large": {"type": "boolean"}}
    schema = {"type": "object", "properties": properties, "required": ["text"]}
    tools = [{"name": f"echo{n}", "description": f"Echo {n}.", "inputSchema": schema} for n in range(TOOLS)]
    results = {
        "initialize": GREETING | {"serverInfo": INFO},
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": "hello"}]},
        "large": {"content": [{"type": "text", "text": LARGE}]},
    }
    outcomes = {name: f'"result":{json.dumps(result)}' for name, result in results.items()}
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            name = "large" if "large" in request.get("params", {}).get("arguments", {}) else request["method"]
            outcome = outcomes.get(name, '"error":{"code":-32601,"message":"Unknown."}')
            print(f'{{"jsonrpc":"2.0","id":{json.dumps(request["id"])},{outcome}}}', flush=True)


class Connection:
    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self.last_id = 0
        self.ask("initialize", GREETING | {"clientInfo": INFO})
        self.input.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        self.ask("tools/list", {})

    def ask(self, method: str, params: dict[str, Any], at_once: int = 1) -> float:
        """The seconds from writing the requests to reading the last reply, which must be a success."""
        ids = range(self.last_id, self.last_id + at_once)
        self.last_id += at_once
        requests = [{"jsonrpc": "2.0", "id": number, "method": method, "params": params} for number in ids]
        text = "".join(json.dumps(request) + "\n" for request in requests).encode()
        start = time.perf_counter()
        self.input.write(text)
        self.input.flush()
        replies = [self.output.readline() for _ in ids]
        elapsed = time.perf_counter() - start
        assert all(b'"result"' in reply and b'"isError"' not in reply for reply in replies), replies[0][:300]
        return elapsed

    def call(self, arguments: dict[str, Any], at_once: int = 1) -> float:
        return self.ask("tools/call", {"name": "echo0", "arguments": arguments}, at_once)

    def mebibytes(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024

    def close(self) -> None:
        self.input.close()
        self.process.wait()


def one_round(command: list[str]) -> dict[str, float]:
    start = time.perf_counter()
    connection = Connection(command)
    times = {"From the start to the list of tools": time.perf_counter() - start}
    times["The first call"] = connection.call({"text": "hello"})
    for name, (arguments, count) in CALLS.items():
        times[name] = statistics.median(connection.call(arguments) for _ in range(count))
    connection.close()
    return times


def print_times(commands: list[list[str]]) -> None:
    rounds: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in commands])
    # In every order, since each run warms or cools the machine for the next.
    for order in list(itertools.permutations(enumerate(commands))) * ROUNDS_AN_ORDER:
        for column, command in order:
            for name, seconds in one_round(command).items():
                rounds[name][column].append(seconds * 1000)
    print("| | The server alone | `flowpin guard` adds | `mcp-pin wrap` adds | Ratio |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, columns in rounds.items():
        # Python's own start varies by more than the guard adds, so the best round counts.
        alone, ours, theirs = map(min, columns)
        ours, theirs = ours - alone, theirs - alone
        print(f"| {name} | {alone:.3g} ms | {ours:.3g} ms | {theirs:.3g} ms | {ours / theirs:.2g} |")


def print_memory(command: list[str]) -> None:
    connection, calls = Connection(command), 0
    for goal in (10_000, 100_000, 1_000_000):
        while calls < goal:
            connection.call({"text": "hello"}, at_once=100)
            calls += 100
        peak, own = connection.mebibytes("VmHWM"), connection.mebibytes("RssAnon")
        print(f"After {calls:,} calls: {peak:.1f} MiB at most, and {own:.1f} MiB without the mapped binary")
    connection.close()


def measure(flowpin: str, mcp_pin: str) -> None:
    server = [sys.executable, __file__, "serve"]
    entry = {"command": server[0], "args": server[1:]}
    Path(".mcp.json").write_text(json.dumps({"mcpServers": {"s": entry}}))
    Path(".github").mkdir()
    Path(".github/flowpin.yml").write_text("tools: {s__echo1: {policy: deny}}\n")
    approve = [mcp_pin, "approve", "--probe", "--no-user-configs", "--no-source", "--yes"]
    for pin in ([flowpin, "lock", "--allow-stdio"], approve):
        subprocess.run(pin, check=True, capture_output=True)
    guarded = [flowpin, "guard", "s", "--", *server]
    print_times([server, guarded, [mcp_pin, "wrap", "--name", "s", "--", *server]])
    print_memory(guarded)


if sys.argv[1:] == ["serve"]:
    serve()
else:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder
        measure(*sys.argv[1:])
