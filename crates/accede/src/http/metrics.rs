//! Counts for Prometheus, in its text format. No label holds anything that a caller wrote.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use accede_core::Result;
use accede_core::records::{Effect, EffectState, Unit, UnitState};
use accede_core::state::{Records, Select};
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Refusal, Server};
use crate::asynchronous::blocking;
use crate::mutex::lock;

const BUCKETS: [f64; 10] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 600.0, f64::INFINITY];

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    responses: BTreeMap<u16, u64>,
    exits: BTreeMap<(&'static str, u8), u64>,
    times: BTreeMap<&'static str, Histogram>,
}

#[derive(Default)]
struct Histogram {
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

impl Metrics {
    pub fn observe(&self, operation: &'static str, exit: u8, time: Duration) {
        let (mut counts, seconds) = (lock(&self.0), time.as_secs_f64());
        *counts.exits.entry((operation, exit)).or_default() += 1;
        let histogram = counts.times.entry(operation).or_default();
        histogram.seconds += seconds;
        for (count, bound) in histogram.within.iter_mut().zip(BUCKETS) {
            *count += u64::from(seconds <= bound);
        }
    }
}

pub async fn count(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    *lock(&server.metrics.0).responses.entry(response.status().as_u16()).or_default() += 1;
    response
}

pub async fn show(State(server): State<Arc<Server>>) -> Result<impl IntoResponse, Refusal> {
    let page = blocking(move || {
        let mut page = Page::default();
        page.ledger(&server)?;
        page.calls(&lock(&server.metrics.0));
        Ok(page.text)
    });
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4")], page.await?))
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        self.text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
    }

    /// `rest` is what follows the family's name: a suffix, and labels.
    fn sample(&mut self, rest: impl Display, value: impl Display) {
        self.text += &format!("{}{rest} {value}\n", self.family);
    }

    fn ledger(&mut self, server: &Server) -> Result<()> {
        let ledger = &server.caller.engine.ledger;
        let (units, effects): (Vec<Unit>, Vec<Effect>) = ledger.read(|state| {
            Ok((state.select(Select::Lists(Unit::LIVE))?, state.select(Select::Lists(Effect::OPEN))?))
        })?;
        let next = ledger.next()?;
        self.family("accede_log_entries_total", "counter", "Entries in the log.");
        self.sample("", next.number - 1);
        self.family("accede_units", "gauge", "Units that are neither committed nor withdrawn.");
        for state in [UnitState::Open, UnitState::Queued, UnitState::Held, UnitState::Returned] {
            self.sample(
                format_args!("{{state=\"{state}\"}}"),
                units.iter().filter(|unit| unit.state == state).count(),
            );
        }
        self.family("accede_queue_wait_seconds", "gauge", "How long the oldest queued unit has waited.");
        let oldest =
            units.iter().filter(|unit| unit.state == UnitState::Queued).map(|unit| unit.changed_at).min();
        self.sample("", next.time.duration_since(oldest.unwrap_or(next.time)).as_secs_f64());
        self.family("accede_effects", "gauge", "Effects that are not finished.");
        for state in [EffectState::Pending, EffectState::Sending, EffectState::Unknown] {
            let count = effects.iter().filter(|effect| effect.progress.state == state).count();
            self.sample(format_args!("{{state=\"{state}\"}}"), count);
        }
        Ok(())
    }

    fn calls(&mut self, counts: &Counts) {
        self.family("accede_http_responses_total", "counter", "Responses of this server.");
        for (status, count) in &counts.responses {
            self.sample(format_args!("{{status=\"{status}\"}}"), count);
        }
        self.family("accede_operations_total", "counter", "Operations under /v1, by exit status.");
        for ((operation, exit), count) in &counts.exits {
            self.sample(format_args!("{{operation=\"{operation}\",exit=\"{exit}\"}}"), count);
        }
        self.family("accede_operation_seconds", "histogram", "How long those operations took.");
        for (operation, Histogram { within, seconds }) in &counts.times {
            let label = format!("operation=\"{operation}\"");
            for (count, bound) in within.iter().zip(BUCKETS) {
                let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".to_owned() };
                self.sample(format_args!("_bucket{{{label},le=\"{bound}\"}}"), count);
            }
            self.sample(format_args!("_sum{{{label}}}"), seconds);
            self.sample(format_args!("_count{{{label}}}"), within[BUCKETS.len() - 1]);
        }
    }
}
