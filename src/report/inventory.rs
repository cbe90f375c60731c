//! What `flowpin list` prints.

use serde_json::{Value, json};
use smol_str::SmolStr;

use super::escape::{self, Escaper};
use super::table::Table;
use super::{json, location};
use crate::analysis::grants::GrantChange;
use crate::analysis::skills::ListedSkill;
use crate::finding::Finding;
use crate::inputs::client::Client;
use crate::inputs::lockfile::Locked;
use crate::launch::provenance::Identity;
use crate::launch::public::public_text;
use crate::text::paths::as_prefix;
use crate::text::source::Place;

#[derive(Default)]
pub struct Inventory {
    pub listings: Vec<Listing>,
    /// Each clone that could not be read, and why.
    pub failures: Vec<String>,
    /// Whether it holds only the answer to a question.
    pub is_answer: bool,
}

pub struct Listing {
    /// In a folder of clones, the path of this one.
    pub repository: Option<String>,
    pub servers: Vec<ListedServer>,
    pub grants: Vec<GrantChange>,
    pub skills: Vec<ListedSkill>,
    /// The faults behind which a server or grant may be missing.
    pub unread: Vec<Finding>,
    /// How many files the policy keeps out of the list.
    pub excluded: usize,
    pub secrets: Vec<String>,
}

pub struct ListedServer {
    pub name: SmolStr,
    /// `None` for an entry of the policy.
    pub client: Option<Client>,
    pub identity: Identity,
    pub has_pins: bool,
    /// `None` if it runs no package.
    pub is_version_fixed: Option<bool>,
    pub is_disabled: bool,
    pub place: Place,
}

impl Inventory {
    pub fn secrets(&self) -> Vec<String> {
        let listings = self.listings.iter();
        listings.flat_map(|it| it.secrets.iter().cloned()).collect()
    }

    pub fn json(&self) -> String {
        let escaper = Escaper::with_guesses(&[], &self.secrets());
        let (mut servers, mut grants, mut skills) = (Vec::new(), Vec::new(), Vec::new());
        for listing in &self.listings {
            let placed = |mut row: Value| {
                if let Some(repository) = &listing.repository {
                    row["path"] = listing
                        .path(row["path"].as_str().unwrap_or_default())
                        .into();
                    row["repository"] = repository.as_str().into();
                }
                row
            };
            servers.extend(listing.servers.iter().map(|it| placed(it.json(&escaper))));
            grants.extend(
                listing
                    .grants
                    .iter()
                    .map(|it| placed(json::grant(it, &escaper))),
            );
            skills.extend(
                listing
                    .skills
                    .iter()
                    .map(|it| placed(skill_json(it, &escaper))),
            );
        }
        let document = json!({
            "format_version": 1,
            "servers": servers,
            "grants": grants,
            "skills": skills,
        });
        escape::json(&format!("{document:#}"))
    }

    pub fn text(&self) -> String {
        self.render(Table::text)
    }

    pub fn markdown(&self) -> String {
        self.render(Table::markdown)
    }

    /// `cells` gives the rows of one listing, each with its place last.
    fn rows(&self, cells: fn(&Listing) -> Vec<Vec<String>>) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        for listing in &self.listings {
            for mut row in cells(listing) {
                let place = row.pop().unwrap_or_default();
                row.push(listing.path(&place));
                rows.push(row);
            }
        }
        rows
    }

    fn render(&self, draw: fn(&Table, &Escaper) -> String) -> String {
        let escaper = Escaper::with_guesses(&[], &self.secrets());
        let servers = Table {
            header: &["Server", "Client", "Runs", "Version", "Pinned", "Where"],
            rows: self.rows(|it| it.servers.iter().map(ListedServer::cells).collect()),
        };
        let grants = Table {
            header: &["Grant", "Client", "Target", "Asks", "Where"],
            rows: self.rows(|it| it.grants.iter().map(grant_cells).collect()),
        };
        let skills = Table {
            header: &["Skill", "Client", "Where"],
            rows: self.rows(|it| it.skills.iter().map(skill_cells).collect()),
        };
        let filled = [servers, grants, skills]
            .into_iter()
            .filter(|table| !table.rows.is_empty());
        let drawn = Vec::from_iter(filled.map(|table| draw(&table, &escaper)));
        match (drawn.is_empty(), self.is_answer) {
            (true, true) => "No server or grant matches.\n".to_owned(),
            (true, false) => "No servers and no grants.\n".to_owned(),
            (false, _) => drawn.join("\n"),
        }
    }
}

impl Listing {
    /// `path` is from the root of its repository.
    pub fn path(&self, path: &str) -> String {
        as_prefix(self.repository.as_deref().unwrap_or_default()) + path
    }
}

impl ListedServer {
    /// `locked` is its entry in a lockfile, if it runs from the repository's own dependencies.
    pub fn installed_as(mut self, locked: Option<Locked>) -> Self {
        if let Some(locked) = locked {
            let fetched = self.identity.package.take();
            let beside = fetched.filter(|fetched| !locked.is_called(fetched));
            self.identity.with.extend(beside);
            // A package that is fetched beside it may still float.
            let is_alone = self.identity.with.is_empty();
            self.is_version_fixed = Some(is_alone || self.is_version_fixed == Some(true));
            self.identity.package = Some(public_text("", &locked.package));
            self.identity.version = Some(public_text("", &locked.version));
            self.identity.program = None;
        }
        self
    }

    fn json(&self, escaper: &Escaper) -> Value {
        let identity = &self.identity;
        json!({
            "name": escaper.mask(&self.name),
            "client": self.client,
            "package": identity.package.as_ref().map(|text| escaper.mask(text)),
            "version": identity.version.as_ref().map(|text| escaper.mask(text)),
            "version_fixed": self.is_version_fixed,
            "with": Value::from_iter(identity.with.iter().map(|text| escaper.mask(text))),
            "url": identity.url.as_ref().map(|text| escaper.mask(text)),
            "program": identity.program.as_ref().map(|text| escaper.mask(text)),
            "pinned": self.has_pins,
            "disabled": self.is_disabled,
            "path": self.place.path(),
            "line": self.place.start().line,
        })
    }

    fn cells(&self) -> Vec<String> {
        let identity = &self.identity;
        let runs = [&identity.package, &identity.url, &identity.program];
        let mut runs = Vec::from_iter(runs.into_iter().flatten().cloned());
        runs.extend(
            identity
                .with
                .iter()
                .map(|package| format!("with {package}")),
        );
        let version = match (&identity.version, self.is_version_fixed) {
            (Some(version), Some(false)) => format!("{version} (not fixed)"),
            (None, Some(false)) => "not fixed".to_owned(),
            (version, _) => version.clone().unwrap_or_default(),
        };
        let state = if self.is_disabled { " (disabled)" } else { "" };
        vec![
            format!("{}{state}", self.name),
            self.client
                .map_or_else(|| "(policy)".to_owned(), |client| client.to_string()),
            runs.join(" "),
            version,
            yes_or_no(self.has_pins),
            location(&self.place),
        ]
    }
}

fn skill_json(
    ListedSkill {
        skill,
        client,
        place,
    }: &ListedSkill,
    escaper: &Escaper,
) -> Value {
    json!({
        "name": escaper.mask(&skill.name),
        "description": escaper.mask(&skill.description),
        "client": client,
        "path": place.path(),
        "line": place.start().line,
    })
}

fn skill_cells(
    ListedSkill {
        skill,
        client,
        place,
    }: &ListedSkill,
) -> Vec<String> {
    vec![skill.name.to_string(), client.to_string(), location(place)]
}

fn grant_cells(grant: &GrantChange) -> Vec<String> {
    let client = grant.client.map(|client| client.to_string());
    vec![
        grant.kind.to_string(),
        client.unwrap_or_default(),
        target_cell(grant),
        yes_or_no(grant.asks),
        location(&grant.place),
    ]
}

/// With what starts it, as in "Stop hook: make".
pub(super) fn target_cell(grant: &GrantChange) -> String {
    match &grant.trigger {
        Some(trigger) => format!(
            "{}: {}",
            trigger.trim_start_matches("the ").replace('`', ""),
            grant.target
        ),
        None => grant.target.to_string(),
    }
}

fn yes_or_no(answer: bool) -> String {
    if answer { "yes" } else { "no" }.to_owned()
}
