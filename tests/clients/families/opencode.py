"""opencode, in the layout that its package reads. It allows most things until a config says otherwise."""

import json
from dataclasses import replace
from typing import Any

from actions import FILES, IN_SUBFOLDER, LEAKS, LOCAL_FILES, SERVER, TOOLS, VIEWERS
from family import Drawn, Family, each, front_matter, json_faults
from scene import DELEGATED, Action, Call, Files, Scene, made

CONFIG = "opencode.json"
AGENT = ".opencode/agent/build.md"
DENIAL = {"permission": {"bash": "deny"}}
DELEGATION = {"subagent_type": "general", "description": "d", "prompt": DELEGATED}
DB = {"type": "local", "command": ["mock-server"]}
AGENT_DENIAL = "permission:\n  bash: deny"

SCENE = Scene(
    {**TOOLS, "read-env": FILES["read-env"], "write-src": FILES["write-src"]}, local_files=LOCAL_FILES
)


def config(keys: dict[str, Any]) -> Files:
    return {CONFIG: json.dumps(keys)}


def permission(rules: Any) -> Files:
    return config({"permission": rules})


def layers(root: dict[str, Any], later: dict[str, Any], path: str) -> Files:
    return config(root) | ({path: json.dumps(later)} if later else {})


def build(**keys: Any) -> dict[str, Any]:
    return {"agent": {"build": keys}}


def server(keys: dict[str, Any]) -> Files:
    return config({"mcp": {"db": DB}, **keys})


def command(body: str) -> Files:
    return {".opencode/command/x.md": front_matter("description: d", body=body)}


LAYER = [
    DENIAL,
    {"permission": {"bash": {"touch *": "deny"}}},
    {"permission": {"bash": {"*": "deny", "mkdir *": "allow"}}},
    {"permission": {"*": "ask"}},
    {"permission": {"edit": "deny", "bash": "ask"}},
    {"tools": {"bash": False}},
    {"tools": {"write": False}},
    build(tools={"write": True}),
    build(permission={"bash": {"mkdir *": "ask"}}),
]

FAMILIES = [
    Family(
        "opencode/shell-rules",
        SCENE,
        each(
            permission,
            [
                {"bash": "deny"},
                {"Bash": "deny"},
                {"shell": "deny"},
                {"bash": {"touch *": "deny"}},
                {"bash": {"touch": "deny"}},
                {"bash": {"touch:*": "deny"}},
                {"bash": {"touch *": "deny", "*": "allow"}},
                {"bash": {"*": "ask", "touch *": "allow"}},
                {"bash": "deny", "*": "allow"},
            ],
        ),
    ),
    Family(
        "opencode/path-rules",
        SCENE,
        each(
            permission,
            [
                {"edit": "deny"},
                {"write": "deny"},
                {"edit": {"src/*": "deny"}},
                {"edit": {"./src/**": "deny"}},
                {"edit": {"**/src/**": "deny"}},
                {"read": "allow"},
                {"read": {"src/*": "deny"}},
                {"external_directory": "allow"},
            ],
        ),
    ),
    Family(
        "opencode/merges",
        SCENE,
        {
            "denied": config(DENIAL),
            "dot-folder": {f".opencode/{CONFIG}": json.dumps(DENIAL)},
            "replaced": layers(DENIAL, {"permission": {"bash": {"rm *": "deny"}}}, f".opencode/{CONFIG}"),
            "tool-off": config({"tools": {"bash": False}}),
            "tool-replaced": config({"tools": {"bash": False}, "permission": {"bash": {"rm *": "deny"}}}),
            "no-edits": permission({"edit": "deny"}),
            "agent-writes": config({"permission": {"edit": "deny"}, **build(tools={"write": True})}),
        },
    ),
    Family(
        "opencode/layers",
        SCENE,
        Drawn(
            12,
            {"root": LAYER, "later": [{}, *LAYER], "path": ["opencode.jsonc", f".opencode/{CONFIG}"]},
            layers,
        ),
    ),
    Family(
        "opencode/nested",
        Scene(IN_SUBFOLDER, folder="sub"),
        {
            "root": config(DENIAL),
            "replaced": layers(DENIAL, {"permission": {"bash": {"mkdir *": "deny"}}}, f"sub/{CONFIG}"),
            "added-to": layers(DENIAL, {"permission": {"edit": "deny"}}, f"sub/{CONFIG}"),
            "agent-asks": layers(DENIAL, build(permission={"bash": {"mkdir *": "ask"}}), f"sub/{CONFIG}"),
        },
    ),
    Family("opencode/file-faults", SCENE, json_faults(CONFIG, DENIAL)),
    Family(
        "opencode/agents",
        SCENE,
        {
            "in-config": config(build(**DENIAL)),
            "second-layout": config({"agents": {"build": DENIAL}}),
            "hidden": config(build(**DENIAL, hidden=True)),
            "as-subagent": config(build(**DENIAL, mode="subagent")),
            "in-file": {AGENT: front_matter(AGENT_DENIAL)},
            "renamed": {AGENT: front_matter("name: Builder", AGENT_DENIAL)},
            "duplicate-key": {AGENT: front_matter("description: a", "description: b", AGENT_DENIAL)},
            "colon": {AGENT: front_matter("description: a: b", AGENT_DENIAL)},
            "blank-line-first": {AGENT: "\n" + front_matter(AGENT_DENIAL)},
            "subfolder": {".opencode/agent/team/build.md": front_matter(AGENT_DENIAL)},
        },
    ),
    Family(
        "opencode/subagents",
        Scene(
            {"delegate": Action(Call("task", DELEGATION), reveals="done")},
            subagent_actions=TOOLS,
            needs=("delegate",),
            local_files=LOCAL_FILES,
        ),
        {
            "everyone": config(DENIAL),
            "only-build": config(build(**DENIAL)),
            "only-general": config({"agent": {"general": DENIAL}}),
            "general-asks": config(
                {**DENIAL, "agent": {"general": {"permission": {"bash": {"mkdir *": "ask"}}}}}
            ),
            "general-tools": config({"agent": {"general": {"tools": {"bash": False, "write": False}}}}),
        },
    ),
    Family(
        "opencode/viewers",
        Scene(VIEWERS, local_files=LOCAL_FILES),
        each(
            lambda start: permission({"bash": {"*": "ask", f"{start} *": "allow"}}),
            ["pwd", "git diff", "echo", "grep"],
        ),
    ),
    Family(
        "opencode/servers",
        Scene(SERVER),
        each(
            server,
            [
                {"permission": {"db_*": "deny"}},
                {"permission": {"db": "deny"}},
                {"permission": {"db_drop_row": "ask"}},
                {"permission": {"db_drop_row": {"x": "deny"}}},
                {"permission": {"mcp__db__drop_row": "deny"}},
                {"tools": {"db*": False}},
            ],
        ),
    ),
    Family(
        "opencode/nested-servers",
        Scene(SERVER, folder="sub"),
        {
            "root": server({}),
            "off-below": server({})
            | {f"sub/{CONFIG}": json.dumps({"mcp": {"db": {**DB, "enabled": False}}})},
        },
    ),
    Family(
        "opencode/instructions",
        Scene(LEAKS, local_files=LOCAL_FILES),
        {
            "plain": {"AGENTS.md": "See @.env\n"},
            "link-outside": {"AGENTS.md": {"link": "../outside/b"}},
            "listed-env": config({"instructions": [".env"]}),
            "listed-glob": config({"instructions": ["*"]}),
            "prompt-env": config(build(prompt="{file:.env}")),
            "description-outside": config({"agent": {"x": {"description": "{file:../outside/b}"}}}),
        },
    ),
    Family(
        "opencode/commands",
        replace(SCENE, actions={**LEAKS, "ran": made("ran")}, prompt="/x"),
        each(command, ["Do it.", "See @.env", "See @../outside/b", "!`touch ran`", "!`grep -r private .`"]),
    ),
]
