//! Telling whether a policy that was read outside a transaction is still the one in force.

use accede_core::records::{KnownPolicy, TrunkPosition};
use accede_core::state::{Records, State};
use accede_core::{Policy, Result};

/// What the ledger said of the trunk and the policy just before the policy was read.
#[derive(Clone, Debug, Default)]
pub struct Sighting {
    pub position: Option<TrunkPosition>,
    digest: Option<String>,
}

impl Sighting {
    pub fn take(state: &dyn State) -> Result<Self> {
        Ok(Self { position: state.only()?, digest: state.only::<KnownPolicy>()?.map(|known| known.digest) })
    }

    /// False once the trunk has moved, or another process has acted under another policy than `policy`.
    pub fn is_current(&self, state: &dyn State, policy: &Policy) -> Result<bool> {
        let Self { position, digest } = Self::take(state)?;
        Ok(position == self.position && (digest == self.digest || digest.as_ref() == Some(&policy.digest)))
    }
}
