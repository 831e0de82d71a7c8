//! The wrapper that every git subprocess goes through.

use std::ffi::OsStr;
use std::io::{Cursor, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use accede_core::{Context, Error, Result};

use crate::version::NEEDS;

/// Git sets these for its hooks, where they would point our commands at the wrong repository.
pub const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
];

/// Tells the guards that a git command is accede's own.
const INTERNAL_VARIABLE: &str = "ACCEDE_INTERNAL";

/// How git ends on an option that it does not know.
const USAGE_STATUS: i32 = 129;

/// One git command, not yet run.
#[must_use]
pub struct Git {
    command: Command,
    stdin: Option<Box<dyn Read + Send>>,
    deadline: Option<Duration>,
}

pub struct Output {
    /// `None` if a signal ended git.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Git {
    pub fn new(directory: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut command = Command::new("git");
        command.arg("-C").arg(directory).args(arguments);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        // Looking must not take another process's index lock.
        command.env("GIT_OPTIONAL_LOCKS", "0").env(INTERNAL_VARIABLE, "1");
        Self { command, stdin: None, deadline: None }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Ends the options, and limits the command to exactly these paths, never read as patterns.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.arg("--").args(paths.into_iter().map(|path| format!(":(top,literal){}", path.as_ref())))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// For what accede only does on the caller's behalf, such as a commit: the guards judge it as theirs.
    pub fn as_caller(self) -> Self {
        self.env(INTERNAL_VARIABLE, "")
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin_from(Cursor::new(bytes.into()))
    }

    pub fn stdin_from(mut self, source: impl Read + Send + 'static) -> Self {
        self.stdin = Some(Box::new(source));
        self
    }

    /// For a command that calls a remote: git itself would wait for ever for one that has stalled.
    pub fn within(mut self, deadline: Duration) -> Self {
        self.deadline = Some(deadline);
        self
    }

    /// Starts git with its standard input and output piped, for a conversation.
    pub fn spawn(mut self) -> Result<Child> {
        self.start(Stdio::piped(), Stdio::null())
    }

    /// Runs git and returns its output, whatever its exit status.
    pub fn output(mut self) -> Result<Output> {
        self.wait()
    }

    /// Runs git and returns its standard output. Any status but 0 is an error.
    pub fn run(mut self) -> Result<Vec<u8>> {
        let output = self.wait()?;
        match output.code {
            Some(0) => Ok(output.stdout),
            _ => Err(self.failure(&output)),
        }
    }

    /// Like [`Git::run`], as text without the final newline.
    pub fn text(self) -> Result<String> {
        Ok(text_of(&self.run()?))
    }

    /// Like [`Git::run`], for output that `-z` separates.
    pub fn fields(self) -> Result<Vec<String>> {
        Ok(fields_of(&self.run()?))
    }

    /// For commands whose status 1 means "no": the text on 0, `None` on 1.
    pub fn answer(mut self) -> Result<Option<String>> {
        let output = self.wait()?;
        match output.code {
            Some(0) => Ok(Some(text_of(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }

    fn start(&mut self, stdin: Stdio, stderr: Stdio) -> Result<Child> {
        let child = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr).spawn();
        child.context("run git").map_err(|error| error.hint(NEEDS))
    }

    fn wait(&mut self) -> Result<Output> {
        let started = Instant::now();
        let input = self.stdin.take();
        let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
        let mut child = self.start(stdin, Stdio::piped())?;
        let process = rustix::process::Pid::from_child(&child);
        let finish = move || {
            std::thread::scope(|scope| {
                if let (Some(mut source), Some(mut pipe)) = (input, child.stdin.take()) {
                    // A broken pipe shows in git's own status.
                    scope.spawn(move || std::io::copy(&mut source, &mut pipe));
                }
                child.wait_with_output()
            })
        };
        let output = match self.deadline {
            None => finish(),
            Some(deadline) => {
                // Nobody waits for the thread: a child of git's, such as ssh, may keep its pipes open.
                let (sender, finished) = std::sync::mpsc::channel();
                std::thread::spawn(move || sender.send(finish()));
                finished.recv_timeout(deadline).map_err(|_| {
                    let _ = rustix::process::kill_process(process, rustix::process::Signal::TERM);
                    Error::failed("git", format!("`{}` did not end within {deadline:?}", self.describe()))
                })?
            }
        }
        .context("wait for git")?;
        tracing::debug!(elapsed = ?started.elapsed(), "{}", self.describe());
        let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        Ok(Output { code: output.status.code(), stdout: output.stdout, stderr })
    }

    fn describe(&self) -> String {
        let arguments = self.command.get_args().skip(2).take(8).map(OsStr::to_string_lossy);
        format!("git {}", arguments.collect::<Vec<_>>().join(" "))
    }

    fn failure(&self, output: &Output) -> Error {
        let said = if output.stderr.is_empty() { text_of(&output.stdout) } else { output.stderr.clone() };
        let error = Error::failed("git", format!("`{}` failed: {said}", self.describe()));
        if output.code == Some(USAGE_STATUS) { error.hint(NEEDS) } else { error }
    }
}

pub(crate) fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned()
}

pub(crate) fn fields_of(bytes: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(bytes).split_terminator('\0').map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_command_is_given_up_though_its_child_lives_on() {
        let git = Git::new(Path::new("/"), ["-c", "alias.stall=!sleep 20", "stall"]);
        let error = git.within(Duration::from_millis(200)).run().unwrap_err();
        assert!(error.message.contains("did not end within 200ms"), "{error}");
    }
}
