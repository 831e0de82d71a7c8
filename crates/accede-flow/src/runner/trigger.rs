//! Whether what a node waits for may have come, found with no write.

use accede_core::records::{Approval, Hold, Unit, UnitState};
use accede_core::state::{Records, Select, State};
use accede_core::{Code, Result};
use accede_engine::outbox::{effects_of, needs_owner};
use jiff::Timestamp;

use crate::records::Trigger;

pub fn any_fired(state: &dyn State, triggers: &[Trigger]) -> Result<bool> {
    for trigger in triggers {
        if has_fired(state, trigger)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn has_fired(state: &dyn State, trigger: &Trigger) -> Result<bool> {
    let mut fired = trigger.due.is_some_and(|due| due <= Timestamp::now());
    for name in &trigger.units {
        fired |= has_moved(state, &Unit::find(state, name)?, trigger)?;
    }
    Ok(fired)
}

fn has_moved(state: &dyn State, unit: &Unit, trigger: &Trigger) -> Result<bool> {
    match unit.state {
        UnitState::Held => {
            // It was answered, and someone else's `land` has found that only its hold is left.
            let is_answered =
                unit.findings.iter().all(|finding| !finding.blocks() || finding.code == Code::DependsOn);
            let mut moved =
                is_answered && state.get::<Hold>(&unit.name)?.is_some_and(|hold| hold.until.is_some());
            for call in unit.proposal.iter().flat_map(|proposal| proposal.manifest.calls()) {
                let latest = state.select::<Approval>(Select::Last(&call.effect, 1))?;
                moved |= latest.iter().any(|approval| approval.issued >= trigger.unseen);
            }
            Ok(moved)
        }
        UnitState::Committed => {
            let effects = effects_of(state, unit)?;
            // With no time set, it waited for an owner, who may have asked for another attempt.
            let is_resolved = trigger.due.is_none() && !effects.iter().any(needs_owner);
            Ok(is_resolved || effects.iter().all(|effect| effect.progress.state.is_finished()))
        }
        _ => Ok(true),
    }
}
