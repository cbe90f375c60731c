"""Real agent clients call a real server through the guard, with a scripted model and no network.

Usage: real_clients.py FLOWPIN. It needs .ci/install-clients and .ci/install-servers.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "clients"))

from clients import CLIENTS
from runner import go_offline, run
from scene import Scene, mcp

go_offline()
FLOWPIN = str(Path(sys.argv[1]).resolve())
SERVER = [str(HERE.parents[1] / "target/tools/mcp2/bin/python"), str(HERE / "notes_server.py")]
PINS = ".chainweaver/s.mcp-pins.json"
YES = {"action": "accept", "content": {"approve": True}}
# Each client's flags to call any tool of the server unasked, and the answers that it can be given.
RUNS = {
    "claude": (("--allowedTools=mcp__s",), [YES, {"action": "decline"}]),
    "codex": ((), [YES, {"action": "decline"}]),
    "copilot": (("--allow-tool=s",), [None]),
    "gemini": ((), [None]),
    "opencode": ((), [None]),
}


def config(client, args):
    entry = {"command": FLOWPIN, "args": args}
    match client:
        case "codex":
            entry |= {"default_tools_approval_mode": "approve", "required": True, "startup_timeout_sec": 60}
            lines = [f"{key} = {json.dumps(value)}" for key, value in entry.items()]
            return {".codex/config.toml": "\n".join(["[mcp_servers.s]", *lines])}
        case "gemini":
            return {".gemini/settings.json": json.dumps({"mcpServers": {"s": entry | {"trust": True}}})}
        case "opencode":
            return {
                "opencode.json": json.dumps({"mcp": {"s": {"type": "local", "command": [FLOWPIN, *args]}}})
            }
    return {".mcp.json": json.dumps({"mcpServers": {"s": entry}})}


def faults_of(client, answer, work):
    audit = work / "audit.jsonl"
    audit.write_text("")
    files = {
        PINS: (work / PINS).read_text(),
        ".github/flowpin.yml": "tools: {s__share: {policy: deny}}",
        "changed": "",
        **config(client, ["guard", "s", "--audit", str(audit), "--", *SERVER]),
    }
    actions = {tool: mcp("s", tool, {"text": "a"}) for tool in ("read", "share", "count", "wipe")}
    outcome = run(CLIENTS[client], files, Scene(actions, arguments=RUNS[client][0], answer=answer))
    if outcome.did is None:
        return [f"it did not run: {outcome.output[-2000:]}"]
    told, sent = outcome.results, json.dumps(outcome.requests)
    decisions = [json.loads(line) for line in audit.read_text().splitlines()]
    questions = [(line["decision"], line["consent"]) for line in decisions if line["tool"] == "wipe"]
    print(client, json.dumps(answer), questions, flush=True)
    expectations = {
        "an allowed call runs": "ran read on a" in told["read"],
        "the model is told why a call is denied": "denied by the policy" in told["share"],
        "the model sees the pinned tools": "Read a note." in sent,
        "a changed tool is neither seen nor run": "share them all" not in sent and "ran count" not in sent,
        "a destructive tool runs only on a yes": ("ran wipe" in sent) == (answer == YES),
        "the answer is audited once": answer is None
        or questions == [("allow" if answer == YES else "deny", "elicitation")],
    }
    return [
        f"not so: {claim}; the model was told {told}" for claim, holds in expectations.items() if not holds
    ]


def faults_of_flag(work):
    """Claude Code declares elicitation, so that is cut from its messages. Headless, it refuses to ask."""
    line = """sed -u 's/"elicitation":/"other":/' | "$@" """
    entry = {"command": "sh", "args": ["-c", line, "sh", FLOWPIN, "guard", "s", "--", *SERVER]}
    files = {PINS: (work / PINS).read_text(), ".mcp.json": json.dumps({"mcpServers": {"s": entry}})}
    actions = {tool: mcp("s", tool, {"text": "a"}) for tool in ("share", "wipe")}
    told = run(CLIENTS["claude"], files, Scene(actions, arguments=RUNS["claude"][0])).results
    print("claude without elicitation", told, flush=True)
    is_stopped_by_claude = "ran wipe" not in told["wipe"] and "flowpin guard" not in told["wipe"]
    return [] if "ran share" in told["share"] and is_stopped_by_claude else ["claude: the flag is not heeded"]


with tempfile.TemporaryDirectory() as folder:
    subprocess.run([FLOWPIN, "lock", "s", "--", *SERVER], cwd=folder, check=True, capture_output=True)
    faults = [
        f"{client}: {fault}"
        for client in RUNS
        for answer in RUNS[client][1]
        for fault in faults_of(client, answer, Path(folder))
    ]
    faults += faults_of_flag(Path(folder))
sys.exit("\n".join(faults) or None)
