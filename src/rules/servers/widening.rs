//! What a client config newly lets run without asking.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use smol_str::SmolStr;

use super::wildcard::Matcher;
use crate::inputs::client::approvals::{Approval, Approvals, Tools, has_wildcard};
use crate::inputs::client::{Client, ClientConfig};
use crate::text::source::{Span, Text};
use crate::text::words::quote_all;

/// A clause of a sentence about `server`, or with none about the client.
pub struct Widening {
    pub server: Option<SmolStr>,
    /// `None` if it comes from something that was removed.
    pub span: Option<Span>,
    pub clause: String,
}

/// `None` if the file does not say.
fn verdict(
    matcher: &mut Matcher,
    client: Client,
    approvals: &Approvals,
    tools: &Tools,
) -> Option<bool> {
    let mut verdict = None;
    for list in &approvals.lists {
        if matcher.is_spent() {
            break;
        }
        verdict = verdict.max(
            matcher
                .deciding(client, list, tools)
                .map(|approval| approval.approves),
        );
    }
    verdict
}

fn meaning(approvals: &Approvals) -> Vec<Vec<(&Tools, bool)>> {
    let lists = approvals.lists.iter();
    lists
        .map(|list| {
            list.iter()
                .map(|approval| (&approval.tools, approval.approves))
                .collect()
        })
        .collect()
}

pub fn between(
    old: Option<&ClientConfig>,
    new: Option<&ClientConfig>,
    matcher: &mut Matcher,
) -> Vec<Widening> {
    let Some(client) = new.or(old).map(|config| config.client) else {
        return Vec::new();
    };
    let none = Approvals::default();
    let [before, after] = [old, new].map(|config| config.map_or(&none, |config| &config.approvals));
    let mut widenings = starts(before, after);
    if meaning(before) == meaning(after) {
        return widenings;
    }
    // Claude Code's other files may approve what this one held back, and OpenCode approves by default.
    let falls_open = client == Client::Claude || (client == Client::OpenCode && new.is_some());
    let kept: HashSet<&Tools> = after
        .lists
        .iter()
        .flatten()
        .map(|approval| &approval.tools)
        .collect();
    let has_broad_approval = after
        .lists
        .iter()
        .flatten()
        .any(|approval| approval.approves && has_wildcard(&approval.tools.pattern));
    let granted = after
        .lists
        .iter()
        .flatten()
        .filter(|approval| approval.approves)
        .map(|approval| (approval, true));
    let excepted = before
        .lists
        .iter()
        .flatten()
        .filter(|approval| !approval.approves)
        .map(|approval| (approval, false));
    let mut seen = HashSet::new();
    let mut found: BTreeMap<_, (Option<Span>, BTreeSet<&str>)> = BTreeMap::new();
    for (Approval { tools, span, .. }, is_in_head) in granted.chain(excepted) {
        let [was, is] = [before, after].map(|approvals| verdict(matcher, client, approvals, tools));
        let is_approved =
            (is == Some(true) && was != Some(true)) || (is_in_head && matcher.is_spent());
        let may_overlap =
            has_broad_approval && has_wildcard(&tools.pattern) && !kept.contains(tools);
        let is_released = !is_in_head
            && ((was == Some(false) && is.is_none() && (falls_open || may_overlap))
                || matcher.is_spent());
        if (is_approved || is_released) && seen.insert(tools) {
            let (first, patterns) = found
                .entry((tools.server.clone(), is_approved))
                .or_default();
            *first = first.or(is_in_head.then_some(*span));
            patterns.insert(&tools.pattern);
        }
    }
    widenings.extend(
        found
            .into_iter()
            .map(|((server, is_approved), (span, patterns))| {
                let tools = match (&server, patterns.contains("*")) {
                    (Some(_), true) => "all its tools".to_owned(),
                    (None, true) => "every tool of every server".to_owned(),
                    (_, false) => quote_all(patterns, "and"),
                };
                let clause = if is_approved {
                    format!("may now run {tools} unasked")
                } else {
                    format!("no longer holds back {tools}")
                };
                Widening {
                    server,
                    span,
                    clause,
                }
            }),
    );
    widenings
}

fn starts(before: &Approvals, after: &Approvals) -> Vec<Widening> {
    let names = |list: &[Text]| -> HashSet<SmolStr> {
        list.iter().map(|name| name.value.clone()).collect()
    };
    let (mut started, mut stopped) = (names(&before.started), names(&after.stopped));
    let mut widenings = Vec::new();
    let all_started = started.contains("*");
    for name in after
        .started
        .iter()
        .filter(|name| !all_started && started.insert(name.value.clone()))
    {
        let (server, clause) = match &**name {
            "*" => (None, "now starts every server of the project unasked"),
            _ => (Some(name.value.clone()), "now starts unasked"),
        };
        widenings.push(Widening {
            server,
            span: Some(name.span),
            clause: clause.to_owned(),
        });
    }
    for name in before
        .stopped
        .iter()
        .filter(|name| stopped.insert(name.value.clone()))
    {
        widenings.push(Widening {
            server: Some(name.value.clone()),
            span: None,
            clause: "is no longer disabled".to_owned(),
        });
    }
    widenings
}
