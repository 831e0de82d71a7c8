//! The verdict on a seed: the auditor's on the log, and the log against what really happened.

use std::collections::HashMap;

use accede_audit::Auditor;
use accede_core::policy::Class;
use accede_core::records::{Charge, Effect, EffectState};
use accede_core::state::{Records, Select, State};
use accede_core::{Amount, Event, Result};

use crate::receiver::reversal_key;
use crate::world::{World, lock};

/// What receivers know an effect by.
pub fn key_of(state: &dyn State, effect: &Effect) -> Result<String> {
    Ok(match &effect.reverses {
        Some(original) => reversal_key(&Effect::find(state, original)?.receiver_key()),
        None => effect.receiver_key(),
    })
}

impl World<'_> {
    pub fn judge(&self) -> Result<(), String> {
        let (mut auditor, mut decided) = (Auditor::default(), Vec::new());
        let verified = self.ledger.verify(|entry| {
            lock(&self.marks).read(&entry.event);
            if let Event::Decided(intent) = &entry.event {
                decided.push(intent.new.clone());
            }
            auditor.examine(entry)
        });
        verified.map_err(|error| error.message)?;
        let landed = auditor.finish()?;
        for commit in decided {
            let is_settled = landed.iter().any(|landed| landed.new == commit);
            if is_settled != lock(&self.branch).commits.contains(&commit) {
                return Err(format!("the ledger and the trunk disagree on whether {commit} landed"));
            }
        }
        self.ledger.read(|state| self.compare_with_receivers(state)).map_err(|error| error.message)?
    }

    fn compare_with_receivers(&self, state: &dyn State) -> Result<Result<(), String>> {
        let performed = &lock(&self.receivers).performed;
        let mut effects = state.select::<Effect>(Select::All)?;
        effects.sort_by_key(|effect| effect.progress.place_in_lane());
        let (mut turns, mut lanes) = (HashMap::new(), HashMap::new());
        for effect in &effects {
            let (id, outcome, key) = (&effect.id, effect.progress.state, key_of(state, effect)?);
            let count = performed.iter().filter(|performed| **performed == key).count();
            if count != usize::from(matches!(outcome, EffectState::Done | EffectState::Compensated)) {
                return Ok(Err(format!(
                    "effect {id} is {outcome}, and its receiver performed it {count} times"
                )));
            }
            let is_undone = outcome == EffectState::Compensated && effect.class == Class::Reversible;
            if let Some(charge) =
                effect.charge.as_ref().map(|id| state.get::<Charge>(id)).transpose()?.flatten()
                && (charge.amount == Amount::ZERO) != (count == 0 || is_undone)
            {
                return Ok(Err(format!("effect {id} is {outcome}, and costs {}", charge.amount)));
            }
            let turn = performed.iter().position(|performed| *performed == key);
            let Some(turn) = turn.filter(|_| effect.reverses.is_none()) else { continue };
            turns.insert(id, turn);
            let follows_task =
                effect.previous.iter().all(|id| turns.get(id).is_some_and(|&before| before < turn));
            if !follows_task || lanes.insert(&effect.lane, turn) > Some(turn) {
                return Ok(Err(format!("effect {id} reached its receiver out of order")));
            }
        }
        Ok(Ok(()))
    }
}
