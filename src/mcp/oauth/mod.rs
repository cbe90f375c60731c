//! OAuth, for a server that asks for it. Tokens stay in memory, and are masked in every log.

mod agent;
mod assertion;
mod challenge;
mod discovery;
mod login;
mod token;

use std::cell::RefCell;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderValue};

use self::agent::Agent;
pub use self::challenge::Challenge;
pub use self::discovery::is_same_issuer;
use self::discovery::{Metadata, Resource};
use self::token::TokenRequest;
use super::endpoint::Remote;
use super::fault::{Failure, Fault, Refusal};
use super::{Bounds, Job};
use crate::report::console;
use crate::text::words::quote;

/// A server may ask again for more scope, or after moving to another issuer.
const MOST_SIGN_INS: usize = 3;
const WAYS_IN: &str = "sign in with `flowpin lock NAME --login`; for CI, give the server `oauth` \
    client credentials in the policy, or `skip` with a reason";

/// What a listing may do when the server asks for OAuth.
#[derive(Default)]
pub struct SignIn {
    /// Whether a person is there to use a browser.
    pub has_person: bool,
    /// The issuer in the pin file.
    pub pinned_issuer: Option<String>,
    /// Whether this makes the server's first pin file. Only then is its issuer taken on trust.
    pub is_first_lock: bool,
}

impl SignIn {
    pub(super) fn time_for_a_person(&self) -> Duration {
        if self.has_person {
            login::WAIT
        } else {
            Duration::ZERO
        }
    }
}

/// An entry's `oauth`, with its variables filled in.
#[derive(Default)]
pub struct Settings {
    pub client: Option<Registration>,
    /// Why the configured client cannot be used. A person may sign in without it.
    pub client_fault: Option<Failure>,
    pub issuer: Option<String>,
    pub scopes: Option<Vec<String>>,
    pub callback_port: Option<u16>,
}

/// A client that an issuer knows.
#[derive(Clone)]
pub struct Registration {
    pub id: String,
    pub proof: Option<Proof>,
}

#[derive(Clone)]
pub enum Proof {
    Secret(String),
    /// In PEM form.
    PrivateKey(String),
}

impl Settings {
    fn confidential_client(&self) -> Option<&Registration> {
        self.client.as_ref().filter(|client| client.proof.is_some())
    }
}

/// Who grants access to a server, and what was asked of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authority {
    pub issuer: String,
    /// All that the server names, in its order.
    pub issuers: Vec<String>,
    pub scopes: Vec<String>,
}

pub struct Authoriser<'a> {
    job: &'a Job,
    bounds: Bounds,
    sign_ins: usize,
    /// The `Authorization` header, once there is a token.
    pub bearer: Option<HeaderValue>,
    /// As the server last named it, whether or not that led to a token.
    pub authority: Option<Authority>,
    /// Every secret that an issuer has given or been sent.
    pub tokens: Vec<String>,
}

impl<'a> Authoriser<'a> {
    pub fn new(job: &'a Job, bounds: Bounds) -> Self {
        Self {
            job,
            bounds,
            sign_ins: 0,
            bearer: None,
            authority: None,
            tokens: Vec::new(),
        }
    }

    /// Gets the token that `refusal` asks for, or says why there will be none.
    pub async fn answer(&mut self, remote: &Remote, refusal: Refusal) -> Result<(), Fault> {
        let settings = &remote.oauth;
        if let Some(fault) = settings
            .client_fault
            .as_ref()
            .filter(|_| !self.job.sign_in.has_person)
        {
            return Err(fault.clone().into());
        }
        if !self.is_for_oauth(remote, &refusal) {
            return Err(Fault::Refused(refusal));
        }
        let challenge = refusal.challenge.as_deref().cloned().unwrap_or_default();
        let agent = Agent::new(&self.job.name, &remote.url, self.bounds)?;
        let resource = Resource::discover(&agent, &remote.url, &challenge).await;
        if !self.can_sign_in(settings) {
            return Err(self.explain_need(resource, &refusal).into());
        }
        let resource = resource?;
        let authority = Authority {
            issuer: resource.issuer(self.trusted_issuer(settings)).to_owned(),
            issuers: resource.issuers.clone(),
            scopes: self.scopes(settings, &challenge, &resource),
        };
        let earlier = self.authority.replace(authority.clone());
        if earlier.as_ref() == Some(&authority) || self.sign_ins == MOST_SIGN_INS {
            return Err(refused_token(&authority, &refusal).into());
        }
        self.admit(&authority.issuer, settings, earlier.as_ref())?;
        self.sign_in(&agent, settings, &resource, &authority).await
    }

    fn can_sign_in(&self, settings: &Settings) -> bool {
        self.job.sign_in.has_person || settings.confidential_client().is_some()
    }

    fn is_for_oauth(&self, remote: &Remote, refusal: &Refusal) -> bool {
        let has_own_token = remote.headers.contains_key(AUTHORIZATION);
        self.can_sign_in(&remote.oauth) || refusal.challenge.is_some() && !has_own_token
    }

    fn trusted_issuer<'s>(&'s self, settings: &'s Settings) -> Option<&'s str> {
        let pinned = self.job.sign_in.pinned_issuer.as_deref();
        settings.issuer.as_deref().or(pinned)
    }

    /// The policy's, which are never exceeded. Otherwise all that the server has asked for.
    fn scopes(
        &self,
        settings: &Settings,
        challenge: &Challenge,
        resource: &Resource,
    ) -> Vec<String> {
        let mut scopes = match &settings.scopes {
            Some(fixed) => fixed.clone(),
            None => {
                let asked = challenge.scopes.as_ref().unwrap_or(&resource.scopes);
                let earlier = self.authority.iter().flat_map(|earlier| &earlier.scopes);
                earlier.chain(asked).cloned().collect()
            }
        };
        scopes.sort();
        scopes.dedup();
        scopes
    }

    /// The server names its issuer, so unchecked it could have the client's secret sent anywhere.
    fn admit(
        &self,
        issuer: &str,
        settings: &Settings,
        earlier: Option<&Authority>,
    ) -> Result<(), Failure> {
        if settings.confidential_client().is_none() && settings.issuer.is_none() {
            return Ok(());
        }
        let first = earlier.map(|earlier| earlier.issuer.as_str());
        let named = quote(issuer);
        let cause = match self.trusted_issuer(settings).or(first) {
            Some(trusted) if is_same_issuer(trusted, issuer) => return Ok(()),
            None if self.job.sign_in.is_first_lock => return Ok(()),
            Some(trusted) => format!("its OAuth issuer is {named}, not {}", quote(trusted)),
            None => format!(
                "its OAuth issuer, {named}, is not pinned, and only a first `lock` takes a \
                 server's word for it"
            ),
        };
        Err(Failure::new(cause).help(
            "no secret was sent there; if you trust that issuer, name it as `oauth.issuer` in \
             the policy and run `flowpin lock`",
        ))
    }

    async fn sign_in(
        &mut self,
        agent: &Agent<'_>,
        settings: &Settings,
        resource: &Resource,
        authority: &Authority,
    ) -> Result<(), Fault> {
        self.sign_ins += 1;
        let metadata = Metadata::discover(agent, resource, &authority.issuer).await?;
        let request = TokenRequest {
            agent,
            metadata: &metadata,
            resource: &resource.id,
            scopes: &authority.scopes,
            sent: RefCell::default(),
        };
        let token = match settings.confidential_client() {
            Some(client) if !self.job.sign_in.has_person => request.as_client(client).await,
            _ => login::run(&request, settings).await,
        };
        self.tokens.extend(request.sent.take());
        let token = token?;
        let bearer = HeaderValue::from_str(&format!("Bearer {token}"));
        console::hide([&token]);
        self.tokens.push(token);
        let mut bearer = bearer
            .map_err(|_| Failure::new("its OAuth issuer gave a token that no header can hold"))?;
        bearer.set_sensitive(true);
        self.bearer = Some(bearer);
        Ok(())
    }

    /// The issuer is noted even so, as a change of it is drift.
    fn explain_need(&mut self, resource: Result<Resource, Failure>, refusal: &Refusal) -> Failure {
        let mut from = String::new();
        if let Some(resource) = resource.ok().filter(|resource| resource.is_published) {
            let issuer = resource.issuer(self.job.sign_in.pinned_issuer.as_deref());
            from = format!(" from {}", quote(issuer));
            self.authority = Some(Authority {
                issuer: issuer.to_owned(),
                issuers: resource.issuers.clone(),
                scopes: Vec::new(),
            });
        }
        let name = shlex::try_quote(&self.job.name).unwrap_or("NAME".into());
        let ways_in = WAYS_IN.replace("NAME", &name);
        Failure::new(format!(
            "it needs an OAuth token{from}, and answered with {}",
            refusal.text
        ))
        .help(format!(
            "{ways_in}; a token that you already have goes in `headers`"
        ))
    }
}

fn refused_token(authority: &Authority, refusal: &Refusal) -> Failure {
    let issuer = quote(&authority.issuer);
    Failure::new(format!(
        "it refused the OAuth token from {issuer}, with {}",
        refusal.text
    ))
    .help("check that the client may use this server, and the policy's `oauth.scopes`")
}
