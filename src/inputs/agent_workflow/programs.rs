//! The agents' command-line programs, and what each of their flags means.

use super::arguments::Scale;
use crate::inputs::client::Client;
use crate::text::paths::file_name;
use crate::text::words::is_among;

/// Cursor's program is also called `agent`, which says nothing unless it has this variable.
pub const CURSOR_KEY: &str = "CURSOR_API_KEY";

/// In each text, spaces separate the names.
pub struct Program {
    pub name: &'static str,
    pub client: Client,
    /// On npm.
    package: &'static str,
    /// The subcommands that set the agent to work.
    pub tasks: &'static str,
    /// The subcommands that do not.
    pub other_subcommands: &'static str,
    /// Whether it takes a task or a prompt's flag to tell it from another program of that name, or from its interactive mode.
    pub needs_task: bool,
    /// A flag with no row takes one value, and needs review when it is added, changed or dropped.
    flags: &'static [(&'static str, Flag)],
}

#[derive(Clone, Copy)]
pub enum Flag {
    /// A switch that has it answer a prompt and exit.
    Batch,
    /// The same, with the prompt as its value.
    Prompt,
    HarmlessSwitch,
    HarmlessValue,
    /// A switch that may give it power.
    Switch,
    /// The same with a value.
    Gives,
    /// A switch that holds it back, by its long name.
    Limit(&'static str),
    ApprovesAll,
    /// Its value may give or hold back.
    Decides,
    /// Of all that there is, it keeps only the names in its value.
    Only(&'static str),
    /// The same for tools. This and the next four take every word up to the next flag.
    OnlyTools,
    AllowedTools,
    DeniedTools,
    /// Each is JSON or a path.
    Servers,
    Folders,
    Settings,
    /// One of Codex's settings, as `KEY=VALUE`.
    Config,
    Mode(&'static Scale),
    Sets(&'static Scale, &'static str),
}

#[rustfmt::skip]
pub const PROGRAMS: &[Program] = &[
    Program {
        name: "claude",
        client: Client::Claude,
        package: "@anthropic-ai/claude-code",
        tasks: "",
        other_subcommands: "agents auth config doctor install mcp migrate-installer plugin plugins setup-token
                 update upgrade",
        needs_task: false,
        flags: &[
            ("-p --print", Flag::Batch),
            ("-c --continue --disable-slash-commands --fork-session --no-chrome
              --include-partial-messages --no-session-persistence --replay-user-messages",
             Flag::HarmlessSwitch),
            ("-d -r -n --append-system-prompt-file --debug-file --input-format --name --resume
              --session-id --system-prompt-file", Flag::HarmlessValue),
            ("--allow-dangerously-skip-permissions --chrome --ide", Flag::Switch),
            ("--dangerously-skip-permissions",
             Flag::Sets(&Scale::PERMISSION_MODE, "bypassPermissions")),
            ("--permission-mode", Flag::Mode(&Scale::PERMISSION_MODE)),
            ("--strict-mcp-config", Flag::Limit("--strict-mcp-config")),
            ("--agents --plugin-dir", Flag::Gives),
            // A source that is left out takes its denials and guards with it.
            ("--setting-sources", Flag::Decides),
            ("--settings", Flag::Settings),
            ("--allowedTools --allowed-tools", Flag::AllowedTools),
            ("--disallowedTools --disallowed-tools", Flag::DeniedTools),
            ("--mcp-config", Flag::Servers),
            ("--add-dir", Flag::Folders),
            ("--tools", Flag::OnlyTools),
        ],
    },
    Program {
        name: "codex",
        client: Client::Codex,
        package: "@openai/codex",
        tasks: "exec e review",
        other_subcommands: "app-server apply completion debug execpolicy features help login logout mcp
                 mcp-server plugin sandbox",
        needs_task: false,
        flags: &[
            ("--ephemeral --skip-git-repo-check --last --uncommitted --oss -q",
             Flag::HarmlessSwitch),
            ("-o -i --output-last-message --image --base --commit --title", Flag::HarmlessValue),
            ("--full-auto", Flag::Sets(&Scale::SANDBOX, "workspace-write")),
            ("--yolo --dangerously-bypass-approvals-and-sandbox",
             Flag::Sets(&Scale::SANDBOX, "danger-full-access")),
            ("--search --dangerously-bypass-hook-trust", Flag::Switch),
            ("-s --sandbox", Flag::Mode(&Scale::SANDBOX)),
            ("-c --config", Flag::Config),
            ("--add-dir", Flag::Gives),
        ],
    },
    Program {
        name: "gemini",
        client: Client::Gemini,
        package: "@google/gemini-cli",
        tasks: "",
        other_subcommands: "extension extensions hooks mcp skills",
        needs_task: false,
        flags: &[
            ("-p -i --prompt --prompt-interactive", Flag::Prompt),
            ("-d -a --all-files", Flag::HarmlessSwitch),
            ("-o -r --resume", Flag::HarmlessValue),
            ("-y --yolo", Flag::Sets(&Scale::APPROVAL_MODE, "yolo")),
            ("--approval-mode", Flag::Mode(&Scale::APPROVAL_MODE)),
            ("-s --sandbox", Flag::Limit("--sandbox")),
            ("--skip-trust", Flag::Switch),
            ("--allowed-tools", Flag::AllowedTools),
            ("--include-directories", Flag::Folders),
            ("-e --extensions", Flag::Only("--extensions")),
            ("--allowed-mcp-server-names", Flag::Only("--allowed-mcp-server-names")),
            ("--policy", Flag::Decides),
        ],
    },
    Program {
        name: "opencode",
        client: Client::OpenCode,
        package: "opencode-ai",
        tasks: "run",
        other_subcommands: "agent auth debug export import mcp models serve session stats upgrade",
        needs_task: true,
        flags: &[
            ("-c --continue --print-logs --thinking", Flag::HarmlessSwitch),
            ("-f -s --file --format --session --title --variant", Flag::HarmlessValue),
            ("--share --dangerously-skip-permissions", Flag::Switch),
            ("--agent", Flag::Decides),
        ],
    },
    Program {
        name: "copilot",
        client: Client::VsCode,
        package: "@github/copilot",
        tasks: "",
        // The second line is of AWS's program of the same name.
        other_subcommands: "help login mcp plugin update version
                 app deploy env init job pipeline secret storage svc task",
        needs_task: true,
        flags: &[
            ("-p -i --prompt --prompt-file --interactive", Flag::Prompt),
            ("-s --silent --autopilot --continue --disable-builtin-mcps --no-ask-user
              --no-auto-update --no-custom-instructions", Flag::HarmlessSwitch),
            ("--log-dir --max-autopilot-continues --reasoning-effort --resume --share --stream",
             Flag::HarmlessValue),
            ("--allow-all-tools", Flag::ApprovesAll),
            ("--allow-all --yolo", Flag::Sets(&Scale::APPROVAL_MODE, "yolo")),
            ("--allow-all-paths --allow-all-urls --enable-all-github-mcp-tools", Flag::Switch),
            ("--add-dir --allow-url --add-github-mcp-tool --add-github-mcp-toolset", Flag::Gives),
            ("--allow-tool", Flag::AllowedTools),
            ("--deny-tool --excluded-tools", Flag::DeniedTools),
            ("--available-tools", Flag::OnlyTools),
            ("--additional-mcp-config", Flag::Servers),
            ("--agent --deny-url --disable-mcp-server", Flag::Decides),
        ],
    },
    Program {
        name: "cursor-agent",
        client: Client::Cursor,
        package: "",
        tasks: "",
        other_subcommands: "about create-chat login logout ls mcp models status update upgrade whoami",
        needs_task: false,
        flags: &[
            ("-p --print", Flag::Batch),
            ("--stream-partial-output", Flag::HarmlessSwitch),
            ("--api-key --resume", Flag::HarmlessValue),
            ("-f --force --yolo", Flag::ApprovesAll),
            ("--approve-mcps --trust --browser", Flag::Switch),
            ("--sandbox --mode", Flag::Decides),
        ],
    },
];

#[rustfmt::skip]
const COMMON_FLAGS: &[(&str, Flag)] = &[
    ("--debug --json --no-color --quiet --verbose", Flag::HarmlessSwitch),
    ("-m --append-system-prompt --color --effort --fallback-model --json-schema --log-level
      --max-budget-usd --max-turns --model --output-format --output-schema --prompt-file
      --system-prompt", Flag::HarmlessValue),
];

/// No program but an agent takes these.
pub const AGENTS_FLAGS: &str = "--allow-all-tools --allow-tool --allowed-tools --allowedTools \
    --append-system-prompt --approval-mode --approve-mcps --deny-tool --disallowed-tools \
    --dangerously-bypass-approvals-and-sandbox --dangerously-skip-permissions --disallowedTools \
    --full-auto --mcp-config --permission-mode --skip-git-repo-check --yolo";

impl Program {
    pub fn of(client: Client) -> Option<&'static Self> {
        PROGRAMS.iter().find(|program| program.client == client)
    }

    /// `name` is the last part of a path or of a package's name.
    pub fn called(name: &str) -> Option<&'static Self> {
        let mut programs = PROGRAMS.iter();
        programs.find(|it| it.name == name || file_name(it.package) == name)
    }

    pub fn of_package(package: &str) -> Option<&'static Self> {
        PROGRAMS
            .iter()
            .find(|it| !package.is_empty() && it.package == package)
    }

    /// Whether `text` has any agent's name in it.
    pub fn is_named_in(text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        PROGRAMS.iter().any(|program| text.contains(program.name))
    }

    pub fn flag(&self, name: &str) -> Option<Flag> {
        let mut rows = self.flags.iter().chain(COMMON_FLAGS);
        rows.find(|(names, _)| is_among(name, names))
            .map(|&(_, flag)| flag)
    }
}
