//! What git's attributes do to scripts on checkout, which their blobs do not show.

use anyhow::Result;

use crate::analysis::scripts::Version;
use crate::revision::Revision;
use crate::revision::attributes::{Attributes, LINE_ENDS, REWRITING};

pub struct ScriptAttributes {
    rewriting: Option<Attributes>,
    line_ends: Option<Attributes>,
}

impl ScriptAttributes {
    pub fn read(revision: &Revision, root_prefix: &str, paths: &[&str]) -> Result<Self> {
        Ok(Self {
            rewriting: Attributes::read(revision, root_prefix, paths, REWRITING)?,
            line_ends: Attributes::read(revision, root_prefix, paths, LINE_ENDS)?,
        })
    }

    pub fn are_none(&self) -> bool {
        self.rewriting.is_none() && self.line_ends.is_none()
    }

    pub fn applied_to(&mut self, mut version: Version) -> Version {
        let source = &version.place.source;
        let (path, text) = (&source.path, &source.text);
        if let Some(attributes) = &mut self.rewriting {
            version.rewritten_by = attributes.rewriting(path, text);
        }
        let is_converted = (self.line_ends.as_mut())
            .is_some_and(|attributes| attributes.rewriting(path, text).is_some());
        version.has_crlf = is_converted || text.contains("\r\n");
        version
    }
}
