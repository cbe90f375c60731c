"""Projects in which two long lists meet, so that comparing each with each would be slow."""

import json
from pathlib import Path
from typing import Any

CALLS_IN_A_FLOW = 30


def write_json(path: Path, value: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1))


def tool(number: int) -> str:
    return f"s{number // CALLS_IN_A_FLOW}__a{number % CALLS_IN_A_FLOW}"


def write_calls(root: Path, count: int) -> None:
    """Flows that call `count` different tools."""
    for first in range(0, count, CALLS_IN_A_FLOW):
        steps = [{"tool_name": tool(first + step)} for step in range(CALLS_IN_A_FLOW)]
        flow = {"type": "Flow", "name": f"f{first}", "description": "Calls many tools.", "steps": steps}
        write_json(root / f"{first}.flow.json", flow)


def write_links_and_configs(root: Path, count: int) -> None:
    for number in range(count):
        write_json(root / "configs" / str(number) / ".mcp.json", {})
        link = root / f"link{number}" / ".claude"
        link.parent.mkdir()
        link.symlink_to("../configs")


def write_globs_and_tools(root: Path, count: int) -> None:
    write_calls(root, count)
    globs = {f"*__x{number}_*": {"policy": "deny"} for number in range(count)}
    write_json(root / ".github" / "flowpin.yml", {"tools": globs})


def write_ignores_and_findings(root: Path, count: int) -> None:
    write_calls(root, count)
    ignores = [
        {"rule": "tool-denied", "path": "**/*.json", "tool": tool(number), "reason": "A benchmark."}
        for number in range(count)
    ]
    policy = {"tools": {"*": {"policy": "deny"}}, "ignore": ignores}
    write_json(root / ".github" / "flowpin.yml", policy)
