//! What `flowpin log` prints.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::escape::{self, Escaper};
use super::inventory::target_cell;
use super::table::Table;
use super::{Report, json, location};
use crate::analysis::grants::GrantChange;
use crate::finding::{Finding, Rule, Severity};
use crate::grant::Direction;
use crate::policy::consent::{Consent, Terms};
use crate::revision::history::Record;
use crate::text::words::count;

#[derive(Default)]
pub struct Log {
    /// Newest first.
    pub entries: Vec<Entry>,
    pub commits: usize,
    /// How many of the commits had to be judged.
    pub judged: usize,
}

/// A commit that changed what an agent may do, or may have.
pub struct Entry {
    pub commit: Record,
    grants: Vec<GrantChange>,
    /// What needed consent, and what else the change did that `check` does not call harmless.
    findings: Vec<Finding>,
    /// Why some or all of its changes may be missing.
    pub fault: Option<String>,
    /// On which it needed consent, if it did.
    pub terms: Option<Terms>,
    pub pull_request: Option<u64>,
    pub standing: Standing,
    escaper: Escaper,
}

/// Whether a commit that needed consent had it.
pub enum Standing {
    NotLookedUp,
    Given(Consent),
    /// Says why.
    Nobody(String),
    /// Says why GitHub could not tell.
    Unknown(String),
}

impl Entry {
    pub fn of(commit: Record, report: Report, terms: Option<Terms>) -> Self {
        let escaper = report.escaper();
        let mut findings = report.findings;
        findings.retain(|finding| finding.new);
        let unread = findings.iter().find(|finding| finding.hides_content());
        let fault = unread.map(|it| escaper.mask(&format!("{}: {}", it.place, it.message)));
        findings.retain(|finding| {
            let is_change =
                finding.rule.compares_revisions() || finding.rule == Rule::ForbiddenGrant;
            finding.severity == Severity::Review || is_change && finding.severity > Severity::Note
        });
        Self {
            commit,
            grants: report.grants,
            findings,
            fault: fault.or(report
                .incomplete
                .then(|| "not all of it could be checked".into())),
            terms,
            pull_request: None,
            standing: Standing::NotLookedUp,
            escaper,
        }
    }

    /// `report` is what could be found all the same.
    pub fn unjudged(commit: Record, report: Report, cause: &anyhow::Error) -> Self {
        Self {
            fault: Some(format!("{cause:#}")),
            ..Self::of(commit, report, None)
        }
    }

    pub fn is_empty(&self) -> bool {
        self.grants.is_empty() && self.findings.is_empty() && self.fault.is_none()
    }

    fn consent_status(&self) -> &'static str {
        match self.standing {
            Standing::Given(_) => "given",
            Standing::Nobody(_) => "nobody",
            Standing::Unknown(_) => "unknown",
            Standing::NotLookedUp if self.terms.is_some() => "not looked up",
            Standing::NotLookedUp if self.fault.is_some() => "unknown",
            Standing::NotLookedUp => "not needed",
        }
    }

    fn json(&self) -> Value {
        let Self {
            commit, escaper, ..
        } = self;
        let (consent, message) = match &self.standing {
            Standing::NotLookedUp => (None, None),
            Standing::Given(consent) => (Some(consent), None),
            Standing::Nobody(why) | Standing::Unknown(why) => (None, Some(why)),
        };
        json!({
            "commit": commit.id.to_string(),
            "time": commit.time.map(|time| time.to_string()),
            "author": escaper.mask(&commit.author),
            "email": escaper.mask(&commit.email),
            "subject": escaper.line(&commit.subject),
            "grants": Value::from_iter(self.grants.iter().map(|it| json::grant_change(it, escaper))),
            "findings": Value::from_iter(self.findings.iter().map(|it| json::finding(it, escaper))),
            "fault": self.fault.as_ref().map(|fault| escaper.lines(fault)),
            "pull_request": self.pull_request,
            "consent_status": self.consent_status(),
            "consent": consent,
            "consent_message": message.map(|message| escaper.line(message.trim_end())),
        })
    }

    /// The cells from "Change" to "Where" of each row.
    fn changes(&self) -> Vec<[String; 5]> {
        let grants = self.grants.iter().map(|grant| {
            let asks = if grant.asks { " (asks)" } else { "" };
            [
                grant.direction.to_string(),
                format!("{}{asks}", grant.kind),
                grant.client.map(|it| it.to_string()).unwrap_or_default(),
                target_cell(grant),
                location(&grant.place),
            ]
        });
        // A pin, a policy or a key that flowpin does not know needs consent, though it is no grant.
        let widened = self
            .grants
            .iter()
            .filter(|it| it.direction == Direction::Widened);
        let listed: HashSet<&str> = widened.map(|it| it.place.path()).collect();
        let others = self.findings.iter().filter(|finding| {
            !finding.rule.is_listed_as_grant() || !listed.contains(finding.place.path())
        });
        let others = others.map(|finding| {
            [
                "changed".to_owned(),
                finding.rule.to_string(),
                String::new(),
                match &finding.server {
                    Some(server) if finding.rule.is_pin_change() => {
                        format!("{server}: {}", finding.message)
                    }
                    _ => finding.message.clone(),
                },
                location(&finding.place),
            ]
        });
        let fault = self.fault.iter().map(|fault| {
            let cause = Vec::from_iter(fault.lines().map(str::trim)).join(" ");
            ["not judged", "", "", &cause, ""].map(str::to_owned)
        });
        grants.chain(others).chain(fault).collect()
    }

    fn rows(&self, is_looked_up: bool) -> Vec<Vec<String>> {
        let Record {
            id, author, time, ..
        } = &self.commit;
        let day = time.map(|time| time.strftime("%F").to_string());
        let mut start = vec![day.unwrap_or_default(), id.to_string(), author.clone()];
        if is_looked_up {
            start.push(
                self.pull_request
                    .map(|it| format!("#{it}"))
                    .unwrap_or_default(),
            );
            start.push(match &self.standing {
                Standing::Given(consent) => format!("{} ({})", consent.by, consent.channel),
                _ => self.consent_status().to_owned(),
            });
        }
        let row = |change: [String; 5]| {
            let cells = start.iter().chain(&change);
            cells.map(|cell| self.escaper.mask(cell)).collect()
        };
        self.changes().into_iter().map(row).collect()
    }
}

impl Log {
    pub fn is_complete(&self) -> bool {
        let mut entries = self.entries.iter();
        entries.all(|it| it.fault.is_none() && !matches!(it.standing, Standing::Unknown(_)))
    }

    pub fn json(&self) -> String {
        let document = json!({
            "format_version": 1,
            "commits": Value::from_iter(self.entries.iter().map(Entry::json)),
            "commits_read": self.commits,
            "commits_judged": self.judged,
            "complete": self.is_complete(),
        });
        escape::json(&format!("{document:#}"))
    }

    /// With `is_looked_up`, it has columns for what GitHub told.
    pub fn table(&self, draw: fn(&Table, &Escaper) -> String, is_looked_up: bool) -> String {
        if self.entries.is_empty() {
            return format!("No grant changed in {}.\n", count(self.commits, "commit"));
        }
        #[rustfmt::skip]
        let header: &[&str] = if is_looked_up {
            &["Date", "Commit", "Author", "Pull", "Consent", "Change", "Grant", "Client", "Target", "Where"]
        } else {
            &["Date", "Commit", "Author", "Change", "Grant", "Client", "Target", "Where"]
        };
        let rows = self.entries.iter().flat_map(|it| it.rows(is_looked_up));
        let table = Table {
            header,
            rows: rows.collect(),
        };
        draw(&table, &Escaper::default())
    }
}
