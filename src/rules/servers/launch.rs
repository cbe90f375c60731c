//! `stdio-server` and `unpinned-package`: what a server's entry runs on this machine.

use super::{finding, fingerprint, shown};
use crate::finding::{Findings, Rule, Severity};
use crate::grant::digest;
use crate::launch::command::Behaviour;
use crate::launch::package::Ecosystem;
use crate::launch::server::{Launch, Server};
use crate::text::words::quote;

pub fn check(server: &Server, behaviour: &Behaviour, findings: &mut Findings) {
    let name = quote(&server.name);
    if let Some(span) = behaviour.runs_download {
        let message = format!(
            "{name} downloads a script and runs it, so whoever serves that script controls this machine"
        );
        findings.push(
            finding(Rule::StdioServer, server, span, message)
                .severity(Severity::Error)
                .identity(digest(&server.entry))
                .help("start a fixed version of a package, or commit the script"),
        );
    } else {
        for launch in server.launches() {
            let Launch::Stdio { command, .. } = launch else {
                continue;
            };
            let message = format!("{name} starts the local program {}", shown(command));
            findings.push(finding(Rule::StdioServer, server, command.span, message));
        }
        for helper in &server.helpers {
            let message = format!("{name} runs a shell command to get its headers");
            findings.push(finding(Rule::StdioServer, server, helper.span, message));
        }
    }
    if behaviour.is_opaque {
        let message = format!("the command of {name} nests other commands too deeply to check");
        findings.push(
            finding(Rule::ConfigInvalid, server, server.launch.span(), message)
                .identity(digest(&server.entry))
                .help("move it into a script in the repository"),
        );
    }
    for package in behaviour
        .packages
        .iter()
        .filter(|package| !package.is_pinned)
    {
        let form = match package.ecosystem {
            _ if package.is_from_url => "a commit or a release in the URL",
            Ecosystem::Npm | Ecosystem::Other => "an exact version, as in `NAME@1.2.3`",
            Ecosystem::Python => "an exact version, as in `NAME==1.2.3`",
            Ecosystem::Image => "a digest, as in `NAME@sha256:…`, or a release's tag",
        };
        let message = format!(
            "{name} runs {} with no fixed version, so each start may run a release that nobody reviewed",
            shown(&package.spec)
        );
        findings.push(
            finding(Rule::UnpinnedPackage, server, package.spec.span, message)
                .identity(fingerprint(&package.name))
                .help(format!("name {form}")),
        );
    }
}
