//! What runs with nobody asked: hooks, in Claude's nested form and the flat one, and helpers.

use smol_str::{SmolStr, format_smolstr};

use super::format::Keys;
use super::graded::as_written;
use super::reader::ConfigReader;
use super::settings::Setting;
use super::topic::{Role, Topic, Verdict};
use crate::grant::{Glob, GrantKind, Level, PatternRule, Power, Wildcards, digest};
use crate::syntax::{Node, one_or_many, write};
use crate::text::secrets;
use crate::text::source::{Span, Text};

/// One handler may have a command for each system.
#[rustfmt::skip]
const COMMAND_KEYS: Keys = &[
    "command", "bash", "powershell", "windows", "linux", "osx", "exec", "commandWindows",
    "command_windows",
];

/// These say when a handler runs, or how it is shown, and not what it does.
#[rustfmt::skip]
const BESIDE_THE_POINT: Keys = &[
    "matcher", "if", "timeout", "timeoutSec", "timeout_sec", "async", "asyncRewake", "once",
    "onFailure", "failClosed", "statusMessage", "status_message", "name", "description", "comment",
    "_comment", "$comment", "padding", "refreshInterval", "hideVimModeIndicator", "loop_limit",
    "label", "detail", "presentation", "problemMatcher", "group", "isBackground", "icon",
];

/// The events at which a hook can refuse what the agent is about to do, in lower case.
#[rustfmt::skip]
const GUARD_EVENTS: Keys = &[
    "pretooluse", "permissionrequest", "preskillshellcommand", "configchange", "beforetool",
    "beforetoolselection", "beforeshellexecution", "beforemcpexecution", "beforereadfile",
    "beforetabfileread",
];

/// A guard that is given this many seconds has time enough.
const AMPLE_SECONDS: f64 = 60.0;

/// A command line that a client runs by itself.
#[derive(Clone, Debug)]
pub struct Command {
    /// What starts it, as in "the `Stop` hook".
    pub trigger: SmolStr,
    pub line: Text,
    /// The folder that it runs in, if the file names one.
    pub folder: Option<SmolStr>,
}

/// One of the things that a hook's event starts.
struct Handler<'a> {
    trigger: &'a str,
    node: &'a Node,
    matcher: Option<&'a Node>,
}

impl ConfigReader<'_> {
    /// A mapping from event to handlers, or to groups of them under a `matcher`.
    pub fn read_hooks(&mut self, hooks: &Setting) {
        if hooks.value.as_map().is_none() {
            return self.unexplained(hooks);
        }
        hooks.children().for_each(|event| self.read_event(&event));
    }

    pub fn read_event(&mut self, event: &Setting) {
        let groups = one_or_many(&event.value).iter();
        for group in groups.filter(|group| !group.is_null()) {
            self.read_group(event, group);
        }
    }

    /// Turning hooks off disarms the guards among them, and no longer doing so starts the others.
    pub fn read_hooks_switch(&mut self, switch: &Setting, off: bool) {
        match switch.value.as_bool() {
            Some(value) if value == off => {
                self.grade_whole(GrantKind::Sandbox, switch, Power::Gives("".into()));
                self.grade_whole(GrantKind::Autorun, switch, Power::Restrains("".into()));
            }
            // This wins over a user who has turned them off.
            Some(_) => self.grade_whole(GrantKind::Autorun, switch, Power::Gives("".into())),
            None => self.unexplained(switch),
        }
    }

    fn read_group(&mut self, event: &Setting, group: &Node) {
        let trigger = format!("the `{}` hook", event.key().replace('`', "'"));
        let can_guard = GUARD_EVENTS.contains(&event.key().to_lowercase().as_str());
        let nested = group.get("hooks");
        let is_well_nested =
            event.value.as_list().is_some() && nested.and_then(Node::as_list).is_some();
        let is_flat = nested.is_none() || !lines_of(group).is_empty();
        let handlers = nested.map(one_or_many).unwrap_or_default();
        for node in handlers.iter().chain(is_flat.then_some(group)) {
            let handler = Handler {
                trigger: &trigger,
                node,
                matcher: group.given("matcher"),
            };
            self.note_commands(&trigger, node);
            self.grant_matches(&handler, Role::Runs, Verdict::Allow);
            // A handler in a form that the client refuses holds nothing back.
            let is_in_form = !self.client.dialect().nests_hooks
                || (is_well_nested && !std::ptr::eq(node, group));
            if can_guard && is_in_form && handler.is_well_typed() && handler.is_awaited() {
                self.grant_guard(&handler);
            }
        }
    }

    fn grant_guard(&mut self, handler: &Handler) {
        self.grant_matches(handler, Role::Guards, Verdict::Deny);
        let node = handler.node;
        let is_strict = node.get("onFailure").and_then(Node::as_str) == Some("block")
            || node.get("failClosed").and_then(Node::as_bool) == Some(true);
        if is_strict {
            let power = Power::Restrains(SmolStr::default());
            self.grant_autorun(handler.trigger, node, Role::FailsClosed, power);
        }
        let per_second = self.client.dialect().timeout_units_per_second;
        let timeout = ["timeout", "timeoutSec", "timeout_sec"]
            .iter()
            .filter_map(|key| node.get(key)?.as_f64())
            .fold(AMPLE_SECONDS, |least, units| least.min(units / per_second));
        let hurry = Level {
            rank: ((AMPLE_SECONDS - timeout) * 1000.0) as u64,
            default: 0,
        };
        self.grant_autorun(handler.trigger, node, Role::Hurried, Power::Level(hurry));
    }

    fn grant_matches(&mut self, handler: &Handler, role: Role, verdict: Verdict) {
        let matcher = handler.matcher.map(as_written).unwrap_or_default();
        let mut condition = handler.node.given("if").map(digest);
        let patterns = patterns_of(&matcher).unwrap_or_else(|| {
            condition = Some(format_smolstr!("{matcher} {condition:?}"));
            vec![Glob::everything()]
        });
        let (topic, target) = (
            self.autorun_topic(handler.trigger, handler.node, role),
            what_runs(handler.node),
        );
        for pattern in patterns {
            let rule = Power::Rule(PatternRule {
                pattern,
                condition: condition.clone(),
                level: verdict.level(),
            });
            self.grant(topic.clone(), rule, &target, span_of(handler.node));
        }
    }

    /// `action` is a command line, a list of words, or a mapping that has a `command`. `trigger`
    /// is the subject of a sentence, as in "the status line".
    pub fn autorun(&mut self, trigger: &str, action: &Node) {
        if action.as_str().is_some_and(|line| line.trim().is_empty()) {
            return;
        }
        self.note_commands(trigger, action);
        let power = Power::Gives(SmolStr::default());
        self.grant_autorun(trigger, action, Role::Runs, power);
    }

    fn grant_autorun(&mut self, trigger: &str, action: &Node, role: Role, power: Power) {
        let topic = self.autorun_topic(trigger, action, role);
        self.grant(topic, power, what_runs(action), span_of(action));
    }

    fn autorun_topic(&self, trigger: &str, action: &Node, role: Role) -> Topic {
        Topic::Autorun {
            file: self.path.clone(),
            trigger: trigger.into(),
            action: identity(action),
            role,
        }
    }

    fn note_commands(&mut self, trigger: &str, action: &Node) {
        let folder = action
            .get("options")
            .unwrap_or(action)
            .get("cwd")
            .or(action.get("path"));
        for line in lines_of(action) {
            self.commands.push(Command {
                trigger: trigger.into(),
                line,
                folder: folder.and_then(Node::as_str).map(Into::into),
            });
        }
    }
}

impl Handler<'_> {
    fn is_well_typed(&self) -> bool {
        let texts = [
            self.matcher,
            self.node.get("statusMessage"),
            self.node.get("if"),
        ];
        let timeout = self.node.get("timeout");
        texts
            .into_iter()
            .flatten()
            .all(|text| text.as_str().is_some())
            && timeout.is_none_or(|timeout| timeout.as_f64().is_some())
    }

    /// A hook that runs in the background, or only once, cannot hold the agent back.
    fn is_awaited(&self) -> bool {
        ["async", "asyncRewake", "once"]
            .iter()
            .filter_map(|key| self.node.given(key))
            .all(|switch| switch.as_bool() == Some(false))
    }
}

/// A matcher is a list of exact names, or else a regular expression that may match anywhere.
/// `None` for one with more in it than `|` and `.*`.
fn patterns_of(matcher: &str) -> Option<Vec<Glob>> {
    if matches!(matcher, "" | "*") {
        return Some(vec![Glob::everything()]);
    }
    if has_only_names(matcher, "|, ") {
        let names = matcher.split(['|', ',']).map(str::trim);
        return Some(names.map(|name| Glob::new(name, Wildcards::None)).collect());
    }
    if !has_only_names(&matcher.replace(".*", ""), "|") {
        return None;
    }
    let names = matcher
        .split('|')
        .map(|name| format!("*{}*", name.replace(".*", "*")));
    Some(
        names
            .map(|name| Glob::new(&name, Wildcards::Star))
            .collect(),
    )
}

fn has_only_names(matcher: &str, separators: &str) -> bool {
    matcher.chars().all(|letter| {
        letter.is_ascii_alphanumeric() || "_-".contains(letter) || separators.contains(letter)
    })
}

/// Equal for two actions that do the same.
fn identity(action: &Node) -> SmolStr {
    let Some(entries) = action.as_map() else {
        return digest(action);
    };
    let mut parts = String::new();
    for entry in write::sorted(entries) {
        if !BESIDE_THE_POINT.contains(&entry.name()) {
            parts.extend([digest(&entry.key).as_str(), &digest(&entry.value)]);
        }
    }
    parts.into()
}

fn lines_of(action: &Node) -> Vec<Text> {
    if action.as_map().is_none() {
        return line_of(action, &[]).into_iter().collect();
    }
    let mut lines = Vec::new();
    if let Some(script) = action.get("script").and_then(Node::as_text) {
        lines.push(Text {
            value: format_smolstr!("npm run {script}"),
            span: script.span,
        });
    }
    for command in COMMAND_KEYS.iter().filter_map(|key| action.get(key)) {
        // A task has a whole action under the name of each system.
        let holder = command.as_map().map_or(action, |_| command);
        let args = holder.get("args").map(Node::items).unwrap_or_default();
        lines.extend(line_of(command.get("command").unwrap_or(command), args));
    }
    lines
}

fn line_of(command: &Node, args: &[Node]) -> Option<Text> {
    let mut words: Vec<String> = command.as_str().map(str::to_owned).into_iter().collect();
    for word in command.items().iter().chain(args).filter_map(Node::as_str) {
        let quoted = shlex::try_quote(word).ok().filter(|_| word.contains(' '));
        words.push(quoted.map_or_else(|| word.to_owned(), Into::into));
    }
    (!words.is_empty()).then(|| Text {
        value: words.join(" ").into(),
        span: command.span,
    })
}

fn what_runs(action: &Node) -> String {
    let lines: Vec<SmolStr> = lines_of(action)
        .into_iter()
        .map(|line| line.value)
        .collect();
    let other = ["url", "tool", "prompt"]
        .iter()
        .find_map(|key| action.get(key));
    if lines.is_empty() {
        secrets::redact("", &as_written(other.unwrap_or(action)))
    } else {
        secrets::redact("", &lines.join(" or "))
    }
}

fn span_of(action: &Node) -> Span {
    let mut keys = COMMAND_KEYS.iter().chain(&["url", "tool", "prompt"]);
    keys.find_map(|key| action.get(key))
        .map_or_else(|| action.anchor(), |value| value.span)
}
