//! A scratch project with a home and a git configuration of its own.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use accede_testkit::Postgres;
use serde_json::Value;
use tempfile::TempDir;

pub const ACCEDE: &str = env!("CARGO_BIN_EXE_accede");
/// A policy for tests that are not about review.
pub const NO_REVIEW: &str = "[review]\nrequired = 0\n";

const GIT_CONFIG: &str =
    "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n";

pub struct Sandbox {
    _folder: TempDir,
    /// Holds the project, its workspaces and the home.
    pub top: PathBuf,
    pub project: PathBuf,
    /// With `ACCEDE_TEST_LEDGER=postgres`, its ledger is here instead of in SQLite.
    pub database: Option<String>,
}

/// Someone at a shell in some folder.
#[derive(Clone)]
pub struct Shell {
    top: PathBuf,
    pub directory: PathBuf,
    variables: Vec<(String, String)>,
}

/// A finished `accede … --json`.
#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub json: Value,
    pub stderr: String,
}

impl Sandbox {
    /// A plain folder with these files.
    pub fn folder(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let on_postgres = std::env::var("ACCEDE_TEST_LEDGER").is_ok_and(|ledger| ledger == "postgres");
        let database = on_postgres.then(|| Postgres::shared().new_database());
        let sandbox = Self { project: top.join("shop"), top, database, _folder: folder };
        fs::create_dir(&sandbox.project).unwrap();
        sandbox.owner().write(&[("../home/.gitconfig", GIT_CONFIG)]).write(files);
        // Checks are not given the database, and some tests' checks call accede.
        if let Some(url) = &sandbox.database {
            let script =
                format!("#!/bin/sh\nACCEDE_DATABASE=${{ACCEDE_DATABASE:-{url}}} exec '{ACCEDE}' \"$@\"\n");
            sandbox.owner().write(&[("../with-database/accede", &script)]);
            fs::set_permissions(sandbox.top.join("with-database/accede"), fs::Permissions::from_mode(0o755))
                .unwrap();
        }
        sandbox
    }

    /// The project through the Rust API.
    pub fn caller(&self, actor: accede::Actor) -> accede::Caller {
        let mut engine = accede_engine::Engine::open(&self.project).unwrap();
        self.database.iter().for_each(|url| engine.ledger = accede_ledger::Ledger::postgres(url).unwrap());
        accede::Caller::new(engine, &self.project, actor).unwrap()
    }

    /// Runs SQL on a repository's ledger, behind accede's back.
    pub fn tamper(&self, sql: &str) {
        match &self.database {
            Some(url) => {
                Postgres::connect(url).batch_execute(&format!("SET search_path = accede; {sql}")).unwrap()
            }
            None => {
                let ledger = rusqlite::Connection::open(self.project.join(".git/accede/ledger.db"));
                ledger.unwrap().execute_batch(sql).unwrap()
            }
        }
    }

    /// A repository whose `main` has these files.
    pub fn repository(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::folder(files);
        sandbox.owner().git(&["init", "--quiet"]);
        sandbox.owner().commit(&[]);
        sandbox
    }

    /// A person in the main checkout.
    pub fn owner(&self) -> Shell {
        let variables = self.database.iter().map(|url| ("ACCEDE_DATABASE".to_owned(), url.clone())).collect();
        Shell { top: self.top.clone(), directory: self.project.clone(), variables }
    }

    /// An agent in the main checkout.
    pub fn agent(&self, name: &str) -> Shell {
        self.owner().with("ACCEDE_AGENT", name)
    }

    /// Starts a unit as an agent of the same name, commits the files, and gives that agent's shell in the workspace.
    pub fn unit(&self, name: &str, files: &[(&str, &str)]) -> Shell {
        let started = self.agent(name).ok(&["start", name]);
        let shell = self.agent(name).at(started["workspace"].as_str().unwrap());
        shell.commit(files);
        shell
    }

    /// Like [`Self::unit`], and submits it.
    pub fn submitted(&self, name: &str, files: &[(&str, &str)]) -> Shell {
        let shell = self.unit(name, files);
        shell.ok(&["submit"]);
        shell
    }

    pub fn status(&self, unit: &str) -> Value {
        self.owner().ok(&["status", unit])
    }

    /// A unit's state and its findings' codes, such as `returned check-failed`.
    pub fn verdict(&self, unit: &str) -> String {
        verdict(&self.status(unit))
    }

    /// A file as `main` has it.
    pub fn on_trunk(&self, path: &str) -> Option<String> {
        let output = self.owner().command("git").args(["show", &format!("main:{path}")]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    #[track_caller]
    pub fn verify(&self) {
        assert_eq!(self.owner().ok(&["log", "--verify"])["verified"], true);
    }
}

/// The state and the findings' codes of a unit as accede prints it.
pub fn verdict(unit: &Value) -> String {
    let codes = unit["findings"].as_array().unwrap().iter().map(|finding| &finding["code"]);
    [&unit["state"]].into_iter().chain(codes).map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

impl Shell {
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn at(mut self, directory: impl AsRef<Path>) -> Self {
        self.directory = self.directory.join(directory);
        self
    }

    /// Nothing of the developer's environment gets in but the PATH, with our accede first on it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let (top, built) = (self.top.display(), Path::new(ACCEDE).parent().unwrap().display());
        let path = format!("{top}/with-database:{built}:{}", std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.directory).stdin(Stdio::null()).env_clear().env("PATH", path);
        command.env("HOME", self.top.join("home")).env("USER", "owner").env("SANDBOX", &self.top);
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", &self.top);
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Runs accede with `--json`.
    #[track_caller]
    pub fn accede(&self, arguments: &[&str]) -> Outcome {
        let Output { status, stdout, stderr } =
            self.command(ACCEDE).arg("--json").args(arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        let Ok(json) = serde_json::from_slice(&stdout) else {
            panic!("{arguments:?} printed no JSON ({status}): {}{stderr}", String::from_utf8_lossy(&stdout));
        };
        Outcome { code: status.code().unwrap_or(-1), json, stderr }
    }

    /// Runs accede, and requires this exit status.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &[&str]) -> Value {
        let outcome = self.accede(arguments);
        assert_eq!(outcome.code, code, "{arguments:?}: {:#}\n{}", outcome.json, outcome.stderr);
        outcome.json
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Value {
        self.exits(0, arguments)
    }

    /// What accede prints for a reader, on both streams.
    pub fn plain(&self, arguments: &[&str]) -> String {
        let output = self.command(ACCEDE).args(arguments).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.command("git").args(arguments).output().unwrap();
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn write(&self, files: &[(&str, &str)]) -> &Self {
        for (path, text) in files {
            let path = self.directory.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self
    }

    /// Writes the files and commits all changes. Gives the commit.
    #[track_caller]
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        self.write(files).git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "Change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}
