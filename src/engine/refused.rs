//! A link or a submodule where a file or a folder to check should be.

use anyhow::Result;

use super::discovery::Candidate;
use super::document::Document;
use crate::inputs::{Kind, is_strict_folder};
use crate::revision::{Contents, FileType, Revision, Target};
use crate::rules::unsafe_files::Unreadable;
use crate::text::source::hex;

pub fn document(candidate: &Candidate, revision: &Revision) -> Result<Document> {
    let link = candidate.link.as_deref().unwrap_or(&candidate.path);
    let unreadable = Unreadable {
        path: &candidate.path,
        link,
        target: &candidate.target,
        is_folder: candidate.is_folder,
        is_lenient: if candidate.is_folder {
            !is_strict_folder(&candidate.path)
        } else {
            candidate.kind == Kind::Instructions || candidate.name().is_lenient()
        },
    };
    let destination = destination(revision, link, &candidate.target)?;
    let finding = unreadable.finding(revision.side).identity(destination);
    Ok(Document::refused(&candidate.path, candidate.kind, finding))
}

/// Where `link` leads, so that pointing it elsewhere, or moving its submodule on, is a new finding.
fn destination(revision: &Revision, link: &str, target: &Target) -> Result<String> {
    let link = revision
        .entry(link)
        .filter(|entry| entry.file_type == FileType::Link);
    let written = match link
        .map(|link| revision.store.read(&link, 4096))
        .transpose()?
    {
        Some(Contents::Bytes(text)) => hex(&text),
        _ => String::new(),
    };
    Ok(match target {
        Target::Submodule(module) => format!("{written} {:?}", module.blob_id()),
        Target::NotAFile(path) => format!("{written} {path}"),
        Target::File(_) | Target::Unsafe(_) => written,
    })
}
