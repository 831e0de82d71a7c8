//! The user's merge style, hooks, signing and merge drivers keep working.

use super::*;

#[test]
fn a_merge_commit_keeps_the_head_and_names_the_unit() {
    let sandbox = project("", &[]);
    let worker = sandbox.unit("a", &[("a", "")]);
    let head = worker.ok(&["submit", "--wait", "--intent", "Add a"])["head"].as_str().unwrap().to_owned();
    assert_eq!(sandbox.owner().git(&["rev-parse", "main^2"]), head);
    let trailers = format!("Accede-Unit: a\nAccede-Head: {head}\nAccede-Author: a");
    let message = sandbox.owner().git(&["log", "-1", "--format=%B"]);
    assert_eq!(message, format!("Merge branch 'accede/a'\n\nAdd a\n\n{trailers}"));
}

#[test]
fn a_squash_has_one_parent_the_authors_name_and_the_title_of_real_work() {
    let sandbox = project("merge = 'squash'", &[]);
    let worker = sandbox.unit("a", &[("a", "1")]).with("GIT_AUTHOR_NAME", "Writer");
    sh(&worker, "echo 2 > a; git commit -qam 'Count to two'");
    let before = sandbox.owner().commit(&[("outside", "")]);
    worker.ok(&["update"]);
    worker.ok(&["submit"]);
    sandbox.owner().ok(&["land"]);
    assert_eq!(
        sandbox.owner().git(&["log", "-1", "--format=%P %an: %s"]),
        format!("{before} Writer: Count to two")
    );
    assert_eq!(landed(&sandbox.owner()), ["a"]);
    assert_eq!(land(&worker), "committed");
    assert_eq!(landed(&sandbox.owner()), ["a"]);
    sandbox.verify();
}

#[test]
fn work_stacked_on_a_squashed_unit_lands() {
    let sandbox = project("merge = 'squash'", &[]);
    let base = sandbox.unit("base", &[("base", "x")]);
    let stacked = sandbox.unit("stacked", &[]);
    stacked.git(&["reset", "--quiet", "--hard", "accede/base"]);
    stacked.commit(&[("stacked", "y")]);
    assert_eq!([land(&base), land(&stacked)], ["committed"; 2]);
    assert_eq!(sandbox.owner().git(&["show", "--format=", "--name-only"]), "stacked");
}

#[test]
fn hooks_run_and_can_refuse() {
    let sandbox = project("", &[]);
    let (owner, worker) = (sandbox.owner(), sandbox.unit("a", &[("a", "")]));
    let needs_ticket = "grep -q TICKET $1 || { echo no ticket >&2; exit 1; }; echo 'Change-Id: 7' >> $1";
    executable(&owner, ".git/hooks/commit-msg", needs_ticket);
    executable(&owner, ".git/hooks/post-merge", "ls a >> $SANDBOX/merged");
    assert_eq!(land(&worker), "returned check-failed");
    assert_eq!(finding(&sandbox, "a")["output"], "no ticket");

    executable(&owner, ".git/hooks/pre-commit", "exit 1");
    assert_eq!(refusal(worker.write(&[("b", "")]), 1, &["submit", "--commit", "TICKET"]), "commit-refused");
    sh(&worker, "git rm -qf b; accede submit --wait --intent TICKET");
    assert!(owner.git(&["log", "-1"]).contains("Change-Id: 7"));
    assert_eq!(noted(&sandbox, "merged"), "a\n");
}

#[test]
fn landings_are_signed_and_nothing_lands_unsigned() {
    let sandbox = project("", &[]);
    let (owner, worker) = (sandbox.owner(), sandbox.submitted("a", &[("a", "")]));
    sh(
        &owner,
        "git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey $HOME/key",
    );
    worker.exits(3, &["land"]);
    assert_eq!(sandbox.on_trunk("a"), None);
    sh(
        &owner,
        "ssh-keygen -q -t ed25519 -N '' -f $HOME/key; echo \"* $(cat $HOME/key.pub)\" > $HOME/signers",
    );
    worker.ok(&["land"]);
    sh(&owner, "git -c gpg.ssh.allowedSignersFile=$HOME/signers verify-commit main");
}

#[test]
fn the_trunks_merge_drivers_are_used_and_a_proposals_are_not() {
    let sandbox = project("", &[(".gitattributes", "list merge=sorted\n"), ("list", "m\n"), ("code", "1\n")]);
    sandbox.owner().git(&["config", "merge.sorted.driver", "sort -u -o %A %A %B"]);
    sandbox.submitted("a", &[("list", "m\nz\n"), ("code", "2\n")]);
    sandbox.submitted("b", &[("list", "m\nn\n")]);
    let sly = sandbox.unit("sly", &[(".gitattributes", "* merge=union\n"), ("code", "3\n")]);
    assert_eq!(land(&sly), "returned merge-conflict");
    assert_eq!(sandbox.on_trunk("list").unwrap(), "m\nn\nz\n");
}

/// The same shell, with a git that gives this as its version.
fn with_git(shell: &Shell, sandbox: &Sandbox, version: &str) -> Shell {
    let folder = sandbox.top.join("old");
    let script = "[ \"$3\" = version ] && exec echo git version $SAYS\nPATH=${PATH#*:} exec git \"$@\"";
    executable(shell, &folder.join("git").to_string_lossy(), script);
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    shell.clone().with("PATH", &path).with("SAYS", version)
}

#[test]
fn a_git_that_is_too_old_is_refused_before_anything_is_written() {
    let sandbox = Sandbox::repository(&[]);
    for command in ["init", "doctor"] {
        let refusal = with_git(&sandbox.owner(), &sandbox, "2.37.1 (Apple Git-137.1)").exits(3, &[command]);
        assert!(refusal.to_string().contains("2.39 or later"), "{refusal}");
    }
    assert!(!sandbox.project.join("accede.toml").exists());
    with_git(&sandbox.owner(), &sandbox, "2.39.0").ok(&["init"]);
}

#[test]
fn an_old_git_merges_no_file_by_the_checkouts_own_attributes() {
    let sandbox = project("", &[("src/list", "1\n2\n3\n4\n5\n6\n7\n")]);
    let edits = [
        ("a", "one\n2\n3\n4\n5\n6\n7\n"),
        ("b", "1\n2\n3\nfour\n5\n6\n7\n"),
        ("c", "1\n2\n3\n4\n5\n6\nseven\n"),
    ];
    let [a, b, c] =
        edits.map(|(name, text)| with_git(&sandbox.unit(name, &[("src/list", text)]), &sandbox, "2.39.5"));
    sandbox.owner().write(&[("src/.gitattributes", "* text=auto\n")]);
    assert_eq!([land(&a), land(&b)], ["committed"; 2]);
    sandbox.owner().write(&[("src/.gitattributes", "* merge=union\n")]);
    assert_eq!(land(&c), "returned merge-conflict");
    c.ok(&["update"]);
    assert_eq!(land(&c), "committed");
    assert_eq!(sandbox.on_trunk("src/list").unwrap(), "one\n2\n3\nfour\n5\n6\nseven\n");
}
