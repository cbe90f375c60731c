//! A server's entry as grants. Every key is one of the kinds below, or else is unexplained.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::{SmolStr, format_smolstr};

use super::entry::{HELPER_FIELDS, URL_FIELDS};
use super::format::Keys;
use super::reader::ConfigReader;
use super::settings::Setting;
use super::topic::{EntryId, GuardPart, Part, Topic};
use super::{Declared, Include};
use crate::grant::{Power, digest};
use crate::launch::guard::Guard;
use crate::launch::server::{Launch, Server};
use crate::launch::variables::{Origin, Variables};
use crate::syntax::{Node, write};
use crate::text::source::{Span, Text};
use crate::text::words::quote;

const VARIABLE_MAPS: Keys = &["env", "environment"];
const HEADER_MAPS: Keys = &["headers", "http_headers", "env_http_headers"];

/// Further keys that decide what runs, or what it receives.
#[rustfmt::skip]
const SETTINGS: Keys = &[
    "cwd", "envFile", "dev", "oauth", "auth", "scopes", "oauthScopes", "oauth_resource",
    "authProviderType", "targetAudience", "targetServiceAccount", "bearer_token", "settings",
];

#[rustfmt::skip]
const HARMLESS: Keys = &[
    "description", "name", "title", "displayName", "icon", "note", "notes", "gallery", "version",
    "timeout", "timeoutMs", "initTimeout", "requestTimeout", "startup_timeout_sec",
    "startup_timeout_ms", "tool_timeout_sec", "required", "source", "watchPaths", "alwaysLoad",
];

impl ConfigReader<'_> {
    pub fn read_entry(&mut self, entry: &Setting) {
        let name = Text {
            value: entry.key().into(),
            span: entry.key_span,
        };
        let section = entry.keys[..entry.keys.len() - 1].join(".").into();
        let server = self.server(&name, &entry.value);
        self.declare(name, section, entry, server);
    }

    /// A server that is given as nothing but a command line.
    pub fn read_bare_command(&mut self, setting: &Setting) {
        if let Some(server) = self.bare_command(setting) {
            self.declare(
                server.name.clone(),
                setting.path().into(),
                setting,
                Some(server),
            );
        }
    }

    fn declare(&mut self, name: Text, section: SmolStr, entry: &Setting, server: Option<Server>) {
        self.current = Some(EntryId {
            file: self.path.clone(),
            section: section.clone(),
            name: name.value.clone(),
        });
        let mut heeded = self.client.dialect().off_keys.iter();
        let is_off = heeded.any(|key| switches_off(&entry.value, key));
        match server {
            Some(mut server) => {
                self.grant_server(&server, entry);
                if !is_off {
                    self.note_files_of(entry);
                }
                server.section = section;
                self.servers.push(server);
            }
            // A malformed entry is an error, which any edit makes new.
            None if !self.faults.is_empty() => {}
            None if entry.value.entries().len() == 1 && is_disabled(&entry.value) => {
                self.grant_part(
                    Part::OffElsewhere,
                    Power::Restrains(digest(&entry.value)),
                    name.span,
                );
            }
            None if is_off => {}
            None => self.grant_part(
                Part::DefinedElsewhere,
                Power::Gives(digest(&entry.value)),
                name.span,
            ),
        }
        self.read_entry_approvals(entry);
        self.current = None;
        self.entries.push(Declared {
            name,
            node: entry.value.clone(),
            is_off,
        });
    }

    fn grant_part(&mut self, part: Part, power: Power, span: Span) {
        if let Some(entry) = self.current.clone() {
            let target = entry.name.clone();
            self.grant(Topic::Server { entry, part }, power, target, span);
        }
    }

    fn grant_server(&mut self, server: &Server, entry: &Setting) {
        self.grant_part(
            Part::Exists,
            Power::Gives(SmolStr::default()),
            server.name.span,
        );
        self.grant_part(
            Part::Launch,
            Power::Decides(launch_value(server)),
            server.launch.span(),
        );
        let has_program = server
            .launches()
            .any(|launch| matches!(launch, Launch::Stdio { .. }));
        for setting in entry.children() {
            match setting.key() {
                "command" => self.grant_nested_command(&setting),
                "args" if has_program || server.guard.is_some() => {}
                key if key == "type" || URL_FIELDS.contains(&key) => {}
                _ => self.grant_key(&setting),
            }
        }
        self.grant_inputs(server);
        if let Some(guard) = &server.guard {
            self.grant_wrapper(guard);
        }
    }

    fn grant_wrapper(&mut self, guard: &Guard) {
        let arguments = &guard.arguments;
        for (part, value) in [
            (GuardPart::Pins, Some(&*arguments.server)),
            (GuardPart::DryRun, arguments.dry_run.then_some("")),
            (GuardPart::Audit, arguments.audit.as_deref()),
        ] {
            if let Some(value) = value {
                self.grant_part(
                    Part::Guard(part),
                    Power::Restrains(value.into()),
                    guard.span,
                );
            }
        }
        // As if under `headers`, so that moving one to the guard's command line is no change.
        for (name, value) in &guard.headers {
            let part = Part::Header {
                key: "headers".into(),
                name: name.to_ascii_lowercase().into(),
            };
            self.grant_part(part, Power::Decides(format_smolstr!("={value}")), name.span);
        }
    }

    /// The files of the repository that a server's variables come from, or make it load.
    fn note_files_of(&mut self, entry: &Setting) {
        for key in VARIABLE_MAPS {
            self.note_loaded_code(entry.value.get(key), entry.value.get("cwd"));
        }
        if let Some(path) = entry.value.get("envFile").and_then(Node::as_text) {
            self.includes.push(Include {
                reader: format_smolstr!("the server {}", quote(entry.key())),
                path,
            });
        }
    }

    /// Zed's older form has `path`, `args` and `env` under `command`.
    fn grant_nested_command(&mut self, command: &Setting) {
        for setting in command.children() {
            match setting.key() {
                "path" | "args" => {}
                "env" => self.grant_variables("command.env", &setting),
                _ => self.unexplained(&setting),
            }
        }
    }

    fn grant_key(&mut self, setting: &Setting) {
        let key = SmolStr::from(setting.key());
        let value = &setting.value;
        match key.as_str() {
            _ if value.is_null() => {}
            name if HARMLESS.contains(&name) || self.is_about_approval(name) => {}
            name if VARIABLE_MAPS.contains(&name) => self.grant_variables(name, setting),
            name if HEADER_MAPS.contains(&name) => self.grant_headers(setting),
            name if HELPER_FIELDS.contains(&name) => {
                self.grant_part(
                    Part::Helper { key },
                    Power::Gives(digest(value)),
                    value.span,
                );
            }
            name if SETTINGS.contains(&name) => {
                self.grant_part(
                    Part::Setting { key },
                    Power::Decides(digest(value)),
                    setting.key_span,
                );
            }
            "env_vars" => {
                for item in value.items() {
                    let name = item
                        .get("name")
                        .unwrap_or(item)
                        .as_str()
                        .unwrap_or_default();
                    let part = Part::Variable {
                        key: key.clone(),
                        name: name.into(),
                    };
                    self.grant_part(part, Power::Decides(digest(item)), item.span);
                }
            }
            "bearer_token_env_var" => {
                let part = Part::Header {
                    key,
                    name: "authorization".into(),
                };
                self.grant_part(part, Power::Decides(digest(value)), value.span);
            }
            "disabled" | "enabled" => match value.as_bool() {
                Some(flag) if flag == (key == "disabled") => {
                    self.grant_part(
                        Part::Off { key },
                        Power::Restrains(SmolStr::default()),
                        setting.key_span,
                    );
                }
                Some(_) => {}
                None => self.unexplained(setting),
            },
            _ => self.unexplained(setting),
        }
    }

    /// Removing a variable such as `READ_ONLY` can widen too.
    fn grant_variables(&mut self, key: &str, variables: &Setting) {
        for variable in variables.value.entries() {
            let part = Part::Variable {
                key: key.into(),
                name: variable.name().into(),
            };
            self.grant_part(
                part,
                Power::Decides(as_passed(&variable.value)),
                variable.key.span,
            );
        }
    }

    /// Names that differ in letter case are one header.
    fn grant_headers(&mut self, headers: &Setting) {
        let mut by_name: BTreeMap<String, (Span, Vec<SmolStr>)> = BTreeMap::new();
        for header in headers.value.entries() {
            let name = header.name().to_ascii_lowercase();
            let (_, values) = by_name.entry(name).or_insert((header.key.span, Vec::new()));
            values.push(as_passed(&header.value));
        }
        for (name, (span, values)) in by_name {
            let part = Part::Header {
                key: headers.key().into(),
                name: name.into(),
            };
            self.grant_part(part, Power::Decides(values.join("\n").into()), span);
        }
    }

    /// What an input asks its user is left out: only what it runs or fills in matters.
    pub fn weigh_inputs(&mut self) {
        for input in &self.inputs {
            let Some(id) = input.get("id").and_then(Node::as_text) else {
                continue;
            };
            let effect = self.input_effects.entry(id.value).or_default();
            for field in write::sorted(input.entries()) {
                if !matches!(field.name(), "description" | "password") {
                    effect.push_str(&digest(&field.key));
                    effect.push_str(&digest(&field.value));
                }
            }
        }
    }

    /// An input may have a default or run a command, so it is part of each server that uses it.
    fn grant_inputs(&mut self, server: &Server) {
        if self.input_effects.is_empty() {
            return;
        }
        let written = write::canonical(&server.entry);
        let references = Variables::Editor.references(&written);
        let inputs = references.filter(|found| found.origin == Origin::Input);
        for id in inputs.map(|input| input.name).collect::<BTreeSet<_>>() {
            if let Some(effect) = self.input_effects.get(id) {
                let power = Power::Decides(effect.into());
                self.grant_part(Part::Input { id: id.into() }, power, server.name.span);
            }
        }
    }
}

fn switches_off(entry: &Node, key: &str) -> bool {
    entry.get(key).and_then(Node::as_bool) == Some(key == "disabled")
}

/// Whether the entry is meant to be off, though its client may not heed the key.
pub fn is_disabled(entry: &Node) -> bool {
    switches_off(entry, "disabled") || switches_off(entry, "enabled")
}

/// `3000` and `"3000"` reach a program alike. Null may unset a variable, so it is not `"null"`.
fn as_passed(value: &Node) -> SmolStr {
    match value.as_str() {
        Some(text) => format_smolstr!("={text}"),
        None if value.is_null() => SmolStr::default(),
        None => format_smolstr!("={}", write::canonical(value)),
    }
}

/// Equal for two spellings of one way to start or reach the server.
fn launch_value(server: &Server) -> SmolStr {
    let meanings: Vec<Vec<String>> = server.launches().map(Launch::meaning).collect();
    // Some clients hand the line to a shell, to which a quoted `|` is not a bare one.
    let line = server
        .command_line
        .as_deref()
        .filter(|line| line.contains(['|', '&', ';', '(', '`', '<', '>', '\n']));
    // Of several launches, the keys and the `type` decide which one a client takes.
    let choosers = URL_FIELDS
        .iter()
        .chain(&["type"])
        .filter(|_| meanings.len() > 1);
    let choice: Vec<_> = choosers
        .map(|key| server.entry.given(key).map(digest))
        .collect();
    // Beside a nested command, `args` is no part of the launch that was read.
    let is_nested = server
        .entry
        .get("command")
        .is_some_and(|command| command.as_map().is_some());
    let outer_args = server.entry.given("args").filter(|_| is_nested).map(digest);
    format_smolstr!("{meanings:?} {line:?} {choice:?} {outer_args:?}")
}
