//! `unknown-tool`, as a warning: a name that passes as a local tool's, and is nearly a pinned one.

use crate::analysis::flows::{Analysis, Call, describe_step};
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::catalog::{Catalog, Tool};
use crate::inputs::safety;
use crate::policy::Policy;
use crate::text::words::{nearest, quote};

/// Names are compared in pairs, so comparing stops at this many.
const MOST_COMPARED: usize = 100;

struct Meant<'a> {
    catalog: &'a Catalog,
    /// `None` if the server has no tool of a like name.
    tool: Option<&'a str>,
}

pub fn check(analysis: &Analysis, call: Call) -> Option<Finding> {
    let is_known = call.tool.is_some_and(|tool| {
        !tool.pins.is_empty() || tool.missing_from.is_some() || tool.side_effects.is_some()
    });
    if is_known {
        return None;
    }
    let catalogs = &analysis.toolbox.servers.all;
    let catalogs = &catalogs[..catalogs.len().min(MOST_COMPARED)];
    let name = call.name.strip_prefix("mcp__").unwrap_or(call.name);
    let Meant { catalog, tool } = respelt(name, catalogs)
        .or_else(|| near_server(name, catalogs))
        .or_else(|| same_tool(name, catalogs, analysis.policy))?;
    let meant = match tool {
        Some(tool) => quote(&format!("{}__{tool}", catalog.server)),
        None => format!("a tool of the server {}", quote(&catalog.server)),
    };
    let message = format!(
        "{} is no pinned tool, so it passes as a local one that no ceiling limits; \
         did you mean {meant}?",
        quote(call.name)
    );
    let finding = Finding::new(Rule::UnknownTool, call.place(), message)
        .severity(Severity::Warning)
        .label(format!("{} calls it", describe_step(call.flow, call.step)))
        .related(catalog.tools_place(), "the tools that are pinned")
        .help("correct the name, or give the local tool its `side_effects` in the policy's `tools`")
        .identity("")
        .tool(call.name);
    Some(finding)
}

/// A pinned server and its tool, joined by something other than `__`.
fn respelt<'a>(name: &'a str, catalogs: &[&'a Catalog]) -> Option<Meant<'a>> {
    catalogs.iter().find_map(|&catalog| {
        let rest = name.strip_prefix(&*catalog.server)?;
        let tool = rest.trim_start_matches(['_', '-', '.', '/', ':']);
        (tool.len() < rest.len() && catalog.tool(tool).is_some()).then_some(Meant {
            catalog,
            tool: Some(tool),
        })
    })
}

fn near_server<'a>(name: &'a str, catalogs: &[&'a Catalog]) -> Option<Meant<'a>> {
    let (prefix, tool) = name.split_once("__")?;
    let server = nearest(prefix, catalogs.iter().map(|catalog| &*catalog.server))?;
    let catalog = *catalogs.iter().find(|catalog| &*catalog.server == server)?;
    if catalog.tool(tool).is_some() {
        return Some(Meant {
            catalog,
            tool: Some(tool),
        });
    }
    let tools = catalog.tools.iter().take(MOST_COMPARED);
    let tool = nearest(tool, tools.map(|tool| &*tool.name));
    Some(Meant { catalog, tool })
}

/// A pinned tool under a prefix that is no server's. Local tools share names such as `search` with
/// pinned ones, so either the prefix or the tool must be telling.
fn same_tool<'a>(name: &'a str, catalogs: &[&'a Catalog], policy: &Policy) -> Option<Meant<'a>> {
    let (prefix, tool) = name.split_once("__")?;
    let catalog = catalogs.iter().find(|catalog| {
        let pinned = catalog.tool(tool);
        pinned.is_some_and(|pinned| is_telling(pinned) || are_akin(prefix, &catalog.server))
    })?;
    let listed = policy.servers.iter().map(|server| &server.name);
    let mut known = listed.chain(policy.skipped.iter().map(|skip| &skip.name));
    (!known.any(|server| server.value == prefix)).then_some(Meant {
        catalog,
        tool: Some(tool),
    })
}

/// It has a name of several words, and could exceed a ceiling.
fn is_telling(tool: &Tool) -> bool {
    tool.name.contains(['_', '-']) && !safety::from_annotations(tool).side_effects.is_read_only()
}

/// As `db` is to `database` and to `prod-db`.
fn are_akin(one: &str, other: &str) -> bool {
    let (one, other) = (one.to_lowercase(), other.to_lowercase());
    abbreviates(&one, &other) || abbreviates(&other, &one)
}

/// Whether `short` starts a word of `long`, perhaps with letters left out.
fn abbreviates(short: &str, long: &str) -> bool {
    long.split(['_', '-', '.']).any(|word| {
        let mut letters = word.chars();
        word.chars().next() == short.chars().next()
            && short
                .chars()
                .all(|wanted| letters.any(|letter| letter == wanted))
    })
}
