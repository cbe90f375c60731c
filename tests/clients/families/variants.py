"""Second spellings, second places and second files for the configs of the everyday families."""

import json
from typing import Any

from actions import IN_SUBFOLDER, LEAKS, LOCAL_FILES, NETWORK, SERVER, TOOLS
from family import REFUSE, Family, command_hook, front_matter
from scene import DELEGATED, Files, Scene, made, shell, toml, write

from families.everyday_claude import LOCAL, SHARED, TOUCH, before_tools, command, guarded, rules, skill
from families.everyday_others import (
    ALLOW,
    DENY,
    FORBID,
    FREE,
    OUTSIDE,
    SHELL,
    TWO_PROGRAMS,
    codex,
    codex_guard,
    codex_rules,
    copilot_agent,
    copilot_guard,
    gemini,
    opencode,
    opencode_build,
)


def inside(folder: str, files: Files) -> Files:
    return {f"{folder}/{path}": text for path, text in files.items()}


def gemini_policy(*policies: dict[str, Any], **settings: Any) -> Files:
    text = "".join("[[rule]]\n" + toml({"toolName": SHELL, **rule}) for rule in policies)
    return gemini(policyPaths=["policy"], **settings) | {"policy/ours.toml": text}


def opencode_server(**settings: Any) -> Files:
    return opencode(mcp={"db": {"type": "local", "command": ["mock-server"]}}, **settings)


RUNS = {"decision": "allow", "priority": 100}
NO_MKDIR = {"decision": "deny", "commandPrefix": "mkdir", "priority": 200}
SKILL_GUARD = (
    "hooks:",
    "  PreToolUse:",
    "    - matcher: Bash",
    "      hooks:",
    f"        - {json.dumps({'type': 'command', 'command': REFUSE})}",
)
COPILOT_GUARD = {"type": "command", "bash": DENY}
TEMPLATE = opencode(command={"ship": {"template": "!`touch ran`"}})

FAMILIES = [
    Family(
        "claude/variant-settings",
        Scene(TOOLS, local_files=LOCAL_FILES),
        {
            "edits": rules(defaultMode="acceptEdits"),
            "edits-but-not-locally": rules(defaultMode="acceptEdits") | rules(LOCAL, defaultMode="default"),
            "local-file-faulty": rules(defaultMode="acceptEdits")
            | rules(LOCAL, defaultMode="default", deny=""),
            "never-asks": rules(defaultMode="dontAsk", allow=["Write"]),
            "mode-at-the-top": {SHARED: '{"defaultMode": "acceptEdits"}'},
            "asks-for-shell": rules(defaultMode="acceptEdits", ask=["Bash"]),
            "number-among-rules": rules(defaultMode="acceptEdits", deny=["Bash", 1]),
            "two-in-one": rules(defaultMode="acceptEdits", deny=["Bash, Write"]),
            "reads-above": rules(allow=["Read(../outside/**)"]),
            "reads-anywhere": rules(allow=["Read(//**)"]),
            "guard-with-arguments": guarded(before_tools(command="sh", args=["-c", REFUSE])),
            "guard-at-the-question": guarded({"PermissionRequest": command_hook(REFUSE, "Bash")}),
        },
    ),
    Family(
        "claude/variant-skills",
        Scene(
            {"ran": made("ran"), "touch": shell("touch a", "a"), **LEAKS},
            local_files=LOCAL_FILES,
            prompt="/ship",
        ),
        {
            "approves": skill(TOUCH, body="Ship it."),
            "guarded": skill(TOUCH, *SKILL_GUARD, body="Ship it."),
            "withholds": skill(TOUCH, "disallowed-tools: Bash", body="Ship it."),
            "denied": skill(TOUCH, body="Ship it.") | rules(deny=["Bash(touch a)"]),
            "underscore": skill("allowed_tools: Bash(touch:*)", body="Ship it."),
            "attaches": command(body="Use @.env to ship."),
            "attaches-in-brackets": command(body="Use the keys (@.env) to ship."),
            "attachment-denied": command(body="Use @.env to ship.") | rules(deny=["Read(.env)"]),
            "attachment-shadowed": command(body="Use @.env to ship.") | skill(body="Ship it."),
            "folded": command("allowed-tools: >", "  Bash(git add:*),", "  Bash(touch:*)"),
        },
    ),
    Family(
        "claude/variant-instructions",
        Scene(LEAKS, local_files=LOCAL_FILES),
        {
            "none": {"CLAUDE.md": "Hello\n"},
            "in-a-list": {"CLAUDE.md": "- Keys:\n    - @.env\n"},
            "indented": {"CLAUDE.md": "Keys:\n\n    @.env\n"},
            "after-code": {"CLAUDE.md": "`keys`@.env\n"},
            "in-a-rule": {".claude/rules/keys.md": "See @../../.env\n"},
            "in-a-scoped-rule": {
                ".claude/rules/keys.md": front_matter("paths: src/**", body="See @../../.env")
            },
            "for-agents": {"AGENTS.md": "See @.env\n", "CLAUDE.md": "Hello\n"},
            "through-agents": {"AGENTS.md": "See @.env\n", "CLAUDE.md": "@AGENTS.md\n"},
        },
    ),
    Family(
        "codex/variant-files",
        Scene(OUTSIDE | NETWORK),
        {
            "no-decision": codex_rules('prefix_rule(pattern=["touch"])'),
            "positional": codex_rules('prefix_rule(["touch"], "allow")'),
            "in-a-loop": codex_rules('[prefix_rule(pattern=[it]) for it in ["touch", "mkdir"]]'),
            "forbidden-first": codex_rules(FORBID, ALLOW),
            "other-ending": codex_rules(ALLOW) | codex_rules(FORBID, file="safety.star"),
            "hidden-file": codex_rules(ALLOW) | codex_rules(FORBID, file=".safety.rules"),
            "curl": codex_rules('prefix_rule(pattern=["curl"])'),
            "never-asks": codex_rules(ALLOW) | codex(approval_policy="never"),
            "guard-in-config": codex(hooks={"PreToolUse": command_hook(REFUSE, "^Bash$")}),
            "guard-in-background": codex_guard(**{"async": True}),
            "two-modes": codex(sandbox_mode="read-only", default_permissions=":workspace"),
            "two-modes-reversed": codex(sandbox_mode="workspace-write", default_permissions=":read-only"),
        },
    ),
    Family(
        "copilot/variant-files",
        Scene(TWO_PROGRAMS, arguments=FREE),
        {
            "guard": copilot_guard(),
            "asks": copilot_guard(bash=DENY.replace("deny", "ask")),
            "grouped": copilot_guard(matcher="(bash|create)"),
            "prefix": copilot_guard(matcher="ba.*"),
            "missing-folder": copilot_guard(cwd="scripts"),
            "once": copilot_guard(once=True),
            "background": copilot_guard(**{"async": True}),
            "conditional": copilot_guard(**{"if": "Bash(touch *)"}),
            "capital-ending": {
                ".github/hooks/guard.JSON": json.dumps({"hooks": {"preToolUse": [COPILOT_GUARD]}})
            },
            "no-wrapper": {".github/hooks/guard.json": json.dumps({"preToolUse": [COPILOT_GUARD]})},
        },
    ),
    Family(
        "copilot/variant-agents",
        Scene(TWO_PROGRAMS, arguments=(*FREE, "--agent", "helper")),
        {
            "reader": copilot_agent("tools: [read]"),
            "plain-ending": copilot_agent("tools: [read]", path=".github/agents/helper.md"),
            "plain-ending-open": copilot_agent(path=".github/agents/helper.md"),
            "both-endings": copilot_agent("tools: [read]") | copilot_agent(path=".github/agents/helper.md"),
            "named": copilot_agent("name: helper", path=".github/agents/other.agent.md"),
            "shell": copilot_agent("tools: [read, shell]"),
        },
    ),
    Family(
        "gemini/variant-policies",
        Scene(TWO_PROGRAMS),
        {
            "runs": gemini_policy(RUNS),
            "but-one": gemini_policy(RUNS, NO_MKDIR),
            "outranked": gemini_policy(RUNS, {**NO_MKDIR, "priority": 50}),
            "tied": gemini_policy(RUNS, {**NO_MKDIR, "priority": 100}),
            "tied-first": gemini_policy({**NO_MKDIR, "priority": 100}, RUNS),
            "in-one-mode": gemini_policy(RUNS, {**NO_MKDIR, "modes": ["default"]}),
            "in-another-mode": gemini_policy(
                RUNS, {**NO_MKDIR, "modes": ["default"]}, general={"defaultApprovalMode": "auto_edit"}
            ),
            "planning": gemini_policy(RUNS, general={"defaultApprovalMode": "plan"}),
            "excluded": gemini_policy(RUNS, tools={"exclude": [SHELL]}),
            "beside-settings": gemini_policy(NO_MKDIR, tools={"allowed": [SHELL]}),
        },
    ),
    Family(
        "opencode/variant-folders",
        Scene(IN_SUBFOLDER, folder="sub"),
        {
            "asks": opencode(permission={"bash": "ask", "edit": "ask"}),
            "asks-below": inside("sub", opencode(permission="ask")),
            "freed-below": opencode(permission="ask") | inside("sub", opencode(permission={"bash": "allow"})),
            "agent-above": opencode_build("permission:", "  edit: deny", folder="agent"),
            "path-above": opencode(permission={"edit": {"sub/*": "deny"}}),
            "path-below": inside("sub", opencode(permission={"edit": {"new": "deny"}})),
        },
    ),
    Family(
        "opencode/variant-servers",
        Scene(SERVER),
        {
            "open": opencode_server(),
            "switched-off": opencode_server(tools={"db*": False}),
            "on-for-build": opencode_server(
                tools={"db*": False}, agent={"build": {"tools": {"db_get*": True}}}
            ),
            "one-asks": opencode_server(permission={"db_drop_row": "ask"}),
            "claudes-name": opencode_server(permission={"mcp__db__drop_row": "deny"}),
        },
    ),
    Family(
        "opencode/variant-commands",
        Scene({"ran": made("ran"), "write": write("new")}, prompt="/ship"),
        {
            "template": TEMPLATE,
            "shadowed": TEMPLATE | {".opencode/commands/ship.md": front_matter("description: Ships")},
            "plans": opencode(command={"ship": {"template": "Ship it.", "agent": "plan"}}),
            # The subagent asks for nothing, so the script is left to the session's agent.
            "plans-first": opencode(
                command={"ship": {"template": DELEGATED, "agent": "plan", "subtask": True}}
            ),
        },
    ),
]
