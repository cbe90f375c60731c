//! The `.gitignore` files of a repository that uses Gemini CLI, which takes them as denials.

use std::sync::Arc;

use anyhow::Result;

use super::handed_files::unread;
use super::snapshot::Snapshot;
use crate::finding::Findings;
use crate::inputs::client::{self, Client, ClientConfig, Name, Owner, Pointee};
use crate::policy::Policy;
use crate::revision::{Contents, Revision, Target};
use crate::syntax::Budget;
use crate::text::paths::file_name;
use crate::text::source::Source;

pub const NAME: &str = ".gitignore";

/// A file that shows that the repository uses Gemini CLI.
pub fn sign_of_gemini(snapshot: &Snapshot) -> Option<&Arc<Source>> {
    let sign = snapshot.documents.iter().find(|document| {
        let is_geminis = document.config().is_some_and(|config| {
            config.client == Client::Gemini && config.contents != client::Contents::SharedSettings
        });
        is_geminis || file_name(&document.path) == "GEMINI.md"
    });
    sign.map(|document| &document.source)
}

/// The outermost first. All are read under one name, so that their
/// lines form one list, as they do for git.
pub fn read(revision: &Revision, policy: &Policy) -> Result<Vec<ClientConfig>> {
    let mut entries = revision
        .files
        .matching_in_part(|part, _| file_name(part) == NAME);
    entries.retain(|entry| !policy.excludes(&entry.path));
    entries.sort_by_key(|entry| entry.path.len());
    let owner = Owner::Pointer(Pointee::GitIgnore, String::new());
    let name = Name {
        path: NAME,
        owner: Some(&owner),
    };
    let limits = policy.limits.parse;
    // One budget for all. A file that it does not reach is compared as text.
    let mut budget = Budget::new(limits);
    let mut configs = Vec::new();
    for entry in entries {
        let Target::File(file) = revision.resolve(&entry.path)? else {
            continue;
        };
        configs.extend(match revision.store.read(&file, limits.max_bytes)? {
            // Gemini follows a link when it reads but not when it searches, so any edit counts.
            Contents::Bytes(bytes) if file.path == entry.path => {
                let text = String::from_utf8_lossy(&bytes);
                let source = Source::new(&entry.path, text, revision.side);
                client::read(name, &source, &mut budget, &mut Findings::default())
            }
            _ => {
                let own_name = Name {
                    path: &entry.path,
                    ..name
                };
                unread(own_name, &entry.path, &file, revision)
            }
        });
    }
    Ok(configs)
}
