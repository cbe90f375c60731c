//! Whether a script runs what it downloads.

use std::collections::HashSet;

use super::programs::{Kind, program_name};
use super::{Invocation, Walk};
use crate::text::source::Text;
use crate::text::words::is_among;

impl Walk {
    /// The downloader whose output is run, or the program that runs a file which one saved.
    pub fn download_runner(&self) -> Option<&Invocation> {
        let mut saved = HashSet::new();
        let mut certain = self.invocations.iter().filter(|it| it.is_certain);
        certain.find(|invocation| {
            if invocation.kind == Kind::Downloader {
                saved.extend(saved_files(invocation).map(|file| program_name(file)));
                return invocation.output_runs;
            }
            let by_path = Some(&invocation.program).filter(|it| it.contains('/'));
            invocation.operand().into_iter().chain(by_path).any(|code| {
                saved.contains(&program_name(code))
                    || code.to_ascii_lowercase().contains("downloadstring")
            })
        })
    }
}

fn saved_files(downloader: &Invocation) -> impl Iterator<Item = &Text> {
    let named = downloader.arguments.windows(2).filter_map(|pair| {
        let is_short = pair[0].starts_with('-') && !pair[0].starts_with("--");
        let saves = is_short && pair[0].ends_with(['o', 'O'])
            || is_among(&pair[0], "--output --output-document -OutFile");
        (saves && pair[1].value != "-").then_some(&pair[1])
    });
    let by_url = downloader.arguments.iter();
    let by_url = by_url.filter(|word| downloader.name == "wget" && word.contains("://"));
    named.chain(by_url).chain(&downloader.output_files)
}
