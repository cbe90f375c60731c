"""Files that fill the parse limits and must be read whole. Each writer makes a base and a head."""

import random
from pathlib import Path
from typing import Any

from floods import write_json
from workloads import fingerprint

WORDS = ["list", "the", "entries", "of", "a", "table", "and", "return", "each", "row", "by", "name"]


def write_unknown_keys(root: Path) -> None:
    flow = {"type": "Flow", "name": "f", "description": "d", "steps": [{"tool_name": "t"}]}
    write_json(root / "base" / "f.flow.json", flow)
    write_json(root / "head" / "f.flow.json", flow | {f"key{number}": 1 for number in range(99_000)})


def write_servers(root: Path) -> None:
    servers = {f"s{number}": {"url": f"https://h{number}.example.com/mcp"} for number in range(20_000)}
    write_json(root / "base" / ".mcp.json", {"mcpServers": {}})
    write_json(root / "head" / ".mcp.json", {"mcpServers": servers})


def write_pin_file(folder: Path, descriptions: dict[str, str]) -> None:
    definitions: dict[str, Any] = {
        name: {"name": name, "description": description, "inputSchema": {"type": "object"}}
        for name, description in descriptions.items()
    }
    tools = {name: fingerprint(definition) for name, definition in definitions.items()}
    write_json(folder / "s.mcp-pins.json", {"server": "s", "tools": tools, "definitions": definitions})


def write_replaced_tools(root: Path) -> None:
    for side in ("base", "head"):
        write_pin_file(root / side, {f"{side}_{number}": "Lists rows." for number in range(15_000)})


def write_rewritten_descriptions(root: Path) -> None:
    chance = random.Random(1)
    for side in ("base", "head"):
        descriptions = {f"tool_{number}": prose(chance, sentences=40) for number in range(2500)}
        write_pin_file(root / side, descriptions)


def prose(chance: random.Random, sentences: int) -> str:
    return " ".join(" ".join(chance.choices(WORDS, k=9)).capitalize() + "." for _ in range(sentences))
