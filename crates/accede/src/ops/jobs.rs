use std::fmt::{self, Write};

use accede_core::Result;
use accede_engine::jobs::{Activity, ConnectedWorker, RunningJob};

use super::{Access, Operation, Report, request};
use crate::{Caller, text};

const LINES_SHOWN: usize = 5;

request! {
    /// Show the checks and reviews that are running now, with their output so far, and the connected workers.
    pub struct Jobs {}
}

impl Operation for Jobs {
    const NAME: &'static str = "jobs";
    const ACCESS: Access = Access::Read;
    type Response = Activity;

    fn run(&self, caller: &Caller) -> Result<Activity> {
        caller.engine.activity()
    }
}

impl Report for Activity {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        if self.jobs.is_empty() {
            writeln!(out, "nothing is running")?;
        }
        for RunningJob { about, waiting, worker, since, output } in &self.jobs {
            let (state, place) = match worker {
                Some(worker) => ("running", format!("worker {worker}, ")),
                None => (if *waiting { "waiting" } else { "running" }, String::new()),
            };
            writeln!(
                out,
                "{state:<10} `{}` on {} ({place}began {})",
                about.name,
                about.label,
                text::ago(*since)
            )?;
            let lines: Vec<&str> = output.lines().rev().take(LINES_SHOWN).collect();
            lines.iter().rev().try_for_each(|line| writeln!(out, "    | {line}"))?;
        }
        for ConnectedWorker { name, slots, busy } in &self.workers {
            writeln!(out, "worker     {name}, {busy} of {slots} busy")?;
        }
        self.problem.iter().try_for_each(|finding| text::finding(out, finding, text::Detail::Brief))
    }
}
