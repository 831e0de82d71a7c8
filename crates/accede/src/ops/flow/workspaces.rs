//! Workspaces for a workflow's agents: the same operations that any agent would use.

use accede_core::records::Unit;
use accede_core::{Actor, Context, Result};
use accede_engine::process::Process;
use accede_flow::Workspaces;

use crate::Caller;
use crate::ops::agent::as_agent;
use crate::ops::start::Start;
use crate::ops::submit::Submit;

impl Caller {
    fn in_workspace(&self, agent: &Actor, unit: &Unit) -> Result<Self> {
        let workspace = unit
            .workspace
            .as_ref()
            .ok_or("it has none")
            .context(format_args!("enter the workspace of {}", unit.name))?;
        Ok(self.at_home(agent.clone(), workspace.clone()))
    }
}

impl Workspaces for Caller {
    fn open(&self, agent: &Actor, unit: &str, intent: &str) -> Result<()> {
        let start = Start { name: unit.to_owned(), intent: Some(intent.to_owned()), ..Start::default() };
        self.at_home(agent.clone(), self.directory.clone()).perform(&start).map(drop)
    }

    fn command(&self, agent: &Actor, unit: &Unit, script: &str) -> Result<Process<'static>> {
        self.engine.require_code_may_run("run a workflow's commands in a workspace")?;
        let workspace = self.in_workspace(agent, unit)?.directory;
        Ok(as_agent(
            Process::shell(script, &workspace),
            &self.engine.rules()?.policy,
            agent,
            unit,
            &workspace,
        ))
    }

    fn submit(&self, agent: &Actor, unit: &Unit) -> Result<()> {
        let message = unit.intent.clone().unwrap_or_else(|| unit.name.clone());
        let submit = Submit { unit: Some(unit.name.clone()), commit: Some(message), ..Submit::default() };
        self.in_workspace(agent, unit)?.perform(&submit).map(drop)
    }

    fn reopen(&self, agent: &Actor, unit: &Unit) -> Result<String> {
        let mut brief = String::new();
        crate::text::refusal(&mut brief, "Your work was returned", &unit.findings)
            .context("write the brief")?;
        let updated = self.in_workspace(agent, unit)?.perform(&crate::ops::update::Update::default())?;
        Ok(brief + &crate::text::plain(&updated))
    }
}
