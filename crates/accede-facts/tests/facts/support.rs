//! Machines that share a remote, in a scratch folder.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use accede_core::{Actor, Result};
use accede_facts::{
    Answer, Caller, FactView, Facts, Learn, Learned, Promote, Promoted, Recall, Review, Reviewed, Settings,
    Update, Verdict,
};
use accede_git::Git;
pub use accede_testkit::model;
use tempfile::TempDir;

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let git =
        Git::new(folder, ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]).args(arguments);
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").text().unwrap()
}

pub fn write(file: &Path, text: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

pub struct Fleet {
    pub folder: TempDir,
    pub remote: PathBuf,
}

impl Fleet {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        git(folder.path(), &["init", "-q", "--bare", "-b", "main", "remote.git"]);
        Self { remote: folder.path().join("remote.git"), folder }
    }

    pub fn machine(&self, name: &str) -> Machine {
        self.machine_with(name, |_| {})
    }

    /// Opens the clone of this name, which is made if need be.
    pub fn machine_with(&self, name: &str, adjust: impl FnOnce(&mut Settings)) -> Machine {
        let checkout = self.folder.path().join(name);
        if !checkout.exists() {
            git(
                self.folder.path(),
                &["clone", "-q", "--template=", "-c", "core.hooksPath=/dev/null", "remote.git", name],
            );
        }
        let mut settings = Settings::new(checkout.join(".git/accede/facts"), Some(checkout.clone()));
        settings.trunk = "refs/heads/main".to_owned();
        adjust(&mut settings);
        Machine { facts: Facts::open(settings.clone()).unwrap(), settings, checkout }
    }
}

pub struct Machine {
    facts: Facts,
    pub settings: Settings,
    pub checkout: PathBuf,
}

impl Deref for Machine {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

pub fn titled(title: &str) -> Learn {
    Learn { title: title.to_owned(), ..Learn::default() }
}

pub fn change(fact: &FactView) -> Update {
    Update { id: fact.id.clone(), version: Some(fact.version.clone()), ..Update::default() }
}

impl Machine {
    pub fn agent(&self, name: &str) -> Caller {
        Caller { actor: Actor::agent(name), is_owner: false, directory: Some(self.checkout.clone()) }
    }

    pub fn owner(&self) -> Caller {
        Caller { actor: Actor::person("owner"), is_owner: true, directory: Some(self.checkout.clone()) }
    }

    pub fn tell(&self, request: Learn) -> Learned {
        self.learn(&self.agent("agent"), &request).unwrap()
    }

    pub fn say(&self, title: &str) -> FactView {
        self.tell(titled(title)).fact
    }

    pub fn edit(&self, request: Update) -> Result<FactView> {
        self.update(&self.agent("agent"), &request)
    }

    pub fn retitle(&self, fact: &FactView, title: &str) -> FactView {
        self.edit(Update { title: Some(title.to_owned()), ..change(&self.get(&fact.id)) }).unwrap()
    }

    pub fn take_back(&self, fact: &FactView) {
        let request =
            accede_facts::Retract { id: fact.id.clone(), version: None, reason: "it was wrong".to_owned() };
        self.retract(&self.agent("agent"), &request).unwrap();
    }

    pub fn find(&self, query: &str) -> Vec<FactView> {
        self.recall(&Recall { query: query.to_owned(), limit: Some(1000), ..Recall::default() })
            .unwrap()
            .facts
    }

    pub fn titles(&self) -> Vec<String> {
        let mut titles: Vec<String> = self.find("").into_iter().map(|fact| fact.title).collect();
        titles.sort();
        titles
    }

    pub fn get(&self, id: &str) -> FactView {
        self.find("").into_iter().find(|fact| fact.id == id).unwrap()
    }

    pub fn file(&self, fact: &FactView) -> PathBuf {
        self.status().unwrap().folder.join(&fact.path)
    }

    pub fn promote_all(&self) -> Promoted {
        self.promote(&self.owner(), &Promote::default(), None).unwrap()
    }

    pub fn look_over(&self, answers: Vec<Answer>) -> Reviewed {
        self.review(&self.agent("agent"), &Review { answers, limit: Some(1000) }, None).unwrap()
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        git(&self.checkout, arguments)
    }

    pub fn commit(&self, path: &str, text: &str) {
        write(&self.checkout.join(path), text);
        self.git(&["add", path]);
        self.git(&["commit", "-qm", path]);
    }
}

pub fn verdict(one: &FactView, other: &FactView, verdict: Verdict) -> Answer {
    Answer { facts: vec![one.id.clone(), other.id.clone()], verdict: Some(verdict), ..Answer::default() }
}
