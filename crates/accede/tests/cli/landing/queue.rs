//! The queue: oldest first, batched, bisected, and only the pinned head.

use super::*;

fn eight(left: usize, right: usize) -> Sandbox {
    let sandbox = project(COUNTING, &[]);
    for index in 1..=8 {
        let name = format!("u{index}");
        let file = [(left, "left"), (right, "right")].into_iter().find(|(at, _)| *at == index);
        sandbox.submitted(&name, &[(file.map_or(&name, |(_, file)| file), "x\n")]);
    }
    sandbox
}

#[test]
fn eight_good_changes_take_one_check_run() {
    let sandbox = eight(0, 0);
    assert_eq!(sandbox.owner().ok(&["land"])["units"].as_array().unwrap().len(), 8);
    assert_eq!(runs(&sandbox), 1);
    assert_eq!(sandbox.on_trunk("u8").unwrap(), "x\n");
    assert_eq!(sandbox.owner().git(&["status", "--porcelain"]), "");
    sandbox.verify();
}

#[test]
fn of_a_clashing_pair_the_later_names_its_partner_within_nine_runs() {
    for (left, right) in [(1, 2), (3, 7), (1, 8), (7, 8)] {
        let sandbox = eight(left, right);
        let landed = sandbox.owner().exits(1, &["land"]);
        let committed =
            landed["units"].as_array().unwrap().iter().filter(|unit| unit["state"] == "committed");
        assert_eq!(committed.count(), 7);
        let loser = format!("u{right}");
        assert_eq!(sandbox.verdict(&loser), "returned check-failed");
        assert_eq!(sandbox.status(&loser)["findings"][0]["with"][0], format!("u{left}"));
        assert!(sandbox.owner().plain(&["status", &loser]).contains("+++ b/left"));
        assert!(runs(&sandbox) <= 9, "{} runs for {left} and {right}", runs(&sandbox));
        sandbox.verify();
    }
}

#[test]
fn l1_only_the_reviewed_head_lands() {
    let sandbox = Sandbox::repository(&[]);
    let worker = sandbox.submitted("a", &[("reviewed", "x")]);
    sandbox.owner().ok(&["review", "a", "--accept", "--head", &worker.git(&["rev-parse", "HEAD"])]);
    worker.commit(&[("slipped-in", "x")]);
    sandbox.owner().ok(&["land"]);
    assert!(sandbox.on_trunk("reviewed").is_some());
    assert_eq!(sandbox.on_trunk("slipped-in"), None);
}

#[test]
fn a_pinned_head_outlives_its_branch() {
    let sandbox = project("", &[]);
    let worker = sandbox.submitted("a", &[("a", "x")]);
    sh(&worker, "git reset -q --hard HEAD^; git reflog expire --expire=now --all; git gc -q --prune=now");
    sandbox.owner().ok(&["land"]);
    assert!(sandbox.on_trunk("a").is_some());
}

#[test]
fn l2_the_oldest_lands_first_while_more_keep_arriving() {
    // Each run of the check submits two more, youngest name first.
    let arrive = "for u in $(head -2 $SANDBOX/later); do (cd ../$u && accede submit); done; \
                  tail -n +3 $SANDBOX/later > $SANDBOX/rest; mv $SANDBOX/rest $SANDBOX/later";
    let sandbox = project(&format!("[checks.busy]\nrun = '{arrive}'"), &[]);
    let workers = ["a", "b", "c", "d", "e"].map(|name| sandbox.unit(name, &[(name, "x")]));
    sandbox.owner().write(&[("../later", "d\nc\nb\na\n")]);
    // Its own wait ends though the queue is not empty.
    assert_eq!(land(&workers[4]), "committed");
    assert_eq!(sandbox.verdict("d"), "queued");
    sandbox.owner().ok(&["land"]);
    assert_eq!(landed(&sandbox.owner()), ["e", "d", "c", "b", "a"]);
}

#[test]
fn l3_of_two_that_conflict_in_text_the_second_is_returned_and_can_repair() {
    let sandbox = project(COUNTING, &[("colour", "red\n")]);
    let first = sandbox.submitted("first", &[("colour", "green\n")]);
    let second = sandbox.submitted("second", &[("colour", "blue\n")]);
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(sandbox.verdict("second"), "returned merge-conflict");
    assert_eq!(finding(&sandbox, "second")["with"][0], "first");
    let brief = second.plain(&["status"]);
    assert!(brief.contains("| +green") && brief.contains("accede update second"), "{brief}");
    for shell in [&sandbox.owner(), &first, &second] {
        assert_eq!(shell.git(&["status", "--porcelain"]), "");
    }

    assert_eq!(second.exits(1, &["update"])["conflicts"][0], "colour");
    assert_eq!(refusal(&second, 1, &["submit", "--commit", "Markers and all"]), "unresolved-conflict");
    second.write(&[("colour", "teal\n")]).ok(&["submit", "--commit", "Mix them", "--wait"]);
    assert_eq!(sandbox.on_trunk("colour").unwrap(), "teal\n");
    sandbox.verify();
}

#[test]
fn nobody_is_returned_for_clashing_with_work_that_then_fails() {
    let sandbox = project(COUNTING, &[("colour", "red\n")]);
    sandbox.submitted("bad", &[("colour", "green\n"), ("broken", "")]);
    sandbox.submitted("good", &[("colour", "blue\n")]);
    sandbox.owner().exits(1, &["land"]);
    let verdicts = [sandbox.verdict("bad"), sandbox.verdict("good")];
    assert_eq!(verdicts, ["returned check-failed merge-conflict", "committed"]);
    // That conflict is only foreseen, with what has landed since.
    assert_eq!(sandbox.status("bad")["findings"][1]["severity"], "warn");
    assert_eq!(finding(&sandbox, "bad")["with"], serde_json::json!([]));
}

#[test]
fn the_brief_has_the_end_of_the_output_and_the_part_of_the_other_change_that_it_concerns() {
    let check =
        "seq 500; ! test -e caller || grep -q old_name zebra || { echo cannot find old_name; false; }";
    let sandbox = project(&format!("[checks.tests]\nrun = '{check}'"), &[("zebra", "old_name\n")]);
    let caller = sandbox.unit("caller", &[("caller", "x\n")]);
    let renamer = sandbox.unit("renamer", &[("aardvark", &"noise\n".repeat(100)), ("zebra", "fresh\n")]);
    assert_eq!(land(&renamer), "committed");
    assert_eq!(land(&caller), "returned check-failed");
    let brief = caller.plain(&["status"]);
    for part in
        ["together with renamer", "| cannot find old_name", "| -old_name", "next: accede update caller"]
    {
        assert!(brief.contains(part), "{part} is not in {brief}");
    }
    assert!(brief.lines().count() < 100, "{brief}");
}

#[test]
fn when_a_task_is_withdrawn_during_the_check_the_rest_is_checked_again() {
    let check = "ls >> $SANDBOX/seen; ! test -e b || (cd ../b && accede withdraw)";
    let sandbox = project(&format!("[checks.tests]\nrun = '{check}'"), &[]);
    sandbox.submitted("a", &[("a", "")]);
    sandbox.submitted("b", &[("b", "")]);
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(landed(&sandbox.owner()), ["a"]);
    assert_eq!(noted(&sandbox, "seen"), "a\naccede.toml\nb\na\naccede.toml\n");
    sandbox.verify();
}

#[test]
fn a_head_with_anothers_commits_waits_for_them_and_is_returned_if_they_will_not_land() {
    for lands in [true, false] {
        let sandbox = project("", &[]);
        let base = sandbox.unit("base", &[("base", "x")]);
        let stacked = sandbox.unit("stacked", &[("stacked", "x")]);
        stacked.git(&["merge", "--quiet", "--no-edit", "accede/base"]);
        assert_eq!(land(&stacked), "held depends-on");
        assert_eq!(finding(&sandbox, "stacked")["with"][0], "base");
        assert!(landed(&sandbox.owner()).is_empty());
        if lands {
            assert_eq!(land(&base), "committed");
            assert_eq!(landed(&sandbox.owner()), ["base", "stacked"]);
        } else {
            base.ok(&["withdraw"]);
            assert_eq!(land(&stacked), "returned merge-conflict");
            assert_eq!(sandbox.on_trunk("base"), None);
        }
        sandbox.verify();
    }
}

#[test]
fn one_bad_proposal_does_not_stop_the_queue() {
    let sandbox = project(COUNTING, &[]);
    let orphan = sandbox.unit("orphan", &[]);
    sh(&orphan, "git checkout -q --orphan other; git commit -qm Unrelated; accede submit");
    let module = "[submodule \"lib\"]\npath = lib\nurl = ../nowhere.git\n";
    let unpushed = sandbox.unit("unpushed", &[(".gitmodules", module)]);
    let link = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib";
    sh(&unpushed, &format!("mkdir lib; {link}; git commit -qm Link; accede submit"));
    submit_with(&sandbox, &sandbox.unit("odd", &[("odd", "")]), r#"intent: "a\0b""#);
    sandbox.submitted("good", &[("good", "")]);
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(landed(&sandbox.owner()), ["odd", "good"]);
    assert_eq!(sandbox.verdict("orphan"), "returned merge-conflict");
    assert_eq!(sandbox.verdict("unpushed"), "returned check-failed");
}

#[test]
fn sixteen_racing_submits_land_each_once() {
    let sandbox = project(COUNTING, &[]);
    let names: Vec<String> = (10..26).map(|number| format!("u{number}")).collect();
    let files = ["left", "right"].into_iter().chain(names[2..].iter().map(String::as_str));
    let workers: Vec<Shell> =
        names.iter().zip(files).map(|(name, file)| sandbox.unit(name, &[(file, "")])).collect();
    let racing: Vec<Running> =
        workers.iter().map(|worker| Running::start(worker, &["submit", "--wait"])).collect();
    let statuses: Vec<Option<i32>> = racing.into_iter().map(Running::status).collect();
    assert!(matches!(statuses[..2], [Some(0), Some(1)] | [Some(1), Some(0)]), "{statuses:?}");
    assert_eq!(statuses[2..], [Some(0); 14]);
    let mut on_trunk = landed(&sandbox.owner());
    on_trunk.sort();
    let winners = names.iter().zip(&statuses).filter(|(_, status)| **status == Some(0));
    assert_eq!(on_trunk, winners.map(|(name, _)| name.clone()).collect::<Vec<_>>());
    assert_eq!(sandbox.owner().git(&["status", "--porcelain"]), "");
    sandbox.verify();
}
