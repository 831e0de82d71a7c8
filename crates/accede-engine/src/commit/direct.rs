//! A ledger-only task: decided and settled in one transaction, past the queue.

use std::collections::HashSet;

use accede_core::policy::POLICY_FILE;
use accede_core::records::{Commitment, Intent, TrunkPosition};
use accede_core::state::{Overlay, Records};
use accede_core::validate::{Candidate, Judgement, Verdict, validate};
use accede_core::{Event, Policy, Result, derive};
use accede_ledger::Transaction;

#[derive(Debug)]
pub enum Direct {
    Committed,
    /// Held or returned, with the judgements that were news.
    Blocked(Vec<Judgement>),
    /// Another process has decided it, or it was replaced.
    Outdated,
    /// The outcome of the open intent matters to it.
    Waits,
}

/// `reads_trunk` says that the candidate's findings rest on where the trunk is.
pub fn commit_directly(
    transaction: &mut Transaction,
    policy: &Policy,
    trunk: Option<TrunkPosition>,
    candidate: &Candidate,
    reads_trunk: bool,
) -> Result<Direct> {
    let intent = transaction.only::<Intent>()?;
    if intent.as_ref().is_some_and(|intent| reads_trunk || changes_policy(intent)) {
        return Ok(Direct::Waits);
    }
    super::note(transaction, policy, trunk)?;
    let moment = transaction.next();
    let verdict = validate(transaction, policy, candidate, moment)?;
    if let Some(intent) = intent {
        let mut settled = Overlay::new(transaction);
        derive::commit(&mut settled, &intent.tasks, intent.number, moment)?;
        let taken: HashSet<_> = intent.tasks.iter().flat_map(Commitment::keys).collect();
        let agree = match (&verdict, validate(&settled, policy, candidate, moment)?) {
            (Verdict::Accepted(one), Verdict::Accepted(other)) => {
                *one == other && !one.commitment().keys().any(|key| taken.contains(&key))
            }
            (Verdict::Blocked(one), Verdict::Blocked(other)) => {
                one.iter().map(Judgement::state).eq(other.iter().map(Judgement::state))
            }
            (one, other) => *one == other,
        };
        if !agree {
            return Ok(Direct::Waits);
        }
    }
    Ok(match verdict {
        Verdict::Accepted(validated) => {
            transaction.log(Event::Committed(validated.into_commitment()))?;
            Direct::Committed
        }
        Verdict::Blocked(judgements) => Direct::Blocked(super::record(transaction, judgements)?),
        Verdict::Outdated => Direct::Outdated,
    })
}

fn changes_policy(intent: &Intent) -> bool {
    let mut landings = intent.tasks.iter().flat_map(|task| &task.units).flat_map(|unit| &unit.code);
    landings.any(|landing| landing.protected.iter().any(|path| path == POLICY_FILE))
}
