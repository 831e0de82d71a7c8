//! The one way that accede runs a user's command: with bounded output, and with nothing left running.

mod dialogue;
mod group;
mod output;

use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, PipeReader, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use accede_core::{Context, Error, Result};
use accede_git::REPOSITORY_VARIABLES;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{WaitId, WaitIdOptions, waitid};

pub use dialogue::Running;
use group::Group;
use output::Output;
pub use output::STDOUT_LIMIT;

/// The code of the error that says that the command never ran.
pub const CANNOT_START: &str = "cannot-start";
const STOP_NOTICED_WITHIN: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled,
    TimedOut,
}

/// Completes the sentence "the command …".
impl Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(formatter, "exited with status {status}"),
            Self::Signalled => formatter.write_str("was killed by a signal"),
            Self::TimedOut => formatter.write_str("timed out"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub ending: Ending,
    /// The first [`STDOUT_LIMIT`] bytes of standard output.
    pub stdout: Vec<u8>,
    /// Whether there was more standard output than that.
    pub overflowed: bool,
    /// The last 40 lines of both streams, in at most 4 KB.
    pub tail: String,
    /// The same of standard error alone.
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

#[must_use]
pub struct Process<'a> {
    command: Command,
    stdin: Option<Vec<u8>>,
    timeout: Option<Duration>,
    on_line: Option<&'a dyn Fn(&str)>,
    held: Option<File>,
    stop: Option<&'a AtomicBool>,
}

impl<'a> Process<'a> {
    pub fn shell(script: &str, directory: &Path) -> Self {
        Self::program(&["/bin/sh", "-c", script].map(String::from), directory)
    }

    pub fn program(argv: &[String], directory: &Path) -> Self {
        let mut command = Command::new(argv.first().map_or("", String::as_str));
        command.args(argv.iter().skip(1)).current_dir(directory);
        Self { command, stdin: None, timeout: None, on_line: None, held: None, stop: None }
            .without(REPOSITORY_VARIABLES)
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Removes variables, whether inherited or set earlier.
    pub fn without(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for name in names {
            self.command.env_remove(name.as_ref());
        }
        self
    }

    /// Without this, standard input is empty.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(bytes.into()), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Shows each line of both streams as it comes. A line of over 64 KiB comes in pieces.
    pub fn on_line(self, on_line: &'a dyn Fn(&str)) -> Self {
        Self { on_line: Some(on_line), ..self }
    }

    /// Keeps a locked file open until the whole group has been killed, even if accede dies first.
    pub fn hold(self, lock: File) -> Self {
        Self { held: Some(lock), ..self }
    }

    /// Ends the command, as if its time had run out, soon after the flag is set.
    pub fn stop_when(self, flag: &'a AtomicBool) -> Self {
        Self { stop: Some(flag), ..self }
    }

    /// Runs the command in a process group of its own, which is killed when the command ends or accede does.
    pub fn run(mut self) -> Result<Finished> {
        let (mut group, mut output, (exited, exiting)) = self.start().map_err(|cause| {
            let program = self.command.get_program().display();
            let directory = self.command.get_current_dir().unwrap_or(Path::new(".")).display();
            Error::failed(CANNOT_START, format!("could not start `{program}` in {directory}: {cause}"))
        })?;
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let command = WaitId::Pid(group.command_id());
        // The command stays unreaped, so that its id cannot pass to another process before the kill.
        let waiter = thread::spawn(move || {
            let _ = retry_on_intr(|| waitid(command.clone(), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
            drop(exiting);
        });
        let in_time = follow(&mut output, &exited, deadline, self.stop);
        group.kill();
        let _ = waiter.join();
        let status = group.wait().context("wait for a command")?;
        let ending = match (in_time.context("read a command's output")?, status.code()) {
            (_, Some(status)) => Ending::Exited(status),
            (true, None) => Ending::Signalled,
            (false, None) => Ending::TimedOut,
        };
        output.finish(ending).context("read a command's output")
    }

    fn start(&mut self) -> io::Result<(Group, Output<'a>, (PipeReader, io::PipeWriter))> {
        // A file, since a command need not read its input, and must never see half of it.
        let stdin = match &self.stdin {
            Some(bytes) => {
                let mut file = tempfile::tempfile()?;
                file.write_all(bytes)?;
                file.rewind()?;
                file.into()
            }
            None => Stdio::null(),
        };
        let exit = io::pipe()?;
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        // The command keeps its copies of the writers, so a read finds data or blocks, and never finds the end.
        self.command.stdin(stdin).stdout(stdout_writer).stderr(stderr_writer);
        let group = Group::start(&mut self.command, self.held.take())?;
        Ok((group, Output::new([stdout, stderr], self.on_line), exit))
    }
}

/// Reads output until the command exits (true) or the deadline passes (false).
fn follow(
    output: &mut Output,
    exited: &PipeReader,
    deadline: Option<Instant>,
    stop: Option<&AtomicBool>,
) -> io::Result<bool> {
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) || stop.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Ok(false);
        }
        let left = left.into_iter().chain(stop.map(|_| STOP_NOTICED_WITHIN)).min();
        // Some systems refuse a longer wait.
        let left = left.and_then(|left| Timespec::try_from(left.min(Duration::from_secs(86_400))).ok());
        let [stdout, stderr] = output.pipes();
        let mut events = [exited, stdout, stderr].map(|pipe| PollFd::new(pipe, PollFlags::IN));
        match poll(&mut events, left.as_ref()) {
            Ok(_) if !events[0].revents().is_empty() => return Ok(true),
            Ok(_) | Err(Errno::INTR) => output.read_available()?,
            Err(cause) => return Err(cause.into()),
        }
    }
}
