"""Locks real servers with and without recording their packages.

Usage: packages.py FLOWPIN WORK upgrades [NAME...]   prints the summary of each upgrade
       packages.py FLOWPIN WORK times [NAME...]      prints what recording adds, with warm caches

It needs npm, uv and Node.js 22 on PATH, and their registries. Servers are installed under WORK
with no install script, and then started with no network.
"""

import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

OFFLINE = Path(__file__).resolve().parent.parent / "tests/servers/offline"
ROUNDS = 3
# The runner, the package, two releases and the server's arguments.
UPGRADES: dict[str, tuple[str, str, str, str, list[str]]] = {
    "files": ("npx", "@modelcontextprotocol/server-filesystem", "2026.1.14", "2026.8.31", ["."]),
    "memory": ("npx", "@modelcontextprotocol/server-memory", "2025.9.25", "2026.8.31", []),
    "everything": ("npx", "@modelcontextprotocol/server-everything", "2026.1.26", "2026.8.31", []),
    "playwright": ("npx", "@playwright/mcp", "0.0.81", "0.0.88", []),
    "context7": ("npx", "@upstash/context7-mcp", "4.0.5", "4.7.1", []),
    "devtools": ("npx", "chrome-devtools-mcp", "1.10.1", "1.17.0", ["--no-usage-statistics"]),
    "notion": ("npx", "@notionhq/notion-mcp-server", "2.1.0", "2.5.2", []),
    "git": ("uvx", "mcp-server-git", "2026.10.10", "2026.10.19", []),
    "fetch": ("uvx", "mcp-server-fetch", "2026.10.10", "2026.10.24", []),
    "aws": ("uvx", "awslabs.aws-documentation-mcp-server", "1.2.0", "1.2.3", []),
}


def write_program(path: Path, command: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)


class Bench:
    def __init__(self, flowpin: str, work: Path) -> None:
        self.flowpin, self.work = flowpin, work
        for runner in ("npx", "uvx"):
            write_program(work / "runners" / runner, f'exec {OFFLINE} {shutil.which(runner)} --offline "$@"')
        for manager in ("npm", "uv"):
            write_program(work / "no-managers" / manager, "exit 1")
        self.environment = os.environ | {
            "HOME": str(work / "home"),
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
            "UV_PYTHON_DOWNLOADS": "never",
        }

    def run(self, folder: Path, words: list[str], first_on_path: str = "") -> str:
        path = f"{self.work / first_on_path}:{self.environment['PATH']}"
        environment = self.environment | {"PATH": path}
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        if done.returncode > 1 or not first_on_path and "could not be recorded" in done.stderr:
            sys.exit(done.stdout + done.stderr)
        return done.stdout

    def configure(self, folder: Path, releases: dict[str, str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        servers = {}
        for name, release in releases.items():
            runner, package, _, _, arguments = UPGRADES[name]
            spec = f"{package}@{release}"
            if runner == "npx":
                self.run(
                    folder, ["npm", "exec", "--yes", "--ignore-scripts", "--package", spec, "--", "true"]
                )
            else:
                self.run(folder, ["uvx", "--no-build", "--from", spec, "python", "-c", ""])
            servers[name] = {"command": str(self.work / "runners" / runner), "args": [spec, *arguments]}
        (folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}, indent=2))

    def lock(self, folder: Path, names: list[str], first_on_path: str = "") -> tuple[float, float]:
        """Returns the time that passed, and the processor time."""
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        self.run(folder, [self.flowpin, "lock", *names, "--allow-stdio", "--timeout", "120"], first_on_path)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (
            time.perf_counter() - started,
            after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
        )

    def upgrade(self, name: str) -> None:
        folder = self.work / "upgrades" / name
        shutil.rmtree(folder, ignore_errors=True)
        _, _, old, new, _ = UPGRADES[name]
        self.configure(folder, {name: old})
        self.lock(folder, [name])
        author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for words in (["init"], ["add", "."], [*author, "commit", "--message", "Lock"]):
            self.run(folder, ["git", *words])
        self.configure(folder, {name: new})
        self.lock(folder, [name])
        page = self.run(folder, [self.flowpin, "check", "--base", "HEAD", "--format", "markdown"])
        digest = page.split("<details><summary>Every ")[0]
        print(re.sub(r"(?s)</summary>.*?</details>\n+", "</summary></details>\n", digest), flush=True)

    def times(self, names: list[str]) -> None:
        folder = self.work / "times"
        self.configure(folder, {name: UPGRADES[name][3] for name in names})
        self.lock(folder, names)
        print("| Servers | Recording adds | In processor time |\n| --- | ---: | ---: |")
        for chosen in [*([name] for name in names), names]:
            rounds = [
                (self.lock(folder, chosen), self.lock(folder, chosen, "no-managers")) for _ in range(ROUNDS)
            ]
            passed, busy = (statistics.median(on[part] - off[part] for on, off in rounds) for part in (0, 1))
            print(f"| {', '.join(chosen)} | {passed:.1f} s | {busy:.1f} s |", flush=True)


def main(flowpin: str, work: str, mode: str, *names: str) -> None:
    bench = Bench(str(Path(flowpin).resolve()), Path(work).resolve())
    if mode == "times":
        bench.times(list(names or UPGRADES))
        return
    for name in names or UPGRADES:
        bench.upgrade(name)


if __name__ == "__main__":
    main(*sys.argv[1:])
