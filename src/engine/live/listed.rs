//! A server that was listed, and where in the repository a finding about it belongs.

use std::sync::Arc;

use super::fleet::{PinnedServer, catalog_of};
use crate::engine::document::Document;
use crate::finding::{Finding, Label};
use crate::inputs::catalog::{Catalog, Tool};
use crate::syntax::Entry;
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

    /// Moves a finding in text that is in no file to the pin file's line for the same thing. The
    /// text is still shown, under a name that says what it is.
    pub fn place_on_disk(&self, finding: &mut Finding) {
        let path = live_path(&self.target);
        let on_disk = if self.is_on_disk {
            self.catalog()
        } else {
            self.target.pinned()
        };
        let is_unwritten = |place: &Place| {
            let is_in = |document: &Arc<Document>| Arc::ptr_eq(&document.source, &place.source);
            let is_written =
                on_disk.is_some_and(|catalog| Arc::ptr_eq(&catalog.source, &place.source));
            place.path() == path || (is_in(&self.settled) || is_in(&self.as_sent)) && !is_written
        };
        if is_unwritten(&finding.place) {
            let place = on_disk.map_or_else(
                || self.target.place(),
                |catalog| self.counterpart(finding, catalog),
            );
            let live = std::mem::replace(&mut finding.place, place);
            let text = finding
                .label
                .take()
                .unwrap_or_else(|| "as listed now".to_owned());
            let line = |place: &Place| (Arc::as_ptr(&place.source), place.start().line);
            let repeat = finding
                .related
                .iter()
                .position(|label| line(&label.place) == line(&finding.place));
            if let Some(Label { place, text }) = repeat.map(|index| finding.related.remove(index)) {
                (finding.place, finding.label) = (place, Some(text));
            }
            finding.related.insert(0, Label { place: live, text });
        }
        for label in finding
            .related
            .iter_mut()
            .filter(|label| is_unwritten(&label.place))
        {
            label.place = excerpt(&label.place, &path);
        }
    }

    /// The field of `pinned` that the finding is about, or the nearest thing around it.
    fn counterpart(&self, finding: &Finding, pinned: &Catalog) -> Place {
        let span = finding.place.span;
        let holds = |entry: &&Entry| {
            entry.key.span.start <= span.start && span.start < entry.value.span.end
        };
        let live = [&self.settled, &self.as_sent]
            .into_iter()
            .find(|document| Arc::ptr_eq(&document.source, &finding.place.source));
        let (mut depth, mut field) = (0, None);
        let mut nodes = live
            .and_then(|document| catalog_of(document))
            .map(|live| (&live.root, &pinned.root));
        while let Some((live, old)) = nodes {
            let entries = live
                .entries()
                .iter()
                .find(holds)
                .and_then(|entry| Some((entry, old.entry(entry.name())?)));
            if let Some((_, old)) = entries {
                (depth, field) = (depth + 1, Some(old.key.span));
            }
            nodes = entries.map(|(live, old)| (&live.value, &old.value));
        }
        // The first two keys are `definitions` and the tool's name.
        let span = match &finding.tool {
            Some(name) if depth <= 2 => pinned.tool(name).map(Tool::anchor),
            _ => field,
        };
        span.map_or_else(|| pinned.tools_place(), |span| pinned.source.at(span))
    }
}

/// The place's line alone, as a file at `path`. A copy of all the text for each finding would be large.
fn excerpt(place: &Place, path: &str) -> Place {
    const REACH: usize = 4096;
    let span = place.span.range();
    let line = place.source.line_at(span.start).1;
    let boundary = |offset| place.source.text.floor_char_boundary(offset);
    let line = boundary(span.start.saturating_sub(REACH)).max(line.start)
        ..boundary(span.start + REACH).min(line.end);
    let within = |offset: usize| offset.clamp(line.start, line.end) - line.start;
    Source::new(path, &place.source.text[line.clone()], Side::Head)
        .at(Span::new(within(span.start), within(span.end)))
}

pub fn live_path(target: &PinnedServer) -> String {
    format!("(live) {}", target.name)
}
