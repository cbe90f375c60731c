//! How the files of one session bear on each other, from the outermost folder in.

use smol_str::SmolStr;

use super::heed::disregard;
use super::opencode_layers::{self, Permissions};
use super::topic::{AgentGrant, Topic};
use super::{Client, ClientConfig};
use crate::grant::GrantKind;

/// What a file does to the client's other files, which its own grants cannot show.
#[derive(Debug, Default)]
pub struct Layer {
    /// The keys whose lists replace those of the folders above.
    pub lists: Vec<SmolStr>,
    /// Whether a fault in it makes Codex drop the rules of every file.
    pub spoils_rules: bool,
    pub permissions: Permissions,
}

/// The grants of a session that starts where `own` are. `above` are the files of the folders above,
/// the outermost first.
pub fn layered_grants(
    client: Client,
    above: &[&ClientConfig],
    own: &[&ClientConfig],
) -> Vec<AgentGrant> {
    match client {
        Client::Codex => of_codex(above, own),
        Client::OpenCode => opencode_layers::grants(above, own),
        _ => own.iter().flat_map(|it| &it.grants).cloned().collect(),
    }
}

fn of_codex(above: &[&ClientConfig], own: &[&ClientConfig]) -> Vec<AgentGrant> {
    let mut grants: Vec<AgentGrant> = Vec::new();
    for (position, config) in above.iter().chain(own).enumerate() {
        let lists = &config.layer.lists;
        if !lists.is_empty() && !config.limits_only_itself {
            grants.retain(|grant| {
                !matches!(&grant.topic, Topic::Setting { key, holder, .. }
                    if holder.is_empty() && lists.contains(key))
            });
        }
        let is_own = position >= above.len();
        let passed_on = config.grants.iter().filter(|grant| {
            let is_setting =
                matches!(&grant.topic, Topic::Setting { holder, .. } if holder.is_empty());
            is_own || is_setting || is_shell_rule(grant)
        });
        grants.extend(passed_on.cloned());
    }
    if above.iter().chain(own).any(|it| it.layer.spoils_rules) {
        let is_in_force = |grant: &mut AgentGrant| is_shell_rule(grant) && grant.doubt.is_none();
        let mut rules = grants.extract_if(.., is_in_force).collect();
        disregard(&mut rules);
        grants.append(&mut rules);
    }
    grants
}

fn is_shell_rule(grant: &AgentGrant) -> bool {
    matches!(&grant.topic, Topic::Rules { kind: GrantKind::Shell, holder, .. } if holder.is_empty())
}
