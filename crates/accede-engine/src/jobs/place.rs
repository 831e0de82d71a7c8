//! Whether proposed code may run in this process, or needs a worker.

use accede_core::records::UnitState;
use accede_core::state::{Record, Records};
use accede_core::{Code, Error, Finding, Policy, Result, Severity};
use serde::{Deserialize, Serialize};

use super::records::{Job, Slot};
use crate::Engine;
use crate::view::UnitView;

/// The subject of the finding that no worker is connected.
const NOBODY: &str = "workers";
const RUN_CHECKS: &str = "or let proposed code run beside the server's secrets: accede serve --run-checks";

/// A child process can read what its parent can, so withholding variables is not enough for a server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProposedCode {
    /// On one person's machine, or by the owner's choice.
    #[default]
    RunsHere,
    /// A server on loopback, which may have nothing to steal, or no clients.
    RunsHereUnlessSecrets,
    /// A server that other machines reach.
    StaysAway,
}

/// Recorded with the first token, and never removed: a revoked agent's proposals may still be waiting.
/// Until then, whoever proposes has the server's files anyway.
#[derive(Serialize, Deserialize)]
pub struct HasClients {}

impl Record for HasClients {
    const TABLE: &'static str = "clients";

    fn key(&self) -> String {
        String::new()
    }
}

impl Engine {
    /// Why proposed code must not run here, if so. It completes the sentence "the server …".
    pub fn keeps_code_away(&self) -> Result<Option<&'static str>> {
        match self.proposed_code {
            ProposedCode::RunsHere => return Ok(None),
            ProposedCode::StaysAway => return Ok(Some("serves other machines")),
            _ if self.ledger.is_shared() => return Ok(Some("can write to the ledger's database")),
            _ if self.read(|state| state.only::<HasClients>())?.is_none() => return Ok(None),
            ProposedCode::RunsHereUnlessSecrets => {}
        }
        let rules = self.rules()?;
        let reasons = [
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

    /// Like [`Self::missing_worker`], for any process: only a server knows what it would run itself.
    pub(super) fn waits_for_worker(&self) -> Result<Option<Finding>> {
        let board = self.ledger.board();
        if self.is_server {
            return self.missing_worker();
        }
        if !board.is_at_hand() || self.worker_slots()? > 0 {
            return Ok(None);
        }
        let now = board.now()?;
        Ok(board.all::<Job>()?.iter().any(|job| job.is_open(now)).then(|| no_worker(None)))
    }

    /// Makes units say what is true now: that they wait for a worker, or no longer do.
    pub fn show_need_of_worker(&self, views: &mut [UnitView]) -> Result<()> {
        let has = |view: &UnitView, code| view.findings.iter().any(|finding| finding.code == code);
        if !views.iter().any(|view| view.state.is_proposed()) {
            return Ok(());
        }
        if let Some(finding) = self.waits_for_worker()? {
            let has_reviewer = self.rules()?.policy.review.run.is_some();
            for view in views.iter_mut().filter(|view| view.head.is_some() && !has(view, Code::NoWorker)) {
                if view.state == UnitState::Queued || (has_reviewer && has(view, Code::ReviewNeeded)) {
                    view.findings.push(Finding { severity: Severity::Warn, ..finding.clone() });
                }
            }
        } else if views.iter().any(|view| has(view, Code::NoWorker)) && self.worker_slots()? > 0 {
            // The ledger has it as held until its next verdict, which may be a long check away.
            let is_over = |finding: &Finding| finding.code == Code::NoWorker && finding.subject == NOBODY;
            for view in views.iter_mut().filter(|view| view.findings.iter().any(is_over)) {
                view.findings.retain(|finding| !is_over(finding));
                view.state = UnitState::Queued;
            }
        }
        Ok(())
    }
}

fn no_worker(reason: Option<&str>) -> Finding {
    let reason = reason.map(|reason| format!(", and the server runs no proposed code since it {reason}"));
    Finding::block(Code::NoWorker, NOBODY, format!("no worker is connected{}", reason.unwrap_or_default()))
        .hint("an owner runs: accede token issue NAME --worker, and with that token elsewhere: accede worker")
        .hint(RUN_CHECKS)
}
