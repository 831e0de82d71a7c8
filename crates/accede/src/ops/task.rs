use std::fmt::{self, Write};

use accede_core::Result;
use accede_core::records::Task;
use accede_engine::plan::Work;

use super::{Access, Operation, Report, request, response};
use crate::Caller;

request! {
    /// Group units that must commit together. Make the task before they start; they join it by name.
    pub struct TaskNew {
        pub name: String,
        /// The names of its units
        #[arg(long, required = true, value_delimiter = ',', value_name = "A,B")]
        pub units: Vec<String>,
        /// A condition on the combined result: the name of a check or an invariant, or a command
        #[arg(long, value_name = "NAME_OR_COMMAND")]
        #[serde(default)]
        pub accept: Vec<String>,
    }
}

response! {
    pub struct TaskCreated {
        pub task: String,
        pub units: Vec<String>,
        pub accept: Vec<String>,
    }
}

impl Operation for TaskNew {
    const NAME: &'static str = "task new";
    const ACCESS: Access = Access::Write;
    type Response = TaskCreated;

    fn run(&self, caller: &Caller) -> Result<TaskCreated> {
        let units = self.units.iter().map(|unit| unit.trim().to_owned()).collect();
        let task = Task { name: self.name.clone(), units, accept: self.accept.clone() };
        if caller.is_client() {
            let policy = caller.engine.rules()?.policy;
            if !(Work { task: task.clone(), units: Vec::new() }).commands(&policy).is_empty() {
                policy.require_owner(&caller.actor, "have the server run a command as a condition").map_err(
                    |error| error.hint("or name one of the policy's checks or invariants instead"),
                )?;
            }
        }
        let Task { name, units, accept } = caller.engine.create_task(&caller.actor, task)?;
        Ok(TaskCreated { task: name, units, accept })
    }
}

impl Report for TaskCreated {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "task {}: {} commit together or not at all", self.task, self.units.join(", "))?;
        self.accept.iter().try_for_each(|condition| writeln!(out, "  must pass: {condition}"))?;
        self.units.iter().try_for_each(|unit| writeln!(out, "  next: accede start {unit}"))
    }
}
