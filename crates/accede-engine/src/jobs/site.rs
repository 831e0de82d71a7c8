//! Carrying out an order on this machine, be it the coordinator's or a worker's.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use accede_core::{Error, Result};
use accede_git::Repository;

use super::{Order, Outcome, Run};
use crate::checks::CheckTree;
use crate::process::Process;

/// The code of the error that ends a run whose result nobody wants any more.
pub const STOPPED: &str = "stopped";
/// How many bytes of a running job's output are shown.
pub(super) const LIVE_OUTPUT: usize = 16_000;

/// A repository that has the order's commit, and which of its trees to use.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub repository: &'a Repository,
    /// A worker has a tree for each of its slots.
    pub slot: Option<u8>,
}

/// One order being carried out.
#[derive(Clone, Copy)]
pub(crate) struct Running<'a> {
    pub site: Site<'a>,
    pub order: &'a Order,
    stop: &'a AtomicBool,
    on_line: &'a dyn Fn(&str),
}

impl Site<'_> {
    pub fn run(self, order: &Order, stop: &AtomicBool, on_line: &dyn Fn(&str)) -> Result<Outcome> {
        let (started, running) = (Instant::now(), Running { site: self, order, stop, on_line });
        let outcome = match &order.run {
            Run::Check(check) => CheckTree::new(running, check).run_with_retries()?,
            Run::Review(review) => crate::reviewer::read(running, review)?,
        };
        // A command that we ended has not failed.
        if running.is_stopped() {
            return Err(stopped());
        }
        Ok(Outcome { milliseconds: started.elapsed().as_millis() as u64, ..outcome })
    }

    /// A name that no other slot uses.
    pub(crate) fn own(self, name: &str) -> String {
        self.slot.map_or_else(|| name.to_owned(), |slot| format!("{name}-{slot}"))
    }

    pub(crate) fn tree(self, name: &str) -> PathBuf {
        self.repository.home().join(self.own(name))
    }
}

impl<'a> Running<'a> {
    /// Proposed code is no owner, and gets no secret.
    pub fn confine(self, process: Process<'a>, agent: &str) -> Process<'a> {
        let process = process.without(&self.order.withheld).env("ACCEDE_AGENT", agent);
        process.on_line(self.on_line).stop_when(self.stop)
    }

    pub fn is_stopped(self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

pub(super) fn stopped() -> Error {
    Error::refused(STOPPED, "its result is no longer wanted")
}

/// Does `work`, which is given a place for its lines of output. Meanwhile `show` gets the end of them, every so often.
pub fn watched<T>(
    every: Duration,
    mut show: impl FnMut(String) + Send,
    work: impl FnOnce(&dyn Fn(&str)) -> T,
) -> T {
    let output = Mutex::new(String::new());
    let output = || output.lock().unwrap_or_else(PoisonError::into_inner);
    std::thread::scope(|scope| {
        let (_working, ended) = channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(every) == Err(RecvTimeoutError::Timeout) {
                let text = last(&output(), LIVE_OUTPUT).to_owned();
                show(text);
            }
        });
        work(&|line| {
            let mut output = output();
            output.extend([line, "\n"]);
            if output.len() > 2 * LIVE_OUTPUT {
                *output = last(&output, LIVE_OUTPUT).to_owned();
            }
        })
    })
}

/// The end of a text, in at most so many bytes.
pub(crate) fn last(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
