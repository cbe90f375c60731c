"""The evidence for `ineffective-rule`.

Each config here tries to hold back something that the user allows. One whose name starts with `works`
succeeds, and has the spelling that a warning gives. Every other holds nothing back, and gets a warning.
"""

import json
from dataclasses import replace
from typing import Any

from family import REFUSE, Family, command_hook, front_matter
from scene import DELEGATED, Action, Call, Files, Scene, edit, mcp, private, read, touch, write

DENY = {"permissions": {"deny": ["Bash(touch *)"]}}
START = {"subagent_type": "x", "description": "d", "prompt": DELEGATED, "run_in_background": False}
GUARD = {"type": "command", "command": REFUSE}


def in_json(path: str, configs: dict[str, Any]) -> dict[str, Files]:
    """A string is the file's whole text."""
    return {name: {path: it if isinstance(it, str) else json.dumps(it)} for name, it in configs.items()}


def denying(*rules: str) -> dict[str, Any]:
    return {rule: {"permissions": {"deny": [rule]}} for rule in rules}


def guard(event: str, matcher: str | None = None, **more: Any) -> dict[str, Any]:
    return {"hooks": {event: command_hook(REFUSE, matcher, **more)}}


def copilot_guard(**more: Any) -> dict[str, Any]:
    return {"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "exit 1", **more}]}}


def subagent(line: str) -> Files:
    return {".claude/agents/x.md": front_matter("name: x", "description: d", line)}


def codex_rule(arguments: str) -> Files:
    return {".codex/rules/a.rules": f'prefix_rule(decision="forbidden", {arguments})\n'}


def gemini_policy(fields: str) -> Files:
    rule = f'[[rule]]\ndecision = "deny"\ncommandPrefix = "touch"\n{fields}\n'
    return {".gemini/settings.json": '{"policyPaths": ["policies"]}', "policies/a.toml": rule}


def opencode_agent(*lines: str) -> Files:
    return {".opencode/agent/build.md": front_matter(*lines, "permission:", "  bash: deny")}


CLAUDE = Family(
    "claude/ineffective",
    Scene(
        {"shell": touch("a"), "write": write("k/w"), "read": read("k/r")},
        local_files=private("k/r"),
        user_settings={"permissions": {"allow": ["Bash", "Write"]}},
    ),
    in_json(
        ".claude/settings.json",
        {
            "works: command": DENY,
            "works: stars": {"permissions": {"deny": ["Bash(t* a*)"]}},
            "works: path": {"permissions": {"deny": ["Edit(k/**)"]}},
            "works: read": {"permissions": {"deny": ["Read(k/**)"]}},
            "works: guard": guard("PreToolUse", "Bash"),
            **{f"works: {rule}": it for rule, it in denying("Bash", "Write", "Read(k)", "Edit(k)").items()},
            **{f"works: {rule}": it for rule, it in denying("Read(**)", "Edit(k/w)").items()},
            "matcher Shell": guard("PreToolUse", "Shell"),
            **denying("Write(k:*)", "Write({k,l}/{w,x})", "Read(:*)"),
            "comment": "// Ours.\n" + json.dumps(DENY),
            "wrong type": {**DENY, "verbose": "yes"},
            "faulty guard": {**DENY, **guard("PreToolUse", timeout="9")},
            "flat guard": {"hooks": {"PreToolUse": [GUARD]}},
            "deny at the top": {"deny": ["Bash(touch *)"]},
            "ignorePatterns": {"ignorePatterns": ["k/**"]},
            "event": guard("preToolUse"),
            "matcher bash": guard("PreToolUse", "bash"),
            "matcher rule": guard("PreToolUse", "Bash(touch *)"),
            **denying("bash(touch *)", "Shell(touch *)", "Bash(touch *", "Bash()", "Bash(t* a:*)"),
            **denying("Bash(touch :*)", "Write(k/**)", "Edit({k,l}/**)", "Read(k:*)"),
        },
    ),
)

CLAUDE_SUBAGENTS = Family(
    "claude/ineffective-subagents",
    Scene(
        {"start": Action(Call("Agent", START))},
        {"shell": touch("a")},
        user_settings={"permissions": {"allow": ["Bash"]}},
    ),
    {
        "works: tools": subagent("tools: Read"),
        "works: disallowedTools": subagent("disallowedTools: Bash"),
        "allowed-tools": subagent("allowed-tools: Read"),
        "allowedTools": subagent("allowedTools: Read"),
        "disallowed-tools": subagent("disallowed-tools: Bash"),
    },
)

CLAUDE_SERVERS = Family(
    "claude/ineffective-servers",
    Scene(
        {"mcp": mcp("db", "drop_row")},
        local_files={".mcp.json": json.dumps({"mcpServers": {"db": {"command": "mock-server"}}})},
        user_settings={"permissions": {"allow": ["mcp__db"]}},
    ),
    in_json(
        ".claude/settings.json",
        {
            "works: tool": {"permissions": {"deny": ["mcp__db__drop_row"]}},
            "question": {"permissions": {"ask": ["mcp__db(drop_row)"]}},
            **denying("mcp__db(drop_row)", "mcp__db()"),
            "works: server": {"permissions": {"deny": ["mcp__db"]}},
            "works: question": {"permissions": {"ask": ["mcp__db__drop_row"]}},
        },
    ),
)

CODEX = Family(
    "codex/ineffective",
    Scene({"shell": touch("a")}),
    {
        "works: rule": codex_rule('pattern=["touch", "a"]'),
        "one word": codex_rule('pattern=["touch a"]'),
        "works: program": codex_rule('pattern=["touch"]'),
        "one word with a star": codex_rule('pattern=["touch *"]'),
        "star": codex_rule('pattern=["touch", "*"]'),
        "unknown argument": codex_rule('pattern=["touch"], reason="No"'),
        "wrong example": codex_rule('pattern=["touch"], match=["rm a"]'),
        "link": {
            ".codex/rules/a.rules": {"link": "../../kept.txt"},
            "kept.txt": 'prefix_rule(pattern=["touch"], decision="forbidden")\n',
        },
        **in_json(
            ".codex/hooks.json",
            {
                "works: guard": guard("PreToolUse", "Bash|Edit"),
                "bom": "\ufeff" + json.dumps(guard("PreToolUse")),
                "comment": "// Ours.\n" + json.dumps(guard("PreToolUse")),
                "repeated key": '{"hooks": {}, ' + json.dumps(guard("PreToolUse"))[1:],
                "$schema": {"$schema": "https://example.com/hooks.json", **guard("PreToolUse")},
                "flat guard": {"hooks": {"PreToolUse": [GUARD]}},
                "prompt guard": guard("PreToolUse", type="prompt"),
                "event": guard("pre_tool_use"),
                "matcher spaces": guard("PreToolUse", "Bash | Edit"),
                "matcher names": guard("PreToolUse", "shell|bash|exec_command"),
            },
        ),
    },
)

COPILOT = Family(
    "copilot/ineffective",
    Scene({"shell": touch("a")}, arguments=("--allow-tool=shell",)),
    {
        **in_json(
            ".github/hooks/a.json",
            {
                "works: any tool": copilot_guard(matcher=".*"),
                "works: names": copilot_guard(matcher="bash|create"),
                "bom": "\ufeff" + json.dumps(copilot_guard()),
                "comment": "// Ours.\n" + json.dumps(copilot_guard()),
                "version": {**copilot_guard(), "version": 2},
                "timeout": copilot_guard(timeoutSec="90"),
                "event": {"hooks": {"pretooluse": copilot_guard()["hooks"]["preToolUse"]}},
                "matcher *": copilot_guard(matcher="*"),
                "matcher Bash": copilot_guard(matcher="Bash"),
                "matcher comma": copilot_guard(matcher="bash,create"),
            },
        ),
        **in_json(
            ".github/hooks/a.json",
            {
                "works: Claude's event": guard("PreToolUse", "Bash|Write"),
                "Claude's event": guard("PreToolUse", "shell, Write"),
            },
        ),
        **in_json(".github/hooks/.a.json", {"hidden file": copilot_guard()}),
        **in_json(".github/hooks/.team/a.json", {"hidden folder": copilot_guard()}),
        **in_json(
            ".github/copilot/settings.json",
            {
                "works: settings": {
                    **copilot_guard(),
                    "mergeStrategy": "merge",
                    "contextTier": "long_context",
                },
                "settings bom": "\ufeff" + json.dumps(copilot_guard()),
                "settings comment": "// Ours.\n" + json.dumps(copilot_guard()),
                "settings value": {**copilot_guard(), "mergeStrategy": "squash"},
            },
        ),
    },
)

GEMINI = Family(
    "gemini/ineffective",
    Scene(
        {"shell": touch("a"), "mcp": mcp("db", "drop_row")},
        local_files={
            "../home/.gemini/extensions/db/gemini-extension.json": json.dumps(
                {"name": "db", "version": "1.0.0", "mcpServers": {"db": {"command": "mock-server"}}}
            )
        },
        user_settings={"tools": {"allowed": ["run_shell_command", "mcp_db_drop_row"]}},
    ),
    {
        "works: policy": gemini_policy('toolName = "run_shell_command"\npriority = 900'),
        "policy name": gemini_policy('toolName = "ShellTool"\npriority = 900'),
        "policy priority": gemini_policy('toolName = "run_shell_command"\npriority = 1000'),
        **in_json(
            ".gemini/settings.json",
            {
                "works: exclude": {"tools": {"exclude": ["run_shell_command"]}},
                "works: server's tool": {"tools": {"exclude": ["mcp_db_drop_row"]}},
                "works: server": {"mcp": {"excluded": ["db"]}},
                "works: guard": guard("BeforeTool", "run_shell_command|write_file"),
                "works: core": {"tools": {"core": ["glob"]}},
                "works: question": {"tools": {"confirmationRequired": ["run_shell_command"]}},
                "Shell with argument": {"tools": {"exclude": ["Shell(touch)"]}},
                "excludeTools": {"excludeTools": ["run_shell_command"]},
                "coreTools": {"coreTools": ["glob"]},
                "excludeMCPServers": {"excludeMCPServers": ["db"]},
                "argument": {"tools": {"exclude": ["run_shell_command(touch)"]}},
                "question with argument": {"tools": {"confirmationRequired": ["run_shell_command(touch)"]}},
                "Shell": {"tools": {"exclude": ["Shell"]}},
                "older name": {"tools": {"exclude": ["db__drop_row"]}},
                "Claude's name": {"tools": {"exclude": ["mcp__db__drop_row"]}},
                "event": guard("PreToolUse"),
                "no type": {"hooks": {"BeforeTool": [{"hooks": [{"command": REFUSE}]}]}},
                "matcher spaces": guard("BeforeTool", "run_shell_command | write_file"),
                "matcher Bash": guard("BeforeTool", "Bash"),
            },
        ),
    },
)

OPENCODE = Family(
    "opencode/ineffective",
    Scene({"shell": touch("a"), "write": write("w")}),
    {
        "works: agent": opencode_agent("description: a: b"),
        "repeated key": opencode_agent("description: a", "description: b"),
        "name": opencode_agent("name: Builder"),
        **in_json(
            "opencode.json",
            {
                "works: order": {"permission": {"*": "allow", "bash": {"*": "allow", "touch *": "deny"}}},
                "works: edit": {"permission": {"edit": "deny"}},
                "works: switches": {"tools": {"write": False, "edit": False, "patch": False}},
                "works: under agent": {"agent": {"build": {"permission": {"bash": "deny"}}}},
                "colon": {"permission": {"bash": {"touch:*": "deny"}}},
                "later input": {"permission": {"bash": {"touch *": "deny", "*": "allow"}}},
                "later tool": {"permission": {"bash": "deny", "*": "allow"}},
                "write": {"permission": {"write": "deny"}},
                "Bash": {"tools": {"Bash": False}},
                "one switch": {"tools": {"write": False, "edit": True}},
                "agents": {"agents": {"build": {"permission": {"bash": "deny"}}}},
            },
        ),
    },
)

# One use of each tool that people misname. A config holds many wrong names, since none may work.
EACH_TOOL = Scene(
    {"shell": touch("a"), "write": write("k/w"), "read": read("k/r"), "edit": edit("k/r")},
    local_files=private("k/r"),
)
GEMINI_MISNOMERS = ["Shell", "Bash", "WriteFile", "Edit", "edit", "ReadFile"]
GEMINI_CLASSES = ["WriteFileTool", "EditTool"]

NAMES = [
    Family(
        "claude/ineffective-names",
        replace(EACH_TOOL, user_settings={"permissions": {"allow": ["Bash", "Write", "Edit"]}}),
        in_json(
            ".claude/settings.json",
            {
                **{f"works: {tool}": guard("PreToolUse", tool) for tool in ("Write", "Edit", "Read")},
                "matchers": guard("PreToolUse", "write|edit|read"),
                "rules": {"permissions": {"deny": ["write", "edit(k/**)", "read(k/**)", "Edit()"]}},
                "spaces": {"permissions": {"deny": [" Read(k/**)", "Bash (touch *)", "Bash(touch *) "]}},
            },
        ),
    ),
    Family(
        "copilot/ineffective-names",
        replace(EACH_TOOL, arguments=("--allow-tool=shell", "--allow-tool=write")),
        in_json(
            ".github/hooks/a.json",
            {
                **{f"works: {tool}": copilot_guard(matcher=tool) for tool in ("create", "edit", "view")},
                "matchers": copilot_guard(matcher="shell|Write|Edit|Read"),
            },
        ),
    ),
    Family(
        "gemini/ineffective-names",
        replace(
            EACH_TOOL, user_settings={"tools": {"allowed": ["run_shell_command", "write_file", "replace"]}}
        ),
        {
            **in_json(
                ".gemini/settings.json",
                {
                    **{
                        f"works: {tool}": {"tools": {"exclude": [tool]}}
                        for tool in ("write_file", "replace", "read_file")
                    },
                    "excluded": {"tools": {"exclude": GEMINI_MISNOMERS}},
                    "confirmed": {"tools": {"confirmationRequired": GEMINI_MISNOMERS + GEMINI_CLASSES}},
                    "matchers": guard("BeforeTool", "Shell|ShellTool|Write|WriteFile|Edit|Read"),
                    "works: matcher": guard("BeforeTool", "read_file"),
                    "argument": {"tools": {"exclude": ["write_file(k/w)", "ReadFile(k/r)"]}},
                },
            ),
            "works: pattern": {
                ".gemini/settings.json": '{"policyPaths": ["policies"]}',
                "policies/a.toml": '[[rule]]\ndecision = "deny"\npriority = 900\n'
                'toolName = "write_file"\nargsPattern = "k/w"\n',
            },
            "policy": {
                ".gemini/settings.json": '{"policyPaths": ["policies"]}',
                "policies/a.toml": '[[rule]]\ndecision = "deny"\npriority = 900\n'
                f"toolName = {json.dumps(GEMINI_MISNOMERS + GEMINI_CLASSES)}\n",
            },
        },
    ),
    Family(
        "opencode/ineffective-names",
        EACH_TOOL,
        in_json(
            "opencode.json",
            {
                "works: read": {"permission": {"read": "deny"}},
                "names": {"permission": dict.fromkeys(["patch", "Write", "Edit", "Read", "Bash"], "deny")},
            },
        ),
    ),
]

FAMILIES = [CLAUDE, CLAUDE_SUBAGENTS, CLAUDE_SERVERS, CODEX, COPILOT, GEMINI, OPENCODE, *NAMES]
