use std::{fs, thread};

use accede_workspace::{NewWorkspace, create, uncommitted};

use crate::scratch::{Scratch, commit, git, read, write};

#[test]
fn sixteen_workspaces_at_once_all_succeed() {
    let scratch = &Scratch::new(&[("src/a.txt", "a")]);
    thread::scope(|scope| {
        for number in 0..16 {
            scope.spawn(move || {
                let path = scratch.start(&format!("unit-{number}"), &[]).unwrap();
                assert_eq!(read(&path, "src/a.txt"), "a");
                assert_eq!(git(&path, "status --porcelain --branch"), format!("## unit-{number}"));
            });
        }
    });
    assert_eq!(fs::read_dir(scratch.top.with_file_name("shop.work")).unwrap().count(), 16);
}

#[test]
fn named_ignored_files_are_carried_and_nothing_else() {
    let scratch = Scratch::new(&[(".gitignore", ".env*\nnode_modules/\ntarget/\n"), ("web/index.js", "")]);
    for name in [".env", ".env.local", "web/node_modules/left/pad.js", "target/big", "notes.txt"] {
        write(&scratch.top, name, name);
    }
    std::os::unix::fs::symlink("../../..", scratch.top.join("web/node_modules/outside")).unwrap();
    let path = scratch.start("a", &[".env*", "**/node_modules/", "notes.txt", "absent"]).unwrap();
    assert_eq!(read(&path, ".env.local"), ".env.local");
    assert!(path.join("web/node_modules/left/pad.js").is_file());
    assert!(path.join("web/node_modules/outside").is_symlink());
    assert!(!path.join("target").exists() && !path.join("notes.txt").exists());
    assert_eq!(scratch.start("b", &["../secret"]).unwrap_err().code, "bad-copy");
}

#[test]
fn a_secret_is_not_carried_into_a_tree_that_would_commit_it() {
    let scratch = Scratch::new(&[]);
    write(&scratch.top, ".gitignore", ".env");
    write(&scratch.top, ".env", "KEY=1");
    let path = scratch.start("a", &[".env"]).unwrap();
    assert_eq!(uncommitted(&path).unwrap(), [""; 0]);
}

#[test]
fn the_post_checkout_hook_runs_as_git_would_run_it() {
    let scratch = Scratch::new(&[]);
    scratch.hook("post-checkout", r#"echo "$*" > ran"#);
    let path = scratch.start("a", &[]).unwrap();
    assert_eq!(read(&path, "ran"), format!("{} {} 1\n", "0".repeat(40), git(&path, "rev-parse HEAD")));
}

#[test]
fn a_failed_checkout_leaves_nothing_and_a_second_try_works() {
    let scratch = Scratch::new(&[(".gitattributes", "*.bin filter=broken"), ("a.bin", "a")]);
    git(&scratch.top, "config filter.broken.smudge false");
    git(&scratch.top, "config filter.broken.required true");
    scratch.start("a", &[]).unwrap_err();
    assert_eq!(git(&scratch.top, "branch --list a"), "");
    assert_eq!(git(&scratch.top, "worktree list").lines().count(), 1);
    git(&scratch.top, "config --remove-section filter.broken");
    assert_eq!(read(&scratch.start("a", &[]).unwrap(), "a.bin"), "a");
}

#[test]
fn what_is_the_users_is_never_replaced() {
    let scratch = Scratch::new(&[]);
    let home = scratch.repository().home();
    write(&home, "taken/mine.txt", "mine");
    assert_eq!(scratch.start("taken", &[]).unwrap_err().code, "path-taken");
    assert_eq!(read(&home, "taken/mine.txt"), "mine");

    git(&scratch.top, "branch old");
    assert_eq!(scratch.start("old", &[]).unwrap_err().code, "branch-exists");
    assert_eq!(git(&scratch.top, "branch --list old"), "  old");

    write(&scratch.start("again", &[]).unwrap(), "draft.txt", "draft");
    assert_eq!(read(&scratch.start("again", &[]).unwrap(), "draft.txt"), "draft");
}

#[test]
fn an_existing_branch_is_adopted() {
    let scratch = Scratch::new(&[]);
    git(&scratch.top, "switch --quiet -c feature/x");
    commit(&scratch.top, &[("x.txt", "x")]);
    git(&scratch.top, "switch --quiet main");
    let path = scratch.repository().home().join("x");
    let adopt =
        |branch| create(&scratch.repository(), &NewWorkspace { path: &path, branch, start: None, copy: &[] });
    assert_eq!(adopt("feature/y").unwrap_err().code, "no-branch");
    adopt("feature/x").unwrap();
    assert_eq!(read(&path, "x.txt"), "x");
}
