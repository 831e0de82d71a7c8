//! The author is not the reviewer, and a review covers one head.

use super::*;

fn head(worker: &Shell) -> String {
    worker.git(&["rev-parse", "HEAD"])
}

fn with_reviewer(script: &str) -> Sandbox {
    Sandbox::repository(&[("accede.toml", "[review]\nrun = 'sh review.sh'\n"), ("review.sh", script)])
}

#[test]
fn an_agent_cannot_accept_its_own_work_by_name_or_from_its_session() {
    let sandbox = Sandbox::repository(&[]);
    let worker = sandbox.unit("a", &[("a", "")]).with("CODEX_THREAD_ID", "one");
    assert_eq!(land(&worker), "held review-needed");
    let head = head(&worker);
    let accept = ["review", "a", "--accept", "--head", &head];
    for author in [sandbox.agent("a"), sandbox.agent("alias").with("CODEX_THREAD_ID", "one")] {
        let error = &author.exits(1, &accept)["error"];
        assert_eq!(error["code"], "own-work");
        assert!(error["hints"][0].as_str().unwrap().contains("fresh session"));
    }
    sandbox.agent("other").with("CODEX_THREAD_ID", "two").ok(&accept);
    assert_eq!(land(&worker), "committed");
    assert!(sandbox.owner().git(&["log", "-1"]).contains("Accede-Reviewer: other"));
    sandbox.verify();
}

#[test]
fn a_review_dies_with_its_head() {
    let sandbox = Sandbox::repository(&[]);
    let (owner, worker) = (sandbox.owner(), sandbox.submitted("a", &[("a", "1")]));
    let read = head(&worker);
    assert_eq!(refusal(&owner, 2, &["review", "a", "--accept"]), "usage");
    owner.ok(&["review", "a", "--accept", "--head", &read]);
    worker.commit(&[("a", "2")]);
    assert_eq!(land(&worker), "held review-needed");
    assert_eq!(refusal(&owner, 1, &["review", "a", "--accept", "--head", &read]), "stale-head");
}

#[test]
fn a_rejection_is_not_outvoted_or_shaken_off_by_submitting_again() {
    let sandbox = Sandbox::repository(&[]);
    let worker = sandbox.submitted("a", &[("a", "1")]);
    sandbox.agent("strict").ok(&["review", "a", "--reject", "--head", &head(&worker), "--note", "no tests"]);
    assert_eq!(sandbox.verdict("a"), "returned review-rejected");
    sandbox.agent("lax").ok(&["review", "a", "--accept", "--head", &head(&worker)]);
    for _ in 0..2 {
        assert_eq!(land(&worker), "returned review-rejected");
    }
    assert!(worker.plain(&["status"]).contains("strict rejected it: no tests"));
}

#[test]
fn only_an_owner_lands_unreviewed_work_and_the_log_keeps_why() {
    let sandbox = Sandbox::repository(&[]);
    let (owner, worker) = (sandbox.owner(), sandbox.submitted("a", &[("a", "")]));
    assert_eq!(refusal(&worker, 1, &["approve", "a", "--unreviewed", "trust me"]), "owner-only");
    assert_eq!(refusal(&owner, 2, &["approve", "a", "--unreviewed", " "]), "no-reason");
    assert_eq!(owner.ok(&["approve", "a"])["findings"][0]["code"], "review-needed");
    assert_eq!(land(&worker), "held review-needed");
    owner.ok(&["approve", "a", "--unreviewed", "the site is down"]);
    assert_eq!(land(&worker), "committed");
    assert!(owner.plain(&["log"]).contains("let a land unreviewed: the site is down"));
    sandbox.verify();
}

#[test]
fn two_required_readers_must_be_two() {
    let sandbox = Sandbox::repository(&[("accede.toml", "[review]\nrequired = 2")]);
    let worker = sandbox.submitted("a", &[("a", "")]);
    for (reader, expected) in
        [("one", "held review-needed"), ("one", "held review-needed"), ("two", "committed")]
    {
        sandbox.agent(reader).ok(&["review", "a", "--accept", "--head", &head(&worker)]);
        assert_eq!(land(&worker), expected);
    }
}

#[test]
fn the_reviewer_gets_the_diff_the_claims_and_a_fresh_disposable_tree() {
    let script =
        "cat > $SANDBOX/prompt; env > $SANDBOX/env; pwd > $SANDBOX/tree; rm feature; echo '**ACCEPT**'";
    let sandbox = with_reviewer(script);
    sandbox.owner().commit(&[("test_app.py", "def test_kept(): pass\ndef test_dropped(): pass\n")]);
    let worker = sandbox.unit("a", &[("feature", "shiny\n"), ("test_app.py", "def test_kept(): pass\n")]);
    let manifest = "intent: Polish it\nverified: [unit tests]\nnot_verified: [Windows]\n\
                    assumptions: [nobody relies on rust]\nacceptance: ['touch $SANDBOX/prose']";
    submit_with(&sandbox, &worker, manifest);
    assert_eq!(land(&worker.clone().with("CODEX_THREAD_ID", "authors-session")), "committed");
    let prompt = noted(&sandbox, "prompt");
    for part in
        ["+shiny", "Polish it", "unit tests", "Windows", "relies on rust", "touch", "py: def test_dropped"]
    {
        assert!(prompt.contains(part), "{part} is not in {prompt}");
    }
    // Prose is not a check.
    assert!(!sandbox.top.join("prose").exists() && logged(&sandbox, "checked").is_empty());
    assert!(!noted(&sandbox, "env").contains("authors-session"));
    assert!(!std::path::Path::new(noted(&sandbox, "tree").trim()).exists());
    assert!(worker.directory.join("feature").exists() && sandbox.on_trunk("feature").is_some());
    sandbox.verify();
}

#[test]
fn a_reviewer_adds_a_finding_and_never_clears_one() {
    let sandbox = with_reviewer("test -e ugly && printf 'Too ugly.\\nREJECT\\n' || echo ACCEPT");
    sandbox.owner().commit(&[("accede.toml", &format!("{COUNTING}[review]\nrun = 'sh review.sh'\n"))]);
    assert_eq!(land(&sandbox.unit("ugly", &[("ugly", "")])), "returned review-rejected");
    assert!(finding(&sandbox, "ugly")["message"].as_str().unwrap().ends_with("Too ugly."));
    assert_eq!(land(&sandbox.unit("broken", &[("broken", "")])), "returned check-failed");
}

#[test]
fn a_reviewer_with_no_verdict_accepts_nothing_and_land_says_so() {
    for script in ["echo ACCEPT; echo out of credit >&2; exit 1", "echo out of credit, so I cannot ACCEPT"] {
        let sandbox = with_reviewer(script);
        sandbox.submitted("a", &[("a", "")]);
        let held = &sandbox.owner().exits(1, &["land"])["units"][0];
        assert_eq!(verdict(held), "held review-needed");
        assert!(held["findings"][0]["output"].to_string().contains("out of credit"), "{held:#}");
    }
}

#[test]
fn the_reviewers_script_is_the_trunks() {
    let sandbox = with_reviewer("echo ACCEPT");
    let early = sandbox.unit("early", &[("early", "")]);
    sandbox.owner().commit(&[("review.sh", "echo >> $SANDBOX/runs; echo REJECT")]);
    assert_eq!(land(&early), "returned review-rejected");
    let sly = sandbox.unit("sly", &[("review.sh", "echo >> $SANDBOX/runs; echo ACCEPT")]);
    assert_eq!(land(&sly), "held review-needed policy-change");
    assert_eq!(runs(&sandbox), 1);
}

#[test]
fn a_workspaces_attributes_hide_nothing_from_the_reviewer() {
    let sandbox = project("", &[]);
    let worker = sandbox.submitted("a", &[(".gitattributes", "* -diff\n"), ("code", "a line\n")]);
    assert!(worker.plain(&["review", "a"]).contains("+a line"));
}
