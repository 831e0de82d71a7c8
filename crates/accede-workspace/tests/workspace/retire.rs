use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use accede_core::Result;
use accede_workspace::{Question, Retired, Retirement};

use crate::scratch::{Scratch, commit, git, read, write};

fn retire(scratch: &Scratch, name: &str, save: bool) -> Result<Retired> {
    let repository = &scratch.repository();
    let (path, trunk) = (&repository.home().join(name), &repository.resolve("main")?.unwrap());
    let caches = &["target".to_owned()];
    Retirement { repository, name, path, branch: Some(name), owns_branch: true, trunk, landed: None, caches }
        .run(save)
}

/// What keeps a workspace, which must then still be there.
fn risks(scratch: &Scratch, name: &str) -> Vec<(Question, String)> {
    let kept = retire(scratch, name, false).unwrap();
    assert!(!kept.removed && scratch.repository().home().join(name).exists());
    kept.risks.into_iter().map(|risk| (risk.question, risk.subject)).collect()
}

fn save(scratch: &Scratch, path: &Path) -> Retired {
    let retired = retire(scratch, path.file_name().unwrap().to_str().unwrap(), true).unwrap();
    assert!(retired.removed && !path.exists());
    retired
}

#[test]
fn a_landed_workspace_goes_with_its_branch_caches_and_copies_and_its_namesake_stays() {
    let scratch = Scratch::new(&[(".gitignore", ".env\ntarget/\nnode_modules/\n")]);
    write(&scratch.top, ".env", "KEY=1");
    let [one, two] = ["checkout-1", "checkout-12"].map(|name| scratch.start(name, &[".env"]).unwrap());
    commit(&one, &[("a", "a"), ("target/debug/a", ""), ("web/node_modules/b/c.js", "")]);
    git(&scratch.top, "merge --quiet checkout-1");
    let retired = retire(&scratch, "checkout-1", false).unwrap();
    assert!(retired.removed && retired.branch_deleted && retired.recovery_branch.is_none() && !one.exists());
    assert_eq!(git(&two, "status --porcelain --branch"), "## checkout-12");
}

#[test]
fn every_kind_of_uncommitted_work_keeps_the_tree_or_is_saved() {
    let scratch = Scratch::new(&[(".gitignore", ".env\n"), ("both", "old"), ("hidden", "old")]);
    write(&scratch.top, ".env", "KEY=1");
    let path = scratch.start("a", &[".env"]).unwrap();
    write(&path, "both", "staged");
    git(&path, "add both");
    git(&path, "update-index --assume-unchanged hidden");
    for (name, text) in [("both", "unstaged"), ("new", "new"), (".env", "KEY=2"), ("hidden", "edited")] {
        write(&path, name, text);
    }
    let subjects = [".env (ignored)", "both", "hidden", "new"];
    assert_eq!(risks(&scratch, "a"), subjects.map(|subject| (Question::Uncommitted, subject.to_owned())));

    let retired = save(&scratch, &path);
    let show = |file| git(&scratch.top, &format!("show {}{file}", retired.recovery_branch.as_ref().unwrap()));
    assert_eq!([":both", "^2:both", ":new", ":hidden"].map(show), ["unstaged", "staged", "new", "edited"]);
    assert_eq!(read(&retired.recovery_folder.unwrap(), ".env"), "KEY=2");
    assert_eq!(git(&scratch.top, "log --all --oneline -- .env"), "");
}

#[test]
fn commits_on_a_detached_head_are_kept_even_once_it_has_been_left() {
    let scratch = Scratch::new(&[]);
    let path = scratch.start("a", &[]).unwrap();
    let lost = ["left", "current"].map(|name| {
        git(&path, "switch --quiet --detach main");
        commit(&path, &[(name, "")])
    });
    assert_eq!(
        risks(&scratch, "a").iter().map(|(question, _)| *question).collect::<Vec<_>>(),
        [Question::Commits; 2]
    );
    let branch = save(&scratch, &path).recovery_branch.unwrap();
    assert!(lost.iter().all(|commit| scratch.repository().is_ancestor(commit, &branch).unwrap()));
}

#[test]
fn stashes_and_unlanded_branches_are_asked_about_and_never_deleted() {
    let scratch = Scratch::new(&[("file", "")]);
    let [path, other] = ["a", "b"].map(|name| scratch.start(name, &[]).unwrap());
    commit(&path, &[("file", "committed")]);
    for tree in [&path, &other] {
        write(tree, "file", "stashed");
        git(tree, "stash push --quiet -m later");
    }
    let expected =
        [(Question::Stashes, "stash@{1}: On a: later".to_owned()), (Question::Branches, "a".to_owned())];
    assert_eq!(risks(&scratch, "a"), expected);
    assert!(!save(&scratch, &path).branch_deleted);
    assert_eq!(git(&scratch.top, "show a:file"), "committed");
}

#[test]
fn a_running_process_keeps_the_tree_and_is_named() {
    let scratch = Scratch::new(&[]);
    let path = scratch.start("a", &[]).unwrap();
    let mut process = Command::new("cat").current_dir(&path).stdin(Stdio::piped()).spawn().unwrap();
    let kept = retire(&scratch, "a", true).unwrap();
    process.wait().unwrap();
    let subject = format!("(process {})", process.id());
    assert!(!kept.removed && kept.risks.iter().any(|risk| risk.subject.ends_with(&subject)), "{kept:?}");
    assert!(retire(&scratch, "a", false).unwrap().removed);
}

#[test]
fn a_squash_is_known_to_have_landed_though_its_line_changed_again() {
    let scratch = Scratch::new(&[("file", "old\n")]);
    let path = scratch.start("a", &[]).unwrap();
    commit(&path, &[("file", "draft\n")]);
    commit(&path, &[("file", "new\n")]);
    commit(&scratch.top, &[("other", "")]);
    assert_eq!(risks(&scratch, "a"), [(Question::Branches, "a".to_owned())]);
    git(&scratch.top, "merge --quiet --squash a");
    commit(&scratch.top, &[]);
    commit(&scratch.top, &[("file", "newer\n")]);
    assert!(retire(&scratch, "a", false).unwrap().branch_deleted);
}

#[test]
fn a_tree_with_a_submodule_retires_and_unpushed_work_inside_is_kept() {
    let (scratch, library) = (Scratch::new(&[]), Scratch::new(&[("lib", "old")]));
    let submodule = |top: &Path, words: &str| {
        git(top, &format!("-c protocol.file.allow=always submodule --quiet {words}"))
    };
    submodule(&scratch.top, &format!("add {} lib", library.top.display()));
    commit(&scratch.top, &[]);
    let [_, path]: [PathBuf; 2] = ["clean", "a"].map(|name| scratch.start(name, &[]).unwrap()).map(|path| {
        submodule(&path, "update --init");
        path
    });
    assert!(retire(&scratch, "clean", false).unwrap().removed);

    let inner = path.join("lib");
    git(&inner, "switch --quiet -c fix");
    git(
        &inner,
        "-c user.name=Test -c user.email=test@example.com commit --quiet --no-gpg-sign --allow-empty -m unpushed",
    );
    submodule(&path, "update");
    write(&inner, "lib", "draft");
    let expected =
        [(Question::Uncommitted, "lib in lib".to_owned()), (Question::Branches, "fix in lib".to_owned())];
    assert_eq!(risks(&scratch, "a"), expected);

    let folder = save(&scratch, &path).recovery_folder.unwrap();
    git(&library.top, &format!("fetch --quiet {}/lib.bundle refs/heads/*:refs/saved/*", folder.display()));
    assert_eq!(git(&library.top, "log -1 --format=%s refs/saved/fix"), "unpushed");
    let recovery = git(&library.top, "for-each-ref --format=%(refname) refs/saved/accede");
    assert_eq!(git(&library.top, &format!("show {recovery}:lib")), "draft");
}

#[test]
fn an_unreadable_tree_is_an_error() {
    let scratch = Scratch::new(&[]);
    let path = scratch.start("a", &[]).unwrap();
    write(&scratch.top, ".git/worktrees/a/index", "damaged");
    retire(&scratch, "a", true).unwrap_err();
    std::fs::remove_file(path.join(".git")).unwrap();
    assert_eq!(retire(&scratch, "a", true).unwrap_err().code, "unreadable-tree");
    assert!(path.exists());
}

#[test]
fn work_that_arrives_while_saving_keeps_the_tree() {
    let scratch = Scratch::new(&[]);
    let path = scratch.start("a", &[]).unwrap();
    write(&path, "draft", "early");
    scratch.hook("reference-transaction", "echo late > draft");
    assert_eq!(retire(&scratch, "a", true).unwrap_err().code, "tree-changed");
    assert_eq!(read(&path, "draft"), "late\n");
}
