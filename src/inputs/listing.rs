//! A saved `tools/list` result, read as the catalog that locking it would give.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use rustix::fs::OFlags;

use super::catalog::{self, Catalog, Tool};
use super::shown::{self, Item, Section};
use crate::finding::{Finding, Findings, Rule};
use crate::revision::Contents;
use crate::revision::folder::read_file;
use crate::syntax::reader::Reader;
use crate::syntax::{self, Budget, Language, Limits, Node};
use crate::text::source::{Side, Source, Span, Text};
use crate::text::words::quote;

/// Reads the listing in the file that a user named. `findings` gets what is wrong with single tools.
pub fn load(path: &Path, server: &str, limits: Limits, findings: &mut Findings) -> Result<Catalog> {
    let (source, root) = parse_file(path, Side::Head, limits, findings)?;
    read(&source, &root, server, findings)
}

/// A JSON file as editors and shells save it. The error names the place and the cause.
pub fn parse_file(
    path: &Path,
    side: Side,
    limits: Limits,
    findings: &mut Findings,
) -> Result<(Arc<Source>, Node)> {
    let source = read_text(path, side, limits.max_bytes)?;
    let mut faults = Findings::default();
    let root = syntax::parse(
        &source,
        Language::Jsonc,
        &mut Budget::new(limits),
        &mut faults,
    );
    let faults = faults.into_vec();
    let Some(root) = root else {
        return Err(faults
            .last()
            .map_or_else(|| anyhow!("cannot parse {}", source.path), refusal));
    };
    findings.extend(faults);
    Ok((source, root))
}

/// A UTF-8 file that the user named.
pub fn read_text(path: &Path, side: Side, max_bytes: usize) -> Result<Arc<Source>> {
    let name = path.to_string_lossy();
    let contents = read_named(path, max_bytes);
    let Contents::Bytes(bytes) = contents.with_context(|| format!("cannot read {name}"))? else {
        bail!("cannot read {name}: the file is over the limit `max_bytes`, which is {max_bytes}");
    };
    syntax::decode(&name, bytes, side).map_err(|fault| refusal(&fault))
}

/// A regular file, or a pipe that the shell made, as for `<(git show main:FILE)`.
fn read_named(path: &Path, max_bytes: usize) -> Result<Contents> {
    if !["/dev/stdin", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|start| path.starts_with(start))
    {
        return read_file(path, max_bytes, OFlags::empty());
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(max_bytes as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(if bytes.len() > max_bytes {
        Contents::TooLarge(bytes.len() as u64)
    } else {
        Contents::Bytes(bytes)
    })
}

/// A finding as the reason that a command cannot go on.
fn refusal(fault: &Finding) -> anyhow::Error {
    let help = fault
        .help
        .as_ref()
        .map_or_else(String::new, |help| format!(" ({help})"));
    anyhow!("{}: {}{help}", fault.place, fault.message)
}

/// Whether `root` has the shape of a listing, and not that of a pin file.
pub fn is_listing(root: &Node) -> bool {
    match root.get("tools") {
        Some(tools) => tools.as_list().is_some(),
        None => {
            root.as_list().is_some()
                || ["jsonrpc", "result", "error"]
                    .iter()
                    .any(|key| root.get(key).is_some())
        }
    }
}

/// `root` is a result, its JSON-RPC envelope or a bare list of tools. An error means that the file
/// is no complete listing. A tool that is repeated or malformed is a finding.
pub fn read(
    source: &Arc<Source>,
    root: &Node,
    server: &str,
    findings: &mut Findings,
) -> Result<Catalog> {
    let refuse = |span, message: String| anyhow!("{}: {message}", source.at(span));
    if let Some(error) = root.given("error").filter(|_| root.get("tools").is_none()) {
        let cause = error.get("message").unwrap_or(error).brief();
        return Err(refuse(
            error.anchor(),
            format!("this is an error reply, not a list of tools: {cause}"),
        ));
    }
    let result = root
        .get("result")
        .filter(|_| root.get("tools").is_none())
        .unwrap_or(root);
    if let Some(cursor) = result.given("nextCursor") {
        let message = "`nextCursor` says that this is one page of a longer list; \
            join the `tools` of all pages and remove it";
        return Err(refuse(cursor.span, message.to_owned()));
    }
    let tools = result.get("tools").unwrap_or(result);
    let Some(definitions) = tools.as_list() else {
        let found = if result.get("tools").is_some() {
            format!("here it is {}", tools.kind())
        } else {
            "this has none".into()
        };
        return Err(refuse(
            tools.anchor(),
            format!("a tools/list result has a list under `tools`; {found}"),
        ));
    };
    let reader = &mut Reader::new(source, Rule::PinInvalid, findings);
    let mut items = shown::read_items(reader, result, Section::Instructions);
    let prompts = result
        .given("prompts")
        .and_then(|node| reader.list(node, "prompts"))
        .unwrap_or_default();
    let prompts = by_name(reader, prompts, "prompt", server).into_iter();
    items.extend(prompts.map(|(name, value)| Item {
        section: Section::Prompts,
        name,
        value,
    }));
    let tools = by_name(reader, definitions, "tool", server);
    let tools = tools
        .into_iter()
        .map(|(name, definition)| Tool::read(reader, name, definition))
        .collect();
    Ok(Catalog {
        path: source.path.clone(),
        source: Arc::clone(source),
        root: result.clone(),
        server: Text {
            value: server.into(),
            span: Span::default(),
        },
        tools,
        has_definitions: true,
        items: catalog::in_order(items),
        variants: Vec::new(),
    })
}

/// In order of name. Of two with one name the last is kept, as a client that fills a map would.
fn by_name(
    reader: &mut Reader,
    definitions: &[Node],
    noun: &str,
    server: &str,
) -> Vec<(Text, Node)> {
    let mut named: HashMap<_, (Text, Node)> = HashMap::with_capacity(definitions.len());
    for definition in definitions {
        if definition.as_map().is_none() {
            reader.error(
                definition.span,
                format!("a {noun} must be an object, not {}", definition.kind()),
            );
            continue;
        }
        let name = reader.required(definition, "name", &format!("a {noun}"));
        let Some(name) = name.and_then(|name| reader.text(name, "name")) else {
            continue;
        };
        if let Some((earlier, _)) =
            named.insert(name.value.clone(), (name.clone(), definition.clone()))
        {
            let message = format!(
                "two {noun}s are named {}, so which one is used depends on the client",
                quote(&name)
            );
            let finding = Finding::new(Rule::ToolName, reader.source.at(name.span), message)
                .related(reader.source.at(earlier.span), "the other one")
                .server(server)
                // The one that was not kept went unchecked.
                .until_edited();
            reader.findings.push(if noun == "tool" {
                finding.tool(&name)
            } else {
                finding
            });
        }
    }
    let mut named: Vec<_> = named.into_values().collect();
    named.sort_by(|(a, _), (b, _)| a.value.cmp(&b.value));
    named
}
