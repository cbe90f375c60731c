//! An organisation's policy, named as `OWNER/REPO/PATH@REF` and read through the API.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::api::{Api, in_path, is_forbidden};
use crate::engine::organisation::Organisation;

pub struct RemoteFile {
    /// `OWNER/REPO`.
    repository: String,
    path: String,
    revision: String,
}

#[derive(Deserialize)]
struct Contents {
    encoding: String,
    content: String,
}

impl RemoteFile {
    /// Its form alone decides, since a change could add a file of the same name.
    pub fn parse(text: &str) -> Option<Self> {
        let (file, revision) = text.split_once('@')?;
        let (owner, rest) = file.split_once('/')?;
        let (name, path) = rest.split_once('/')?;
        let is_plain = file.split('/').all(|part| !matches!(part, "" | "." | ".."));
        (is_plain && !owner.starts_with('.') && !revision.is_empty()).then(|| Self {
            repository: format!("{owner}/{name}"),
            path: path.to_owned(),
            revision: revision.to_owned(),
        })
    }

    pub fn fetch(&self, api: &Api) -> Result<Organisation> {
        let name = format!("{}/{}@{}", self.repository, self.path, self.revision);
        self.read(api)
            .and_then(|bytes| Organisation::from_bytes(&name, bytes))
            .with_context(|| format!("cannot use the organisation's policy {name}"))
    }

    fn read(&self, api: &Api) -> Result<Vec<u8>> {
        let call = format!(
            "/repos/{}/contents/{}?ref={}",
            in_path(&self.repository),
            in_path(&self.path),
            in_path(&self.revision)
        );
        let file: Contents = api.get(&call).map_err(|error| {
            if is_forbidden(&error) {
                error.context("it does not exist, or `token` may not read that repository")
            } else {
                error
            }
        })?;
        // GitHub sends a larger file as empty, which would read as a policy that sets nothing.
        ensure!(file.encoding == "base64", "it is over 1 MiB");
        BASE64_STANDARD
            .decode(file.content.replace('\n', ""))
            .context("GitHub's reply is not base64")
    }
}
