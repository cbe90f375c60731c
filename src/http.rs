//! The HTTP client that MCP servers, GitHub and a probed model are reached with.

mod resolver;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

pub const IS_STATIC_GLIBC: bool = cfg!(all(target_env = "gnu", target_feature = "crt-static"));

/// Honours the proxy variables. It trusts the bundled roots, since the image has no others, and
/// also the system's or those in `SSL_CERT_FILE` and `SSL_CERT_DIR`.
pub fn client() -> Result<reqwest::ClientBuilder> {
    let mut roots = rustls::RootCertStore {
        roots: webpki_roots::TLS_SERVER_ROOTS.to_vec(),
    };
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let tls = rustls::ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        // Node, uvicorn and Apache close a connection that is idle for 5 s, and a request sent just
        // then is lost.
        .pool_idle_timeout(Duration::from_secs(2))
        .user_agent(concat!("flowpin/", env!("CARGO_PKG_VERSION")));
    // The system's resolver is better where it works, as it knows of VPNs and mDNS.
    Ok(if IS_STATIC_GLIBC {
        builder.dns_resolver(resolver::BuiltIn)
    } else {
        builder
    })
}

/// The whole body, or `None` as soon as it is over `most_bytes`.
pub async fn body_within(
    response: &mut reqwest::Response,
    most_bytes: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > most_bytes {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn no_request_is_sent_on_a_connection_that_the_server_may_be_closing() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        // It answers a connection's first request, and hangs up on its second.
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let _ = stream.read(&mut [0; 4096]);
                let _ = stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n");
                let _ = stream.read(&mut [0; 4096]);
            }
        });
        let client = client().unwrap().no_proxy().build().unwrap();
        assert_eq!(client.post(&url).send().await.unwrap().status(), 204);
        tokio::time::sleep(Duration::from_secs(3)).await;
        assert_eq!(client.post(&url).send().await.unwrap().status(), 204);
    }
}
