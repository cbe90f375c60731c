//! JSON-RPC messages, read only as deep as a decision needs. A value stays the text that was sent.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

use crate::syntax::{Budget, Language, Limits, Node, json};

pub const MOST_BYTES: usize = 16 << 20;
/// Every key is compared with every other, and the protocol's own objects have about five.
const MOST_MEMBERS: usize = 256;
/// In a batch or a page. Each takes far more memory than the two bytes that it may be sent in.
const MOST_ITEMS: usize = 100_000;
/// Ids are kept, and repeated in replies.
const MOST_ID_BYTES: usize = 1024;

pub const LIMITS: Limits = Limits {
    max_bytes: MOST_BYTES,
    max_nodes: 1_000_000,
    max_depth: 128,
    max_string_length: MOST_BYTES,
    max_steps: 0,
};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;

/// The keys of `_meta` by which a stateless request says who sends it.
pub const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_KEY: &str = "io.modelcontextprotocol/clientInfo";

/// One level of a JSON object. Go's decoder matches keys in any letter case, so this does too.
#[derive(Default)]
pub struct Object<'a> {
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    key: &'a str,
    name: Cow<'a, str>,
    value: &'a str,
}

impl<'a> Object<'a> {
    /// `None` unless it is an object that every reader takes alike.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut object = Self::default();
        let rest = object.read(text, None)?;
        rest.trim_matches(BLANKS).is_empty().then_some(object)
    }

    /// Returns the text after the object. On failure, the members up to the fault are kept.
    /// The member `params` is read into `params` on the way, as it may be megabytes long.
    fn read(&mut self, text: &'a str, mut params: Option<&mut Self>) -> Option<&'a str> {
        let mut rest = after('{', text)?;
        loop {
            if let Some(rest) = rest.trim_start_matches(BLANKS).strip_prefix('}') {
                return Some(rest);
            }
            if !self.members.is_empty() {
                rest = after(',', rest)?;
            }
            let key = take_value(&mut rest)?;
            let mut name = string(key)?;
            // The two letters beyond ASCII that Go takes for ASCII ones.
            if !name.is_ascii() {
                name = name.replace('\u{17f}', "s").replace('\u{212a}', "k").into();
            }
            if self.has(&name) || self.members.len() == MOST_MEMBERS {
                return None;
            }
            rest = after(':', rest)?;
            let value = match &mut params {
                Some(params) if name.eq_ignore_ascii_case("params") => params.take(&mut rest),
                _ => take_value(&mut rest),
            };
            self.members.push(Member {
                key,
                name,
                value: value.unwrap_or_default(),
            });
            value?;
        }
    }

    /// As [`take_value`], and becomes that value if it is an object.
    fn take(&mut self, rest: &mut &'a str) -> Option<&'a str> {
        let Some(tail) = self.read(rest, None) else {
            self.members.clear();
            return take_value(rest);
        };
        let value;
        (value, *rest) = rest.split_at(rest.len() - tail.len());
        Some(value)
    }

    fn member(&self, name: &str) -> Option<&Member<'a>> {
        let mut members = self.members.iter();
        members.find(|member| member.name.eq_ignore_ascii_case(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.member(name).is_some()
    }

    /// A member's JSON text, unless it is absent or null.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        Some(self.member(name)?.value).filter(|&value| value != "null")
    }

    pub fn string(&self, name: &str) -> Option<Cow<'a, str>> {
        string(self.get(name)?)
    }

    /// Empty if the member is no object.
    pub fn object(&self, name: &str) -> Self {
        self.get(name).and_then(Self::parse).unwrap_or_default()
    }

    /// The object's text with these members set to JSON texts, or removed.
    pub fn with(&self, edits: &[(&str, Option<&str>)]) -> String {
        let is_edited = |member: &Member| {
            let mut names = edits.iter().map(|(name, _)| name);
            names.any(|name| member.name.eq_ignore_ascii_case(name))
        };
        let kept = self.members.iter().filter(|member| !is_edited(member));
        let kept = kept.map(|member| format!("{}:{}", member.key, member.value));
        let set = edits
            .iter()
            .filter_map(|&(name, value)| Some(format!("\"{name}\":{}", value?)));
        format!("{{{}}}", Vec::from_iter(kept.chain(set)).join(","))
    }
}

const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

fn after(mark: char, text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(BLANKS).strip_prefix(mark)?;
    Some(rest.trim_start_matches(BLANKS))
}

/// Checks the syntax of the next value and steps over it, building nothing.
fn take_value<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let value;
    (value, *rest) = rest.split_at(values.byte_offset());
    Some(value)
}

fn string(value: &str) -> Option<Cow<'_, str>> {
    if value.contains('\\') {
        return serde_json::from_str::<String>(value).ok().map(Cow::Owned);
    }
    Some(value.strip_prefix('"')?.strip_suffix('"')?.into())
}

/// The text of each item of a list.
pub fn items(list: &str) -> Option<Vec<&str>> {
    let (mut rest, mut items) = (after('[', list)?, Vec::new());
    while after(']', rest) != Some("") {
        if items.len() == MOST_ITEMS {
            return None;
        }
        if !items.is_empty() {
            rest = after(',', rest)?;
        }
        items.push(take_value(&mut rest)?);
    }
    Some(items)
}

/// A value in full. The error says why readers could differ on it.
pub fn tree(value: &str) -> Result<Node, String> {
    let mut ambiguity = None;
    let parsed = json::parse(
        value,
        Language::Json,
        &mut Budget::new(LIMITS),
        &mut |found| {
            ambiguity.get_or_insert(found);
        },
    );
    match (parsed, ambiguity) {
        (Ok(node), None) => Ok(node),
        (Err(problem), _) | (_, Some(problem)) => Err(problem.message),
    }
}

/// A request's id, or a progress token.
#[derive(Clone, Debug)]
pub struct Id {
    /// As JSON.
    pub text: String,
    /// The same for `1`, `1.0` and `"1"`, which some peers take for one another.
    pub key: String,
}

impl Id {
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > MOST_ID_BYTES {
            return None;
        }
        let key = match string(text) {
            Some(string) => string.into_owned(),
            None if text.parse::<i128>().is_ok() => text.to_owned(),
            None => text.parse::<f64>().ok()?.to_string(),
        };
        let text = text.to_owned();
        Some(Self { text, key })
    }
}

pub struct Message<'a> {
    pub text: &'a str,
    pub fields: Object<'a>,
    /// Empty unless they are an object that every reader takes alike.
    pub params: Object<'a>,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    Request(Id, Cow<'a, str>),
    Notification(Cow<'a, str>),
    /// Only an error may lack the id.
    Reply(Option<Id>),
}

/// What could be made out of a message that is not passed on.
pub struct Broken {
    pub id: Option<Id>,
    pub is_reply: bool,
    pub code: i32,
    /// Completes "the message …".
    pub fault: &'static str,
}

/// What a peer sent as one line, body or event.
pub enum Frame {
    Whole(Vec<u8>),
    /// The two ends of one that is over [`MOST_BYTES`].
    Ends(Vec<u8>),
}

impl Frame {
    /// One message or each of a batch, and whether it is a batch.
    pub fn messages(&self) -> (Vec<Result<Message<'_>, Broken>>, bool) {
        let broken = |bytes, code, fault| {
            let text = String::from_utf8_lossy(bytes);
            (vec![Err(Broken::new(&text, code, fault))], false)
        };
        let text = match self {
            Self::Ends(ends) => {
                return broken(ends, INVALID_REQUEST, "is over the limit of 16 MiB");
            }
            Self::Whole(bytes) => match str::from_utf8(bytes) {
                Ok(text) => text.trim_start_matches('\u{feff}').trim_matches(BLANKS),
                Err(_) => return broken(bytes, PARSE_ERROR, "is not UTF-8"),
            },
        };
        match items(text).filter(|batch| !batch.is_empty()) {
            Some(batch) => (batch.into_iter().map(Message::parse).collect(), true),
            None if text.is_empty() => (Vec::new(), false),
            None => (vec![Message::parse(text)], false),
        }
    }
}

impl<'a> Message<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Broken> {
        let (mut fields, mut params) = (Object::default(), Object::default());
        let is_object = fields.read(text, Some(&mut params)) == Some("");
        let kind = kind_of(&fields).filter(|_| is_object);
        let message = kind.map(|kind| Self {
            text,
            fields,
            params,
            kind,
        });
        message.ok_or_else(|| match serde_json::from_str::<IgnoredAny>(text) {
            Ok(_) => Broken::new(text, INVALID_REQUEST, "is not unambiguous JSON-RPC"),
            Err(_) => Broken::new(text, PARSE_ERROR, "is not JSON"),
        })
    }

    /// The text under another id.
    pub fn with_id(&self, id: &Id) -> Cow<'a, str> {
        if self.fields.get("id") == Some(&id.text) {
            return self.text.into();
        }
        self.fields.with(&[("id", Some(&id.text))]).into()
    }
}

fn kind_of<'a>(fields: &Object<'a>) -> Option<Kind<'a>> {
    let id = match fields.get("id") {
        Some(id) => Some(Id::parse(id)?),
        None => None,
    };
    let (has_result, has_error) = (fields.has("result"), fields.get("error").is_some());
    if fields.get("method").is_none() {
        let is_reply = if has_result { id.is_some() } else { has_error };
        return is_reply.then_some(Kind::Reply(id));
    }
    // One reader would take it for a request, and another for a reply.
    if has_result || has_error {
        return None;
    }
    let method = fields.string("method")?;
    Some(match id {
        Some(id) => Kind::Request(id, method),
        None => Kind::Notification(method),
    })
}

impl Broken {
    fn new(text: &str, code: i32, fault: &'static str) -> Self {
        let mut start = Object::default();
        start.read(text, None);
        // The TypeScript SDK writes the id last.
        let end = text.rfind("\"id\"").map(|at| format!("{{{}", &text[at..]));
        let end = end.as_deref().and_then(Object::parse).unwrap_or_default();
        Self {
            id: start.get("id").or(end.get("id")).and_then(Id::parse),
            is_reply: start.has("result") || start.has("error"),
            code,
            fault,
        }
    }

    /// The error that answers it or, if it is a reply, stands in for it.
    pub fn error(&self, sender: &str) -> String {
        let cause = format!("the {sender}'s message {}", self.fault);
        let code = if self.is_reply {
            INTERNAL_ERROR
        } else {
            self.code
        };
        error(self.id.as_ref(), code, &format!("flowpin guard: {cause}"))
    }
}

/// `outcome` is `result` or `error`.
pub fn reply(id: Option<&Id>, outcome: &str, value: impl std::fmt::Display) -> String {
    let id = id.map_or("null", |id| &id.text);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{outcome}":{value}}}"#)
}

pub fn error(id: Option<&Id>, code: i32, message: &str) -> String {
    reply(id, "error", json!({"code": code, "message": message}))
}

pub fn request(id: &Id, method: &str, params: impl std::fmt::Display) -> String {
    let id = &id.text;
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

pub const CANCELLED: &str = "notifications/cancelled";

pub fn cancellation(id: &Id, reason: &str) -> String {
    let (id, reason) = (&id.text, Json::from(reason));
    let params = format!(r#"{{"requestId":{id},"reason":{reason}}}"#);
    format!(r#"{{"jsonrpc":"2.0","method":"{CANCELLED}","params":{params}}}"#)
}
