//! Requests to an issuer's token endpoint.

use std::cell::RefCell;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use oauth2::basic::{
    BasicErrorResponse, BasicRequestTokenError, BasicRevocationErrorResponse,
    BasicTokenIntrospectionResponse, BasicTokenType,
};
use oauth2::{
    AccessToken, AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet,
    PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope, StandardRevocableToken,
    TokenResponse, TokenUrl,
};
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use super::agent::Agent;
use super::discovery::Metadata;
use super::{Proof, Registration, assertion};
use crate::mcp::Failure;
use crate::report::console;
use crate::text::words::quote;

pub const SECRET_IN_HEADER: &str = "client_secret_basic";
pub const SECRET_IN_BODY: &str = "client_secret_post";

type Client<HasTokenUrl = EndpointSet> = oauth2::Client<
    BasicErrorResponse,
    Granted,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    HasTokenUrl,
>;

/// Only the token is read: it is used at once, and issuers spell the other fields in many ways.
#[derive(Debug, Serialize, Deserialize)]
struct Granted {
    access_token: AccessToken,
}

impl TokenResponse for Granted {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        None
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        None
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}

pub struct TokenRequest<'a> {
    pub agent: &'a Agent<'a>,
    pub metadata: &'a Metadata,
    pub resource: &'a str,
    pub scopes: &'a [String],
    /// Every secret in the form in which it was sent, since an error may echo that.
    pub sent: RefCell<Vec<String>>,
}

/// What a person's consent gave.
pub struct Code {
    pub value: String,
    pub verifier: PkceCodeVerifier,
    pub redirect: RedirectUrl,
}

impl TokenRequest<'_> {
    /// The client credentials grant.
    pub async fn as_client(&self, registration: &Registration) -> Result<String, Failure> {
        let client = self.client(registration)?;
        let mut request = client
            .exchange_client_credentials()
            .add_scopes(self.scopes());
        for (name, value) in self.parameters(registration)? {
            request = request.add_extra_param(name, value);
        }
        self.access_token(request.request_async(self.agent).await)
    }

    /// The authorisation code grant.
    pub async fn with_code(
        &self,
        registration: &Registration,
        code: Code,
    ) -> Result<String, Failure> {
        self.hide(&[code.value.clone(), code.verifier.secret().clone()]);
        let client = self.client(registration)?.set_redirect_uri(code.redirect);
        let mut request = client
            .exchange_code(AuthorizationCode::new(code.value))
            .set_pkce_verifier(code.verifier);
        for (name, value) in self.parameters(registration)? {
            request = request.add_extra_param(name, value);
        }
        self.access_token(request.request_async(self.agent).await)
    }

    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        self.scopes.iter().cloned().map(Scope::new)
    }

    /// Whether the issuer lists this way for a client to prove itself.
    pub fn accepts(&self, method: &str) -> bool {
        let listed = &self.metadata.token_endpoint_auth_methods_supported;
        listed.iter().flatten().any(|one| one == method)
    }

    fn hide(&self, secrets: &[String]) {
        console::hide(secrets);
        self.sent.borrow_mut().extend_from_slice(secrets);
    }

    fn client(&self, registration: &Registration) -> Result<Client, Failure> {
        let endpoint = self.agent.admit(&self.metadata.token_endpoint)?;
        let mut client = Client::<EndpointNotSet>::new(ClientId::new(registration.id.clone()))
            .set_token_uri(TokenUrl::from_url(endpoint));
        if let Some(Proof::Secret(secret)) = &registration.proof {
            self.hide(&forms_of_secret(&registration.id, secret));
            client = client.set_client_secret(ClientSecret::new(secret.clone()));
        }
        if self.accepts(SECRET_IN_BODY) && !self.accepts(SECRET_IN_HEADER) {
            client = client.set_auth_type(AuthType::RequestBody);
        }
        Ok(client)
    }

    fn parameters(&self, client: &Registration) -> Result<Vec<(&'static str, String)>, Failure> {
        let mut parameters = vec![("resource", self.resource.to_owned())];
        if let Some(Proof::PrivateKey(key)) = &client.proof {
            let signed = assertion::sign(&client.id, &self.metadata.issuer, key)?;
            self.hide(std::slice::from_ref(&signed));
            parameters.push(("client_assertion_type", assertion::TYPE.to_owned()));
            parameters.push(("client_assertion", signed));
        }
        Ok(parameters)
    }

    fn access_token(
        &self,
        answer: Result<Granted, BasicRequestTokenError<Failure>>,
    ) -> Result<String, Failure> {
        let issuer = quote(&self.metadata.issuer);
        match answer {
            Ok(response) => Ok(response.access_token().secret().clone()),
            Err(RequestTokenError::Request(failure)) => Err(failure),
            Err(RequestTokenError::ServerResponse(error)) => {
                let error = quote(&error.to_string());
                let cause = format!("its OAuth issuer {issuer} gave no token: {error}");
                Err(Failure::new(cause).help("check the server's `oauth` in the policy"))
            }
            // The parser's message could quote a token.
            Err(_) => Err(Failure::new(format!(
                "its OAuth issuer {issuer} answered with neither a token nor an error"
            ))),
        }
    }
}

/// As it is, as a form holds it, and as a Basic header does.
fn forms_of_secret(id: &str, secret: &str) -> [String; 3] {
    let encoded = form_encoded(secret);
    let basic = STANDARD_NO_PAD.encode(format!("{}:{encoded}", form_encoded(id)));
    [secret.to_owned(), encoded, basic]
}

fn form_encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
