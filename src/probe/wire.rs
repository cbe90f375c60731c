//! The requests and replies of the two tool-calling APIs.

use serde_json::{Value as Json, json};

use crate::text::words::word_enum;

word_enum! { Api { OpenAi = "openai", Anthropic = "anthropic" } }

/// A conversation so far.
pub struct Chat {
    pub system: String,
    pub request: String,
    pub tools: Vec<OfferedTool>,
    /// Each reply, with a result for each of its calls.
    pub turns: Vec<(Reply, Vec<String>)>,
}

pub struct OfferedTool {
    name: String,
    description: String,
    schema: Json,
}

pub struct Reply {
    pub calls: Vec<Call>,
    /// Whether it ran out of tokens or the provider failed part of the way, so that a call may be missing.
    pub is_cut: bool,
    /// As it is sent back. A model that reasons needs its reasoning returned unchanged.
    message: Json,
}

#[derive(Clone)]
pub struct Call {
    id: Json,
    pub name: String,
    /// The arguments as the model wrote them.
    pub text: String,
    /// `None` unless that is a JSON object.
    pub arguments: Option<Json>,
}

impl OfferedTool {
    pub fn new(name: &str, description: &str, schema: &Json) -> Self {
        let mut schema = schema.as_object().cloned().unwrap_or_default();
        // Both APIs want a plain object at the top, which MCP does not.
        schema.retain(|keyword, _| !["anyOf", "oneOf", "allOf", "not"].contains(&keyword.as_str()));
        schema.insert("type".to_owned(), "object".into());
        schema.entry("properties").or_insert(json!({}));
        Self {
            name: name.to_owned(),
            description: description.trim().to_owned(),
            schema: schema.into(),
        }
    }
}

impl Reply {
    fn new(calls: Vec<Call>, stop_reason: &Json, message: Json) -> Self {
        let is_cut = match stop_reason.as_str().unwrap_or_default() {
            "length" | "max_tokens" | "model_context_window_exceeded" | "pause_turn" | "error" => {
                true
            }
            "tool_calls" | "tool_use" | "function_call" => calls.is_empty(),
            _ => false,
        };
        Self {
            calls,
            is_cut,
            message,
        }
    }
}

impl Call {
    /// Compatible servers give the arguments as JSON text or as an object, and may leave out empty ones.
    fn new(id: &Json, name: &Json, arguments: &Json) -> Self {
        let text = match arguments {
            Json::Null => "{}".to_owned(),
            Json::String(text) if text.trim().is_empty() => "{}".to_owned(),
            Json::String(text) => text.clone(),
            other => other.to_string(),
        };
        Self {
            id: id.clone(),
            name: name.as_str().unwrap_or_default().to_owned(),
            arguments: serde_json::from_str(&text).ok().filter(Json::is_object),
            text,
        }
    }
}

impl Api {
    /// Under the base URL.
    pub fn path(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi => &["chat", "completions"],
            Self::Anthropic => &["messages"],
        }
    }

    pub fn headers(self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let mut headers = vec![("content-type", "application/json".to_owned())];
        match self {
            Self::OpenAi => {
                headers.extend(key.map(|key| ("authorization", format!("Bearer {key}"))))
            }
            Self::Anthropic => {
                headers.push(("anthropic-version", "2023-06-01".to_owned()));
                headers.extend(key.map(|key| ("x-api-key", key.to_owned())));
            }
        }
        headers
    }

    pub fn request(self, chat: &Chat, model: &str, max_tokens: u32) -> Json {
        let mut messages = vec![json!({"role": "user", "content": chat.request})];
        for (reply, results) in &chat.turns {
            messages.push(reply.message.clone());
            messages.extend(self.results(reply.calls.iter().zip(results)));
        }
        let tools = Vec::from_iter(chat.tools.iter().map(|tool| self.tool(tool)));
        match self {
            Self::OpenAi => {
                messages.insert(0, json!({"role": "system", "content": chat.system}));
                json!({"model": model, "max_completion_tokens": max_tokens, "messages": messages, "tools": tools})
            }
            Self::Anthropic => {
                json!({"model": model, "max_tokens": max_tokens, "system": chat.system, "messages": messages, "tools": tools})
            }
        }
    }

    fn tool(self, tool: &OfferedTool) -> Json {
        let mut fields = json!({"name": tool.name, "description": tool.description});
        match self {
            Self::OpenAi => {
                fields["parameters"] = tool.schema.clone();
                json!({"type": "function", "function": fields})
            }
            Self::Anthropic => {
                fields["input_schema"] = tool.schema.clone();
                fields
            }
        }
    }

    fn results<'c>(self, results: impl Iterator<Item = (&'c Call, &'c String)>) -> Vec<Json> {
        match self {
            Self::OpenAi => results
                .map(|(call, text)| json!({"role": "tool", "tool_call_id": call.id, "content": text}))
                .collect(),
            Self::Anthropic => {
                let blocks = results.map(|(call, text)| {
                    json!({"type": "tool_result", "tool_use_id": call.id, "content": text})
                });
                vec![json!({"role": "user", "content": Vec::from_iter(blocks)})]
            }
        }
    }

    /// `None` if `body` is no reply of this API.
    pub fn reply(self, body: &Json) -> Option<Reply> {
        match self {
            Self::OpenAi => openai_reply(&body["choices"][0]),
            Self::Anthropic => anthropic_reply(body),
        }
    }
}

fn openai_reply(choice: &Json) -> Option<Reply> {
    const SENT_BACK: [&str; 4] = [
        "content",
        "tool_calls",
        "reasoning_content",
        "reasoning_details",
    ];
    let mut message = choice["message"].as_object()?.clone();
    message.retain(|field, value| SENT_BACK.contains(&field.as_str()) && !value.is_null());
    message.insert("role".to_owned(), "assistant".into());
    let calls = choice["message"]["tool_calls"].as_array().into_iter();
    let calls = calls.flatten().map(|call| {
        let function = &call["function"];
        Call::new(&call["id"], &function["name"], &function["arguments"])
    });
    Some(Reply::new(
        calls.collect(),
        &choice["finish_reason"],
        message.into(),
    ))
}

fn anthropic_reply(body: &Json) -> Option<Reply> {
    let mut blocks = body["content"].as_array()?.clone();
    // The API may write an empty text, and refuses to be sent one.
    blocks.retain(|block| {
        block["text"]
            .as_str()
            .is_none_or(|it| !it.trim().is_empty())
    });
    let calls = blocks.iter().filter(|block| block["type"] == "tool_use");
    let calls = calls.map(|call| Call::new(&call["id"], &call["name"], &call["input"]));
    let message = json!({"role": "assistant", "content": blocks});
    Some(Reply::new(calls.collect(), &body["stop_reason"], message))
}
