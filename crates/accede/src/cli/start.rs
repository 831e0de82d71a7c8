//! `start`, which on the command line can also supervise an agent.

use accede_core::Result;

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
