//! Creating tasks and units in the ledger.

use std::collections::HashSet;
use std::path::PathBuf;

use accede_core::records::{Task, Unit, UnitState};
use accede_core::state::{Records, Select};
use accede_core::{Actor, Error, Event, Oid, Result, check_name};
use accede_ledger::Transaction;

use super::ports;
use crate::plan::Abandoned;
use crate::{Engine, Rules};

const MOST_UNITS_IN_TASK: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct NewUnit {
    pub name: String,
    pub intent: Option<String>,
    pub parent: Option<String>,
    pub branch: Option<String>,
    pub workspace: Option<PathBuf>,
    /// The trunk commit that it begins from; by default the tip.
    pub base: Option<Oid>,
}

impl Engine {
    pub fn create_task(&self, actor: &Actor, task: Task) -> Result<Task> {
        check_name("a task", &task.name)?;
        task.units.iter().try_for_each(|unit| check_name("a unit", unit))?;
        let distinct = task.units.iter().collect::<HashSet<_>>().len();
        if distinct != task.units.len() || !(1..=MOST_UNITS_IN_TASK).contains(&distinct) {
            return Err(Error::input(
                "bad-task",
                format!("a task has 1 to {MOST_UNITS_IN_TASK} units, each named once"),
            ));
        }
        if (crate::plan::Work { task: task.clone(), units: Vec::new() }).needs_queue(&self.rules()?.policy) {
            self.project.repository()?;
        }
        self.ledger.write(actor, |transaction| {
            match transaction.get::<Task>(&task.name)? {
                Some(existing) if existing == task => return Ok(()),
                Some(_) => return Err(taken(&task.name, "a task")),
                None => {}
            }
            for name in task.units.iter().chain([&task.name]) {
                if transaction.get::<Unit>(name)?.is_some() {
                    return Err(taken(name, "a unit").hint("make a task before its units start"));
                }
                if let Some(other) = Task::expecting(transaction, name)? {
                    return Err(taken(name, &format!("a unit of task {other}")));
                }
            }
            transaction.log(Event::TaskCreated(task.clone())).map(drop)
        })?;
        Ok(task)
    }

    /// Records a unit. Its author can repeat the call, to finish a start that was cut short.
    pub fn start(&self, actor: &Actor, rules: &Rules, new: NewUnit) -> Result<Unit> {
        self.ledger.write(actor, |transaction| match transaction.get::<Unit>(&new.name)? {
            None => self.add_unit(transaction, actor, rules, new),
            Some(unit)
                if unit.author.name == actor.name
                    && unit.state == UnitState::Open
                    && unit.branch == new.branch =>
            {
                Ok(unit)
            }
            Some(unit) => {
                Err(taken(&unit.name, &format!("a unit of {}, which is {}", unit.author.name, unit.state))
                    .hint(format!("see it with: accede status {}", unit.name)))
            }
        })
    }

    pub(super) fn add_unit(
        &self,
        transaction: &mut Transaction,
        actor: &Actor,
        rules: &Rules,
        new: NewUnit,
    ) -> Result<Unit> {
        let NewUnit { name, intent, parent, branch, workspace, base } = new;
        check_name("a unit", &name)?;
        let task = Task::expecting(transaction, &name)?;
        if task.is_none() && transaction.get::<Task>(&name)?.is_some() {
            return Err(taken(&name, "a task"));
        }
        parent.as_ref().map(|parent| Unit::find(transaction, parent)).transpose()?;
        let mut ports = Vec::new();
        if branch.is_some() {
            let live = transaction.select::<Unit>(Select::Lists(Unit::LIVE))?;
            if let Some(other) = live.iter().find(|other| other.branch == branch) {
                return Err(taken(
                    branch.as_deref().unwrap_or_default(),
                    &format!("the branch of {}", other.name),
                ));
            }
            ports = ports::allot(transaction, &self.project.root, rules.policy.workspace.ports)?;
        }
        let mut base = base.or(rules.tip.clone());
        // Conflicts are judged from where the work began, so a new name for an old branch must not clear them.
        for Abandoned { unit, .. } in
            branch.as_ref().map_or(Ok(Vec::new()), |_| Abandoned::latest(transaction))?
        {
            let earlier = Unit::find(transaction, &unit)?;
            base = earlier.base.filter(|_| earlier.branch == branch).or(base);
        }
        let unit = Unit { intent, parent, task, workspace, branch, base, ports, ..Unit::new(&name, actor) };
        transaction.log(Event::Started(Box::new(unit)))?;
        Unit::find(transaction, &name)
    }
}

fn taken(name: &str, by: &str) -> Error {
    Error::refused("name-taken", format!("{name} is already {by}")).hint("choose another name")
}
