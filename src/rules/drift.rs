//! `drift`: a live server no longer matches its pins.

use crate::analysis::pins::edit::{Edit, PackageEdit};
use crate::analysis::pins::{Change, Trust};
use crate::finding::{Finding, Rule, Severity};
use crate::schema::Compatibility;

/// `finding` describes `change` as an edit to the pins. A harmless change is only a note.
pub fn from_change(
    change: &Change,
    mut finding: Finding,
    severity: Severity,
    lock_command: &str,
) -> Finding {
    finding.rule = Rule::Drift;
    finding = finding.help(format!(
        "to accept this, run `{lock_command}` and commit the pin file"
    ));
    // A release is never replaced in good faith, so `on_drift` does not soften that.
    let mut edits = change.differences.iter().map(|difference| &difference.edit);
    if edits.any(|edit| matches!(edit, Edit::Package(PackageEdit::OtherBytes(_)))) {
        return finding.severity(Severity::Error);
    }
    if change.compatibility != Compatibility::Compatible || change.trust != Trust::Same {
        return finding.severity(severity);
    }
    if change.old_fingerprint != change.new_fingerprint {
        finding =
            finding.detail("ChainWeaver compares only fingerprints, so it will still see drift");
    }
    finding.severity(Severity::Note)
}

/// For something that the release which wrote the pins never looked at. It may not be new.
pub fn never_pinned(finding: Finding) -> Finding {
    let severity = finding.severity.min(Severity::Warning);
    finding
        .detail("the pin file does not cover this, so it is only a warning until you lock again")
        .severity(severity)
}

/// For drift that kept flowpin from signing in to the server.
pub fn unlisted(finding: Finding) -> Finding {
    finding.detail("its tools were not listed")
}
