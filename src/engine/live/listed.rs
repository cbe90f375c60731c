//! A server that was listed, and where in the repository a finding about it belongs.

use std::sync::Arc;

use super::fleet::{PinnedServer, catalog_of};
use crate::engine::document::Document;
use crate::finding::{Finding, Label};
use crate::inputs::catalog::{Catalog, Tool};
use crate::launch::provenance::Provenance;
use crate::syntax::{Entry, Node};
use crate::text::source::{Place, Side, Source, Span};

pub struct Listed<'s> {
    pub target: PinnedServer<'s>,
    /// The pin file to write or compare: the listing, with pinned values in volatile fields.
    pub settled: Arc<Document>,
    /// The same with every value as sent, which is what the tool rules must read.
    pub as_sent: Arc<Document>,
    /// Repeated and malformed entries, which no pin file can show.
    pub faults: Vec<Finding>,
    pub credentials: Vec<String>,
    /// Whether `settled` is the text on disk.
    pub is_on_disk: bool,
}

impl Listed<'_> {
    pub fn catalog(&self) -> Option<&Catalog> {
        catalog_of(&self.settled)
    }

    pub fn provenance(&self) -> Option<Provenance> {
        Provenance::in_pin_file(&self.catalog()?.root)
    }

    /// Moves a finding in text that is in no file to the pin file's line for the same thing. The
    /// text is still shown, under a name that says what it is.
    pub fn place_on_disk(&self, finding: &mut Finding) {
        if self.is_unwritten(&finding.place) {
            self.move_to_disk(finding);
        }
        for label in &mut finding.related {
            if self.is_unwritten(&label.place) {
                label.place = excerpt(&label.place, &live_path(&self.target));
            }
        }
    }

    fn on_disk(&self) -> Option<&Catalog> {
        if self.is_on_disk {
            self.catalog()
        } else {
            self.target.pinned()
        }
    }

    /// The form of the listing that `place` is in.
    fn document_at(&self, place: &Place) -> Option<&Document> {
        let forms = [&*self.settled, &*self.as_sent];
        forms
            .into_iter()
            .find(|document| Arc::ptr_eq(&document.source, &place.source))
    }

    fn is_unwritten(&self, place: &Place) -> bool {
        let is_written = self
            .on_disk()
            .is_some_and(|pins| Arc::ptr_eq(&pins.source, &place.source));
        place.path() == live_path(&self.target) || self.document_at(place).is_some() && !is_written
    }

    fn move_to_disk(&self, finding: &mut Finding) {
        let place = match self.on_disk() {
            Some(catalog) => self.counterpart(finding, catalog),
            None => self.target.place(),
        };
        let live = Label {
            place: std::mem::replace(&mut finding.place, place),
            text: finding
                .label
                .take()
                .unwrap_or_else(|| "as listed now".to_owned()),
        };
        let repeat = finding
            .related
            .iter()
            .position(|label| share_line(&label.place, &finding.place));
        if let Some(index) = repeat {
            let Label { place, text } = finding.related.remove(index);
            (finding.place, finding.label) = (place, Some(text));
        }
        finding.related.insert(0, live);
    }

    /// The field of `pinned` that the finding is about, or the nearest thing around it.
    fn counterpart(&self, finding: &Finding, pinned: &Catalog) -> Place {
        let keys = match self.document_at(&finding.place).and_then(catalog_of) {
            Some(live) => shared_keys(&live.root, &pinned.root, finding.place.span),
            None => Vec::new(),
        };
        // The first two keys are `definitions` and the tool's name.
        let span = match &finding.tool {
            Some(name) if keys.len() <= 2 => pinned.tool(name).map(Tool::anchor),
            _ => keys.last().copied(),
        };
        span.map_or_else(|| pinned.tools_place(), |span| pinned.source.at(span))
    }
}

fn share_line(one: &Place, other: &Place) -> bool {
    Arc::ptr_eq(&one.source, &other.source) && one.start().line == other.start().line
}

/// Where `pinned` has the keys that lead to `span` in `live`, for as far as it has them.
fn shared_keys(mut live: &Node, mut pinned: &Node, span: Span) -> Vec<Span> {
    let mut keys = Vec::new();
    while let Some(entry) = live.entries().iter().find(|entry| holds(entry, span))
        && let Some(twin) = pinned.entry(entry.name())
    {
        keys.push(twin.key.span);
        (live, pinned) = (&entry.value, &twin.value);
    }
    keys
}

fn holds(entry: &Entry, span: Span) -> bool {
    (entry.key.span.start..entry.value.span.end).contains(&span.start)
}

/// The place's line alone, as a file at `path`, since all the text for each finding would be large.
fn excerpt(place: &Place, path: &str) -> Place {
    const REACH: usize = 4096;
    let (text, span) = (&place.source.text, place.span.range());
    let line = place.source.line_at(span.start).1;
    let from = text
        .floor_char_boundary(span.start.saturating_sub(REACH))
        .max(line.start);
    let to = text.floor_char_boundary(span.start + REACH).min(line.end);
    let [start, end] = [span.start, span.end].map(|offset| offset.clamp(from, to) - from);
    Source::new(path, &text[from..to], Side::Head).at(Span::new(start, end))
}

pub fn live_path(target: &PinnedServer) -> String {
    format!("(live) {}", target.name)
}
