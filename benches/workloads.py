"""Generated projects for the benchmarks. Every file is sound, so nothing ends a scan early."""

import hashlib
import json
import subprocess
from pathlib import Path
from typing import Any

import yaml

STEPS = 12


def tool_name(server: int, index: int) -> str:
    return f"find_s{server}_k{index}"


def flow(number: int, steps: int = STEPS) -> dict[str, Any]:
    def step(index: int) -> dict[str, Any]:
        made: dict[str, Any] = {
            "tool_name": f"server{number % 50}__{tool_name(number % 50, index % 100)}",
            "input_mapping": {"text": f"value_{index}", "limit": index % 50 + 1},
            "output_mapping": {f"value_{index + 1}": "content"},
            "on_error": "skip" if index % 4 == 3 else "fail",
        }
        if index % 3 == 0:
            made["retry"] = {"max_retries": 2, "backoff_seconds": 0.5}
        return made

    return {
        "type": "Flow",
        "name": f"flow_{number}",
        "version": "1.0.0",
        "description": f"Generated flow number {number}, which passes a value along its steps.",
        "steps": [step(index) for index in range(steps)],
    }


def write_flows(root: Path, count: int, steps: int = STEPS) -> None:
    """Two in three are YAML, as ChainWeaver itself would write them."""
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    for number in range(count):
        folder = root / "flows" / str(number // 500)
        folder.mkdir(parents=True, exist_ok=True)
        if number % 3 == 2:
            (folder / f"{number}.flow.json").write_text(json.dumps(flow(number, steps), indent=2))
        else:
            (folder / f"{number}.flow.yaml").write_text(yaml.dump(flow(number, steps), Dumper=dumper))


def write_pins(root: Path, servers: int, tools_each: int) -> None:
    (root / ".chainweaver").mkdir(parents=True, exist_ok=True)
    for server in range(servers):
        definitions = {tool_name(server, index): tool(server, index) for index in range(tools_each)}
        pins = {
            "format_version": 1,
            "server": f"server{server}",
            "tools": {name: fingerprint(definition) for name, definition in definitions.items()},
            "definitions": definitions,
        }
        (root / ".chainweaver" / f"server{server}.mcp-pins.json").write_text(json.dumps(pins, indent=2))


def tool(server: int, index: int) -> dict[str, Any]:
    return {
        "name": tool_name(server, index),
        "description": f"Looks up entries of kind {index} in collection {server} and returns them as text. "
        "Results come in order of relevance, and the limit keeps the answer short.",
        "annotations": {"readOnlyHint": True, "openWorldHint": False},
        "inputSchema": {
            "type": "object",
            "properties": {
                "text": {"type": "string", "description": f"What to look for among kind {index}."},
                "limit": {"type": "integer", "minimum": 1, "description": "How many entries to return."},
                "order": {"enum": ["newest", "oldest"], "description": "How to break ties."},
            },
            "required": ["text"],
        },
    }


def fingerprint(definition: dict[str, Any]) -> str:
    schemas = {"input": definition["inputSchema"], "output": None}
    return hashlib.sha256(json.dumps(schemas, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[
        :16
    ]


def write_large_repository(root: Path, flows: int, other_files: int) -> None:
    """A repository whose last commit edits one flow."""

    def git(*args: str) -> None:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
        subprocess.run(["git", *identity, *args], cwd=root, check=True, stdout=subprocess.DEVNULL)

    write_flows(root, flows)
    for number in range(other_files):
        folder = root / "src" / f"package{number // 2000}" / f"module{number // 50}"
        if number % 50 == 0:
            folder.mkdir(parents=True)
        (folder / f"file{number}.{('py', 'ts', 'json', 'md')[number % 4]}").write_text(f"{number % 1000}\n")
    (root / ".gitignore").write_text("*.pyc\n__pycache__/\nnode_modules/\n/dist\n.env\n")
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "base")
    edited = root / "flows" / "0" / "0.flow.yaml"
    edited.write_text(edited.read_text().replace("Generated", "Edited"))
    git("commit", "-qam", "change")
    git("repack", "-adq")


def write_agent_files(root: Path, skills: int, rules: int) -> None:
    """A base and a head. The head rewords every skill, and drops one rule in ten that allows."""
    forms = [
        "Bash(tool{0} run:*)",
        "Edit(src/part{0}/**)",
        "WebFetch(domain:h{0}.example.com)",
        "mcp__s{0}__get",
    ]
    written = [forms[number % len(forms)].format(number) for number in range(rules)]
    denied, allowed = written[: rules // 5], written[rules // 5 :]
    kept = [rule for index, rule in enumerate(allowed) if index % 10]
    for side, allow, verb in [("base", allowed, "Check"), ("head", kept, "Review")]:
        for number in range(skills):
            folder = root / side / ".claude" / "skills" / f"skill-{number}"
            folder.mkdir(parents=True)
            # One description in four has an unquoted colon, which is not YAML.
            when = "Use when:" if number % 4 == 0 else "Use when"
            (folder / "SKILL.md").write_text(
                f"---\nname: skill-{number}\ndescription: {when} part {number} changes\n"
                f"allowed-tools: Grep, Bash(check{number} --all:*)\n---\n\n# Part {number}\n\n"
                + f"{verb} the part, and say what you found in a short list with one line for each.\n"
                * 25
            )
        settings = {"permissions": {"allow": allow, "deny": denied}}
        (root / side / ".claude" / "settings.json").write_text(json.dumps(settings, indent=2))
