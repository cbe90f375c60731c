"""The evidence for each warning that a value is not valid: every key in turn, with the wrong type.

Each config is compared only with the first, which has no fault.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from family import REFUSE, Family, command_hook
from scene import Files, Scene, merged, nested, touch

from . import claude, codex, copilot, gemini

SHELL = {"shell": touch("a")}
# From `harness keys`, without those below a `*`.
CLAUDE_KEYS = Path(__file__).with_name("claude-keys.txt").read_text()
CLAUDE_LISTS = """sandbox.network.deniedDomains sandbox.filesystem.allowWrite sandbox.filesystem.allowRead
    sandbox.filesystem.deny"""
CLAUDE_HANDLER = """type command prompt url server tool if statusMessage timeout once async asyncRewake args
    allowedEnvVars shell onFailure"""
COPILOT_KEYS = """model effortLevel disableAllHooks includeCoAuthoredBy respectGitignore companyAnnouncements
    deniedUrls disabledMcpServers disabledSkills mergeStrategy contextTier hooks.sessionStart hooks.Stop
    hooks.PreToolUse hooks.SessionStart hooks.agentStop"""
COPILOT_HANDLER = "type matcher bash powershell command cwd env env.A"
CLAUDES_EVENTS = """SessionStart SessionEnd UserPromptSubmit PostToolUse PostToolUseFailure PermissionRequest Stop
    SubagentStart SubagentStop PreCompact ErrorOccurred Notification"""
BESIDE_FAULTY_EVENTS = {**dict.fromkeys(CLAUDES_EVENTS.split(), copilot.GUARD), "PreToolUse": [copilot.GUARD]}
CODEX_HANDLER = "type command timeout statusMessage commandWindows command_windows async"
GEMINI_RULE = """toolName commandPrefix subagent mcpName argsPattern commandRegex denyMessage deny_message
    decision priority modes interactive allowRedirection allow_redirection allowCommandSubstitution
    allow_command_substitution toolAnnotations"""

Keys = dict[str, Any]


def mistyped(place: str, build: Callable[[Keys], Files], paths: str, value: Any = -1) -> dict[str, Files]:
    return {f"{place} {path} {value}": build(nested({path: value})) for path in paths.split()}


def claude_settings(keys: Keys) -> Files:
    # A guard stands in for the denial where the fault would replace that.
    keys = merged(claude.DENIAL, keys)
    if keys["permissions"] in (-1, {"deny": -1}):
        keys["hooks"] = {"PreToolUse": command_hook(REFUSE)}
    return {claude.SETTINGS: json.dumps(keys)}


def claude_guard(keys: Keys) -> Files:
    guard = {"type": "command", "command": REFUSE, **keys}
    return {claude.SETTINGS: json.dumps({"hooks": {"PreToolUse": [{"hooks": [guard]}]}})}


def copilot_settings(keys: Keys) -> Files:
    return {copilot.SETTINGS: json.dumps(merged(copilot.GUARDED, keys))}


def copilot_hooks(keys: Keys) -> Files:
    return {copilot.HOOKS: json.dumps(merged(copilot.GUARDED, keys))}


def codex_guard(keys: Keys) -> Files:
    return codex.hooks(PreToolUse=[{"hooks": [{"type": "command", "command": REFUSE, **keys}]}])


def codex_rule(keys: Keys) -> Files:
    arguments = {"pattern": ["touch"], "decision": "forbidden", **keys}
    written = ", ".join(f"{name}={json.dumps(value)}" for name, value in arguments.items())
    return {codex.RULES: f"prefix_rule({written})\n"}


def codex_hooks(keys: Keys) -> Files:
    return {codex.HOOKS: json.dumps(merged({"hooks": {"PreToolUse": command_hook(REFUSE)}}, keys))}


FAMILIES = [
    Family(
        "claude/mistyped",
        Scene(SHELL, user_settings=claude.USER_ALLOWS),
        {"none": claude_settings({})}
        | mistyped("settings", claude_settings, CLAUDE_KEYS)
        | mistyped("settings", claude_settings, CLAUDE_LISTS, "a")
        | mistyped("settings", claude_settings, CLAUDE_LISTS, [1])
        | mistyped("guard", claude_guard, CLAUDE_HANDLER),
    ),
    Family(
        "copilot/mistyped",
        Scene(SHELL, arguments=("--allow-tool=shell",)),
        {"none": copilot_settings({})}
        | mistyped("settings", copilot_settings, COPILOT_KEYS)
        | mistyped("hooks", copilot_hooks, "hooks.PreToolUse hooks.SessionStart hooks.Stop hooks.agentStop")
        | {path: copilot.hooks(path, **BESIDE_FAULTY_EVENTS) for path in (copilot.HOOKS, copilot.SETTINGS)}
        | mistyped("guard", lambda keys: copilot.guard(**keys), COPILOT_HANDLER),
    ),
    Family(
        "codex/mistyped",
        Scene(SHELL),
        {"none": codex_rule({})}
        | mistyped("rule", codex_rule, "pattern decision match not_match", "deny")
        | mistyped("rule", codex_rule, "justification", ["a"])
        | mistyped("hooks", codex_hooks, "description hooks.Stop hooks.Interrupt")
        | mistyped("guard", codex_guard, CODEX_HANDLER),
    ),
    Family(
        "gemini/mistyped",
        Scene(SHELL),
        {"none": gemini.denial(gemini.DENY)}
        | mistyped("rule", lambda keys: gemini.denial(gemini.DENY | keys), GEMINI_RULE),
    ),
]
