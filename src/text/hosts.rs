//! Which hosts are this machine.

use url::{Host, Url};

/// The unspecified address counts, since connecting to it reaches this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => is_loopback_name(name),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => {
            address.to_canonical().is_loopback() || address.is_unspecified()
        }
        None => false,
    }
}

/// RFC 6761 reserves `localhost` and every name under it.
pub fn is_loopback_name(name: &str) -> bool {
    let last_label = name.trim_end_matches('.').rsplit('.').next();
    last_label.is_some_and(|label| label.eq_ignore_ascii_case("localhost"))
}
