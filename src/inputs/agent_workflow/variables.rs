//! The values behind `${{ env.NAME }}` in a step's inputs.

use std::collections::HashMap;

use crate::syntax::Node;

/// One short input could otherwise repeat a long value without end.
const LONGEST: usize = 1 << 18;

pub struct Variables<'a> {
    /// The innermost first. GitHub ignores the letter case of a name in an expression.
    scopes: [HashMap<String, &'a Node>; 3],
}

impl<'a> Variables<'a> {
    pub fn of(scopes: [&'a Node; 3]) -> Self {
        let scopes = scopes.map(|scope| {
            let entries = scope.get("env").map(Node::entries).unwrap_or_default();
            let named = entries.iter();
            named
                .map(|entry| (entry.name().to_lowercase(), &entry.value))
                .collect()
        });
        Self { scopes }
    }

    /// `None` if the result is too long. A value may in turn name a variable from further out.
    pub fn expand(&self, text: &str) -> Option<String> {
        let mut scopes = self.scopes.iter();
        scopes.try_fold(text.to_owned(), |text, scope| expand_in(&text, scope))
    }
}

fn expand_in(text: &str, scope: &HashMap<String, &Node>) -> Option<String> {
    let mut parts = text.split("${{");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known = part.split_once("}}").and_then(|(expression, rest)| {
            let expression = expression.trim().to_lowercase();
            Some((*scope.get(expression.strip_prefix("env.")?)?, rest))
        });
        match known {
            Some((value, rest)) => expanded.extend([&*super::as_given(value), rest]),
            None => expanded.extend(["${{", part]),
        }
        if expanded.len() > LONGEST {
            return None;
        }
    }
    Some(expanded)
}
