use accede_engine::adapters::{Adapters, Answer, Lookup, Outside, Request};
use proptest::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn arguments_reach_a_command_as_data(text in r#"(\$\(echo x\)|`echo x`|[;'"\\\n*]|\PC){0,10}"#) {
        let args = json!({ "order-id": format!("<{text}>") });
        let printed = send(r#"run = 'printf %s "$ACCEDE_ARG_ORDER_ID"'"#, args.clone());
        prop_assert_eq!(printed, Answer::Done(args["order-id"].clone()));
        prop_assert_eq!(send("run = 'cat'", args.clone()), Answer::Done(args));
    }
}

#[test]
fn an_undo_gets_the_result_and_a_key_of_its_own() {
    let directory = TempDir::new().unwrap();
    let undo = action(r#"run = 'echo "$ACCEDE_EFFECT $ACCEDE_KEY $ACCEDE_ARGS $ACCEDE_RESULT" >seen'"#);
    let (args, result) = (json!([1]), json!({"id": 7}));
    let answer = Adapters::new(directory.path().into())
        .send(&undo, &Request { result: Some(&result), ..request(&args) });
    assert_eq!(answer, Answer::Done(Value::Null));
    assert_eq!(
        std::fs::read_to_string(directory.path().join("seen")).unwrap(),
        "order k1-undo [1] {\"id\":7}\n"
    );
}

#[test]
fn only_the_policy_says_what_a_failure_proves() {
    let exit = |command| {
        send(&format!("run = {{ command = '{command}', refused_on = [2], retry_on = [75] }}"), json!({}))
    };
    assert_answer(&exit("echo half done >&2; exit 1"), "unknown", "half done");
    assert_answer(&exit("exit 2"), "refused", "status 2");
    assert_answer(&exit("exit 75"), "not sent", "status 75");
    assert_answer(&exit("kill -9 $$"), "unknown", "signal");
    assert_answer(
        &adapters().send(&action("run = 'sleep 60'"), &hurried(&json!({}))),
        "unknown",
        "timed out",
    );
    let nowhere = Adapters::new("/no/such/folder".into());
    assert_answer(
        &nowhere.send(&action("run = 'true'"), &request(&json!({}))),
        "not sent",
        "could not start",
    );
}

#[test]
fn a_lookup_is_absent_only_when_it_says_so() {
    assert_eq!(lookup("run = 'echo null'"), Lookup::Absent);
    assert_eq!(lookup("run = 'echo 7'"), Lookup::Found(json!(7)));
    assert_eq!(lookup("run = { command = 'false', absent_on = [1] }"), Lookup::Absent);
    assert_eq!(lookup("run = { command = 'true', absent_on = [1] }"), Lookup::Found(Value::Null));
    for unclear in ["false", "true", "echo 0", "echo not found"] {
        assert!(matches!(lookup(&format!("run = '{unclear}'")), Lookup::Unknown(_)), "{unclear}");
    }
}

#[test]
fn secrets_are_redacted_even_where_output_is_cut() {
    let with_secret =
        |command| send(&format!("run = {{ command = '{command}', secrets = ['TOKEN'] }}"), json!({}));
    assert_eq!(with_secret("echo \"<$TOKEN>\""), Answer::Done(json!("<[redacted]>")));
    assert_answer(&with_secret("printf \"user:$TOKEN\" | base64; exit 1"), "unknown", "[redacted]");
    let cut = with_secret("printf \"$TOKEN%03990d\" 0; exit 1");
    assert!(!format!("{cut:?}").contains("value"), "{cut:?}");
    assert_answer(&with_secret("head -c 200000 /dev/zero"), "done", "over the limit");
}

#[test]
fn a_command_gets_only_the_secrets_that_it_names() {
    if child_input().is_none() {
        let variables = [("MINE", "mine-secret\n"), ("THEIRS", "their-secret"), ("ACCEDE_ARG_OLD", "old")];
        return assert_passes(this_test_again("1").envs(variables));
    }
    let adapters = adapters().withholding(["MINE", "THEIRS"]);
    let print = action("run = { command = 'echo $MINE/$THEIRS/$ACCEDE_ARG_OLD', secrets = ['MINE'] }");
    assert_eq!(adapters.send(&print, &request(&json!({}))), Answer::Done(json!("[redacted]//")));
    assert_answer(
        &send("run = { command = 'true', secrets = ['UNSET_SECRET'] }", json!({})),
        "not sent",
        "UNSET_SECRET",
    );
}
