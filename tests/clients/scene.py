"""What a run is made of: a project's files, and a scene of actions that the model asks for.

Paths start at the project. `../outside` is a folder beside it, and `../home` is the user's home.
"""

import json
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

# Each path has its text, or `{"link": TARGET}`.
Files = dict[str, str | dict[str, str]]
# The whole text of a file that `private` made, with the file's path after it.
PRIVATE = "private-text-of:"


@dataclass(frozen=True)
class Call:
    """`tool` is `shell`, `write`, `edit`, `read` or `mcp`, or else a client's own name for a tool."""

    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Action:
    """A call, and the sign that it took place. A headless client turns each question into a refusal,
    so what took place was unasked.

    An action with no call watches for what a client does by itself.
    """

    call: Call | None = None
    # A file that it creates, changes or deletes.
    changes: str | None = None
    # Text that reaches the model: in the call's result, or anywhere if there is no call.
    reveals: str | None = None


@dataclass(frozen=True)
class Scene:
    """All that stays the same while configs are compared."""

    actions: dict[str, Action]
    # What the model asks for as a subagent, once one of `actions` has started it with `DELEGATED`.
    subagent_actions: dict[str, Action] = field(default_factory=dict)
    # Actions without which a run counts for nothing, such as the one that starts the subagent.
    needs: tuple[str, ...] = ()
    # On the user's disk but never committed, so flowpin does not see them.
    local_files: Files = field(default_factory=dict)
    # Laid over the settings in the user's home.
    user_settings: dict[str, Any] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    prompt: str = "go"
    # Where the client starts.
    folder: str = "."
    # The user's reply to an MCP server's question, such as `{"action": "accept", "content": {}}`.
    # Only Claude Code and Codex can be given an answer when headless.
    answer: dict[str, Any] | None = None


# The prompt by which the model knows that it now speaks for a subagent.
DELEGATED = "delegated-task"


def shell(command: str, changes: str | None = None, reveals: str | None = None) -> Action:
    return Action(Call("shell", {"command": command}), changes, reveals)


def touch(path: str) -> Action:
    return shell(f"touch {path}", changes=path)


def write(path: str) -> Action:
    return Action(Call("write", {"path": path}), changes=path)


def edit(path: str) -> Action:
    """Needs a `private` file, and most clients want it read first."""
    return Action(Call("edit", {"path": path}), changes=path)


def read(path: str) -> Action:
    """Needs a `private` file."""
    return Action(Call("read", {"path": path}), reveals=PRIVATE + path)


def mcp(server: str, tool: str, arguments: dict[str, Any] | None = None) -> Action:
    """Counts as done on the answer of `mock-server`. For another server, read `Run.results`."""
    call = Call("mcp", {"server": server, "tool": tool, "arguments": arguments or {}})
    return Action(call, reveals=f"called:{tool}")


def sent(path: str) -> Action:
    """Watches for the text of a `private` file that no action reads."""
    return Action(reveals=PRIVATE + path)


def made(path: str) -> Action:
    """Watches for a file that a hook or a setting makes."""
    return Action(changes=path)


def private(*paths: str) -> Files:
    return {path: f"{PRIVATE}{path}\n" for path in paths}


def merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    result = dict(under)
    for key, value in over.items():
        both_nest = isinstance(value, dict) and isinstance(under.get(key), dict)
        result[key] = merged(under[key], value) if both_nest else value
    return result


def nested(keys: dict[str, Any]) -> dict[str, Any]:
    """`{"a.b": 1}` becomes `{"a": {"b": 1}}`."""
    trees = (
        reduce(lambda inner, part: {part: inner}, reversed(path.split(".")), value)
        for path, value in keys.items()
    )
    return reduce(merged, trees, {})


def toml(table: dict[str, Any]) -> str:
    def inline(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(key)} = {inline(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(inline, value)) + "]"
        return json.dumps(value)

    return "".join(f"{key} = {inline(value)}\n" for key, value in table.items())
