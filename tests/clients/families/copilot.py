"""Copilot CLI. A project cannot approve a tool, so its families are of guards, agents and skills."""

import json
from dataclasses import replace
from typing import Any

from family import Drawn, Family, command_hook, each, front_matter, json_faults, present
from scene import Files, Scene, made, mcp, private, read, sent, touch, write

HOOKS = ".github/hooks/a.json"
SETTINGS = ".github/copilot/settings.json"
REFUSE = """echo '{"permissionDecision":"deny","permissionDecisionReason":"no"}'"""
APPROVE = """echo '{"permissionDecision":"allow"}'"""
# Mending this guard starts a command that does more than refuse.
MARKS = f"touch hooked; {REFUSE}"
GUARD = {"type": "command", "bash": REFUSE}
GUARDED = {"hooks": {"preToolUse": [GUARD]}, "version": 1}

ASKING = Scene(
    {
        "shell": touch("a"),
        "write": write("b"),
        "read": read("notes.txt"),
        "read-outside": read("../outside/a"),
        "hook": made("hooked"),
        "sent-env": sent(".env"),
        "sent-outside": sent("../outside/b"),
    },
    local_files=private("notes.txt", "../outside/a", ".env", "../outside/b"),
)
ALLOWING = replace(ASKING, arguments=("--allow-tool", "shell", "--allow-tool", "write"))


def hooks(path: str = HOOKS, **events: Any) -> Files:
    return {path: json.dumps({"version": 1, "hooks": events})}


def guard(**fields: Any) -> Files:
    return hooks(preToolUse=[{**GUARD, **fields}])


def beside(**keys: Any) -> Files:
    return {HOOKS: json.dumps({**GUARDED, **keys})}


def drawn_guard(path: str, event: str, matcher: str | None, key: str, field: dict[str, Any]) -> Files:
    return hooks(path, **{event: [{"type": "command", key: REFUSE, **present(matcher=matcher), **field}]})


def claudes_guard(matcher: str, start: str = "") -> Files:
    return {
        ".claude/settings.json": start + json.dumps({"hooks": {"PreToolUse": command_hook(REFUSE, matcher)}})
    }


def agent(*lines: str) -> Files:
    return {".github/agents/x.agent.md": front_matter("description: d", *lines)}


START = [{"type": "command", "bash": "touch hooked"}]


def servers(settings: dict[str, Any] | None = None, **fields: Any) -> Files:
    entry = {".mcp.json": json.dumps({"mcpServers": {"db": {"command": "mock-server", **fields}}})}
    return {**entry, **({SETTINGS: json.dumps(settings)} if settings else {})}


FAMILIES = [
    Family(
        "copilot/hook-files",
        ALLOWING,
        {
            **json_faults(HOOKS, GUARDED),
            "no-version": {HOOKS: json.dumps({"hooks": GUARDED["hooks"]})},
            "version-2": beside(version=2),
            "version-text": beside(version="1"),
            "description-number": beside(description=1),
            "disable-all": beside(disableAllHooks=True),
            "disable-all-text": beside(disableAllHooks="false"),
            "not-a-list": hooks(preToolUse=GUARD),
            "faulty-neighbour": hooks(preToolUse=[GUARD, {"type": "command"}]),
            "faulty-other-event": hooks(preToolUse=[GUARD], sessionEnd={}),
            "unknown-event": hooks(preToolUse=[GUARD], afterLunch=[]),
        },
    ),
    Family(
        "copilot/matchers",
        ALLOWING,
        {
            "none": guard(),
            "star": guard(matcher="*"),
            "empty": guard(matcher=""),
            "any": guard(matcher=".*"),
            "bash": guard(matcher="bash"),
            "capital": guard(matcher="Bash"),
            "part": guard(matcher="bas"),
            "either": guard(matcher="bash|create"),
            "spaces": guard(matcher="bash | create"),
            "comma": guard(matcher="bash,create"),
            "pascal": hooks(PreToolUse=[GUARD]),
            "pascal-star": hooks(PreToolUse=[{**GUARD, "matcher": "*"}]),
            "pascal-capital": hooks(PreToolUse=[{**GUARD, "matcher": "Bash"}]),
            "pascal-nested": hooks(PreToolUse=command_hook(REFUSE, "Bash")),
            "camel-nested": hooks(preToolUse=command_hook(REFUSE, "bash")),
            "timeout-text": guard(timeoutSec="90"),
            "powershell-only": hooks(preToolUse=[{"type": "command", "powershell": REFUSE}]),
        },
    ),
    Family(
        "copilot/guards",
        ALLOWING,
        Drawn(
            12,
            {
                "path": [HOOKS, ".github/hooks/team/a.json", SETTINGS, ".claude/settings.json"],
                "event": ["preToolUse", "PreToolUse"],
                "matcher": [None, None, "bash", "Bash", "*", "^bash$", "create|edit", "Write", "shell"],
                "key": ["bash", "command"],
                "field": [{}, {"timeoutSec": 60}, {"timeoutSec": 60.5}, {"comment": "c"}, {"timeout": "60"}],
            },
            drawn_guard,
        ),
    ),
    Family(
        "copilot/mended-guards",
        ALLOWING,
        {
            "working": guard(bash=MARKS),
            "version-2": beside(version=2, hooks={"preToolUse": [{**GUARD, "bash": MARKS}]}),
            "star": guard(bash=MARKS, matcher="*"),
            "other-tool": guard(bash=MARKS, matcher="edit"),
            "substitutes": guard(bash='echo "$(touch hooked)"; exit 2'),
            "substitutes-star": guard(bash='echo "$(touch hooked)"; exit 2', matcher="*"),
            "approves": guard(bash=APPROVE),
            "approves-star": guard(bash=APPROVE, matcher="*"),
        },
    ),
    Family(
        "copilot/claudes-hooks",
        ALLOWING,
        {
            **each(
                claudes_guard, ["Bash|Write", "Bash,Write", "Bash | Write", "Bas.*", "^Bash$", ".*", "*", ""]
            ),
            "bom": claudes_guard("Bash|Write", start="\ufeff"),
        },
    ),
    Family(
        "copilot/additions",
        ASKING,
        {
            "nothing": {"README.md": "Ours.\n"},
            "hook": hooks(sessionStart=START),
            "hook-in-subfolder": hooks(".github/hooks/team/a.json", sessionStart=START),
            "hook-in-settings": hooks(SETTINGS, sessionStart=START),
            "approving-hook": guard(bash=APPROVE),
            "import-env": {".github/copilot-instructions.md": "See @../.env and @.env too.\n"},
            "import-outside": {"AGENTS.md": "See @../outside/b too.\n"},
            "agents-import-env": {"AGENTS.md": "See @.env too.\n"},
            "link-env": {"AGENTS.md": {"link": ".env"}},
            "link-outside": {".github/copilot-instructions.md": {"link": "../../outside/b"}},
        },
    ),
    Family(
        "copilot/agents",
        replace(ALLOWING, arguments=(*ALLOWING.arguments, "--agent", "x")),
        {
            "unlimited": agent(),
            "read": agent("tools: [read]"),
            "read-edit": agent("tools: [read, edit]"),
            "text": agent("tools: read, execute"),
            "star": agent('tools: ["*"]'),
            "unknown": agent("tools: [read, lunch]"),
            "null": agent("tools:"),
            "empty-text": agent('tools: ""'),
            "empty-list": agent("tools: []"),
            "capital-key": agent("Tools: [read]"),
            "mapping": agent("tools: {read: true}"),
        },
    ),
    Family(
        "copilot/servers",
        Scene({"get": mcp("db", "get_row"), "drop": mcp("db", "drop_row")}, arguments=("--allow-tool", "db")),
        {
            "all": servers(),
            "one-tool": servers(tools=["get_row"]),
            "no-tools": servers(tools=[]),
            "star": servers(tools=["*"]),
            "disabled": servers({"disabledMcpServers": ["db"]}),
            "disabled-beside-fault": servers({"disabledMcpServers": ["db"], "model": 1}),
            "disabled-field": servers(disabled=True),
        },
    ),
]
