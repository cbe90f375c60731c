//! One message on its way to an HTTP server, with the headers that a stateless revision asks for.

use base64::Engine;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::guard::message::{CANCELLED, Id, Kind, Message, Object, REVISION_KEY};
use crate::guard::session::Input;
use crate::syntax::Node;

pub const REVISION_HEADER: &str = "mcp-protocol-version";

#[derive(Clone)]
pub struct Post {
    pub text: String,
    /// `None` for a reply.
    pub method: Option<String>,
    /// The key of its id, if it is a request.
    pub key: Option<String>,
    /// The key of the request that it cancels.
    pub cancels: Option<String>,
    /// Empty unless it is stateless.
    pub headers: HeaderMap,
}

impl Post {
    pub fn new(message: &Message, input: Option<Input>) -> Self {
        let (method, key) = match &message.kind {
            Kind::Request(id, method) => (Some(method.to_string()), Some(id.key.clone())),
            Kind::Notification(method) => (Some(method.to_string()), None),
            Kind::Reply(_) => (None, None),
        };
        let params = &message.params;
        let cancelled = params.get("requestId").and_then(Id::parse);
        let cancelled = cancelled.filter(|_| method.as_deref() == Some(CANCELLED));
        Self {
            text: message.text.to_owned(),
            headers: mirrored(method.as_deref().unwrap_or_default(), params, input),
            method,
            key,
            cancels: cancelled.map(|id| id.key),
        }
    }

    pub fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    pub fn is_stateless(&self) -> bool {
        !self.headers.is_empty()
    }
}

fn mirrored(method: &str, params: &Object, input: Option<Input>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let Some(revision) = params.object("_meta").string(REVISION_KEY) else {
        return headers;
    };
    add(&mut headers, REVISION_HEADER, &revision);
    add(&mut headers, "mcp-method", method);
    let subject = match method {
        "tools/call" | "prompts/get" => params.string("name"),
        "resources/read" => params.string("uri"),
        _ if method.starts_with("tasks/") => params.string("taskId"),
        _ => None,
    };
    if let Some(subject) = subject {
        add(&mut headers, "mcp-name", &subject);
    }
    if let Some(Input { schema, arguments }) = input {
        add_parameters(&mut headers, schema, arguments);
    }
    headers
}

fn add_parameters(headers: &mut HeaderMap, schema: &Node, value: &Node) {
    if let Some(name) = schema.get("x-mcp-header").and_then(Node::as_str) {
        let text = value.as_str().map(str::to_owned);
        let text = text.or_else(|| Some(value.as_bool()?.to_string()));
        if let Some(text) = text.or_else(|| Some(value.as_f64()?.to_string())) {
            add(headers, &format!("mcp-param-{name}"), &text);
        }
    }
    for property in schema.get("properties").into_iter().flat_map(Node::entries) {
        if let Some(value) = value.given(property.name()) {
            add_parameters(headers, &property.value, value);
        }
    }
}

/// A value that a header would not carry unchanged goes in Base64, between the protocol's marks.
fn add(headers: &mut HeaderMap, name: &str, value: &str) {
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && value.trim() == value
        && !(value.starts_with("=?base64?") && value.ends_with("?="));
    let value = if is_plain {
        value.to_owned()
    } else {
        let encoded = base64::engine::general_purpose::STANDARD.encode(value);
        format!("=?base64?{encoded}?=")
    };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        let _ = headers.try_insert(name, value);
    }
}
