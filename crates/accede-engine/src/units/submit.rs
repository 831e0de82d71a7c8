//! Making a proposal.

use accede_core::records::{Proposal, Unit, UnitState};
use accede_core::state::Records;
use accede_core::{Actor, Error, Event, Manifest, Oid, Result};
use accede_ledger::Transaction;

use super::{NewUnit, changeable, manifest};
use crate::commit::Direct;
use crate::plan::{Abandoned, Work};
use crate::{Engine, Rules};

#[derive(Clone, Debug, Default)]
pub struct Submission {
    /// A name that is new makes a unit with no workspace.
    pub unit: String,
    pub parent: Option<String>,
    pub head: Option<Oid>,
    pub manifest: Manifest,
    /// The caller works in the unit's workspace, which lets it take the unit over from another agent.
    pub from_workspace: bool,
    /// Decide a ledger-only task in the same transaction.
    pub decide: bool,
}

impl Engine {
    /// Queues a proposal. Repeating one that has committed is a replay, and changes nothing.
    pub fn submit(&self, actor: &Actor, rules: &Rules, mut submission: Submission) -> Result<()> {
        self.check_manifest(rules, &mut submission.manifest, submission.head.as_ref())?;
        submission.head.iter().try_for_each(|head| self.pin(head))?;
        let outcome =
            self.ledger.write(actor, |transaction| self.propose(transaction, actor, rules, submission))?;
        self.announce_outcome(outcome)
    }

    /// Keeps a head from being collected, whatever happens to its branch or to this machine.
    pub fn pin(&self, head: &Oid) -> Result<()> {
        let pin = format!("refs/accede/heads/{head}");
        self.project.repository()?.durable_git(["update-ref", &pin, head]).run()?;
        self.share(std::slice::from_ref(head))
    }

    pub(super) fn announce_outcome(&self, outcome: Direct) -> Result<()> {
        if let Direct::Blocked(news) = outcome { self.announce(&news) } else { Ok(()) }
    }

    pub(super) fn propose(
        &self,
        transaction: &mut Transaction,
        actor: &Actor,
        rules: &Rules,
        submission: Submission,
    ) -> Result<Direct> {
        let Submission { unit: name, parent, head, mut manifest, from_workspace, decide } = submission;
        let unit = match transaction.get::<Unit>(&name)? {
            // Again, for a call that was kept while this proposal was on its way.
            Some(unit) => super::Kept::apply(transaction, &name, &mut manifest).map(|()| unit)?,
            None => self.add_unit(
                transaction,
                actor,
                rules,
                NewUnit { name: name.clone(), parent, ..NewUnit::default() },
            )?,
        };
        if !from_workspace {
            self.require_author_under(rules, &unit, actor, "submit")?;
        }
        let is_repeat =
            unit.proposal.as_ref().is_some_and(|old| old.head == head && old.manifest == manifest);
        // Code that runs again reads what has happened since, its own commit included.
        let asks_the_same = |old: &Proposal| {
            old.head == head
                && old.manifest == Manifest { reads: old.manifest.reads.clone(), ..manifest.clone() }
        };
        if unit.state == UnitState::Committed && unit.proposal.as_ref().is_some_and(asks_the_same) {
            return Ok(Direct::Outdated);
        }
        // The same proposal again keeps its place in the queue, and the answers that it has.
        if !(is_repeat && unit.state.is_proposed()) {
            changeable(transaction, &name)?;
            manifest::check_against(transaction, rules, &manifest, unit.task.is_none(), transaction.now())?;
            let proposal =
                Box::new(Proposal { number: transaction.next().number, by: actor.clone(), head, manifest });
            transaction.log(Event::Proposed { unit: name.clone(), proposal })?;
            if self.project.repository.is_none() && Work::of(transaction, &unit)?.needs_queue(&rules.policy) {
                self.project
                    .repository()
                    .map_err(|error| error.hint("a condition that names a check runs on the trunk"))?;
            }
        }
        if decide { self.decide_at_once(transaction, rules, &name) } else { Ok(Direct::Waits) }
    }

    /// Refuses an actor who may not work on the unit.
    pub fn require_author(&self, actor: &Actor, unit: &Unit) -> Result<()> {
        self.require_author_under(&self.rules()?, unit, actor, "submit")
    }

    pub fn withdraw(&self, actor: &Actor, name: &str, from_workspace: bool) -> Result<()> {
        let rules = self.rules()?;
        let unit = self.read(|state| Unit::find(state, name))?;
        let tip = match &unit.branch {
            // A branch on another machine is known only by what it proposed.
            Some(branch) => {
                self.project.repository()?.resolve(&format!("refs/heads/{branch}"))?.or(unit.head().cloned())
            }
            None => None,
        };
        self.ledger.write(actor, |transaction| {
            let unit = changeable(transaction, name)?;
            if !from_workspace {
                self.require_author_under(&rules, &unit, actor, "withdraw")?;
            }
            if unit.state != UnitState::Withdrawn {
                let entry = transaction.next().number;
                transaction.log(Event::Withdrawn { unit: unit.name.clone() })?;
                if let Some(tip) = tip {
                    transaction.log(Event::record(&Abandoned { unit: unit.name, tip, entry }))?;
                }
            }
            Ok(())
        })
    }

    /// A person's unit that no agent has touched is open to the agent that they hand it to.
    fn require_author_under(&self, rules: &Rules, unit: &Unit, actor: &Actor, verb: &str) -> Result<()> {
        // On a server, anyone's agent could say so. Only one with the person's own token is believed.
        let is_theirs = !self.is_server
            || actor.name.strip_prefix(&unit.author.name).is_some_and(|rest| rest.starts_with('/'));
        let is_handed_over =
            is_theirs && unit.agents().next().is_none() && unit.proposal.is_none() && verb == "submit";
        let is_author =
            [&unit.author].into_iter().chain(&unit.coauthors).any(|author| author.name == actor.name);
        if is_author || is_handed_over || rules.policy.is_owner(actor) {
            return Ok(());
        }
        let message =
            format!("{} belongs to {}, so {} may not {verb} it", unit.name, unit.actor().name, actor.name);
        Err(Error::refused("not-author", message)
            .hint("use a unit of your own, or ask its author or an owner"))
    }
}
