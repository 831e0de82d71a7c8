//! The main job: batches land, and losers are told what to repair.

use crate::sandbox::{NO_REVIEW, Sandbox};

/// Counts its runs, and fails only when both `left` and `right` exist.
const COUNTING: &str = "[checks.tests]\nrun = 'echo >> $SANDBOX/runs; ! test -e left -a -e right'\n";

fn runs(sandbox: &Sandbox) -> usize {
    std::fs::read_to_string(sandbox.top.join("runs")).unwrap().lines().count()
}

fn eight(left: usize, right: usize) -> Sandbox {
    let sandbox = Sandbox::repository(&[("accede.toml", &format!("{NO_REVIEW}{COUNTING}"))]);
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
