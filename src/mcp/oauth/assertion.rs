//! The signed JWT by which a client with a private key proves itself (RFC 7523).

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use oauth2::CsrfToken;
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;

use crate::mcp::Failure;

pub const TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const LIFETIME_SECONDS: i64 = 300;

pub fn sign(client_id: &str, issuer: &str, pem: &str) -> Result<String, Failure> {
    let key = Key::read(pem).ok_or_else(|| {
        Failure::new("its `oauth.private_key` is not a P-256 or RSA key in PKCS #8 PEM form")
            .help("convert it with `openssl pkcs8 -topk8 -nocrypt`")
    })?;
    let now = jiff::Timestamp::now().as_second();
    let header = json!({"alg": key.algorithm(), "typ": "JWT"});
    let claims = json!({
        "iss": client_id,
        "sub": client_id,
        "aud": issuer,
        "iat": now,
        "exp": now + LIFETIME_SECONDS,
        "jti": CsrfToken::new_random().secret(),
    });
    let message = [header, claims]
        .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    match key.sign(message.as_bytes()) {
        Some(signature) => Ok(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature))),
        None => Err(Failure::new("cannot sign with its `oauth.private_key`")),
    }
}

enum Key {
    Elliptic(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

impl Key {
    fn read(pem: &str) -> Option<Self> {
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()?;
        let curve = &signature::ECDSA_P256_SHA256_FIXED_SIGNING;
        match EcdsaKeyPair::from_pkcs8(curve, key.secret_der(), &SystemRandom::new()) {
            Ok(pair) => Some(Self::Elliptic(pair)),
            Err(_) => RsaKeyPair::from_pkcs8(key.secret_der()).ok().map(Self::Rsa),
        }
    }

    fn algorithm(&self) -> &'static str {
        match self {
            Self::Elliptic(_) => "ES256",
            Self::Rsa(_) => "RS256",
        }
    }

    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let random = SystemRandom::new();
        match self {
            Self::Elliptic(pair) => Some(pair.sign(&random, message).ok()?.as_ref().to_vec()),
            Self::Rsa(pair) => {
                let mut signed = vec![0; pair.public().modulus_len()];
                pair.sign(&signature::RSA_PKCS1_SHA256, &random, message, &mut signed)
                    .ok()?;
                Some(signed)
            }
        }
    }
}
