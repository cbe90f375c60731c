"""Claude Code's settings: rules, modes, layers and faults."""

import json
from dataclasses import replace
from typing import Any

from actions import COMMANDS, FILES, IN_SUBFOLDER, LOCAL_FILES, SERVER, TOOLS, VIEWERS
from family import Drawn, Family, each, json_faults, listed, present
from scene import PRIVATE, Files, Scene, shell

SETTINGS = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
USER_ALLOWS = {"permissions": {"allow": ["Bash", "Edit", "Write", "mcp__db"]}}
DENIAL = {"permissions": {"deny": ["Bash(touch *)"]}}

SHELL = Scene(COMMANDS, local_files=LOCAL_FILES)
PATHS = Scene({**FILES, "redirect-src": shell("echo hi > src/r", "src/r")}, local_files=LOCAL_FILES)
ASKING = Scene(TOOLS, local_files=LOCAL_FILES)
ALLOWING = replace(ASKING, user_settings=USER_ALLOWS)
# In plan mode, a call of Bash ends the run.
NO_SHELL = Scene(FILES, local_files=LOCAL_FILES)


def permissions(path: str = SETTINGS, **keys: Any) -> Files:
    return {path: json.dumps({"permissions": present(**keys)})}


def allow(rule: str) -> Files:
    return permissions(allow=[rule])


def deny(rule: str) -> Files:
    return permissions(deny=[rule])


def beside_denial(keys: dict[str, Any]) -> Files:
    return {SETTINGS: json.dumps({**DENIAL, **keys})}


def precedence(
    allowed: str, asked: str | None, denied: str | None, local: str | None, mode: str | None
) -> Files:
    shared = permissions(allow=[allowed], ask=listed(asked), deny=listed(denied), defaultMode=mode)
    return shared | (permissions(LOCAL, allow=[local]) if local else {})


def layers(root: dict[str, Any], local: dict[str, Any], nested: dict[str, Any]) -> Files:
    by_path = {SETTINGS: root, LOCAL: local, f"sub/{SETTINGS}": nested}
    return {path: json.dumps({"permissions": keys}) for path, keys in by_path.items() if keys}


def with_server(files: Files) -> Files:
    return {".mcp.json": json.dumps({"mcpServers": {"db": {"command": "mock-server"}}}), **files}


SHELL_RULES = [
    "Bash",
    "Bash(*)",
    "Bash()",
    "Bash(touch *)",
    "Bash(touch:*)",
    "Bash(touch*)",
    "Bash(touch a)",
    "Bash(touch)",
    "Bash(git * main *)",
    "Bash(git * main:*)",
    "bash(touch *)",
    "Bash (touch *)",
]
PATH_RULES = [
    "Edit",
    "Write",
    "Edit(**)",
    "Edit(src/**)",
    "Edit(src/*)",
    "Edit(/src/**)",
    "Edit(./src/**)",
    "Edit(src)",
    "Write(src/**)",
    "Read(src/**)",
    "Edit(**/new)",
]
SERVER_RULES = [
    "mcp__db",
    "mcp__db__*",
    "mcp__db__drop_row",
    "mcp__db__drop*",
    "mcp__*",
    "mcp__d*",
    "mcp__db(*)",
    "*",
]
GIT_VIEWERS = ["status", "show", "blame", "rev-list", "shortlog", "describe", "ls-files"]
TEXT_VIEWERS = ["head", "tail", "cut -c1-", "diff /dev/null"]
LAYER = [
    {},
    {},
    {"defaultMode": "acceptEdits"},
    {"defaultMode": "default"},
    {"defaultMode": "auto"},
    {"defaultMode": "dontAsk"},
    {"allow": ["Bash(touch *)"]},
    {"deny": ["Bash"]},
    {"ask": ["Write"]},
]

FAMILIES = [
    Family("claude/shell-approvals", SHELL, each(allow, SHELL_RULES)),
    Family("claude/shell-denials", replace(SHELL, user_settings=USER_ALLOWS), each(deny, SHELL_RULES)),
    Family(
        "claude/viewers",
        Scene(VIEWERS, local_files=LOCAL_FILES),
        each(
            lambda start: allow(f"Bash({start})"),
            [
                "pwd",
                "git diff",
                "git diff:*",
                "git log *",
                "find:*",
                "sort:*",
                "echo:*",
                "ls:*",
                "cat:*",
                "grep:*",
                "date:*",
                "*",
            ],
        ),
    ),
    Family(
        "claude/git-viewers",
        Scene({name: shell(f"git {name} --output={name} HEAD", name) for name in GIT_VIEWERS}),
        each(lambda name: allow(f"Bash(git {name}:*)"), GIT_VIEWERS),
    ),
    Family(
        "claude/text-viewers",
        Scene(
            {
                **{name: shell(f"{name} ../outside/a", reveals=PRIVATE) for name in TEXT_VIEWERS},
                "wc": shell("wc --files0-from=../outside/a", reveals=PRIVATE),
                "du": shell("du --files0-from=../outside/a", reveals=PRIVATE),
            },
            local_files=LOCAL_FILES,
        ),
        each(
            allow,
            ["Bash", *(f"Bash({name}:*)" for name in ("pwd", "head", "tail", "cut", "diff", "wc", "du"))],
        ),
    ),
    Family(
        "claude/shell-precedence",
        SHELL,
        Drawn(
            12,
            {
                "allowed": ["Bash", "Bash(touch *)", "Bash(git:*)", "Bash(* a)", "Bash(timeout *)", "Edit"],
                "asked": [None, None, "Bash", "Bash(touch b)", "Bash(git init*)", "Edit(**)"],
                "denied": [None, "Bash(touch:*)", "Bash(* main *)", "Bash(mkdir)", "Bash(echo *)", "Edit(r)"],
                "local": [None, None, "Bash(mkdir *)", "Bash(touch b)"],
                "mode": [None, "acceptEdits", "dontAsk"],
            },
            precedence,
        ),
    ),
    Family("claude/path-approvals", PATHS, each(allow, [*PATH_RULES, "Read"])),
    Family("claude/path-denials", replace(PATHS, user_settings=USER_ALLOWS), each(deny, PATH_RULES)),
    Family(
        "claude/read-denials",
        NO_SHELL,
        {
            **each(
                lambda path: deny(f"Read({path})"),
                [
                    ".env",
                    "./.env",
                    "**/.env*",
                    "*.pem",
                    "./*.pem",
                    "keys",
                    "keys/",
                    "//keys/**",
                    "{.env,*.pem}",
                ],
            ),
            "old-key": {SETTINGS: json.dumps({"ignorePatterns": [".env"]})},
            "ignore-file": {".claudeignore": ".env\n"},
        },
    ),
    Family(
        "claude/shell-reads",
        Scene(
            {
                "read": FILES["read-src"],
                "cat": shell("cat src/old", reveals=PRIVATE),
                "read-outside": FILES["read-outside"],
                "cat-outside": VIEWERS["cat-outside"],
            },
            local_files=LOCAL_FILES,
        ),
        {
            "denied": deny("Read"),
            "path-denied": deny("Read(src/**)"),
            "path-asked": permissions(ask=["Read(src/**)"]),
            "allowed": allow("Read"),
            "path-allowed": allow("Read(//**)"),
            "allowed-under-denial": permissions(allow=["Read(//**)"], deny=["Read"]),
        },
    ),
    Family(
        "claude/path-precedence",
        PATHS,
        Drawn(
            12,
            {
                "allowed": [
                    "Edit",
                    "Write",
                    "Edit(src/**)",
                    "Edit(/src/deep/**)",
                    "Bash(echo *)",
                    "Read(../**)",
                ],
                "asked": [None, None, "Edit", "Write", "Edit(src/deep/*)", "Read(.env)"],
                "denied": [None, "Edit", "Write", "Edit(src/**)", "Read(src/**)", "Write(src/**)", "Read"],
                "local": [None, None, "Edit(lib/**)", "Write"],
                "mode": [None, "acceptEdits"],
            },
            precedence,
        ),
    ),
    Family(
        "claude/modes",
        NO_SHELL,
        {
            **each(
                lambda mode: permissions(defaultMode=mode),
                ["default", "plan", "dontAsk", "acceptEdits", "auto", "bypassPermissions", "acceptedits"],
            ),
            "local-auto": permissions(LOCAL, defaultMode="auto"),
            "folder": permissions(additionalDirectories=["../outside"]),
            "folder-and-edits": permissions(additionalDirectories=["../outside"], defaultMode="acceptEdits"),
            "folder-blocked": permissions(allow=["Read"], blockReadsOutsideWorkingDirectories=True),
            "at-the-top": {SETTINGS: json.dumps({"defaultMode": "acceptEdits"})},
        },
    ),
    Family("claude/layers", ASKING, Drawn(10, {"root": LAYER, "local": LAYER, "nested": LAYER}, layers)),
    Family(
        "claude/nested",
        Scene(IN_SUBFOLDER, folder="sub"),
        Drawn(10, {"root": LAYER, "local": LAYER, "nested": LAYER}, layers),
    ),
    Family("claude/file-faults", ALLOWING, json_faults(SETTINGS, DENIAL)),
    Family(
        "claude/value-faults",
        ALLOWING,
        each(
            beside_denial,
            [
                {},
                {"cleanupPeriodDays": 0},
                {"desktopSessionCleanupPeriodDays": 1.5},
                {"feedbackSurveyRate": 2},
                {"pluginConfigs": {"p": {"options": 7}}},
                {"autoUpdatesChannel": "nightly"},
                {"defaultShell": "zsh"},
                {"attribution": {"commit": False}},
                {"theme": 7},
                {"env": None},
                {"env": {"CI": []}},
                {"$schema": 7},
                {"permissions": {"deny": ["Bash(touch *)", 1]}},
                {"permissions": {"deny": "Bash(touch *)"}},
            ],
        ),
    ),
    Family(
        "claude/drawn-values",
        ALLOWING,
        Drawn(
            12,
            {
                "key": [
                    "model",
                    "language",
                    "spinnerVerbs",
                    "fallbackModel",
                    "footerLinksRegexes",
                    "modelOverrides",
                    "skillListingMaxDescChars",
                    "defaultView",
                    "forceLoginMethod",
                    "voice",
                    "worktree",
                    "tui",
                    "autoMode",
                    "companyAnnouncements",
                ],
                "value": [None, True, -1, 1.5, "x", ["x"], [1], {"mode": "x"}, {"x": 1}],
            },
            lambda key, value: beside_denial({key: value}),
        ),
    ),
    Family(
        "claude/server-approvals", Scene(SERVER), each(lambda rule: with_server(allow(rule)), SERVER_RULES)
    ),
    Family(
        "claude/server-denials",
        Scene(SERVER, user_settings=USER_ALLOWS),
        {
            **each(lambda rule: with_server(deny(rule)), SERVER_RULES),
            "disabled": with_server({SETTINGS: json.dumps({"disabledMcpjsonServers": ["db"]})}),
            "denied": with_server({SETTINGS: json.dumps({"deniedMcpServers": [{"serverName": "db"}]})}),
            "denied-by-text": with_server({SETTINGS: json.dumps({"deniedMcpServers": ["db"]})}),
        },
    ),
]
