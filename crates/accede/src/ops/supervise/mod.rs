//! The supervisor: it runs an agent in a workspace, submits its work, and has it repair what is returned.
//!
//! It starts whatever command it is given, so it is no [`super::Operation`]: only the command line offers it.

mod agent;
mod brief;
mod job;
mod runs;

use std::collections::HashSet;
use std::fmt::{self, Write};
use std::sync::{Mutex, PoisonError};

use accede_core::records::{Budget, UnitState};
use accede_core::{Actor, Amount, Error, Result, Span, check_key};
use accede_engine::view::UnitView;
use accede_workspace::Presence;

use job::Job;
pub use runs::{Run, RunTotals};

use super::item::Board;
use super::land::Land;
use super::start::Start;
use super::{Exit, Report, response};
use crate::mutex::lock;
use crate::{Caller, text};

/// So many items in a row on which the agent only failed point to the agent, such as a lapsed login.
const MOST_FAILURES: usize = 3;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Running an agent")]
pub struct Supervision {
    /// How many times to run the agent again, with the repair brief, if its work is returned or it fails
    #[arg(long, value_name = "N", default_value_t = 0, requires = "command")]
    pub repairs: u8,
    /// Keep this many agents going until no item is open
    #[arg(long, value_name = "N", requires_all = ["next", "command"], conflicts_with = "name", value_parser = clap::value_parser!(u8).range(1..=64))]
    pub jobs: Option<u8>,
    /// The time limit of each run
    #[arg(long, value_name = "DURATION", default_value = "1h", requires = "command")]
    pub timeout: Span,
    /// Charge each run to this budget, and start none that it cannot pay for
    #[arg(long, value_name = "NAME", requires = "command")]
    pub budget: Option<String>,
    /// What to charge for a run until the agent reports its cost. Without it, the budget counts runs.
    #[arg(long, value_name = "AMOUNT", requires = "budget")]
    pub cost: Option<Amount>,
    /// As an owner: the agent's name, for grants. Defaults to agent-UNIT.
    #[arg(long, value_name = "NAME", requires = "command")]
    pub agent: Option<String>,
    /// The agent. It gets its brief on standard input, and in the file that $ACCEDE_BRIEF names.
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<String>,
}

response! {
    /// One unit as `start` prints it, or all that `--jobs` or an idle `--next` worked on.
    #[serde(untagged)]
    pub enum Supervised {
        One(Box<Worked>),
        Many {
            units: Vec<Worked>,
            /// Why it stopped while items were still open.
            stopped: Option<Error>,
        },
    }
}

response! {
    pub struct Worked {
        #[serde(flatten)]
        pub unit: UnitView,
        pub item: Option<String>,
        /// How many times the agent ran.
        pub runs: u32,
        /// What it now waits for, unless it committed.
        pub waiting: Option<String>,
    }
}

/// What the jobs of one supervisor share.
#[derive(Default)]
struct Shift {
    tried: HashSet<String>,
    worked: Vec<Worked>,
    failures: usize,
    stopped: Option<Error>,
}

impl Supervision {
    pub fn run(&self, caller: &Caller, start: &Start) -> Result<Supervised> {
        if let Some(name) = &self.agent {
            check_key("an agent's name", name)?;
            caller.engine.rules()?.policy.require_owner(&caller.actor, "choose an agent's name")?;
        }
        if caller.asks_a_server() {
            crate::worker::token::close_memory()?;
        }
        start.check()?;
        caller.catch_up();
        caller.free_landed_claims();
        caller.renew_guards()?;
        let shift = Mutex::new(Shift::default());
        let keep_going = || loop {
            match self.work_on_one(caller, start, &shift) {
                Ok(true) if self.jobs.is_some() && lock(&shift).stopped.is_none() => {}
                Ok(_) => break,
                Err(error) => {
                    lock(&shift).stopped.get_or_insert(error);
                    break;
                }
            }
        };
        std::thread::scope(|scope| (0..self.jobs.unwrap_or(1)).for_each(|_| drop(scope.spawn(keep_going))));
        let Shift { mut worked, stopped, .. } = shift.into_inner().unwrap_or_else(PoisonError::into_inner);
        // An idle run tries again what earlier ones left held, as by a reviewer that was down.
        if worked.is_empty() && stopped.is_none() {
            if let Err(error) = caller.perform(&Land {}) {
                caller.note(&format!("what is waiting could not be landed: {error}"));
            }
            caller.free_landed_claims();
        }
        match stopped {
            Some(error) if worked.is_empty() => Err(error),
            _ if self.jobs.is_none() && !worked.is_empty() => Ok(Supervised::One(Box::new(worked.remove(0)))),
            stopped => Ok(Supervised::Many { units: worked, stopped }),
        }
    }

    /// Says whether there was anything to work on.
    fn work_on_one(&self, caller: &Caller, start: &Start, shift: &Mutex<Shift>) -> Result<bool> {
        let arrived = std::time::Instant::now();
        let presence = Presence::begin(caller.engine.project.repository()?)?;
        let (token, holder) = (Some(&*presence.token), |unit: &str| self.actor(caller, unit));
        let item = match (&start.item, start.next) {
            (Some(item), _) => Board::fresh(caller)
                .and_then(|board| board.take(item, &start.name, &holder, token, true))
                .map(Some),
            (None, true) => Board::fresh(caller).and_then(|board| {
                let candidates = board.candidates(&|name| lock(shift).tried.contains(name))?;
                // An idle night is no error, even with the budget spent.
                candidates.first().map(|_| self.require_budget(caller)).transpose()?;
                board.take_first(&candidates, &start.name, &holder, token)
            }),
            (None, false) => Ok(None),
        };
        let item = match item {
            Ok(None) if start.next => return presence.end().map(|()| false),
            Err(error) if error.kind != accede_core::ErrorKind::Failed => {
                return presence.end().and(Err(error));
            }
            item => item?,
        };
        lock(shift).tried.extend(item.iter().map(|item| item.name.clone()));
        let name = item.as_ref().map_or(&start.name, |item| &item.unit).clone();
        let job = Job::new(self, caller, caller.acting_as(holder(&name))?, name, item, presence, arrived);
        let (worked, has_failed) = job.run(start)?;
        let mut shift = lock(shift);
        shift.failures = if has_failed { shift.failures + 1 } else { 0 };
        shift.worked.push(worked);
        if shift.failures >= MOST_FAILURES {
            let message =
                format!("the agent failed on {MOST_FAILURES} items in a row, so no more were started");
            return Err(Error::refused("agent-failing", message).hint("see why: accede item list"));
        }
        Ok(true)
    }

    /// An agent that supervises stays the author, so that it can neither review the work nor gain authority.
    fn actor(&self, caller: &Caller, unit: &str) -> Actor {
        match &self.agent {
            _ if caller.actor.is_agent() => caller.actor.clone(),
            Some(name) => Actor::agent(name),
            None => Actor::agent(format!("agent-{unit}")),
        }
    }

    fn estimate(&self) -> Amount {
        self.cost.unwrap_or_else(|| "1".parse().expect("a number"))
    }

    /// Only spares making a workspace in vain. The charge itself decides.
    fn require_budget(&self, caller: &Caller) -> Result<()> {
        let Some(name) = &self.budget else { return Ok(()) };
        let budget = caller.engine.read(|state| Budget::find(state, name, jiff::Timestamp::now()))?;
        if budget.remaining() >= self.estimate() {
            return Ok(());
        }
        let message = format!("{name} has {} left, and a run takes {}", budget.remaining(), self.estimate());
        Err(Error::refused("over-budget", message).hint(match budget.renews {
            Some(renews) => format!("it renews at {renews:.0}"),
            None => format!(
                "an owner raises it: accede budget set {} AMOUNT --period 1d",
                accede_core::quoted(name)
            ),
        }))
    }
}

impl Supervised {
    pub fn idle() -> Self {
        Self::Many { units: Vec::new(), stopped: None }
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::One(worked) => Exit::of_unit(&worked.unit),
            Self::Many { units, stopped } => units
                .iter()
                .map(|worked| Exit::of_unit(&worked.unit))
                .fold(Exit::unless(stopped.is_some()), Exit::max),
        }
    }
}

impl Report for Supervised {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let (units, stopped, detail) = match self {
            Self::One(worked) => (std::slice::from_ref(&**worked), &None, text::Detail::Brief),
            Self::Many { units, stopped } => (&units[..], stopped, text::Detail::Glance),
        };
        if units.is_empty() {
            writeln!(out, "no item is open")?;
        }
        for Worked { unit, waiting, .. } in units {
            text::unit(out, unit, detail)?;
            let is_news = unit.state != UnitState::Held
                && waiting
                    .as_ref()
                    .is_some_and(|why| unit.findings.iter().all(|finding| !why.contains(&finding.message)));
            waiting
                .iter()
                .filter(|_| is_news)
                .try_for_each(|why| writeln!(out, "  {}", why.replace('\n', "\n  ")))?;
        }
        stopped.iter().try_for_each(|error| {
            writeln!(out, "stopped: {error}").and_then(|()| text::hints(out, &error.hints))
        })
    }
}
