//! A unit's life up to the commit: starting, proposing, answering and withdrawing.

mod answer;
mod call;
mod hold;
mod kept;
mod manifest;
mod observe;
pub mod ports;
mod start;
mod submit;
mod waive;

use accede_core::records::{Intent, Unit, UnitState};
use accede_core::state::{Records, State};
use accede_core::{Error, Oid, Result};

pub use answer::{Answer, terms};
pub use call::{Begun, is_charge_or_set};
pub use kept::Kept;
pub use start::NewUnit;
pub use submit::Submission;

/// The unit, unless it has committed or is committing: then nothing about it can change.
fn changeable(state: &dyn State, name: &str) -> Result<Unit> {
    let unit = Unit::find(state, name)?;
    let is_committing =
        state.only::<Intent>()?.is_some_and(|intent| intent.units().any(|other| other == name));
    if unit.state == UnitState::Committed || is_committing {
        let state = if is_committing { "is being committed" } else { "has committed" };
        return Err(Error::refused("committed", format!("{name} {state}"))
            .hint("further work is a new unit: accede start NAME"));
    }
    Ok(unit)
}

pub(crate) fn reviewable_head(unit: &Unit) -> Result<&Oid> {
    unit.head().ok_or_else(|| {
        let error = Error::refused("nothing-to-review", format!("{} has submitted no code", unit.name));
        error.hint(format!("see: accede status {}", unit.name))
    })
}
