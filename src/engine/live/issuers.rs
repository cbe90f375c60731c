//! The OAuth issuers that a server names, beside those in its pin file.

use super::fleet::PinnedServer;
use crate::finding::Finding;
use crate::launch::provenance::FIELD;
use crate::mcp::oauth::{Authority, is_same_issuer};
use crate::rules::{drift, live};

/// `None` if the server names what is pinned, or nothing is.
pub fn drift_of(target: &PinnedServer, named: &Authority) -> Option<Finding> {
    let (catalog, pinned) = (target.pinned()?, target.provenance()?);
    let issuer = pinned.issuer?;
    let place_of = |member| {
        Some(
            catalog
                .source
                .at(catalog.root.get(FIELD)?.get(member)?.anchor()),
        )
    };
    if !is_same_issuer(&issuer, &named.issuer) {
        let place = place_of("issuer")?;
        return Some(live::new_issuer(
            &target.name,
            place,
            &named.issuer,
            &issuer,
        ));
    }
    let compare = |member, pinned: &[String]| {
        let mut pairs = pinned.iter().zip(&named.issuers);
        let is_same =
            pinned.len() == named.issuers.len() && pairs.all(|(was, now)| is_same_issuer(was, now));
        let place = place_of(member).filter(|_| !is_same)?;
        Some(live::other_issuers(
            &target.name,
            place,
            &named.issuers,
            pinned,
        ))
    };
    if pinned.issuers.is_empty() {
        compare("issuer", &[issuer]).map(drift::never_pinned)
    } else {
        compare("issuers", &pinned.issuers)
    }
}
