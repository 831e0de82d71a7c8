//! What reviewers and owners say about a proposal.

use accede_core::records::{Consent, Review, Unit, UnitState};
use accede_core::validate::review::is_author;
use accede_core::{Actor, Error, Event, Result, digest};

use super::{changeable, reviewable_head};
use crate::Engine;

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
    /// `head` is the commit that the reviewer read, in full or by a prefix.
    pub fn review(
        &self,
        actor: &Actor,
        name: &str,
        head: &str,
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
            let review = Review { by: actor.clone(), head: current.clone(), accepted, note };
            transaction.log(Event::Reviewed { unit: unit.name, review }).map(drop)
        })
    }

    /// `expected` is the number of the proposal that the owner looked at.
    pub fn answer(&self, actor: &Actor, name: &str, expected: Option<u64>, answer: Answer) -> Result<()> {
        let policy = self.rules()?.policy;
        policy.require_owner(actor, "approve, deny or land unreviewed")?;
        self.ledger.write(actor, |transaction| {
            let unit = answerable(changeable(transaction, name)?)?;
            let proposal = unit.proposal.as_ref().expect("an answerable unit has a proposal");
            if expected.is_some_and(|expected| expected != proposal.number) {
                return Err(Error::refused(
                    "stale-proposal",
                    format!("{name} has made another proposal since"),
                )
                .hint(format!("look at that one: accede status {name}")));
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
