//! From a server's entry to what is started or contacted, and the secrets met on the way.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use base64::Engine;
use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::Failure;
use super::oauth::{self, Proof, Registration};
use crate::launch::oauth::OAuth;
use crate::launch::provenance::named_argument;
use crate::launch::public::{keys_in_url, looks_like_key};
use crate::launch::server::{Launch, Server};
use crate::text::secrets;
use crate::text::source::Text;
use crate::text::words::quote;

const PASS_IT: &str = "in a workflow, pass the variable under the step's `env`";

pub enum Address {
    Process(Process),
    Remote(Box<Remote>),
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
    pub oauth: oauth::Settings,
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
            self.add_credential(value.rsplit(' ').next().unwrap_or(value));
        }
        for part in secrets::find(value) {
            self.add_credential(value.get(part).unwrap_or_default());
        }
    }

    fn add_credential(&mut self, value: &str) {
        if !value.is_empty() {
            self.credentials.push(value.to_owned());
        }
    }

    /// An argument or variable of a process, which may be a URL.
    fn note_setting(&mut self, name: &str, value: &str) {
        self.note(name, value);
        if let Ok(url) = Url::parse(value) {
            self.note_url(&url);
        }
    }

    fn note_url(&mut self, url: &Url) {
        let query = url.query().unwrap_or_default();
        let parts = url.path().split('/').chain(query.split(['&', '=']));
        self.expanded
            .extend(parts.filter(|part| looks_like_key(part)).map(str::to_owned));
        self.expanded.extend(keys_in_url(url.as_str()));
        let (user, password) = (url.username(), url.password());
        let secret = password.or(url.is_special().then_some(user));
        if let Some(secret) = secret.filter(|secret| !secret.is_empty()) {
            let basic = format!("{}:{}", decode(user), decode(password.unwrap_or_default()));
            let basic = base64::engine::general_purpose::STANDARD.encode(basic);
            self.credentials
                .extend([secret.to_owned(), decode(secret), basic]);
        }
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            self.note(name, value);
            self.note(name, &decode(value));
        }
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Address {
    pub fn process(process: Process, secrets: &mut Secrets) -> Self {
        for (name, value) in &process.env {
            secrets.note_setting(name, value);
        }
        let before = std::iter::once(&process.program).chain(&process.args);
        for (before, argument) in before.zip(&process.args) {
            let (name, value) = named_argument(before, argument);
            secrets.note_setting(name, value);
        }
        Self::Process(process)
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
                let url = variables.expand(url, Role::Setting)?;
                let headers = variables.expand_pairs(&server.headers, Role::Credential)?;
                let oauth = OAuth::of(server).map(|oauth| variables.expand_oauth(&oauth));
                let remote = Remote {
                    sse: *sse,
                    oauth: oauth.unwrap_or_default(),
                    ..Remote::new(&url, &headers, secrets)?
                };
                Ok(remote.into())
            }
            Launch::Stdio { command, args } => {
                let folder = server.entry.given("cwd").and_then(|folder| folder.as_str());
                let process = Process {
                    program: variables.expand(command, Role::Setting)?,
                    args: args
                        .iter()
                        .map(|arg| variables.expand(arg, Role::Setting))
                        .collect::<Result<_, _>>()?,
                    env: variables.expand_pairs(&server.env, Role::Setting)?,
                    folder: project.join(variables.expand(folder.unwrap_or("."), Role::Setting)?),
                };
                Ok(Self::process(process, secrets))
            }
        }
    }
}

impl From<Remote> for Address {
    fn from(remote: Remote) -> Self {
        Self::Remote(Box::new(remote))
    }
}

impl Remote {
    pub fn new(
        url: &str,
        headers: &[(String, String)],
        secrets: &mut Secrets,
    ) -> Result<Self, Failure> {
        let url = Url::parse(url.trim())
            .map_err(|error| Failure::new(format!("its URL is not valid: {error}")))?;
        secrets.note_url(&url);
        if !matches!(url.scheme(), "http" | "https") {
            let scheme = quote(url.scheme());
            return Err(Failure::new(format!(
                "its URL starts with {scheme}, not `https` or `http`"
            )));
        }
        Ok(Self {
            url,
            headers: header_map(headers, secrets)?,
            sse: false,
            oauth: oauth::Settings::default(),
        })
    }

    pub fn is_plain(&self) -> bool {
        self.url.scheme() == "http"
    }
}

fn header_map(headers: &[(String, String)], secrets: &mut Secrets) -> Result<HeaderMap, Failure> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        secrets.note(name, value.trim());
        for key in value.split(' ').filter(|word| looks_like_key(word)) {
            secrets.add_credential(key);
        }
        let parsed = (
            HeaderName::try_from(name.trim()),
            HeaderValue::from_str(value.trim()),
        );
        let (Ok(name), Ok(mut value)) = parsed else {
            let name = quote(name);
            let cause = format!("the header {name} has a character that HTTP does not allow");
            return Err(Failure::new(cause));
        };
        value.set_sensitive(true);
        map.try_insert(name, value)
            .map_err(|_| Failure::new("it has too many headers"))?;
    }
    Ok(map)
}

/// What a variable is used as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Setting,
    /// Whatever the variable is called.
    Credential,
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
        role: Role,
    ) -> Result<Vec<(String, String)>, Failure> {
        pairs
            .iter()
            .map(|(name, value)| Ok((name.to_string(), self.expand(value, role)?)))
            .collect()
    }

    fn expand_oauth(&mut self, oauth: &OAuth) -> oauth::Settings {
        let mut settings = oauth::Settings {
            issuer: oauth.issuer.as_ref().map(Text::to_string),
            scopes: oauth.scopes.clone(),
            callback_port: oauth.callback_port,
            ..oauth::Settings::default()
        };
        match oauth
            .client_id
            .as_ref()
            .map(|id| self.expand_client(id, oauth))
            .transpose()
        {
            Ok(client) => settings.client = client,
            Err(fault) => settings.client_fault = Some(fault),
        }
        settings
    }

    fn expand_client(&mut self, id: &str, oauth: &OAuth) -> Result<Registration, Failure> {
        let proof = match (&oauth.client_secret, &oauth.private_key) {
            (Some(secret), _) => Some(Proof::Secret(self.expand_secret(secret)?)),
            (_, Some(key)) => Some(Proof::PrivateKey(self.expand_secret(key)?)),
            (None, None) => None,
        };
        let id = self.expand(id, Role::Setting)?;
        Ok(Registration { id, proof })
    }

    fn expand_secret(&mut self, text: &str) -> Result<String, Failure> {
        let secret = self.expand(text, Role::Credential)?.trim().to_owned();
        // GitHub gives an empty string for a secret that a job may not have.
        if secret.is_empty() {
            return Err(Failure::new("its OAuth client's secret is empty").help(PASS_IT));
        }
        self.secrets.add_credential(&secret);
        Ok(secret)
    }

    fn expand(&mut self, text: &str, role: Role) -> Result<String, Failure> {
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
            if role == Role::Credential || looks_like_key(&value) {
                self.secrets.add_credential(value.trim());
            }
            self.secrets
                .expanded
                .extend([value.trim().to_owned(), value]);
        }
        expanded.map_err(|cause| Failure::new(cause).help(PASS_IT))
    }
}

/// What GitHub's runner hands to an action unasked. Only a workflow's author sets `GITHUB_TOKEN`.
fn belongs_to_runner(variable: &str) -> bool {
    variable.starts_with("ACTIONS_")
        || variable.starts_with("INPUT_") && std::env::var_os("GITHUB_ACTIONS").is_some()
}
