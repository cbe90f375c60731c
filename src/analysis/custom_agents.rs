//! opencode's custom agents. One may be defined in several files and folders, and its limits are
//! idle only once it is in none.

use std::collections::{BTreeMap, BTreeSet};

use super::agent::Agent;
use crate::grant::Shift;
use crate::inputs::client::{ClientConfig, Topic};
use crate::text::paths::{as_prefix, folders_above};
use crate::text::source::Text;

/// Each agent's name, with the start of the paths for which it is defined.
pub struct CustomAgents<'a>(BTreeSet<(&'a str, String)>);

/// Where one project's agents are defined, by file and by offset.
pub struct Definitions<'a>(BTreeMap<(&'a str, usize), Definition<'a>>);

pub struct Definition<'a> {
    name: &'a Text,
    config: &'a ClientConfig,
}

fn scope_of(config: &ClientConfig) -> String {
    as_prefix(config.session_folder())
}

impl<'a> CustomAgents<'a> {
    pub fn of(configs: &[&'a ClientConfig]) -> Self {
        let agents = configs.iter().flat_map(|&config| {
            let names = config.custom_agents.iter();
            names.map(move |name| (&**name, scope_of(config)))
        });
        Self(agents.collect())
    }

    /// Whether an agent of that name is defined in the same folder, or one above or below it.
    pub fn has_namesake_of(&self, definition: &Definition<'a>) -> bool {
        let (name, scope) = (&**definition.name, scope_of(definition.config));
        let next = self.0.range((name, scope.clone())..).next();
        next.is_some_and(|(other, inner)| *other == name && inner.starts_with(&scope))
            || folders_above(&scope).any(|outer| self.0.contains(&(name, as_prefix(outer))))
    }
}

impl<'a> Definitions<'a> {
    pub fn of(agent: &Agent<'a>) -> Self {
        let mut definitions = BTreeMap::new();
        for &config in &agent.configs {
            for name in &config.custom_agents {
                let start = (&*config.source.path, name.span.range().start);
                definitions.insert(start, Definition { name, config });
            }
        }
        Self(definitions)
    }

    /// The one that had the rule which `shift` loosens.
    pub fn loosened_by<'s>(&'s self, shift: &'s Shift<Topic>) -> Option<&'s Definition<'s>> {
        let place = &shift.before.as_ref()?.place;
        let earlier = (place.path(), 0)..=(place.path(), place.span.range().start);
        let (_, definition) = self.0.range(earlier).next_back()?;
        (place.span.end <= definition.name.span.end).then_some(definition)
    }
}
