//! Files such as `.cursorignore`, which hide paths from an agent in the manner of `.gitignore`.

use smol_str::SmolStr;

use super::approvals::Matched;
use super::format::{Format, Keys};
use super::heed::Heed;
use super::patterns::Start;
use super::reader::ConfigReader;
use super::topic::{List, Verdict};
use crate::grant::GrantKind;
use crate::syntax::{Language, Node};

pub const fn ignore_file(names: Keys) -> Format {
    Format {
        language: Language::Lines,
        mcp_marks: &["mcp"],
        has_own_rules: true,
        then: Some(read),
        ..Format::of_settings("", names, &[])
    }
}

fn read(reader: &mut ConfigReader, lines: &Node) {
    let mut last_denial = SmolStr::default();
    for line in lines.items().iter().filter_map(Node::as_text) {
        let (pattern, verdict) = match line.strip_prefix('!') {
            Some(exception) => (exception, Verdict::Unset),
            None => (&*line, Verdict::Deny),
        };
        let is_anchored = pattern.trim_end_matches('/').contains('/');
        let start = if is_anchored {
            Start::Project
        } else {
            Start::AnyFolder
        };
        let matched = Matched::ignore_pattern("Read", start, pattern, pattern);
        let heed = if verdict == Verdict::Deny {
            last_denial = line.value.clone();
            // To git, `./a` and `a//b` match nothing.
            let is_odd = pattern.split('/').any(|part| part == ".") || pattern.contains("//");
            Heed::unproven_if(is_odd, pattern)
        } else {
            // An exception to `a/*` works, and one to `a` does not.
            Heed::unproven_if(pattern.contains('/'), &last_denial)
        };
        reader.read_as(heed, |reader| {
            reader.rule(GrantKind::File, List::HEEDED, matched, verdict, line.span);
        });
    }
}
