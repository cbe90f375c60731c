//! What one check of a history leaves to the next, so that a file is parsed only when it changes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::snapshot::{Other, Snapshot};
use super::view::View;
use crate::policy::Policy;
use crate::revision::Revision;

/// The last head under each layer of the policy.
#[derive(Default)]
pub struct Earlier(Mutex<HashMap<usize, Head>>);

struct Head {
    /// The digest of the repository's policy, on which the findings in each file depend.
    policy: Option<String>,
    snapshot: Arc<Snapshot>,
    revision: Revision,
}

/// One of the policies that a check derives from the repository's and the organisation's.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub own: &'a Policy,
    pub index: usize,
}

impl Earlier {
    /// `view` has the policy of `layer`.
    pub fn load(&self, view: &View, revision: &Revision, layer: Layer) -> Result<Arc<Snapshot>> {
        let policy = layer.own.source().map(|source| source.digest());
        let last = self.heads().remove(&layer.index);
        let other = last
            .as_ref()
            .filter(|it| it.policy == policy)
            .map(|it| Other {
                snapshot: &it.snapshot,
                revision: &it.revision,
            });
        let snapshot = Arc::new(Snapshot::load_in(view, revision, other)?);
        let head = Head {
            policy,
            snapshot: Arc::clone(&snapshot),
            revision: revision.clone(),
        };
        self.heads().insert(layer.index, head);
        Ok(snapshot)
    }

    fn heads(&self) -> MutexGuard<'_, HashMap<usize, Head>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
