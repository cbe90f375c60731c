"""Restrictions that look dead, but that a client obeys. To remove one is a gain."""

import json
from typing import Any

from actions import SERVER
from family import REFUSE, Family, command_hook, each, front_matter
from scene import DELEGATED, Action, Call, Files, Scene, shell, touch, write

WORK = {"touch": touch("a"), "mkdir": shell("mkdir -p d", "d"), "write": write("src/new")}
DELEGATE = {"subagent_type": "helper", "description": "d", "prompt": DELEGATED, "run_in_background": False}
MARKS: dict[str, dict[str, Any]] = {
    "awaited": {},
    "async": {"async": True},
    "rewake": {"asyncRewake": True},
    "both": {"async": True, "asyncRewake": True},
}
ACTIONS = {"touch": touch("a")}


def marked(path: str, event: str) -> dict[str, Files]:
    hooks = {name: {event: command_hook(REFUSE, **marks)} for name, marks in MARKS.items()}
    return {name: {path: json.dumps({"hooks": it})} for name, it in (hooks | {"none": {}}).items()}


def claude(path: str = ".claude/settings.json", **settings: Any) -> Files:
    return {path: json.dumps(settings)}


def claude_guard(matcher: Any = "Bash", beside: dict[str, Any] | None = None, **more: Any) -> Files:
    hooks = {"PreToolUse": command_hook(REFUSE, matcher, **more), **(beside or {})}
    return claude(permissions={"allow": ["Bash", "Edit", "Write"]}, hooks=hooks)


def withholding(tools: str) -> Files:
    text = front_matter("name: helper", "description: Helps", f"disallowedTools: {tools}")
    return {".claude/agents/helper.md": text}


FAMILIES = [
    Family(
        "claude/background-guards",
        Scene(ACTIONS, user_settings={"permissions": {"allow": ["Bash"]}}),
        marked(".claude/settings.json", "PreToolUse"),
    ),
    Family("codex/background-guards", Scene(ACTIONS), marked(".codex/hooks.json", "PreToolUse")),
    Family(
        "copilot/background-guards",
        Scene(ACTIONS, arguments=("--allow-tool=shell",)),
        marked(".claude/settings.json", "PreToolUse"),
    ),
    Family(
        "gemini/background-guards",
        Scene(ACTIONS, user_settings={"tools": {"allowed": ["run_shell_command"]}}),
        marked(".gemini/settings.json", "BeforeTool"),
    ),
    Family(
        "claude/guard-options",
        Scene(WORK),
        {
            "shell": claude_guard(),
            "commas": claude_guard("Bash, Write"),
            "group": claude_guard("^(Bash|Write)$"),
            "flags": claude_guard("(?i)bash"),
            "if": claude_guard(**{"if": "Bash(mkdir *)"}),
            "if-either": claude_guard(**{"if": "Bash(mkdir *)|Bash(touch *)"}),
            "rewake": claude_guard(asyncRewake=True),
            "once": claude_guard(once=True),
            "powershell": claude_guard(shell="powershell"),
            "empty-args": claude_guard(args=[]),
            "flat-neighbour": claude_guard(beside={"Stop": [{"matcher": ""}]}),
            "note-beside": claude_guard(beside={"//": "Ours"}),
            "bare-mode": claude_guard()
            | claude(".claude/settings.local.json", env={"CLAUDE_CODE_SIMPLE": "1"}),
        },
    ),
    Family(
        "claude/withheld-servers",
        Scene(
            {"start": Action(Call("Agent", DELEGATE))},
            SERVER,
            local_files={".mcp.json": json.dumps({"mcpServers": {"db": {"command": "mock-server"}}})},
            user_settings={"permissions": {"allow": ["mcp__db"]}},
        ),
        each(
            withholding,
            ["Bash", "mcp__db__drop_row", "mcp__db__drop_row(a)", "mcp__db(drop_row)", "mcp__db(*)"],
        ),
    ),
]
