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
