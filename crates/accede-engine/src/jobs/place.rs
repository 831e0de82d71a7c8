//! Whether proposed code may run in this process, or needs a worker.

use accede_core::records::UnitState;
use accede_core::{Code, Error, Finding, Policy, Result};

use super::records::{Job, Slot};
use crate::Engine;
use crate::view::UnitView;

const RUN_CHECKS: &str = "or let proposed code run beside the server's secrets: accede serve --run-checks";

/// A child process can read what its parent can, so withholding variables is not enough for a server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProposedCode {
    /// On one person's machine, or by the owner's choice.
    #[default]
    RunsHere,
    /// A server on loopback, which may have nothing to steal.
    RunsHereUnlessSecrets,
    /// A server that other machines reach.
    StaysAway,
}

impl Engine {
    /// Why proposed code must not run here, if so. It completes the sentence "the server …".
    pub fn keeps_code_away(&self) -> Result<Option<&'static str>> {
        let rules = match self.proposed_code {
            ProposedCode::RunsHere => return Ok(None),
            ProposedCode::StaysAway => return Ok(Some("serves other machines")),
            ProposedCode::RunsHereUnlessSecrets => self.rules()?,
        };
        let reasons = [
            (self.ledger.is_shared(), "can write to the ledger's database"),
            (rules.trunk.is_some_and(|trunk| trunk.is_remote()), "can push the trunk"),
            (rules.policy.secrets() != Policy::default().secrets(), "holds the effects' secrets"),
        ];
        Ok(reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason)))
    }

    /// For what no worker can do instead. `doing` completes the sentence "the server does not …".
    pub fn require_code_may_run(&self, doing: &str) -> Result<()> {
        let Some(reason) = self.keeps_code_away()? else { return Ok(()) };
        Err(Error::refused("runs-no-code", format!("the server {reason}, so it does not {doing}"))
            .hint(format!("do it on another machine, {RUN_CHECKS}")))
    }

    /// How many jobs the connected workers can run at once.
    pub fn worker_slots(&self) -> Result<usize> {
        Ok(Slot::alive(self.ledger.board())?.iter().filter(|slot| slot.worker.is_some()).count())
    }

    /// A finding, if proposed code can run neither here nor anywhere else.
    pub fn missing_worker(&self) -> Result<Option<Finding>> {
        match self.keeps_code_away()? {
            Some(reason) if self.worker_slots()? == 0 => Ok(Some(no_worker(Some(reason)))),
            _ => Ok(None),
        }
    }

    /// Warns the units that wait for a check or for the policy's reviewer, while no worker is there to run it.
    pub fn warn_of_missing_worker(&self, views: &mut [UnitView]) -> Result<()> {
        let has = |view: &UnitView, code| view.findings.iter().any(|finding| finding.code == code);
        if !views.iter().any(|view| view.state.is_proposed()) || !self.ledger.board().is_at_hand() {
            return Ok(());
        }
        let finding = match self.missing_worker()? {
            Some(finding) => finding,
            None if !self.ledger.board().keys::<Job>()?.is_empty() && self.worker_slots()? == 0 => {
                no_worker(None)
            }
            None => return Ok(()),
        };
        let has_reviewer = self.rules()?.policy.review.run.is_some();
        for view in views.iter_mut().filter(|view| view.head.is_some() && !has(view, Code::NoWorker)) {
            if view.state == UnitState::Queued || (has_reviewer && has(view, Code::ReviewNeeded)) {
                view.findings.push(Finding { severity: accede_core::Severity::Warn, ..finding.clone() });
            }
        }
        Ok(())
    }
}

fn no_worker(reason: Option<&str>) -> Finding {
    let reason = reason.map(|reason| format!(", and the server runs no proposed code since it {reason}"));
    Finding::block(Code::NoWorker, "workers", format!("no worker is connected{}", reason.unwrap_or_default()))
        .hint("an owner runs: accede token issue NAME --worker, and with that token elsewhere: accede worker")
        .hint(RUN_CHECKS)
}
