//! Rules for the servers that client configs and the policy wire in.

pub mod changes;
mod consent;
mod departed;
mod entry_words;
pub mod inline_secrets;
pub mod installed;
mod launch;
mod transport;
pub mod trust;

use sha2::{Digest, Sha256};

use super::Change;
use crate::finding::{Finding, Findings, Rule};
use crate::inputs::Project;
use crate::inputs::client::ClientConfig;
use crate::launch::command::Behaviour;
use crate::launch::server::Server;
use crate::policy::Policy;
use crate::text::secrets;
use crate::text::source::{Span, hex};
use crate::text::words::quote;

pub fn check_config(config: &ClientConfig, policy: &Policy, findings: &mut Findings) {
    inline_secrets::check_config(config, findings);
    config
        .servers
        .iter()
        .for_each(|server| check_server(server, policy, findings));
}

pub fn check_together(
    project: &Project,
    policy: &Policy,
    own_policy: &Policy,
    findings: &mut Findings,
) {
    for server in &own_policy.servers {
        inline_secrets::check_server(server, findings);
        check_server(server, policy, findings);
    }
    consent::check(project, policy, own_policy, findings);
}

pub fn check_change(change: &Change, findings: &mut Findings) {
    for pair in &change.touched.catalogs {
        consent::check_lost_flags(pair, change.policy, findings);
    }
}

fn check_server(server: &Server, policy: &Policy, findings: &mut Findings) {
    let behaviour = Behaviour::of(server);
    launch::check(server, &behaviour, findings);
    transport::check(server, &behaviour.urls, policy, findings);
    trust::check(server, &behaviour, policy, findings);
}

fn finding(rule: Rule, server: &Server, span: Span, message: String) -> Finding {
    Finding {
        server: Some(server.name.value.clone()),
        ..Finding::new(rule, server.source.at(span), message)
    }
}

/// A value quoted for a message without its secrets.
fn shown(value: &str) -> String {
    quote(&secrets::redact("", value))
}

/// An identity for a finding about text that may be secret.
pub(super) fn fingerprint(text: &str) -> String {
    hex(&Sha256::digest(text))
}
