//! A Markdown page that must stay within a size, and says what it left out.

use std::cmp::Reverse;

/// What keeps its room when not all fits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Background,
    Rest,
    Grants,
    Unfolded,
}

struct Block {
    opening: String,
    lines: Vec<String>,
    closing: &'static str,
    priority: Priority,
}

#[derive(Default)]
pub struct Page {
    blocks: Vec<Block>,
}

impl Page {
    /// With no lines it adds nothing, not even `opening`.
    pub fn unfolded(&mut self, opening: &str, lines: impl IntoIterator<Item = String>) {
        self.blocks.push(Block {
            opening: opening.to_owned(),
            lines: lines.into_iter().collect(),
            closing: "",
            priority: Priority::Unfolded,
        });
    }

    pub fn folded(&mut self, title: &str, lines: Vec<String>, priority: Priority) {
        self.blocks.push(Block {
            opening: format!("<details><summary>{title}</summary>\n\n"),
            lines,
            closing: "\n</details>\n\n",
            priority,
        });
    }

    pub fn finish(mut self, most_bytes: usize) -> String {
        /// Room for saying what was left out.
        const RESERVE: usize = 300;
        let mut room = most_bytes.saturating_sub(RESERVE);
        let mut left_out = 0;
        let mut blocks = Vec::from_iter(&mut self.blocks);
        blocks.sort_by_key(|block| Reverse(block.priority));
        for block in blocks {
            // A third is left each time, so that a flood in one block cannot empty the others.
            left_out += block.cut_to(room / 3 * 2);
            room -= block.text().len();
        }
        let mut text: String = self.blocks.iter().map(Block::text).collect();
        if left_out > 0 {
            text += &format!(
                "\n{left_out} more entries did not fit here. The JSON report has them all: \
                 run the same command with `--format json`.\n"
            );
        }
        text.trim_end().to_owned() + "\n"
    }
}

impl Block {
    /// Returns how many lines were dropped.
    fn cut_to(&mut self, most_bytes: usize) -> usize {
        let mut bytes = self.opening.len() + self.closing.len();
        let fitting = self.lines.iter().take_while(|line| {
            bytes += line.len() + 1;
            bytes <= most_bytes
        });
        let fitting = fitting.count();
        self.lines.drain(fitting..).count()
    }

    fn text(&self) -> String {
        if self.lines.is_empty() {
            return String::new();
        }
        format!(
            "{}{}\n{}",
            self.opening,
            self.lines.join("\n"),
            self.closing
        )
    }
}
