use accede_workspace::{commit_all, uncommitted, update};

use crate::scratch::{Scratch, commit, git, read, write};

#[test]
fn uncommitted_work_survives_and_the_stash_is_not_used() {
    let scratch = Scratch::new(&[("a", "a"), ("b", "b")]);
    git(&scratch.top, "config merge.autoStash true");
    git(&scratch.top, "config merge.ff only");
    let path = scratch.start("unit", &[]).unwrap();
    commit(&path, &[("own", "own")]);
    write(&path, "b", "draft");

    let trunk = commit(&scratch.top, &[("a", "new")]);
    assert_eq!(update(&path, &trunk, "main").unwrap(), [""; 0]);
    assert_eq!([read(&path, "a"), read(&path, "b")], ["new", "draft"]);

    let trunk = commit(&scratch.top, &[("b", "new")]);
    assert_eq!(update(&path, &trunk, "main").unwrap_err().code, "update-refused");
    assert_eq!([read(&path, "b"), git(&path, "stash list")], ["draft", ""]);
}

#[test]
fn an_ignored_file_is_not_overwritten() {
    let scratch = Scratch::new(&[(".gitignore", ".env")]);
    let path = scratch.start("unit", &[]).unwrap();
    write(&path, ".env", "mine");
    let trunk = commit(&scratch.top, &[(".gitignore", ""), (".env", "theirs")]);
    assert_eq!(update(&path, &trunk, "main").unwrap_err().code, "update-refused");
    assert_eq!(read(&path, ".env"), "mine");
}

#[test]
fn conflicts_are_left_to_the_author_and_markers_are_never_committed() {
    let scratch = Scratch::new(&[("a", "a\n")]);
    let path = scratch.start("unit", &[]).unwrap();
    commit(&path, &[("a", "mine\n")]);
    let trunk = commit(&scratch.top, &[("a", "theirs\n")]);
    assert_eq!(update(&path, &trunk, "main").unwrap(), ["a"]);
    assert_eq!(commit_all(&path, "Merge").unwrap_err().code, "unresolved-conflict");
    write(&path, "a", "mine\n");
    commit_all(&path, "Merge").unwrap();
    assert!(scratch.repository().is_ancestor(&trunk, "unit").unwrap());
}

#[test]
fn committing_obeys_the_users_hooks() {
    let scratch = Scratch::new(&[]);
    write(&scratch.top, "a", "a");
    scratch.hook("pre-commit", "echo lint failed; exit 1");
    assert!(commit_all(&scratch.top, "Add a").unwrap_err().message.contains("lint failed"));
    scratch.hook("pre-commit", "true");
    commit_all(&scratch.top, "Add a").unwrap();
    assert_eq!(uncommitted(&scratch.top).unwrap(), [""; 0]);
}

#[test]
fn a_conflict_with_no_markers_is_not_settled_by_default() {
    let scratch = Scratch::new(&[("logo", "\0old")]);
    let path = scratch.start("unit", &[]).unwrap();
    commit(&path, &[("logo", "\0mine")]);
    let trunk = commit(&scratch.top, &[("logo", "\0theirs")]);
    assert_eq!(update(&path, &trunk, "main").unwrap(), ["logo"]);
    assert_eq!(commit_all(&path, "Merge").unwrap_err().code, "unresolved-conflict");
    write(&path, "logo", "\0both");
    commit_all(&path, "Merge").unwrap();
}
