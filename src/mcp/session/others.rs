//! Lists a server again as other clients, each under both kinds of revision.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use reqwest::header::HeaderValue;
use tokio::time::Instant;

use super::Session;
use crate::mcp::{Bounds, Client, Failure, Job, Listing};

/// Each may be a process of its own.
const CLIENTS_AT_ONCE: usize = 4;

/// What the first listing leaves for the others. It has also installed the server, which several
/// processes at once might not manage.
pub(super) struct Revisit<'a> {
    pub job: &'a Job,
    pub bounds: Bounds,
    pub first: &'a Listing,
    pub bearer: Option<HeaderValue>,
    pub deadline: Instant,
    pub time_to_start: Duration,
}

impl Revisit<'_> {
    /// In the order of the job's `others`.
    pub async fn list_all(&self) -> Vec<Result<Vec<Listing>, Failure>> {
        let clients = &self.job.others;
        let listings = stream::iter(clients).map(|&client| self.list_both_ways(client));
        let mut results: Vec<_> = listings.buffered(CLIENTS_AT_ONCE).collect().await;
        // A server that holds a port or a lock serves only one client at a time.
        for (result, &client) in results.iter_mut().zip(clients) {
            if result.is_err() && clients.len() > 1 && Instant::now() < self.deadline {
                *result = self.list_both_ways(client).await;
            }
        }
        results
    }

    async fn list_both_ways(&self, client: Client) -> Result<Vec<Listing>, Failure> {
        let mut listings = vec![self.list(client).await?];
        if listings[0].client.is_stateless() {
            let with_handshake = client.with_handshake();
            let older = if with_handshake == self.job.client {
                self.first.clone()
            } else {
                self.list(with_handshake).await?
            };
            listings.extend(Some(older).filter(|older| !older.client.is_stateless()));
        }
        Ok(listings)
    }

    async fn list(&self, client: Client) -> Result<Listing, Failure> {
        let mut session = Session::open_as(self.job, client, self.bounds, self.bearer.clone())?;
        session.time_to_start = self.time_to_start;
        let (outcome, _) = session.run(self.deadline).await;
        outcome.listing
    }
}
