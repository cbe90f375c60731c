//! `insecure-transport` and `credential-over-http`.

use std::collections::BTreeSet;

use super::{finding, fingerprint};
use crate::finding::{Finding, Findings, Rule, Severity};
use crate::launch::address::Address;
use crate::launch::server::{Launch, Server};
use crate::launch::variables::Variables;
use crate::policy::Policy;
use crate::text::secrets;
use crate::text::source::Text;
use crate::text::words::{join, quote};

pub fn check(server: &Server, urls: &[Text], policy: &Policy, findings: &mut Findings) {
    let name = quote(&server.name);
    let graded = |finding: Finding| {
        let finding = finding.help("use the server's `https://` address");
        if policy.https_only {
            finding.severity(Severity::Error)
        } else {
            finding
        }
    };
    let mut of_entry = None;
    for url in urls {
        let address = match Address::of(url) {
            Ok(address) if address.is_in_clear() => address,
            Ok(_) => continue,
            Err(why) => {
                let message = format!("the URL of {name} is not valid: {why}");
                findings.push(
                    finding(Rule::ConfigInvalid, server, url.span, message)
                        .identity(fingerprint(url)),
                );
                continue;
            }
        };
        let host = address.shown();
        let message = format!(
            "{name} reaches {host} over plain HTTP, so anyone on the path can rewrite its tools"
        );
        findings.push(graded(finding(
            Rule::InsecureTransport,
            server,
            url.span,
            message,
        )));
        let in_url = address.url.iter().any(|url| {
            !url.username().is_empty()
                || url.password().is_some()
                || url.query_pairs().any(|(key, value)| {
                    secrets::is_secret_name(&key) || secrets::is_secret(&key, &value)
                })
        });
        let in_url = (in_url || carries_credential("", url)).then_some("a credential in its URL");
        let others = of_entry.get_or_insert_with(|| credentials(server));
        let sent = join(
            in_url
                .into_iter()
                .chain(others.iter().take(6).map(String::as_str)),
            "and",
        );
        if !sent.is_empty() {
            let message = format!(
                "{name} sends {sent} to {host} over plain HTTP, where anyone on the path can read it"
            );
            findings.push(graded(finding(
                Rule::CredentialOverHttp,
                server,
                url.span,
                message,
            )));
        }
    }
}

fn carries_credential(name: &str, value: &str) -> bool {
    (secrets::is_secret_name(name) && !value.is_empty())
        || secrets::is_secret(name, value)
        || Variables::Any
            .references(value)
            .any(|variable| secrets::is_secret_name(variable.name))
}

/// What the entry sends with each request, in words.
fn credentials(server: &Server) -> BTreeSet<String> {
    let mut headers: Vec<(&str, &str)> = server
        .headers
        .iter()
        .map(|(name, value)| (&**name, &**value))
        .collect();
    let mut found = BTreeSet::new();
    for launch in server.launches() {
        let Launch::Stdio { args, .. } = launch else {
            continue;
        };
        for pair in args.windows(2) {
            if matches!(&*pair[0], "--header" | "--headers" | "-H") {
                headers.push(pair[1].split_once(':').unwrap_or((&*pair[1], "given")));
            } else if pair[0].starts_with("--") && secrets::is_secret_name(&pair[0]) {
                found.insert(quote(&pair[0]));
            }
        }
    }
    let secret = headers
        .into_iter()
        .filter(|(name, value)| carries_credential(name, value));
    found.extend(secret.map(|(name, _)| format!("the header {}", super::shown(name))));
    found.extend(
        server
            .helpers
            .first()
            .map(|_| "the headers from its helper".to_owned()),
    );
    let has_token = |field: &&str| {
        server
            .entry
            .given(field)
            .is_some_and(|value| value.as_bool() != Some(false))
    };
    found.extend(
        ["oauth", "bearer_token"]
            .iter()
            .any(has_token)
            .then(|| "an access token".to_owned()),
    );
    found
}
