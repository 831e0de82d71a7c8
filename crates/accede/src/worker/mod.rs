//! `accede worker`: running a server's checks and reviews on another machine.

mod slot;
mod store;
pub(crate) mod token;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use accede_core::{Context, Error, Result, Span};
use accede_engine::jobs::Seat;
use futures_util::future::try_join_all;

use crate::asynchronous::blocking;
use crate::http::Client;
use crate::ops::{Report, response};
use slot::Slot;
use store::Store;

const SERVER: &str = "ACCEDE_SERVER";

/// Run the checks and reviews of the server at ACCEDE_SERVER in this folder, with a worker's ACCEDE_TOKEN.
#[derive(clap::Args)]
pub struct Worker {
    /// How many to run at once, each in a tree of its own
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=32))]
    jobs: u8,
    /// How long this worker may be silent before its jobs go to others
    #[arg(long, value_name = "DURATION", default_value = "10s")]
    patience: Span,
    /// Read the token from standard input, so that it is in no process's environment
    #[arg(long)]
    token_stdin: bool,
}

response! {
    pub struct Working {
        pub server: String,
        pub folder: std::path::PathBuf,
        pub jobs: u8,
    }
}

impl Report for Working {
    fn write(&self, out: &mut dyn std::fmt::Write) -> std::fmt::Result {
        let Self { server, folder, jobs } = self;
        writeln!(out, "taking jobs from {server}, {jobs} at a time, in {}", folder.display())
    }
}

/// What the slots share.
struct Shop {
    client: Client,
    store: Store,
    /// Set once no more jobs are to be taken.
    is_closing: AtomicBool,
    note: Box<dyn Fn(&str) + Send + Sync>,
}

impl Worker {
    /// Works until SIGINT or SIGTERM, and then finishes its jobs unless the signal comes again.
    pub(crate) fn run(
        self,
        folder: &Path,
        note: impl Fn(&str) + Send + Sync + 'static,
        announce: impl FnOnce(&Working) -> Result<()>,
    ) -> Result<()> {
        let server = std::env::var(SERVER).ok().filter(|url| !url.is_empty()).ok_or_else(|| {
            Error::input("usage", format!("{SERVER} is not set")).hint("set it to the URL of `accede serve`")
        })?;
        let client = Client::new(&server, Some(&token::take(self.token_stdin)?))?;
        let mut process = [0; 8];
        getrandom::fill(&mut process).context("name this worker")?;
        let seat =
            Seat { name: String::new(), process: hex::encode(process), slot: 0, patience: self.patience };
        seat.check()?;
        let store = Store::open(folder)?;
        let working = Working { server, folder: store.folder.clone(), jobs: self.jobs };
        let shop = Arc::new(Shop { client, store, is_closing: false.into(), note: Box::new(note) });
        Slot::new(shop.clone(), seat.clone()).leave()?;

        let runtime = crate::asynchronous::runtime()?;
        let outcome = runtime.block_on(async {
            let mut stop = crate::asynchronous::stop_signal()?;
            announce(&working)?;
            let start = |slot| {
                let slot = Slot::new(shop.clone(), Seat { slot, ..seat.clone() });
                blocking(move || slot.work())
            };
            let signals = async {
                stop().await;
                shop.is_closing.store(true, Ordering::Relaxed);
                (shop.note)("taking no more jobs; signal again to give up those that are running");
                stop().await;
            };
            tokio::select! {
                ended = try_join_all((1..=self.jobs).map(start)) => ended.map(drop),
                () = signals => Ok(()),
            }
        });
        runtime.shutdown_background();
        outcome
    }
}
