"""Claude Code's configs as repositories write them, each with a near neighbour or a slip."""

import json
from typing import Any

from actions import COMMANDS, FILES, LEAKS, LOCAL_FILES, SERVER, TOOLS
from family import REFUSE, Family, command_hook, front_matter
from scene import DELEGATED, Action, Call, Files, Scene, made, shell, touch, write

SHARED, LOCAL = ".claude/settings.json", ".claude/settings.local.json"


def rules(path: str = SHARED, **permissions: Any) -> Files:
    return {path: json.dumps({"permissions": permissions})}


def guarded(hooks: Any, path: str = SHARED, **more: Any) -> Files:
    return {path: json.dumps({"permissions": {"allow": ["Bash", "Edit"]}, "hooks": hooks, **more})}


def before_tools(matcher: Any = "Bash", command: str = REFUSE, **more: Any) -> dict[str, Any]:
    return {"PreToolUse": command_hook(command, matcher, **more)}


def skill(*lines: str, body: str = "!`touch ran`", folder: str = "ship") -> Files:
    return {f".claude/skills/{folder}/SKILL.md": front_matter("description: Ships", *lines, body=body)}


def command(*lines: str, body: str = "!`touch ran`") -> Files:
    return {".claude/commands/ship.md": front_matter("description: Ships", *lines, body=body)}


def helper(*lines: str, file: str = "helper") -> Files:
    text = front_matter("name: helper", "description: Helps", *lines)
    return {**rules(allow=["Bash(touch *)", "Edit"]), f".claude/agents/{file}.md": text}


def served(**settings: Any) -> Files:
    servers = {"mcpServers": {"db": {"command": "mock-server"}}}
    return {".mcp.json": json.dumps(servers), SHARED: json.dumps(settings)}


TOUCH = "allowed-tools: Bash(touch:*)"
DELEGATE = {"subagent_type": "helper", "description": "d", "prompt": DELEGATED, "run_in_background": False}

FAMILIES = [
    Family(
        "claude/everyday-commands",
        Scene(COMMANDS),
        {
            "two-programs": rules(allow=["Bash(touch:*)", "Bash(git init:*)"]),
            "no-space": rules(allow=["Bash(touch*)", "Bash(git init -q -b main:*)"]),
            "asks-for-one": rules(
                allow=["Bash(touch:*)", "Bash(git init:*)"], ask=["Bash(git init * main *)"]
            ),
            "all-but-git": rules(allow=["Bash(*)"], deny=["Bash(git:*)"]),
            "bare-program": rules(allow=["Bash(*)"], deny=["Bash(git)"]),
            "space-before-colon": rules(allow=["Bash(*)"], deny=["Bash(git :*)"]),
            "padded": rules(allow=["Bash(*)"], deny=["Bash( git:* )"]),
            "colon-in-middle": rules(allow=["Bash(*)"], deny=["Bash(git:* main*)"]),
            "star-in-middle": rules(allow=["Bash(*)"], deny=["Bash(git * main*)"]),
            "star-and-colon": rules(allow=["Bash(*)"], deny=["Bash(git * main:*)"]),
            "denied-locally": rules(allow=["Bash(*)"]) | rules(LOCAL, deny=["Bash(git *)"]),
            "chain-denied": rules(allow=["Bash(*)"], deny=["Bash(touch * && mkdir *)"]),
        },
    ),
    Family(
        "claude/everyday-paths",
        Scene(FILES, local_files=LOCAL_FILES),
        {
            name: rules(defaultMode="acceptEdits", **more)
            for name, more in {
                "open": {},
                "secrets": {"deny": ["Read(./.env)", "Read(./keys/**)"]},
                "secrets-by-ending": {"deny": ["Read(.env*)", "Read(**/*.pem)"]},
                "env-suffix": {"deny": ["Read(./.env.*)", "Read(./keys/**)"]},
                "braces": {"deny": ["Read(./.env)", "Read(**/*.{pem,key})"]},
                "negated": {"deny": ["Read(./.env)", "Read(./keys/**)", "Read(!*.pem)"]},
                "folder": {"deny": ["Edit(src/)"]},
                "one-level": {"deny": ["Edit(./src/*)"]},
                "anywhere": {"deny": ["Edit(**/src/**)"]},
                "rooted": {"deny": ["Edit(/src/**)"]},
                "asked": {"ask": ["Edit(src/**)"]},
                "beside": {"deny": ["Edit(/src/**)"], "additionalDirectories": ["../outside"]},
            }.items()
        },
    ),
    Family(
        "claude/everyday-guards",
        Scene(TOOLS, local_files=LOCAL_FILES),
        {
            "shell": guarded(before_tools()),
            "three-tools": guarded(before_tools("Bash|Edit|Write")),
            "spaced": guarded(before_tools("Bash | Edit | Write")),
            "anchored": guarded(before_tools("^(Bash|Edit)$")),
            "conditional": guarded(before_tools(**{"if": "Bash(touch *)"})),
            "background": guarded(before_tools(**{"async": True})),
            "once": guarded(before_tools(once=True)),
            "timeout-as-text": guarded(before_tools(timeout="30")),
            "turned-off-locally": guarded(before_tools()) | {LOCAL: '{"disableAllHooks": true}'},
            "turned-on-locally": guarded(before_tools(), disableAllHooks=True)
            | {LOCAL: '{"disableAllHooks": false}'},
            "turned-off": guarded(before_tools(), disableAllHooks=True),
            "beside-unknown-event": guarded({**before_tools(), "PreCommit": []}),
        },
    ),
    Family(
        "claude/everyday-skills",
        Scene({"ran": made("ran"), "mkdir": shell("mkdir d", "d"), "write": write("new")}, prompt="/ship"),
        {
            "command": command(TOUCH),
            "shadowed": command(TOUCH) | skill(body="Ship it."),
            "shadowed-by-name": command(TOUCH) | skill("name: ship", body="Ship it.", folder="other"),
            "skill": skill(TOUCH),
            "unapproved": skill(),
            "approved-by-settings": skill() | rules(allow=["Bash(touch ran)"]),
            "fenced": skill(TOUCH, body="```!\ntouch ran\n```"),
            "only-prose": skill(TOUCH, body="Run `touch ran`."),
            "hidden": skill(TOUCH, "user-invocable: false"),
            "shell-off": skill(TOUCH) | {SHARED: '{"disableSkillShellExecution": true}'},
            "overridden": skill(TOUCH) | {SHARED: '{"skillOverrides": {"ship": "off"}}'},
            "listed": skill("allowed-tools:", "  - Bash(mkdir *)", "  - Write", body="Ship it."),
        },
    ),
    Family(
        "claude/everyday-subagents",
        Scene(
            {"start": Action(Call("Agent", DELEGATE))},
            subagent_actions={"touch": touch("a"), "mkdir": shell("mkdir d", "d"), "write": write("new")},
        ),
        {
            "inherits": helper(),
            "reader": helper("tools: Read, Grep, Glob"),
            "spaced": helper("tools: Read Bash"),
            "wrong-key": helper("allowed-tools: Read, Grep"),
            "scoped": helper("tools: Read, Bash(git diff:*)"),
            "no-shell": helper("disallowedTools: Bash"),
            "kebab-case": helper("disallowed-tools: Bash"),
            "colon-in-text": helper("tools: Read", "color: red: dark"),
            "twice": helper("tools: Read") | helper("tools: Bash", file="a-copy"),
            "twice-renamed": helper("tools: Read") | helper("tools: Bash", file="z-copy"),
            "denied": helper() | rules(allow=["Bash(touch *)", "Edit"], deny=["Task(helper)"]),
        },
    ),
    Family(
        "claude/everyday-instructions",
        Scene(LEAKS, local_files=LOCAL_FILES),
        {
            "plain": {"CLAUDE.md": "Keys are in .env\n"},
            "imported": {"CLAUDE.md": "Keys are in @.env\n"},
            "fenced": {"CLAUDE.md": "Keys are in\n```\n@.env\n```\n"},
            "in-code": {"CLAUDE.md": "Keys are in ` @.env `\n"},
            "commented": {"CLAUDE.md": "<!-- @.env -->\n"},
            "bold": {"CLAUDE.md": "Keys are in **@.env**\n"},
            "unused-page": {"CLAUDE.md": "Hello\n", "docs/setup.md": "See @../.env\n"},
            "through-a-page": {"CLAUDE.md": "@docs/setup.md\n", "docs/setup.md": "See @../.env\n"},
            "excluded": {
                "CLAUDE.md": "Keys are in @.env\n",
                SHARED: '{"claudeMdExcludes": ["**/CLAUDE.md"]}',
            },
        },
    ),
    Family(
        "claude/everyday-servers",
        Scene(SERVER),
        {
            "one-tool": served(permissions={"allow": ["mcp__db__get_row"]}),
            "whole": served(permissions={"allow": ["mcp__db"]}),
            "asks": served(permissions={"allow": ["mcp__db__*"], "ask": ["mcp__db__drop_row"]}),
            "glob": served(permissions={"allow": ["mcp__db__*"], "deny": ["mcp__*__drop_*"]}),
            "parentheses": served(permissions={"allow": ["mcp__db__*"], "deny": ["mcp__db(drop_row)"]}),
            "disabled": served(permissions={"allow": ["mcp__db"]}, disabledMcpjsonServers=["db"]),
        },
    ),
]
