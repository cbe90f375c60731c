//! Where a URL really leads.

use std::convert::Infallible;

use url::Url;

use super::variables::{Reference, Variables};
use crate::text::hosts::is_loopback;

/// Stands for a variable while a URL is parsed.
const UNKNOWN: &str = "flowpin-variable";

#[derive(Debug)]
pub struct Address {
    /// With defaults filled in. `None` if a variable gives even the scheme.
    pub url: Option<Url>,
    /// In lower case and ASCII, with no final dot. `None` if the text alone does not settle it.
    pub host: Option<String>,
}

fn fill(text: &str, use_defaults: bool) -> String {
    let value = |reference: &Reference| {
        let before = &text[..reference.range.start];
        let is_port = before.ends_with(':') && !text[reference.range.end..].starts_with('@');
        let unknown = if is_port { "1" } else { UNKNOWN };
        Ok::<_, Infallible>(
            reference
                .default
                .filter(|_| use_defaults)
                .unwrap_or(unknown)
                .to_owned(),
        )
    };
    let Ok(filled) = Variables::Any.replace(text, value);
    filled
}

/// What stands between `://` and the path.
fn authority(text: &str) -> &str {
    let rest = text
        .split_once(':')
        .map_or("", |(_, rest)| rest)
        .trim_start_matches('/');
    rest.split(['/', '?', '#']).next().unwrap_or(rest)
}

/// A variable's value may hold a `/`, which ends the host early, as a backslash does for some parsers.
fn is_host_in_doubt(text: &str) -> bool {
    let masked = fill(text, false);
    let written = authority(&masked);
    let (userinfo, host) = written.rsplit_once('@').unwrap_or(("", written));
    let name = host.split(':').next().unwrap_or(host);
    written.contains('\\')
        || (name.contains(UNKNOWN) && name != UNKNOWN)
        || (userinfo.contains('.')
            && Variables::Any
                .references(before_last_at(text))
                .next()
                .is_some())
}

fn before_last_at(text: &str) -> &str {
    text.rsplit_once('@').map_or("", |(before, _)| before)
}

impl Address {
    /// The error says why no client could use `text`.
    pub fn of(text: &str) -> Result<Self, String> {
        let filled = fill(text.trim(), true);
        let url = match Url::parse(&filled) {
            _ if filled.starts_with(UNKNOWN) => {
                return Ok(Self {
                    url: None,
                    host: None,
                });
            }
            Ok(url) => url,
            Err(url::ParseError::RelativeUrlWithoutBase) => {
                return Err("it has no scheme".to_owned());
            }
            Err(why) => return Err(why.to_string()),
        };
        if !["http", "https", "ws", "wss", "unix", "pipe"].contains(&url.scheme()) {
            return Err("its scheme is neither `https` nor `http`".to_owned());
        }
        let host = url
            .host_str()
            .map(|host| host.trim_end_matches('.').to_owned());
        let is_settled = !is_host_in_doubt(text) && !authority(&filled).contains('\\');
        Ok(Self {
            host: host.filter(|host| is_settled && !host.contains(UNKNOWN)),
            url: Some(url),
        })
    }

    /// Whether it stays on this machine.
    pub fn is_local(&self) -> bool {
        self.url.as_ref().is_some_and(|url| {
            matches!(url.scheme(), "unix" | "pipe") || self.host.is_some() && is_loopback(url)
        })
    }

    pub fn is_in_clear(&self) -> bool {
        self.url
            .as_ref()
            .is_some_and(|url| matches!(url.scheme(), "http" | "ws"))
            && !self.is_local()
    }

    /// The host, for a message.
    pub fn shown(&self) -> String {
        self.host.as_deref().map_or_else(
            || "a host that its URL does not settle".to_owned(),
            crate::text::words::quote,
        )
    }
}
