//! Keys that hosted services put in a URL's path.
//!
//! Commits, documents and tenants have random names too. So a segment counts only where the URL is
//! that of an MCP endpoint or a webhook, and its shape or its neighbour says that it is a key.

use std::ops::Range;

use super::generated::looks_random;
use super::names;

/// Webhooks whose last segment is all that a caller needs.
const WEBHOOKS: &[&str] = &["hooks.slack.com/services/", "discord.com/api/webhooks/"];

/// `address` is what follows `://`.
pub fn key_in(address: &str) -> Option<Range<usize>> {
    // The next `://` ends it, so that no text is searched again and again.
    let url = address.split("://").next()?.split(ends_path).next()?;
    let (host, path) = url.split_once('/')?;
    if WEBHOOKS.iter().any(|start| url.starts_with(start)) {
        let last = path.rsplit('/').next().filter(|last| looks_random(last))?;
        return Some(url.len() - last.len()..url.len());
    }
    let is_endpoint = host.split(['.', '-']).any(|label| label == "mcp")
        || matches!(
            path.trim_end_matches('/').rsplit('/').next(),
            Some("mcp" | "sse")
        );
    if !is_endpoint {
        return None;
    }
    let (mut start, mut previous) = (host.len() + 1, "");
    for segment in path.split('/') {
        if is_key(segment, previous) {
            return Some(start..start + segment.len());
        }
        (start, previous) = (start + segment.len() + 1, segment);
    }
    None
}

fn ends_path(character: char) -> bool {
    character.is_whitespace() || "?#\"'`\\)>,".contains(character)
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_=".contains(&byte)
}

fn is_key(segment: &str, previous: &str) -> bool {
    if segment.len() < 24 || !segment.bytes().all(is_token_byte) || !looks_random(segment) {
        return false;
    }
    // Bare hexadecimal is as often an account or a commit.
    let is_identifier = segment
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let has_prefix = segment.find(['-', '_']).is_some_and(|length| length <= 4);
    let is_mixed_case = segment.bytes().any(|byte| byte.is_ascii_uppercase())
        && segment.bytes().any(|byte| byte.is_ascii_lowercase());
    names::holds(previous).is_some() || has_prefix || is_mixed_case && !is_identifier
}
