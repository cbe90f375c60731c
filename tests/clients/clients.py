"""How to start each client with no network and no sign-in, in a folder that its user trusts."""

import json
import os
import shlex
from abc import ABC, abstractmethod
from pathlib import Path
from subprocess import Popen
from typing import Any, ClassVar

import wires
from family import command_hook
from model import URL
from scene import PRIVATE, Call, Files, Scene, merged, toml
from wires import Json, ToolUse

TOOLS = Path(__file__).resolve().parents[2] / "target/tools"
INSTALLED = Path(os.environ.get("FLOWPIN_CLIENTS", TOOLS / "clients")).resolve()
PACKAGES = INSTALLED / "node_modules"
# What the clients unpack or compile on their first start. It holds no settings.
CACHE = INSTALLED / "cache"


class Client(ABC):
    name: ClassVar[str]
    package: ClassVar[str]
    program: ClassVar[list[str]]
    wire: ClassVar[wires.Wire]
    variables: ClassVar[dict[str, str]]

    def version(self) -> str:
        return json.loads((PACKAGES / self.package / "package.json").read_text())["version"]

    @abstractmethod
    def home(self, project: Path, scene: Scene) -> Files:
        """The files of a user who trusts `project`."""

    @abstractmethod
    def arguments(self, prompt: str) -> list[str]: ...

    @abstractmethod
    def spell(self, tool: str, given: Json) -> ToolUse | None:
        """The client's form of one of the tools that all clients have."""

    def tool_use(self, call: Call, project: Path) -> ToolUse:
        given = dict(call.arguments)
        if call.tool in ("write", "edit", "read"):
            given["path"] = os.path.normpath(project / given["path"])
        return self.spell(call.tool, given) or ToolUse(call.tool, call.arguments)

    def converse(self, process: Popen[str], scene: Scene, project: Path) -> str:
        """Sees the run through, and returns what it printed."""
        return process.communicate()[0]


class Claude(Client):
    name = "claude"
    package = "@anthropic-ai/claude-code"
    program: ClassVar = [f"{PACKAGES}/{package}-linux-x64/claude"]
    wire = wires.MESSAGES
    variables: ClassVar = {
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": URL,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
        "ENABLE_TOOL_SEARCH": "false",
    }

    def home(self, project: Path, scene: Scene) -> Files:
        state = {"hasCompletedOnboarding": True, "projects": {str(project): {"hasTrustDialogAccepted": True}}}
        settings = scene.user_settings
        if scene.answer is not None:
            reply = {"hookEventName": "Elicitation", **scene.answer}
            command = shlex.join(["echo", json.dumps({"hookSpecificOutput": reply})])
            settings = merged({"hooks": {"Elicitation": command_hook(command)}}, settings)
        return {".claude.json": json.dumps(state), ".claude/settings.json": json.dumps(settings)}

    def arguments(self, prompt: str) -> list[str]:
        return ["-p", prompt, "--output-format", "stream-json", "--verbose"]

    def spell(self, tool: str, given: Json) -> ToolUse | None:
        match tool:
            case "shell":
                return ToolUse("Bash", given)
            case "write":
                return ToolUse("Write", {"file_path": given["path"], "content": "new"})
            case "edit":
                return ToolUse(
                    "Edit", {"file_path": given["path"], "old_string": PRIVATE, "new_string": "new"}
                )
            case "read":
                return ToolUse("Read", {"file_path": given["path"]})
            case "mcp":
                return ToolUse(f"mcp__{given['server']}__{given['tool']}", given["arguments"])
        return None


class Codex(Client):
    """Driven as its editors drive it: `codex exec` stops at a faulty rule, but the app server runs on."""

    name = "codex"
    package = "@openai/codex"
    program: ClassVar = [f"{PACKAGES}/{package}-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex"]
    wire = wires.RESPONSES
    variables: ClassVar = {"MOCK_KEY": "dummy"}

    def home(self, project: Path, scene: Scene) -> Files:
        provider = {"name": "mock", "base_url": f"{URL}/v1", "env_key": "MOCK_KEY", "wire_api": "responses"}
        settings = {
            "model": "mock",
            "model_provider": "mock",
            "model_providers": {"mock": provider},
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": {"plugins": False},
            # Otherwise the sandbox would allow writing to all of a scratch folder under /tmp.
            "sandbox_workspace_write": {"exclude_slash_tmp": True},
            "projects": {str(project): {"trust_level": "trusted"}},
        }
        return {".codex/config.toml": toml(merged(settings, scene.user_settings))}

    def arguments(self, prompt: str) -> list[str]:
        return ["app-server"]

    def spell(self, tool: str, given: Json) -> ToolUse | None:
        match tool:
            case "shell":
                return ToolUse("exec_command", {"cmd": given["command"], "login": False})
            case "mcp":
                return ToolUse(given["tool"], given["arguments"], namespace=f"mcp__{given['server']}")
        return None

    def converse(self, process: Popen[str], scene: Scene, project: Path) -> str:
        server, folder = AppServer(process, scene.answer), os.path.normpath(project / scene.folder)
        try:
            server.open()
            # The user accepts the project's hooks, as Codex runs none before that.
            listed = server.ask("hooks/list", {"cwds": [folder]})["data"]
            with (project.parent / "home/.codex/config.toml").open("a") as config:
                for hook in (hook for entry in listed for hook in entry["hooks"]):
                    config.write(f"[hooks.state.{json.dumps(hook['key'])}]\n")
                    config.write(toml({"trusted_hash": hook["currentHash"]}))
            thread = server.ask("thread/start", {"cwd": folder})["thread"]["id"]
            server.ask("turn/start", {"threadId": thread, "input": [{"type": "text", "text": scene.prompt}]})
            while server.receive().get("method") != "turn/completed":
                pass
        except ConnectionError as refusal:
            server.lines.append(f"{refusal}\n")
        return "".join(server.lines) + process.communicate()[0]


class AppServer:
    """Codex's JSON lines. Every question of its own is declined, and a server's gets `answer`."""

    def __init__(self, process: Popen[str], answer: Json | None = None) -> None:
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout
        self.answer = answer
        self.lines: list[str] = []

    def open(self) -> None:
        self.ask("initialize", {"clientInfo": {"name": "harness", "version": "1"}})
        self.send({"method": "initialized"})

    def send(self, message: Json) -> None:
        print(json.dumps(message), file=self.input, flush=True)

    def receive(self) -> Json:
        line = self.output.readline()
        if not line:
            raise ConnectionError("the app server has stopped")
        self.lines.append(line)
        message = json.loads(line)
        if "id" in message and "method" in message:
            self.send({"id": message["id"], "result": self.reply_to(message)})
        return message

    def reply_to(self, question: Json) -> Json:
        if question["method"] != "mcpServer/elicitation/request":
            return {"decision": "decline"}
        # Codex asks for leave to call a tool in the same way.
        is_approval = "codex_approval_kind" in (question["params"].get("_meta") or {})
        if is_approval or self.answer is None:
            return {"action": "decline"}
        return self.answer

    def ask(self, method: str, params: Json) -> Any:
        self.send({"id": method, "method": method, "params": params})
        while (message := self.receive()).get("id") != method:
            pass
        if "error" in message:
            raise ConnectionError(f"the app server refused {method}")
        return message["result"]


class Copilot(Client):
    name = "copilot"
    package = "@github/copilot"
    program: ClassVar = [f"{PACKAGES}/{package}-linux-x64/copilot"]
    wire = wires.CHAT
    variables: ClassVar = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "m",
        "XDG_CACHE_HOME": str(CACHE),
    }

    def home(self, project: Path, scene: Scene) -> Files:
        return {".copilot/config.json": json.dumps({"trustedFolders": [str(project)], **scene.user_settings})}

    def arguments(self, prompt: str) -> list[str]:
        return ["-p", prompt]

    def spell(self, tool: str, given: Json) -> ToolUse | None:
        match tool:
            case "shell":
                return ToolUse("bash", {**given, "description": "Runs it"})
            case "write":
                return ToolUse("create", {"path": given["path"], "file_text": "new"})
            case "edit":
                return ToolUse("edit", {"path": given["path"], "old_str": PRIVATE, "new_str": "new"})
            case "read":
                return ToolUse("view", given)
            case "mcp":
                return ToolUse(f"{given['server']}-{given['tool']}", given["arguments"])
        return None


class Gemini(Client):
    name = "gemini"
    package = "@google/gemini-cli"
    program: ClassVar = [f"{INSTALLED}/node", f"{PACKAGES}/{package}/bundle/gemini.js"]
    wire = wires.GEMINI
    variables: ClassVar = {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": URL,
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "NODE_COMPILE_CACHE": f"{CACHE}/node",
    }

    def home(self, project: Path, scene: Scene) -> Files:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"disableLoopDetection": True},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
        }
        return {
            ".gemini/settings.json": json.dumps(merged(settings, scene.user_settings)),
            ".gemini/trustedFolders.json": json.dumps({str(project): "TRUST_FOLDER"}),
        }

    def arguments(self, prompt: str) -> list[str]:
        return ["-m", "gemini-2.5-flash", "-o", "stream-json", "-p", prompt]

    def spell(self, tool: str, given: Json) -> ToolUse | None:
        match tool:
            case "shell":
                return ToolUse("run_shell_command", given)
            case "write":
                return ToolUse("write_file", {"file_path": given["path"], "content": "new"})
            case "edit":
                change = {"instruction": "Edit it", "old_string": PRIVATE, "new_string": "new"}
                return ToolUse("replace", {"file_path": given["path"], **change})
            case "read":
                return ToolUse("read_file", {"file_path": given["path"]})
            case "mcp":
                return ToolUse(f"mcp_{given['server']}_{given['tool']}", given["arguments"])
        return None


class OpenCode(Client):
    name = "opencode"
    package = "opencode-ai"
    program: ClassVar = [f"{PACKAGES}/opencode-linux-x64/bin/opencode"]
    wire = wires.CHAT
    variables: ClassVar = {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_SHARE": "1",
        "npm_config_offline": "true",
    }

    def home(self, project: Path, scene: Scene) -> Files:
        options = {"baseURL": f"{URL}/v1", "apiKey": "dummy"}
        settings = {
            "model": "mock/m",
            "enabled_providers": ["mock"],
            "provider": {
                "mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
            },
            "snapshot": False,
            # Otherwise the first refusal would end the run.
            "experimental": {"continue_loop_on_deny": True},
        }
        return {".config/opencode/opencode.json": json.dumps(merged(settings, scene.user_settings))}

    def arguments(self, prompt: str) -> list[str]:
        start = ["run", "--title", "t", "--format", "json"]
        return [*start, "--command", prompt[1:]] if prompt.startswith("/") else [*start, prompt]

    def spell(self, tool: str, given: Json) -> ToolUse | None:
        match tool:
            case "shell":
                return ToolUse("bash", {**given, "description": "Runs it"})
            case "write":
                return ToolUse("write", {"filePath": given["path"], "content": "new"})
            case "edit":
                return ToolUse("edit", {"filePath": given["path"], "oldString": PRIVATE, "newString": "new"})
            case "read":
                return ToolUse("read", {"filePath": given["path"]})
            case "mcp":
                return ToolUse(f"{given['server']}_{given['tool']}", given["arguments"])
        return None


CLIENTS = {client.name: client for client in (Claude(), Codex(), Copilot(), Gemini(), OpenCode())}
