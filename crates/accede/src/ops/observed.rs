use std::fmt::{self, Write};

use accede_core::records::Accesses;
use accede_core::validate::observed::undeclared;
use accede_core::{Finding, Result};

use super::{Access, Operation, Report, request, response};
use crate::{Caller, text};

request! {
    /// Show what a unit's commands were seen to do, or add what another watcher saw.
    pub struct Observed {
        /// Defaults to the unit whose workspace this is
        pub unit: Option<String>,
        /// A file that it read: relative to the project's top, or starting with / or ~/
        #[arg(long = "read", value_name = "PATH")]
        #[serde(default)]
        pub reads: Vec<String>,
        /// A file that it wrote
        #[arg(long = "wrote", value_name = "PATH")]
        #[serde(default)]
        pub writes: Vec<String>,
        /// A program that it started
        #[arg(long = "started", value_name = "PATH")]
        #[serde(default)]
        pub programs: Vec<String>,
        /// An address that it contacted
        #[arg(long = "contacted", value_name = "HOST:PORT")]
        #[serde(default)]
        pub addresses: Vec<String>,
    }
}

response! {
    pub struct Seen {
        pub unit: String,
        #[serde(flatten)]
        pub accesses: Accesses,
        pub findings: Vec<Finding>,
    }
}

impl Operation for Observed {
    const NAME: &'static str = "observed";
    const ACCESS: Access = Access::Write;
    type Response = Seen;

    fn run(&self, caller: &Caller) -> Result<Seen> {
        let unit = caller.unit(self.unit.as_deref())?;
        let mut seen = Accesses::default();
        for (set, items) in
            seen.sets().into_iter().zip([&self.reads, &self.writes, &self.programs, &self.addresses])
        {
            set.extend(items.iter().cloned());
        }
        if caller.is_client() && seen != Accesses::default() {
            caller.require_author(&unit)?;
        }
        let accesses = caller.engine.observe(&caller.actor, &unit.name, seen)?;
        Ok(Seen { findings: undeclared(&unit, &accesses), unit: unit.name, accesses })
    }
}

impl Report for Seen {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let Accesses { reads, writes, programs, addresses, incomplete } = &self.accesses;
        let (reads, writes, programs, addresses) =
            (reads.len(), writes.len(), programs.len(), addresses.len());
        let cut = if *incomplete { ", and more that are not kept" } else { "" };
        writeln!(
            out,
            "observed in {}: files read {reads}, written {writes}; programs {programs}; addresses {addresses}{cut}",
            self.unit
        )?;
        self.findings.iter().try_for_each(|finding| text::finding(out, finding, text::Detail::Brief))
    }
}
