//! Agents, which propose at random.

use accede_core::records::{Budget, Intent, Proposal, StoredValue, Task, Unit, UnitState};
use accede_core::state::{Records, State};
use accede_core::{Actor, Amount, Call, Event, Manifest, Oid, Proposed, Read, Result};
use serde_json::json;

use crate::policies::EFFECTS;
use crate::world::{Focus, World, lock};

pub const AGENTS: [&str; 3] = ["kit", "lou", "max"];
pub const BUDGETS: [&str; 2] = ["main", "daily"];
const VALUES: [&str; 2] = ["a", "b"];
const RECENT: usize = 5;

/// The unit, unless it has committed or is committing.
pub fn changeable(state: &dyn State, name: &str) -> Result<Option<Unit>> {
    let is_committing = state.only::<Intent>()?.is_some_and(|intent| intent.units().any(|unit| unit == name));
    Ok(state.get::<Unit>(name)?.filter(|unit| unit.state != UnitState::Committed && !is_committing))
}

impl World<'_> {
    pub fn amount(&self, tens: usize) -> Amount {
        format!("{}0", 1 + self.below(tens)).parse().expect("digits are an amount")
    }

    pub fn recent_unit(&self) -> Option<String> {
        let units = lock(&self.units);
        self.pick(&units[units.len().saturating_sub(RECENT)..]).cloned()
    }

    pub fn propose(&self) -> Result<()> {
        let names = match self.recent_unit().filter(|_| self.one_in(6)) {
            Some(name) => vec![name],
            None => self.start()?,
        };
        let has_code = self.below(6) < self.by_focus([1, 4, 0]);
        for name in &names {
            let (manifest, by) = (self.manifest()?, Actor::agent(self.word(&AGENTS)));
            self.hazard("between reading and proposing");
            self.ledger.write(&by, |transaction| {
                let Some(unit) = changeable(transaction, name)? else { return Ok(()) };
                let number = transaction.next().number;
                let path = self.word(&["src/a", "src/b", "src/c", "docs/a", "ci/test", "accede.toml"]);
                let head = has_code.then(|| Oid::new(format!("{number}:{path}")));
                let by = if self.one_in(8) { by.clone() } else { unit.author };
                let proposal = Box::new(Proposal { number, by, head, manifest });
                transaction.log(Event::Proposed { unit: unit.name, proposal }).map(drop)
            })?;
        }
        self.decide_directly(names.first())
    }

    /// Begins a task of one unit, or of two.
    fn start(&self) -> Result<Vec<String>> {
        let (first, count) = (lock(&self.units).len(), 1 + usize::from(self.one_in(6)));
        let names: Vec<String> = (first..first + count).map(|index| format!("u{index}")).collect();
        let task = (count > 1).then(|| format!("t{first}"));
        self.ledger.write(&Actor::agent(AGENTS[0]), |transaction| {
            if let Some(name) = task.clone() {
                transaction.log(Event::TaskCreated(Task {
                    name,
                    units: names.clone(),
                    accept: Vec::new(),
                }))?;
            }
            for name in &names {
                let parent = self.recent_unit().filter(|_| self.one_in(5));
                let author = if self.one_in(self.by_focus([6, 2, 2])) {
                    self.owner()
                } else {
                    Actor::agent(self.word(&AGENTS))
                };
                let unit = Unit { parent, task: task.clone(), ..Unit::new(name, &author) };
                transaction.log(Event::Started(Box::new(unit)))?;
            }
            Ok(())
        })?;
        lock(&self.units).extend(names.iter().cloned());
        Ok(names)
    }

    fn manifest(&self) -> Result<Manifest> {
        let mut manifest = Manifest::default();
        if self.one_in(self.by_focus([3, 6, 20])) {
            manifest.reads.push(self.ledger.read(|state| self.read(state))?);
        }
        if self.one_in(self.by_focus([2, 4, 20])) {
            manifest
                .proposed_effects
                .push(Proposed::Set { key: self.word(&VALUES), to: json!(self.below(2)) });
        }
        if self.one_in(self.by_focus([3, 4, 20])) {
            let (budget, amount) = (self.word(&BUDGETS), self.amount(4));
            manifest.proposed_effects.push(Proposed::Spend { budget, amount, estimate: self.one_in(3) });
        }
        let mut names: Vec<String> = (0..self.by_focus([0, 0, 2]) + self.below(self.by_focus([3, 2, 3])))
            .map(|_| self.effect_name())
            .collect();
        names.dedup();
        for (index, effect) in names.into_iter().enumerate() {
            let args =
                json!({"order": self.below(self.by_focus([3, 6, 40])), "amount": 10 * (1 + self.below(3))});
            let after = (index > 0 && self.one_in(4)).then(|| "0".to_owned()).into_iter().collect();
            let call = Call { effect, args, key: None, label: Some(index.to_string()), after };
            manifest.proposed_effects.push(Proposed::Effect(call));
        }
        Ok(manifest)
    }

    fn effect_name(&self) -> String {
        self.word(match self.focus {
            _ if self.one_in(4) => &EFFECTS,
            Focus::Outbox => &["keyed", "keyed", "keyed", "asked", "asked", "both"],
            _ => &["plain", "plain", "keyed", "asked", "both"],
        })
    }

    fn by_focus(&self, choices: [usize; 3]) -> usize {
        choices[self.focus as usize]
    }

    fn read(&self, state: &dyn State) -> Result<Read> {
        let (resource, version) = if self.one_in(3) {
            let name = self.word(&BUDGETS);
            (format!("budget:{name}"), state.get::<Budget>(&name)?.unwrap_or_default().version)
        } else {
            let key = self.word(&VALUES);
            (format!("value:{key}"), state.get::<StoredValue>(&key)?.unwrap_or_default().version)
        };
        Ok(Read { resource, version: Some(version.to_string()) })
    }
}
