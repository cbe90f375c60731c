//! The policy file, and the one place where it is applied to findings.

pub mod consent;
pub mod forbid;
mod ignore;
pub mod layers;
pub mod modules;
mod pattern;
mod read;
mod sieve;
mod spelling;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::consent::Terms;
use self::forbid::Forbidden;
pub use self::ignore::Ignore;
pub use self::pattern::Pattern;
pub use self::read::read;
use self::sieve::{Sieve, Sifted};
use crate::finding::{Rule, Severity};
use crate::launch::server::{Server, Skip};
use crate::syntax::{Limits, Node};
use crate::text::source::{Place, Side, Source, Span, Text};
use crate::text::words::word_enum;
use crate::text::work::OverLimit;

pub const DEFAULT_PATH: &str = ".github/flowpin.yml";

word_enum! {
    /// From strictest to loosest.
    OnDrift { Error = "error", Warn = "warn", Accept = "accept" }
}
word_enum! { AnnotationTrust { Cap = "cap", Trust = "trust", Ignore = "ignore" } }
word_enum! {
    /// From loosest to strictest.
    Permission { Allow = "allow", Prompt = "prompt", Deny = "deny" }
}
word_enum! {
    /// In rising order.
    SideEffect { None = "none", Read = "read", Write = "write", External = "external", Destructive = "destructive" }
}

impl SideEffect {
    pub fn is_read_only(self) -> bool {
        self <= Self::Read
    }
}

word_enum! { DataLabel { Untrusted = "untrusted", Private = "private", Sink = "sink" } }

#[derive(Clone, Debug)]
pub struct Policy {
    /// The file, unless these are the defaults.
    pub file: Option<(Arc<Source>, Node)>,
    /// `None` is no allowlist; an empty one allows nothing.
    pub allowed_modules: Option<Vec<Text>>,
    pub limits: AllLimits,
    pub exclude: Sieve<Pattern>,
    pub on_drift: OnDrift,
    pub annotation_trust: AnnotationTrust,
    pub max_side_effect_level: Option<SideEffect>,
    pub https_only: bool,
    pub trusted_servers: Option<Vec<Text>>,
    pub forbid: Vec<Forbidden>,
    /// Matches whole names. `None` is ChainWeaver's `[A-Za-z0-9._-]+`.
    pub tool_name_pattern: Option<regex::Regex>,
    pub servers: Vec<Server>,
    pub skipped: Vec<Skip>,
    pub tools: Sieve<ToolEntry>,
    pub volatile: Vec<Volatile>,
    pub consent: Terms,
    /// `None` turns a rule off.
    pub levels: BTreeMap<Rule, Option<Severity>>,
    pub ignores: Sieve<Ignore>,
    /// The `path` of each ignore that has one.
    pub ignored_paths: Sieve<Pattern>,
    /// In an organisation's policy, the rules that a repository may ignore or turn down.
    pub allow_ignores: Vec<Rule>,
    /// The other layer, which holds the settings that this one took over.
    pub fallback: Option<Arc<Policy>>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            file: None,
            allowed_modules: None,
            limits: AllLimits::default(),
            exclude: Sieve::default(),
            on_drift: OnDrift::Error,
            annotation_trust: AnnotationTrust::Cap,
            max_side_effect_level: None,
            https_only: false,
            trusted_servers: None,
            forbid: Vec::new(),
            tool_name_pattern: None,
            servers: Vec::new(),
            skipped: Vec::new(),
            tools: Sieve::default(),
            volatile: Vec::new(),
            consent: Terms::default(),
            levels: BTreeMap::new(),
            ignores: Sieve::default(),
            ignored_paths: Sieve::default(),
            allow_ignores: Vec::new(),
            fallback: None,
        }
    }
}

impl Policy {
    /// A pattern that matches a folder excludes all that is in it.
    pub fn excludes(&self, path: &str) -> bool {
        self.exclude
            .candidates(&[path])
            .into_iter()
            .any(|pattern| pattern.covers(path))
    }

    /// The level of the rule's usual findings. `None` if it is off.
    pub fn level_of(&self, rule: Rule) -> Option<Severity> {
        self.levels
            .get(&rule)
            .copied()
            .unwrap_or(Some(rule.info().severity))
    }

    /// The entries of `tools` that match any of `names`.
    pub fn entries_for(&self, names: &[&str]) -> Vec<&ToolEntry> {
        let mut entries = self.tools.candidates(names);
        entries.retain(|entry| names.iter().any(|name| entry.pattern.matches(name)));
        entries
    }

    /// Fails if a list of patterns gave up on a question, so that an answer may have been wrong.
    pub fn require_answered(&self) -> Result<(), OverLimit> {
        let lists = [
            ("exclude", self.exclude.is_spent()),
            ("tools", self.tools.is_spent()),
            (
                "ignore",
                self.ignores.is_spent() || self.ignored_paths.is_spent(),
            ),
        ];
        match lists.into_iter().find(|&(_, is_spent)| is_spent) {
            Some((key, _)) => Err(OverLimit(format!(
                "too many of the patterns under `{key}` in the policy could match the same names; \
                 merge them, or give each more plain text"
            ))),
            None => Ok(()),
        }
    }

    pub fn source(&self) -> Option<&Arc<Source>> {
        self.file.as_ref().map(|(source, _)| source)
    }

    /// The defaults have no file, so a place in them is blank.
    pub fn place_or_blank(&self, span: Span) -> Place {
        self.at(span)
            .unwrap_or_else(|| Source::new(DEFAULT_PATH, "", Side::Head).at(Span::default()))
    }

    /// What the policy says of a tool, named as `SERVER__TOOL` or by a local tool's name.
    /// Each field comes from the most specific entry that sets it.
    pub fn treatment(&self, name: &str) -> Treatment<'_> {
        self.treatment_under(&[name])
    }

    /// The same for a tool that goes by several names.
    pub fn treatment_under(&self, names: &[&str]) -> Treatment<'_> {
        let matching = self.entries_for(names);
        Treatment {
            permission: most_specific(&matching, |entry| entry.permission),
            side_effects: most_specific(&matching, |entry| entry.side_effects),
            idempotent: most_specific(&matching, |entry| entry.idempotent.map(std::cmp::Reverse))
                .map(|(value, entry)| (value.0, entry)),
            supports_dry_run: most_specific(&matching, |entry| entry.supports_dry_run),
            labels: most_specific(&matching, |entry| entry.labels.as_deref()),
        }
    }

    /// A place in the policy file.
    pub fn at(&self, span: Span) -> Option<Place> {
        self.file.as_ref().map(|(source, _)| source.at(span))
    }

    /// Whether the file gives a value under these nested keys.
    pub fn sets(&self, keys: &[&str]) -> bool {
        let root = self.file.as_ref().map(|(_, root)| root);
        root.and_then(|root| keys.iter().try_fold(root, |node, key| node.given(key)))
            .is_some()
    }

    /// The deepest of these nested keys that the file has, in the layer that sets them.
    pub fn place_of(&self, keys: &[&str]) -> Option<Place> {
        if let Some(fallback) = &self.fallback
            && !self.sets(keys)
            && fallback.sets(keys)
        {
            return fallback.place_of(keys);
        }
        let (source, root) = self.file.as_ref()?;
        let (mut node, mut span) = (root, root.anchor());
        for key in keys {
            let Some(entry) = node.entry(key) else { break };
            (node, span) = (&entry.value, entry.key.span);
        }
        Some(source.at(span))
    }
}

/// Between equally specific entries the greater value, which is the stricter, wins.
fn most_specific<'p, T: Ord + Copy>(
    entries: &[&'p ToolEntry],
    field: impl Fn(&'p ToolEntry) -> Option<T>,
) -> Option<(T, &'p ToolEntry)> {
    let setting = entries
        .iter()
        .filter_map(|&entry| Some((field(entry)?, entry)));
    setting.max_by_key(|&(value, entry)| (entry.layer, entry.pattern.specificity(), value))
}

/// Each value comes with the entry that set it.
#[derive(Debug, Default)]
pub struct Treatment<'p> {
    pub permission: Option<(Permission, &'p ToolEntry)>,
    pub side_effects: Option<(SideEffect, &'p ToolEntry)>,
    pub idempotent: Option<(bool, &'p ToolEntry)>,
    pub supports_dry_run: Option<(bool, &'p ToolEntry)>,
    pub labels: Option<(&'p [DataLabel], &'p ToolEntry)>,
}

#[derive(Clone, Debug)]
pub struct ToolEntry {
    pub pattern: Pattern,
    pub place: Place,
    /// Where two policies are stacked, the upper one's entries come first.
    pub layer: u8,
    pub permission: Option<Permission>,
    pub side_effects: Option<SideEffect>,
    pub idempotent: Option<bool>,
    pub supports_dry_run: Option<bool>,
    pub labels: Option<Vec<DataLabel>>,
}

impl Sifted for ToolEntry {
    fn literals(&self) -> Vec<&str> {
        self.pattern.literals()
    }
}

/// A field whose value differs from one listing to the next, and so is not drift.
#[derive(Clone, Debug)]
pub struct Volatile {
    pub span: Span,
    /// Matches `SERVER__TOOL`, or `SERVER` for the server's own fields.
    pub subject: Pattern,
    /// The keys that lead to the field from the definition.
    pub field: Vec<String>,
}

/// Everything under `limits`.
#[derive(Clone, Copy, Debug)]
pub struct AllLimits {
    pub parse: Limits,
    pub max_schema_chars: usize,
    pub max_schema_properties: usize,
    pub max_schema_required: usize,
    pub max_schema_depth: usize,
    pub max_description_length: usize,
    /// Over all the files of one revision.
    pub max_total_bytes: usize,
    pub max_total_nodes: usize,
}

impl Default for AllLimits {
    fn default() -> Self {
        Self {
            parse: Limits::default(),
            max_schema_chars: 20_000,
            max_schema_properties: 50,
            max_schema_required: 30,
            max_schema_depth: 6,
            max_description_length: 2000,
            max_total_bytes: 128 << 20,
            max_total_nodes: 8_000_000,
        }
    }
}

impl AllLimits {
    /// Each limit's key, its value and the most that it may be set to.
    pub fn by_name(&mut self) -> [(&'static str, &mut usize, usize); 12] {
        [
            // Spans are 32 bits wide, and trees are walked by recursion.
            ("max_bytes", &mut self.parse.max_bytes, 1 << 30),
            ("max_depth", &mut self.parse.max_depth, 1000),
            ("max_nodes", &mut self.parse.max_nodes, usize::MAX),
            (
                "max_string_length",
                &mut self.parse.max_string_length,
                usize::MAX,
            ),
            ("max_steps", &mut self.parse.max_steps, usize::MAX),
            ("max_schema_chars", &mut self.max_schema_chars, usize::MAX),
            (
                "max_schema_properties",
                &mut self.max_schema_properties,
                usize::MAX,
            ),
            (
                "max_schema_required",
                &mut self.max_schema_required,
                usize::MAX,
            ),
            ("max_schema_depth", &mut self.max_schema_depth, usize::MAX),
            (
                "max_description_length",
                &mut self.max_description_length,
                usize::MAX,
            ),
            ("max_total_bytes", &mut self.max_total_bytes, usize::MAX),
            ("max_total_nodes", &mut self.max_total_nodes, usize::MAX),
        ]
    }
}
