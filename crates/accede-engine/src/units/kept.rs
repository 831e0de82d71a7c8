//! Effects that a unit gathers as it works. Each of its proposals holds them, whatever its manifest says.

use accede_core::records::UnitState;
use accede_core::state::{Record, Records, State};
use accede_core::validate::effect::Resolved;
use accede_core::validate::order::MOST_EFFECTS;
use accede_core::{Actor, Call, Error, Event, Manifest, Proposed, Result};
use serde::{Deserialize, Serialize};

use crate::Engine;

#[derive(Default, Serialize, Deserialize)]
pub struct Kept {
    unit: String,
    pub calls: Vec<Proposed>,
    /// An earlier proposal's manifest may still hold these.
    dropped: Vec<Proposed>,
}

impl Record for Kept {
    const TABLE: &'static str = "kept-effects";

    fn key(&self) -> String {
        self.unit.clone()
    }
}

impl Kept {
    /// Brings a manifest into line with what its unit keeps.
    pub fn apply(state: &dyn State, unit: &str, manifest: &mut Manifest) -> Result<()> {
        let (Self { mut calls, dropped, .. }, proposed) =
            (state.get(unit)?.unwrap_or_default(), &mut manifest.proposed_effects);
        proposed.retain(|one| !dropped.contains(one));
        calls.retain(|call| !proposed.contains(call));
        proposed.extend(calls);
        Ok(())
    }
}

impl Engine {
    /// Keeps a call for the unit's commit. Keeping the same one again changes nothing.
    pub fn keep_effect(&self, actor: &Actor, unit: &str, call: Call) -> Result<Kept> {
        let policy = self.rules()?.policy;
        let identity = Resolved::new(&policy, &call)?.identity;
        let is_rival = |other: &Proposed| matches!(other, Proposed::Effect(other) if Resolved::new(&policy, other).is_ok_and(|other| other.identity == identity));
        self.change_kept(actor, unit, |kept| {
            let (name, call) = (call.effect.clone(), Proposed::Effect(call));
            let drop = format!("to take back what it keeps: accede effect drop {name} --unit {unit}");
            match kept.calls.iter().find(|other| is_rival(other)) {
                Some(same) if *same == call => Ok(()),
                Some(_) => Err(Error::refused(
                    "duplicate-effect",
                    format!("{unit} keeps a {name} with this key already"),
                )
                .hint(drop)),
                None if kept.calls.len() == MOST_EFFECTS => {
                    Err(Error::input("too-many", format!("a unit has at most {MOST_EFFECTS} effects"))
                        .hint(drop))
                }
                None => {
                    kept.dropped.retain(|dropped| *dropped != call);
                    kept.calls.push(call);
                    Ok(())
                }
            }
        })
    }

    /// Takes back all the calls of one effect that the unit keeps.
    pub fn drop_effect(&self, actor: &Actor, unit: &str, name: &str) -> Result<Kept> {
        self.change_kept(actor, unit, |kept| {
            let is_named = |one: &mut Proposed| matches!(one, Proposed::Effect(call) if call.effect == name);
            let dropped: Vec<_> = kept.calls.extract_if(.., is_named).collect();
            if dropped.is_empty() {
                return Err(Error::input("not-kept", format!("{unit} keeps no {name}")));
            }
            kept.dropped.extend(dropped);
            Ok(())
        })
    }

    fn change_kept(
        &self,
        actor: &Actor,
        unit: &str,
        change: impl FnOnce(&mut Kept) -> Result<()>,
    ) -> Result<Kept> {
        self.ledger.write(actor, |transaction| {
            let state = super::changeable(transaction, unit)?.state;
            if matches!(state, UnitState::Queued | UnitState::Held) {
                return Err(Error::refused(
                    "submitted",
                    format!("{unit} is {state}, and its proposal cannot change"),
                )
                .hint(format!("first: accede withdraw {unit}; afterwards, submit it again")));
            }
            let mut kept =
                transaction.get(unit)?.unwrap_or(Kept { unit: unit.to_owned(), ..Kept::default() });
            change(&mut kept)?;
            transaction.log(Event::record(&kept)).map(|_| kept)
        })
    }
}
