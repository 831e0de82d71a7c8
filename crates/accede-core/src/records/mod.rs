//! What the ledger's state is made of. These shapes are stored: a new field needs a default.

mod authority;
mod budget;
mod commitment;
mod effect;
mod hold;
mod trunk;
mod unit;
mod value;

pub use authority::{Approval, Basis, Grant, Source};
pub use budget::{Budget, Charge};
pub use commitment::{Assignment, Commitment, CommittedUnit, Landing};
pub use effect::{Approver, Effect, EffectState, Identity, Lane, Outcome, Progress};
pub use hold::Hold;
pub use trunk::{CheckRun, Intent, KnownPolicy, TrunkPosition};
pub(crate) use unit::Membership;
pub use unit::{Consent, Pin, Proposal, Review, Task, Unit, UnitState};
pub use value::StoredValue;

/// Keeps defaults out of stored records.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
