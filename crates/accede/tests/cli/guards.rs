//! The git hooks: each refuses an agent, and lets a person pass.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::sandbox::{NO_REVIEW, Sandbox, Shell};

/// `side` is ahead of `main`, and `apart` has diverged from it.
pub fn guarded() -> Sandbox {
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW), ("notes", "old\n")]);
    let owner = sandbox.owner();
    owner.git(&["switch", "--quiet", "--create", "apart"]);
    owner.commit(&[("apart", "x\n")]);
    owner.git(&["switch", "--quiet", "main"]);
    owner.commit(&[("second", "x\n")]);
    owner.git(&["switch", "--quiet", "--create", "side"]);
    owner.commit(&[("side", "x\n")]);
    owner.git(&["switch", "--quiet", "main"]);
    owner.ok(&["init"]);
    sandbox
}

/// What git said, which must have failed.
#[track_caller]
pub fn refused(shell: &Shell, words: &str) -> String {
    let output = shell.command("git").args(words.split(' ')).output().unwrap();
    assert!(!output.status.success(), "git {words} went through");
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
pub fn git(shell: &Shell, words: &str) -> String {
    shell.git(&words.split(' ').collect::<Vec<_>>())
}

pub fn script(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn no_command_of_an_agents_moves_the_trunk_or_leaves_its_change_behind() {
    let sandbox = guarded();
    let (owner, agent) = (sandbox.owner(), sandbox.agent("ana"));
    let tip = git(&owner, "rev-parse main");
    for words in [
        "commit --allow-empty -m x",
        "commit --allow-empty --no-verify -m x",
        "commit --amend -m x",
        "merge side",
        "merge --no-edit apart",
        "pull --ff-only . side",
        "rebase apart",
        "cherry-pick apart",
        "revert --no-edit HEAD",
        "reset --hard side",
        "reset side",
        "checkout -B main side",
        "update-ref refs/heads/main side",
    ] {
        assert!(refused(&agent, words).contains("an agent may not move main"), "{words}");
        assert_eq!(git(&owner, "rev-parse main"), tip, "{words}");
        assert!(
            git(&owner, "status").ends_with("On branch main\nnothing to commit, working tree clean"),
            "{words}"
        );
        git(&owner, words);
        git(&owner, &format!("reset --hard {tip}"));
    }
}

#[test]
fn nor_can_it_from_another_branch() {
    let sandbox = guarded();
    git(&sandbox.owner(), "switch --quiet side");
    let agent = sandbox.unit("ana", &[("a", "")]);
    let branches =
        || ["show-ref --heads", "reflog main", "reflog accede/ana"].map(|words| git(&agent, words));
    let before = branches();
    for words in [
        "branch -f main",
        "branch -D main",
        "branch -m main old",
        "branch -M main",
        "branch --force --move accede/ana main",
        "update-ref -d refs/heads/main",
        "push . HEAD:main",
        "fetch . HEAD:main",
    ] {
        assert!(refused(&agent, words).contains("an agent may not move main"), "{words}");
        assert_eq!(branches(), before, "{words}");
    }
    git(&agent, "branch -m mine");
}

#[test]
fn a_refusal_keeps_uncommitted_work() {
    let sandbox = guarded();
    let agent = sandbox.agent("ana");
    agent.write(&[("notes", "draft\n")]);
    for words in ["cherry-pick apart", "merge side", "rebase --autostash apart", "commit --all -m x", "stash"]
    {
        refused(&agent, words);
        assert_eq!(git(&agent, "status --porcelain"), " M notes", "{words}");
    }
}

#[test]
fn ordinary_work_housekeeping_and_landing_go_through() {
    let sandbox = guarded();
    let agent = sandbox.unit("ana", &[("a", "1")]);
    agent.commit(&[("a", "2")]);
    sandbox.owner().commit(&[("b", "")]);
    for words in [
        "rebase main",
        "merge --no-edit apart",
        "reset --hard HEAD^",
        "branch spare",
        "pack-refs --all",
        "gc --quiet",
        "tag v1",
    ] {
        let output = agent.command("git").args(words.split(' ')).output().unwrap();
        assert!(
            output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"),
            "{words}: {output:?}"
        );
    }
    agent.ok(&["submit", "--wait"]);
    assert_eq!(sandbox.on_trunk("a").unwrap(), "2");
}

#[test]
fn an_agent_never_gets_anothers_work_from_the_stash() {
    let sandbox = guarded();
    for name in ["ana", "bo"] {
        let agent = sandbox.unit(name, &[]);
        agent.write(&[("notes", name)]);
        assert!(refused(&agent, "stash").contains("share one stash"));
        assert!(refused(&agent, "stash pop").contains("No stash"));
        assert_eq!(fs::read_to_string(agent.directory.join("notes")).unwrap(), name);
    }
    git(sandbox.owner().write(&[("second", "the person's")]), "stash");
    for words in ["stash clear", "stash pop"] {
        refused(&sandbox.agent("cy"), words);
        assert_eq!(git(&sandbox.owner(), "stash list").lines().count(), 1, "{words}");
    }
}

#[test]
fn pushing_the_trunk_is_refused_here_and_by_the_remote() {
    let sandbox = guarded();
    let owner = sandbox.owner();
    owner.commit(&[("accede.toml", &format!("trunk = 'origin/main'\n{NO_REVIEW}"))]);
    git(&owner, "clone --quiet --bare . ../remote.git");
    git(&owner, "remote add origin ../remote.git");
    git(&owner, &format!("remote set-url origin {}/remote.git", sandbox.top.display()));
    script(&sandbox.top.join("remote.git/hooks/pre-receive"), &owner.plain(&["guards", "pre-receive"]));
    let agent = sandbox.unit("ana", &[("a", "")]);
    assert!(refused(&agent, "push origin HEAD:main").starts_with("error: an agent may not move main"));
    assert!(
        refused(&agent, "push --no-verify origin HEAD:main")
            .starts_with("remote: an agent may not move main")
    );
    git(&agent, "push --quiet origin HEAD");
    agent.ok(&["submit", "--wait"]);
    git(&sandbox.agent("bo"), "pull --quiet --ff-only origin main");

    owner.commit(&[("b", "")]);
    git(&owner, "-C ../remote.git config accede.agent robot");
    refused(&owner.clone().with("USER", "robot"), "push origin main");
    git(&owner, "push --quiet origin main");
}

#[test]
fn a_bypass_is_recorded() {
    let sandbox = guarded();
    sandbox.agent("ana").with("ACCEDE_BYPASS", "the release is late").commit(&[("hotfix", "")]);
    let log = sandbox.owner().plain(&["log"]);
    assert!(log.contains("an agent may not move main (the release is late)") && log.contains("ana"), "{log}");
    sandbox.verify();
}

#[test]
fn git_works_once_accede_is_uninstalled() {
    let sandbox = guarded();
    let hook = sandbox.project.join(".git/hooks/reference-transaction");
    fs::write(&hook, fs::read_to_string(&hook).unwrap().replace(crate::sandbox::ACCEDE, "/gone/accede"))
        .unwrap();
    for shell in [sandbox.owner(), sandbox.agent("ana")] {
        shell.with("PATH", "/usr/local/bin:/usr/bin:/bin").commit(&[]);
    }
}

#[test]
fn the_users_hooks_keep_running_and_removal_leaves_all_as_it_was() {
    for folder in [".git/hooks", "hooks"] {
        let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW)]);
        let owner = sandbox.owner();
        for name in ["pre-commit", "reference-transaction"] {
            script(
                &sandbox.project.join(folder).join(name),
                r#"echo "${0##*/} $1 $(cat)" >> "$SANDBOX/ran""#,
            );
        }
        if folder == "hooks" {
            git(&owner, "config core.hooksPath hooks");
        }
        owner.commit(&[]);
        let config = || fs::read_to_string(sandbox.project.join(".git/config")).unwrap();
        let before = config();
        owner.ok(&["init"]);
        owner.ok(&["init"]);

        let agent = sandbox.unit("ana", &[]);
        for shell in [&owner, &agent] {
            fs::remove_file(sandbox.top.join("ran")).unwrap();
            let head = shell.commit(&[]);
            let ran = fs::read_to_string(sandbox.top.join("ran")).unwrap();
            assert!(
                ran.contains("pre-commit")
                    && ran.lines().any(|line| line.contains("prepared") && line.contains(&head)),
                "{ran}"
            );
        }
        refused(&sandbox.agent("bo"), "commit --allow-empty -m x");
        assert_eq!(git(&owner, "status --porcelain"), "");

        agent.exits(1, &["guards", "remove"]);
        owner.ok(&["guards", "remove"]);
        assert_eq!(config(), before);
        sandbox.agent("bo").commit(&[]);
    }
}

#[test]
fn a_set_up_that_installs_hooks_of_its_own_does_not_displace_the_guards() {
    let sandbox =
        Sandbox::repository(&[("accede.toml", "[workspace]\nsetup = 'git config core.hooksPath .husky/_'")]);
    sandbox.owner().ok(&["init"]);
    sandbox.unit("ana", &[]);
    sandbox.owner().ok(&["doctor"]);
}

#[test]
fn doctor_shows_each_guard_refusing_and_names_what_has_never_said_no() {
    let sandbox = guarded();
    let owner = sandbox.owner();
    owner.commit(&[(
        "accede.toml",
        "[checks.lax]\nrun = 'true'\n[checks.strict]\nrun = '! test -e bad'\n[review]\nrun = 'echo ACCEPT'",
    )]);
    sandbox.unit("good", &[("good", "")]).ok(&["submit", "--wait"]);
    sandbox.unit("bad", &[("bad", "")]).exits(1, &["submit", "--wait"]);
    let references = git(&owner, "show-ref");
    let said = owner.plain(&["doctor"]);
    assert_eq!(said.lines().filter(|line| line.starts_with("refused")).count(), 4, "{said}");
    for line in
        ["unproved check lax", "proved   check strict has rejected 1", "unproved reviewer accede-reviewer"]
    {
        assert!(said.contains(line), "{said}");
    }
    fs::set_permissions(sandbox.project.join(".git/hooks/pre-push"), fs::Permissions::from_mode(0o644))
        .unwrap();
    assert!(owner.exits(1, &["doctor"])["guards"][1]["refusal"].is_null());
    owner.ok(&["guards", "remove"]);
    let trials = owner.exits(1, &["doctor"]);
    assert!(trials["guards"].as_array().unwrap().iter().all(|trial| trial["refusal"].is_null()));
    assert_eq!(git(&owner, "show-ref"), references);
}
