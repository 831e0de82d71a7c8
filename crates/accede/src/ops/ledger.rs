use std::fmt::{self, Write};

use accede_core::Result;
use accede_ledger::Ledger;

use super::{Access, Operation, Report, request, response};
use crate::Caller;

request! {
    /// As an owner, move this project's SQLite ledger into an empty PostgreSQL database, whole and verified.
    pub struct LedgerMove {
        /// A postgres:// URL
        pub url: String,
    }
}

response! {
    pub struct Moved {
        pub entries: u64,
        /// The last entry's hash, the same in both.
        pub hash: String,
    }
}

impl Operation for LedgerMove {
    const NAME: &'static str = "ledger move";
    const ACCESS: Access = Access::Owner;
    type Response = Moved;

    fn run(&self, caller: &Caller) -> Result<Moved> {
        let moved = Ledger::move_out(&caller.engine.project.state_dir, &self.url)?;
        Ok(Moved { entries: moved.entries, hash: moved.hash })
    }
}

impl Report for Moved {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(
            out,
            "moved {} entries, ending in {}; the SQLite ledger takes no more",
            self.entries, self.hash
        )?;
        writeln!(out, "  next: set ACCEDE_DATABASE to that URL, then: accede serve")
    }
}
