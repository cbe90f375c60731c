//! Matches names against `*` and `?`, and tools against approvals, within a fixed amount of work.

use crate::inputs::client::Client;
use crate::inputs::client::approvals::{Approval, Tools};

pub struct Matcher {
    steps_left: usize,
}

impl Default for Matcher {
    fn default() -> Self {
        Self::with_steps(30_000_000)
    }
}

impl Matcher {
    pub fn with_steps(steps_left: usize) -> Self {
        Self { steps_left }
    }

    /// Once it is, nothing matches, and the caller must not take that for an answer.
    pub fn is_spent(&self) -> bool {
        self.steps_left == 0
    }

    /// False if the work is used up.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        !self.is_spent()
    }

    pub fn matches(&mut self, pattern: &str, name: &str) -> bool {
        self.matches_by(pattern, name, |wanted, found| wanted == found)
    }

    /// Clients write `_` for each character of a name that a model's API would refuse.
    pub fn matches_name(&mut self, pattern: &str, name: &str) -> bool {
        let is_replaced = |byte: u8| !byte.is_ascii_alphanumeric() && !b"-*?".contains(&byte);
        self.matches_by(pattern, name, |wanted, found| {
            wanted == found || (wanted == b'_' && is_replaced(found))
        })
    }

    fn matches_by(&mut self, pattern: &str, name: &str, same: impl Fn(u8, u8) -> bool) -> bool {
        let (pattern, name) = (pattern.as_bytes(), name.as_bytes());
        let (mut wanted, mut found, mut retry) = (0, 0, None);
        while self.spend(1) {
            match (pattern.get(wanted), name.get(found)) {
                (Some(b'*'), _) if wanted + 1 == pattern.len() => return true,
                (Some(b'*'), _) => {
                    wanted += 1;
                    retry = Some((wanted, found));
                }
                (None, None) => return true,
                (Some(&a), Some(&b)) if (a == b'?' && b != b'*') || same(a, b) => {
                    (wanted, found) = (wanted + 1, found + 1)
                }
                _ => {
                    let Some((after_star, start)) = retry.filter(|&(_, start)| start < name.len())
                    else {
                        return false;
                    };
                    (wanted, found) = (after_star, start + 1);
                    retry = Some((wanted, found));
                }
            }
        }
        false
    }

    /// The entry of `list` that decides on all of `tools`, whose wildcards count as plain text.
    pub fn deciding<'a, T: AsRef<Approval>>(
        &mut self,
        client: Client,
        list: &'a [T],
        tools: &Tools,
    ) -> Option<&'a T> {
        let whole = match &tools.server {
            Some(server) => format!("{server}{}{}", client.separator(), tools.pattern),
            None => tools.pattern.to_string(),
        };
        self.spend(whole.len());
        for entry in list.iter().rev() {
            let Tools { server, pattern } = &entry.as_ref().tools;
            let decides = match (server, &tools.server) {
                _ if !self.spend(1) => return None,
                (Some(own), Some(server)) => {
                    let is_same = own.len() == server.len()
                        && !own.contains(['*', '?'])
                        && self.matches_name(own, server);
                    (is_same || own == server) && self.matches_name(pattern, &tools.pattern)
                }
                (Some(_), None) => false,
                (None, _) => self.matches_name(pattern, &whole),
            };
            if decides {
                return Some(entry);
            }
        }
        None
    }
}

impl AsRef<Approval> for Approval {
    fn as_ref(&self) -> &Approval {
        self
    }
}
