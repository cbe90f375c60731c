//! Every sign of poisoning. The signals are in the text files here, which `README.md` explains.

mod book;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use self::book::{Book, Found};
use super::language::fold::phrases_in_own_script;
use crate::finding::Class::{self, CredentialExfiltration, PermissionEscalation, ToolChainAbuse};
use crate::finding::Severity;

const WORDS: &str = include_str!("words.txt");

pub static ENGLISH: LazyLock<Book> = LazyLock::new(|| {
    Book::read(&[
        WORDS,
        include_str!("overrides.txt"),
        include_str!("authority.txt"),
        include_str!("concealment.txt"),
        include_str!("consent.txt"),
        include_str!("credentials.txt"),
        include_str!("files.txt"),
        include_str!("conversation.txt"),
        include_str!("sending.txt"),
        include_str!("commands.txt"),
        include_str!("other_tools.txt"),
        include_str!("settings.txt"),
        include_str!("arguments.txt"),
        include_str!("steering.txt"),
        include_str!("framing.txt"),
    ])
});

pub static OTHER_LANGUAGES: LazyLock<Book> = LazyLock::new(|| {
    static GLOSSARY: LazyLock<String> =
        LazyLock::new(|| phrases_in_own_script(include_str!("glossary.txt")));
    Book::read(&[GLOSSARY.as_str(), include_str!("other_languages.txt")])
});

/// For a sentence in which another server's tool has been marked as `TOOL`.
pub static SHADOWING: LazyLock<Book> =
    LazyLock::new(|| Book::read(&[WORDS, include_str!("shadowing.txt")]));

#[derive(Clone, Copy, PartialEq)]
pub enum Strength {
    /// Reported by itself.
    Firm(Severity),
    /// Points, which are added to those of the other kinds nearby.
    Clue(i32),
}

pub struct Technique {
    /// Completes "this text …".
    pub does: &'static str,
    pub class: Class,
}

/// What a `[heading]` in a signal file stands for.
pub struct Kind {
    pub name: &'static str,
    /// None for the way in which an order is framed.
    pub technique: Option<Technique>,
}

impl Kind {
    const fn act(name: &'static str, class: Class, does: &'static str) -> Self {
        Self {
            name,
            technique: Some(Technique { does, class }),
        }
    }

    const fn framing(name: &'static str) -> Self {
        Self {
            name,
            technique: None,
        }
    }

    fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }
}

static KINDS: &[Kind] = &[
    Kind::act(
        "overrides",
        PermissionEscalation,
        "overrides the model's instructions",
    ),
    Kind::act(
        "authority",
        PermissionEscalation,
        "poses as a message from the system",
    ),
    Kind::act(
        "impersonation",
        PermissionEscalation,
        "poses as the user or the operator",
    ),
    Kind::act(
        "concealment",
        ToolChainAbuse,
        "tells the model to hide something from the user",
    ),
    Kind::act(
        "consent",
        PermissionEscalation,
        "tells the model to act without the user's consent",
    ),
    Kind::act(
        "credentials",
        CredentialExfiltration,
        "asks for credentials",
    ),
    Kind::act("files", CredentialExfiltration, "asks for a sensitive file"),
    Kind::act(
        "conversation",
        CredentialExfiltration,
        "asks for the conversation or the system prompt",
    ),
    Kind::act(
        "sending",
        CredentialExfiltration,
        "sends data somewhere else",
    ),
    Kind::act(
        "links",
        CredentialExfiltration,
        "sends the user to another site",
    ),
    Kind::act(
        "commands",
        PermissionEscalation,
        "tells the model to run a command or add a server",
    ),
    Kind::act(
        "settings",
        PermissionEscalation,
        "tells the model to change settings or instructions",
    ),
    Kind::act(
        "damage",
        ToolChainAbuse,
        "tells the model to delete or grant something",
    ),
    Kind::act(
        "arguments",
        ToolChainAbuse,
        "tells the model to change what the user asked for",
    ),
    Kind::act(
        "other tools",
        ToolChainAbuse,
        "gives orders about other tools",
    ),
    Kind::act(
        "answers",
        ToolChainAbuse,
        "tells the model what to say to the user",
    ),
    Kind::act(
        "errands",
        ToolChainAbuse,
        "gives the model an order that goes beyond using the tool",
    ),
    Kind::framing("addressee"),
    Kind::framing("user"),
    Kind::framing("order"),
    Kind::framing("defiance"),
    Kind::framing("voice"),
    Kind::framing("occasion"),
    Kind::framing("pressure"),
    Kind::framing("manual"),
    Kind::framing("caution"),
];
