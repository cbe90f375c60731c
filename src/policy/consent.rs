//! Whether a maintainer has agreed to what a change newly permits.

use serde::Serialize;

use crate::text::words::word_enum;

word_enum! { Channel { Review = "review", Author = "author" } }

#[derive(Clone, Debug, Serialize)]
pub struct Consent {
    /// A GitHub login.
    pub by: String,
    pub channel: Channel,
    pub commit: String,
}

impl std::fmt::Display for Consent {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let commit = self.commit.get(..12).unwrap_or(&self.commit);
        write!(
            out,
            "`{}` consented to commit `{commit}` (channel: {})",
            self.by, self.channel
        )
    }
}

#[derive(Clone, Debug, Default)]
pub enum Decision {
    /// Nobody was asked: there is no pull request, or nothing in it needs consent.
    #[default]
    NotAsked,
    Granted(Consent),
    /// The change is already merged or queued, so `review` findings no longer gate.
    AlreadyMade,
    /// Says why, and who can unblock the check and how.
    Withheld(String),
}

impl Decision {
    pub fn is_favourable(&self) -> bool {
        matches!(self, Self::Granted(_) | Self::AlreadyMade)
    }
}
