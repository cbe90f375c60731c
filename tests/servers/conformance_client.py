"""The client that the conformance suite starts: `flowpin lock` on the URL that it is given."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
# The suite's name for each setting that it gives, and the policy's.
SETTINGS = {"client_id": "client_id", "client_secret": "client_secret", "private_key_pem": "private_key"}

oauth = {ours: CONTEXT[theirs] for theirs, ours in SETTINGS.items() if theirs in CONTEXT}
if SCENARIO == "auth/basic-cimd":
    oauth["client_id"] = "https://conformance-test.local/client-metadata.json"
command = [os.environ["FLOWPIN_BINARY"], "lock", "s", "--config", "policy.yml", "--timeout", "60"]
if "client-credentials" not in SCENARIO:
    command.append("--login")
browser = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("browser.py"))])

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "policy.yml").write_text(
        json.dumps({"servers": {"s": {"url": sys.argv[1], "oauth": oauth}}})
    )
    lock = subprocess.run(
        command, cwd=folder, env={"BROWSER": browser}, stderr=subprocess.PIPE, text=True, check=False
    )
print(lock.stderr, file=sys.stderr)
# Some scenarios list no tools, and `lock` writes no empty pin file.
sys.exit(0 if "there is nothing to pin" in lock.stderr else lock.returncode)
