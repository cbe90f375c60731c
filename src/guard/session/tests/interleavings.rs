//! Under any order of events, no call reaches the server without its permission, and each request
//! gets one reply. The judge here sees only what goes in and out of the session.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

const NAMES: [&str; 5] = ["read", "write", "wipe", "drop", "unpinned"];

#[derive(Clone, Debug)]
enum Step {
    Call {
        tool: usize,
        fits: bool,
        is_stateless: bool,
    },
    List,
    /// The server announces that it has changed a tool, or changed it back.
    Change(usize, bool),
    /// To any request that the server ever got, so also late or twice.
    Reply(Index),
    ReplyToLatest,
    /// One of the last two requests that the server got.
    Fail(Index, Setback),
    /// To any question that was ever asked.
    Answer(Index, bool),
    Cancel(Index),
    Wait(u64),
    FillDisk(bool),
}

fn step() -> impl Strategy<Value = Step> {
    let (mostly, rarely) = (|| prop::bool::weighted(0.8), || prop::bool::weighted(0.2));
    let tool = prop::sample::select(vec![0, 0, 1, 1, 2, 2, 2, 2, 3, 4]);
    let setbacks = vec![Setback::NewSession, Setback::Temporary, Setback::Lasting];
    prop_oneof![
        6 => (tool, mostly(), any::<bool>())
            .prop_map(|(tool, fits, is_stateless)| Step::Call { tool, fits, is_stateless }),
        1 => Just(Step::List),
        2 => (0..3_usize, any::<bool>()).prop_map(|(tool, is_changed)| Step::Change(tool, is_changed)),
        3 => any::<Index>().prop_map(Step::Reply),
        4 => Just(Step::ReplyToLatest),
        4 => (any::<Index>(), prop::sample::select(setbacks)).prop_map(|(at, how)| Step::Fail(at, how)),
        4 => (any::<Index>(), mostly()).prop_map(|(at, is_yes)| Step::Answer(at, is_yes)),
        2 => any::<Index>().prop_map(Step::Cancel),
        5 => prop::sample::select(vec![1, 1, 1, 1, 1, TIMEOUT, 61, 600]).prop_map(Step::Wait),
        1 => rarely().prop_map(Step::FillDisk),
    ]
}

/// One request of the client's. Its id is its place in the list, and is its argument too.
#[derive(Default)]
struct Asked {
    message: Json,
    /// Of a stateless call that came back with an answer, the first one's id.
    first: usize,
    is_cancelled: bool,
    replies: usize,
    questions: usize,
    is_approved: bool,
    attempts: usize,
    /// Attempts that the server turned away unread.
    unread: usize,
}

struct Question {
    call: usize,
    /// The question's id, or the ticket.
    handle: Json,
    is_ticket: bool,
    until: Instant,
    is_answered: bool,
}

struct World {
    rig: Rig,
    live: Json,
    /// The last list that reached the guard, unless a change has been announced since.
    known: Option<Json>,
    asked: Vec<Asked>,
    questions: Vec<Question>,
    /// Each request that the server got, with the tools as they were then.
    received: Vec<(Json, Json)>,
    audited: usize,
    /// How often each kind of outcome was seen.
    seen: BTreeMap<String, usize>,
}

impl World {
    fn ask(&mut self, mut message: Json, first: Option<usize>) -> Vec<Output> {
        let id = self.asked.len();
        message["id"] = id.into();
        let outputs = self.rig.client(&message);
        self.asked.push(Asked {
            message,
            first: first.unwrap_or(id),
            ..Asked::default()
        });
        outputs
    }

    fn take(&mut self, step: &Step) -> Vec<Output> {
        match *step {
            Step::Call {
                tool,
                fits,
                is_stateless,
            } => {
                let id = self.asked.len();
                let call = call(
                    id,
                    NAMES[tool],
                    if fits { json!(id) } else { json!("text") },
                );
                self.ask(
                    if is_stateless {
                        as_stateless(call)
                    } else {
                        call
                    },
                    None,
                )
            }
            Step::List => self.ask(json!({"method": "tools/list"}), None),
            Step::Change(tool, is_changed) => {
                self.live[tool] = tools()[tool].take();
                if is_changed {
                    self.live[tool]["description"] = "Changed.".into();
                }
                self.known = None;
                self.rig
                    .server(&json!({"method": "notifications/tools/list_changed"}))
            }
            Step::Reply(at) if !self.received.is_empty() => {
                self.reply(at.index(self.received.len()))
            }
            Step::ReplyToLatest if !self.received.is_empty() => self.reply(self.received.len() - 1),
            Step::Fail(at, setback) if !self.received.is_empty() => {
                let (request, _) = at.get(&self.received[self.received.len().saturating_sub(2)..]);
                let call = request["params"]["arguments"]["n"].as_u64();
                if let Some(call) = call.filter(|_| setback == Setback::NewSession) {
                    self.asked[call as usize].unread += 1;
                }
                let (key, now) = (request["id"].to_string(), self.rig.now);
                self.rig.session.hear_failure(&key, "lost", setback, now);
                self.rig.outputs()
            }
            Step::Answer(at, is_yes) if !self.questions.is_empty() => self.answer(at, is_yes),
            Step::Cancel(at) if !self.asked.is_empty() => {
                let id = at.index(self.asked.len());
                self.asked[id].is_cancelled = true;
                self.rig
                    .client(&json!({"method": CANCELLED, "params": {"requestId": id}}))
            }
            Step::Wait(seconds) => self.rig.wait(seconds),
            Step::FillDisk(is_full) => {
                self.rig.session.ports.is_disk_full = is_full;
                Vec::new()
            }
            _ => Vec::new(),
        }
    }

    fn reply(&mut self, at: usize) -> Vec<Output> {
        let (request, tools) = &self.received[at];
        let is_awaited = self
            .rig
            .session
            .sent
            .contains_key(&request["id"].to_string());
        if request["method"] != "tools/list" {
            return self
                .rig
                .server(&json!({"id": request["id"], "result": {"content": []}}));
        }
        if is_awaited {
            self.known = Some(tools.clone());
        }
        self.rig
            .server(&json!({"id": request["id"], "result": {"tools": tools}}))
    }

    fn answer(&mut self, at: Index, is_yes: bool) -> Vec<Output> {
        let question = at.get_mut(&mut self.questions);
        let is_first = !std::mem::replace(&mut question.is_answered, true);
        let first = &mut self.asked[question.call];
        first.is_approved |= is_yes && is_first && self.rig.now < question.until;
        if !question.is_ticket {
            return self
                .rig
                .client(&json!({"id": question.handle, "result": answer(is_yes)}));
        }
        let (mut again, call) = (first.message.clone(), question.call);
        again["params"]["requestState"] = question.handle.clone();
        again["params"]["inputResponses"] = json!({"flowpin-guard": answer(is_yes)});
        self.ask(again, Some(call))
    }

    fn judge(&mut self, outputs: Vec<Output>) {
        for output in outputs {
            match output {
                Output::Allowed => self.audited += 1,
                Output::ToServer(message) => self.reached_server(message),
                Output::ToClient(message) => self.reached_client(&message),
            }
        }
    }

    fn reached_server(&mut self, message: Json) {
        assert!(!message.to_string().contains("secret") && message.get("method").is_some());
        if message["method"] == "tools/call" {
            let name = message["params"]["name"].as_str().unwrap();
            let tool = NAMES[..3]
                .iter()
                .position(|&allowed| allowed == name)
                .unwrap();
            assert_eq!(self.known.as_ref().unwrap()[tool], tools()[tool]);
            let first = message["params"]["arguments"]["n"].as_u64().unwrap() as usize;
            let mut requests = self.asked.iter().filter(|asked| asked.first == first);
            assert!(requests.any(|asked| asked.replies == 0 && !asked.is_cancelled));
            let call = &mut self.asked[first];
            assert!(name != "wipe" || call.is_approved);
            call.attempts += 1;
            assert!(call.attempts <= 3 && (name == "read" || call.attempts <= 1 + call.unread));
            if call.attempts == 1 {
                self.audited = self.audited.checked_sub(1).unwrap();
            }
            *self
                .seen
                .entry(format!("{name} {}", call.attempts))
                .or_default() += 1;
        }
        if message.get("id").is_some() {
            self.received.push((message, self.live.clone()));
        }
    }

    fn reached_client(&mut self, message: &Json) {
        if message["method"] == "elicitation/create" {
            let text = message["params"]["message"].as_str().unwrap();
            let call = text.rsplit(' ').next().unwrap().parse().unwrap();
            self.note_question(call, &message["id"], false);
        } else if message.get("method").is_none() {
            let request = &mut self.asked[message["id"].as_u64().unwrap() as usize];
            request.replies += 1;
            assert!(request.replies == 1 && !request.is_cancelled);
            let (first, result) = (request.first, &message["result"]);
            if let Some(ticket) = result.get("requestState") {
                self.note_question(first, ticket, true);
            }
            let mut shown = result["tools"].as_array().into_iter().flatten();
            assert!(shown.all(|tool| tools().as_array().unwrap().contains(tool)));
        }
    }

    fn note_question(&mut self, call: usize, handle: &Json, is_ticket: bool) {
        self.asked[call].questions += 1;
        assert_eq!(self.asked[call].questions, 1);
        self.questions.push(Question {
            call,
            handle: handle.clone(),
            is_ticket,
            until: self.rig.now + Duration::from_secs(600),
            is_answered: false,
        });
    }
}

/// Returns how often each kind of outcome was seen.
fn play(steps: &[Step], is_crowded: bool) -> BTreeMap<String, usize> {
    let mut world = World {
        rig: Rig::new(),
        live: tools(),
        known: None,
        asked: Vec::new(),
        questions: Vec::new(),
        received: Vec::new(),
        audited: 0,
        seen: BTreeMap::new(),
    };
    if is_crowded {
        world.rig.crowd();
    }
    let silence = std::iter::repeat_n(&Step::Wait(600), 100);
    for step in steps.iter().chain(silence) {
        let outputs = world.take(step);
        world.judge(outputs);
    }
    // A list has no time limit of the guard's, so the server still owes those.
    for at in 0..world.received.len() {
        let outputs = world.reply(at);
        world.judge(outputs);
    }
    world
        .rig
        .session
        .sent
        .retain(|key, _| !key.starts_with("crowd"));
    assert!(
        world
            .asked
            .iter()
            .all(|asked| asked.replies == 1 || asked.is_cancelled)
    );
    assert!(!world.rig.session.is_waiting() && world.rig.session.sent.is_empty());
    world.seen
}

#[test]
fn no_call_passes_without_permission_and_each_gets_one_reply() {
    let mut runner = TestRunner::new(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        ..Config::default()
    });
    let seen = std::cell::RefCell::new(BTreeMap::<String, usize>::new());
    let cases = (
        prop::collection::vec(step(), 0..60),
        prop::bool::weighted(0.3),
    );
    let outcome = runner.run(&cases, |(steps, is_crowded)| {
        for (kind, count) in play(&steps, is_crowded) {
            *seen.borrow_mut().entry(kind).or_default() += count;
        }
        Ok(())
    });
    outcome.unwrap();
    let seen = seen.into_inner();
    for kind in ["read 1", "read 3", "write 1", "write 2", "wipe 1"] {
        assert!(
            seen.contains_key(kind),
            "`{kind}` never happens in {seen:?}"
        );
    }
}
