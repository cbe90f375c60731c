//! From a server's URL to its issuer (RFC 9728), and from the issuer to its endpoints (RFC 8414).

use serde::Deserialize;
use url::Url;

use super::agent::Agent;
use super::challenge::Challenge;
use crate::mcp::Failure;
use crate::text::words::quote;

/// Issuers are written to the pin file.
const LONGEST_ISSUER: usize = 512;
const MOST_ISSUERS: usize = 32;

/// A server, as OAuth sees it.
pub struct Resource {
    /// What a token is asked for.
    pub id: String,
    pub scopes: Vec<String>,
    /// Without metadata the server is its own issuer, as under revision 2025-03-26.
    pub is_published: bool,
    /// Never empty. Clients take the first.
    pub issuers: Vec<String>,
}

#[derive(Deserialize)]
struct ResourceDocument {
    resource: String,
    authorization_servers: Option<Vec<String>>,
    scopes_supported: Option<Vec<String>>,
}

impl Resource {
    pub async fn discover(
        agent: &Agent<'_>,
        server: &Url,
        challenge: &Challenge,
    ) -> Result<Self, Failure> {
        let origin = server.origin().ascii_serialization();
        let usual = format!("{origin}/.well-known/oauth-protected-resource");
        let mut places = Vec::from_iter(challenge.resource_metadata.clone());
        places.extend([format!("{usual}{}", path_of(server)), usual]);
        places.dedup();
        for place in places {
            if let Some(document) = agent.get(&agent.admit(&place)?).await? {
                return Self::read(document, agent, server);
            }
        }
        Ok(Self {
            id: format!("{origin}{}", path_of(server)),
            scopes: Vec::new(),
            is_published: false,
            issuers: vec![origin],
        })
    }

    fn read(document: ResourceDocument, agent: &Agent, server: &Url) -> Result<Self, Failure> {
        // Otherwise this server would be handed a token that is good at another.
        if !Url::parse(&document.resource).is_ok_and(|resource| covers(&resource, server)) {
            let other = quote(&document.resource);
            return Err(Failure::new(format!(
                "its OAuth metadata is that of another server, {other}"
            )));
        }
        let mut issuers = document.authorization_servers.unwrap_or_default();
        if issuers.is_empty() {
            issuers.push(server.origin().ascii_serialization());
        }
        if issuers.iter().any(|issuer| issuer.len() > LONGEST_ISSUER) {
            return Err(Failure::new(format!(
                "its OAuth issuer has over {LONGEST_ISSUER} bytes"
            )));
        }
        if issuers.len() > MOST_ISSUERS {
            let cause = format!("it names over {MOST_ISSUERS} OAuth issuers");
            return Err(Failure::new(cause));
        }
        agent.admit(&issuers[0])?;
        Ok(Self {
            id: document.resource,
            scopes: document.scopes_supported.unwrap_or_default(),
            is_published: true,
            issuers,
        })
    }

    /// `trusted` if the server still names it, and otherwise the server's first choice.
    pub fn issuer(&self, trusted: Option<&str>) -> &str {
        let mut all = self.issuers.iter();
        let named = trusted.and_then(|trusted| all.find(|one| is_same_issuer(one, trusted)));
        named.unwrap_or(&self.issuers[0])
    }
}

/// What an issuer says of itself.
#[derive(Default, Deserialize)]
pub struct Metadata {
    pub issuer: String,
    pub token_endpoint: String,
    pub authorization_endpoint: Option<String>,
    pub registration_endpoint: Option<String>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

impl Metadata {
    pub async fn discover(
        agent: &Agent<'_>,
        resource: &Resource,
        issuer: &str,
    ) -> Result<Self, Failure> {
        let url = agent.admit(issuer)?;
        let (origin, path) = (url.origin().ascii_serialization(), path_of(&url));
        let mut places = vec![
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        places.dedup();
        for place in places {
            let Some(metadata) = agent.get::<Self>(&agent.admit(&place)?).await? else {
                continue;
            };
            if !is_same_issuer(&metadata.issuer, issuer) {
                return Err(Failure::new(format!(
                    "the metadata of its OAuth issuer {} is that of another, {}",
                    quote(issuer),
                    quote(&metadata.issuer)
                )));
            }
            return Ok(metadata);
        }
        if resource.is_published {
            let cause = format!("its OAuth issuer {} publishes no metadata", quote(issuer));
            return Err(Failure::new(cause));
        }
        Ok(Self::assumed(origin))
    }

    /// What revision 2025-03-26 says to assume of a server that publishes nothing.
    fn assumed(origin: String) -> Self {
        Self {
            token_endpoint: format!("{origin}/token"),
            authorization_endpoint: Some(format!("{origin}/authorize")),
            registration_endpoint: Some(format!("{origin}/register")),
            code_challenge_methods_supported: Some(vec!["S256".to_owned()]),
            issuer: origin,
            ..Self::default()
        }
    }
}

/// Libraries add a final slash to a bare origin. Both spellings have the same metadata URL.
pub fn is_same_issuer(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

fn path_of(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

fn covers(resource: &Url, server: &Url) -> bool {
    let rest = server.path().strip_prefix(path_of(resource));
    resource.origin() == server.origin()
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
