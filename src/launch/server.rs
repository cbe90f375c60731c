//! How to reach one MCP server, as the policy or a client config says.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use smol_str::SmolStr;

use super::guard::{self, Guard};
use super::oauth::OAuth;
use super::variables::Variables;
use crate::syntax::reader::Reader;
use crate::syntax::{Entry, Node};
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
    /// Only the policy gives this.
    pub oauth: Option<Box<OAuth>>,
    pub variables: Variables,
    /// The values of `env` and `headers` that stand for a variable which the entry passes by name.
    pub passed_by_name: HashSet<SmolStr>,
    /// The keys that lead to the mapping that holds the entry.
    pub section: SmolStr,
    /// What else the entry gives besides `launch`. Clients differ on which they take.
    pub other_launches: Vec<Launch>,
    /// `command` as written, if it was a whole command line and has been split.
    pub command_line: Option<Text>,
    /// Shell commands that the client runs to get headers.
    pub helpers: Vec<Text>,
    /// Set if the entry starts `flowpin guard`. `launch` is then the server behind it.
    pub guard: Option<Box<Guard>>,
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
            oauth: None,
            variables: Variables::Shell,
            passed_by_name: HashSet::new(),
            section: "servers".into(),
            other_launches: Vec::new(),
            command_line: None,
            helpers: Vec::new(),
            guard: None,
            disabled: false,
        }
    }

    /// Whether it starts a guard that takes the server from the policy.
    pub fn defers_to_policy(&self) -> bool {
        self.guard.as_ref().is_some_and(|guard| guard.uses_policy())
    }

    /// Without whatever starts its guard, which is no part of the server that is pinned.
    pub fn unwrapped(&self) -> Cow<'_, Self> {
        if self.guard.is_none() || self.other_launches.is_empty() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self {
            other_launches: Vec::new(),
            ..self.clone()
        })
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
    pub fn words(&self) -> Vec<&Text> {
        match self {
            Self::Stdio { command, args } => std::iter::once(command).chain(args).collect(),
            Self::Remote { url, .. } => vec![url],
        }
    }

    /// Equal for two spellings of one launch.
    pub fn meaning(&self) -> Vec<String> {
        let Self::Remote { url, .. } = self else {
            return self.words().into_iter().map(ToString::to_string).collect();
        };
        let is_plain = !url.contains(['$', '{', '\\']);
        let parsed = url::Url::parse(url).ok().filter(|_| is_plain);
        // No program has an empty name, so this is never equal to a command.
        vec![
            String::new(),
            parsed.map_or_else(|| url.to_string(), String::from),
        ]
    }

    pub fn span(&self) -> Span {
        match self {
            Self::Stdio { command: text, .. } | Self::Remote { url: text, .. } => text.span,
        }
    }
}

/// A server that `lock` and `drift` leave out unless it is named.
#[derive(Clone, Debug)]
pub struct Skip {
    pub name: Text,
    pub reason: Text,
}

/// Each `skip` in the policy's `servers`.
pub fn read_skips(reader: &mut Reader, servers: &Node) -> Vec<Skip> {
    let entries = servers.entries().iter();
    entries
        .filter_map(|entry| read_skip(reader, entry))
        .collect()
}

fn read_skip(reader: &mut Reader, entry: &Entry) -> Option<Skip> {
    let (name, given) = (entry.key.as_text()?, entry.value.given("skip")?);
    match given.as_text().filter(|reason| !reason.trim().is_empty()) {
        Some(reason) => Some(Skip { name, reason }),
        None => reader.mismatch(given, "skip", "a reason"),
    }
}

/// An entry of the policy's `servers`. One that has only `skip` gives no server.
pub fn read_from_policy(reader: &mut Reader, name: Text, node: &Node) -> Option<Server> {
    const KEYS: &[&str] = &[
        "url",
        "type",
        "headers",
        "command",
        "args",
        "env",
        "elicitation",
        "oauth",
        "skip",
    ];
    let fields = reader.map(node, &format!("servers.{name}"))?;
    reader.only(node, KEYS);
    if fields.len() == 1 && node.given("skip").is_some() {
        return None;
    }
    let launch = read_launch(reader, &name, node)?;
    let oauth = node.given("oauth");
    if let (Some(oauth), Launch::Stdio { .. }) = (oauth, &launch) {
        reader.error(
            oauth.anchor(),
            "`oauth` goes with `url`, not with `command`",
        );
    }
    let elicitation = node
        .given("elicitation")
        .and_then(|flag| reader.flag(flag, "elicitation"));
    let mut server = Server {
        env: read_pairs(reader, node, "env"),
        headers: read_pairs(reader, node, "headers"),
        elicitation: elicitation.unwrap_or(false),
        oauth: oauth
            .and_then(|oauth| OAuth::read_from_policy(reader, oauth))
            .map(Box::new),
        ..Server::new(reader.source, name, node, launch)
    };
    guard::see_through(&mut server);
    Some(server)
}

fn read_launch(reader: &mut Reader, name: &Text, node: &Node) -> Option<Launch> {
    let transport = node
        .given("type")
        .and_then(|word| reader.one_of(word, "type", &["stdio", "http", "sse"]));
    match (node.given("command"), node.given("url")) {
        (Some(command), None) => Some(Launch::Stdio {
            command: reader.text(command, "command")?,
            args: node
                .given("args")
                .map(|args| reader.texts(args, "args"))
                .unwrap_or_default(),
        }),
        (None, Some(url)) => Some(Launch::Remote {
            url: reader.text(url, "url")?,
            sse: transport == Some("sse"),
        }),
        _ => {
            let message = format!("the server {} needs either `command` or `url`", quote(name));
            reader.error(name.span, message);
            None
        }
    }
}

fn read_pairs(reader: &mut Reader, entry: &Node, field: &str) -> Vec<(Text, Text)> {
    let pairs = entry.given(field);
    pairs
        .map(|pairs| reader.text_pairs(pairs, field))
        .unwrap_or_default()
}
