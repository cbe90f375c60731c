//! Reads every page of a server's lists.

use std::collections::HashSet;

use serde_json::json;

use super::Session;
use crate::mcp::Lists;
use crate::mcp::fault::{Failure, Fault, Refusal};
use crate::syntax::{Node, Value};
use crate::text::words::{quote, word_enum};

/// How often the lists are read before a server that keeps changing them is given up on.
const MOST_READINGS: usize = 4;

word_enum! {
    /// As the field of a reply that holds it.
    List {
        Tools = "tools",
        Prompts = "prompts",
        Skills = "skills",
        ResourceTemplates = "resourceTemplates",
    }
}

impl List {
    fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Skills => "skills/list",
            Self::ResourceTemplates => "resources/templates/list",
        }
    }

    fn is_declared_in(self, greeting: &Node) -> bool {
        let path: &[&str] = match self {
            Self::Tools => &["tools"],
            Self::Prompts => &["prompts"],
            Self::Skills => &["extensions", "io.modelcontextprotocol/skills"],
            Self::ResourceTemplates => &["resources"],
        };
        let mut keys = ["capabilities"].iter().chain(path);
        keys.try_fold(greeting, |node, key| node.given(key))
            .is_some()
    }
}

#[derive(Clone)]
struct Page {
    items: Vec<Node>,
    next: Option<String>,
}

impl Page {
    /// A page with other text could hide a second definition, unless it also leads round again.
    fn repeats(&self, other: &Self) -> bool {
        let mut pairs = self.items.iter().zip(&other.items);
        names(&self.items) == names(&other.items)
            && (self.next == other.next || pairs.all(|(ours, theirs)| ours.same(theirs)))
    }
}

impl Session<'_> {
    /// Reads the lists again if the server says meanwhile that they changed.
    pub(super) async fn read_settled_lists(&mut self, greeting: &Node) -> Result<Lists, Fault> {
        let mut earlier: Option<Lists> = None;
        for _ in 0..MOST_READINGS {
            self.inbox.lists_changed = false;
            match self.read_lists(greeting).await {
                // A change may void the cursors.
                Err(Fault::Refused(refusal))
                    if self.inbox.lists_changed && refusal.is_lasting_error() => {}
                // Some servers announce a change with every reply.
                Ok(lists) if self.inbox.lists_changed && !is_repeat(&lists, earlier.as_ref()) => {
                    earlier = Some(lists);
                }
                read => return read,
            }
        }
        Err(Fault::fatal(format!(
            "its lists changed during each of {MOST_READINGS} readings"
        )))
    }

    async fn read_lists(&mut self, greeting: &Node) -> Result<Lists, Fault> {
        // ChainWeaver asks for tools whether or not they are declared, so they could hide here.
        let tools = match self.read_page(List::Tools, None).await {
            Err(Fault::Refused(refusal))
                if !List::Tools.is_declared_in(greeting) && refusal.is_lasting_error() =>
            {
                Vec::new()
            }
            first => self.read_on(List::Tools, first?).await?,
        };
        Ok(Lists {
            tools,
            prompts: self.read_optional(List::Prompts, greeting).await?,
            skills: self.read_optional(List::Skills, greeting).await?,
            resource_templates: self
                .read_optional(List::ResourceTemplates, greeting)
                .await?,
        })
    }

    async fn read_optional(&mut self, list: List, greeting: &Node) -> Result<Vec<Node>, Fault> {
        if !list.is_declared_in(greeting) {
            return Ok(Vec::new());
        }
        match self.read_page(list, None).await {
            Err(Fault::Refused(refusal)) if refusal.code == Some(Refusal::METHOD_NOT_FOUND) => {
                Ok(Vec::new())
            }
            // Many servers with resources have no templates, and each says so in its own way.
            // Templates that are pinned then show as removed.
            Err(fault) if list == List::ResourceTemplates && self.means_none(&fault) => {
                let cause = Failure::from(fault).cause;
                self.warn(format!("took it to have no resource templates, as {cause}"));
                Ok(Vec::new())
            }
            first => self.read_on(list, first?).await,
        }
    }

    fn means_none(&self, fault: &Fault) -> bool {
        match fault {
            Fault::Refused(refusal) => !refusal.is_temporary() && refusal.status != Some(401),
            Fault::Timeout { .. } => self.is_process(),
            _ => false,
        }
    }

    /// The items of `first` and of every page after it.
    async fn read_on(&mut self, list: List, first: Page) -> Result<Vec<Node>, Fault> {
        let (method, most) = (list.method(), self.bounds.pages);
        let Page {
            mut items,
            mut next,
        } = first.clone();
        let mut cursors = HashSet::new();
        while let Some(cursor) = next {
            if !cursors.insert(cursor.clone()) {
                let cause = format!("`{method}` loops: the cursor {} came twice", quote(&cursor));
                return Err(Fault::fatal(cause));
            }
            if cursors.len() >= most + usize::from(cursor.is_empty()) {
                let cause = format!("`{method}` has more than {most} pages");
                return Err(Fault::over_limit(cause, "--max-pages"));
            }
            let page = self.read_page(list, Some(&cursor)).await;
            if cursor.is_empty() && self.leads_nowhere(&page, &first) {
                self.warn(format!(
                    "took the empty cursor of `{method}` for the end of the list"
                ));
                break;
            }
            let page = page?;
            items.extend(page.items);
            next = page.next;
        }
        Ok(items)
    }

    /// An empty cursor is a valid one, but some servers mean the end by it. Only following it
    /// tells which: those start again, send nothing, or refuse it.
    fn leads_nowhere(&self, page: &Result<Page, Fault>, first: &Page) -> bool {
        match page {
            Ok(page) if page.items.is_empty() => page.next.as_deref() == Some(""),
            Ok(page) => page.repeats(first),
            Err(Fault::Refused(refusal)) => refusal.is_lasting_error() && !self.is_stateless(),
            Err(_) => false,
        }
    }

    async fn read_page(&mut self, list: List, cursor: Option<&str>) -> Result<Page, Fault> {
        let method = list.method();
        let params = match cursor {
            Some(cursor) => json!({"cursor": cursor}),
            None => json!({}),
        };
        let result = self.request(method, params, self.usual_effort()).await?;
        let items = match result.get(&list.to_string()) {
            Some(Node {
                value: Value::List(items),
                ..
            }) => items.to_vec(),
            other if list != List::Tools && other.is_none_or(is_empty) => {
                self.warn(format!(
                    "its reply to `{method}` has no list, which is taken for none"
                ));
                Vec::new()
            }
            _ => {
                let cause = format!("its reply to `{method}` has no list under `{list}`");
                return Err(Fault::fatal(cause));
            }
        };
        let next = result.given("nextCursor").map(read_cursor).transpose()?;
        Ok(Page { items, next })
    }
}

fn read_cursor(cursor: &Node) -> Result<String, Fault> {
    match cursor.as_str() {
        Some(cursor) => Ok(cursor.to_owned()),
        None => Err(Fault::fatal(format!(
            "its `nextCursor` is {}, not a string",
            cursor.kind()
        ))),
    }
}

/// How languages such as Go and Lua write a list with nothing in it.
fn is_empty(node: &Node) -> bool {
    node.is_null() || node.as_str() == Some("") || node.as_map().is_some_and(<[_]>::is_empty)
}

fn is_repeat(lists: &Lists, earlier: Option<&Lists>) -> bool {
    earlier.is_some_and(|earlier| {
        names(&lists.tools) == names(&earlier.tools)
            && names(&lists.prompts) == names(&earlier.prompts)
    })
}

/// Text and order may differ from one reply to the next, so lists are told apart by these.
fn names(items: &[Node]) -> Vec<Option<&str>> {
    let mut names: Vec<_> = items
        .iter()
        .map(|item| item.get("name")?.as_str())
        .collect();
    names.sort_unstable();
    names
}
