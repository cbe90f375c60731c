//! The `oauth` of a server's entry.

use super::server::Server;
use crate::syntax::Node;
use crate::syntax::reader::Reader;
use crate::text::source::Text;

const KEYS: &[&str] = &[
    "client_id",
    "client_secret",
    "private_key",
    "issuer",
    "scopes",
    "callback_port",
];

/// Strings are as written, with their variables unexpanded.
#[derive(Clone, Debug, Default)]
pub struct OAuth {
    pub client_id: Option<Text>,
    pub client_secret: Option<Text>,
    pub private_key: Option<Text>,
    pub issuer: Option<Text>,
    pub scopes: Option<Vec<String>>,
    pub callback_port: Option<u16>,
}

impl OAuth {
    /// The policy's settings, or else the public client that a client config names.
    pub fn of(server: &Server) -> Option<Self> {
        if let Some(settings) = &server.oauth {
            return Some(Self::clone(settings));
        }
        let node = server.entry.given("oauth")?;
        Some(Self {
            client_id: node.given("clientId").and_then(Node::as_text),
            callback_port: node.given("callbackPort").and_then(as_port),
            ..Self::default()
        })
    }

    pub fn read_from_policy(reader: &mut Reader, node: &Node) -> Option<Self> {
        reader.map(node, "oauth")?;
        reader.only(node, KEYS);
        let scopes = node
            .given("scopes")
            .map(|list| reader.texts(list, "scopes"));
        let settings = Self {
            client_id: optional_text(reader, node, "client_id"),
            client_secret: optional_text(reader, node, "client_secret"),
            private_key: optional_text(reader, node, "private_key"),
            issuer: optional_text(reader, node, "issuer"),
            scopes: scopes.map(|scopes| scopes.iter().map(Text::to_string).collect()),
            callback_port: node.given("callback_port").and_then(|port| {
                as_port(port).or_else(|| reader.mismatch(port, "callback_port", "from 1 to 65535"))
            }),
        };
        match (&settings.client_secret, &settings.private_key) {
            (Some(_), Some(key)) => {
                reader.error(
                    key.span,
                    "`oauth` takes `client_secret` or `private_key`, not both",
                );
            }
            (Some(secret), None) | (None, Some(secret)) if node.given("client_id").is_none() => {
                reader.error(
                    secret.span,
                    "`oauth` needs the `client_id` that this belongs to",
                );
            }
            _ => {}
        }
        Some(settings)
    }
}

fn optional_text(reader: &mut Reader, parent: &Node, key: &str) -> Option<Text> {
    reader.text(parent.given(key)?, key)
}

fn as_port(node: &Node) -> Option<u16> {
    node.as_f64()?
        .to_string()
        .parse()
        .ok()
        .filter(|&port| port > 0)
}
