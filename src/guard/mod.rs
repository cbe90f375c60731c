//! `flowpin guard`: a proxy that holds each call to the pin file and the policy.
//!
//! [`session`] makes every decision, and does no I/O. This file is the relay around it: one thread
//! that reads the client and the server, and tells the session the time.

mod audit;
mod local;
mod message;
pub mod pins;
mod pipes;
mod places;
mod remote;
mod session;
mod setup;

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use ring::rand::{SystemRandom, generate};
use tokio::net::unix::pipe::Sender;
use tokio::time::{MissedTickBehavior, interval, sleep_until, timeout};

use self::audit::Audit;
use self::local::Local;
use self::message::Frame;
use self::pipes::{Lines, Outbox};
use self::remote::Remote;
use self::session::{Decision, Input, Ports, Session, Setback, Settings};
use crate::launch::guard::Arguments;
use crate::mcp::endpoint::Address;
use crate::mcp::{self, Failure, Job};
use crate::report::console::log;
use crate::text::source::hex;
use crate::text::words::quote;

const TICK: Duration = Duration::from_millis(50);
/// How long the last replies are waited for once the client has closed its output.
const LINGER: Duration = Duration::from_secs(2);

/// What comes from the server's side.
enum Arrival {
    Frame(Frame),
    /// The request with this key will get no reply.
    Failure(String, String, Setback),
    /// The server's input is no longer full.
    Room,
    /// The server is gone, for this reason.
    End(String),
}

enum Server {
    Local(Box<Local>),
    Remote(Remote),
}

struct Wires {
    name: String,
    client: Outbox<Sender>,
    server: Server,
    audit: Option<Audit>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (pins, job) = setup::load(arguments)?;
    let secret: [u8; 16] = generate(&SystemRandom::new())
        .map_err(|_| anyhow!("the system gives no random numbers"))?
        .expose();
    let time_limit = Duration::from_secs_f64(arguments.timeout);
    let settings = Settings {
        dry_run: arguments.dry_run,
        timeout: time_limit,
        secret: format!("flowpin-{}", hex(&secret)),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = tokio::task::LocalSet::new().block_on(&runtime, async {
        let (stdout, copier) = pipes::stdout()?;
        let wires = Wires {
            name: quote(&arguments.server),
            client: Outbox::new(stdout),
            server: Server::open(job).map_err(|failure| anyhow!(describe(&failure)))?,
            audit: arguments.audit.clone().map(|path| Audit {
                path: path.into(),
                server: arguments.server.clone(),
            }),
        };
        let mut session = Session::new(wires, pins, settings, Instant::now());
        let outcome = relay(&mut session, time_limit).await;
        session.close(&match &outcome {
            Ok(()) => "the guard is stopping".to_owned(),
            Err(error) => error.to_string(),
        });
        session.ports.close().await;
        copier.map(std::thread::JoinHandle::join);
        outcome
    });
    // This does not wait for a stuck name lookup.
    runtime.shutdown_background();
    outcome
}

/// Until the client leaves or, which is an error, the server does.
async fn relay(session: &mut Session<Wires>, time_limit: Duration) -> Result<()> {
    let mut stdin = Lines::new(pipes::stdin()?);
    let mut interruption = pin!(mcp::interruption());
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut client_left: Option<Instant> = None;
    // While the server's input is full, the client is not read, and so could leave unnoticed.
    let mut stuck_since: Option<Instant> = None;
    while client_left.is_none_or(|left| session.owes_a_reply() && left.elapsed() < LINGER) {
        let (is_waiting, may_hear) = (session.is_waiting(), session.may_hear_client());
        let Wires { client, server, .. } = &mut session.ports;
        let has_room = !client.is_full();
        let may_read_client = has_room && may_hear && !server.is_full() && client_left.is_none();
        let is_stuck = has_room && server.is_full();
        stuck_since = is_stuck.then(|| stuck_since.unwrap_or_else(Instant::now));
        let give_up = stuck_since.unwrap_or_else(Instant::now) + time_limit;
        tokio::select! {
            biased;
            written = client.flush(), if !client.is_empty() => {
                if written.is_err() {
                    break;
                }
            }
            caught = &mut interruption => return Ok(caught?),
            _ = ticks.tick(), if is_waiting => session.tick(Instant::now()),
            frame = stdin.next(), if may_read_client => match frame {
                Some(frame) => session.hear_client(&frame, Instant::now()),
                None => {
                    client_left = Some(Instant::now());
                    session.hear_no_more();
                }
            },
            arrival = server.next(has_room) => match arrival {
                Arrival::Frame(frame) => {
                    stuck_since = None;
                    session.hear_server(&frame, Instant::now());
                }
                Arrival::Failure(key, cause, setback) => {
                    session.hear_failure(&key, &cause, setback, Instant::now());
                }
                Arrival::Room => {}
                Arrival::End(cause) => bail!(cause),
            },
            () = sleep_until(give_up.into()), if is_stuck => bail!("the server has stopped reading"),
        }
        session.settle();
    }
    Ok(())
}

fn describe(failure: &Failure) -> String {
    match &failure.help {
        Some(help) => format!("{failure} ({help})"),
        None => failure.to_string(),
    }
}

impl Server {
    fn open(job: Job) -> Result<Self, Failure> {
        // Signing in borrows it, for as long as the process runs.
        let job: &'static Job = Box::leak(Box::new(job));
        Ok(match &job.address {
            Address::Process(process) => Self::Local(Box::new(Local::start(process)?)),
            Address::Remote(address) => Self::Remote(Remote::new(job, address)?),
        })
    }

    fn is_full(&self) -> bool {
        match self {
            Self::Local(local) => local.input.is_full(),
            Self::Remote(remote) => remote.is_full(),
        }
    }

    async fn next(&mut self, may_read: bool) -> Arrival {
        match self {
            Self::Local(local) => local.next(may_read).await,
            Self::Remote(remote) if may_read => remote.next().await,
            Self::Remote(_) => std::future::pending().await,
        }
    }
}

impl Wires {
    async fn close(mut self) {
        let _ = timeout(LINGER, self.client.flush()).await;
        match self.server {
            Server::Local(local) => local.stop().await,
            Server::Remote(remote) => remote.stop().await,
        }
    }
}

impl Ports for Wires {
    fn to_client(&mut self, message: &str) {
        self.client.push(message);
    }

    fn to_server(&mut self, message: &str, input: Option<Input>) {
        match &mut self.server {
            Server::Local(local) => local.input.push(message),
            Server::Remote(remote) => remote.send(message, input),
        }
    }

    fn record(&mut self, decision: &Decision) -> bool {
        self.audit
            .as_ref()
            .is_none_or(|audit| audit.append(decision))
    }

    fn warn(&mut self, warning: &str) {
        log("warning", &format!("{}: {warning}", self.name));
    }
}
