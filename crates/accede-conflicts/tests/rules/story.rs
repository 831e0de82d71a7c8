//! Builds a base and two sides, merges them with git, and asks the detector.

use std::collections::BTreeMap;
use std::path::Path;

use accede_conflicts::{Detector, Merged};
use accede_core::Finding;
use accede_git::{Git, Merge, Repository};
use tempfile::TempDir;

/// A path, some text in that file, and what replaces it. Empty text appends or creates; a
/// replacement that leaves the file empty deletes it.
pub type Step<'a> = (&'a str, &'a str, &'a str);
type Files = BTreeMap<String, String>;

pub struct Story {
    folder: TempDir,
    repository: Repository,
    files: Files,
    base: String,
}

fn git(folder: &Path, arguments: &[&str]) -> Git {
    Git::new(folder, arguments).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1")
}

impl Story {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        git(folder.path(), &["init", "--bare", "--template="]).run().unwrap();
        let repository = Repository::discover(folder.path()).unwrap().unwrap();
        let files = files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        let mut story = Self { folder, repository, files, base: String::new() };
        story.base = story.commit(&[]);
        story
    }

    fn commit(&self, steps: &[Step]) -> String {
        let mut files = self.files.clone();
        for (path, old, new) in steps {
            let text = files.entry(path.to_string()).or_default();
            assert!(text.contains(old), "{path} lacks {old:?}");
            *text = if old.is_empty() { format!("{text}{new}") } else { text.replace(old, new) };
        }
        let mut script =
            "commit refs/heads/side\nmark :1\ncommitter T <t@example.com> 0 +0000\ndata 0\n".to_owned();
        if !self.base.is_empty() {
            script += &format!("from {}\n", self.base);
        }
        script += "deleteall\n";
        for (path, text) in files.iter().filter(|(_, text)| !text.is_empty()) {
            script += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
        }
        git(self.folder.path(), &["fast-import", "--quiet", "--force"])
            .stdin(script + "\nget-mark :1\n")
            .text()
            .unwrap()
    }

    pub fn merge(&self, trunk: &[Step], change: &[Step]) -> Vec<Finding> {
        self.judge(&self.commit(trunk), &self.commit(change))
    }

    fn judge(&self, trunk: &str, change: &str) -> Vec<Finding> {
        let Merge::Clean(merged) = self.repository.merge(trunk, change).unwrap() else {
            panic!("git itself refuses this merge")
        };
        let merge = Merged { name: "late", base: &self.base, started: None, trunk, change, merged: &merged };
        Detector::new(&self.repository).between(merge, |_, _| Ok("early".to_owned())).unwrap()
    }

    /// The verdict must not depend on which side lands first.
    #[track_caller]
    pub fn expect(&self, one: &[Step], other: &[Step], expected: &str) {
        let (one, other) = (self.commit(one), self.commit(other));
        assert_eq!(summary(&self.judge(&one, &other)), expected);
        assert_eq!(summary(&self.judge(&other, &one)), expected, "with the sides exchanged");
    }

    pub fn alone(&self, task: &[Step]) -> Vec<Finding> {
        Detector::new(&self.repository).left_behind("task", &self.base, &self.commit(task)).unwrap()
    }
}

/// Such as `block open, warn close`.
pub fn summary(findings: &[Finding]) -> String {
    let describe = |finding: &Finding| {
        format!("{} {}", if finding.blocks() { "block" } else { "warn" }, finding.subject)
    };
    findings.iter().map(describe).collect::<Vec<_>>().join(", ")
}
