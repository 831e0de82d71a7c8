use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use accede_git::Git;
use accede_workspace::{uncommitted, uncommitted_tree};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::scratch::{Scratch, git, write};

const TRACKED: [&str; 6] = ["a", "a.b", "d/a", "d/e/a", "d-x/\u{e9} *", "empty"];
const UNTRACKED: [&str; 8] = ["new", ":new", "d/new", "d", "n/e/w", "x.log", "d/build/out", "d/.gitignore"];

/// Does one thing that people do to a tree. Many are impossible after an earlier one, and then do nothing.
fn disturb(top: &Path, action: u8, name: &str) -> Option<()> {
    let path = top.join(name);
    let git = |arguments: &str| Git::new(top, arguments.split(' '));
    fs::create_dir_all(path.parent()?).ok()?;
    match action {
        0 | 1 => fs::write(path, "new").ok(),
        2 => fs::write(path, "old").ok(),
        3 => fs::write(path, "").ok(),
        4 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).ok(),
        5 => fs::set_permissions(path, fs::Permissions::from_mode(0o755)).ok(),
        6 => disturb(top, 4, name).and_then(|()| symlink("d-x", path).ok()),
        7 => disturb(top, 4, name).and_then(|()| fs::create_dir(path).ok()),
        8 => git("add --force").paths([name]).run().ok().map(drop),
        9 => git("add --intent-to-add").paths([name]).run().ok().map(drop),
        10 => git("rm --cached -r").paths([name]).run().ok().map(drop),
        11 | 12 => git("commit --all -m change").run().ok().map(drop),
        13 => git("reset --soft HEAD^").run().ok().map(drop),
        14 => git("update-index --skip-worktree --").arg(name).run().ok().map(drop),
        15 => git("update-index --split-index").run().ok().map(drop),
        _ => git("init --quiet --template=").arg(path).run().ok().map(drop),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_answer_is_always_gits(steps in prop::collection::vec((0..17u8, 0..14usize), 1..7)) {
        let mut files = TRACKED.map(|name| (name, if name == "empty" { "" } else { "old" })).to_vec();
        files.push((".gitignore", "*.log\nbuild/\n"));
        let scratch = Scratch::new(&files);
        for (action, name) in steps {
            disturb(&scratch.top, action, [&TRACKED[..], &UNTRACKED[..]].concat()[name]);
            let index = fs::read(scratch.top.join(".git/index")).unwrap();
            let ours = uncommitted(&scratch.top).unwrap();
            prop_assert_eq!(index, fs::read(scratch.top.join(".git/index")).unwrap());
            let rows = Git::new(&scratch.top, ["status", "--porcelain", "-z", "--no-renames", "-uall"]).fields();
            let gits: BTreeSet<String> = rows.unwrap().iter().map(|row| row[3..].to_owned()).collect();
            prop_assert_eq!(ours, Vec::from_iter(gits));
        }
    }
}

#[test]
fn the_tree_has_an_edit_of_the_same_size_made_in_the_second_of_the_checkout() {
    let scratch = Scratch::new(&[("limit", "60")]);
    let (top, then) = (&scratch.top, std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30));
    let backdate = |name| fs::File::open(top.join(name)).unwrap().set_modified(then).unwrap();
    git(top, "config core.trustCtime false");
    backdate("limit");
    git(top, "update-index --refresh");
    write(top, "limit", "30");
    ["limit", ".git/index"].into_iter().for_each(backdate);
    let tree = uncommitted_tree(top, &["limit".to_owned()]).unwrap();
    assert_eq!(git(top, &format!("show {tree}:limit")), "30");
}
