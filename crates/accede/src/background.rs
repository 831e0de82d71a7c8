//! Doing the coordinator's work whenever there may be some: for `land --watch`, and for a server.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use accede_core::records::{Approval, Effect, Unit};
use accede_core::state::{Record, Records, Row, Select};
use accede_core::{Oid, Result, digest};

use crate::Caller;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Windows, retries and remote trunks change with no entry in the log, so quiet times are tried too.
const SHORTEST_REST: Duration = Duration::from_secs(2);
const TEND_EVERY: Duration = Duration::from_secs(60);
pub const LONGEST_REST: Duration = Duration::from_secs(300);

/// Runs `round` now, whenever `mark` changes, and after ever longer rests, until it fails.
pub fn repeat<M: PartialEq>(
    longest_rest: Duration,
    mut mark: impl FnMut() -> M,
    mut round: impl FnMut() -> Result<()>,
) -> Result<Infallible> {
    let mut rest = SHORTEST_REST;
    loop {
        // Taken first, so that a proposal made while this round ends is not missed.
        let before = mark();
        round()?;
        let started = Instant::now();
        std::thread::sleep(LOOK_EVERY);
        while mark() == before && started.elapsed() < rest {
            std::thread::sleep(LOOK_EVERY);
        }
        rest = if started.elapsed() < rest { SHORTEST_REST } else { (rest * 2).min(longest_rest) };
    }
}

/// Changes whenever there may be something new to decide.
pub fn queue_mark(caller: &Caller) -> Result<(String, Option<Oid>, bool)> {
    let units = caller.engine.read(|state| state.select::<Unit>(Select::list(Unit::QUEUE)))?;
    if units.is_empty() {
        return Ok(Default::default());
    }
    // Not the log's length, nor a held unit's findings: each try changes those, and would cause the next.
    let standings = units.iter().map(|unit| {
        let proposal = unit.proposal.as_ref().map(|proposal| proposal.number);
        (&unit.name, unit.state, proposal, &unit.reviews, unit.consents.len())
    });
    let approvals = caller.engine.read(|state| state.select::<Approval>(Select::Lists("")))?;
    let lacks_worker = caller.engine.missing_worker()?.is_some();
    Ok((digest(&(standings.collect::<Vec<_>>(), approvals)), caller.engine.rules()?.tip, lacks_worker))
}

/// Changes whenever there may be something new to send.
pub fn outbox_mark(caller: &Caller) -> Result<Vec<Row>> {
    caller.engine.read(|state| state.rows(Effect::TABLE, Select::Lists(Effect::OPEN)))
}

/// A server's threads. They are apart so that money waits for no check, and no check for a receiver.
pub fn start(caller: &Caller) {
    keep(caller, LONGEST_REST, thrifty(queue_mark), |caller| {
        caller.engine.drain(&caller.actor, &|| Ok(())).map(drop)
    });
    keep(caller, LONGEST_REST, thrifty(queue_mark), |caller| caller.engine.decide_ledger_only(&caller.actor));
    keep(caller, SHORTEST_REST, outbox_mark, |caller| {
        caller.engine.send_effects(&caller.actor, None, Duration::ZERO)
    });
    keep(caller, LONGEST_REST, |_| (), |caller| caller.engine.tidy_jobs());
    keep(caller, SHORTEST_REST, log_length, crate::ops::flow::adopt_runs);
    // So that this server has the policy in force before the remote can go away.
    keep(caller, LONGEST_REST, log_length, |caller| caller.engine.rules().map(drop));
    let mut strays = Default::default();
    keep(caller, TEND_EVERY, |_| (), move |caller| caller.engine.tend_shared(&mut strays));
}

/// For a mark that is dear: it is taken again only when the log has grown, or once in a while.
fn thrifty<M: Clone + Send>(mark: fn(&Caller) -> M) -> impl FnMut(&Caller) -> M + Send {
    let mut last: Option<(Result<u64>, Instant, M)> = None;
    move |caller| {
        let length = log_length(caller);
        let fresh = last.take().filter(|(then, taken, _)| *then == length && taken.elapsed() < SHORTEST_REST);
        last.insert(fresh.unwrap_or_else(|| (length, Instant::now(), mark(caller)))).2.clone()
    }
}

fn log_length(caller: &Caller) -> Result<u64> {
    caller.engine.ledger.next().map(|next| next.number)
}

fn keep<M: PartialEq + 'static>(
    caller: &Caller,
    longest_rest: Duration,
    mut mark: impl FnMut(&Caller) -> M + Send + 'static,
    mut work: impl FnMut(&Caller) -> Result<()> + Send + 'static,
) {
    let (caller, mut last) = (caller.clone(), Ok(()));
    std::thread::spawn(move || {
        let round = || {
            let outcome =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&caller))).unwrap_or(Ok(()));
            if let Some(error) = outcome.as_ref().err().filter(|_| outcome != last) {
                caller.note(crate::text::error(error).trim_end());
            }
            last = outcome;
            Ok(())
        };
        repeat(longest_rest, || mark(&caller), round)
    });
}
