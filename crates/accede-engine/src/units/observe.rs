//! Recording what a unit's commands were seen to do.

use accede_core::records::{Accesses, Observation, Unit};
use accede_core::state::Records;
use accede_core::{Actor, Event, Result};

use crate::Engine;

/// The most that a unit keeps of each kind. Sensitive reads are kept beyond it.
const MOST_KEPT: usize = 5_000;

impl Engine {
    /// Logs only what is new, and gives all that the unit has been seen to do.
    pub fn observe(&self, actor: &Actor, name: &str, mut seen: Accesses) -> Result<Accesses> {
        let policy = self.rules()?.policy;
        self.ledger.write(actor, |transaction| {
            let unit = Unit::find(transaction, name)?.name;
            let mut known = transaction.get::<Observation>(&unit)?.unwrap_or_default().accesses;
            let mut is_cut = false;
            for (new, known) in seen.sets().into_iter().zip(known.sets()) {
                new.retain(|item| !known.contains(item));
                // Half of the room is kept for the project's own files.
                let (mut kept, count) = (known.len(), new.len());
                new.retain(|item| {
                    let room = if Accesses::is_in_project(item) { MOST_KEPT } else { MOST_KEPT / 2 };
                    let fits = kept < room || policy.observe.is_sensitive(item);
                    kept += usize::from(fits);
                    fits
                });
                is_cut |= new.len() < count;
            }
            seen.incomplete = is_cut && !known.incomplete;
            if seen != Accesses::default() {
                known.extend(seen.clone());
                transaction.log(Event::Observed { unit, accesses: seen })?;
            }
            Ok(known)
        })
    }
}
