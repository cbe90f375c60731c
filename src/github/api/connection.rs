//! One exchange with GitHub, at the address and with the token that the environment gives.

use anyhow::{Context, Result, ensure};
use http::Method;
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use serde_json::Value;

use super::in_path;
use super::reply::Reply;
use crate::github::variable;

pub fn api_url() -> String {
    variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".to_owned())
}

pub fn token() -> Option<String> {
    ["INPUT_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"]
        .into_iter()
        .find_map(variable)
}

pub struct Connection {
    client: Octocrab,
    pub runtime: tokio::runtime::Runtime,
    /// With no final `/`.
    url: String,
    repository: String,
    pub token: String,
}

impl Connection {
    pub fn open(repository: Option<String>) -> Result<Self> {
        let token =
            token().context("there is no token; pass the `token` input, or set `GITHUB_TOKEN`")?;
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token holds a space or a stray character"
        );
        let repository = repository.context("GITHUB_REPOSITORY is not set")?;
        let url = api_url().trim_end_matches('/').to_owned();
        let base = url
            .parse::<http::Uri>()
            .ok()
            .filter(|uri| uri.scheme().is_some());
        let base = base.context("GITHUB_API_URL is not a URL")?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let client = {
            let _inside = runtime.enter();
            // A run is told the repository's present name, so no reply of GitHub's is a redirect.
            let transport = crate::http::client()?
                .redirect(reqwest::redirect::Policy::none())
                .build()?;
            Octocrab::builder()
                .base_uri(base)?
                .personal_token(token.clone())
                .build_with_reqwest(transport)?
        };
        Ok(Self {
            client,
            runtime,
            url,
            repository: in_path(&repository),
            token,
        })
    }

    pub async fn send(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
        max_bytes: usize,
    ) -> Result<Reply> {
        let Self {
            client,
            url,
            repository,
            ..
        } = self;
        let uri = if path.starts_with('/') {
            format!("{url}{path}")
        } else {
            format!("{url}/repos/{repository}/{path}")
        };
        let request = http::Request::builder()
            .method(method)
            .uri(uri)
            .header("accept", "application/vnd.github+json");
        let (head, body) = client
            .execute(client.build_request(request, body)?)
            .await?
            .into_parts();
        let body = Limited::new(body, max_bytes)
            .collect()
            .await
            .map_err(anyhow::Error::from_boxed)?;
        Ok(Reply {
            status: head.status,
            headers: head.headers,
            body: body.to_bytes().into(),
        })
    }
}
