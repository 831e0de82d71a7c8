//! Whose a tree is, who is here, and retiring.

use std::fs;
use std::process::Stdio;

use crate::guards::{git, guarded, refused, script};
use crate::sandbox::{ACCEDE, NO_REVIEW, Sandbox};

#[test]
fn a_second_agent_is_refused_and_one_command_carries_its_work() {
    let sandbox = guarded();
    let first = sandbox.unit("ana", &[("a", "")]);
    let second = first.clone().with("ACCEDE_AGENT", "bo");
    git(second.write(&[("notes", "staged\n"), ("added", "")]), "add --all");
    second.write(&[("notes", "unstaged\n"), ("new/file", "untracked\n")]);
    let status = git(&second, "status --porcelain");

    let said = refused(&second, "commit -m x");
    assert!(said.contains("belongs to ana"), "{said}");
    assert_eq!(second.exits(1, &["submit", "--commit", "x"])["error"]["code"], "tree-held");
    let command = said.lines().find_map(|line| line.split_once(": accede ")).unwrap().1;
    let started = second.ok(&command.split(' ').collect::<Vec<_>>());
    let own = second.clone().at(started["workspace"].as_str().unwrap());
    assert_eq!(
        [git(&own, "status --porcelain"), git(&first, "status --porcelain")],
        [status.clone(), status]
    );
    assert_eq!(git(&own, "show :notes"), "staged");
    own.commit(&[]);
    assert_eq!(git(&own, "show HEAD:notes HEAD:new/file"), "unstaged\nuntracked");

    sandbox.owner().at(&first.directory).commit(&[]);
    second.exits(1, &["tree", "release"]);
    first.ok(&["tree", "release"]);
    second.commit(&[]);
    refused(&first, "commit --allow-empty -m x");
}

#[test]
fn named_paths_are_moved_and_the_rest_stays() {
    let sandbox = guarded();
    let agent = sandbox.agent("ana");
    agent.write(&[("notes", "the person's\n"), ("second", "mine\n"), ("src/new", "mine\n")]);
    agent.exits(2, &["start", "mine", "--carry", "misspelt"]);
    let started = agent.clone().at("src").ok(&["start", "mine", "--carry", "../second", "new"]);
    assert_eq!(git(&agent, "status --porcelain"), " M notes");
    let own = agent.at(started["workspace"].as_str().unwrap());
    assert_eq!(git(&own, "status --porcelain"), " M second\n?? src/");
    own.ok(&["submit", "--commit", "Mine", "--wait"]);
}

#[test]
fn a_refused_switch_leaves_the_holders_files_as_they_were() {
    let sandbox = guarded();
    let second = sandbox.unit("ana", &[("a", "")]).with("ACCEDE_AGENT", "bo");
    for words in ["checkout --detach apart", "merge --no-edit apart", "rebase apart"] {
        assert!(refused(&second, words).contains("belongs to ana"), "{words}");
        assert_eq!(git(&second, "status --porcelain --branch"), "## accede/ana", "{words}");
    }
}

#[test]
fn a_corrupt_lock_refuses_the_agent_and_says_how_to_mend_it() {
    let sandbox = guarded();
    let agent = sandbox.unit("ana", &[]);
    fs::write(sandbox.project.join(".git/worktrees/ana/accede-holder"), "{\"vers").unwrap();
    let said = refused(&agent, "commit --allow-empty -m x");
    let command = said.lines().find_map(|line| line.split_once("mends it with: accede ")).unwrap().1;
    sandbox.owner().at(&agent.directory).commit(&[]);
    sandbox.owner().ok(&command.split(' ').collect::<Vec<_>>());
    agent.commit(&[]);
}

#[test]
fn status_lists_every_worktree_and_writes_to_none() {
    let sandbox = Sandbox::repository(&[("file", "")]);
    git(&sandbox.owner(), "worktree add --quiet ../foreign");
    let agent = sandbox.unit("ana", &[]);
    agent.write(&[("file", "")]).ok(&["tree", "warn", "file", "--reason", "broken on purpose"]);
    let mut process = agent.command("cat").stdin(Stdio::piped()).spawn().unwrap();
    let index = || fs::read(sandbox.project.join(".git/worktrees/ana/index")).unwrap();
    let before = index();
    let (status, plain) = (sandbox.owner().ok(&["status"]), sandbox.owner().plain(&["status"]));
    process.wait().unwrap();
    assert_eq!(index(), before);
    let tree =
        |branch| status["trees"].as_array().unwrap().iter().find(|tree| tree["branch"] == branch).unwrap();
    assert!(tree("foreign")["holder"].is_null() && tree("foreign")["since"].is_string());
    assert_eq!([&tree("accede/ana")["holder"], &tree("accede/ana")["liveness"]], ["ana", "running"]);
    assert!(plain.contains("do not trust file: broken on purpose"), "{plain}");
    assert_eq!(agent.ok(&["tree", "warn", "--clear"])["trees"][0]["warnings"], serde_json::json!([]));
}

#[test]
fn a_sweep_retires_what_has_landed_and_says_what_keeps_the_rest() {
    let sandbox = Sandbox::repository(&[("accede.toml", &format!("merge = 'squash'\n{NO_REVIEW}"))]);
    let [clean, messy] = ["clean", "messy"].map(|name| sandbox.submitted(name, &[(name, "")]));
    let (busy, owner) = (sandbox.unit("busy", &[("busy", "")]), sandbox.owner());
    owner.ok(&["land"]);
    messy.write(&[("afterthought", "x")]);
    let said = owner.plain(&["retire", "--landed"]);
    assert!(
        said.contains("retired  clean") && said.contains("kept     messy\n  uncommitted: afterthought"),
        "{said}"
    );
    assert!(!clean.directory.exists() && messy.directory.exists() && busy.directory.exists());

    sandbox.agent("other").exits(1, &["retire", "busy", "--save"]);
    owner.exits(1, &["retire", "busy"]);
    owner.ok(&["retire", "busy", "--save"]);
    assert_eq!(sandbox.verdict("busy"), "withdrawn");
    assert_eq!(git(&owner, "branch --list accede/clean accede/busy"), "  accede/busy");
}

#[test]
fn a_start_that_is_killed_half_way_can_be_repeated() {
    use std::os::unix::process::CommandExt;
    let sandbox = Sandbox::repository(&[(".gitattributes", "*.bin filter=fatal"), ("a.bin", "a")]);
    let owner = sandbox.owner();
    script(&sandbox.top.join("fatal"), "kill -9 0");
    owner.git(&["config", "filter.fatal.smudge", "$SANDBOX/fatal"]);
    assert_eq!(owner.command(ACCEDE).args(["start", "a"]).process_group(0).status().unwrap().code(), None);
    git(&owner, "config --unset filter.fatal.smudge");
    owner.ok(&["start", "a"]);
    assert_eq!(git(&owner, "-C ../shop.work/a status --porcelain"), "");
    assert_eq!(fs::read_dir(sandbox.top.join("shop.work")).unwrap().count(), 1);
    assert_eq!(git(&owner, "worktree list").lines().count(), 2);
}

#[test]
fn a_warning_names_its_paths_from_the_top_however_they_were_typed() {
    let sandbox = Sandbox::repository(&[("file", ""), ("folder/other", "")]);
    let owner = sandbox.owner().at(sandbox.project.join("folder"));
    let warned = owner.ok(&["tree", "warn", "../file", "other", "--reason", "broken on purpose"]);
    assert_eq!(warned["trees"][0]["warnings"][0]["paths"], serde_json::json!(["file", "folder/other"]));
}

#[test]
fn an_edit_that_git_is_told_to_overlook_is_not_carried() {
    for mark in ["--assume-unchanged", "--skip-worktree"] {
        let sandbox = Sandbox::repository(&[("settings", "none"), ("notes", "")]);
        let owner = sandbox.owner();
        owner.write(&[("settings", "password"), ("notes", "mine")]).git(&["update-index", mark, "settings"]);
        let started = owner.ok(&["start", "mine", "--carry", "."]);
        assert_eq!(fs::read_to_string(owner.directory.join("settings")).unwrap(), "password");
        assert_eq!(git(&owner.at(started["workspace"].as_str().unwrap()), "status --porcelain"), " M notes");
    }
}
