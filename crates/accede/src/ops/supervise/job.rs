//! One unit under supervision, from its workspace to its landing or its reason for waiting.

use std::path::Path;
use std::time::Instant;

use accede_core::records::{Unit, UnitState};
use accede_core::{Error, ErrorKind, Result, quoted};
use accede_engine::process::CANNOT_START;
use accede_workspace::{Presence, TreeLock};

use super::agent::Said;
use super::{Supervision, Worked};
use crate::Caller;
use crate::ops::item::{Board, Taken, standing};
use crate::ops::retire::Retire;
use crate::ops::start::Start;
use crate::ops::status::Status;
use crate::ops::submit::Submit;

const NOTHING_CHANGED: &str = "the agent changed nothing";

pub struct Job<'a> {
    pub supervision: &'a Supervision,
    /// Who started the supervisor, and pays.
    pub caller: &'a Caller,
    /// Who does the work.
    pub agent: Caller,
    pub unit: String,
    pub item: Option<Taken>,
    pub presence: Presence,
    /// When the claim and the workspace were begun, until a run has counted that time.
    pub arrived: Option<Instant>,
    pub runs: u32,
    has_failed: bool,
}

impl<'a> Job<'a> {
    pub fn new(
        supervision: &'a Supervision,
        caller: &'a Caller,
        agent: Caller,
        unit: String,
        item: Option<Taken>,
        presence: Presence,
        arrived: Instant,
    ) -> Self {
        Self {
            supervision,
            caller,
            agent,
            unit,
            item,
            presence,
            arrived: Some(arrived),
            runs: 0,
            has_failed: false,
        }
    }

    /// Also says whether the agent's last run failed.
    pub fn run(mut self, start: &Start) -> Result<(Worked, bool)> {
        let outcome = self.work(start);
        let waiting = match &outcome {
            Ok(waiting) => waiting.clone(),
            // Nothing is wrong with the item, so the next supervisor may simply go on with it.
            Err(error)
                if matches!(
                    &*error.code,
                    CANNOT_START | "over-budget" | "no-authority" | "unknown-budget"
                ) =>
            {
                None
            }
            Err(error) => Some(error.message.clone()),
        };
        let (caller, name) = (self.caller, self.unit.clone());
        let (item, runs, has_failed) =
            (self.item.as_ref().map(|item| item.name.clone()), self.runs, self.has_failed);
        let left = self.leave(waiting.as_deref());
        outcome.and(left)?;
        Ok((Worked { unit: caller.view(&name)?, item, runs, waiting }, has_failed))
    }

    /// Gives what the unit waits for, unless it committed.
    fn work(&mut self, start: &Start) -> Result<Option<String>> {
        let workspace = self.arrive(start)?;
        let mut trouble = None;
        loop {
            if self.current()?.state.is_proposed() && trouble.is_none() {
                self.agent.perform(&Status { unit: Some(self.unit.clone()), wait: true, all: false })?;
            }
            let unit = self.current()?;
            let verdict = || Some(standing(&unit));
            match unit.state {
                UnitState::Committed => return Ok(None),
                UnitState::Held if trouble.is_none() => return Ok(verdict()),
                UnitState::Withdrawn if self.runs > 0 => {
                    return Ok(Some(format!("{} was withdrawn", unit.name)));
                }
                _ if self.runs > u32::from(self.supervision.repairs) => return Ok(trouble.or_else(verdict)),
                _ => {}
            }
            accede_workspace::clear_dead_locks(&workspace, unit.branch.as_deref().unwrap_or_default())?;
            let brief = self.brief(&unit, &workspace, trouble.take().as_deref())?;
            let said = self.run_agent(&unit, &workspace, &brief)?;
            self.has_failed = said.failure.is_some();
            trouble = match (&said.blocked, &said.failure) {
                (Some(reason), _) => return Ok(Some(format!("the agent is blocked: {reason}"))),
                // Work that was cut short stays in the workspace, and is never proposed.
                (_, Some(failure)) => Some(failure.clone()),
                _ if !self.still_holds_item()? => {
                    return Ok(Some("its claim was released while the agent worked".to_owned()));
                }
                _ => self.submit(&unit, said)?,
            };
            // So ends an agent that is not logged in, and it would end so on every item.
            self.has_failed |= trouble.as_deref() == Some(NOTHING_CHANGED);
        }
    }

    fn arrive(&mut self, start: &Start) -> Result<std::path::PathBuf> {
        let unit = start.begin(&self.agent, self.item.as_ref(), Some(&self.presence.token))?;
        self.agent.directory = unit.workspace.unwrap_or_default();
        Ok(self.agent.directory.clone())
    }

    fn current(&self) -> Result<Unit> {
        self.caller.unit(Some(&self.unit))
    }

    fn still_holds_item(&self) -> Result<bool> {
        let Some(item) = &self.item else { return Ok(true) };
        let holds = Board::fresh(self.caller)?.own_claim(&item.name, &self.presence.token)?.is_some();
        Ok(holds || self.current()?.state == UnitState::Committed)
    }

    /// Commits what the agent left, and proposes it. Gives a refusal that the agent can mend.
    fn submit(&self, unit: &Unit, said: Said) -> Result<Option<String>> {
        let message = unit.intent.as_deref().unwrap_or(&unit.name);
        let message = if unit.proposal.is_some() { format!("Repair: {message}") } else { message.to_owned() };
        let Said { verified, not_verified, .. } = said;
        let submit = Submit {
            unit: Some(unit.name.clone()),
            commit: Some(message),
            verified,
            not_verified,
            ..Submit::default()
        };
        match self.agent.perform(&submit) {
            Err(error) if error.code == "nothing-to-submit" => Ok(Some(NOTHING_CHANGED.to_owned())),
            Err(error) if error.kind != ErrorKind::Failed => Ok(Some(error.message)),
            other => other.map(|_| None),
        }
    }

    /// Lets go of the tree, and frees the claim or notes on it why the item waits.
    fn leave(self, waiting: Option<&str>) -> Result<()> {
        let (caller, unit) = (self.caller, self.current().ok());
        let workspace = unit.as_ref().and_then(|unit| unit.workspace.as_deref());
        workspace.map(|workspace| self.release_tree(workspace)).transpose()?;
        if let Some(item) = &self.item {
            let is_cause = |unit: &&Unit| unit.state == UnitState::Held && waiting == Some(&standing(unit));
            let held_at = unit.as_ref().filter(is_cause).and_then(Unit::head).cloned();
            if unit.is_some_and(|unit| unit.state == UnitState::Committed) {
                caller.free_landed_claims();
                // A workspace that still holds anything stays, and `accede retire --landed` says what.
                drop(caller.perform(&Retire { unit: Some(self.unit.clone()), ..Retire::default() }));
            }
            Board::known(caller)?.amend(&item.name, &self.presence.token, |claim| {
                (claim.presence, claim.waiting, claim.released) =
                    (None, waiting.map(Into::into), waiting.is_none());
                claim.held_at = held_at.clone();
            })?;
            if let Some(waiting) =
                waiting.filter(|_| !self.current().is_ok_and(|unit| unit.state == UnitState::Held))
            {
                let hints = [format!("to have it tried again: accede item release {}", quoted(&item.name))];
                let details = serde_json::json!({"item": item.name, "unit": self.unit});
                caller.engine.notify(
                    &caller.engine.rules()?.policy,
                    &format!("{} waits: {waiting}", item.name),
                    &hints,
                    details,
                );
            }
        }
        self.presence.end()
    }

    fn release_tree(&self, workspace: &Path) -> Result<(), Error> {
        let Ok(lock) = TreeLock::of(workspace) else { return Ok(()) };
        match lock.holder() {
            Ok(Some(holder)) if holder.presence.as_ref() == Some(&self.presence.token) => {
                lock.release(self.caller.engine.project.repository()?, &holder.actor)
            }
            _ => Ok(()),
        }
    }
}
