//! What the ledger's state is made of. These shapes are stored: a new field needs a default.

mod authority;
mod budget;
mod commitment;
mod effect;
mod hold;
mod observation;
mod task;
mod trunk;
mod unit;
mod value;
mod waiver;

pub use authority::{Approval, Basis, Grant, Source};
pub use budget::{Budget, Charge};
pub use commitment::{Assignment, Commitment, CommittedUnit, Landing};
pub use effect::{Approver, Effect, EffectState, Identity, Lane, Outcome, Progress};
pub use hold::Hold;
pub use observation::{Accesses, Observation};
pub use task::{Membership, Task};
pub use trunk::{CheckRun, Intent, KnownPolicy, TrunkPosition};
pub use unit::{Consent, Pin, Proposal, Review, Unit, UnitState};
pub use value::StoredValue;
pub use waiver::Waiver;

/// Keeps defaults out of stored records.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
