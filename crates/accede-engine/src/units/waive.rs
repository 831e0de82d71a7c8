//! A second reader sets one semantic conflict aside.

use accede_core::records::Waiver;
use accede_core::validate::review::is_author;
use accede_core::{Actor, Code, Error, Event, Result};

use super::{changeable, reviewable_head};
use crate::Engine;

impl Engine {
    /// Only a finding that stands against the proposal can be waived, so the reader has seen it.
    pub fn waive(&self, actor: &Actor, name: &str, subject: &str, reason: &str) -> Result<()> {
        if reason.trim().is_empty() {
            return Err(Error::input("no-reason", "a waiver needs a reason, which the log keeps"));
        }
        self.ledger.write(actor, |transaction| {
            let unit = changeable(transaction, name)?;
            let head = reviewable_head(&unit)?.clone();
            if is_author(&unit, actor) {
                let message = format!(
                    "{} wrote {name}, or shares a session with its author, so it cannot waive its findings",
                    actor.name
                );
                return Err(Error::refused("own-work", message)
                    .hint("repair it, or have a reviewer or an owner run this command"));
            }
            let waivable = unit
                .findings
                .iter()
                .filter(|finding| finding.blocks() && finding.code == Code::SemanticConflict);
            let subjects: Vec<&str> = waivable.map(|finding| finding.subject.as_str()).collect();
            if !subjects.contains(&subject) {
                let error = Error::input(
                    "unknown-finding",
                    format!("no semantic conflict about {subject:?} blocks {name}"),
                );
                return Err(error
                    .suggest(subject, subjects)
                    .hint(format!("see its findings: accede status {name}")));
            }
            let waiver =
                Waiver { by: actor.clone(), head, subject: subject.to_owned(), reason: reason.to_owned() };
            transaction.log(Event::Waived { unit: unit.name, waiver }).map(drop)
        })
    }
}
