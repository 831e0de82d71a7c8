//! One seed's world: its chance, its clock, and processes that pause and crash.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use accede_core::records::{Effect, Intent};
use accede_core::state::{Record, Records, Select};
use accede_core::{Error, Policy, Result};
use accede_engine::outbox::needs_owner;
use accede_ledger::Ledger;
use fastrand::Rng;
use jiff::Timestamp;

use crate::marks::Marks;
use crate::receiver::Receivers;
use crate::trunk::Branch;

const TURNS: usize = 40;
const DEEPEST_PAUSE: u32 = 3;
const CALM_ROUNDS: usize = 200;
/// A midnight, when the window opens.
const START: i64 = 20_000 * 86_400_000;

/// How a process ends, when it does not return.
enum Halt {
    Crash,
    /// A process that ran during its pause failed.
    Fault(Error),
}

/// What a seed dwells on. Rare branches need many steps of one kind in a row.
#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    Refusals,
    Code,
    Outbox,
}

#[derive(Default)]
struct Clock {
    milliseconds: AtomicI64,
    /// How many readings from now a process stalls, between recording an attempt and sending it.
    stalls_in: AtomicU32,
}

pub struct World<'a> {
    pub ledger: Ledger,
    pub policies: &'a [Policy],
    pub marks: Mutex<Marks>,
    pub branch: Mutex<Branch>,
    pub receivers: Mutex<Receivers>,
    /// The names of the units so far.
    pub units: Mutex<Vec<String>>,
    pub focus: Focus,
    /// How many requests are lost, in percent. Where few are, lookups fail instead.
    pub losses: u32,
    chance: Mutex<Rng>,
    clock: Arc<Clock>,
    /// How often things go wrong, in percent of the usual rate.
    severity: u32,
    is_calm: AtomicBool,
    paused: AtomicU32,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no process crashes while it holds a lock")
}

impl<'a> World<'a> {
    pub fn new(seed: u64, policies: &'a [Policy]) -> Self {
        let (mut chance, clock) = (Rng::with_seed(seed), Arc::new(Clock::default()));
        clock.milliseconds.store(START, Relaxed);
        let reader = clock.clone();
        let ledger = Ledger::simulated(Arc::new(move || {
            if reader.stalls_in.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1) {
                reader.milliseconds.fetch_add(60_000, Relaxed);
            }
            reader.now()
        }));
        Self {
            ledger,
            policies,
            marks: Mutex::default(),
            branch: Mutex::new(Branch::new(usize::from(chance.u8(..4) == 0))),
            receivers: Mutex::default(),
            units: Mutex::default(),
            focus: [Focus::Refusals, Focus::Code, Focus::Outbox][(seed % 3) as usize],
            losses: [10, 45][chance.usize(..2)],
            severity: [50, 100, 200][chance.usize(..3)],
            chance: Mutex::new(chance),
            clock,
            is_calm: AtomicBool::new(false),
            paused: AtomicU32::new(0),
        }
    }

    pub fn live(&self) -> Result<()> {
        self.found()?;
        (0..TURNS * if self.focus == Focus::Outbox { 2 } else { 1 }).try_for_each(|_| self.take_turn())?;
        self.is_calm.store(true, Relaxed);
        for _ in 0..CALM_ROUNDS {
            self.deliver_all();
            self.recover()?;
            let open = self.ledger.read(|state| state.select::<Effect>(Select::Lists(Effect::OPEN)))?;
            if open.is_empty() && self.ledger.read(|state| state.only::<Intent>())?.is_none() {
                return Ok(());
            }
            let before = self.ledger.next()?.number;
            for effect in &open {
                if needs_owner(effect) { self.resolve(&effect.id) } else { self.work_on(effect) }?;
            }
            // When nothing moves, go to the next day's window.
            let until_midnight = 86_400_000 - self.now().as_millisecond() as u64 % 86_400_000;
            let is_still = self.ledger.next()?.number == before;
            self.wait(Duration::from_millis(if is_still { until_midnight } else { 30_000 }));
        }
        Err(Error::failed("stuck", "the outbox does not drain, though the faults have stopped"))
    }

    /// Runs one process, to its end or its crash.
    fn take_turn(&self) -> Result<()> {
        // The chances of each kind of process below, in percent.
        let shares = match self.focus {
            Focus::Refusals => [30, 8, 4, 2, 24, 2, 10, 12, 8],
            Focus::Code => [22, 4, 26, 10, 10, 1, 14, 4, 9],
            Focus::Outbox => [8, 1, 0, 0, 74, 4, 0, 2, 11],
        };
        let mut left = self.below(100) as i32;
        let kind = shares.iter().position(|share| {
            left -= share;
            left < 0
        });
        let process = || match kind {
            Some(0) => self.propose(),
            Some(1) => self.decide_directly(None),
            Some(2) => self.land(),
            Some(3) => self.recover(),
            Some(4) => self.some_effect()?.map_or(Ok(()), |effect| self.work_on(&effect)),
            Some(5) => self.some_effect()?.map_or(Ok(()), |effect| self.resolve(&effect.id)),
            Some(6) => self.answer(),
            Some(7) => self.govern(),
            _ => {
                self.drift();
                Ok(())
            }
        };
        let halt = catch_unwind(AssertUnwindSafe(process)).map_err(|payload| payload.downcast::<Halt>());
        match halt.map_err(|halt| *halt.unwrap_or_else(|panic| resume_unwind(panic))) {
            Ok(Err(error)) if matches!(&*error.code, "publish-unknown" | "unreachable") => Ok(()),
            Ok(outcome) => outcome,
            Err(Halt::Crash) => Ok(()),
            Err(Halt::Fault(error)) => Err(error),
        }
    }

    /// Time passes, late messages arrive, and others commit to the trunk.
    fn drift(&self) {
        match self.below(10) {
            0..2 => self.deliver_push(),
            2..4 => self.deliver_request(),
            4 => self.commit_from_outside(),
            _ => self.wait(Duration::from_secs([1, 5, 15, 30, 30, 100, 400, 1000][self.below(8)])),
        }
    }

    /// A point between two transactions, where the process may pause while others run, and may crash.
    pub fn hazard(&self, place: &'static str) {
        if self.paused.load(Relaxed) < DEEPEST_PAUSE && self.goes_wrong(12) {
            self.mark(&format!("paused {place}"));
            self.paused.fetch_add(1, Relaxed);
            let others = (0..=self.below(6)).try_for_each(|_| self.take_turn());
            self.paused.fetch_sub(1, Relaxed);
            others.unwrap_or_else(|error| resume_unwind(Box::new(Halt::Fault(error))));
        }
        if self.goes_wrong(6) {
            self.mark(&format!("crashed {place}"));
            resume_unwind(Box::new(Halt::Crash));
        }
    }

    pub fn maybe_stall(&self) {
        self.clock.stalls_in.store(if self.goes_wrong(4) { 2 } else { 0 }, Relaxed);
    }

    pub fn goes_wrong(&self, percent: u32) -> bool {
        !self.is_calm.load(Relaxed) && lock(&self.chance).u32(..10_000) < percent * self.severity
    }

    pub fn below(&self, bound: usize) -> usize {
        lock(&self.chance).usize(..bound)
    }

    pub fn one_in(&self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<'b, T>(&self, items: &'b [T]) -> Option<&'b T> {
        items.get(self.below(items.len().max(1)))
    }

    pub fn word(&self, words: &[&str]) -> String {
        words[self.below(words.len())].to_owned()
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    fn wait(&self, time: Duration) {
        self.clock.milliseconds.fetch_add(time.as_millis() as i64, Relaxed);
    }

    pub fn mark(&self, name: &str) {
        lock(&self.marks).count(name);
    }

    /// An unfinished effect, and more likely an early one.
    fn some_effect(&self) -> Result<Option<Effect>> {
        self.ledger.read(|state| {
            let rows = state.rows(Effect::TABLE, Select::Lists(Effect::OPEN))?;
            let index =
                self.below(1 + self.below(rows.len().max(1)) * 3 / 2).min(rows.len().saturating_sub(1));
            rows.get(index).map(|row| Effect::find(state, &row.key)).transpose()
        })
    }
}

impl Clock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.milliseconds.load(Relaxed)).expect("a simulation lasts only days")
    }
}
