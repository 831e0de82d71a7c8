//! The two commands that only the command line has: supervising an agent, and answering a git hook.

use accede_core::{Context, Result};
use accede_workspace::guards::HookCall;

use super::Invocation;
use crate::ops::Exit;
use crate::ops::start::{NO_OPEN_ITEM, Start};
use crate::ops::supervise::{Supervised, Supervision};

#[derive(clap::Args)]
pub struct StartCommand {
    #[command(flatten)]
    start: Start,
    #[command(flatten)]
    supervision: Supervision,
}

#[derive(clap::Args)]
pub struct GuardCall {
    hook: String,
    git_process: u32,
    identity: String,
}

impl StartCommand {
    pub(super) fn run(&self, invocation: &Invocation) -> Result<Exit> {
        let supervised = match self.supervision.command.is_empty() {
            true => match invocation.perform(&self.start) {
                Err(error) if error.code == NO_OPEN_ITEM => Supervised::idle(),
                outcome => return outcome,
            },
            false => self.supervision.run(&invocation.caller()?, &self.start)?,
        };
        invocation.spinner.stop();
        invocation.output.report(&supervised)?;
        Ok(supervised.exit())
    }
}

impl GuardCall {
    pub(super) fn run(&self, invocation: &Invocation) -> Result<Exit> {
        let mut input = Vec::new();
        std::io::copy(&mut std::io::stdin(), &mut input).context("read what git sent")?;
        let (Self { hook, git_process, identity }, input) = (self, &String::from_utf8_lossy(&input));
        invocation.caller()?.answer_guard(&HookCall { hook, git_process: *git_process, identity, input })?;
        Ok(Exit::Done)
    }
}
