//! Entries that would load and then match nothing. Each error gives the spelling that was meant.

use super::forbid::{command_in_rule, host_in, named_in, require_spelling, with_whole_scope};
use crate::text::words::quote;

/// `is_local` if the entry gives side effects, as it must for a flow's own tool of any name.
pub fn check_tool(name: &str, is_local: bool) -> Result<(), String> {
    if let Some(command) = command_in_rule(name) {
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
