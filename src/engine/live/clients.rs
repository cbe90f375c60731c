//! Whom a server is listed as, and the `listed_with` that records it.

use std::collections::BTreeMap;

use super::fleet::{Fleet, PinnedServer};
use super::options::Relisting;
use super::pin_file::{list, object, string};
use crate::inputs::catalog::{CLIENTS, LISTED_WITH};
use crate::mcp::persona::{CHAINWEAVER, FLOWPIN, Persona};
use crate::mcp::{Client, Revision};
use crate::syntax::Node;
use crate::text::words::Word;

/// The revision that the server agreed to.
const AGREED: &str = "protocol_version";
/// The revision that `--protocol` named, unless it is the one that ChainWeaver offers.
const REQUESTED: &str = "requested_version";
const CAPABILITIES: &str = "client_capabilities";

pub struct Plan {
    /// Its listing gives the pin file's own items.
    pub first: Client,
    /// Where their listings differ from the first, they give variants.
    pub others: Vec<Client>,
    /// The ids of the clients that the pin file has been locked as.
    pinned: Vec<String>,
}

impl Plan {
    pub fn new(fleet: &Fleet, target: &PinnedServer, relisting: Option<&Relisting>) -> Self {
        let recorded = recorded(target, CLIENTS).map_or(&[][..], Node::items);
        let pinned = Vec::from_iter(recorded.iter().filter_map(Node::as_str).map(str::to_owned));
        let first = first_client(target, relisting);

        let configs = fleet.configs_of(target);
        let configured = configs.filter_map(Persona::reading);
        let recorded = pinned.iter().filter_map(|id| Persona::with_id(id));
        let mut personas = Vec::from_iter(configured.chain(recorded));
        if personas.is_empty() || *first.persona != CHAINWEAVER {
            personas.push(&CHAINWEAVER);
        }
        personas.sort_by_key(|persona| persona.id);
        personas.dedup();
        let others = personas.into_iter().map(|persona| Client {
            persona,
            revision: None,
            ..first
        });
        Self {
            first,
            others: others.collect(),
            pinned,
        }
    }

    pub fn was_locked_as(&self, client: &Client) -> bool {
        self.pinned.iter().any(|id| id == client.persona.id)
    }

    /// The revision that the user or the pin file asked for, where the usual one would not do.
    fn requested_revision(&self) -> Option<Revision> {
        let usual = Some(CHAINWEAVER.revision).filter(|_| *self.first.persona == CHAINWEAVER);
        self.first.revision.filter(|&asked| Some(asked) != usual)
    }

    /// The revision that was expected of the server, if it answered under `used` instead.
    pub fn refused_revision(&self, target: &PinnedServer, used: Client) -> Option<Revision> {
        let pinned = recorded_revision(target, AGREED).filter(|_| used.is_stateless());
        let expected = self.requested_revision().or(pinned);
        expected.filter(|_| expected != used.revision)
    }

    /// `old` with what this listing used. Members that this release does not know stay.
    pub fn record(&self, old: Option<&Node>, agreed: Revision, listed: &[&str]) -> Node {
        let kept = old.map(Node::entries).unwrap_or_default().iter();
        let mut fields = BTreeMap::from_iter(kept.map(|entry| (entry.name(), entry.value.clone())));
        let elicitation = self.first.elicitation.then(|| ("elicitation", object([])));
        fields.insert(CAPABILITIES, object(elicitation));
        fields.insert(AGREED, string(agreed.word()));
        fields.insert(CLIENTS, list(listed.iter().map(|id| string(id))));
        match self.requested_revision() {
            Some(revision) => fields.insert(REQUESTED, string(revision.word())),
            None => fields.remove(REQUESTED),
        };
        object(fields)
    }
}

fn recorded<'s>(target: &PinnedServer<'s>, member: &str) -> Option<&'s Node> {
    target.pinned()?.root.given(LISTED_WITH)?.given(member)
}

fn recorded_revision(target: &PinnedServer, member: &str) -> Option<Revision> {
    Revision::from_word(recorded(target, member)?.as_str()?)
}

fn first_client(target: &PinnedServer, relisting: Option<&Relisting>) -> Client {
    let pinned = recorded(target, CAPABILITIES).map(|all| all.given("elicitation").is_some());
    let configured = target
        .server
        .filter(|server| server.entry.given("elicitation").is_some())
        .map(|server| server.elicitation);
    let elicitation = match relisting {
        Some(wanted) => wanted.elicitation.or(configured).or(pinned),
        None => pinned.or(configured),
    };
    // A file of hashes is ChainWeaver's own.
    let predates_clients = target
        .pinned()
        .is_some_and(|pins| pins.has_definitions && !pins.knows_clients());
    let (persona, revision) = if relisting.is_none() && predates_clients {
        (&FLOWPIN, recorded_revision(target, AGREED))
    } else {
        let typed = relisting.and_then(|wanted| wanted.protocol);
        let requested = typed.or_else(|| recorded_revision(target, REQUESTED));
        (&CHAINWEAVER, requested.or(Some(CHAINWEAVER.revision)))
    };
    Client {
        persona,
        revision,
        elicitation: elicitation.unwrap_or_default(),
    }
}
