//! Faults for which a client skips a whole file. flowpin reads it all the same, so that no grant hides.

use serde::de::IgnoredAny;

use super::heed::Heed;
use super::reader::ConfigReader;
use super::settings::Setting;
use super::shapes::{Misfit, Shapes, misfit_in};
use crate::syntax::Node;
use crate::text::source::Span;

const BOM: char = '\u{feff}';

impl ConfigReader<'_> {
    /// The first cause counts.
    pub fn skip_file(&mut self, span: Span, cause: &str, fix: impl Into<String>) {
        if !matches!(self.file_heed, Heed::Ignored(_)) {
            let effect = format!("skips the whole file, because {cause}");
            self.file_heed = Heed::ignored(span, effect, fix);
        }
    }

    /// For a file that the client was not seen to load in this form.
    pub fn doubt_file(&mut self, form: &str) {
        if matches!(self.file_heed, Heed::Obeyed) {
            self.file_heed = Heed::Unproven(format!("{} {form}", self.path).into());
        }
    }

    pub fn skip_file_for(&mut self, misfit: &Misfit) {
        self.skip_file(misfit.setting.key_span, &misfit.cause(), misfit.fix());
    }

    pub fn require_shapes(&mut self, root: &Node, shapes: Shapes) {
        if let Some(misfit) = misfit_in(&Setting::root(root), shapes) {
            self.skip_file_for(&misfit);
        }
    }

    pub fn require_plain_json(&mut self) {
        if let Some(line) = line_that_is_not_json(&self.source.text) {
            let cause = "a comment or a trailing comma is not plain JSON";
            self.skip_file(line, cause, "remove it");
        }
    }

    pub fn has_bom(&self) -> bool {
        self.source.text.starts_with(BOM)
    }

    pub fn require_no_bom(&mut self) {
        if self.has_bom() {
            let cause = "it starts with a byte order mark";
            self.skip_file(Span::default(), cause, "save it as UTF-8 without a BOM");
        }
    }

    pub fn require_distinct_keys(&mut self) {
        if let Some(key) = self.repeated_key {
            self.skip_file(key, "this key is given twice", "keep one");
        }
    }

    /// Whether the client finds the file behind a symbolic link, its own or a folder's.
    pub fn is_linked(&self) -> bool {
        self.path != self.source.path
    }
}

fn line_that_is_not_json(text: &str) -> Option<Span> {
    let json = text.trim_start_matches(BOM);
    let fault = serde_json::from_str::<IgnoredAny>(json).err()?;
    let lines = json.split_inclusive('\n');
    let before: usize = lines
        .take(fault.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let line = json[before..].lines().next().unwrap_or_default();
    let end = text.len() - json.len() + before + line.len();
    Some(Span::new(end - line.trim_start().len(), end))
}
