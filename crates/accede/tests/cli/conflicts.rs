//! Clean merges that are wrong: stopped with nothing declared, and foreseen while the work is open.

use serde_json::Value;

use crate::sandbox::{NO_REVIEW, Sandbox, Shell};

const OLD_CODE: (&str, &str) = ("src/auth.py", "AUDIENCE = \"api-v1\"\n");
const NEW_CODE: (&str, &str) = ("src/auth.py", "AUDIENCE = \"api-v2\"\n");
const OLD_REGION: (&str, &str) = ("deploy/eu.yaml", "auth:\n  audience: api-v1\n");
const NEW_REGION: (&str, &str) = ("deploy/eu.yaml", "auth:\n  audience: api-v2\n");

/// `new-audience` has landed, and `eu-region` is returned for the old one.
fn clashed() -> (Sandbox, Shell) {
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW), OLD_CODE]);
    sandbox.submitted("new-audience", &[NEW_CODE]);
    let region = sandbox.submitted("eu-region", &[OLD_REGION]);
    sandbox.owner().exits(1, &["land"]);
    (sandbox, region)
}

fn branches(sandbox: &Sandbox, branches: &[(&str, &[(&str, &str)])]) {
    let owner = sandbox.owner();
    for (name, files) in branches {
        owner.git(&["switch", "--quiet", "--create", name, "main"]);
        owner.commit(files);
    }
    owner.git(&["switch", "--quiet", "main"]);
}

#[test]
fn new_configuration_with_the_old_audience_is_returned_under_an_empty_policy() {
    let sandbox = Sandbox::repository(&[("accede.toml", ""), OLD_CODE]);
    sandbox.submitted("new-audience", &[NEW_CODE]);
    sandbox.submitted("eu-region", &[OLD_REGION]);
    for unit in ["new-audience", "eu-region"] {
        let head = sandbox.status(unit)["head"].as_str().unwrap().to_owned();
        sandbox.owner().ok(&["review", unit, "--accept", "--head", &head]);
    }
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(sandbox.verdict("new-audience"), "committed");
    assert_eq!(sandbox.verdict("eu-region"), "returned semantic-conflict");
    let finding = &sandbox.status("eu-region")["findings"][0];
    assert_eq!((&finding["subject"], &finding["with"][0]), (&"api-v1".into(), &"new-audience".into()));
    assert_eq!(finding["locations"][0], serde_json::json!({ "path": "deploy/eu.yaml", "line": 2 }));
    assert!(finding["hints"][0].as_str().unwrap().starts_with("accede update eu-region, change \"api-v1\""));
    sandbox.verify();
}

#[test]
fn taking_the_trunk_in_is_no_repair() {
    for command in [["merge", "--no-edit"], ["rebase", "--quiet"]] {
        let (sandbox, region) = clashed();
        region.git(&[command[0], command[1], "main"]);
        region.exits(1, &["submit", "--wait"]);
        assert_eq!(sandbox.verdict("eu-region"), "returned semantic-conflict");
        assert_eq!(sandbox.status("eu-region")["findings"][0]["with"][0], "new-audience");
        region.commit(&[NEW_REGION]);
        region.ok(&["submit", "--wait"]);
    }
}

#[test]
fn a_rename_must_reach_the_uses_that_it_takes_in() {
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW), ("store.py", "def connect(): ...\n")]);
    let rename = sandbox.unit("rename", &[("store.py", "def dial(): ...\n")]);
    sandbox.unit("caller", &[("app.py", "from store import connect\n")]).ok(&["submit", "--wait"]);
    rename.ok(&["update"]);
    assert_eq!(rename.exits(1, &["submit", "--wait"])["findings"][0]["with"][0], "caller");
    rename.commit(&[("app.py", "from store import dial\n")]);
    rename.ok(&["submit", "--wait"]);
}

#[test]
fn a_value_left_in_configuration_is_judged_on_the_whole_task() {
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW), OLD_CODE, OLD_REGION]);
    sandbox.unit("alone", &[NEW_CODE]).exits(1, &["submit", "--wait"]);
    assert_eq!(sandbox.verdict("alone"), "returned semantic-conflict");

    sandbox.owner().ok(&["task", "new", "audience", "--units", "code,deploy"]);
    sandbox.unit("code", &[NEW_CODE, ("code.txt", "x\n")]).ok(&["submit"]);
    let deploy =
        sandbox.submitted("deploy", &[("deploy/eu.yaml", "replicas: 2\nauth:\n  audience: api-v1\n")]);
    sandbox.owner().ok(&["withdraw", "alone"]);
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(sandbox.verdict("deploy"), "returned semantic-conflict");
    assert_eq!(sandbox.on_trunk("src/auth.py").unwrap(), OLD_CODE.1);
    deploy.commit(&[NEW_REGION]);
    deploy.ok(&["submit", "--wait"]);
    assert_eq!(sandbox.on_trunk("src/auth.py").unwrap(), NEW_CODE.1);
}

#[test]
fn a_reader_can_waive_a_finding_and_its_author_cannot() {
    let (sandbox, region) = clashed();
    let waive = ["waive", "eu-region", "api-v1", "--reason", "the EU gateway maps it"];
    assert_eq!(region.exits(1, &waive)["error"]["code"], "own-work");
    let reviewer = sandbox.agent("reviewer");
    let wrong = reviewer.exits(2, &["waive", "eu-region", "api-v9", "--reason", "x"]);
    assert_eq!(wrong["error"]["code"], "unknown-finding");
    reviewer.exits(2, &["waive", "eu-region", "api-v1", "--reason", " "]);
    assert_eq!(reviewer.ok(&waive)["state"], "queued");

    // It dies with the head.
    region.commit(&[("notes.txt", "x\n")]);
    region.exits(1, &["submit", "--wait"]);
    sandbox.owner().ok(&waive);
    sandbox.owner().ok(&["land"]);
    let finding = &sandbox.status("eu-region")["findings"][0];
    assert_eq!(finding["severity"], "warn");
    assert!(finding["message"].as_str().unwrap().ends_with("(waived by owner: the EU gateway maps it)"));
    assert!(
        sandbox.owner().plain(&["log"]).contains("reviewer: waived api-v1 for eu-region: the EU gateway")
    );
    sandbox.verify();
}

#[test]
fn check_needs_no_set_up_and_speaks_to_ci() {
    let sandbox = Sandbox::repository(&[OLD_CODE]);
    branches(&sandbox, &[("audience", &[NEW_CODE]), ("region", &[("de ploy/eu,1.yaml", OLD_REGION.1)])]);
    let owner = sandbox.owner();
    owner.ok(&["check", "region", "--no-run"]);
    assert_eq!(owner.exits(1, &["check", "audience", "region"])["findings"][0]["with"][0], "audience");

    let check = |format| owner.plain(&["check", "region", "--onto", "audience", "--format", format]);
    let annotation = check("github");
    assert!(
        annotation.starts_with("::error file=de ploy/eu%2C1.yaml,line=2,title=semantic-conflict::region: ")
    );
    assert_eq!(annotation.lines().count(), 1);
    let sarif: Value = serde_json::from_str(&check("sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&"semantic-conflict".into(), &"error".into()));
    let uri = |places: &str| &result[places][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(
        (uri("locations"), uri("relatedLocations")),
        (&"de%20ploy/eu%2C1.yaml".into(), &"src/auth.py".into())
    );
}

#[test]
fn status_foresees_clashes_in_uncommitted_work() {
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW), OLD_CODE]);
    let [audience, region, other] =
        ["new-audience", "eu-region", "other"].map(|name| sandbox.unit(name, &[]));
    audience.write(&[NEW_CODE]);
    region.write(&[OLD_REGION]);
    other.write(&[("other.py", "x = 1\n")]);
    let partner = |unit: &str| sandbox.status(unit)["findings"][0]["with"][0].clone();
    assert_eq!(sandbox.verdict("eu-region"), "open semantic-conflict");
    assert_eq!((partner("eu-region"), partner("new-audience")), ("new-audience".into(), "eu-region".into()));
    assert_eq!(sandbox.verdict("other"), "open");
    assert!(sandbox.owner().plain(&["status"]).contains("warning, semantic-conflict: deploy/eu.yaml:2"));
    assert_eq!(region.git(&["status", "--porcelain"]), "?? deploy/");

    other.write(&[("src/auth.py", "AUDIENCE = read()\n")]);
    assert_eq!(
        (sandbox.verdict("other"), partner("other")),
        ("open merge-conflict".into(), "new-audience".into())
    );

    audience.ok(&["submit", "--commit", "Move", "--wait"]);
    assert_eq!(partner("eu-region"), "new-audience");
    region.write(&[NEW_REGION]);
    assert_eq!(sandbox.verdict("eu-region"), "open");
}

#[test]
fn an_advisor_adds_findings_and_clears_none() {
    let advisor = r#"cat >> "$SANDBOX/asked"
case $(tail -c 2000 "$SANDBOX/asked") in
*'"unit":"risky"'*) echo '{"findings": [{"subject": "retries", "message": "both retry", "severity": "block"}]}' ;;
*'"unit":"mute"'*) exit 3 ;;
*) echo '{"findings": []}' ;;
esac
"#;
    let policy = "[advisor]\nrun = 'sh advise.sh'\n";
    let sandbox = Sandbox::repository(&[("accede.toml", policy), ("advise.sh", advisor), OLD_CODE]);
    let edits = ("advise.sh", "true\n");
    branches(
        &sandbox,
        &[
            ("region", &[OLD_REGION]),
            ("risky", &[("a", "a\n")]),
            ("mute", &[("b", "b\n")]),
            ("edits", &[edits]),
        ],
    );
    let owner = sandbox.owner();
    owner.commit(&[NEW_CODE]);
    let asked = sandbox.top.join("asked");
    owner.ok(&["check", "risky", "--no-run"]);
    assert!(!asked.exists());

    for (branch, code, subject) in [("region", 1, "api-v1"), ("risky", 1, "retries"), ("mute", 0, "advisor")]
    {
        assert_eq!(owner.exits(code, &["check", branch])["findings"][0]["subject"], subject);
        let question: Value = serde_json::from_slice(&std::fs::read(&asked).unwrap()).unwrap();
        assert!(question["trunk"]["diff"].as_str().unwrap().contains("+AUDIENCE = \"api-v2\""));
        std::fs::remove_file(&asked).unwrap();
    }
    owner.exits(1, &["check", "risky"]);
    assert!(!asked.exists(), "one pair is asked about once");
    assert_eq!(owner.ok(&["check", "edits", "--no-run"])["findings"][0]["code"], "policy-change");
}
