//! The Python packages that a command installs though none of its words names them.

use anyhow::Result;

use super::{Follower, Origin};
use crate::analysis::reach::paths::Spelling;
use crate::shell::{Invocation, Syntax, Walker};
use crate::text::source::Text;
use crate::text::words::is_among;

const LIST_OPTIONS: &str = "-r --requirement --requirements --with-requirements";

impl Follower<'_, '_> {
    /// The visitor sees each list of packages as a `pip install` of them.
    pub(super) fn python_requirements(
        &mut self,
        invocation: &Invocation,
        origin: &Origin,
    ) -> Result<()> {
        if !is_among(&invocation.name, "pip pip3 pipx uv uvx") {
            return Ok(());
        }
        let scripts = invocation.own_arguments().iter().map(|word| &**word);
        let scripts = scripts.filter(|word| word.ends_with(".py"));
        for word in invocation.values_of(LIST_OPTIONS).chain(scripts) {
            let paths = Spelling::of(word).map(|it| self.located(word, &it, origin));
            for path in paths.into_iter().flatten() {
                let file = self.files.get(&path)?;
                let Some(file) = file.filter(|it| self.has_budget(it.source.text.len())) else {
                    continue;
                };
                let listed = match word.ends_with(".py") {
                    true => in_header(&file.source.text),
                    false => in_list(&file.source.text),
                };
                let words = ["pip", "install"].into_iter().chain(listed);
                let words = Vec::from_iter(words.map(Text::detached));
                let mut walk = Walker::new(Syntax::Shell, &|_| None).command(&words);
                // It only respells `invocation`, and is no further command.
                walk.invocations
                    .iter_mut()
                    .for_each(|it| it.is_repeat = true);
                self.show(&walk, &origin.caller, Some(&path))?;
            }
        }
        Ok(())
    }
}

/// Each requirement of a `requirements.txt`, without its markers and hashes.
fn in_list(text: &str) -> Vec<&str> {
    let lines = text
        .lines()
        .filter_map(|line| line.split(['#', ';', '\\']).next());
    let lines = lines.filter_map(|line| line.trim().split(" --").next());
    let is_named = |line: &&str| line.starts_with(char::is_alphanumeric);
    lines.filter(is_named).collect()
}

/// The `dependencies` in a script's opening comment, as PEP 723 has them.
fn in_header(text: &str) -> Vec<&str> {
    let header = text.split_once("# /// script").unwrap_or_default().1;
    let header = header.split_once("# ///").unwrap_or_default().0;
    let list = header.split_once("dependencies").unwrap_or_default().1;
    let quote = list.chars().find(|it| matches!(it, '"' | '\''));
    let pieces = Vec::from_iter(list.split(quote.unwrap_or('"')));
    let items = pieces
        .chunks_exact(2)
        .take_while(|pair| !pair[0].contains(']'));
    items.flat_map(|pair| in_list(pair[1])).collect()
}
