//! What was listed to make a pin file, as its `source` records it. It never holds a secret.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::command::Behaviour;
use super::contents::Contents;
use super::package::{Ecosystem, Package, RUNNERS};
use super::public::{HIDDEN, keys_in_url, public_text, public_url};
use super::server::{Launch, Server};
use crate::shell::programs::program_name;
use crate::syntax::Node;
use crate::text::source::{Text, hex};
use crate::text::words::quote;

/// Its key in a pin file.
pub const FIELD: &str = "source";
/// Options of a runner that change nothing about the server.
const IDLE_OPTIONS: &[&str] = &[
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "--silent",
    "-i",
    "--interactive",
    "--rm",
    "--init",
    "--",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    #[serde(flatten)]
    pub identity: Identity,
    /// The [`settings_digest`] of each entry that named this server when it was locked.
    pub settings: BTreeSet<String>,
    pub issuer: Option<String>,
    /// Every issuer that the server named, in its order.
    pub issuers: Vec<String>,
    pub scopes: Vec<String>,
    /// Read apart from the rest, so that a fault in it cannot switch off the checks of the rest.
    #[serde(flatten, skip_deserializing)]
    pub contents: Contents,
}

/// Which server an entry names, however its client spells that.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub ecosystem: Option<String>,
    pub package: Option<String>,
    pub version: Option<String>,
    /// Further packages that are installed beside it, as `NAME VERSION`.
    pub with: Vec<String>,
    pub url: Option<String>,
    /// The name of a program that neither fetches a package nor reaches a URL.
    pub program: Option<String>,
}

impl Provenance {
    /// `None` if the pin file has no `source`, or one that says nothing that this release knows.
    pub fn in_pin_file(root: &Node) -> Option<Self> {
        Self::in_source(root.given(FIELD)?)
    }

    pub fn in_source(source: &Node) -> Option<Self> {
        let mut recorded: Self = serde_json::from_value(source.to_serde()).ok()?;
        recorded.contents = Contents::in_source(source).unwrap_or_default();
        // A later release may know more secrets than the one that wrote this.
        recorded.identity.url = recorded.identity.url.as_deref().map(public_url);
        (recorded.identity != Identity::default()).then_some(recorded)
    }

    /// The release that `record` is of, which is its `contents` or their `earlier`.
    pub fn release_of<'a>(&'a self, record: &'a Contents) -> Option<&'a str> {
        (record.resolved.as_deref()).or(self.identity.version.as_deref())
    }
}

impl Identity {
    pub fn of(server: &Server) -> Self {
        let behaviour = Behaviour::of(&server.unwrapped());
        let words = words_of(server);
        let packages = main_first(&behaviour, server);
        let mut identity = Self {
            url: behaviour.urls.first().map(|url| public_url(url)),
            ..Self::default()
        };
        if let Some((main, others)) = packages.split_first() {
            identity.ecosystem = ecosystem_name(main.ecosystem).map(str::to_owned);
            identity.package = Some(public_text("", &main.name));
            identity.version = main.version();
            identity.with = others
                .iter()
                .map(|package| name_and_version(package))
                .collect();
            identity.with.sort();
        } else if identity.url.is_none() {
            identity.program = words.first().map(|program| program_name(program));
        }
        identity
    }

    /// Whether it is more than a local program, whose contents nothing here can know.
    pub fn is_published(&self) -> bool {
        self.package.is_some() || self.url.is_some()
    }

    pub fn is_same_package(&self, other: &Self) -> bool {
        self.ecosystem == other.ecosystem && self.package == other.package
    }

    pub fn has_variable(&self) -> bool {
        let parts = [&self.package, &self.version, &self.url];
        parts.into_iter().flatten().any(|part| part.contains("${"))
    }

    /// The URL, if it can be used as it stands.
    pub fn whole_url(&self) -> Option<&str> {
        self.url
            .as_deref()
            .filter(|url| !url.contains(HIDDEN) && !url.contains("${"))
    }

    /// Whether both name the same package, version and URL.
    pub fn is_same_server(&self, other: &Self) -> bool {
        if self.comparable_url() != other.comparable_url() {
            return false;
        }
        // One client may need a bridge to reach the URL that another reaches by itself.
        if self.url.is_some() && (self.package.is_none() || other.package.is_none()) {
            return true;
        }
        self.is_same_package(other) && self.version == other.version && self.with == other.with
    }

    pub fn comparable_url(&self) -> Option<&str> {
        self.url.as_deref().map(|url| url.trim_end_matches('/'))
    }
}

/// The packages that `server` fetches, starting with the one that it runs.
pub fn main_first<'a>(behaviour: &'a Behaviour, server: &Server) -> Vec<&'a Package> {
    let words = words_of(server);
    let mut packages = Vec::from_iter(&behaviour.packages);
    if let Some(main) = packages.iter().position(|it| !is_extra(it, &words)) {
        packages[..=main].rotate_right(1);
    }
    packages
}

/// As a message names it.
impl std::fmt::Display for Identity {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut parts = Vec::from_iter(self.url.as_deref().map(quote));
        if let Some(package) = &self.package {
            let lead = if self.url.is_some() {
                "through the"
            } else {
                "the"
            };
            let kind = self.ecosystem.as_deref().filter(|kind| kind.len() <= 5);
            parts.push(lead.to_owned());
            parts.extend(kind.map(str::to_owned));
            parts.push(format!("package {}", quote(package)));
        }
        parts.extend(
            self.version
                .iter()
                .map(|version| format!("at {}", quote(version))),
        );
        parts.extend(
            self.with
                .iter()
                .map(|package| format!("with {}", quote(package))),
        );
        parts.extend(
            self.program
                .iter()
                .map(|name| format!("the local program {}", quote(name))),
        );
        out.write_str(&parts.join(" "))
    }
}

/// What an entry's [`Identity`] has `***` for. These may be secrets: compare them, and show none.
pub fn masked_parts(server: &Server) -> Vec<String> {
    let behaviour = Behaviour::of(&server.unwrapped());
    let fetched = behaviour
        .packages
        .iter()
        .filter(|package| package.is_from_url);
    let urls = behaviour
        .urls
        .iter()
        .take(1)
        .chain(fetched.map(|package| &package.spec));
    urls.flat_map(|url| keys_in_url(url)).collect()
}

/// Stands for an entry's other arguments, variables and headers. A digest cannot give away a secret
/// that was not recognised, and those that are recognised are left out, so they may be rotated.
pub fn settings_digest(server: &Server) -> String {
    let behaviour = Behaviour::of(&server.unwrapped());
    let specs = behaviour.packages.iter().map(|package| &package.spec);
    let named: Vec<&Text> = specs.chain(behaviour.urls.first()).take(8).collect();
    let mut words = words_of(server);
    // What comes before the runner, such as `cmd /c`, differs between systems.
    let runner = words
        .iter()
        .position(|word| RUNNERS.contains(&program_name(word).as_str()));
    if let Some(runner) = runner.filter(|_| !named.is_empty()) {
        words.drain(..=runner);
        words.retain(|word| !IDLE_OPTIONS.contains(word));
    }
    let mut arguments = Vec::new();
    for package in &behaviour.packages {
        arguments.extend(
            package
                .extras()
                .map(|extras| ["extras".to_owned(), extras.to_owned()]),
        );
    }
    for (before, word) in std::iter::once(&"").chain(&words).zip(&words) {
        let rest = named
            .iter()
            .fold((*word).to_owned(), |rest, text| rest.replace(&***text, ""));
        let (name, value) = named_argument(before, &rest);
        if !rest.is_empty() {
            arguments.push([name.to_owned(), public_text(name, value)]);
        }
    }
    let pairs = server.env.iter().chain(&server.headers);
    let pairs: BTreeSet<_> = pairs
        .map(|(name, value)| [name.to_lowercase(), public_text(name, value)])
        .collect();
    hex(&Sha256::digest(serde_json::json!([arguments, pairs]).to_string())[..6])
}

/// The name that an argument is given under, by `--name value` or `name=value`, and its value.
pub fn named_argument<'a>(before: &'a str, argument: &'a str) -> (&'a str, &'a str) {
    let follows_flag =
        before.starts_with('-') && !before.contains('=') && !argument.starts_with('-');
    let (name, value) = if follows_flag {
        (before, argument)
    } else {
        argument.split_once('=').unwrap_or(("", argument))
    };
    (name.trim_start_matches('-'), value)
}

fn words_of(server: &Server) -> Vec<&str> {
    match &server.launch {
        Launch::Stdio { command, args } => std::iter::once(command)
            .chain(args)
            .map(|word| &**word)
            .collect(),
        Launch::Remote { .. } => Vec::new(),
    }
}

fn is_extra(package: &Package, words: &[&str]) -> bool {
    // Only the first few are looked at, so that many packages cost no more than a few.
    words.windows(2).take(32).any(|pair| {
        matches!(named_argument(pair[0], pair[1]), ("with" | "w", spec) if spec == &*package.spec)
    })
}

fn ecosystem_name(ecosystem: Ecosystem) -> Option<&'static str> {
    match ecosystem {
        Ecosystem::Npm => Some("npm"),
        Ecosystem::Python => Some("pypi"),
        Ecosystem::Image => Some("oci"),
        Ecosystem::Other => None,
    }
}

fn name_and_version(package: &Package) -> String {
    let name = public_text("", &package.name);
    match package.version() {
        Some(version) => format!("{name} {version}"),
        None => name,
    }
}
