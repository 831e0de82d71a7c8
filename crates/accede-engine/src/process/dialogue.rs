//! A command that accede talks with while it runs.

use std::io::{self, PipeReader, PipeWriter};
use std::process::Stdio;
use std::time::{Duration, Instant};

use accede_core::{Error, Result};
use rustix::process::{WaitId, WaitIdOptions, waitid};

use super::{CANNOT_START, Group, Process};
use crate::queue::Pause;

/// Its whole process group is killed when this is dropped, or accede dies.
pub struct Running(Group);

impl Process<'_> {
    /// Starts the command, and gives its standard input and output.
    pub fn converse(mut self, stderr: Stdio) -> Result<(Running, PipeWriter, PipeReader)> {
        let start = || {
            let ((stdin, input), (output, stdout)) = (io::pipe()?, io::pipe()?);
            let group = Group::start(self.command.stdin(stdin).stdout(stdout).stderr(stderr), None)?;
            Ok::<_, io::Error>((Running(group), input, output))
        };
        let started = start();
        let program = self.command.get_program().display();
        started.map_err(|cause| Error::input(CANNOT_START, format!("could not start `{program}`: {cause}")))
    }
}

impl Running {
    /// Gives the command some time to end by itself, and then kills what is left.
    pub fn end(self, grace: Duration) {
        let (started, mut pause) = (Instant::now(), Pause::default());
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        while started.elapsed() < grace
            && matches!(waitid(WaitId::Pid(self.0.command_id()), options), Ok(None))
        {
            pause.wait();
        }
    }
}
