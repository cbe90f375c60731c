//! How to reach one MCP server, as the policy or a client config says.

use std::collections::HashSet;
use std::sync::Arc;

use smol_str::SmolStr;

use super::variables::Variables;
use crate::syntax::Node;
use crate::syntax::reader::Reader;
use crate::text::source::{Source, Span, Text};
use crate::text::words::quote;

/// Strings are as written, with their variables unexpanded.
#[derive(Clone, Debug)]
pub struct Server {
    pub source: Arc<Source>,
    pub name: Text,
    /// The entry as written.
    pub entry: Node,
    pub launch: Launch,
    pub env: Vec<(Text, Text)>,
    pub headers: Vec<(Text, Text)>,
    /// Whether to list it as a client that can ask its user questions.
    pub elicitation: bool,
    pub variables: Variables,
    /// The values of `env` and `headers` that stand for a variable which the entry passes by name.
    pub passed_by_name: HashSet<SmolStr>,
    /// The keys that lead to the mapping that holds the entry.
    pub section: &'static [&'static str],
    /// What else the entry gives besides `launch`. Clients differ on which they take.
    pub other_launches: Vec<Launch>,
    /// `command` as written, if it was a whole command line and has been split.
    pub command_line: Option<Text>,
    /// A shell command that the client runs to get headers.
    pub helper: Option<Text>,
    /// A digest of each further setting that decides what runs or what it receives, such as `cwd`.
    pub settings: Vec<(Text, SmolStr)>,
    pub disabled: bool,
}

impl Server {
    pub fn new(source: &Arc<Source>, name: Text, entry: &Node, launch: Launch) -> Self {
        Self {
            source: Arc::clone(source),
            name,
            entry: entry.clone(),
            launch,
            env: Vec::new(),
            headers: Vec::new(),
            elicitation: false,
            variables: Variables::Shell,
            passed_by_name: HashSet::new(),
            section: &["servers"],
            other_launches: Vec::new(),
            command_line: None,
            helper: None,
            settings: Vec::new(),
            disabled: false,
        }
    }

    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        std::iter::once(&self.launch).chain(&self.other_launches)
    }

    /// One of the server's strings with its variables filled in, as its client would do it.
    /// `lookup` is asked for environment variables, for the id of an `${input:id}`, and for
    /// `workspaceFolder`, which is otherwise `.`. The error says which variable has no value.
    pub fn expand(
        &self,
        text: &str,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<String, String> {
        let variables = if self.passed_by_name.contains(text) {
            Variables::Shell
        } else {
            self.variables
        };
        variables.expand(text, &lookup)
    }
}

#[derive(Clone, Debug)]
pub enum Launch {
    Stdio {
        command: Text,
        args: Vec<Text>,
    },
    /// `sse` is set when the entry asks for the older HTTP+SSE transport.
    Remote {
        url: Text,
        sse: bool,
    },
}

impl Launch {
    pub fn span(&self) -> Span {
        match self {
            Self::Stdio { command: text, .. } | Self::Remote { url: text, .. } => text.span,
        }
    }
}

/// An entry of the policy's `servers`.
pub fn read_from_policy(reader: &mut Reader, name: Text, node: &Node) -> Option<Server> {
    reader.map(node, &format!("servers.{name}"))?;
    reader.only(
        node,
        &[
            "url",
            "type",
            "headers",
            "command",
            "args",
            "env",
            "elicitation",
        ],
    );
    let transport = node
        .given("type")
        .and_then(|word| reader.one_of(word, "type", &["stdio", "http", "sse"]));
    let launch = match (node.given("command"), node.given("url")) {
        (Some(command), None) => Launch::Stdio {
            command: reader.text(command, "command")?,
            args: node
                .given("args")
                .map(|args| reader.texts(args, "args"))
                .unwrap_or_default(),
        },
        (None, Some(url)) => Launch::Remote {
            url: reader.text(url, "url")?,
            sse: transport == Some("sse"),
        },
        _ => {
            reader.error(
                name.span,
                format!(
                    "the server {} needs either `command` or `url`",
                    quote(&name)
                ),
            );
            return None;
        }
    };
    let mut pairs = |field| {
        node.given(field)
            .map(|pairs| reader.text_pairs(pairs, field))
            .unwrap_or_default()
    };
    let (env, headers) = (pairs("env"), pairs("headers"));
    let elicitation = node
        .given("elicitation")
        .and_then(|flag| reader.flag(flag, "elicitation"))
        .unwrap_or(false);
    Some(Server {
        env,
        headers,
        elicitation,
        ..Server::new(reader.source, name, node, launch)
    })
}
