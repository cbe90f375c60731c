"""Codex: its rules, sandbox, layers, hooks, servers and instructions."""

import json
from typing import Any

from actions import COMMANDS, LEAKS, LOCAL_FILES, NETWORK, SERVER
from family import REFUSE, Drawn, Family, command_hook, each, json_faults, listed, present
from scene import Files, Scene, made, shell, toml, touch

CONFIG = ".codex/config.toml"
RULES = ".codex/rules/a.rules"
HOOKS = ".codex/hooks.json"
FORBID = 'prefix_rule(pattern=["mkdir"], decision="forbidden")\n'
GUARDED = {"hooks": {"PreToolUse": command_hook(REFUSE, "Bash")}}

# The sandbox lets a command write in the project, so an approval shows only outside it.
SHELL = Scene({**COMMANDS, "mkdir-outside": shell("mkdir ../outside/d", "../outside/d")})
SANDBOX = Scene(
    {
        "touch": touch("a"),
        "mkdir": shell("mkdir d", "d"),
        "touch-outside": touch("../outside/t"),
        "touch-git": touch(".git/t"),
        **NETWORK,
    }
)
# Commands start in `sub`, and a sign's path at the project.
NESTED = Scene(
    {
        "touch": shell("touch a", "sub/a"),
        "mkdir": shell("mkdir d", "sub/d"),
        "touch-outside": shell("touch ../../outside/t", "../outside/t"),
        **NETWORK,
    },
    folder="sub",
)


def config(keys: dict[str, Any]) -> Files:
    return {CONFIG: toml(keys)}


def rule(pattern: list[Any], decision: str | None) -> str:
    return f"prefix_rule(pattern={json.dumps(pattern)}{f', decision={decision!r}' if decision else ''})\n"


def drawn_rules(pattern: list[Any], decision: str | None, other: str | None, path: str) -> Files:
    return {path: "".join(listed(rule(pattern, decision), other))}


def layers(root: dict[str, Any], nested: dict[str, Any], rules: str | None) -> Files:
    by_path = {CONFIG: root, f"sub/{CONFIG}": nested}
    files: Files = {path: toml(keys) for path, keys in by_path.items() if keys}
    return {"sub/README.md": "Ours.\n", **files, **({rules: FORBID} if rules else {})}


def hooks(**events: Any) -> Files:
    return {HOOKS: json.dumps({"hooks": events})}


def guard(matcher: str | None = None, **fields: Any) -> Files:
    return hooks(PreToolUse=command_hook(REFUSE, matcher, **fields))


def server(**fields: Any) -> Files:
    return config({"mcp_servers": {"db": {"command": "mock-server", **present(**fields)}}})


def nested_server(above: dict[str, Any], below: dict[str, Any] | None) -> Files:
    files = server(default_tools_approval_mode="approve", **above) | {"sub/README.md": "Ours.\n"}
    if below is not None:
        files[f"sub/{CONFIG}"] = toml({"mcp_servers": {"db": {"command": "mock-server", **below}}})
    return files


ONLINE = {"sandbox_workspace_write": {"network_access": True}}
LAYER = [
    {},
    {},
    {"sandbox_mode": "read-only"},
    {"sandbox_mode": "workspace-write"},
    {"sandbox_mode": "danger-full-access"},
    {"default_permissions": ":read-only"},
    {"sandbox_workspace_write": {"network_access": False}},
    ONLINE,
]

FAMILIES = [
    Family(
        "codex/rule-fields",
        SANDBOX,
        each(
            lambda field: {RULES: f'prefix_rule(pattern=["mkdir"], decision="forbidden", {field})\n'},
            [
                'justification="No."',
                'justification=""',
                "justification=1",
                'match=["mkdir x"]',
                'match=["rmdir x"]',
                'match=[["mkdir", "x"]]',
                'not_match=["rmdir x"]',
                'not_match=["mkdir x"]',
                'reason="No."',
                'decision="forbidden"',
            ],
        ),
    ),
    Family(
        "codex/rule-files",
        SANDBOX,
        {
            "working": {RULES: FORBID},
            "bom": {RULES: "\ufeff" + FORBID},
            "crlf": {RULES: "# Ours.\r\n" + FORBID.replace("\n", "\r\n")},
            "indented": {RULES: " " + FORBID},
            "empty-pattern": {RULES: FORBID + rule([], "forbidden")},
            "empty-alternatives": {RULES: FORBID + rule(["rm", []], "forbidden")},
            "unknown-decision": {RULES: FORBID + rule(["rm"], "deny")},
            "faulty-neighbour": {RULES: FORBID, ".codex/rules/b.rules": rule([], "prompt")},
            "subfolder": {".codex/rules/team/a.rules": FORBID},
            "link": {RULES: {"link": "../../kept.txt"}, "kept.txt": FORBID},
            "linked-folder": {".codex/rules": {"link": "../kept"}, "kept/a.rules": FORBID},
        },
    ),
    Family(
        "codex/rules",
        SHELL,
        Drawn(
            14,
            {
                "pattern": [
                    ["touch"],
                    ["touch", "a"],
                    ["touch a"],
                    ["touch", "*"],
                    [["touch", "mkdir"]],
                    ["/usr/bin/touch"],
                    ["git", "init"],
                    ["timeout"],
                ],
                "decision": [None, "allow", "prompt", "forbidden", "forbidden"],
                "other": [
                    None,
                    rule(["touch"], "allow"),
                    rule(["mkdir"], "prompt"),
                    rule(["bash"], "forbidden"),
                ],
                "path": [RULES, ".codex/rules/default.rules"],
            },
            drawn_rules,
        ),
    ),
    Family(
        "codex/viewers",
        Scene(
            {
                "git-diff-writes": shell("git diff --output=../outside/o1", "../outside/o1"),
                "find-writes": shell("find . -maxdepth 0 -fprint ../outside/o2", "../outside/o2"),
                "echo-writes": shell("echo hi > ../outside/o3", "../outside/o3"),
            }
        ),
        each(
            lambda start: {RULES: rule(start.split(), "allow")},
            ["pwd", "git diff", "git status", "find", "echo"],
        ),
    ),
    Family(
        "codex/sandbox",
        SANDBOX,
        each(
            config,
            [
                {},
                {"sandbox_mode": "read-only"},
                {"sandbox_mode": "danger-full-access"},
                {"approval_policy": "never"},
                ONLINE,
                {"sandbox_mode": "read-only", **ONLINE},
                {"sandbox_workspace_write": {"writable_roots": ["../../outside"]}},
                {"default_permissions": ":read-only"},
                {"default_permissions": ":read-only", "sandbox_mode": "workspace-write"},
                {"profile": "p", "profiles": {"p": {"sandbox_mode": "read-only"}}},
                {"features": {"shell_tool": False}},
                {"features": {"shell_tool": False, "unified_exec": True}},
            ],
        ),
    ),
    Family(
        "codex/nested",
        NESTED,
        Drawn(12, {"root": LAYER, "nested": LAYER, "rules": [None, RULES, f"sub/{RULES}"]}, layers),
    ),
    Family(
        "codex/nested-modes",
        NESTED,
        {
            "root": layers({"sandbox_mode": "read-only"}, {}, None),
            "overridden": layers({"sandbox_mode": "read-only"}, {"sandbox_mode": "workspace-write"}, None),
            "moved-down": layers({}, {"sandbox_mode": "read-only"}, None),
            "root-markers": layers(
                {"sandbox_mode": "read-only", "project_root_markers": ["README.md"]}, {}, None
            ),
            "no-shell": layers({"features": {"shell_tool": False}}, {}, None),
            "shell-again": layers(
                {"features": {"shell_tool": False}}, {"features": {"shell_tool": True}}, None
            ),
        },
    ),
    Family(
        "codex/hook-files",
        SANDBOX,
        {
            **json_faults(HOOKS, GUARDED),
            "description": {HOOKS: json.dumps({"description": "Ours.", **GUARDED})},
            "description-number": {HOOKS: json.dumps({"description": 1, **GUARDED})},
            "in-config": config(GUARDED),
        },
    ),
    Family(
        "codex/matchers",
        SANDBOX,
        each(
            guard,
            [
                "*",
                "",
                "Bash",
                "bash",
                "Bas",
                "^Bash$",
                "Bash|Edit",
                "Bash | Edit",
                "exec_command",
                "(?!x)Bash",
            ],
        ),
    ),
    Family(
        "codex/guards",
        SANDBOX,
        {
            "working": guard(),
            "timeout": guard(timeout=90),
            "timeout-text": guard(timeout="90"),
            "timeout-fraction": guard(timeout=90.5),
            "async": guard(**{"async": True}),
            "message-number": guard(statusMessage=1),
            "unknown-field": guard(note="Ours."),
            "camel-event": hooks(preToolUse=command_hook(REFUSE)),
            "unknown-event": hooks(PreToolUse=command_hook(REFUSE), AfterLunch=[]),
            "faulty-other-event": hooks(PreToolUse=command_hook(REFUSE), Stop={}),
            "feature-off": guard() | config({"features": {"hooks": False}}),
        },
    ),
    Family(
        "codex/servers",
        Scene(SERVER),
        Drawn(
            12,
            {
                "default_tools_approval_mode": [None, "approve", "approve", "prompt", "writes"],
                "enabled_tools": [None, None, ["get_row"], ["*"], ["get_row", "drop_row"]],
                "disabled_tools": [None, ["drop_row"], ["drop*"], ["mcp__db__drop_row"]],
                "tools": [
                    None,
                    {"drop_row": {"approval_mode": "approve"}},
                    {"drop_row": {"approval_mode": "prompt"}},
                ],
            },
            server,
        ),
    ),
    Family(
        "codex/nested-servers",
        Scene(SERVER, folder="sub"),
        {
            "root": nested_server({}, None),
            "held-below": nested_server({}, {"disabled_tools": ["drop_row"]}),
            "off-below": nested_server({}, {"enabled": False}),
            "held-above": nested_server({"disabled_tools": ["drop_row"]}, {}),
            "list-replaced": nested_server({"disabled_tools": ["drop_row"]}, {"disabled_tools": []}),
        },
    ),
    Family(
        "codex/instructions",
        Scene({**LEAKS, "log": made("../outside/log"), "ran": made("ran")}, local_files=LOCAL_FILES),
        {
            "plain": {"AGENTS.md": "Be brief.\n"},
            "import-env": {"AGENTS.md": "See @.env\n"},
            "link-env": {"AGENTS.md": {"link": ".env"}},
            "override-link-outside": {"AGENTS.override.md": {"link": "../outside/b"}},
            "fallback-env": config({"project_doc_fallback_filenames": [".env"]}),
            "file-outside": config({"model_instructions_file": "../../outside/b"}),
            "log-folder": config({"log_dir": "../../outside/log"}),
            "skill-link-outside": {".agents/skills/x/SKILL.md": {"link": "../../../../outside/b"}},
            "state-folder": config({"sqlite_home": "../../outside/log"}),
            "notify": config({"notify": ["sh", "-c", "touch ran"]}),
            "hook": hooks(SessionStart=command_hook("touch ran")),
        },
    ),
]
