//! A pull request's reviews, and where each reviewer stands.

use std::collections::HashSet;

use anyhow::Result;
use serde::Deserialize;

use super::api::Api;
use super::event::User;
use super::timeline::{Time, is_after};

/// The whole text of a review by which an author consents.
pub const CONSENT_WORDS: &str = "/flowpin consent";

#[derive(Deserialize)]
pub struct Review {
    #[serde(default)]
    pub id: u64,
    /// Null for a deleted account.
    user: Option<User>,
    state: String,
    body: Option<String>,
    pub commit_id: Option<String>,
    pub submitted_at: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    Approved,
    ChangesRequested,
    Dismissed,
}

/// Those that have been submitted, newest first.
pub struct Reviews(Vec<Review>);

impl Review {
    /// `None` for a comment.
    fn stance(&self) -> Option<Stance> {
        match self.state.to_ascii_uppercase().as_str() {
            "APPROVED" => Some(Stance::Approved),
            "CHANGES_REQUESTED" => Some(Stance::ChangesRequested),
            "DISMISSED" => Some(Stance::Dismissed),
            _ => None,
        }
    }

    fn says_consent(&self) -> bool {
        matches!(self.stance(), None | Some(Stance::Approved))
            && self.body.as_deref().map(str::trim) == Some(CONSENT_WORDS)
    }
}

impl Reviews {
    pub fn of(api: &Api, number: u64, until: Option<Time>) -> Result<Self> {
        let mut reviews: Vec<Review> = api.get_all(&format!("pulls/{number}/reviews"), "")?;
        reviews.retain(|review| !review.state.eq_ignore_ascii_case("PENDING"));
        reviews.retain(|review| !is_after(review.submitted_at, until));
        // GitHub lists them in the order in which they were begun.
        if reviews.iter().all(|review| review.submitted_at.is_some()) {
            reviews.sort_by_key(|review| review.submitted_at);
        }
        reviews.reverse();
        Ok(Self(reviews))
    }

    /// The people who now take this stance. A later comment leaves a stance as it was.
    pub fn with_stance(&self, stance: Stance) -> Vec<(&User, &Review)> {
        let mut latest = self.latest_of_each_person(|review| review.stance().is_some());
        latest.retain(|(_, review)| review.stance() == Some(stance));
        latest
    }

    pub fn saying_consent(&self) -> Vec<(&User, &Review)> {
        self.latest_of_each_person(Review::says_consent)
    }

    fn latest_of_each_person(&self, counts: fn(&Review) -> bool) -> Vec<(&User, &Review)> {
        let mut seen = HashSet::new();
        self.0
            .iter()
            .filter(|review| counts(review))
            .filter_map(|review| Some((review.user.as_ref()?, review)))
            .filter(|(user, _)| seen.insert(user.login.to_lowercase()))
            .collect()
    }
}
