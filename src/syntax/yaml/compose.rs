//! Events to a tree: anchors, merge keys and tags, charged to the budget on the way.

use std::cell::Cell;
use std::collections::HashMap;

use libyaml_safer::{Encoding, EventData, MappingStyle, Parser, ScalarStyle};

use super::merge::Merges;
use super::{Input, dialect, scalar};
use crate::finding::Rule;
use crate::syntax::{Budget, Entry, Language, Node, Problem, Value};
use crate::text::source::Span;
use crate::text::words::quote;

const STANDARD_TAG: &str = "tag:yaml.org,2002:";

/// Merged keys can be overridden, so with merges only the finished tree has an exact size.
const MERGE_SLACK: usize = 3;

/// `reached` follows the parse, to place a failure inside the library.
pub fn compose(
    input: Input,
    language: Language,
    budget: &mut Budget,
    note: &mut dyn FnMut(Problem),
    reached: &Cell<usize>,
) -> Result<Node, Problem> {
    let mut parser = Parser::new();
    parser.set_input(input.bytes());
    parser.set_encoding(Encoding::Utf8);
    let mut tree = Composer::new(budget, note);
    tree.may_reuse_anchors = language != Language::Yaml;
    loop {
        let event = parser
            .parse()
            .map_err(|error| dialect::explain(&error, input))?;
        let span = Span::new(input.offset(event.start_mark), input.offset(event.end_mark));
        reached.set(span.end as usize);
        match event.data {
            EventData::StreamEnd => return tree.finish(),
            EventData::DocumentStart { .. } if tree.root.is_some() => {
                return Err(invalid(span, "a second YAML document starts here")
                    .help("keep one document a file"));
            }
            EventData::StreamStart { .. }
            | EventData::DocumentStart { .. }
            | EventData::DocumentEnd { .. } => {}
            EventData::Alias { anchor } => tree.alias(&anchor, span)?,
            EventData::Scalar {
                anchor,
                tag,
                mut value,
                style,
                ..
            } => {
                let mut span = span;
                if matches!(style, ScalarStyle::Literal | ScalarStyle::Folded) {
                    let holds_padding =
                        event.end_mark.index as usize + input.skipped > input.file.len();
                    if holds_padding && value.ends_with('\n') {
                        value.pop();
                    }
                    let written = input.file.get(span.range()).unwrap_or_default();
                    span.end = span.start + written.trim_end().len() as u32;
                }
                tree.scalar(
                    &value,
                    style == ScalarStyle::Plain,
                    tag.as_deref(),
                    anchor,
                    span,
                )?;
            }
            EventData::SequenceStart { anchor, tag, .. } => {
                tree.open(false, tag.as_deref(), anchor, span)?
            }
            // After `[?` with no key the library drops the next token, be it a comma or a bracket.
            EventData::MappingStart {
                style: MappingStyle::Flow,
                ..
            } if input.file.get(span.range()) == Some("?") => {
                return Err(Problem::new(
                    Rule::AmbiguousSyntax,
                    span,
                    "parsers disagree on a `?` key inside a list",
                )
                .help("quote the value, or write the pair as `{key: value}`"));
            }
            EventData::MappingStart { anchor, tag, .. } => {
                tree.open(true, tag.as_deref(), anchor, span)?
            }
            EventData::SequenceEnd | EventData::MappingEnd => tree.close(span)?,
        }
    }
}

fn invalid(span: Span, message: impl Into<String>) -> Problem {
    Problem::new(Rule::ParseError, span, message)
}

fn unsupported_tag(tag: &str, span: Span) -> Problem {
    let name = tag.strip_prefix(STANDARD_TAG);
    let shown = quote(&name.map_or_else(|| tag.to_owned(), |name| format!("!!{name}")));
    let pyyaml_knows = [
        "str",
        "int",
        "float",
        "bool",
        "null",
        "binary",
        "timestamp",
        "set",
        "omap",
        "pairs",
        "merge",
        "value",
    ];
    if tag == "!" || name.is_some_and(|name| pyyaml_knows.contains(&name)) {
        Problem::new(
            Rule::AmbiguousSyntax,
            span,
            format!("parsers read the tag {shown} differently here"),
        )
    } else {
        invalid(
            span,
            format!("PyYAML's safe loader refuses the tag {shown} here"),
        )
    }
    .help("remove the tag and write a plain value")
}

enum Key {
    Plain(Node),
    Merge,
}

struct Collection {
    is_mapping: bool,
    span: Span,
    anchor: Option<String>,
    /// Where its children start in `Composer::entries` or `Composer::items`.
    mark: usize,
    key: Option<Key>,
    merged: Option<Node>,
}

pub struct Composer<'a> {
    budget: &'a mut Budget,
    note: &'a mut dyn FnMut(Problem),
    open: Vec<Collection>,
    entries: Vec<Entry>,
    items: Vec<Node>,
    /// `None` while the anchored collection is still open.
    anchors: HashMap<String, Option<Node>>,
    may_reuse_anchors: bool,
    merges: Merges,
    root: Option<Node>,
}

impl<'a> Composer<'a> {
    pub fn new(budget: &'a mut Budget, note: &'a mut dyn FnMut(Problem)) -> Self {
        let (open, entries, items) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            budget,
            note,
            open,
            entries,
            items,
            anchors: HashMap::new(),
            may_reuse_anchors: false,
            merges: Merges::default(),
            root: None,
        }
    }

    pub fn finish(self) -> Result<Node, Problem> {
        let root = self.root.unwrap_or(Node::detached(Value::Null));
        if self.budget.slack > 1 {
            self.budget.restart();
            self.budget.tree(&root, 1, root.anchor())?;
        }
        Ok(root)
    }

    fn expects_key(&self) -> bool {
        self.open
            .last()
            .is_some_and(|parent| parent.is_mapping && parent.key.is_none())
    }

    fn declare(&mut self, anchor: String, node: Option<Node>, span: Span) -> Result<(), Problem> {
        if self.anchors.contains_key(&anchor) && !self.may_reuse_anchors {
            return Err(invalid(
                span,
                format!("the anchor {} is defined twice", quote(&anchor)),
            )
            .help("rename one"));
        }
        self.anchors.insert(anchor, node);
        Ok(())
    }

    fn attach(&mut self, node: Node) {
        let Some(parent) = self.open.last_mut() else {
            self.root = Some(node);
            return;
        };
        parent.span = parent.span.to(node.span);
        match parent.key.take() {
            _ if !parent.is_mapping => self.items.push(node),
            None => parent.key = Some(Key::Plain(node)),
            Some(Key::Plain(key)) => self.entries.push(Entry { key, value: node }),
            Some(Key::Merge) => parent.merged = Some(node),
        }
    }

    fn charge(&mut self, node: &Node) -> Result<(), Problem> {
        if !self.expects_key() {
            return self.budget.tree(node, self.open.len() + 1, node.span);
        }
        match &node.value {
            Value::List(_) | Value::Map(_) => Err(collection_as_key(node.span)),
            _ => self.budget.scalar(node, node.span),
        }
    }

    fn alias(&mut self, anchor: &str, span: Span) -> Result<(), Problem> {
        let node = match self.anchors.get(anchor) {
            Some(Some(node)) => Node {
                value: node.value.clone(),
                span,
            },
            Some(None) => {
                let message = format!(
                    "the anchor {} holds itself, so it nests past `max_depth`",
                    quote(anchor)
                );
                return Err(Problem::new(Rule::ParseLimit, span, message));
            }
            None => {
                return Err(invalid(
                    span,
                    format!("no anchor {} comes before this alias", quote(anchor)),
                ));
            }
        };
        self.charge(&node)?;
        if self.expects_key() {
            self.merges.aliased_keys.insert(span);
        }
        self.attach(node);
        Ok(())
    }

    pub fn scalar(
        &mut self,
        text: &str,
        plain: bool,
        tag: Option<&str>,
        anchor: Option<String>,
        span: Span,
    ) -> Result<(), Problem> {
        let tag = tag.filter(|&tag| !(plain && tag == "!"));
        let value = match tag {
            Some(tag) => tagged(text, tag, span)?,
            None if plain && matches!(text, "<<" | "=") => {
                if !self.expects_key() {
                    return Err(invalid(
                        span,
                        format!("PyYAML refuses an unquoted `{text}` as a value"),
                    )
                    .help("quote it"));
                }
                if anchor.is_some() {
                    let message = format!("parsers disagree on an anchored `{text}`");
                    return Err(Problem::new(Rule::AmbiguousSyntax, span, message)
                        .help("remove the anchor"));
                }
                if let (Some(parent), "<<") = (self.open.last_mut(), text) {
                    if parent.merged.is_some() {
                        return Err(Problem::new(
                            Rule::AmbiguousSyntax,
                            span,
                            "the merge key `<<` is given twice",
                        )
                        .help("merge a list instead: `<<: [*first, *second]`"));
                    }
                    parent.key = Some(Key::Merge);
                    self.budget.slack = MERGE_SLACK;
                    return Ok(());
                }
                Value::Str(text.into())
            }
            None if plain => scalar::resolve(text, span)?,
            None => Value::Str(text.into()),
        };
        let node = Node { value, span };
        self.charge(&node)?;
        if let Some(anchor) = anchor {
            self.declare(anchor, Some(node.clone()), span)?;
        }
        self.attach(node);
        Ok(())
    }

    pub fn open(
        &mut self,
        is_mapping: bool,
        tag: Option<&str>,
        anchor: Option<String>,
        span: Span,
    ) -> Result<(), Problem> {
        let own_tag = Some(if is_mapping { "map" } else { "seq" });
        if let Some(tag) =
            tag.filter(|&tag| tag != "!" && tag.strip_prefix(STANDARD_TAG) != own_tag)
        {
            return Err(unsupported_tag(tag, span));
        }
        if self.expects_key() {
            return Err(collection_as_key(span));
        }
        self.budget.value(self.open.len() + 1, span)?;
        if let Some(anchor) = &anchor {
            self.declare(anchor.clone(), None, span)?;
        }
        let mark = if is_mapping {
            self.entries.len()
        } else {
            self.items.len()
        };
        self.open.push(Collection {
            is_mapping,
            span,
            anchor,
            mark,
            key: None,
            merged: None,
        });
        Ok(())
    }

    pub fn close(&mut self, end: Span) -> Result<(), Problem> {
        let Some(collection) = self.open.pop() else {
            return Ok(());
        };
        let value = if collection.is_mapping {
            let mut entries = Node::mapping(self.entries.drain(collection.mark..), self.note);
            if let Some(merged) = &collection.merged {
                entries = self.merges.apply(&entries, merged)?;
            }
            Value::Map(entries)
        } else {
            Value::List(self.items.drain(collection.mark..).collect())
        };
        // A block collection's end event is empty and stands at whatever comes next.
        let span = if end.range().is_empty() {
            collection.span
        } else {
            collection.span.to(end)
        };
        let node = Node { value, span };
        if let Some(anchor) = collection.anchor {
            // If the name was used again inside the collection, that later use stands.
            self.anchors
                .entry(anchor)
                .or_default()
                .get_or_insert_with(|| node.clone());
        }
        self.attach(node);
        Ok(())
    }
}

fn collection_as_key(span: Span) -> Problem {
    invalid(span, "a key cannot be a list or a mapping")
        .help("if this is a template such as `{{ name }}`, quote it")
}

fn tagged(text: &str, tag: &str, span: Span) -> Result<Value, Problem> {
    let name = tag.strip_prefix(STANDARD_TAG).unwrap_or_default();
    if name == "str" {
        return Ok(Value::Str(text.into()));
    }
    match (name, scalar::resolve(text, span)) {
        ("null", Ok(value @ Value::Null))
        | ("bool", Ok(value @ Value::Bool(_)))
        | ("int", Ok(value @ Value::Int(_)))
        | ("float", Ok(value @ Value::Float(_)))
        | ("timestamp", Ok(value @ Value::Date(_))) => Ok(value),
        ("float", Ok(Value::Int(digits))) if digits == text => {
            Ok(scalar::float(text.parse().unwrap_or(f64::NAN)))
        }
        _ => Err(unsupported_tag(tag, span)),
    }
}
