"""A long history for `flowpin log`, and a comparison of it with judging every commit.

Usage: history.py BINARY REPOSITORY...
"""

import json
import random
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

FILES = 5000
SKILLS = 20
COMMITS_PER_AGENT_EDIT = 20


def source_file(number: int) -> str:
    return f"src/package{number % 20}/module{number % 200}/file{number}.{('py', 'ts', 'md')[number % 3]}"


def agent_files(version: int) -> dict[str, str]:
    """Each of them differs from one version to the next."""
    hook = {"type": "command", "command": "sh tools/tidy.sh"}
    settings = {
        "permissions": {"allow": [f"Bash(tool{number} run:*)" for number in [*range(30), 30 + version]]},
        "hooks": {"Stop": [{"hooks": [hook]}]},
    }
    server = {"command": "npx", "args": [f"@example/db@1.0.{version}"]}
    step = {"uses": "anthropics/claude-code-action@v1", "with": {"claude_args": f"--max-turns {version + 1}"}}
    workflow = {"on": "push", "jobs": {"agent": {"runs-on": "ubuntu-latest", "steps": [step]}}}
    return {
        ".claude/settings.json": json.dumps(settings, indent=2),
        ".mcp.json": json.dumps({"mcpServers": {"db": server}}, indent=2),
        ".github/workflows/agent.yml": json.dumps(workflow, indent=2),
        "tools/tidy.sh": f"echo {version}\n",
        "AGENTS.md": "Run the tests before you commit.\n" * 50 + f"This is edition {version}.\n",
    }


def write_history(root: Path, count: int) -> None:
    """A mirror. One commit in twenty edits an agent's file, and one in four adds or deletes a file."""
    chance = random.Random(0)
    first = {source_file(number): "0\n" for number in range(FILES)} | agent_files(0)
    for number in range(SKILLS):
        first[f".claude/skills/skill-{number}/SKILL.md"] = (
            f"---\nname: skill-{number}\ndescription: Use when part {number} changes\n---\n\n"
            + "Check the part, and say what you found.\n" * 25
        )
    stream = []
    for version in range(count):
        edits = {source_file(chance.randrange(FILES)): f"{version}\n" for _ in range(3)} if version else first
        stream.append(
            f"commit refs/heads/main\ncommitter bench <bench@example.com> {version} +0000\ndata 0\n"
        )
        if version % 8 == 1:
            edits[source_file(FILES + version)] = "0\n"
        if version % 8 == 5:
            stream.append(f"D {source_file(FILES + version - 4)}\n")
        if version % COMMITS_PER_AGENT_EDIT == 0:
            edits.update([chance.choice(list(agent_files(version).items()))])
        stream += [f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in edits.items()]
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", root], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(stream), text=True, check=True)
    subprocess.run(["git", "repack", "-adfq"], cwd=root, check=True)


def log(flowpin: str, repository: str, *flags: str) -> tuple[dict[str, Any], float]:
    """The report, and the seconds of CPU that it took. With no variables, GitHub is not asked."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    command = [flowpin, "log", repository, "--format=json", *flags]
    run = subprocess.run(command, env={"HOME": "/"}, check=False, capture_output=True)
    if not run.stdout:
        sys.exit(run.stderr.decode())
    return json.loads(run.stdout), spent() - before


def main() -> None:
    flowpin, *repositories = sys.argv[1:]
    print("| Repository | Commits | Judged | Listed | CPU | CPU to judge all |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for repository in repositories:
        usual, time = log(flowpin, repository)
        every, full_time = log(flowpin, repository, "--every-commit")
        if usual["commits"] != every["commits"]:
            sys.exit(f"the log of {repository} differs when every commit is judged")
        counts = (usual["commits_read"], usual["commits_judged"], len(usual["commits"]))
        cells = [Path(repository).name, *(f"{it:,}" for it in counts), f"{time:.1f} s", f"{full_time:.1f} s"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
