//! Running the demo's commands, apart from the user's own settings, and holding each to its script.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use accede_core::{Context, Error, Result};
use serde::Serialize;

const GIT_CONFIG: &str = "[user]\nname = Demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n";

/// Who types a command.
#[derive(Clone, Copy)]
pub struct Worker {
    pub name: &'static str,
    /// The unit in whose workspace they are, once it exists.
    pub unit: Option<&'static str>,
}

pub const OWNER: Worker = Worker { name: "you", unit: None };

#[derive(Serialize)]
#[serde(untagged)]
pub enum Step {
    Narration { narration: String },
    Command { actor: &'static str, command: String, status: i32, output: String },
}

pub struct Stage<'a> {
    top: &'a Path,
    project: PathBuf,
    show: &'a dyn Fn(&str) -> Result<()>,
    steps: Vec<Step>,
}

impl<'a> Stage<'a> {
    pub fn new(top: &'a Path, show: &'a dyn Fn(&str) -> Result<()>) -> Result<Self> {
        let stage = Self { top, project: top.to_owned(), show, steps: Vec::new() };
        stage.write(OWNER, &[(".home/.gitconfig", GIT_CONFIG)])?;
        std::env::current_exe()
            .and_then(|program| std::os::unix::fs::symlink(program, top.join(".home/accede")))
            .context("put accede on the demo's PATH")?;
        Ok(stage)
    }

    /// Moves to a new, empty project.
    pub fn enter(&mut self, project: &str) -> Result<()> {
        self.project = self.top.join(project);
        fs::create_dir(&self.project).context("make a scratch project")
    }

    pub fn take_steps(&mut self) -> Vec<Step> {
        std::mem::take(&mut self.steps)
    }

    pub fn say(&mut self, narration: &str) -> Result<()> {
        self.steps.push(Step::Narration { narration: narration.replace('\n', " ") });
        (self.show)(&format!("\n{narration}\n"))
    }

    /// Makes the project a repository whose trunk has these files.
    pub fn repository(&self, files: &[(&str, &str)]) -> Result<()> {
        self.quietly(OWNER, "git init")?;
        self.commit(OWNER, "Begin", files)
    }

    /// Starts the worker's unit, and commits its change there.
    pub fn work(&self, worker: Worker, intent: &str, files: &[(&str, &str)]) -> Result<()> {
        let unit = worker.unit.unwrap_or(worker.name);
        self.quietly(worker, &format!("accede start {unit} --intent '{intent}'"))?;
        self.commit(worker, intent, files)
    }

    pub fn commit(&self, worker: Worker, message: &str, files: &[(&str, &str)]) -> Result<()> {
        self.write(worker, files)?;
        self.quietly(worker, &format!("git add . && git commit -m '{message}'")).map(drop)
    }

    pub fn write(&self, worker: Worker, files: &[(&str, &str)]) -> Result<()> {
        files.iter().try_for_each(|(path, text)| {
            let path = self.directory(worker).join(path);
            fs::create_dir_all(path.parent().unwrap_or(self.top))
                .and_then(|()| fs::write(&path, text))
                .context(format_args!("write {}", path.display()))
        })
    }

    /// Shows a command and its output. It must end with `status`, and print each of `expected`.
    pub fn run(&mut self, worker: Worker, command: &str, status: i32, expected: &[&str]) -> Result<()> {
        (self.show)(&format!("  {}$ {command}\n", worker.name))?;
        let output = self.execute(worker, command, status, expected)?;
        (self.show)(&output.lines().map(|line| format!("    {line}\n")).collect::<String>())?;
        self.steps.push(Step::Command { actor: worker.name, command: command.to_owned(), status, output });
        Ok(())
    }

    /// Runs a command that must succeed, and that the story does not need to show.
    pub fn quietly(&self, worker: Worker, command: &str) -> Result<String> {
        self.execute(worker, command, 0, &[])
    }

    fn directory(&self, worker: Worker) -> PathBuf {
        let workspace = worker.unit.map(|unit| self.project.with_added_extension("work").join(unit));
        workspace.filter(|path| path.exists()).unwrap_or_else(|| self.project.clone())
    }

    fn execute(&self, worker: Worker, command: &str, status: i32, expected: &[&str]) -> Result<String> {
        let home = self.top.join(".home");
        let path = format!("{}:{}", home.display(), std::env::var("PATH").unwrap_or_default());
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("exec 2>&1\n{command}")]).current_dir(self.directory(worker));
        shell.stdin(Stdio::null()).env_clear().env("PATH", path).env("HOME", home).env("USER", OWNER.name);
        shell.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", self.top);
        shell.envs((worker.name != OWNER.name).then_some(("ACCEDE_AGENT", worker.name)));
        let finished = shell.output().context("run sh")?;
        let output =
            String::from_utf8_lossy(&finished.stdout).replace(&format!("{}/", self.top.display()), "");
        let surprise = match expected.iter().find(|text| !output.contains(**text)) {
            _ if finished.status.code() != Some(status) => format!("exit with status {status}"),
            Some(text) => format!("print {text:?}"),
            None => return Ok(output),
        };
        Err(Error::failed("demo-failed", format!("`{command}` did not {surprise}:\n{}", output.trim_end()))
            .hint("the demo needs only sh and git 2.39 or later; to look into it: accede demo --keep"))
    }
}
