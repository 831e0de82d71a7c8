use std::fmt::{self, Write};

use accede_core::{Entry, Result};

use super::{Access, Operation, Report, request, response};
use crate::{Caller, text};

const DEFAULT_LIMIT: u64 = 50;

request! {
    /// Show the log's latest entries, or verify the whole of it.
    pub struct Log {
        /// Replay the log, and check its hashes, the stored state and the promise
        #[arg(long, conflicts_with_all = ["after", "limit"])]
        #[serde(default)]
        pub verify: bool,
        /// Show the entries that follow this one, instead of the latest
        #[arg(long, value_name = "NUMBER")]
        pub after: Option<u64>,
        /// How many entries to show; 50 by default
        #[arg(long, value_name = "COUNT")]
        pub limit: Option<u64>,
    }
}

response! {
    #[serde(untagged)]
    pub enum Logged {
        Verified { verified: bool, entries: u64, hash: String },
        Entries {
            #[schemars(with = "Vec<serde_json::Value>")]
            entries: Vec<Entry>,
        },
    }
}

impl Operation for Log {
    const NAME: &'static str = "log";
    const ACCESS: Access = Access::Read;
    type Response = Logged;

    fn run(&self, caller: &Caller) -> Result<Logged> {
        caller.catch_up();
        let ledger = &caller.engine.ledger;
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        Ok(match (self.verify, ledger.is_new()) {
            (true, true) => Logged::Verified { verified: true, entries: 0, hash: String::new() },
            (false, true) => Logged::Entries { entries: Vec::new() },
            (true, false) => {
                let verified = caller.engine.audit()?;
                Logged::Verified { verified: true, entries: verified.entries, hash: verified.hash }
            }
            (false, false) => {
                let latest = (ledger.next()?.number - 1).saturating_sub(limit);
                Logged::Entries { entries: ledger.entries(self.after.unwrap_or(latest), limit)? }
            }
        })
    }
}

impl Report for Logged {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        match self {
            Self::Verified { entries, hash, .. } => {
                writeln!(out, "the log verifies: {entries} entries, ending in {hash}")
            }
            Self::Entries { entries } => entries.iter().try_for_each(|entry| text::entry(out, entry)),
        }
    }
}
