//! The examples, as their comments say to run them, and agents with their commit.

use super::{RUN, approve, lines, reason, states, workflow};
use crate::sandbox::{NO_REVIEW, Sandbox};

pub fn example(name: &str, make: fn(&[(&str, &str)]) -> Sandbox) -> Sandbox {
    let folder =
        std::fs::read_dir(format!("{}/../../examples/flows/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let read = |file: std::fs::DirEntry| {
        (file.file_name().into_string().unwrap(), std::fs::read_to_string(file.path()).unwrap())
    };
    let files: Vec<_> = folder.flatten().filter(|file| file.path().is_file()).map(read).collect();
    make(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>())
}

#[test]
fn the_hotel_is_recommended_with_or_without_reviews() {
    let sandbox = example("hotel", Sandbox::folder);
    let python = accede_testkit::python_program("");
    let owner = sandbox.owner().with("PATH", &format!("{}:/usr/bin:/bin", python.display()));
    let run = |code, input| owner.exits(code, &["flow", "run", "flow.yaml", "--input", input]);
    assert_eq!(run(0, r#"{"city": "Lisbon"}"#)["output"]["name"], "Harbour House");
    assert_eq!(run(0, r#"{"city": "Lisbon", "reviews_down": true}"#)["output"]["without"][0], "reviews");
    assert_eq!(run(2, "{}")["error"]["code"], "bad-input");
}

#[test]
fn the_booking_waits_for_an_owner() {
    let sandbox = example("booking", Sandbox::folder);
    sandbox.owner().ok(&["budget", "set", "travel", "500"]);
    let waiting = sandbox.owner().exits(1, &[RUN, &["--input", r#"{"trip": "lisbon-may"}"#]].concat());
    assert!(reason(&waiting, "confirm").contains("Harbour House"));
    approve(&sandbox, &waiting["nodes"]["confirm"]);
    assert_eq!(sandbox.owner().ok(&["flow", "resume", "r"])["output"]["confirmation"], "H-1042");
    assert_eq!(sandbox.owner().ok(&["budget", "show", "travel"])["spent"], "140");
    sandbox.owner().ok(&["flow", "verify", "--contract", "flow.yaml", "r"]);
    sandbox.verify();
}

#[test]
fn two_agents_land_together_after_a_repair_and_then_it_is_announced() {
    let sandbox = example("release", Sandbox::repository);
    let run = sandbox.owner().ok(RUN);
    assert_eq!(reason(&run, "land"), "committed after repair 1");
    assert_eq!(sandbox.on_trunk("page.txt"), sandbox.on_trunk("routes.txt"));
    assert!(lines(&sandbox, "../deployed.log")[0].contains(&sandbox.owner().git(&["rev-parse", "main"])));
    assert_eq!(lines(&sandbox, "../announced.log").len(), 1);
    sandbox.verify();
}

#[test]
fn an_agent_cannot_land_before_its_commit_node() {
    let nodes = [
        "a: { agent: 'touch a; accede submit --commit Early --wait; accede land; true' }",
        "gate: { run: exit 1, after: a }",
        "land: { commit: a, after: gate }",
    ];
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW), ("flow.yaml", &workflow(&nodes))]);
    let run = sandbox.owner().exits(1, RUN);
    assert_eq!((&*states(&run), sandbox.on_trunk("a")), ("a=done gate=failed land=skipped", None));
    assert_eq!(sandbox.verdict(run["nodes"]["a"]["output"]["unit"].as_str().unwrap()), "withdrawn");
}

#[test]
fn a_commit_waits_for_its_review_and_not_for_a_skipped_agent() {
    let nodes = ["a: { agent: touch a }", "b: { agent: touch b, when: 'false' }", "land: { commit: [a, b] }"];
    let sandbox = Sandbox::repository(&[("flow.yaml", &workflow(&nodes))]);
    let run = sandbox.owner().exits(1, RUN);
    assert!(reason(&run, "land").starts_with("review-needed"));
    let [unit, head] = ["unit", "head"].map(|field| run["nodes"]["a"]["output"][field].as_str().unwrap());
    sandbox.owner().ok(&["review", unit, "--accept", "--head", head]);
    assert_eq!(states(&sandbox.owner().ok(RUN)), "a=done b=skipped land=done");
    assert!(sandbox.on_trunk("a").is_some());
}

#[test]
fn agents_that_fan_out_land_as_one_task() {
    let nodes = ["a: { agent: touch $ACCEDE_UNIT, for_each: [1, 2, 3] }", "land: { commit: a }"];
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW), ("flow.yaml", &workflow(&nodes))]);
    let run = sandbox.owner().ok(RUN);
    let units = run["output"]["units"].as_array().unwrap().iter();
    assert_eq!(units.filter_map(|unit| sandbox.on_trunk(unit.as_str().unwrap())).count(), 3);
}
