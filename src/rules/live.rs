//! What `lock` and `drift` find while they list a server, besides changes to its tools.

use crate::finding::{Finding, Rule, Severity};
use crate::launch::provenance::Identity;
use crate::launch::server::{Server, Skip};
use crate::text::source::Place;
use crate::text::words::{quote, quote_all};

pub const USE_HTTPS: &str = "use an `https` URL";

pub fn skipped(skip: &Skip, place: Place) -> Finding {
    let (name, reason) = (quote(&skip.name), skip.reason.trim());
    let message = format!("{name} was not checked: {reason}");
    Finding::new(Rule::ServerSkipped, place, message).server(&skip.name)
}

pub fn unreachable(server: &str, place: Place, cause: &str) -> Finding {
    let message = format!("{} could not be listed: {cause}", quote(server));
    Finding::new(Rule::ServerUnreachable, place, message).server(server)
}

pub fn package_unchecked(server: &str, place: Place, cause: &str) -> Finding {
    let message = format!(
        "the package of {} could not be checked: {cause}",
        quote(server)
    );
    let finding = Finding::new(Rule::ServerUnreachable, place, message).server(server);
    finding.help("its tools were compared; run again once the package manager can answer")
}

/// For a client that the server has never been locked as, so that no pin is left unchecked.
pub fn not_listed_as(server: &str, place: Place, cause: &str) -> Finding {
    let message = format!("{} was only partly checked: {cause}", quote(server));
    let finding = Finding::new(Rule::ServerSkipped, place, message);
    finding.severity(Severity::Warning).server(server)
}

pub fn credentials_over_http(server: &str, place: Place) -> Finding {
    let name = quote(server);
    let message = format!("{name} is sent credentials over plain HTTP, where others can read them");
    let finding = Finding::new(Rule::CredentialOverHttp, place, message);
    finding.server(server).help(USE_HTTPS)
}

/// The finding for an `entry` that gives the name of the `listed` server to another one.
pub fn unlisted_entry(
    server: &str,
    entry: &Server,
    listed: &Identity,
    listed_entry: Option<&Server>,
) -> Option<Finding> {
    let named = Identity::of(entry);
    if named.is_same_server(listed) {
        return None;
    }
    let (name, path) = (quote(server), &entry.source.path);
    let message =
        format!("{name} in {path} is {named}, which was not listed: its pins are of {listed}");
    let mut finding = Finding::new(Rule::PinStale, entry.source.at(entry.name.span), message)
        .server(server)
        .help(
            "make the entries agree, or give this one another name; then lock again. \
             A project in a folder below the pins gets its own if you lock the server from there",
        );
    if let Some(first) = listed_entry {
        finding = finding.related(first.source.at(first.name.span), "this entry was listed");
    }
    Some(finding)
}

pub fn new_issuer(server: &str, place: Place, issuer: &str, pinned: &str) -> Finding {
    let (name, issuer, pinned) = (quote(server), quote(issuer), quote(pinned));
    let message = format!("{name} now names the OAuth issuer {issuer}, not {pinned}");
    Finding::new(Rule::Drift, place, message)
        .server(server)
        .help(
            "if you trust that issuer, name it as `oauth.issuer` in the policy and lock the server \
         again, or lock it with --login",
        )
}

/// For a server that still names the pinned issuer.
pub fn other_issuers(server: &str, place: Place, named: &[String], pinned: &[String]) -> Finding {
    let (name, named, pinned) = (
        quote(server),
        quote_all(named, "and"),
        quote_all(pinned, "and"),
    );
    let message = format!("{name} now lists the OAuth issuers {named}, where {pinned} was pinned");
    Finding::new(Rule::Drift, place, message)
        .server(server)
        .detail("clients send people to the first that it lists")
        .help("if you trust each of them, lock the server again and commit the pin file")
}

/// `excess` is what `check` will report for the pin file that `lock` has just written.
pub fn too_large_to_check(server: &str, mut excess: Finding) -> Finding {
    excess.message = format!(
        "`flowpin check` will refuse this file, as {}",
        excess.message
    );
    excess.severity(Severity::Warning).server(server)
}
