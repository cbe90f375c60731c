//! `--verbose`: the `tracing` events of this crate on stderr, escaped and masked as reports are.

use std::io;

use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

pub fn enable() {
    let lines = tracing_subscriber::fmt::layer()
        .event_format(SafeLine)
        .with_writer(io::stderr);
    // Libraries' events may hold whole requests, headers and all.
    let own = filter_fn(|event| event.target().starts_with(env!("CARGO_CRATE_NAME")));
    let subscriber = tracing_subscriber::registry().with(own).with(lines);
    // It fails only if logging is on already.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

struct SafeLine;

impl<S, N> FormatEvent<S, N> for SafeLine
where
    S: tracing::Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &tracing::Event<'_>,
    ) -> std::fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        writeln!(out, "debug: {}", super::console::escaper().line(&message))
    }
}
