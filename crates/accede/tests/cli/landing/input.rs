//! Bad input gets a clear error, and nothing is lost.

use super::*;

/// The message and hints of the error for a wrong file.
#[track_caller]
fn complaint(shell: &Shell, arguments: &[&str]) -> String {
    let error = &shell.exits(2, arguments)["error"];
    format!("{} {}", error["message"].as_str().unwrap(), error["hints"])
}

#[test]
fn a_wrong_policy_names_the_file_the_line_and_the_cause() {
    let sandbox = Sandbox::folder(&[]);
    let deep = format!("\nowners = {}{}", "[".repeat(10_000), "]".repeat(10_000));
    for (text, line, cause) in [
        ("\n[chekcs.tests]\nrun = 'true'", 2, "did you mean `checks`"),
        ("[checks.tests]\nrun = 'true'\ntimout = '1m'", 3, "did you mean `timeout`"),
        ("[checks.tests]\nrun = 'true'\ntimeout = 'soon'", 3, "soon"),
        ("[checks.tests]\ntimeout = '1m'", 1, "`run`"),
        ("[checks.tests]\nrun = ' '", 2, "empty"),
        ("[checks.tests]\nrun = 'true'\npaths = ['src\\**']", 3, "`/`"),
        ("[checks.tests]\nrun = 'true'\nprotect = ['../ci']", 3, "`..`"),
        ("[checks.tests]\nrun = true", 2, "expected a string"),
        ("[checks.tests]\nrun = 'true", 2, "string"),
        ("[agents]\nmay = ['write:**']", 2, "not a permission"),
        ("[invariants.a]\nabsnet = { files = 'a', text = 'b' }", 2, "did you mean `absent`"),
        ("[invariants.a]\nabsent = { files = 'a', match = '(' }", 1, "unclosed group"),
        ("[invariants.a]\nabsent = { files = 'a' }", 1, "exactly one of"),
        ("[invariants.a]\nsame = []", 1, "at least one"),
        ("[invariants.a]\nexpr = 'true'\nsame = []", 1, "exactly one of"),
        ("merge = 'sqash'", 1, "did you mean `squash`"),
        ("trunk = 'a b'", 1, "branch"),
        (&deep, 2, "recurs"),
    ] {
        let said = complaint(sandbox.owner().write(&[("accede.toml", text)]), &["status"]);
        assert!(
            said.starts_with(&format!("accede.toml:{line}: ")) && said.contains(cause),
            "{text:.80}: {said}"
        );
    }
    let said = complaint(sandbox.owner().write(&[("accede.toml", &"#".repeat(2 << 20))]), &["status"]);
    assert!(said.contains("limit of 1 MiB"), "{said}");
}

#[test]
fn a_wrong_manifest_names_the_file_the_line_and_the_cause_and_records_nothing() {
    let sandbox = Sandbox::folder(&[("accede.toml", "")]);
    let submit = ["submit", "--manifest", "m.yaml"];
    let deep = format!("proposed_effects: [{{set: a, to: {}{}}}]", "[".repeat(40), "]".repeat(40));
    for (text, cause) in [
        ("raeds: []", "did you mean `reads`"),
        ("reads: [{resource: a, verison: 1}]", "did you mean `version`"),
        ("proposed_effects: [{set: a}]", "{set, to}"),
        ("proposed_effects: [{spend: a, amount: -1}]", "negative"),
        ("work_unit: b", "duplicate"),
        ("intent: [", ""),
        (&deep, "32"),
    ] {
        let said = complaint(sandbox.owner().write(&[("m.yaml", &format!("work_unit: a\n{text}"))]), &submit);
        assert!(said.starts_with("m.yaml:2: ") && said.contains(cause), "{text}: {said}");
    }
    assert!(complaint(&sandbox.owner(), &["submit", "--manifest", "-"]).contains("is empty"));
    assert!(complaint(&sandbox.owner(), &["submit", "--manifest", "absent.yaml"]).contains("absent.yaml"));
    assert!(complaint(&sandbox.owner(), &["submit", "--manifest", "/dev/zero"]).contains("limit of 1 MiB"));
    assert_eq!(sandbox.owner().ok(&["log"])["entries"], serde_json::json!([]));
}

#[test]
fn a_misspelt_read_is_refused_since_it_could_never_go_stale() {
    let sandbox = project("[resources]\ncontract = ['api/**']", &[]);
    let worker = sandbox.unit("a", &[("a", "")]);
    worker.write(&[("../m.yaml", "reads: [{resource: contrcat}]")]);
    assert!(complaint(&worker, &["submit", "--manifest", "../m.yaml"]).contains("`contract`"));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let policy = format!("{NO_REVIEW}[checks.tests]\nrun = '''\ntest -e a\ntrue\n'''\n");
    let sandbox = Sandbox::repository(&[("accede.toml", &as_on_windows(&policy))]);
    let worker = sandbox.unit("a", &[("a", "")]);
    submit_with(&sandbox, &worker, &as_on_windows("intent: |-\n  one\n  two\nacceptance:\n  - tests\n"));
    assert_eq!(land(&worker), "committed");
    assert_eq!(sandbox.status("a")["intent"], "one\ntwo");
    assert_eq!(sandbox.status("a")["claims"], Value::Null);
}

#[test]
fn odd_file_names_land_conflict_and_are_searched() {
    let names =
        ["-rf", "a b", "new\nline", "*", ":(top)x", "[id].tsx", "\"quoted\"", "blå/日本", "back\\slash"];
    let sandbox =
        project(&format!("{COUNTING}[invariants.a]\nabsent = {{ files = '**', match = '^secret' }}"), &[]);
    let [first, second] = ["first", "second"].map(|unit| sandbox.unit(unit, &names.map(|name| (name, unit))));
    assert_eq!([land(&first), land(&second)], ["committed", "returned merge-conflict"]);
    let found = finding(&sandbox, "second");
    assert_eq!(
        (found["locations"].as_array().unwrap().len(), &found["with"][0]),
        (names.len(), &"first".into())
    );
    assert_eq!(sandbox.owner().git(&["status", "--porcelain"]), "");
    for (index, name) in ["new\nline", ":(top)x"].into_iter().enumerate() {
        assert_eq!(land(&sandbox.unit(&format!("u{index}"), &[(name, "secret")])), "returned invariant");
    }
}

/// Other systems refuse such a name.
#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_searched_and_its_edits_are_kept() {
    let sandbox =
        project("[invariants.a]\nabsent = { files = 'data', match = '^secret' }", &[("data/.keep", "")]);
    let write =
        |shell: &Shell, text: &str| sh(shell, &format!(r#"echo {text} > "$(printf 'data/caf\351')""#));
    let worker = sandbox.unit("a", &[]);
    write(&worker, "secret");
    worker.commit(&[]);
    assert_eq!(land(&worker), "returned invariant");
    write(&worker, "plain");
    worker.commit(&[]);
    write(&sandbox.owner(), "mine");
    assert_eq!(land(&worker), "held trunk-busy");
    assert_eq!(sh(&sandbox.owner(), "cat data/caf*; rm data/caf*"), "mine");
    assert_eq!(land(&worker), "committed");
}

#[test]
fn a_missing_trunk_an_empty_repository_and_a_bad_name_are_explained() {
    let sandbox = Sandbox::folder(&[]);
    let owner = sandbox.owner();
    assert_eq!(refusal(&owner, 2, &["start", "a"]), "no-repository");
    owner.git(&["init", "--quiet"]);
    for command in ["init", "status", "land"] {
        owner.ok(&[command]);
    }
    assert!(complaint(&owner, &["start", "a"]).contains("no commits yet"));
    owner.commit(&[("accede.toml", "trunk = 'develop'")]);
    assert!(complaint(&owner, &["start", "a"]).contains("develop, does not exist"));
    owner.git(&["branch", "develop"]);
    assert!(complaint(&owner, &["start", ""]).contains("name the unit"));
    for name in ["../up", "a b", ".check", "a.lock"] {
        assert_eq!(refusal(&owner, 2, &["start", name]), "bad-name");
    }
    owner.ok(&["start", "a"]);
}

#[test]
fn a_shallow_clone_lands_and_says_when_it_lacks_history() {
    let sandbox = project("", &[]);
    sh(
        &sandbox.owner(),
        "git switch -qc old; touch old; git add old; git commit -qm Old; git switch -q main",
    );
    sandbox.owner().commit(&[("newer", "")]);
    sh(&sandbox.owner(), "git clone -q --depth 1 --no-single-branch file://$PWD ../shallow");
    let clone = sandbox.owner().at("../shallow");
    sh(&clone, "accede start a; cd ../shallow.work/a; touch a; accede submit --commit Add --wait");
    sh(&clone, "git branch old origin/old; accede start old --branch old");
    assert!(clone.exits(1, &["submit", "old", "--wait"]).to_string().contains("git fetch --unshallow"));
    sh(&clone, "git fetch -q --unshallow; accede submit old --wait");
    assert_eq!(landed(&clone), ["a", "old"]);
}

#[test]
fn a_full_disk_is_an_error_that_loses_nothing_and_blames_nobody() {
    let sandbox = project(COUNTING, &[]);
    let worker = sandbox.submitted("a", &[("large", &"x".repeat(400_000))]);
    // With the signal ignored, a write past the limit fails as it does on a full disk.
    for blocks in [0, 8, 64, 128, 256, 512] {
        let limited = format!("trap '' XFSZ; ulimit -f {blocks}; exec accede --json land");
        let output = worker.command("/bin/sh").args(["-c", &limited]).output().unwrap();
        let said: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(matches!(output.status.code(), Some(1 | 3)), "{said:#}");
        assert!(
            ["queued", "held"].contains(&sandbox.status("a")["state"].as_str().unwrap()),
            "{blocks}: {said:#}"
        );
    }
    assert_eq!(land(&worker), "committed");
    assert_eq!(landed(&sandbox.owner()), ["a"]);
    sandbox.verify();
}
