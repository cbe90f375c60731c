//! `flowpin explain`.

use anyhow::{Context, Result};

use crate::finding::Rule;
use crate::report::console::print;
use crate::text::words::{Word, quote, suggestion};

#[derive(clap::Args)]
pub struct Args {
    /// A rule's id, such as schema-ref-denied
    rule: Option<String>,
}

pub fn run(args: &Args) -> Result<u8> {
    let Some(id) = &args.rule else {
        let line = |&rule: &Rule| {
            format!(
                "{rule:<24} {:<8} {}\n",
                rule.info().severity,
                rule.info().summary
            )
        };
        return print(&Rule::ALL.iter().map(line).collect::<String>()).map(|()| 0);
    };
    let rule = Rule::from_word(id).with_context(|| {
        format!(
            "there is no rule {}{}",
            quote(id),
            suggestion(id, Rule::words())
        )
    })?;
    let info = rule.info();
    let class = info
        .class
        .map_or_else(String::new, |class| format!(", {class}"));
    print(&format!(
        "{rule} ({}{class})\n\n{}.\n\n{}\n\nWhat to do: {}\n",
        info.severity, info.summary, info.why, info.fix
    ))?;
    Ok(0)
}
