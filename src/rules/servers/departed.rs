//! The entries that a change removes, to tell which one an added entry replaces.

use std::collections::{BTreeMap, HashMap};

use crate::inputs::client::EntryId;
use crate::launch::server::Server;

#[derive(Default)]
pub struct Departed<'a> {
    by_name: HashMap<&'a str, &'a Server>,
    by_launch: HashMap<Vec<String>, &'a Server>,
}

impl<'a> Departed<'a> {
    pub fn between(
        before: &BTreeMap<EntryId, &'a Server>,
        after: &BTreeMap<EntryId, &Server>,
    ) -> Self {
        let mut departed = Self::default();
        for (_, &server) in before.iter().filter(|(id, _)| !after.contains_key(id)) {
            departed.by_name.insert(&server.name, server);
            departed.by_launch.insert(server.launch.meaning(), server);
        }
        departed
    }

    /// The entry that was moved or renamed to become `new`.
    pub fn replaced_by(&self, new: &Server) -> Option<&'a Server> {
        let namesake = self.by_name.get(&*new.name);
        namesake
            .or_else(|| self.by_launch.get(&new.launch.meaning()))
            .copied()
    }
}
