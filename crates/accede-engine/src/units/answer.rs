//! What reviewers and owners say about a proposal.

use accede_core::records::{Consent, Hold, Review, Unit, UnitState};
use accede_core::state::Records;
use accede_core::validate::Judgement;
use accede_core::validate::review::{findings, is_author};
use accede_core::{Actor, Error, Event, Policy, Result, digest};

use super::{changeable, reviewable_head};
use crate::Engine;
use crate::commit::record;

const SHORTEST_HEAD: usize = 7;

/// An owner's answer.
#[derive(Clone, Debug)]
pub enum Answer {
    /// Allows its effects, and its change to the gate.
    Approve,
    Deny,
    /// Lets it land with no review, for this reason, and allows nothing else.
    Unreviewed(String),
}

impl Engine {
    /// `head` is the commit that the reviewer read, in full or by a prefix, and `proposal` the one whose claims they read.
    pub fn review(
        &self,
        actor: &Actor,
        name: &str,
        head: &str,
        proposal: Option<u64>,
        accepted: bool,
        note: Option<String>,
    ) -> Result<()> {
        if head.len() < SHORTEST_HEAD {
            return Err(Error::input(
                "bad-head",
                format!("--head needs at least {SHORTEST_HEAD} digits of the commit"),
            ));
        }
        self.ledger.write(actor, |transaction| {
            let unit = answerable(changeable(transaction, name)?)?;
            let current = reviewable_head(&unit)?;
            if is_author(&unit, actor) {
                let message = format!(
                    "{} wrote {name}, or shares a session with its author, so it cannot review it",
                    actor.name
                );
                return Err(Error::refused("own-work", message)
                    .hint(format!("have a person, or an agent in a fresh session, run: accede review {name}"))
                    .hint("or set [review] run in the policy, and accede starts a reviewer itself"));
            }
            if !current.starts_with(&head.to_ascii_lowercase()) {
                return Err(Error::refused(
                    "stale-head",
                    format!("{name} now proposes {}, not {head}", current.short()),
                )
                .hint(format!("read that head: accede review {name}")));
            }
            require_proposal(&unit, proposal)?;
            let review = Review { by: actor.clone(), head: current.clone(), accepted, note };
            transaction.log(Event::Reviewed { unit: unit.name, review }).map(drop)
        })
    }

    /// `expected` is the number of the proposal that the owner looked at, and `seen` its [`terms`] then.
    pub fn answer(
        &self,
        actor: &Actor,
        name: &str,
        expected: Option<u64>,
        seen: Option<&str>,
        answer: Answer,
    ) -> Result<()> {
        let policy = self.rules()?.policy;
        policy.require_owner(actor, "approve, deny or land unreviewed")?;
        self.ledger.write(actor, |transaction| {
            let unit = answerable(changeable(transaction, name)?)?;
            let proposal = unit.proposal.as_ref().expect("an answerable unit has a proposal");
            require_proposal(&unit, expected)?;
            if seen.is_some_and(|seen| seen != terms(&policy, &unit)) {
                let message = format!("{name} was answered since, or what it would send has changed");
                return Err(Error::refused("stale-terms", message).hint("look again: accede inbox"));
            }
            let mut consent = Consent {
                by: actor.clone(),
                proposal: proposal.number,
                denied: false,
                gate: false,
                effects: Default::default(),
                unreviewed: None,
            };
            match answer {
                Answer::Deny => consent.denied = true,
                Answer::Unreviewed(reason) if reason.trim().is_empty() => {
                    return Err(Error::input(
                        "no-reason",
                        "landing unreviewed needs a reason, which the log keeps",
                    ));
                }
                Answer::Unreviewed(reason) => consent.unreviewed = Some(reason),
                Answer::Approve => {
                    consent.gate = proposal.head.is_some();
                    let defined = proposal
                        .manifest
                        .calls()
                        .filter_map(|call| Some((&call.effect, policy.effect(&call.effect).ok()?)));
                    consent.effects =
                        defined.map(|(name, definition)| (name.clone(), digest(definition))).collect();
                }
            }
            transaction.log(Event::Answered { unit: unit.name.clone(), consent }).map(drop)
        })
    }

    /// Judges a unit that was just answered, if that answer cannot lead to a commit. Any other waits for the queue.
    pub fn follow_answer(&self, actor: &Actor, name: &str) -> Result<()> {
        let rules = self.rules()?;
        let outcome = self.ledger.write(actor, |transaction| {
            let unit = Unit::find(transaction, name)?;
            let judgement = Judgement::of(&unit, findings(&rules.policy, &unit));
            if judgement.state() == UnitState::Returned {
                return record(transaction, vec![judgement]).map(|_| None);
            }
            let is_early = transaction.get::<Hold>(name)?.is_some_and(|hold| hold.until.is_some());
            is_early.then(|| self.decide_at_once(transaction, &rules, name)).transpose()
        })?;
        outcome.map_or(Ok(()), |outcome| self.announce_outcome(outcome))
    }
}

/// A digest of all that an owner's answer rests on: the proposal, its effects' definitions, and earlier answers.
pub fn terms(policy: &Policy, unit: &Unit) -> String {
    let calls = unit.proposal.iter().flat_map(|proposal| proposal.manifest.calls());
    let definitions: Vec<_> = calls.map(|call| policy.effect(&call.effect).ok()).collect();
    let number = unit.proposal.as_ref().map(|proposal| proposal.number);
    format!("{:.32}", digest(&(number, definitions, &unit.consents)))
}

fn require_proposal(unit: &Unit, expected: Option<u64>) -> Result<()> {
    if expected.is_none() || expected == unit.proposal.as_ref().map(|proposal| proposal.number) {
        return Ok(());
    }
    Err(Error::refused("stale-proposal", format!("{} has made another proposal since", unit.name))
        .hint(format!("look at that one: accede status {}", unit.name)))
}

fn answerable(unit: Unit) -> Result<Unit> {
    if unit.proposal.is_none() || unit.state == UnitState::Withdrawn {
        return Err(Error::refused(
            "no-proposal",
            format!("{} is {}, and proposes nothing", unit.name, unit.state),
        )
        .hint(format!("its author proposes with: accede submit {}", unit.name)));
    }
    Ok(unit)
}
