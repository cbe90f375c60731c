//! One server entry of a client config. No message quotes a value, which may be a secret.

use smol_str::format_smolstr;

use super::dialects::Client;
use super::entry_grants::is_disabled;
use super::format::Keys;
use super::reader::ConfigReader;
use super::settings::Setting;
use crate::launch::guard;
use crate::launch::server::{Launch, Server};
use crate::syntax::{Node, Value};
use crate::text::source::Text;
use crate::text::words::quote;

/// In the order in which Gemini CLI prefers them.
pub const URL_FIELDS: Keys = &["httpUrl", "url", "serverUrl"];
pub const HELPER_FIELDS: Keys = &["headersHelper", "http_headers_helper"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transport {
    Stdio,
    Http,
    Sse,
}

/// Whether `node` says how to reach a server.
pub fn has_launch(node: &Node) -> bool {
    URL_FIELDS
        .iter()
        .chain(&["command"])
        .any(|field| node.given(field).is_some())
}

impl ConfigReader<'_> {
    fn text(&mut self, node: &Node, field: &str) -> Option<Text> {
        node.as_text()
            .or_else(|| self.mismatch(node, field, "a string"))
    }

    fn filled(&mut self, node: &Node, field: &str) -> Option<Text> {
        let text = self.text(node, field)?;
        if text.trim().is_empty() {
            self.faults.push((text.span, format!("`{field}` is empty")));
            return None;
        }
        Some(text)
    }

    fn list<'n>(&mut self, parent: &'n Node, field: &str) -> &'n [Node] {
        let list = parent.given(field).and_then(|node| {
            node.as_list()
                .or_else(|| self.mismatch(node, field, "a list"))
        });
        list.unwrap_or_default()
    }

    fn texts(&mut self, parent: &Node, field: &str) -> Vec<Text> {
        let item_name = format!("{field}[]");
        self.list(parent, field)
            .iter()
            .filter_map(|item| self.text(item, &item_name))
            .collect()
    }

    /// People write `"PORT": 3000`, and several clients accept it.
    fn pairs(&mut self, parent: &Node, field: &str) -> Vec<(Text, Text)> {
        let map = parent.given(field).and_then(|node| {
            node.as_map()
                .or_else(|| self.mismatch(node, field, "a mapping"))
        });
        let pairs = map.unwrap_or_default().iter().filter_map(|entry| {
            let value = match &entry.value.value {
                Value::Str(text) | Value::Int(text) | Value::Float(text) => text.clone(),
                Value::Bool(flag) => format_smolstr!("{flag}"),
                Value::Null => return None,
                _ => {
                    return self.mismatch(
                        &entry.value,
                        &format!("{field}.{}", entry.name()),
                        "a string",
                    );
                }
            };
            Some((
                entry.key.as_text()?,
                Text {
                    value,
                    span: entry.value.span,
                },
            ))
        });
        pairs.collect()
    }

    /// `None` if the entry gives no usable way to reach a server.
    pub fn server(&mut self, name: &Text, node: &Node) -> Option<Server> {
        if node.as_map().is_none() {
            return self.mismatch(node, name, "a mapping with a `command` or a `url`");
        }
        let transport = self.transport(node);
        // Zed's older form nests the program, its arguments and its variables under `command`.
        let nested = node
            .get("command")
            .filter(|command| self.client == Client::Zed && command.as_map().is_some());
        let (program, command_line) = self
            .program(
                nested.unwrap_or(node),
                if nested.is_some() { "path" } else { "command" },
            )
            .unzip();
        let mut launches = self.addresses(node, transport);
        let is_remote = matches!(transport, Some(Transport::Http | Transport::Sse));
        let fault = match (program.is_some(), !launches.is_empty()) {
            (true, true) if transport.is_none() => {
                Some("has both `command` and `url`, and clients differ on which they use")
            }
            (true, false) if is_remote => Some("has a remote `type`, so it needs a `url`"),
            (false, true) if transport == Some(Transport::Stdio) => {
                Some("has a local `type`, so it needs a `command`")
            }
            _ if !has_launch(node) && !self.is_defined_elsewhere(node) => {
                Some("needs either `command` or `url`")
            }
            _ => None,
        };
        self.faults
            .extend(fault.map(|fault| (name.span, format!("the server {} {fault}", quote(name)))));
        if let Some(program) = program {
            launches.insert(if is_remote { launches.len() } else { 0 }, program);
        }
        let mut launches = launches.into_iter();
        let mut server = Server::new(self.source, name.clone(), node, launches.next()?);
        server.other_launches = launches.collect();
        server.command_line = command_line.flatten();

        server.variables = self.format.variables;
        server.disabled = is_disabled(node);
        for parent in nested.into_iter().chain([node]) {
            server.env.extend(
                ["env", "environment"]
                    .into_iter()
                    .flat_map(|field| self.pairs(parent, field)),
            );
        }
        server.headers.extend(
            ["headers", "http_headers"]
                .into_iter()
                .flat_map(|field| self.pairs(node, field)),
        );
        for &field in HELPER_FIELDS {
            server.helpers.extend(
                node.given(field)
                    .and_then(|helper| self.text(helper, field)),
            );
        }
        self.add_named_variables(&mut server, node);
        guard::see_through(&mut server);
        Some(server)
    }

    /// A server given as nothing but a command line.
    pub fn bare_command(&mut self, setting: &Setting) -> Option<Server> {
        let node = &setting.value;
        let (launch, command_line) = split(self.filled(node, &setting.path())?, Vec::new());
        let server = Server::new(
            self.source,
            Text {
                value: "mcp".into(),
                span: node.span,
            },
            node,
            launch,
        );
        Some(Server {
            command_line,
            variables: self.format.variables,
            ..server
        })
    }

    /// Zed's extensions bring their own command, and an entry may only switch another file's on or off.
    fn is_defined_elsewhere(&self, node: &Node) -> bool {
        let is_switch =
            matches!(node.entries(), [only] if matches!(only.name(), "enabled" | "disabled"));
        is_switch || self.client == Client::Zed
    }

    fn transport(&mut self, node: &Node) -> Option<Transport> {
        let word = self.text(node.given("type")?, "type")?;
        match word.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "stdio" | "local" => Some(Transport::Stdio),
            "http" | "streamablehttp" | "remote" | "ws" | "websocket" => Some(Transport::Http),
            "sse" => Some(Transport::Sse),
            _ => {
                self.faults.push((
                    word.span,
                    "`type` must be `stdio`, `http` or `sse`".to_owned(),
                ));
                None
            }
        }
    }

    fn addresses(&mut self, node: &Node, transport: Option<Transport>) -> Vec<Launch> {
        let is_gemini = self.client == Client::Gemini;
        let launches = URL_FIELDS.iter().filter_map(|&field| {
            let sse = transport.map_or(is_gemini && field == "url", |transport| {
                transport == Transport::Sse
            });
            Some(Launch::Remote {
                url: self.filled(node.given(field)?, field)?,
                sse,
            })
        });
        launches.collect()
    }

    fn program(&mut self, parent: &Node, field: &str) -> Option<(Launch, Option<Text>)> {
        let command = parent.given(field).or_else(|| {
            self.faults.extend(
                (field == "path").then(|| (parent.anchor(), "`command` needs `path`".to_owned())),
            );
            None
        })?;
        let mut args = self.texts(parent, "args");
        if command.as_list().is_none() || self.client != Client::OpenCode {
            return Some(split(self.filled(command, field)?, args));
        }
        let mut words = self.texts(parent, field).into_iter();
        let Some(first) = words.next() else {
            self.faults
                .push((command.span, "`command` is empty".to_owned()));
            return None;
        };
        args.splice(..0, words);
        Some(split(first, args))
    }

    /// Codex names the variables to pass on, where other clients write `${NAME}`.
    fn add_named_variables(&mut self, server: &mut Server, node: &Node) {
        let mut value_of = |variable: &Text, prefix: &str| {
            let value = format_smolstr!("{prefix}${{{variable}}}");
            server.passed_by_name.insert(value.clone());
            Text {
                value,
                span: variable.span,
            }
        };
        for item in self.list(node, "env_vars") {
            let variable = self.text(item.get("name").unwrap_or(item), "env_vars[]");
            server
                .env
                .extend(variable.map(|variable| (variable.clone(), value_of(&variable, ""))));
        }
        for (header, variable) in self.pairs(node, "env_http_headers") {
            server.headers.push((header, value_of(&variable, "")));
        }
        let field = "bearer_token_env_var";
        if let Some(variable) = node.given(field).and_then(|name| self.text(name, field)) {
            let header = Text {
                value: "Authorization".into(),
                span: variable.span,
            };
            server
                .headers
                .push((header, value_of(&variable, "Bearer ")));
        }
    }
}

/// Reads a `command` that holds a whole command line as one, and then returns the line as well.
fn split(command: Text, args: Vec<Text>) -> (Launch, Option<Text>) {
    if !command.trim().contains(char::is_whitespace) || is_path_with_spaces(&command) {
        return (Launch::Stdio { command, args }, None);
    }
    let quoted = shlex::split(&command).filter(|words| !words.is_empty());
    let words = quoted.unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
    let mut words = words.into_iter().map(|word| Text {
        value: word.into(),
        span: command.span,
    });
    let program = words.next().unwrap_or_default();
    (
        Launch::Stdio {
            command: program,
            args: words.chain(args).collect(),
        },
        Some(command),
    )
}

/// Such as `C:\Program Files\nodejs\npx.cmd`, and unlike `/usr/bin/node dist/index.js`.
fn is_path_with_spaces(command: &str) -> bool {
    let mut words = command.split(' ');
    let first = words.next().unwrap_or_default();
    let is_absolute =
        first.starts_with('/') || matches!(first.as_bytes(), [_, b':', b'\\' | b'/', ..]);
    let is_program = first.contains("/bin/")
        || [".exe", ".cmd", ".sh"]
            .iter()
            .any(|end| first.ends_with(end));
    is_absolute
        && !is_program
        && command
            .rsplit(' ')
            .next()
            .is_some_and(|last| last.contains(['/', '\\']))
        && words
            .all(|word| !word.starts_with(['-', '/', '.', '@', '$', '|']) && !word.contains("://"))
}

pub fn holds_servers(section: &Node) -> bool {
    section
        .entries()
        .iter()
        .any(|entry| has_launch(&entry.value))
}
