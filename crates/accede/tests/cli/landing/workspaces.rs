//! Each unit has a tree, a branch and ports of its own.

use std::collections::HashSet;

use super::*;

#[test]
fn w1_and_w3_sixteen_start_at_once_each_with_its_own_tree_and_ports() {
    let sandbox =
        project("[workspace]\nports = 2\nsetup = 'echo $PORT $ACCEDE_PORT_2 > ports'", &[("code", "")]);
    let names: Vec<String> = (0..16).map(|number| format!("u{number}")).collect();
    let racing: Vec<Running> =
        names.iter().map(|name| Running::start(&sandbox.agent(name), &["start", name])).collect();
    assert_eq!(racing.into_iter().map(Running::status).collect::<Vec<_>>(), [Some(0); 16]);
    let mut ports = HashSet::new();
    for unit in sandbox.owner().ok(&["status"])["units"].as_array().unwrap() {
        let [first, second] = [0, 1].map(|index| unit["ports"][index].as_u64().unwrap());
        let worker = sandbox.owner().at(unit["workspace"].as_str().unwrap());
        let expected = format!("{}\n{first} {second}", unit["branch"].as_str().unwrap());
        assert_eq!(sh(&worker, "git branch --show-current; cat code ports"), expected);
        ports.extend([first, second]);
    }
    assert_eq!(ports.len(), 32);
    sandbox.verify();
}

#[test]
fn w2_ignored_files_are_carried_or_set_up_and_a_failed_set_up_can_be_repeated() {
    let policy = "[workspace]\ncopy = ['.env']\nsetup = 'test -e $SANDBOX/online && mkdir node_modules'";
    let sandbox = project(policy, &[(".gitignore", ".env\nnode_modules\n")]);
    let agent = sandbox.agent("a");
    agent.write(&[(".env", "KEY=1")]);
    assert_eq!(refusal(&agent, 3, &["start", "a"]), "setup-failed");
    let started = agent.write(&[("../online", "")]).ok(&["start", "a"]);
    let worker = agent.at(started["workspace"].as_str().unwrap());
    assert_eq!(sh(&worker, "test -d node_modules; cat .env"), "KEY=1");
}

#[test]
fn an_existing_branch_is_adopted_with_the_worktree_that_it_has() {
    let sandbox = project("", &[]);
    let agent = sandbox.agent("a");
    agent.git(&["worktree", "add", "--quiet", "-b", "feature", "../elsewhere"]);
    agent.clone().at("../elsewhere").commit(&[("feature", "")]);
    assert_eq!(refusal(&agent, 2, &["start", "a", "--branch", "main"]), "bad-branch");
    assert!(agent.exits(2, &["start", "a", "--branch", "faeture"]).to_string().contains("`feature`"));
    let started = agent.ok(&["start", "a", "--branch", "feature"]);
    assert_eq!(started["workspace"], sandbox.top.join("elsewhere").to_str().unwrap());
    assert_eq!(refusal(&agent, 1, &["start", "b", "--branch", "feature"]), "name-taken");
    assert_eq!(land(&agent.at("../elsewhere")), "committed");
}

#[test]
fn a_copied_secret_that_is_no_longer_ignored_is_not_swept_into_a_commit() {
    let sandbox = project("[workspace]\ncopy = ['.env']", &[(".gitignore", ".env\n")]);
    sandbox.owner().write(&[(".env", "secret")]);
    let worker = sandbox.unit("a", &[]);
    worker.write(&[(".gitignore", "node_modules\n")]);
    assert_eq!(refusal(&worker, 1, &["submit", "--commit", "Scaffold"]), "commit-refused");
    assert_eq!(worker.git(&["ls-files", ".env"]), "");

    // Once its author has chosen to track it, it is a file like any other.
    worker.commit(&[(".env", "plain")]);
    worker.write(&[(".env", "plainer")]).ok(&["submit", "--commit", "Scaffold"]);
}
