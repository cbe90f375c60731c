//! Approvals that are written as `/regular expression/flags`.

use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, nfa};

/// Whether the expression in `rule` may match a command that `pattern` does. It may, if in doubt.
pub fn may_match(rule: &str, is_anchored: bool, pattern: &str) -> bool {
    let is_possible = || {
        let (expression, flags) = rule.strip_prefix('/')?.rsplit_once('/')?;
        let syntax = syntax::Config::new().unicode(false).utf8(false);
        let size = nfa::thompson::Config::new().nfa_size_limit(Some(1 << 16));
        let mut builder = DFA::builder();
        builder.syntax(syntax.case_insensitive(flags.contains('i')));
        let automaton = builder.thompson(size.utf8(false)).build(expression).ok()?;
        let anchored = if is_anchored {
            Anchored::Yes
        } else {
            Anchored::No
        };
        let can_match = |start: &str, may_go_on: bool| {
            let cache = &mut automaton.create_cache();
            let input = Input::new(start).anchored(anchored);
            let mut state = automaton.start_state_forward(cache, &input).ok()?;
            for byte in start.bytes() {
                state = automaton.next_state(cache, state, byte).ok()?;
                if state.is_match() {
                    return Some(true);
                }
            }
            let at_end = automaton.next_eoi_state(cache, state).ok()?;
            Some(at_end.is_match() || may_go_on && !state.is_dead())
        };
        Some(match pattern.split_once('*') {
            Some((start, _)) => can_match(start, true)? || can_match(start.trim_end(), false)?,
            None => can_match(pattern, false)?,
        })
    };
    is_possible().unwrap_or(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expression_is_ruled_out_only_if_no_such_command_can_match() {
        for (rule, pattern, expected) in [
            (r"/^git (status|log)\b/", "git push *", false),
            (r"/^git (status|push)\b/", "git push *", true),
            (r"/^git push origin$/", "git push *", true),
            (r"/^git push$/", "git push *", true),
            (r"/^git push$/", "git push origin", false),
            (r"/^GIT/i", "git push *", true),
            (r"/status/", "git push *", true),
            (r"/status/", "git push", false),
            (r"/^(?!rm)/", "git push", true),
        ] {
            assert_eq!(
                may_match(rule, false, pattern),
                expected,
                "{rule} {pattern}"
            );
        }
    }
}
