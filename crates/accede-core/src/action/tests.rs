use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::json;

use super::*;

fn action(text: &str) -> Action {
    let action: Action = toml::from_str(text).unwrap();
    action.validate().unwrap();
    action
}

fn fault(text: &str) -> String {
    toml::from_str::<Action>(text)
        .map_or_else(|cause| cause.to_string(), |action| action.validate().unwrap_err())
}

const MAIL: &str = r#"smtp = { server = "smtp://mail.example", from = "Shop <shop@example.com>", to = "{args.to}", subject = "{args.subject}", body = "" }"#;

#[test]
fn every_spelling_survives_json_and_fits_the_schema() {
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    compiler.add_resource("urn:action", schemars::schema_for!(Action).to_value()).unwrap();
    let schema = compiler.compile("urn:action", &mut schemas).unwrap();
    for (text, lifetime) in [
        (r#"run = "./deploy.sh""#, None),
        (r#"run = { command = "x", idempotent = true, key_lifetime = "1h", refused_on = [2] }"#, Some(3600)),
        ("caller = true", None),
        ("caller = { idempotent = true }", Some(86_400)),
        (r#"http = { url = "https://shop.example/{args.id}", idempotent = true }"#, Some(86_400)),
        (r#"http = { url = "{secret.HOOK}", idempotent = false, body = { text = "{args.text}" } }"#, None),
        (r#"http = { url = "http://shop.example", idempotent = "stripe", encoding = "form" }"#, Some(86_400)),
        (r#"sql = { database = "a.db", statement = "delete from t where id = {args.id}" }"#, Some(u64::MAX)),
        (MAIL, None),
    ] {
        let action = action(text);
        let frozen = serde_json::to_value(&action).unwrap();
        schemas.validate(&frozen, schema).unwrap();
        schemas.validate(&toml::from_str(text).unwrap(), schema).unwrap();
        assert_eq!(serde_json::from_value::<Action>(frozen).unwrap(), action);
        assert_eq!(action.deduplicates_for().map(|lifetime| lifetime.as_secs()), lifetime, "{text}");
    }
}

#[test]
fn wrong_definitions_name_their_fault() {
    for (text, expected) in [
        (r#"run = { command = "x", secret = ["A"] }"#, "unknown field `secret`"),
        (r#"run = "deploy {args.version}""#, "no placeholders"),
        (r#"run = { command = "x", retry_on = [0] }"#, "from 1 to 255"),
        ("caller = false", "expected true"),
        (r#"http = { url = "shop.example" }"#, "must start with http"),
        (r#"http = { url = "https://{args.host}/x" }"#, "host"),
        (r#"http = { url = "https://shop.example{args.path}" }"#, "host"),
        (r#"http = { url = "{secret.BASE}{args.path}" }"#, "host"),
        (r#"http = { url = "https://shop.example/{id}" }"#, "not a placeholder"),
        (r#"http = { url = "https://shop.example", key_lifetime = "1h" }"#, "without `idempotent`"),
        (r#"http = { url = "https://shop.example", headers = { Host = "x" } }"#, "itself"),
        (r#"sql = { database = "{args.file}", statement = "select 1" }"#, "may hold secrets"),
        (r#"sql = { database = "a", statement = ["select 1", "/* x */ COMMIT"] }"#, "leave out `commit`"),
        (r#"sql = { database = "a", statement = "select '{args.x}'" }"#, "without quotes"),
    ] {
        assert!(fault(text).contains(expected), "{text}: {}", fault(text));
    }
}

#[test]
fn arguments_that_could_never_be_sent_are_refused() {
    let http =
        action(r#"http = { url = "https://a.example/{args.id}/x", headers = { Note = "{args.note}" } }"#);
    let (mail, run) = (action(MAIL), action(r#"run = "x""#));
    for (action, args, expected) in [
        (&http, json!({"note": ""}), "`args.id` is missing"),
        (&http, json!({"id": "..", "note": ""}), "`..`"),
        (&http, json!({"id": ".", "note": ""}), "segment"),
        (&http, json!({"id": "", "note": ""}), "empty"),
        (&http, json!({"id": [1], "note": ""}), "must be text"),
        (&http, json!({"id": 1, "note": "a\r\nB: c"}), "line break"),
        (&mail, json!({"to": "a@example.com, b@example.com", "subject": ""}), "not one email address"),
        (&mail, json!({"to": [], "subject": ""}), "no recipient"),
        (&mail, json!({"to": "a@example.com", "subject": "a\nBcc: b@example.com"}), "line break"),
        (&run, json!({"amount": 1, "Amount": 9}), "both become"),
        (&run, json!({"text": "a\0"}), "NUL"),
    ] {
        assert!(action.check_args(&args).unwrap_err().contains(expected), "{args}");
    }
    assert_eq!(
        mail.check_args(&json!({"to": ["a@example.com", "b@example.com"], "subject": "Grüße"})),
        Ok(())
    );
}

#[test]
fn secrets_are_found_wherever_they_stand() {
    let http = action(
        r#"http = { url = "{secret.B}/{result.id}", headers = { A = "Bearer {secret.A}" }, body = ["{secret.C}", "{{secret.D}}"] }"#,
    );
    assert_eq!(http.secrets(), ["A", "B", "C"]);
    assert!(http.uses_result());
    assert_eq!(http.check_args(&json!({})), Ok(()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_value_stays_one_segment_and_one_parameter(value in r"x([/?#&=%{} \n]|\{secret\.A\}|\PC){0,12}y") {
        let http = Http { url: "https://a.example/{args.value}?q={args.value}".into(), ..Http::default() };
        let (args, secrets) = (json!({ "value": value }), BTreeMap::new());
        let url = http.request(&Scope::new(&args, None, "k", &secrets), Method::Get).unwrap().url;
        let decode = |piece| percent_encoding::percent_decode_str(piece).decode_utf8().unwrap();
        let pieces: Vec<_> = url.split(['/', '?', '#', '&', '=']).map(decode).collect();
        prop_assert_eq!(pieces, ["https:", "", "a.example", &value, "q", &value]);
    }
}
