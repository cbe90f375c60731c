//! The actions that start an agent, and what each of their inputs means.

use super::arguments::{Options, Scale, json};
use super::files::Purpose;
use super::harmless::is_release;
use super::job::Site;
use super::remote::is_from_pull_request;
use super::{AgentStep, Aspect, as_given, command_line, credentials};
use crate::expression::secrets_in;
use crate::inputs::client::Client;
use crate::text::source::Text;
use crate::text::words::is_among;
use crate::text::work::{Bounded, Work};

pub struct Action {
    pub name: &'static str,
    pub client: Client,
    /// Whether it refuses those who cannot write to the repository, unless an input admits them.
    checks_access: bool,
    /// Spaces separate the names. An input with no row needs review when it is added, changed or dropped.
    inputs: &'static [(&'static str, Input)],
}

#[derive(Clone, Copy)]
enum Input {
    Harmless,
    /// Dropping it is harmless.
    Gives,
    /// The secret with which it logs in to the model, and which the agent can read.
    Key,
    /// Whom it logs in as, with no key.
    Identity,
    /// Harmless if it names a release, and not an alias, a URL or a branch.
    Version,
    /// Lines such as `NAME: value`.
    Variables,
    /// Names with commas between them, each of which is kept out.
    Excluded,
    /// Names with commas between them, or `*`.
    Users,
    Bots,
    /// The token that the agent gets. Without it, the action fetches its app's, which can write.
    Token,
    AllowedTools,
    DeniedTools,
    Mode(&'static Scale),
    /// A command line.
    Arguments,
    /// The client's settings as JSON, or the path of a file that holds them.
    Settings,
    /// MCP servers, in the same two ways.
    Servers,
    /// The folder of Codex's own settings.
    Home,
    /// A switch that holds the agent back.
    Limit,
    /// Things that each give power, as a JSON list or one to a line.
    Items,
    /// Lines such as `actions: read`.
    Scopes,
    /// Names with commas between them. With none, there is no limit.
    Only,
}

const ACTIONS: &[Action] = &[
    Action {
        name: "anthropics/claude-code-action",
        client: Client::Claude,
        checks_access: true,
        inputs: CLAUDE,
    },
    Action {
        name: "anthropics/claude-code-base-action",
        client: Client::Claude,
        checks_access: false,
        inputs: CLAUDE,
    },
    Action {
        name: "openai/codex-action",
        client: Client::Codex,
        checks_access: true,
        inputs: CODEX,
    },
    Action {
        name: "google-github-actions/run-gemini-cli",
        client: Client::Gemini,
        checks_access: false,
        inputs: GEMINI,
    },
    Action {
        name: "anomalyco/opencode/github",
        client: Client::OpenCode,
        checks_access: true,
        inputs: OPENCODE,
    },
    Action {
        name: "sst/opencode/github",
        client: Client::OpenCode,
        checks_access: true,
        inputs: OPENCODE,
    },
];

#[rustfmt::skip]
const CLAUDE: &[(&str, Input)] = &[
    ("allowed_non_write_users", Input::Users),
    ("allowed_bots", Input::Bots),
    ("github_token", Input::Token),
    ("claude_args", Input::Arguments),
    ("settings", Input::Settings),
    ("mcp_config", Input::Servers),
    ("allowed_tools", Input::AllowedTools),
    ("disallowed_tools", Input::DeniedTools),
    ("plugins plugin_marketplaces", Input::Items),
    ("additional_permissions", Input::Scopes),
    ("include_comments_by_actor", Input::Only),
    ("exclude_comments_by_actor", Input::Excluded),
    ("anthropic_api_key claude_code_oauth_token", Input::Key),
    ("anthropic_federation_rule_id anthropic_organization_id anthropic_service_account_id
      anthropic_workspace_id", Input::Identity),
    ("claude_env", Input::Variables),
    ("anthropic_oidc_audience base_branch display_report path_to_bun_executable
      path_to_claude_code_executable show_full_output ssh_signing_key track_progress use_bedrock
      use_foundry use_vertex", Input::Gives),
    ("append_system_prompt assignee_trigger bot_id bot_name branch_name_template branch_prefix
      classify_inline_comments custom_instructions direct_prompt fallback_model include_fix_links
      label_trigger max_turns system_prompt timeout_minutes trigger_phrase use_commit_signing
      use_sticky_comment", Input::Harmless),
];

#[rustfmt::skip]
const CODEX: &[(&str, Input)] = &[
    ("allow-users", Input::Users),
    ("allow-bot-users", Input::Bots),
    ("codex-args", Input::Arguments),
    ("sandbox", Input::Mode(&Scale::SANDBOX)),
    ("safety-strategy", Input::Mode(&Scale::SAFETY_STRATEGY)),
    ("codex-home", Input::Home),
    ("codex-version", Input::Version),
    ("openai-api-key", Input::Key),
    ("allow-bots responses-api-endpoint", Input::Gives),
    ("effort output-file output-schema output-schema-file", Input::Harmless),
];

#[rustfmt::skip]
const GEMINI: &[(&str, Input)] = &[
    ("settings", Input::Settings),
    ("extensions", Input::Items),
    ("gemini_api_key google_api_key", Input::Key),
    ("gemini_cli_version", Input::Version),
    ("gcp_project_id gcp_service_account gcp_token_format gcp_workload_identity_provider
      gemini_debug upload_artifacts use_gemini_code_assist use_vertex_ai", Input::Gives),
    ("gcp_location gemini_model github_issue_number github_pr_number use_pnpm workflow_name",
     Input::Harmless),
];

const OPENCODE: &[(&str, Input)] = &[
    ("use_github_token", Input::Limit),
    ("share", Input::Gives),
    ("mentions variant", Input::Harmless),
];

const HARMLESS_TO_ALL: &[&str] = &["model", "prompt", "prompt-file", "prompt_file"];

impl Action {
    pub fn named_in(text: &str) -> Option<&'static Self> {
        let text = text.to_ascii_lowercase();
        ACTIONS.iter().find(|action| text.contains(action.name))
    }

    /// `uses` is `OWNER/NAME@VERSION`, perhaps with a folder after the name.
    pub fn used_by(uses: &str) -> Option<&'static Self> {
        let uses = uses.trim().to_ascii_lowercase();
        let uses = uses.replace("claude-code-action/base-action", "claude-code-base-action");
        ACTIONS.iter().find(|action| {
            let rest = uses.strip_prefix(action.name);
            rest.is_some_and(|rest| rest.starts_with(['@', '/']))
        })
    }

    /// The vendor's own action, whose names for inputs a reusable workflow tends to keep.
    pub fn of(client: Client) -> Option<&'static Self> {
        ACTIONS.iter().find(|action| action.client == client)
    }

    pub fn knows(&self, input: &str) -> bool {
        self.inputs.iter().any(|(known, _)| is_among(input, known))
    }

    pub fn read_into(&self, agent: &mut AgentStep, site: &Site, work: &Work) -> Bounded<()> {
        if !self.checks_access {
            agent.admit_anyone();
        }
        let mut options = Options::new(agent, Some(site));
        options.is_unlimited = matches!(self.client, Client::Gemini | Client::OpenCode);
        let inputs = site.given_inputs(work)?;
        let has = |wanted: &str| inputs.iter().any(|(name, _)| name == wanted);
        options.has_token = has("github_token");
        if let Some(uses) = site.uses().filter(|uses| is_from_pull_request(uses)) {
            options.other("uses", uses, site.place.span);
        }
        // With no prompt it answers mentions, for which it may edit, commit and push.
        if self.name == ACTIONS[0].name && !has("prompt") && !has("direct_prompt") {
            options.other("prompt", "left out", site.place.span);
        }
        for (name, value) in &inputs {
            self.read_input(&mut options, name, value);
        }
        options.finish();
        Ok(())
    }

    pub fn read_input(&self, options: &mut Options, name: &str, value: &Text) {
        let row = self.inputs.iter().find(|(known, _)| is_among(name, known));
        match row.map(|&(_, input)| input) {
            Some(Input::Key) if secrets_in(value).iter().all(|it| is_models_key(it)) => {}
            Some(Input::Identity) => {}
            Some(Input::Version) if is_release(value) => {}
            Some(Input::Harmless | Input::Key) => options.note_secrets(value, value.span),
            None if HARMLESS_TO_ALL.contains(&name) => options.note_secrets(value, value.span),
            Some(Input::Variables) => {
                for (name, given) in value.lines().filter_map(|line| line.split_once(':')) {
                    credentials::read_variable(
                        options.agent,
                        name.trim(),
                        given.trim(),
                        value.span,
                    );
                }
            }
            Some(Input::Excluded) => {
                for actor in value.split(',') {
                    options.limit(name, actor, value.span);
                }
            }
            Some(Input::Users) => {
                if value.split(',').any(|user| user.trim() == "*") {
                    let place = options.agent.place.source.at(value.span);
                    options.agent.exposure.admits_anyone = Some(place);
                }
                // Claude's action heeds the list only if it is given a token.
                admit(options.agent, name, value, 1 + u64::from(options.has_token));
            }
            Some(Input::Bots) => admit(options.agent, name, value, 1),
            Some(Input::Token) if value.trim() == "${{ github.token }}" => {
                options.limit(name, value, value.span)
            }
            Some(Input::Token | Input::Version) => options.other(name, value, value.span),
            Some(Input::AllowedTools) => options.allow(value, value.span),
            Some(Input::DeniedTools) => options.deny(value, value.span),
            Some(Input::Mode(scale)) => options.set_mode(scale, value, value.span),
            Some(Input::Arguments) => command_line::read_arguments(options, value),
            Some(Input::Items) => read_items(options, name, value),
            Some(Input::Scopes) => read_scopes(options.agent, name, value),
            // A bot's name has brackets, at which a list of rules is split.
            Some(Input::Only) => {
                options.keep_only(name, &value.replace("[bot]", "(bot)"), value.span)
            }
            Some(Input::Settings) => options.read_settings(value, value.span),
            Some(Input::Servers) => options.read_servers("--mcp-config", value, value.span),
            Some(Input::Home) => {
                options.name_file(Purpose::CodexHome, value);
                options.other(name, value, value.span);
            }
            // The actions' switches are all off unless they are set.
            None | Some(Input::Limit | Input::Gives) if value.value == "false" => {}
            Some(Input::Limit) => options.limit(name, value, value.span),
            None => options.unknown(name, value, value.span),
            Some(Input::Gives) => {
                options.name_files(value, value.span);
                options.other(name, value, value.span);
            }
        }
    }
}

/// `secret` is a name such as `secrets.anthropic_api_key`.
fn is_models_key(secret: &str) -> bool {
    const VENDORS: &str = "anthropic claude openai codex gemini google openrouter llm ai model";
    let name = secret.rsplit('.').next().unwrap_or(secret).to_lowercase();
    let has_word = |words: &str| name.split(['_', '-']).any(|word| is_among(word, words));
    let is_key = has_word("key apikey token") && !has_word("private app github");
    is_key && (has_word(VENDORS) || name == "api_key")
}

fn read_items(options: &mut Options, input: &str, items: &Text) {
    match json(items).filter(|root| root.as_list().is_some()) {
        Some(list) => {
            for item in list.items() {
                options.other(input, &as_given(item), items.span);
            }
        }
        None => {
            for line in items.lines().filter(|line| !line.trim().is_empty()) {
                options.other(input, line, items.span);
            }
        }
    }
}

fn read_scopes(agent: &mut AgentStep, input: &str, scopes: &Text) {
    for line in scopes.lines().map(str::trim).filter(|it| !it.is_empty()) {
        let (scope, rank) = match line
            .split_once(':')
            .map(|(scope, access)| (scope, access.trim()))
        {
            Some((scope, "none")) => (scope, 0),
            Some((scope, "read")) => (scope, 1),
            Some((scope, "write")) => (scope, 2),
            _ => (line, 2),
        };
        agent.rule(Aspect::Listed(input.into()), scope, rank, line, scopes.span);
    }
}

fn admit(agent: &mut AgentStep, input: &str, names: &Text, rank: u64) {
    for name in names
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty())
    {
        agent.rule(
            Aspect::Users(input.into()),
            &name.to_lowercase(),
            rank,
            name,
            names.span,
        );
    }
}
