//! `accede demo` tells a true story, wherever it is started.

use std::os::unix::fs::PermissionsExt;

use crate::sandbox::Sandbox;

#[test]
fn the_demo_ignores_its_surroundings_and_leaves_nothing() {
    let sandbox = Sandbox::folder(&[("accede.toml", "not a policy"), ("../scratch/.keep", "")]);
    let scratch = sandbox.top.join("scratch");
    let told = sandbox.agent("curious").with("TMPDIR", scratch.to_str().unwrap()).ok(&["demo"]);
    let acts = told["acts"].as_array().unwrap();
    assert!(acts.len() >= 3);
    assert!(acts[0].to_string().contains("returned"));
    assert_eq!(std::fs::read_dir(scratch).unwrap().count(), 1);
}

#[test]
fn the_demo_fails_when_a_step_does_not_go_as_told() {
    let sandbox = Sandbox::folder(&[("git", "#!/bin/sh\necho broken; exit 9\n")]);
    std::fs::set_permissions(sandbox.project.join("git"), PermissionsExt::from_mode(0o755)).unwrap();
    let failed = sandbox.owner().with("PATH", sandbox.project.to_str().unwrap()).exits(3, &["demo"]);
    assert_eq!(failed["error"]["code"], "demo-failed");
}
