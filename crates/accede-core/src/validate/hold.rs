//! Is the unit's question answered, and has its turn come?

use super::{Desk, Tally};
use crate::records::Hold;
use crate::state::Records;
use crate::{Code, Finding, Result};

pub(super) fn check(desk: &Desk, tally: &mut Tally) -> Result<()> {
    let Some(hold) = desk.state.get::<Hold>(&tally.unit.name)? else { return Ok(()) };
    let is_answered = tally
        .unit
        .consents
        .iter()
        .any(|consent| consent.unreviewed.is_none() && desk.policy.is_owner(&consent.by));
    if let Some(question) = &hold.question
        && !is_answered
        && tally.proposal.manifest.calls().next().is_none()
    {
        let finding = Finding::block(Code::ApprovalNeeded, &hold.unit, question);
        tally.findings.push(tally.ask_owner(finding));
    }
    if let Some(until) = hold.until.filter(|_| !tally.findings.iter().any(Finding::blocks)) {
        tally.findings.push(Finding::block(Code::DependsOn, &hold.unit, format!("it waits until {until}")));
    }
    Ok(())
}
