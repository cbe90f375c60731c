//! The action's inputs, which the runner passes as `INPUT_*` variables. Empty means absent.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;
use sha2::{Digest, Sha256};

use crate::cli::output::Output;
use crate::engine::Selection;
use crate::engine::drift::{Packages, Scan};
use crate::engine::live::options::{Options, Patience};
use crate::github::org_policy::RemoteFile;
use crate::github::variable;
use crate::policy::OnDrift;
use crate::probe::{self, Api};
use crate::text::source::hex;
use crate::text::words::{Word, quote, quote_all};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Mode {
    #[default]
    Check,
    Drift,
    Probe,
    Report,
    Install,
}

pub struct Inputs {
    pub mode: Mode,
    pub selection: Selection,
    /// The organisation's policy, if it is no file here.
    pub remote_org_policy: Option<RemoteFile>,
    pub base: Option<String>,
    pub output: Output,
    pub comment: bool,
    pub check_run: bool,
    pub upload_sarif: bool,
    pub timeout: Option<Duration>,
    pub drift: Scan,
    pub probe: probe::Options,
    pub issue: bool,
    /// The outputs of earlier drift scans, still encoded.
    pub drift_reports: Vec<String>,
    /// What tells this step from another of the same mode: its paths and policy, its servers or its model.
    variant: Vec<String>,
}

impl Inputs {
    pub fn read() -> Result<Self> {
        let mode = choice("mode")?;
        let paths = text("path").unwrap_or_default();
        let paths = Vec::from_iter(paths.lines().map(str::trim).filter(|line| !line.is_empty()));
        let variant = match mode {
            Mode::Drift => list("servers")
                .into_iter()
                .chain(text("shard"))
                .chain(text("packages"))
                .collect(),
            Mode::Probe => ["path", "model", "system", "scenarios"]
                .into_iter()
                .filter_map(text)
                .chain(switch("hardened")?.then(|| "hardened".to_owned()))
                .collect(),
            _ => Vec::from_iter(
                paths
                    .iter()
                    .filter(|path| !matches!(**path, "." | "./"))
                    .map(|&path| path.to_owned()),
            ),
        };
        let org_policy = text("org-policy");
        if org_policy.is_some() && matches!(mode, Mode::Drift | Mode::Probe) {
            bail!(
                "the input `org-policy` is for `mode: check`; a drift scan or a probe would not apply it"
            );
        }
        let remote_org_policy = org_policy.as_deref().and_then(RemoteFile::parse);
        let org_policy = org_policy.filter(|_| remote_org_policy.is_none());
        Ok(Self {
            mode,
            remote_org_policy,
            selection: Selection {
                paths: paths.into_iter().map(PathBuf::from).collect(),
                config: text("config").map(PathBuf::from),
                org_policy: org_policy.map(PathBuf::from),
                allowed_modules: list("schema-ref-allow"),
                ..Selection::default()
            },
            base: text("base"),
            output: Output {
                format: None,
                sarif: text("sarif-file").map(PathBuf::from),
                fail_on: choice("fail-on")?,
            },
            comment: switch("comment")?,
            check_run: switch("check-run")?,
            upload_sarif: switch("upload-sarif")?,
            timeout: seconds("timeout")?,
            drift: drift_scan()?,
            probe: probe_options(mode)?,
            issue: switch("issue")?,
            drift_reports: list("drift-report"),
            variant: [variant, Vec::from_iter(text("config"))].concat(),
        })
    }

    /// Steps that check different things keep their own alerts, comment and check run.
    pub fn category(&self) -> Option<String> {
        let mode = match self.mode {
            Mode::Drift => Some("drift".to_owned()),
            Mode::Probe => Some("probe".to_owned()),
            _ => None,
        };
        let variant =
            (!self.variant.is_empty()).then(|| hex(&Sha256::digest(self.variant.join("\n"))[..4]));
        mode.into_iter()
            .chain(variant)
            .reduce(|mode, variant| format!("{mode}-{variant}"))
    }
}

fn drift_scan() -> Result<Scan> {
    let servers = list("servers");
    if let Some(option) = servers.iter().find(|name| name.starts_with('-')) {
        bail!(
            "the input `servers` holds {}, which is no server's name",
            quote(option)
        );
    }
    let mut patience = Patience::default();
    patience.timeout = seconds("timeout")?.unwrap_or(patience.timeout);
    Ok(Scan {
        options: Options {
            servers,
            origin: None,
            allow_stdio: switch("allow-stdio")?,
            https_only: switch("https-only")?,
            config: text("config").map(PathBuf::from),
            patience,
        },
        on_drift: parsed(
            "on-drift",
            OnDrift::from_word,
            &quote_all(OnDrift::words(), "or"),
        )?,
        packages: parsed(
            "packages",
            Packages::from_word,
            &quote_all(Packages::words(), "or"),
        )?,
        shard: parsed(
            "shard",
            |text| text.parse().ok(),
            "I/N with I from 1 to N, such as 2/4",
        )?,
    })
}

fn probe_options(mode: Mode) -> Result<probe::Options> {
    let usual = probe::Options::default();
    if !matches!(mode, Mode::Probe) {
        return Ok(usual);
    }
    let required =
        |name| text(name).ok_or_else(|| anyhow!("`mode: probe` needs the input `{name}`"));
    let positive = |name| {
        let parse = |text: &str| text.parse().ok().filter(|&number: &u32| number > 0);
        parsed(name, parse, "a whole number above 0")
    };
    let api = parsed("api", Api::from_word, &quote_all(Api::words(), "or"))?;
    Ok(probe::Options {
        url: required("url")?,
        model: required("model")?,
        api: api.unwrap_or(usual.api),
        scenarios: list("scenarios"),
        trials: positive("trials")?.unwrap_or(usual.trials),
        system: text("system").map(PathBuf::from),
        is_hardened: switch("hardened")?,
        max_requests: positive("max-requests")?.unwrap_or(usual.max_requests),
        max_tokens: positive("max-tokens")?.unwrap_or(usual.max_tokens),
        timeout: seconds("timeout")?.unwrap_or(usual.timeout),
        ..usual
    })
}

fn parsed<T>(name: &str, parse: fn(&str) -> Option<T>, expected: &str) -> Result<Option<T>> {
    let value = text(name).map(|value| parse(&value).ok_or_else(|| bad(name, &value, expected)));
    value.transpose()
}

/// The runner keeps a name's hyphens. Shells cannot set such a variable, so `_` works too.
fn text(name: &str) -> Option<String> {
    let name = format!("INPUT_{}", name.to_ascii_uppercase());
    variable(&name).or_else(|| variable(&name.replace('-', "_")))
}

fn list(name: &str) -> Vec<String> {
    let text = text(name).unwrap_or_default();
    text.replace(',', " ")
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

fn switch(name: &str) -> Result<bool> {
    match text(name) {
        None => Ok(false),
        Some(value) => value
            .to_ascii_lowercase()
            .parse()
            .map_err(|_| bad(name, &value, "`true` or `false`")),
    }
}

fn choice<T: ValueEnum + Default>(name: &str) -> Result<T> {
    let Some(value) = text(name) else {
        return Ok(T::default());
    };
    T::from_str(&value, false).map_err(|_| {
        let known = T::value_variants().iter().filter_map(T::to_possible_value);
        bad(
            name,
            &value,
            &quote_all(known.map(|known| known.get_name().to_owned()), "or"),
        )
    })
}

fn seconds(name: &str) -> Result<Option<Duration>> {
    let Some(value) = text(name) else {
        return Ok(None);
    };
    let seconds = value
        .parse::<f64>()
        .ok()
        .filter(|&seconds| seconds > 0.0 && seconds <= 86_400.0);
    seconds
        .map(Duration::from_secs_f64)
        .map(Some)
        .ok_or_else(|| bad(name, &value, "a number of seconds"))
}

fn bad(name: &str, value: &str, expected: &str) -> anyhow::Error {
    anyhow!(
        "the input `{name}` is {}; expected {expected}",
        quote(value)
    )
}
