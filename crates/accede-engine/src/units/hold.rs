//! Calls that an owner answers before their turn has come, such as a workflow's approvals.

use accede_core::records::{Approval, Approver, Hold, Unit};
use accede_core::state::{Overlay, Records};
use accede_core::validate::{Verdict, validate};
use accede_core::{Actor, Event, Result};

use crate::Engine;
use crate::plan::Work;

impl Engine {
    /// Who approved the unit's effect, if only its hold now keeps it from committing.
    /// One use of an approval that was issued in advance is set aside for it, so that it answers no other.
    pub fn reserve_approval(&self, actor: &Actor, name: &str) -> Result<Option<Approver>> {
        let policy = self.rules()?.policy;
        self.ledger.write(actor, |transaction| {
            let Some(hold) = transaction.get::<Hold>(name)? else { return Ok(None) };
            let candidate = Work::of(transaction, &Unit::find(transaction, name)?)?.candidate();
            let mut released = Overlay::new(transaction);
            released.put(&Hold { until: None, ..hold.clone() });
            let Verdict::Accepted(accepted) = validate(&released, &policy, &candidate, transaction.next())?
            else {
                return Ok(None);
            };
            let approver = accepted.commitment().effects.first().and_then(|effect| effect.approver.clone());
            if let Some(Approver::Approval(approval)) = &approver {
                let reserved = transaction.get::<Approval>(approval)?.map(|approval| approval.issued);
                transaction.log(Event::record(&Hold { reserved, ..hold }))?;
            }
            Ok(approver)
        })
    }
}
