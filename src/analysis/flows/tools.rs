//! From the name that a step uses to a pinned definition, a policy entry and a safety contract.

use std::collections::HashMap;

use super::servers::{Pinned, Servers};
use super::{labels, tool_names};
use crate::inputs::catalog::{Catalog, Fingerprint};
use crate::inputs::{Project, safety};
use crate::policy::{AnnotationTrust, DataLabel, Permission, Policy, SideEffect, ToolEntry};
use crate::schema::signature::Signature;
use crate::text::source::Place;
use crate::text::words::word_enum;

word_enum! {
    /// Where a value came from. `Default` is what ChainWeaver assumes when no annotation decides.
    Origin { Policy = "policy", Annotations = "annotations", Default = "default" }
}

#[derive(Clone, Debug)]
pub struct Known<T> {
    pub value: T,
    pub origin: Origin,
    pub place: Place,
}

impl<T> Known<T> {
    fn from_policy(setting: Option<(T, &ToolEntry)>) -> Option<Self> {
        let (value, entry) = setting?;
        Some(Self {
            value,
            origin: Origin::Policy,
            place: entry.place.clone(),
        })
    }

    /// A value that follows from this one, and so has the same source.
    fn implies<U>(&self, value: U) -> Known<U> {
        Known {
            value,
            origin: self.origin,
            place: self.place.clone(),
        }
    }
}

#[derive(Default)]
pub struct ToolFacts<'a> {
    /// More than one if several servers offer a bare name. The strictest of them counts.
    pub pins: Vec<Pinned<'a>>,
    /// The pinned server that the name's prefix means, if it lacks the tool.
    pub missing_from: Option<&'a Catalog>,
    /// Only when the definition is beyond doubt.
    pub signature: Option<Signature<'a>>,
    pub side_effects: Option<Known<SideEffect>>,
    pub idempotent: Option<Known<bool>>,
    pub supports_dry_run: bool,
    pub permission: Option<Known<Permission>>,
    /// Whether the policy allows this very tool by name.
    is_allowed_by_name: bool,
    labels: Vec<Known<DataLabel>>,
}

impl<'a> ToolFacts<'a> {
    pub fn pinned(&self) -> Option<Pinned<'a>> {
        self.pins.first().copied()
    }

    pub fn label(&self, label: DataLabel) -> Option<&Known<DataLabel>> {
        self.labels.iter().find(|known| known.value == label)
    }

    /// Destructive, and with no word from the policy on approving it.
    pub fn is_unvetted(&self) -> bool {
        let is_ruled_on = self.is_allowed_by_name
            || self
                .permission
                .as_ref()
                .is_some_and(|known| known.value > Permission::Allow);
        !is_ruled_on
            && self
                .side_effects
                .as_ref()
                .is_some_and(|known| known.value == SideEffect::Destructive)
    }

    /// A tool as its server's clients call it, which the policy may name with or without the server.
    pub fn of_pinned(pinned: Pinned<'a>, policy: &Policy) -> Self {
        let full_name = format!("{}__{}", pinned.catalog.server, pinned.tool.name);
        Self::derive(Some(pinned), &[&full_name, &pinned.tool.name], policy)
    }

    /// `names` are what the policy may call the tool.
    fn derive(pinned: Option<Pinned<'a>>, names: &[&str], policy: &Policy) -> Self {
        let treatment = policy.treatment_under(names);
        let defined = pinned.filter(|pinned| pinned.tool.definition.is_some());
        let annotated = defined.filter(|pinned| match policy.annotation_trust {
            AnnotationTrust::Cap => true,
            AnnotationTrust::Trust => pinned.tool.field("annotations").is_some(),
            AnnotationTrust::Ignore => false,
        });
        let side_effects =
            Known::from_policy(treatment.side_effects).or_else(|| annotated.map(side_effects_of));
        let idempotent = Known::from_policy(treatment.idempotent)
            .or_else(|| idempotence_of(annotated?))
            .or_else(|| {
                let level = side_effects.as_ref()?;
                Some(level.implies(level.value.is_read_only()))
            });
        let labels = match (Known::from_policy(treatment.labels), defined) {
            (Some(set), _) => set.value.iter().map(|&label| set.implies(label)).collect(),
            (None, Some(pinned)) => inferred_labels(pinned, annotated.is_some()),
            (None, None) => Vec::new(),
        };
        Self {
            pins: Vec::from_iter(pinned),
            missing_from: None,
            signature: defined
                .and_then(|pinned| Signature::of(&pinned.tool.definition.as_ref()?.value)),
            idempotent,
            side_effects,
            supports_dry_run: treatment.supports_dry_run.is_some_and(|(value, _)| value),
            permission: Known::from_policy(treatment.permission),
            is_allowed_by_name: matches!(treatment.permission, Some((Permission::Allow, entry)) if !entry.pattern.is_glob()),
            labels,
        }
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        Some(self.pinned()?.tool.fingerprint.as_ref()?.value)
    }

    fn strictest(mut self, other: Self) -> Self {
        if self.fingerprint() != other.fingerprint() {
            self.signature = None;
        }
        self.pins.extend(other.pins);
        self.labels.extend(other.labels);
        Self {
            side_effects: greater(self.side_effects, other.side_effects),
            permission: greater(self.permission, other.permission),
            idempotent: self
                .idempotent
                .into_iter()
                .chain(other.idempotent)
                .min_by_key(|known| known.value),
            supports_dry_run: self.supports_dry_run && other.supports_dry_run,
            is_allowed_by_name: self.is_allowed_by_name && other.is_allowed_by_name,
            ..self
        }
    }
}

fn greater<T: Ord + Copy>(a: Option<Known<T>>, b: Option<Known<T>>) -> Option<Known<T>> {
    b.into_iter().chain(a).max_by_key(|known| known.value)
}

fn idempotence_of(pinned: Pinned) -> Option<Known<bool>> {
    let hint = pinned.tool.hint("idempotentHint")?;
    Some(Known {
        value: hint.value,
        origin: Origin::Annotations,
        place: pinned.catalog.source.at(hint.span),
    })
}

fn inferred_labels(pinned: Pinned, trusts_annotations: bool) -> Vec<Known<DataLabel>> {
    let labels = labels::infer(pinned.tool, trusts_annotations).map(|value| Known {
        value,
        origin: Origin::Default,
        place: pinned.place(),
    });
    labels.collect()
}

fn side_effects_of(pinned: Pinned) -> Known<SideEffect> {
    let value = safety::from_annotations(pinned.tool).side_effects;
    let deciding = pinned.tool.hint(if value == SideEffect::Destructive {
        "destructiveHint"
    } else {
        "readOnlyHint"
    });
    let origin = if pinned.tool.field("annotations").is_some() {
        Origin::Annotations
    } else {
        Origin::Default
    };
    Known {
        value,
        origin,
        place: deciding.map_or_else(
            || pinned.place(),
            |hint| pinned.catalog.source.at(hint.span),
        ),
    }
}

/// Every tool that the project's flows name.
pub struct Toolbox<'a> {
    pub servers: Servers<'a>,
    /// By flow, the nearest folder above it that has pin files.
    scopes: Vec<&'a str>,
    facts: HashMap<(&'a str, &'a str), Option<Box<ToolFacts<'a>>>>,
}

impl<'a> Toolbox<'a> {
    pub fn new(project: &Project<'a>, policy: &Policy) -> Self {
        let mut toolbox = Self {
            servers: Servers::default(),
            scopes: Vec::new(),
            facts: HashMap::new(),
        };
        if project.flows.is_empty() || project.catalogs.is_empty() && policy.tools.is_empty() {
            return toolbox;
        }
        toolbox.servers = Servers::new(&project.catalogs);
        for flow in &project.flows {
            let scope = toolbox.servers.scope_of(&flow.path);
            toolbox.scopes.push(scope);
            for (_, name) in flow.steps.iter().flat_map(tool_names) {
                toolbox.facts.entry((scope, name)).or_insert_with(|| {
                    facts_for(&toolbox.servers, scope, name, policy).map(Box::new)
                });
            }
        }
        toolbox
    }

    pub fn is_empty(&self) -> bool {
        self.facts.is_empty()
    }

    pub fn get<'s>(&'s self, flow: usize, name: &'s str) -> Option<&'s ToolFacts<'a>> {
        let facts: &HashMap<(&str, &str), _> = &self.facts;
        facts.get(&(*self.scopes.get(flow)?, name))?.as_deref()
    }
}

fn facts_for<'a>(
    servers: &Servers<'a>,
    scope: &str,
    name: &str,
    policy: &Policy,
) -> Option<ToolFacts<'a>> {
    match servers.resolve(&format!("{scope}/"), name) {
        Ok(pins) => {
            let each = pins.into_iter().map(|pinned| {
                let full_name = format!("{}__{}", pinned.catalog.server, pinned.tool.name);
                ToolFacts::derive(Some(pinned), &[&full_name, name], policy)
            });
            each.reduce(ToolFacts::strictest)
        }
        Err(None) if policy.entries_for(&[name]).is_empty() => None,
        Err(missing_from) => Some(ToolFacts {
            missing_from,
            ..ToolFacts::derive(None, &[name], policy)
        }),
    }
}
