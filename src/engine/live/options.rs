//! What `lock` and `drift` are asked to do, by the command line or by the action's inputs.

use std::path::PathBuf;
use std::time::Duration;

use crate::launch::provenance::Identity;
use crate::launch::server::{Launch, Server};
use crate::mcp::endpoint::{Address, Process, Remote, Secrets};
use crate::mcp::{Bounds, Failure, Revision};
use crate::syntax::{Limits, Node, Value};
use crate::text::source::{Side, Source, Span, Text};
use crate::text::words::quote;

pub struct Options {
    /// Empty means all.
    pub servers: Vec<String>,
    pub origin: Option<Origin>,
    pub allow_stdio: bool,
    pub https_only: bool,
    pub config: Option<PathBuf>,
    pub patience: Patience,
}

/// Where the one named server is, in place of what the configs say.
pub enum Origin {
    /// A saved `tools/list` result.
    File(PathBuf),
    /// Each header is `NAME: VALUE`.
    Url { url: String, headers: Vec<String> },
    /// Each variable is `NAME` or `NAME=VALUE`.
    Command {
        program: String,
        args: Vec<String>,
        env: Vec<String>,
    },
}

/// How much one server may cost.
#[derive(Clone, Copy)]
pub struct Patience {
    pub timeout: Duration,
    pub startup_timeout: Option<Duration>,
    pub total_timeout: Option<Duration>,
    pub retries: u32,
    pub retry_delay: Duration,
    pub max_bytes: u32,
    pub max_pages: u32,
}

/// How `lock` is told to list a server differently from last time.
#[derive(Clone, Copy, Default)]
pub struct Relisting {
    pub protocol: Option<Revision>,
    pub elicitation: Option<bool>,
    /// Whether a person will sign in with a browser.
    pub login: bool,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            startup_timeout: None,
            total_timeout: None,
            retries: 2,
            retry_delay: Duration::from_millis(500),
            max_bytes: 16 << 20,
            max_pages: 1000,
        }
    }
}

impl Patience {
    pub fn bounds(&self, parse: Limits) -> Bounds {
        let startup = self.startup_timeout.unwrap_or(self.timeout * 3);
        let delays = self.retry_delay * ((1_u32 << self.retries) - 1);
        Bounds {
            request: self.timeout,
            startup,
            total: self
                .total_timeout
                .unwrap_or(self.timeout * 9 + startup + delays),
            retries: self.retries,
            retry_delay: self.retry_delay,
            pages: self.max_pages as usize,
            size: Limits {
                max_bytes: self.max_bytes as usize,
                ..parse
            },
        }
    }
}

impl Origin {
    /// `None` for a file. The shell has expanded the variables already.
    pub fn address(&self, secrets: &mut Secrets) -> Result<Option<Address>, Failure> {
        Ok(match self {
            Self::File(_) => None,
            Self::Url { url, headers } => {
                let headers = headers.iter().map(|given| header(given));
                let headers = headers.collect::<Result<Vec<_>, _>>()?;
                Some(Remote::new(url, &headers, secrets)?.into())
            }
            Self::Command { program, args, env } => {
                let process = Process {
                    program: program.clone(),
                    args: args.clone(),
                    env: env
                        .iter()
                        .map(|given| variable(given))
                        .collect::<Result<_, _>>()?,
                    folder: ".".into(),
                };
                Some(Address::process(process, secrets))
            }
        })
    }

    /// `None` for a file.
    pub fn identity(&self) -> Option<Identity> {
        self.server().as_ref().map(Identity::of)
    }

    /// As an entry would give it, without its headers. `None` for a file.
    pub fn server(&self) -> Option<Server> {
        let launch = match self {
            Self::File(_) => return None,
            Self::Url { url, .. } => Launch::Remote {
                url: typed(url),
                sse: false,
            },
            Self::Command { program, args, .. } => Launch::Stdio {
                command: typed(program),
                args: args.iter().map(|arg| typed(arg)).collect(),
            },
        };
        let (nowhere, entry) = (Source::new("", "", Side::Head), Node::detached(Value::Null));
        let mut server = Server::new(&nowhere, typed(""), &entry, launch);
        if let Self::Command { env, .. } = self {
            let pairs = env.iter().filter_map(|given| variable(given).ok());
            server.env = Vec::from_iter(pairs.map(|(name, value)| (typed(&name), typed(&value))));
        }
        Some(server)
    }

    /// As arguments of `lock`, without the values of headers and variables.
    fn arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        match self {
            Self::File(file) => {
                words.extend(["--from".to_owned(), file.to_string_lossy().into_owned()])
            }
            Self::Url { url, headers } => {
                words.extend(["--url".to_owned(), url.clone()]);
                for header in headers {
                    let name = header.split(':').next().unwrap_or_default();
                    words.extend(["--header".to_owned(), format!("{name}: …")]);
                }
            }
            Self::Command { program, args, env } => {
                for variable in env {
                    let name = variable.split('=').next().unwrap_or_default();
                    words.extend(["--env".to_owned(), name.to_owned()]);
                }
                words.extend(["--".to_owned(), program.clone()]);
                words.extend(args.iter().cloned());
            }
        }
        words
    }
}

fn typed(word: &str) -> Text {
    Text {
        value: word.into(),
        span: Span::default(),
    }
}

fn header(given: &str) -> Result<(String, String), Failure> {
    match given.split_once(':') {
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => Err(Failure::new("--header takes `NAME: VALUE`")),
    }
}

fn variable(given: &str) -> Result<(String, String), Failure> {
    if let Some((name, value)) = given.split_once('=') {
        return Ok((name.to_owned(), value.to_owned()));
    }
    match std::env::var(given) {
        Ok(value) => Ok((given.to_owned(), value)),
        Err(_) => Err(Failure::new(format!(
            "the variable {} is not set",
            quote(given)
        ))),
    }
}

impl Options {
    /// Whether no server was named.
    pub fn wants_all(&self) -> bool {
        self.servers.is_empty() && self.origin.is_none()
    }

    /// The `lock` command that lists `server` as this run did.
    pub fn lock_command(&self, server: &str, is_configured_process: bool) -> String {
        let mut words = ["flowpin", "lock", server].map(str::to_owned).to_vec();
        if let Some(file) = &self.config {
            words.extend(["--config".to_owned(), file.to_string_lossy().into_owned()]);
        }
        if is_configured_process {
            words.push("--allow-stdio".to_owned());
        }
        words.extend(self.origin.iter().flat_map(Origin::arguments));
        shlex::try_join(words.iter().map(String::as_str))
            .unwrap_or_else(|_| "flowpin lock".to_owned())
    }
}
