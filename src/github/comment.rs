//! The one comment on a pull request.

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::Api;
use super::consent::Live;
use super::event::PullRequest;
use super::posts::Posts;

/// `name` tells one step's comment from another's. Without `may_create`, only an earlier comment
/// is brought up to date.
pub fn keep(
    api: &Api,
    pull: &PullRequest,
    name: &str,
    markdown: &str,
    may_create: bool,
) -> Result<()> {
    let marker = format!("<!-- {name} -->");
    let commit = pull.head.sha.0.to_hex_with_len(12);
    let body = format!("{marker}\n{markdown}\n<sub>For commit `{commit}`.</sub>\n");
    let path = format!("issues/{}/comments", pull.number);
    let posts = Posts::list(api, &path, "")?;
    let ours = posts.ours(&marker)?;
    let Some((first, repeats)) = ours.split_first() else {
        return if may_create {
            api.post::<IgnoredAny>(&path, &json!({"body": body}))
                .map(drop)
        } else {
            Ok(())
        };
    };
    // A slow run for an older commit must not overwrite the verdict on a newer one.
    let is_outdated = || {
        api.get::<Live>(&format!("pulls/{}", pull.number))
            .is_ok_and(|live| live.head.sha != pull.head.sha)
    };
    if !first.says(&body) && !is_outdated() {
        api.patch(
            &format!("issues/comments/{}", first.id),
            &json!({"body": body}),
        )?;
    }
    // Two first runs at once can each have posted.
    repeats
        .iter()
        .try_for_each(|repeat| api.delete(&format!("issues/comments/{}", repeat.id)))
}
