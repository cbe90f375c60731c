//! `unpinned-package`, where a pin file records the release that the entry's spec resolved to.

use std::collections::HashMap;

use crate::finding::{Finding, Rule};
use crate::inputs::Project;
use crate::launch::provenance::Provenance;
use crate::launch::ties::project_of;
use crate::rules::servers::fingerprint;
use crate::text::paths::folders_above;
use crate::text::words::quote;

pub fn suggest_locked_releases(project: &Project, findings: &mut [Finding]) {
    let is_floating = |finding: &&mut Finding| finding.rule == Rule::UnpinnedPackage;
    let mut floating = findings.iter_mut().filter(is_floating).peekable();
    if floating.peek().is_none() {
        return;
    }
    let locked = project.catalogs.iter().filter_map(|catalog| {
        let source = Provenance::in_pin_file(&catalog.root)?;
        let (package, release) = (source.identity.package?, source.contents.resolved?);
        let is_python = source.identity.ecosystem.as_deref() == Some("pypi");
        let version = format!("{}{release}", if is_python { "==" } else { "@" });
        let scope = (&*catalog.server, project_of(&catalog.source.path));
        Some((scope, (package, version)))
    });
    let locked: HashMap<_, _> = locked.collect();
    for finding in floating {
        let server = finding.server.as_deref().unwrap_or_default();
        let nearest = folders_above(finding.place.path()).find_map(|it| locked.get(&(server, it)));
        if let Some((package, version)) = nearest
            && finding.identity == Some(fingerprint(package))
        {
            let spec = quote(&format!(
                "{package}{}{version}",
                extras_in(finding.place.text())
            ));
            finding.help = Some(format!("name the release that was locked: {spec}"));
        }
    }
}

/// The `[admin]` of `db[admin]>=1`, without which the server may not start.
fn extras_in(written: &str) -> &str {
    let brackets = written.find('[').zip(written.find(']'));
    let brackets = brackets.filter(|&(open, _)| written[..open].ends_with(char::is_alphanumeric));
    brackets
        .and_then(|(open, close)| written.get(open..=close))
        .unwrap_or_default()
}
