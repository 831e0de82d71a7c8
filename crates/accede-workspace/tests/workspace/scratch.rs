//! A repository in a temporary folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use accede_core::{Oid, Result};
use accede_git::{Git, Repository};
use accede_workspace::{NewWorkspace, create};
use tempfile::TempDir;

pub struct Scratch {
    pub top: PathBuf,
    _folder: TempDir,
}

pub fn git(directory: &Path, arguments: &str) -> String {
    Git::new(directory, arguments.split(' ')).text().unwrap()
}

pub fn write(directory: &Path, name: &str, text: &str) {
    let path = directory.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub fn read(directory: &Path, name: &str) -> String {
    fs::read_to_string(directory.join(name)).unwrap()
}

pub fn commit(directory: &Path, files: &[(&str, &str)]) -> Oid {
    for (name, text) in files {
        write(directory, name, text);
    }
    git(directory, "add --all");
    git(directory, "commit --quiet --allow-empty -m change");
    Oid::new(git(directory, "rev-parse HEAD"))
}

impl Scratch {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let top = folder.path().canonicalize().unwrap().join("shop");
        git(folder.path(), "init --quiet --template= --initial-branch=main shop");
        // Outranks whatever the user's own configuration says.
        let settings = format!(
            "[user]\nname = Test\nemail = test@example.com\n[commit]\ngpgSign = false\n\
             [maintenance]\nauto = false\n[core]\nexcludesFile = /dev/null\nhooksPath = {}/.git/hooks\n",
            top.display()
        );
        write(&top, ".git/config", &(read(&top, ".git/config") + &settings));
        commit(&top, files);
        Self { top, _folder: folder }
    }

    pub fn repository(&self) -> Repository {
        Repository::discover(&self.top).unwrap().unwrap()
    }

    pub fn hook(&self, name: &str, script: &str) {
        let name = format!(".git/hooks/{name}");
        write(&self.top, &name, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.top.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn start(&self, name: &str, copy: &[&str]) -> Result<PathBuf> {
        let repository = self.repository();
        let path = repository.home().join(name);
        let copy: Vec<String> = copy.iter().map(ToString::to_string).collect();
        let start = repository.resolve("main")?;
        create(&repository, &NewWorkspace { path: &path, branch: name, start: start.as_ref(), copy: &copy })?;
        Ok(path)
    }
}
