//! From the name that a step uses to a pinned definition, a policy entry and a safety contract.

use std::collections::HashMap;

use super::{labels, tool_names};
use crate::inputs::catalog::{Catalog, Tool};
use crate::inputs::{Project, safety};
use crate::policy::{AnnotationTrust, DataLabel, Permission, Policy, SideEffect, ToolEntry};
use crate::schema::signature::Signature;
use crate::text::paths::folders_above;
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

#[derive(Clone, Copy, Debug)]
pub struct Pinned<'a> {
    pub catalog: &'a Catalog,
    pub tool: &'a Tool,
}

impl Pinned<'_> {
    pub fn place(&self) -> Place {
        self.catalog.source.at(self.tool.anchor())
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

    /// `names` are what the policy may call the tool.
    fn derive(pinned: Option<Pinned<'a>>, names: &[&str], policy: &Policy) -> Self {
        fn set<T>(setting: Option<(T, &ToolEntry)>) -> Option<Known<T>> {
            let (value, entry) = setting?;
            Some(Known {
                value,
                origin: Origin::Policy,
                place: entry.place.clone(),
            })
        }
        let treatment = policy.treatment_under(names);
        let defined = pinned.filter(|pinned| pinned.tool.definition.is_some());
        let annotated = defined.filter(|pinned| match policy.annotation_trust {
            AnnotationTrust::Cap => true,
            AnnotationTrust::Trust => pinned.tool.field("annotations").is_some(),
            AnnotationTrust::Ignore => false,
        });
        let side_effects = set(treatment.side_effects).or_else(|| annotated.map(side_effects_of));
        let hinted = annotated.and_then(|Pinned { catalog, tool }| {
            let hint = tool.hint("idempotentHint")?;
            Some(Known {
                value: hint.value,
                origin: Origin::Annotations,
                place: catalog.source.at(hint.span),
            })
        });
        let implied = side_effects.clone().map(
            |Known {
                 value,
                 origin,
                 place,
             }| Known {
                value: value.is_read_only(),
                origin,
                place,
            },
        );
        let labels = match (set(treatment.labels), defined) {
            (
                Some(Known {
                    value,
                    origin,
                    place,
                }),
                _,
            ) => value
                .iter()
                .map(|&value| Known {
                    value,
                    origin,
                    place: place.clone(),
                })
                .collect(),
            (None, Some(pinned)) => {
                let inferred = labels::infer(pinned.tool, annotated.is_some());
                inferred
                    .map(|value| Known {
                        value,
                        origin: Origin::Default,
                        place: pinned.place(),
                    })
                    .collect()
            }
            (None, None) => Vec::new(),
        };
        Self {
            pins: Vec::from_iter(pinned),
            missing_from: None,
            signature: defined
                .and_then(|pinned| Signature::of(&pinned.tool.definition.as_ref()?.value)),
            idempotent: set(treatment.idempotent).or(hinted).or(implied),
            side_effects,
            supports_dry_run: treatment.supports_dry_run.is_some_and(|(value, _)| value),
            permission: set(treatment.permission),
            is_allowed_by_name: matches!(treatment.permission, Some((Permission::Allow, entry)) if !entry.pattern.is_glob()),
            labels,
        }
    }

    fn strictest(mut self, other: Self) -> Self {
        fn greater<T: Ord + Copy>(a: Option<Known<T>>, b: Option<Known<T>>) -> Option<Known<T>> {
            b.into_iter().chain(a).max_by_key(|known| known.value)
        }
        let fingerprint = |facts: &Self| Some(facts.pinned()?.tool.fingerprint.as_ref()?.value);
        if fingerprint(&self) != fingerprint(&other) {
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
                toolbox
                    .facts
                    .entry((scope, name))
                    .or_insert_with(|| toolbox.servers.facts(scope, name, policy));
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

/// Pin files by the folders that hold them. In a monorepo a flow means the nearest server of a name.
#[derive(Default)]
pub struct Servers<'a> {
    /// The least deep come first.
    pub all: Vec<&'a Catalog>,
    /// For a folder and a server's name, its pin files that lie least deep under the folder.
    by_name: HashMap<(&'a str, &'a str), Vec<&'a Catalog>>,
    /// Likewise for a tool's bare name.
    by_tool: HashMap<(&'a str, &'a str), Vec<&'a Catalog>>,
    folders: std::collections::HashSet<&'a str>,
}

impl<'a> Servers<'a> {
    /// Bounds on hostile layouts: how many namesakes count, and how deep a folder tells them apart.
    const MOST_NAMESAKES: usize = 16;
    const DEEPEST_SCOPE: usize = 8;

    fn new(catalogs: &[&'a Catalog]) -> Self {
        let depth = |path: &str| path.matches('/').count();
        let mut catalogs = catalogs.to_vec();
        catalogs.sort_by_key(|catalog| depth(&catalog.path));
        let mut servers = Self::default();
        for catalog in catalogs {
            servers.all.push(catalog);
            let path = catalog.path.as_str();
            let add = |nearest: &mut Vec<&'a Catalog>| {
                if nearest.len() < Self::MOST_NAMESAKES
                    && nearest
                        .first()
                        .is_none_or(|first| depth(&first.path) == depth(path))
                {
                    nearest.push(catalog);
                }
            };
            for folder in folders_above(path).skip(depth(path).saturating_sub(Self::DEEPEST_SCOPE))
            {
                servers.folders.insert(folder);
                add(servers
                    .by_name
                    .entry((folder, &catalog.server))
                    .or_default());
                catalog
                    .tools
                    .iter()
                    .for_each(|tool| add(servers.by_tool.entry((folder, &tool.name)).or_default()));
            }
        }
        servers
    }

    fn scope_of<'p>(&self, path: &'p str) -> &'p str {
        folders_above(path)
            .find(|folder| self.folders.contains(folder))
            .unwrap_or_default()
    }

    /// The pins that a name means to the flow at `path`, or else the pinned server that lacks it.
    pub fn resolve(&self, path: &str, name: &str) -> Result<Vec<Pinned<'a>>, Option<&'a Catalog>> {
        let nearest = |index: &HashMap<(&'a str, &'a str), Vec<&'a Catalog>>,
                       key: &str|
         -> Vec<&'a Catalog> {
            folders_above(path)
                .find_map(|folder| index.get(&(folder, key)))
                .cloned()
                .unwrap_or_default()
        };
        let pins = |catalogs: &[&'a Catalog], name: &str| -> Vec<Pinned<'a>> {
            catalogs
                .iter()
                .filter_map(|&catalog| {
                    Some(Pinned {
                        catalog,
                        tool: catalog.tool(name)?,
                    })
                })
                .collect()
        };
        let mut lacking = None;
        // Either part may itself hold underscores.
        for split in (0..name.len().min(128)).filter(|&at| name.as_bytes()[at..].starts_with(b"__"))
        {
            let catalogs = nearest(&self.by_name, &name[..split]);
            match pins(&catalogs, &name[split + 2..]) {
                found if found.is_empty() => lacking = lacking.or(catalogs.first().copied()),
                found => return Ok(found),
            }
        }
        Some(pins(&nearest(&self.by_tool, name), name))
            .filter(|found| !found.is_empty())
            .ok_or(lacking)
    }

    fn facts(&self, scope: &str, name: &str, policy: &Policy) -> Option<Box<ToolFacts<'a>>> {
        let facts = match self.resolve(&format!("{scope}/"), name) {
            Ok(pins) => {
                let derive = |pinned: Pinned<'a>| {
                    ToolFacts::derive(
                        Some(pinned),
                        &[
                            &format!("{}__{}", pinned.catalog.server, pinned.tool.name),
                            name,
                        ],
                        policy,
                    )
                };
                pins.into_iter().map(derive).reduce(ToolFacts::strictest)?
            }
            Err(None) if policy.entries_for(&[name]).is_empty() => {
                return None;
            }
            Err(missing_from) => ToolFacts {
                missing_from,
                ..ToolFacts::derive(None, &[name], policy)
            },
        };
        Some(Box::new(facts))
    }
}
