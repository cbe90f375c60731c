//! Host names, resolved without the C library.
//!
//! glibc loads the modules that `nsswitch.conf` lists, such as `myhostname`, as shared libraries,
//! and that crashes a static program.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, Result};
use hickory_resolver::config::LookupIpStrategy;
use hickory_resolver::proto::op::Query;
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::{Hosts, TokioResolver};
use reqwest::dns::{Addrs, Resolve, Resolving};

/// Tries the loopback names, then `/etc/hosts`, then the servers in `/etc/resolv.conf`.
pub struct BuiltIn;

impl Resolve for BuiltIn {
    fn resolve(&self, host: reqwest::dns::Name) -> Resolving {
        Box::pin(async move {
            // The client puts the URL's port in place of 0.
            let sockets = look_up(host.as_str())
                .await?
                .into_iter()
                .map(|address| SocketAddr::new(address, 0));
            Ok(Box::new(sockets) as Addrs)
        })
    }
}

async fn look_up(host: &str) -> Result<Vec<IpAddr>> {
    let name = Name::from_str_relaxed(host)?;
    // The library would ask DNS first, for the name under each search domain.
    let local = local_addresses(&name, &Hosts::from_system().unwrap_or_default());
    if !local.is_empty() {
        return Ok(local);
    }
    let mut builder = TokioResolver::builder_tokio()
        .ok()
        .context("/etc/resolv.conf gives no usable name server")?;
    builder.options_mut().ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
    match builder.build()?.lookup_ip(name).await {
        Ok(answer) => Ok(answer.iter().collect()),
        Err(error) if error.is_no_records_found() => anyhow::bail!("the host name is not known"),
        Err(error) => anyhow::bail!("the host name could not be looked up: {error}"),
    }
}

fn local_addresses(name: &Name, hosts: &Hosts) -> Vec<IpAddr> {
    if name.is_localhost() {
        return vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    }
    let mut addresses = Vec::new();
    for kind in [RecordType::A, RecordType::AAAA] {
        if let Some(found) = hosts.lookup_static_host(&Query::query(name.clone(), kind)) {
            let records = found.answers().iter();
            addresses.extend(records.filter_map(|record| record.data.ip_addr()));
        }
    }
    addresses
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_names_and_the_hosts_file_need_no_name_server() {
        let mut hosts = Hosts::default();
        let file = "127.0.0.2 docs my_docs.test # mail\n::1 docs\n";
        hosts.read_hosts_conf(file.as_bytes()).unwrap();
        for (host, expected) in [
            ("localhost", "[127.0.0.1, ::1]"),
            ("localhost.", "[127.0.0.1, ::1]"),
            ("mcp.localhost", "[127.0.0.1, ::1]"),
            ("docs", "[127.0.0.2, ::1]"),
            ("my_docs.test", "[127.0.0.2]"),
            ("mail", "[]"),
            ("localhost.test", "[]"),
        ] {
            let name = Name::from_str_relaxed(host).unwrap();
            let found = local_addresses(&name, &hosts);
            assert_eq!(format!("{found:?}"), expected, "{host}");
        }
    }
}
