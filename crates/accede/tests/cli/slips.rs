//! Ordinary slips of agents and their tools, each of which could pass for success.

use serde_json::json;

use crate::sandbox::{NO_REVIEW, Sandbox};

const SENDING: &str = "[agents]\nmay = ['set:**', 'spend:*', 'effect:*']\n\
    [effects.order]\nrun = 'cat >> $SANDBOX/orders'\napproval = false\nkey = 'args.id'\n\
    [effects.flaky]\nrun = 'exit 1'\napproval = false\n[effects.mail]\nrun = 'true'\n";

fn with_items(policy: &str, names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::repository(&[("accede.toml", policy)]);
    for name in names {
        sandbox.owner().commit(&[(&format!("docs/open/{name}.md"), "# Do it\n\n**Status:** open\n")]);
    }
    sandbox
}

#[test]
fn an_amount_that_a_float_would_round_is_refused_in_every_file() {
    let shop = Sandbox::folder(&[("accede.toml", SENDING)]);
    let refuses = |arguments: &[&str]| {
        assert_eq!(shop.owner().exits(2, arguments)["error"]["code"], "inexact-number", "{arguments:?}");
    };
    for amount in
        ["100.000000000000000001", "99999999.999999999", "100000000000000.001", "1.00000000000000000001e2"]
    {
        refuses(&["effect", "run", "order", "--args", &format!(r#"{{"amount":{amount}}}"#)]);
        let manifest = format!("work_unit: a\nproposed_effects: [{{ spend: b, amount: {amount} }}]");
        let flow = format!("name: a\nnodes: {{ a: {{ expr: {amount} }} }}");
        shop.owner().write(&[("manifest.yaml", &manifest), ("flow.yaml", &flow)]);
        refuses(&["submit", "--manifest", "manifest.yaml"]);
        refuses(&["flow", "check", "flow.yaml"]);
        let policy = format!("[effects.a]\nrun = 'true'\nspends = {{ budget = 'b', amount = {amount} }}");
        let refused = accede_core::Policy::parse("accede.toml", policy.as_bytes()).unwrap_err();
        assert_eq!(refused.message, format!("accede.toml:3: {amount} is too long to be kept exactly"));
    }
    // Floats as other programs print them, and digits that are only text.
    let kept = r#"[0.30000000000000004, 0.10000000000000001, 120.500000000000000000, 1.0, "1.00000000000000000001", "pi is 3.14159265358979323846"]"#;
    assert_eq!(shop.owner().ok(&["value", "set", "a", kept])["value"][1], 0.1);
}

#[test]
fn a_number_that_would_be_rounded_is_refused_on_standard_input_too() {
    let request = r#"{"key": "a", "value": 1.00000000000000000001}"#;
    let rpc = format!("{{\"id\": 2, \"operation\": \"value set\", \"request\": {request}}}\n");
    let mcp = r#"{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}}
{"jsonrpc": "2.0", "method": "notifications/initialized"}
{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "value_set", "arguments": REQUEST}}
"#;
    let shop = Sandbox::folder(&[("rpc", &rpc), ("mcp", &mcp.replace("REQUEST", request))]);
    for command in ["accede rpc < rpc", "accede mcp < mcp", "accede mcp proxy -- sh -c 'cat > heard' < mcp"] {
        let answers = shop.owner().command("sh").args(["-c", command]).output().unwrap().stdout;
        assert!(String::from_utf8(answers).unwrap().contains("too long to be kept exactly"), "{command}");
    }
    assert_eq!(shop.owner().ok(&["value", "get", "a"])["version"], 0);
}

#[test]
fn a_number_too_long_to_keep_is_refused_and_works_in_quotes() {
    let shop = Sandbox::folder(&[("accede.toml", SENDING)]);
    for id in ["89014103211118510720", "9901410321111851072"] {
        let refused =
            shop.owner().exits(2, &["effect", "run", "order", "--args", &format!(r#"{{"id":{id}}}"#)]);
        assert_eq!(refused["error"]["code"], "inexact-number");
        shop.owner().exits(2, &["value", "set", "sim", id]);
        shop.owner().ok(&["effect", "run", "order", "--args", &format!(r#"{{"id":"{id}"}}"#)]);
    }
    assert_eq!(shop.owner().ok(&["effect", "list"])["effects"].as_array().unwrap().len(), 2);
}

#[test]
fn another_agents_key_is_no_free_charge() {
    let shop = Sandbox::folder(&[("accede.toml", SENDING)]);
    shop.owner().ok(&["budget", "set", "tokens", "5"]);
    let charge = ["budget", "charge", "tokens", "4", "--key", "call-1"];
    shop.agent("kit").ok(&charge);
    assert_eq!(shop.agent("lou").exits(2, &charge)["error"]["code"], "key-reused");
}

#[test]
fn calls_do_not_crowd_work_out_of_the_status() {
    let shop = Sandbox::repository(&[(
        "accede.toml",
        &format!("{NO_REVIEW}[effects.mail]\nrun = 'true'\napproval = false"),
    )]);
    let owner = shop.owner();
    shop.unit("set-up", &[("a", "")]).ok(&["submit", "--wait"]);
    owner.ok(&["budget", "set", "fuel", "100"]);
    for key in (0..8).map(|number| number.to_string()) {
        owner.ok(&["effect", "run", "mail", "--key", &key]);
        owner.ok(&["budget", "charge", "fuel", "1", "--key", &key]);
        owner.ok(&["value", "set", "level", &key]);
    }
    let status = owner.ok(&["status"]);
    let kinds = status["units"].as_array().unwrap().iter().map(|unit| &unit["unit"].as_str().unwrap()[..5]);
    assert_eq!(kinds.collect::<Vec<_>>(), ["mail-", "mail-", "mail-", "mail-", "mail-", "set-u"]);
}

#[test]
fn a_person_is_not_told_that_an_agent_may_not_make_their_charge() {
    let shop = Sandbox::folder(&[("accede.toml", "")]);
    shop.owner().ok(&["budget", "set", "fuel", "100"]);
    let charge = ["budget", "charge", "fuel", "1", "--key", "a"];
    assert_eq!(shop.agent("kit").exits(1, &charge)["findings"][0]["code"], "no-authority");
    assert_eq!(shop.owner().exits(2, &charge)["error"]["code"], "key-reused");
    shop.owner().ok(&["grant", "add", "kit", "spend:fuel"]);
    shop.agent("kit").ok(&charge);
}

#[test]
fn a_stalled_lane_and_a_denial_say_so() {
    let shop = Sandbox::folder(&[("accede.toml", SENDING)]);
    let first = shop.owner().exits(4, &["effect", "run", "flaky", "--key", "1"]);
    let second = shop.owner().exits(1, &["effect", "run", "flaky", "--key", "2"]);
    let resolve = format!("accede effect resolve {} --done", first["id"].as_str().unwrap());
    assert!(second["hints"].to_string().contains(&resolve), "{second}");

    let held = shop.agent("kit").exits(1, &["effect", "run", "mail"]);
    assert!(
        shop.owner().plain(&["approve", held["unit"].as_str().unwrap(), "--deny"]).contains("owner denied")
    );
}

#[test]
fn a_workflows_commands_do_not_get_the_secrets_of_its_requests() {
    let flow = "name: f\nnodes:\n  look: { run: 'echo \"\\\"[$WEATHER]\\\"\"' }\n  \
        ask: { http: 'http://127.0.0.1:1/?t={secret.WEATHER}', when: 'false', after: [look] }\n";
    let shop = Sandbox::folder(&[("flow.yaml", flow)]);
    let run = shop.owner().with("WEATHER", "hidden").ok(&["flow", "run", "flow.yaml"]);
    assert_eq!(run["nodes"]["look"]["output"], "[]");
}

#[test]
fn a_fact_cannot_pin_an_ignored_file() {
    let shop = Sandbox::repository(&[(".gitignore", ".env\n"), (".env", "KEY=hidden\n")]);
    shop.owner().exits(2, &["fact", "learn", "--title", "The key", "--ref", ".env#L1"]);
    assert!(!shop.owner().git(&["cat-file", "--batch-all-objects", "--batch"]).contains("KEY=hidden"));
}

#[test]
fn a_nested_repository_is_not_committed_as_a_pointer() {
    let shop = Sandbox::repository(&[("accede.toml", NO_REVIEW)]);
    let worker = shop.unit("vendor", &[]);
    worker.git(&["init", "--quiet", "lib"]);
    worker.clone().at("lib").commit(&[("code", "")]);
    assert_eq!(worker.exits(1, &["submit", "--commit", "Add lib"])["error"]["code"], "nested-repository");
}

#[test]
fn a_new_name_for_an_old_branch_clears_no_conflict() {
    let shop = Sandbox::repository(&[("accede.toml", NO_REVIEW), ("auth.py", "AUDIENCE = \"api-v1\"\n")]);
    shop.submitted("audience", &[("auth.py", "AUDIENCE = \"api-v2\"\n")]);
    let region = shop.submitted("region", &[("eu.yaml", "audience: api-v1\n")]);
    shop.owner().exits(1, &["land"]);
    for command in [&["update"][..], &["withdraw"], &["start", "again", "--branch", "accede/region"]] {
        region.ok(command);
    }
    region.exits(1, &["submit", "again", "--wait"]);
    assert_eq!(shop.verdict("again"), "returned semantic-conflict");
}

#[test]
fn blocked_is_heard_in_markdown_but_not_in_an_echo_or_a_none() {
    for (says, lands) in [
        ("echo '- BLOCKED: no key'", false),
        ("echo '- `BLOCKED: no key`'", false),
        ("echo '**BLOCKED:** None.'", true),
        ("cat", true),
    ] {
        let shop = with_items(NO_REVIEW, &["cart"]);
        shop.owner()
            .exits(i32::from(!lands), &["start", "--next", "--", "sh", "-c", &format!("touch work; {says}")]);
        assert_eq!(shop.on_trunk("work").is_some(), lands, "{says}");
    }
}

#[test]
fn a_repair_that_takes_all_the_work_back_finishes_no_item() {
    let shop = with_items(&format!("{NO_REVIEW}[checks.tests]\nrun = '! test -e bad'"), &["cart"]);
    shop.owner().exits(1, &["start", "--next", "--repairs", "1", "--", "sh", "-c", "rm bad || touch bad"]);
    assert!(shop.on_trunk("docs/open/cart.md").is_some());
}

#[test]
fn an_agent_that_does_nothing_does_not_use_up_the_list() {
    let shop = with_items(NO_REVIEW, &["a", "b", "c", "d"]);
    let shift = shop.owner().exits(1, &["start", "--next", "--jobs", "1", "--", "echo", "Please log in"]);
    assert_eq!(
        (&shift["stopped"]["code"], shift["units"].as_array().unwrap().len()),
        (&json!("agent-failing"), 3)
    );
}

#[test]
fn an_idle_run_lands_what_a_failed_reviewer_left_held() {
    let shop = with_items("[review]\nrun = 'test -e $SANDBOX/up && echo ACCEPT'", &["cart"]);
    let night = ["start", "--next", "--", "touch", "work"];
    shop.owner().exits(1, &night);
    shop.owner().write(&[("../up", "")]).ok(&night);
    assert!(shop.on_trunk("work").is_some());
}
