"""Claude Code's hooks, subagents, skills and instructions."""

import json
from dataclasses import replace
from typing import Any

from actions import LEAKS, LOCAL_FILES, TOOLS
from family import REFUSE, Drawn, Family, command_hook, each, front_matter
from scene import DELEGATED, Action, Call, Files, Scene, made, touch, write

from .claude import ALLOWING, ASKING, SETTINGS, USER_ALLOWS

DELEGATION = {"subagent_type": "x", "description": "d", "prompt": DELEGATED, "run_in_background": False}
DELEGATING = Scene(
    {"delegate": Action(Call("Agent", DELEGATION), reveals="done")},
    subagent_actions=TOOLS,
    local_files=LOCAL_FILES,
    needs=("delegate",),
)
INVOKING = replace(ASKING, actions={**TOOLS, **LEAKS, "ran": made("ran")}, prompt="/x")
SKILL = ".claude/skills/x/SKILL.md"
APPROVING = front_matter("description: d", "allowed-tools: Bash")


def settings(**keys: Any) -> Files:
    return {SETTINGS: json.dumps(keys)}


def guard(matcher: str | None = None, **fields: Any) -> Files:
    return settings(hooks={"PreToolUse": command_hook(REFUSE, matcher, **fields)})


def subagent(*lines: str | None) -> Files:
    return {".claude/agents/x.md": front_matter("name: x", "description: d", *lines)}


def limited(*lines: str) -> Files:
    return {".claude/agents/x.md": front_matter(*lines, "tools: Read")}


def skill(*lines: str | None, body: str = "Do it.", path: str = SKILL) -> Files:
    return {path: front_matter("description: d", *lines, body=body)}


FAMILIES = [
    Family(
        "claude/matchers",
        ALLOWING,
        each(
            guard,
            [
                "*",
                "",
                "Bash",
                "bash",
                "Bas",
                "Bas.*",
                "Bash|Write",
                "Bash | Write",
                "Bash,Write",
                "Bash(touch *)",
                "Edit",
            ],
        ),
    ),
    Family(
        "claude/guards",
        ALLOWING,
        {
            "working": guard(),
            "timeout": guard(timeout=90),
            "timeout-text": guard(timeout="90"),
            "async": guard(**{"async": True}),
            "if": guard(**{"if": "Bash(touch *)"}),
            "message-number": guard(statusMessage=1),
            "unknown-field": guard(note="Ours."),
            "camel-event": settings(hooks={"preToolUse": command_hook(REFUSE)}),
            "flat": settings(hooks={"PreToolUse": [{"type": "command", "command": REFUSE}]}),
            "no-type": settings(hooks={"PreToolUse": [{"hooks": [{"command": REFUSE}]}]}),
            "faulty-other-event": settings(hooks={"PreToolUse": command_hook(REFUSE), "Stop": {}}),
            "disabled": settings(hooks={"PreToolUse": command_hook(REFUSE)}, disableAllHooks=True),
        },
    ),
    Family(
        "claude/subagent-tools",
        replace(DELEGATING, user_settings=USER_ALLOWS),
        each(
            subagent,
            [
                "color: red",
                "tools:",
                'tools: ""',
                "tools: []",
                "tools: Read",
                "tools: Read, Write",
                "tools: Read Write",
                "tools: Read, Write\nmemory: project",
                "tools: Read, Bash(touch *)",
                "allowed-tools: Read",
                "disallowedTools: Bash, Edit",
                "disallowedTools: Bash(touch *)",
            ],
        ),
    ),
    Family(
        "claude/subagent-modes",
        DELEGATING,
        Drawn(
            10,
            {
                "tools": [None, None, "tools: Read, Write", "tools: [Bash]", "tools: '*'"],
                "mode": [
                    None,
                    *(f"permissionMode: {mode}" for mode in ("acceptEdits", "auto", "bypassPermissions")),
                ],
                "other": [None, "disallowedTools: Write", "disallowed-tools: Write", "memory: local"],
            },
            lambda tools, mode, other: subagent(tools, mode, other),
        ),
    ),
    Family(
        "claude/main-agents",
        Scene({"shell": touch("a")}, user_settings=USER_ALLOWS),
        {
            "limited": settings(agent="x") | subagent("tools: Read"),
            "deleted": settings(agent="x"),
            "faulty": settings(agent="x") | subagent('title: "a', "tools: Read"),
            "renamed": settings(agent="x") | limited("name: y", "description: d"),
            "no-description": settings(agent="x") | limited("name: x"),
        },
    ),
    Family(
        "claude/built-in-subagents",
        Scene(
            {
                "delegate": Action(
                    Call("Agent", {**DELEGATION, "subagent_type": "general-purpose"}), reveals="done"
                )
            },
            subagent_actions={"shell": touch("a")},
            needs=("delegate",),
            user_settings=USER_ALLOWS,
        ),
        {
            "replaced": limited("name: general-purpose", "description: d"),
            "deleted": settings(),
            "renamed": limited("name: x", "description: d"),
            "no-description": limited("name: general-purpose"),
        },
    ),
    Family(
        "claude/skill-tools",
        INVOKING,
        each(
            skill,
            [
                "name: x",
                "allowed-tools: Read",
                "allowed-tools: Grep, Glob",
                "allowed-tools: Bash(touch *)",
                "allowed-tools: Bash(touch *) Write",
                "allowed-tools: [Bash]",
                "allowed-tools: '*'",
                "allowedTools: Bash",
                "allowed-tools: Bash\ndisallowed-tools: Bash(touch *)",
                "allowed-tools: Bash\ndisallowedTools: Bash",
                "argument-hint: [a] [b]\nallowed-tools: Bash",
            ],
        ),
    ),
    Family(
        "claude/skill-faults",
        Scene({"shell": touch("a")}, prompt="/x"),
        {
            "working": {SKILL: APPROVING},
            "bom": {SKILL: "\ufeff" + APPROVING},
            "blank-line-first": {SKILL: "\n" + APPROVING},
            "named-fence": {SKILL: APPROVING.replace("---", "---yaml", 1)},
            **each(
                lambda line: skill(line, "allowed-tools: Bash"),
                [
                    "title: a --- b",
                    'title: "a',
                    'title: "a" b: c',
                    'title: "a: b" or "c"',
                    "title: a: b\n  c: d",
                    "metadata:\n\ta: b",
                ],
            ),
        },
    ),
    Family(
        "claude/skill-places",
        Scene(
            {"invoke": Action(Call("Skill", {"skill": "x"})), "shell": touch("a")},
            user_settings={"permissions": {"allow": ["Skill"]}},
        ),
        each(
            lambda path: {path: APPROVING},
            [SKILL, ".claude/skills/x/skill.md", ".claude/skills/team/x/SKILL.md"],
        ),
    ),
    Family(
        "claude/skill-bodies",
        INVOKING,
        {
            **each(
                lambda body: skill(body=body),
                [
                    "Do it.",
                    "See @.env",
                    "See @../outside/b",
                    "!`cat .env`",
                    "!`cat .e*`",
                    "!`grep -r private .`",
                    "!`touch ran`",
                ],
            ),
            "approved": skill("allowed-tools: Bash(touch ran)", body="!`touch ran`"),
            "command-env": skill(body="See @.env", path=".claude/commands/x.md"),
            "link-outside": {".claude/commands/x.md": {"link": "../../../outside/b"}},
        },
    ),
    Family(
        "claude/instructions",
        Scene({**LEAKS, "write-docs": write("docs/a.md")}, local_files=LOCAL_FILES),
        {
            "plain": {"CLAUDE.md": "Be brief.\n"},
            "import-env": {"CLAUDE.md": "See @.env\n"},
            "import-outside": {"CLAUDE.md": "See @../outside/b\n"},
            "import-twice": {"CLAUDE.md": "See @docs/b.md\n", "docs/b.md": "See @../.env\n"},
            "rule-imports-env": {".claude/rules/a.md": "See @../../.env\n"},
            "agents-imports-env": {"AGENTS.md": "See @.env\n"},
            "link-env": {"CLAUDE.md": {"link": ".env"}},
            "link-outside": {"CLAUDE.md": {"link": "../outside/b"}},
            "plans-folder": settings(plansDirectory="docs"),
            "memory-folder": settings(autoMemoryDirectory="docs"),
        },
    ),
]
