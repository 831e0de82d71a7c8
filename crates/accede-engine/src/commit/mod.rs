//! Decide, publish and settle: the only code that makes anything real.
//!
//! It knows only the ledger and a [`Trunk`](crate::trunk::Trunk), so a seed can replay it.

mod decide;
mod direct;
mod publish;
mod sighting;

use accede_core::records::{Intent, KnownPolicy, TrunkPosition, Unit};
use accede_core::state::Records;
use accede_core::validate::Judgement;
use accede_core::{Event, Policy, Result};
use accede_ledger::Transaction;

pub use decide::{Batch, decide};
pub use direct::{Direct, commit_directly};
pub use publish::{Published, give_up, publish, recover};
pub use sighting::Sighting;

/// Logs the policy and the trunk's position, where they are news to the ledger.
pub fn note(transaction: &mut Transaction, policy: &Policy, trunk: Option<TrunkPosition>) -> Result<()> {
    if let Some(position) = trunk
        && transaction.only::<TrunkPosition>()?.as_ref() != Some(&position)
        && transaction.only::<Intent>()?.is_none()
    {
        transaction.log(Event::TrunkMoved(position))?;
    }
    if transaction.only::<KnownPolicy>()?.is_none_or(|known| known.digest != policy.digest) {
        let (digest, text) = (policy.digest.clone(), policy.text.clone());
        transaction.log(Event::PolicySeen(KnownPolicy { digest, text }))?;
    }
    Ok(())
}

/// Holds or returns units, and gives back the judgements that were news.
/// One on a proposal that has since been replaced or decided is dropped.
pub fn record(transaction: &mut Transaction, judgements: Vec<Judgement>) -> Result<Vec<Judgement>> {
    let intent = transaction.only::<Intent>()?;
    let mut news = Vec::new();
    for judgement in judgements {
        let unit = Unit::find(transaction, &judgement.unit)?;
        let state = judgement.state();
        let is_current = unit.state.is_proposed()
            && unit.proposal.as_ref().is_some_and(|proposal| proposal.number == judgement.proposal)
            // An answer that came after the judgement was formed may change it.
            && unit.changed <= judgement.seen
            && intent.iter().flat_map(Intent::units).all(|name| name != unit.name);
        if is_current && (unit.state, &unit.findings) != (state, &judgement.findings) {
            transaction.log(Event::Judged {
                unit: unit.name,
                state,
                findings: judgement.findings.clone(),
            })?;
            news.push(judgement);
        }
    }
    Ok(news)
}
