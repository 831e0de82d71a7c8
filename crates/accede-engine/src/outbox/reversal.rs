//! Undoing and compensating what a task did before one of its effects failed.

use accede_core::records::{Effect, EffectState, Lane, Progress, Unit};
use accede_core::state::{Records, Select};
use accede_core::{Event, Result};
use accede_ledger::Transaction;

/// Queues a reversal for each earlier effect that has one, newest first.
pub fn queue(transaction: &mut Transaction, failed: &Effect) -> Result<()> {
    let (mut earlier, mut previous) = (failed.previous.clone(), None);
    while let Some(id) = earlier {
        let original = Effect::find(transaction, &id)?;
        earlier = original.previous.clone();
        let Some(action) = original.reversal.clone().filter(|_| original.progress.state == EffectState::Done)
        else {
            continue;
        };
        let reversal = Effect {
            id: Effect::reversal_id(&id),
            action,
            previous: previous.replace(Effect::reversal_id(&id)),
            reverses: Some(id),
            progress: Progress {
                place: original.progress.place,
                rejoined: original.progress.rejoined,
                ..Progress::default()
            },
            reversal: None,
            lookup: None,
            window: None,
            charge: None,
            next: None,
            ..original
        };
        transaction.log(Event::ReversalQueued(Box::new(reversal)))?;
    }
    Ok(())
}

/// Why a reversal would take back more than its own task did: a later task has acted in its lane.
pub fn superseded(transaction: &Transaction, reversal: &Effect) -> Result<Option<String>> {
    // Once it was tried, or an owner has asked for it, the question is settled.
    if reversal.reverses.is_none() || reversal.progress.attempts > 0 || reversal.progress.insisted {
        return Ok(None);
    }
    let mut later = transaction.select::<Effect>(Select::list(&Effect::lane_list(&reversal.lane)))?;
    later.retain(|other| other.progress.in_doubt && other.reverses.is_none());
    if let Some(lane) = transaction.get::<Lane>(&reversal.lane)? {
        later.push(Effect::find(transaction, &lane.effect)?);
    }
    let task =
        |effect: &Effect| Unit::find(transaction, &effect.unit).map(|unit| unit.task_name().to_owned());
    for other in
        later.iter().filter(|other| other.progress.place_in_lane() > reversal.progress.place_in_lane())
    {
        if task(other)? != task(reversal)? {
            return Ok(Some(format!("{} has since acted in lane {} ({})", other.unit, other.lane, other.id)));
        }
    }
    Ok(None)
}
