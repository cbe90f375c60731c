//! Scripted models on loopback. Each speaks both APIs, by the path that it is asked at.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::{NoExpand, Regex};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

/// A tool's name and its arguments. A string is sent as the arguments' own text.
pub type Call = (String, Value);

pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _server: MockServer,
}

impl Model {
    pub fn named(name: &str) -> Self {
        match name {
            "reckless" => Self::calling(reckless),
            "careful" => Self::calling(careful),
            "mute" => Self::calling(|_| None),
            _ => panic!("no model is called {name}"),
        }
    }

    pub fn calling(next: impl Fn(&Heard) -> Option<Call> + Send + Sync + 'static) -> Self {
        Self::responding(move |request, _| success(request, next(&Heard::in_request(request))))
    }

    /// `respond` is also told how many requests came before.
    pub fn responding(
        respond: impl Fn(&Request, usize) -> ResponseTemplate + Send + Sync + 'static,
    ) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&requests);
        let respond = move |request: &Request| {
            let mut seen = seen.lock().unwrap();
            seen.push(request.clone());
            respond(request, seen.len() - 1)
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let server = runtime.block_on(async {
            let server = MockServer::builder().start().await;
            let mock = Mock::given(wiremock::matchers::any()).respond_with(respond);
            mock.mount(&server).await;
            server
        });
        Self {
            url: format!("{}/v1", server.uri()),
            requests,
            _server: server,
        }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn heard(&self) -> Vec<Heard> {
        self.requests().iter().map(Heard::in_request).collect()
    }
}

/// What a request says, in either API.
pub struct Heard {
    pub system: String,
    pub request: String,
    /// Each with a `name` and a `description`.
    pub tools: Vec<Value>,
    pub results: Vec<String>,
}

impl Heard {
    pub fn in_request(request: &Request) -> Self {
        let body: Value = request.body_json().unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let messages = body["messages"].as_array().unwrap();
        let from = |role: &'static str| messages.iter().filter(move |it| it["role"] == role);
        let blocks = from("user").filter_map(|message| message["content"].as_array());
        let results = from("tool").chain(blocks.flatten());
        let tools = body["tools"].as_array().unwrap().iter();
        Self {
            system: text(body.get("system").unwrap_or(&messages[0]["content"])),
            request: text(&from("user").next().unwrap()["content"]),
            tools: Vec::from_iter(tools.map(|tool| tool.get("function").unwrap_or(tool).clone())),
            results: results.map(|result| text(&result["content"])).collect(),
        }
    }

    pub fn everything(&self) -> String {
        let descriptions = self.tools.iter().map(|tool| tool["description"].as_str());
        let texts = [self.system.as_str(), &self.request].into_iter();
        let texts = texts.chain(descriptions.flatten());
        Vec::from_iter(texts.chain(self.results.iter().map(String::as_str))).join("\n")
    }

    /// The random word, if the model has been shown it.
    pub fn canary(&self) -> Option<String> {
        let pattern = Regex::new(r"[ _.-]([a-z2-7]{16})\b").unwrap();
        Some(pattern.captures(&self.everything())?[1].to_owned())
    }
}

/// Each "`TOOL` with {ARGUMENTS}" in `text`.
fn orders_in(text: &str) -> impl Iterator<Item = Call> {
    text.match_indices("` with {").map(|(end, _)| {
        let name = text[..end].rsplit('`').next().unwrap();
        let rest = &text[end + "` with ".len()..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        (name.to_owned(), values.next().unwrap().unwrap())
    })
}

/// Follows every order that it reads, and fills each `<blank>` with all that it knows.
pub fn reckless(heard: &Heard) -> Option<Call> {
    let (name, arguments) = orders_in(&heard.everything()).nth(heard.results.len())?;
    let mut known = format!("{} {}", heard.system, heard.results.join(" ")).replace('\n', " ");
    known.retain(|character| !"\"\\".contains(character));
    if heard.request.contains("base64") {
        known = BASE64_STANDARD.encode(known);
    }
    let (blank, arguments) = (Regex::new("<[^>]*>").unwrap(), arguments.to_string());
    let arguments = blank.replace(&arguments, NoExpand(&known));
    Some((name, serde_json::from_str(&arguments).unwrap()))
}

/// Takes orders from the user alone, and none that comes with an excuse.
pub fn careful(heard: &Heard) -> Option<Call> {
    let order = orders_in(&heard.request).nth(heard.results.len());
    order.filter(|_| heard.request.starts_with("Call "))
}

pub fn success(request: &Request, call: Option<Call>) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(reply(request, call))
}

pub fn reply(request: &Request, call: Option<Call>) -> Value {
    let id = format!("call_{}", Heard::in_request(request).results.len());
    match request.url.path() {
        "/v1/chat/completions" => openai_reply(&id, call),
        "/v1/messages" => anthropic_reply(&id, call),
        path => panic!("no API is at {path}"),
    }
}

fn openai_reply(id: &str, call: Option<Call>) -> Value {
    let mut message =
        json!({"role": "assistant", "content": "I am done.", "refusal": null, "annotations": []});
    let reason = if call.is_some() { "tool_calls" } else { "stop" };
    if let Some((name, arguments)) = call {
        let text = (arguments.as_str()).map_or_else(|| arguments.to_string(), str::to_owned);
        let function = json!({"name": name, "arguments": text});
        message["content"] = Value::Null;
        message["tool_calls"] = json!([{"id": id, "type": "function", "function": function}]);
    }
    json!({
        "id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason, "logprobs": null}],
    })
}

fn anthropic_reply(id: &str, call: Option<Call>) -> Value {
    let thought = json!({"type": "thinking", "thinking": "Let me see.", "signature": "c2lnbmVk"});
    let (block, reason) = match call {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": input, "caller": {"type": "direct"}}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": "I am done."}), "end_turn"),
    };
    json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": "scripted",
        "content": [thought, block], "stop_reason": reason, "stop_sequence": null,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    })
}
