//! Entries that would load and then match nothing. Each error gives the spelling that was meant.

use super::forbid::{command_in_rule, host_in};
use crate::text::words::quote;

/// `is_local` if the entry gives side effects, as it must for a flow's own tool of any name.
pub fn check_tool(name: &str, is_local: bool) -> Result<(), String> {
    let bare = Some(name).filter(|it| it.ends_with(" *") && !it.contains("__") && !is_local);
    if let Some(command) = command_in_rule(name).or(bare) {
        let command = command.replace(":*", " *");
        return Err(format!(
            "`tools` is for the tools of servers and flows, so {} matches nothing; to forbid a \
             command, write `forbid: [{{shell: {command:?}}}]`",
            quote(name)
        ));
    }
    // The wildcard may stand for `SERVER__`, and a server's tool may have any name.
    let start = name.split(['/', ':', '(']).next().unwrap_or_default();
    if start.contains('*') && !start.starts_with("mcp__") {
        return Ok(());
    }
    let is_clients_rule = |(tool, _): (&str, &str)| !tool.contains("__") && name.ends_with(')');
    if name.split_once('(').is_some_and(is_clients_rule) {
        return Err(format!(
            "{} is a client's rule, and matches nothing here; write `SERVER__TOOL`, or name a \
             command, package or host under `forbid`",
            quote(name)
        ));
    }
    match name.strip_prefix("mcp__") {
        Some(rest) if rest.contains("__") && !is_local => require_spelling(name, rest, "a tool"),
        _ => Ok(()),
    }
}

pub fn check_trusted(entry: &str) -> Result<(), String> {
    if let Some(name) = entry.strip_prefix('!') {
        return Err(format!(
            "{} matches nothing, as `!` makes no exception; write `forbid: [{{package: {name:?}}}]`, \
             or the same with `host`",
            quote(entry)
        ));
    }
    require_no_choices(entry)?;
    let last_word = named_in(entry)?
        .split_whitespace()
        .last()
        .unwrap_or_default();
    // A version range, a variable's default and Python's `NAME @ URL` may have spaces.
    if !entry.contains(['<', '>', '|', '$']) && !entry.contains(" @ ") {
        require_spelling(entry, last_word, "a host or a package")?;
    }
    require_spelling(entry, &with_whole_scope(entry), "a package")?;
    let host = host_in(entry);
    let Some((_, ending)) = host.rsplit_once('.').filter(|_| !entry.starts_with('@')) else {
        return Ok(());
    };
    let is_host_name = ending.len() > 1 && ending.chars().all(|it| it.is_ascii_lowercase());
    let mended = match host.rsplit_once('*') {
        _ if !is_host_name => return Ok(()),
        Some((_, fixed)) => format!("*.{}", fixed.trim_start_matches(['.', '-'])),
        None if host.starts_with('.') => format!("*{host}"),
        None => return Ok(()),
    };
    require_spelling(entry, &entry.replacen(host, &mended, 1), "a host")
}

/// An entry of any list of the policy, without the spaces around it.
pub(super) fn named_in(entry: &str) -> Result<&str, String> {
    match entry.trim() {
        "" => Err("an empty entry matches nothing; remove it".to_owned()),
        negated if negated.starts_with('!') => Err(format!(
            "{} matches nothing, as `!` makes no exception; name only what the list is to hold",
            quote(negated)
        )),
        entry => Ok(entry),
    }
}

/// `@example` is no package, and `@example/*` is all of that scope.
pub(super) fn with_whole_scope(name: &str) -> String {
    let is_scope = name.starts_with('@') && !name.trim_end_matches('/').contains(['/', '*']);
    if is_scope {
        format!("{}/*", name.trim_end_matches('/'))
    } else {
        name.to_owned()
    }
}

/// As `a,b` and `{a,b}` are. A range of versions and a Python package's extras may have commas.
pub(super) fn require_no_choices(entry: &str) -> Result<(), String> {
    let has_choices = |word: &str| {
        let is_list = word == entry || word.starts_with('{') && word.ends_with('}');
        is_list && word.contains(',') && !word.contains(['<', '>', '=', '[', '"'])
    };
    if entry.split(' ').any(has_choices) {
        let entry = quote(entry);
        return Err(format!(
            "{entry} is a list, and matches nothing; give each item an entry"
        ));
    }
    Ok(())
}

pub(super) fn require_spelling(written: &str, right: &str, what: &str) -> Result<(), String> {
    if written == right {
        return Ok(());
    }
    let (written, right) = (quote(written), quote(right));
    Err(format!("{written} can never match {what}; write {right}"))
}
