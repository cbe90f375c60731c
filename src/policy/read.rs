//! The policy file to a [`Policy`]. Anything unknown is an error, so a typo never loosens the gate.

use std::sync::Arc;

use super::consent::{Party, Terms};
use super::forbid::{Forbidden, Subject};
use super::modules::check_allowlist_entry;
use super::spelling;
use super::{AllLimits, Ignore, Pattern, Policy, ToolEntry, Volatile};
use crate::finding::{Finding, Findings, Rule, Severity};
use crate::launch::server;
use crate::syntax::json::pointer_key;
use crate::syntax::reader::Reader;
use crate::syntax::{self, Budget, Language, Limits, Node, Value};
use crate::text::source::{Source, Text};
use crate::text::words::{Word, quote, suggestion};

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "schema_refs", "limits", "exclude", "on_drift", "annotation_trust", "max_side_effect_level", "https_only",
    "trusted_servers", "tool_name_pattern", "servers", "tools", "volatile", "consent", "rules", "ignore",
    "allow_ignores", "forbid",
];

/// A head's policy is hostile, each glob is compiled, and entries are compared in pairs.
const LIMITS: Limits = Limits {
    max_bytes: 1 << 20,
    max_nodes: 10_000,
    max_depth: 16,
    max_string_length: 2000,
    max_steps: 0,
};

/// The policy, or all that is wrong with it.
pub fn read(source: &Arc<Source>) -> Result<Policy, Vec<Finding>> {
    let mut findings = Findings::default();
    let policy = syntax::parse(
        source,
        Language::Yaml,
        &mut Budget::new(LIMITS),
        &mut findings,
    )
    .map(|root| {
        read_root(
            &mut Reader::new(source, Rule::PolicyChanged, &mut findings),
            root,
        )
    });
    policy
        .filter(|_| findings.is_empty())
        .ok_or_else(|| findings.into_vec().into_iter().map(with_own_help).collect())
}

fn with_own_help(finding: Finding) -> Finding {
    let help = finding.help.as_deref().unwrap_or_default();
    if help.contains("raise `limits.") {
        finding.help("shorten it, with globs for instance; a policy's own limits cannot be raised")
    } else {
        finding
    }
}

fn read_root(reader: &mut Reader, root: Node) -> Policy {
    let mut policy = Policy::default();
    if !root.is_null() && reader.map(&root, "the policy").is_some() {
        reader.only(&root, KEYS);
    }
    for entry in root.entries().iter().filter(|entry| !entry.value.is_null()) {
        let (key, node) = (entry.name(), &entry.value);
        match key {
            "schema_refs" => {
                policy.allowed_modules =
                    only_key(reader, node, key, "allow").map(|list| modules(reader, list))
            }
            "limits" => read_limits(reader, node, &mut policy.limits),
            "exclude" => {
                policy.exclude = each(reader, node, key, |reader, item| {
                    path_pattern(reader, item, key)
                })
                .into()
            }
            "on_drift" => policy.on_drift = reader.word(node, key).unwrap_or(policy.on_drift),
            "annotation_trust" => {
                policy.annotation_trust = reader.word(node, key).unwrap_or(policy.annotation_trust)
            }
            "max_side_effect_level" => policy.max_side_effect_level = reader.word(node, key),
            "https_only" => policy.https_only = reader.flag(node, key).unwrap_or_default(),
            "trusted_servers" => policy.trusted_servers = Some(trusted(reader, node)),
            "forbid" => policy.forbid = each(reader, node, key, read_forbidden),
            "tool_name_pattern" => policy.tool_name_pattern = name_pattern(reader, node),
            "servers" => {
                policy.servers = each_named(reader, node, key, server::read_from_policy);
                policy.skipped = server::read_skips(reader, node);
            }
            "tools" => policy.tools = each_named(reader, node, key, read_tool).into(),
            "volatile" => policy.volatile = each(reader, node, key, read_volatile),
            "rules" => {
                policy.levels = each_named(reader, node, key, read_level)
                    .into_iter()
                    .collect()
            }
            "ignore" => policy.set_ignores(each(reader, node, key, read_ignore)),
            "allow_ignores" => {
                let ids = reader.texts(node, key);
                policy.allow_ignores = ids.iter().filter_map(|id| read_rule(reader, id)).collect();
            }
            _ => {}
        }
    }
    // It depends on `rules`, wherever that stands in the file.
    if let Some(node) = root.given("consent") {
        policy.consent = read_consent(reader, node, &policy);
    }
    Policy {
        file: Some((Arc::clone(reader.source), root)),
        ..policy
    }
}

fn each<T>(
    reader: &mut Reader,
    list: &Node,
    field: &str,
    read: impl Fn(&mut Reader, &Node) -> Option<T>,
) -> Vec<T> {
    reader
        .list(list, field)
        .unwrap_or_default()
        .iter()
        .filter_map(|item| read(reader, item))
        .collect()
}

fn each_named<T>(
    reader: &mut Reader,
    map: &Node,
    field: &str,
    read: fn(&mut Reader, Text, &Node) -> Option<T>,
) -> Vec<T> {
    reader
        .named(map, field)
        .into_iter()
        .filter_map(|(name, node)| read(reader, name, node))
        .collect()
}

fn words<W: Word>(reader: &mut Reader, list: &Node, field: &str) -> Vec<W> {
    each(reader, list, field, |reader, item| reader.word(item, field))
}

/// The value of a mapping that may have one key. With no value it could mean "none" or "any".
fn only_key<'n>(reader: &mut Reader, node: &'n Node, field: &str, key: &str) -> Option<&'n Node> {
    reader.map(node, field)?;
    reader.only(node, &[key]);
    node.get(key)
}

fn modules(reader: &mut Reader, list: &Node) -> Vec<Text> {
    let modules = reader.texts(list, "allow");
    for module in &modules {
        checked(reader, module, check_allowlist_entry(module));
    }
    modules
}

/// Records the error of a check on `text`.
fn checked<T>(reader: &mut Reader, text: &Text, outcome: Result<T, String>) -> Option<T> {
    outcome.map_err(|cause| reader.error(text.span, cause)).ok()
}

fn trusted(reader: &mut Reader, list: &Node) -> Vec<Text> {
    let entries = reader.texts(list, "trusted_servers");
    for entry in &entries {
        checked(reader, entry, spelling::check_trusted(entry));
    }
    entries
}

fn read_forbidden(reader: &mut Reader, node: &Node) -> Option<Forbidden> {
    const SUBJECTS: [&str; 3] = ["shell", "package", "host"];
    const FORM: &str = "an entry of `forbid` has exactly one of `shell`, `package` and `host`, as in \
                        `{shell: \"git push *\", reason: People push}`";
    if node.as_map().is_some() {
        reader.only(node, &[&SUBJECTS[..], &["reason"]].concat());
    }
    let given = SUBJECTS
        .iter()
        .filter_map(|&key| Some((key, node.get(key)?)));
    let [(key, value)] = Vec::from_iter(given)[..] else {
        reader.error(node.anchor(), FORM);
        return None;
    };
    let written = reader.text(value, key)?;
    let subject = match key {
        "shell" => Subject::one_command(&written),
        "package" => Subject::package(&written),
        _ => Subject::host(&written),
    };
    Some(Forbidden {
        key,
        subject: checked(reader, &written, subject)?,
        written,
        reason: node.get("reason").and_then(|it| reader.text(it, "reason")),
    })
}

fn read_limits(reader: &mut Reader, node: &Node, limits: &mut AllLimits) {
    reader.map(node, "limits");
    reader.only(node, &limits.by_name().map(|(name, ..)| name));
    for (name, limit, most) in limits.by_name() {
        let Some(value) = node.get(name) else {
            continue;
        };
        let number = match &value.value {
            Value::Int(digits) => digits.parse().ok(),
            _ => None,
        };
        match number {
            Some(number) if number > most => {
                reader.error(value.span, format!("`{name}` may be at most {most}"))
            }
            Some(number @ 1..) => *limit = number,
            _ => reader.error(
                value.anchor(),
                format!(
                    "`{name}` must be a whole number above 0, not {}",
                    value.brief()
                ),
            ),
        }
    }
}

fn pattern(reader: &mut Reader, text: Text, is_for_paths: bool) -> Option<Pattern> {
    const LONGEST: usize = 256;
    let (span, shown) = (text.span, quote(&text));
    if text.is_empty() || text.len() > LONGEST || text.matches('{').count() > 8 {
        reader.error(
            span,
            format!("a pattern has 1 to {LONGEST} bytes and at most 8 groups"),
        );
        return None;
    }
    checked(reader, &text, spelling::named_in(&text))?;
    Pattern::new(text, is_for_paths)
        .map_err(|error| {
            reader.error(
                span,
                format!("{shown} is not a valid glob: {}", error.kind()),
            )
        })
        .ok()
}

fn name_glob(reader: &mut Reader, parent: &Node, field: &str) -> Option<Pattern> {
    let text = reader.text(parent.get(field)?, field)?;
    pattern(reader, text, false)
}

/// Paths are relative to the root, however people begin and end them.
fn path_pattern(reader: &mut Reader, node: &Node, field: &str) -> Option<Pattern> {
    let text = reader.text(node, field)?;
    pattern(
        reader,
        Text {
            value: text.trim_start_matches("./").trim_matches('/').into(),
            span: text.span,
        },
        true,
    )
}

fn name_pattern(reader: &mut Reader, node: &Node) -> Option<regex::Regex> {
    let text = reader.text(node, "tool_name_pattern")?;
    let compiled =
        regex::Regex::new(&text).and_then(|_| regex::Regex::new(&format!("^(?:{text})$")));
    compiled
        .map_err(|error| {
            let error = error.to_string();
            let cause = error
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            reader.error(
                text.span,
                format!("`tool_name_pattern` is not a valid regular expression: {cause}"),
            );
        })
        .ok()
}

fn read_tool(reader: &mut Reader, name: Text, node: &Node) -> Option<ToolEntry> {
    reader.map(node, &format!("tools.{name}"))?;
    reader.only(
        node,
        &[
            "policy",
            "side_effects",
            "labels",
            "idempotent",
            "supports_dry_run",
        ],
    );
    let is_local = node.get("side_effects").is_some();
    checked(reader, &name, spelling::check_tool(&name, is_local))?;
    Some(ToolEntry {
        place: reader.source.at(name.span),
        layer: 0,
        permission: node
            .get("policy")
            .and_then(|word| reader.word(word, "policy")),
        side_effects: node
            .get("side_effects")
            .and_then(|word| reader.word(word, "side_effects")),
        idempotent: node
            .get("idempotent")
            .and_then(|flag| reader.flag(flag, "idempotent")),
        supports_dry_run: node
            .get("supports_dry_run")
            .and_then(|flag| reader.flag(flag, "supports_dry_run")),
        labels: node.get("labels").map(|list| words(reader, list, "labels")),
        pattern: pattern(reader, name, false)?,
    })
}

fn read_rule(reader: &mut Reader, id: &Text) -> Option<Rule> {
    Rule::from_word(id).or_else(|| {
        reader.error(
            id.span,
            format!(
                "there is no rule {}{}",
                quote(id),
                suggestion(id, Rule::words())
            ),
        );
        None
    })
}

fn read_consent(reader: &mut Reader, node: &Node, policy: &Policy) -> Terms {
    let mut terms = Terms::default();
    reader.map(node, "consent");
    reader.only(node, &["channels", "people", "second_person"]);
    if let Some(list) = node.get("channels") {
        terms.channels = words(reader, list, "channels");
    }
    if let Some(list) = node.get("people") {
        let people = reader.texts(list, "people");
        for entry in &people {
            if let Some(fault) = Party::fault_of(entry) {
                reader.error(entry.span, fault);
            }
        }
        terms.people.push(people);
    }
    let ids = node.get("second_person");
    for id in ids.map_or_else(Vec::new, |ids| reader.texts(ids, "second_person")) {
        let Some(rule) = read_rule(reader, &id) else {
            continue;
        };
        if !rule.may_need_consent() && policy.level_of(rule) != Some(Severity::Review) {
            let advice = format!("remove it, or set `rules: {{{rule}: review}}`");
            reader.error(id.span, format!("`{rule}` never needs consent; {advice}"));
        }
        terms.second_person.push(rule);
    }
    terms
}

fn read_level(reader: &mut Reader, id: Text, node: &Node) -> Option<(Rule, Option<Severity>)> {
    let rule = read_rule(reader, &id)?;
    // YAML 1.1 reads an unquoted `off` as false.
    if node.as_bool() == Some(false) {
        return Some((rule, None));
    }
    Some((
        rule,
        Severity::from_word(reader.one_of(
            node,
            &id,
            &["off", "note", "warning", "review", "error"],
        )?),
    ))
}

fn require_reason(reader: &mut Reader, node: &Node, owner: &str) {
    let reason = reader
        .required(node, "reason", owner)
        .and_then(|reason| reader.text(reason, "reason"));
    if let Some(blank) = reason.filter(|reason| reason.trim().is_empty()) {
        reader.error(blank.span, "`reason` may not be empty");
    }
}

fn read_ignore(reader: &mut Reader, node: &Node) -> Option<Ignore> {
    const OWNER: &str = "an entry of `ignore`";
    reader.map(node, "ignore[]")?;
    reader.only(
        node,
        &["rule", "path", "server", "tool", "reason", "expires"],
    );
    require_reason(reader, node, OWNER);
    let expires = node.get("expires").and_then(|date| {
        let text = if let Value::Date(text) | Value::Str(text) = &date.value {
            text.as_str()
        } else {
            ""
        };
        text.parse()
            .ok()
            .or_else(|| reader.mismatch(date, "expires", "a date such as `2027-06-30`"))
    });
    let id = reader
        .required(node, "rule", OWNER)
        .and_then(|id| reader.text(id, "rule"))?;
    Some(Ignore {
        span: id.span,
        path: node
            .get("path")
            .and_then(|path| path_pattern(reader, path, "path")),
        server: name_glob(reader, node, "server"),
        tool: name_glob(reader, node, "tool"),
        expires,
        rule: read_rule(reader, &id)?,
    })
}

fn read_volatile(reader: &mut Reader, node: &Node) -> Option<Volatile> {
    const OWNER: &str = "an entry of `volatile`";
    reader.map(node, "volatile[]")?;
    reader.only(node, &["tool", "server", "field", "reason"]);
    require_reason(reader, node, OWNER);
    if node.get("tool").is_some() == node.get("server").is_some() {
        reader.error(
            node.anchor(),
            format!("{OWNER} needs either `tool` or `server`"),
        );
    }
    let path = reader
        .required(node, "field", OWNER)
        .and_then(|path| reader.text(path, "field"))?;
    let field = match path.strip_prefix('/') {
        Some(pointer) => pointer
            .split('/')
            .map(|key| pointer_key(key).into_owned())
            .collect(),
        None => path.split('.').map(str::to_owned).collect(),
    };
    let subject = name_glob(reader, node, "tool").or_else(|| name_glob(reader, node, "server"))?;
    Some(Volatile {
        span: path.span,
        subject,
        field,
    })
}
