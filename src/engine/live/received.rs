//! What a server or a saved listing gave, and the pin file that it makes.

use super::clients::Plan;
use super::fleet::PinnedServer;
use super::listed::live_path;
use super::pin_file::{self, PinFile};
use super::variants::{self, View};
use super::volatile;
use crate::finding::Findings;
use crate::inputs::catalog::{Catalog, LISTED_WITH};
use crate::inputs::listing;
use crate::inputs::shown::{Era, VARIANTS};
use crate::mcp::oauth::Authority;
use crate::mcp::{Failure, Listing};
use crate::policy::Volatile;
use crate::syntax::{self, Budget, Language, Limits};
use crate::text::source::{Side, Source};
use crate::text::words::Word;

pub struct Received {
    pub file: PinFile,
    /// The other clients' listings. `None` for a saved listing, which leaves
    /// the pinned variants alone.
    others: Option<Vec<View>>,
    pub faults: Findings,
    pub authority: Option<Authority>,
    pub credentials: Vec<String>,
}

/// One server's listings.
pub struct Listings<'a> {
    pub plan: &'a Plan,
    pub first: Listing,
    /// For each other client, one for each kind of revision that the server speaks.
    pub others: Vec<Vec<Listing>>,
}

impl Received {
    pub fn saved(target: &PinnedServer, catalog: &Catalog, faults: Findings) -> Self {
        Self {
            file: PinFile::new(catalog, false, target.pinned()),
            others: None,
            faults,
            authority: None,
            credentials: Vec::new(),
        }
    }

    pub fn live(
        target: &PinnedServer,
        listings: &Listings,
        credentials: Vec<String>,
        limits: Limits,
    ) -> Result<Self, Failure> {
        let mut faults = Findings::default();
        let mut read = |listing| read(target, listing, &credentials, limits, &mut faults);
        let mut file = PinFile::new(&read(&listings.first)?, true, target.pinned());
        let (mut others, mut ids) = (Vec::new(), Vec::new());
        for of_one_client in &listings.others {
            for listing in of_one_client {
                let eras = match (of_one_client.len(), listing.client.is_stateless()) {
                    (1, _) => Era::ALL,
                    (_, true) => &[Era::Stateless],
                    (_, false) => &[Era::Handshake],
                };
                let (id, shown) = (listing.client.persona.id, read(listing)?);
                others.push(View::new(id, eras, PinFile::new(&shown, true, None)));
                ids.push(id);
            }
        }
        ids.dedup();
        if let Some(agreed) = listings.first.client.revision {
            let record = listings.plan.record(file.get(LISTED_WITH), agreed, &ids);
            file.set(LISTED_WITH, Some(record));
        }
        Ok(Self {
            file,
            others: Some(others),
            faults,
            authority: None,
            credentials,
        })
    }

    /// The pin file, with the pinned value in each field that `volatile` names. Another client's
    /// value of such a field is no variant.
    pub fn pin_file(&self, target: &PinnedServer, volatile: &[Volatile]) -> PinFile {
        let (mut file, pinned) = (self.file.clone(), target.pinned());
        if let Some(pinned) = pinned {
            volatile::keep_pinned(&mut file, &target.name, &pinned.root, volatile);
        }
        let Some(others) = &self.others else {
            return file;
        };
        let own = file.root();
        let mut views = others.clone();
        for view in views.iter_mut().filter(|_| !volatile.is_empty()) {
            let usual = view.as_pinned(&own, pinned);
            volatile::keep_pinned(&mut view.file, &target.name, &usual, volatile);
        }
        file.set(VARIANTS, variants::between(&own, &views));
        file
    }
}

/// Reads a live listing as a saved one is read, so that both have the same faults found.
fn read(
    target: &PinnedServer,
    listing: &Listing,
    credentials: &[String],
    limits: Limits,
    faults: &mut Findings,
) -> Result<Catalog, Failure> {
    let text = pin_file::saved_form(listing, credentials);
    let source = Source::new(live_path(target), text, Side::Head);
    let mut budget = Budget::new(limits);
    let root = syntax::json::parse(&source.text, Language::Json, &mut budget, &mut drop);
    let root = root.map_err(|problem| Failure {
        help: problem.help,
        ..Failure::new(problem.message)
    })?;
    listing::read(&source, &root, &target.name, faults)
        .map_err(|error| Failure::new(format!("{error:#}")))
}
