//! Whether someone may consent at all: by their access, and by the policy's `consent.people`.

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::api::{Api, in_path, is_absent, is_forbidden};
use super::event::User;
use crate::policy::consent::{self, Party, Terms};
use crate::text::source::Text;

/// Only a person counts. `author_association` will not do, since a member may have read access alone.
pub fn has_write_access(api: &Api, user: &User) -> Result<bool> {
    #[derive(Deserialize)]
    struct Access {
        permission: String,
    }
    if user.is_bot() {
        return Ok(false);
    }
    match api.get::<Access>(&format!(
        "collaborators/{}/permission",
        in_path(&user.login)
    )) {
        Ok(access) => Ok(matches!(
            access.permission.as_str(),
            "admin" | "maintain" | "write"
        )),
        Err(error) if is_absent(&error) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Whether every list of people in `terms` has `user`, by name or in a team.
pub fn is_listed(api: &Api, user: &User, terms: &Terms) -> Result<bool> {
    for list in &terms.people {
        if !consent::names(list, &user.login) && !is_in_any_team(api, user, list)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A team that cannot be looked up is an error, unless another one has the user.
fn is_in_any_team(api: &Api, user: &User, list: &[Text]) -> Result<bool> {
    let mut answer = Ok(false);
    for entry in list {
        let Party::Team { organisation, slug } = Party::of(entry) else {
            continue;
        };
        let team = format!("/orgs/{organisation}/teams/{}", slug.to_lowercase());
        match is_in_team(api, user, &team) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) if is_forbidden(&error) => {
                answer = Err(anyhow!(
                    "the team `{entry}` does not exist, or `token` may not read the \
                     organisation's members, as a workflow's own token never may: {error}"
                ));
            }
            Err(error) => answer = Err(error.context(format!("for the team `{entry}`"))),
        }
    }
    answer
}

fn is_in_team(api: &Api, user: &User, team: &str) -> Result<bool> {
    #[derive(Deserialize)]
    struct Membership {
        /// `pending` for someone who is only invited.
        state: String,
    }
    match api.get::<Membership>(&format!("{team}/memberships/{}", in_path(&user.login))) {
        Ok(membership) => Ok(membership.state == "active"),
        // GitHub says the same of a team that the token cannot see.
        Err(error) if is_absent(&error) => api.get::<IgnoredAny>(team).map(|_| false),
        Err(error) => Err(error),
    }
}
