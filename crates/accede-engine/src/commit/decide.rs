//! Step 3: in one transaction, validate again and record the intent to move the trunk.

use accede_core::records::{CheckRun, Intent, TrunkPosition};
use accede_core::state::{Overlay, Records};
use accede_core::validate::{Candidate, Verdict, validate};
use accede_core::{Event, Oid, Policy, Result, derive};
use accede_ledger::Transaction;

/// Tasks whose combined tree has passed its checks.
pub struct Batch {
    pub trunk: String,
    pub old: Oid,
    pub new: Oid,
    pub tree: Oid,
    /// The keys of the runs that passed on `tree`.
    pub checks: Vec<String>,
    pub candidates: Vec<Candidate>,
}

/// Returns `None` if anything changed that matters. Then the batch must be planned again:
/// a part of it is a tree that nobody checked.
pub fn decide(transaction: &mut Transaction, policy: &Policy, batch: Batch) -> Result<Option<Intent>> {
    let Batch { trunk, old, new, tree, checks, candidates } = batch;
    let planned_on = TrunkPosition { name: trunk, tip: old };
    if transaction.only::<Intent>()?.is_some() || transaction.only()?.as_ref() != Some(&planned_on) {
        return Ok(None);
    }
    for key in &checks {
        if !transaction.get::<CheckRun>(key)?.is_some_and(|run| run.passed && run.tree == tree) {
            return Ok(None);
        }
    }
    super::note(transaction, policy, None)?;
    let moment = transaction.next();
    let mut state = Overlay::new(transaction);
    let mut tasks = Vec::new();
    for candidate in &candidates {
        let Verdict::Accepted(validated) = validate(&state, policy, candidate, moment)? else {
            return Ok(None);
        };
        tasks.push(validated.into_commitment());
        derive::commit(&mut state, &tasks[tasks.len() - 1..], moment.number, moment)?;
    }
    let TrunkPosition { name: trunk, tip: old } = planned_on;
    let intent = Intent { number: moment.number, trunk, old, new, tree, checks, tasks, attempts_in_doubt: 1 };
    transaction.log(Event::Decided(intent.clone()))?;
    Ok(Some(intent))
}
