//! A process group that cannot outlive accede.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// Leads the group, and blocks on a pipe that closes when accede dies, however it dies.
/// It ignores what a script's own `kill 0` sends.
const WATCHER: &str = r#"trap '' HUP INT QUIT TERM TSTP TTIN TTOU
read -r command && read -r _
kill -s KILL -- ${command:+"-$command"} 0"#;

pub struct Group {
    watcher: Child,
    command: Child,
    killed: bool,
}

impl Group {
    pub fn start(command: &mut Command, held: Option<File>) -> io::Result<Self> {
        let mut watcher = Command::new("/bin/sh")
            .args(["-c", WATCHER])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(held.map_or_else(Stdio::null, Stdio::from))
            .stderr(Stdio::null())
            .spawn()?;
        let command = command.process_group(Pid::from_child(&watcher).as_raw_pid()).spawn();
        let command = command.inspect_err(|_| drop(watcher.wait()))?;
        if let Some(pipe) = &mut watcher.stdin {
            // This fails only if the command has already killed its whole group.
            let _ = pipe.write_all(format!("{}\n", command.id()).as_bytes());
        }
        Ok(Self { watcher, command, killed: false })
    }

    pub fn command_id(&self) -> Pid {
        Pid::from_child(&self.command)
    }

    pub fn kill(&mut self) {
        if !std::mem::replace(&mut self.killed, true) {
            // The command may have made a group of its own, as `timeout` does. The watcher goes last,
            // since it holds the lock. Each call fails only where nothing is left to kill.
            let _ = kill_process(self.command_id(), Signal::KILL);
            let _ = kill_process_group(self.command_id(), Signal::KILL);
            let _ = kill_process_group(Pid::from_child(&self.watcher), Signal::KILL);
        }
    }

    /// Kills what is left, and gives the command's status.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.kill();
        self.watcher.wait()?;
        self.command.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
