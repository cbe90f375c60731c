//! The `Bearer` challenge in a `WWW-Authenticate` header.

use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};

#[derive(Clone, Debug, Default)]
pub struct Challenge {
    pub resource_metadata: Option<String>,
    pub scopes: Option<Vec<String>>,
    pub wants_more_scope: bool,
}

impl Challenge {
    pub fn among(headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(WWW_AUTHENTICATE);
        values
            .iter()
            .find_map(|value| Self::in_header(value.to_str().ok()?))
    }

    fn in_header(header: &str) -> Option<Self> {
        let bearer = ChallengeParser::new(header)
            .map_while(Result::ok)
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
        let Some(bearer) = bearer else {
            // One with broken parameters still asks for a token, and metadata has its usual places.
            let is_bearer = header.to_ascii_lowercase().starts_with("bearer");
            return is_bearer.then(Self::default);
        };
        let scopes = parameter(&bearer, "scope");
        Some(Self {
            resource_metadata: parameter(&bearer, "resource_metadata"),
            scopes: scopes.map(|all| all.split_whitespace().map(str::to_owned).collect()),
            wants_more_scope: parameter(&bearer, "error").as_deref() == Some("insufficient_scope"),
        })
    }
}

fn parameter(challenge: &ChallengeRef, name: &str) -> Option<String> {
    let (_, value) = challenge
        .params
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.to_unescaped())
}
