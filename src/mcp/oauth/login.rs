//! A person's sign-in: the code flow with PKCE, redirected to a port on this machine.

use std::collections::HashMap;
use std::io::Write;
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl};
use serde_json::{Value as Json, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::discovery::Metadata;
use super::token::{Code, SECRET_IN_BODY, SECRET_IN_HEADER, TokenRequest};
use super::{Proof, Registration, Settings};
use crate::mcp::Failure;
use crate::report::console::{self, log};
use crate::text::words::quote;

pub const WAIT: Duration = Duration::from_secs(300);
const MOST_REQUEST_BYTES: u64 = 64 << 10;
const NO_SECRET: &str = "none";

/// The parameters that the browser is sent back with.
type Answer = HashMap<String, String>;

/// Returns an access token.
pub async fn run(request: &TokenRequest<'_>, settings: &Settings) -> Result<String, Failure> {
    let page = sign_in_page(request)?;
    let (listener, redirect) = listen(settings.callback_port).await.map_err(|error| {
        Failure::new(format!("cannot listen for the browser's return: {error}"))
    })?;
    let client = match &settings.client {
        Some(client) => client.clone(),
        None => register(request, &redirect).await?,
    };
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let (url, state) = BasicClient::new(ClientId::new(client.id.clone()))
        .set_auth_uri(AuthUrl::from_url(page))
        .set_redirect_uri(redirect.clone())
        .authorize_url(CsrfToken::new_random)
        .add_scopes(request.scopes())
        .add_extra_param("resource", request.resource)
        .set_pkce_challenge(challenge)
        .url();
    show(&url, request);
    let answer = tokio::time::timeout(WAIT, await_browser(&listener, state.secret()))
        .await
        .map_err(|_| Failure::new(format!("nobody signed in within {} s", WAIT.as_secs())))??;
    let value = code_in(answer, request.metadata)?;
    console::hide([&value]);
    request
        .with_code(
            &client,
            Code {
                value,
                verifier,
                redirect,
            },
        )
        .await
}

fn sign_in_page(request: &TokenRequest) -> Result<Url, Failure> {
    let metadata = request.metadata;
    let mut methods = metadata.code_challenge_methods_supported.iter().flatten();
    let lack = match &metadata.authorization_endpoint {
        Some(page) if methods.any(|method| method == "S256") => {
            let mut page = request.agent.admit(page)?;
            page.set_fragment(None);
            return Ok(page);
        }
        Some(_) => "PKCE with S256",
        None => "a page to sign in at",
    };
    let issuer = quote(&metadata.issuer);
    Err(Failure::new(format!(
        "its OAuth issuer {issuer} does not offer {lack}"
    )))
}

async fn listen(fixed_port: Option<u16>) -> anyhow::Result<(TcpListener, RedirectUrl)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, fixed_port.unwrap_or(0))).await?;
    let port = listener.local_addr()?.port();
    // A fixed port was registered by hand, and other clients have it registered under this name.
    let host = if fixed_port.is_some() {
        "localhost"
    } else {
        "127.0.0.1"
    };
    Ok((
        listener,
        RedirectUrl::new(format!("http://{host}:{port}/callback"))?,
    ))
}

/// Dynamic client registration (RFC 7591).
async fn register(
    request: &TokenRequest<'_>,
    redirect: &RedirectUrl,
) -> Result<Registration, Failure> {
    let issuer = quote(&request.metadata.issuer);
    let help = "register a client with it, and give the server `oauth.client_id` in the policy";
    let Some(endpoint) = &request.metadata.registration_endpoint else {
        let cause = format!("its OAuth issuer {issuer} does not let clients register themselves");
        return Err(Failure::new(cause).help(help));
    };
    let method = [NO_SECRET, SECRET_IN_HEADER, SECRET_IN_BODY]
        .into_iter()
        .find(|method| request.accepts(method))
        .unwrap_or(NO_SECRET);
    let application = json!({
        "client_name": "flowpin",
        "application_type": "native",
        "redirect_uris": [redirect.as_str()],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    let response = request
        .agent
        .post(&request.agent.admit(endpoint)?, &application)
        .await?;
    let reply: Json = serde_json::from_slice(response.body()).unwrap_or_default();
    let Some(id) = reply["client_id"].as_str() else {
        let status = response.status();
        let cause = format!("its OAuth issuer {issuer} registered no client (HTTP {status})");
        return Err(Failure::new(cause).help(help));
    };
    let secret = reply["client_secret"].as_str().map(str::to_owned);
    console::hide(&secret);
    let is_public = reply["token_endpoint_auth_method"]
        .as_str()
        .unwrap_or(method)
        == NO_SECRET;
    Ok(Registration {
        id: id.to_owned(),
        proof: secret.filter(|_| !is_public).map(Proof::Secret),
    })
}

fn show(url: &Url, request: &TokenRequest) {
    let (server, issuer) = (
        quote(request.agent.server_name),
        quote(&request.metadata.issuer),
    );
    log(
        "login",
        &format!("to list {server}, sign in to {issuer} at this address:"),
    );
    // A log line would be cut and masked. A parsed URL has no control characters.
    let _ = writeln!(std::io::stderr(), "{url}");
    let usual = if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let chosen = std::env::var("BROWSER").unwrap_or_else(|_| usual.to_owned());
    if let Some([program, args @ ..]) = shlex::split(&chosen).as_deref() {
        // Without a browser, the person can still copy the address.
        let _ = Command::new(program)
            .args(args)
            .arg(url.as_str())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
}

/// Serves connections side by side, since a browser opens some that it never uses.
async fn await_browser(listener: &TcpListener, state: &str) -> Result<Answer, Failure> {
    let mut visits = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => visits.push(serve(stream, state)),
                Err(error) => return Err(Failure::new(format!("cannot hear the browser: {error}"))),
            },
            Some(visit) = visits.next() => {
                if let Some(answer) = visit {
                    return Ok(answer);
                }
            }
        }
    }
}

/// `None` unless the request holds `state`, which only this sign-in knows.
async fn serve(mut stream: TcpStream, state: &str) -> Option<Answer> {
    let mut lines = BufReader::new((&mut stream).take(MOST_REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    // Closing with the headers unread would reset the connection, and the page would not show.
    while !lines.next_line().await.ok()??.is_empty() {}
    let target = first.split(' ').nth(1)?;
    let (_, query) = target.split_once('?').unwrap_or_default();
    let answer: Answer = url::form_urlencoded::parse(query.as_bytes())
        .into_owned()
        .collect();
    let is_ours = answer.get("state").is_some_and(|given| given == state);
    let (status, text) = if is_ours {
        ("200 OK", "flowpin has the answer. You can close this page.")
    } else {
        (
            "404 Not Found",
            "This is not the sign-in that flowpin is waiting for.",
        )
    };
    let page = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{text}",
        text.len()
    );
    let _ = stream.write_all(page.as_bytes()).await;
    is_ours.then_some(answer)
}

fn code_in(mut answer: Answer, metadata: &Metadata) -> Result<String, Failure> {
    // RFC 9207: otherwise one issuer could have another's code sent to it.
    let is_from_issuer = match answer.get("iss") {
        Some(issuer) => *issuer == metadata.issuer,
        None => metadata.authorization_response_iss_parameter_supported != Some(true),
    };
    if !is_from_issuer {
        return Err(Failure::new(format!(
            "the answer to the sign-in does not name its OAuth issuer, {}",
            quote(&metadata.issuer)
        )));
    }
    answer.remove("code").ok_or_else(|| {
        let reason = answer.get("error_description").or(answer.get("error"));
        let reason = reason.map_or_else(|| "no reason was given".to_owned(), |text| quote(text));
        Failure::new(format!("the sign-in was refused: {reason}"))
    })
}
