"""Runs the conformance suite without the guard and through it, and fails if any check differs.

Usage: conformance.py SUITE FLOWPIN. Run it with loopback as the only network.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SUITE, FLOWPIN = sys.argv[1:]
HERE = Path(__file__).resolve().parent
SERVER = [sys.executable, str(HERE / "scenario_server.py")]
# Fewer passes than these would mean that both runs are broken alike.
LEAST_PASSES = {"server": 100, "client": 50, "auth": 100}


class Bridge(BaseHTTPRequestHandler):
    """The suite speaks only HTTP. This hands each message to one stdio server, a request at a time."""

    def log_message(self, *_):
        pass

    def start(self, status):
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()

    def do_GET(self):
        self.start(405)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        process = self.server.process
        if "id" not in message or "method" not in message:
            print(json.dumps(message), file=process.stdin, flush=True)
            return self.start(202)
        with self.server.turn:
            print(json.dumps(message), file=process.stdin, flush=True)
            self.start(200)
            for line in process.stdout:
                self.wfile.write(f"data: {line}\n".encode())
                if "method" not in json.loads(line):
                    return


def run_suite(work, *arguments, **variables):
    """By scenario, the set of its checks as (id, name, status)."""
    results = Path(tempfile.mkdtemp(dir=work))
    command = [SUITE, *arguments, "--timeout", "90000", "--output-dir", results]
    subprocess.run(command, env=os.environ | variables, capture_output=True, check=False)
    scenarios = {}
    for file in results.rglob("checks.json"):
        name = re.sub(r"-\d{4}-\d\d-\d\dT.*", "", str(file.parent.relative_to(results)))
        checks = json.loads(file.read_text())
        scenarios[name] = {(it["id"], it["name"], it["status"]) for it in checks if it["status"] != "INFO"}
    return scenarios


def as_server(work, command):
    with subprocess.Popen(
        command, cwd=work, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        bridge = ThreadingHTTPServer(("127.0.0.1", 0), Bridge)
        bridge.process, bridge.turn = process, threading.Lock()
        threading.Thread(target=bridge.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{bridge.server_port}/mcp"
        return run_suite(work, "server", "--url", url, "--suite", "all")


def as_client(work, *selection, **variables):
    command = f"node {HERE / 'conformance_client.mjs'}"
    return run_suite(work, "client", "--command", command, *selection, WORK=work, **variables)


def passes(scenarios):
    return sum(status == "SUCCESS" for checks in scenarios.values() for *_, status in checks)


def compare(side, direct, guarded):
    faults = [
        f"{name}: only without the guard {sorted(direct[name] - checks)}, only through it {sorted(checks - direct[name])}"
        for name in direct
        if (checks := guarded.get(name, set())) != direct[name]
    ]
    print(
        f"{side}: {len(direct)} scenarios, {passes(direct)} checks pass directly and {passes(guarded)} guarded"
    )
    return faults + [f"{side}: too few checks pass"] * (passes(guarded) < LEAST_PASSES[side])


def server_side(work):
    subprocess.run([FLOWPIN, "lock", "s", "--", *SERVER], cwd=work, check=True, capture_output=True)
    return compare("server", as_server(work, SERVER), as_server(work, [FLOWPIN, "guard", "s", "--", *SERVER]))


def client_side(work):
    """Behind the guard it is flowpin that signs in, so those scenarios have no direct run to compare with."""
    left_out = (HERE.parent / "servers/conformance-left-out.yml").read_text().partition("extensions")[2]
    faults = []
    for version in ([], ["--spec-version", "2026-07-28"]):
        direct = as_client(work, "--suite", "all", *version)
        guarded = as_client(work, "--suite", "all", *version, FLOWPIN=FLOWPIN)
        auth = {name: guarded.pop(name) for name in list(guarded) if name.startswith("auth/")}
        faults += compare("client", {name: direct[name] for name in direct if name not in auth}, guarded)
        print(f"auth: {len(auth)} scenarios, {passes(auth)} checks pass guarded")
        faults += ["auth: too few checks pass"] * (passes(auth) < LEAST_PASSES["auth"])
        for name, checks in auth.items():
            failed = sorted(check for check in checks if check[2] != "SUCCESS")
            if failed and f"- {name}\n" not in left_out:
                faults.append(f"{name}: {failed}")
    return faults


with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
    sys.exit("\n".join(server_side(one) + client_side(other)) or None)
