//! From a server's entry to what is started or contacted, and the secrets met on the way.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use base64::Engine;
use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::Failure;
use crate::launch::server::{Launch, Server};
use crate::text::secrets;
use crate::text::source::Text;
use crate::text::words::quote;

pub enum Address {
    Process(Process),
    Remote(Remote),
}

pub struct Process {
    pub program: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub folder: PathBuf,
}

pub struct Remote {
    pub url: Url,
    pub headers: HeaderMap,
    /// Whether to try the older HTTP+SSE first.
    pub sse: bool,
}

/// What one server is given that must not be shown.
#[derive(Debug, Default)]
pub struct Secrets {
    /// The value of every variable, and what in a URL may be a key, to mask in reports.
    pub expanded: Vec<String>,
    /// Those values that grant access, which are kept out of pin files too.
    pub credentials: Vec<String>,
}

impl Secrets {
    fn note(&mut self, name: &str, value: &str) {
        if secrets::is_secret_name(name) && !value.starts_with('/') {
            // A server that echoes `Bearer abc` may echo `abc` alone.
            self.credentials.extend(
                value
                    .rsplit(' ')
                    .next()
                    .filter(|token| !token.is_empty())
                    .map(str::to_owned),
            );
        }
        self.credentials.extend(
            secrets::find(value)
                .into_iter()
                .filter_map(|part| value.get(part))
                .map(str::to_owned),
        );
    }

    fn note_url(&mut self, url: &Url) {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let parts = url
            .path()
            .split('/')
            .chain(url.query().unwrap_or_default().split(['&', '=']));
        self.expanded
            .extend(parts.filter(|part| looks_like_key(part)).map(str::to_owned));
        let (user, password) = (url.username(), url.password());
        if let Some(secret) = password
            .or(url.is_special().then_some(user))
            .filter(|secret| !secret.is_empty())
        {
            let basic = format!("{}:{}", decode(user), decode(password.unwrap_or_default()));
            let basic = base64::engine::general_purpose::STANDARD.encode(basic);
            self.credentials
                .extend([secret.to_owned(), decode(secret), basic]);
        }
        for (name, value) in url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| pair.split_once('='))
        {
            self.note(name, value);
            self.note(name, &decode(value));
        }
    }
}

impl Address {
    pub fn process(process: Process, secrets: &mut Secrets) -> Self {
        for (name, value) in &process.env {
            secrets.note(name, value);
            Url::parse(value)
                .iter()
                .for_each(|url| secrets.note_url(url));
        }
        let before = std::iter::once(&process.program).chain(&process.args);
        for (before, argument) in before.zip(&process.args) {
            let flag =
                if before.starts_with('-') && !before.contains('=') && !argument.starts_with('-') {
                    before
                } else {
                    ""
                };
            let (name, value) = argument
                .split_once('=')
                .filter(|_| flag.is_empty())
                .unwrap_or((flag, argument.as_str()));
            secrets.note(name.trim_start_matches('-'), value);
            Url::parse(value)
                .iter()
                .for_each(|url| secrets.note_url(url));
        }
        Self::Process(process)
    }

    pub fn remote(
        url: &str,
        headers: &[(String, String)],
        sse: bool,
        secrets: &mut Secrets,
    ) -> Result<Self, Failure> {
        let url = Url::parse(url.trim())
            .map_err(|error| Failure::new(format!("its URL is not valid: {error}")))?;
        secrets.note_url(&url);
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Failure::new(format!(
                "its URL starts with {}, not `https` or `http`",
                quote(url.scheme())
            )));
        }
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            secrets.note(name, value.trim());
            secrets.credentials.extend(
                value
                    .split(' ')
                    .filter(|word| looks_like_key(word))
                    .map(str::to_owned),
            );
            let invalid = || {
                Failure::new(format!(
                    "the header {} has a character that HTTP does not allow",
                    quote(name)
                ))
            };
            let mut value = HeaderValue::from_str(value.trim()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            let name = HeaderName::try_from(name.trim()).map_err(|_| invalid())?;
            map.try_insert(name, value)
                .map_err(|_| Failure::new("it has too many headers"))?;
        }
        Ok(Self::Remote(Remote {
            url,
            headers: map,
            sse,
        }))
    }

    /// `project` is the folder that the entry's client would be working in.
    pub fn of(server: &Server, project: &Path, secrets: &mut Secrets) -> Result<Self, Failure> {
        let mut variables = Variables {
            server,
            project,
            secrets,
        };
        match &server.launch {
            Launch::Remote { url, sse } => {
                let (url, headers) = (
                    variables.expand(url, false)?,
                    variables.expand_pairs(&server.headers, true)?,
                );
                Self::remote(&url, &headers, *sse, secrets)
            }
            Launch::Stdio { command, args } => {
                let folder = server.entry.given("cwd").and_then(|folder| folder.as_str());
                let process = Process {
                    program: variables.expand(command, false)?,
                    args: args
                        .iter()
                        .map(|arg| variables.expand(arg, false))
                        .collect::<Result<_, _>>()?,
                    env: variables.expand_pairs(&server.env, false)?,
                    folder: project.join(variables.expand(folder.unwrap_or("."), false)?),
                };
                Ok(Self::process(process, secrets))
            }
        }
    }
}

impl Remote {
    pub fn is_plain(&self) -> bool {
        self.url.scheme() == "http"
    }
}

struct Variables<'a> {
    server: &'a Server,
    project: &'a Path,
    secrets: &'a mut Secrets,
}

impl Variables<'_> {
    fn expand_pairs(
        &mut self,
        pairs: &[(Text, Text)],
        is_header: bool,
    ) -> Result<Vec<(String, String)>, Failure> {
        pairs
            .iter()
            .map(|(name, value)| Ok((name.to_string(), self.expand(value, is_header)?)))
            .collect()
    }

    /// A variable in a header is taken for a credential, whatever it is called.
    fn expand(&mut self, text: &str, is_header: bool) -> Result<String, Failure> {
        let (read, refused) = (RefCell::new(Vec::new()), RefCell::new(None));
        let expanded = self.server.expand(text, |name| {
            if name == "workspaceFolder" {
                return Some(self.project.to_string_lossy().into_owned());
            }
            if belongs_to_runner(name) {
                refused.replace(Some(name.to_owned()));
                return None;
            }
            let value = std::env::var(name).ok()?;
            read.borrow_mut().push((name.to_owned(), value.clone()));
            Some(value)
        });
        if let Some(name) = refused.into_inner() {
            return Err(Failure::new(format!(
                "its entry asks for {}, which is the runner's own",
                quote(&name)
            )));
        }
        for (name, value) in read.into_inner() {
            self.secrets.note(&name, &value);
            self.secrets
                .credentials
                .extend((is_header || looks_like_key(&value)).then(|| value.trim().to_owned()));
            self.secrets
                .expanded
                .extend([value.trim().to_owned(), value]);
        }
        expanded.map_err(|cause| {
            Failure::new(cause).help("in a workflow, pass the variable under the step's `env`")
        })
    }
}

/// What GitHub's runner hands to an action unasked. `GITHUB_TOKEN` is set only by a workflow's author.
fn belongs_to_runner(variable: &str) -> bool {
    variable.starts_with("ACTIONS_")
        || variable.starts_with("INPUT_") && std::env::var_os("GITHUB_ACTIONS").is_some()
}

/// Whether a value could be a key, whatever it is called.
fn looks_like_key(value: &str) -> bool {
    value.len() >= 16
        && value.contains(|character: char| character.is_ascii_digit())
        && !value.starts_with('/')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=".contains(&byte))
}
