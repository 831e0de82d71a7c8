use std::fmt::{self, Write};

use accede_core::records::Commitment;
use accede_core::{Actor, Entry, Event, Result};
use jiff::Timestamp;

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
        /// With --json, give each entry as a sentence, and not whole
        #[arg(long, conflicts_with = "verify")]
        #[serde(default)]
        pub brief: bool,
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
        Brief { lines: Vec<Line> },
    }
}

response! {
    pub struct Line {
        pub number: u64,
        #[schemars(with = "String")]
        pub time: Timestamp,
        pub actor: Actor,
        pub text: String,
        /// The units and the ids of the effects that it is about.
        pub units: Vec<String>,
        pub effects: Vec<String>,
    }
}

impl Line {
    fn of(entry: &Entry) -> Self {
        let of_tasks = |tasks: &[Commitment]| {
            let units = tasks.iter().flat_map(|task| &task.units).map(|unit| unit.unit.clone());
            let effects = tasks.iter().flat_map(|task| &task.effects).map(|effect| effect.id.clone());
            (units.collect(), effects.collect())
        };
        let (units, effects) = match &entry.event {
            Event::Started(unit) => (vec![unit.name.clone()], Vec::new()),
            Event::Proposed { unit, .. }
            | Event::Reviewed { unit, .. }
            | Event::Answered { unit, .. }
            | Event::Waived { unit, .. }
            | Event::Observed { unit, .. }
            | Event::Judged { unit, .. }
            | Event::Withdrawn { unit } => (vec![unit.clone()], Vec::new()),
            Event::Committed(task) => of_tasks(std::slice::from_ref(task)),
            Event::Decided(intent) => of_tasks(&intent.tasks),
            Event::EffectAttempted { effect }
            | Event::EffectSetAside { effect }
            | Event::EffectRejoined { effect }
            | Event::EffectAdvanced { effect, .. }
            | Event::EffectHappenedLate { effect, .. } => (Vec::new(), vec![effect.clone()]),
            Event::ReversalQueued(effect) => (Vec::new(), vec![effect.id.clone()]),
            _ => Default::default(),
        };
        let text = text::describe(&entry.event);
        Self { number: entry.number, time: entry.time, actor: entry.actor.clone(), text, units, effects }
    }

    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "{:>5}  {:.0}  {}: {}", self.number, self.time, self.actor.name, self.text)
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
        let shown = |entries: Vec<Entry>| match self.brief {
            true => Logged::Brief { lines: entries.iter().map(Line::of).collect() },
            false => Logged::Entries { entries },
        };
        Ok(match (self.verify, ledger.is_new()) {
            (true, true) => Logged::Verified { verified: true, entries: 0, hash: String::new() },
            (false, true) => shown(Vec::new()),
            (true, false) => {
                let verified = caller.engine.audit()?;
                Logged::Verified { verified: true, entries: verified.entries, hash: verified.hash }
            }
            (false, false) => {
                let latest = (ledger.next()?.number - 1).saturating_sub(limit);
                shown(ledger.entries(self.after.unwrap_or(latest), limit)?)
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
            Self::Entries { entries } => entries.iter().try_for_each(|entry| Line::of(entry).write(out)),
            Self::Brief { lines } => lines.iter().try_for_each(|line| line.write(out)),
        }
    }
}
