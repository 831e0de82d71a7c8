//! Order, joins, failures and kills, with nodes that are commands.

use accede_testkit::{Receiver, Reply};
use serde_json::json;

use super::{Background, RUN, approve, eventually, lines, project, reason, states, workflow};
use crate::sandbox::Sandbox;

fn is_alive(sandbox: &Sandbox, file: &str) -> bool {
    let state =
        sandbox.owner().command("ps").args(["-o", "stat=", "-p", &lines(sandbox, file)[0]]).output().unwrap();
    state.status.success() && !state.stdout.trim_ascii().starts_with(b"Z")
}

#[test]
fn e5_a_node_after_branches_of_uneven_length_runs_once() {
    let sandbox = project(
        "",
        &[
            "a1: { run: echo 1 }",
            "a2: { run: echo 2, after: a1 }",
            "b1: { run: echo 3 }",
            "b2: { run: echo 4, after: b1 }",
            "b3: { run: echo 5, after: b2 }",
            "end: { run: cat >> seen, after: [a2, b3] }",
        ],
    );
    sandbox.owner().ok(RUN);
    sandbox.owner().ok(RUN);
    assert_eq!(lines(&sandbox, "seen"), [r#"{"input":{},"nodes":{"a1":1,"b1":3,"a2":2,"b2":4,"b3":5}}"#]);
    sandbox.verify();
}

#[test]
fn e6_a_join_runs_and_knows_what_was_routed_around() {
    let sandbox = project(
        "",
        &[
            "a: { expr: 1 }",
            "b: { run: touch ran, when: 'false' }",
            "c: { run: touch ran, after: b }",
            "j: { join: [a, c] }",
            "none: { join: [b] }",
        ],
    );
    let run = sandbox.owner().ok(RUN);
    assert_eq!(states(&run), "a=done b=skipped c=skipped j=done none=done");
    assert_eq!(run["nodes"]["j"]["output"], json!({"a": 1, "c": null, "_skipped": ["c"]}));
    assert!(!sandbox.project.join("ran").exists());
}

#[test]
fn e7_a_join_fires_after_one_branch_has_waited_for_a_person() {
    let sandbox =
        project("", &["a: { ask: Go on }", "b: { run: echo >> ran; echo 2 }", "j: { join: [a, b] }"]);
    let waiting = sandbox.owner().exits(1, RUN);
    assert_eq!(
        (waiting["state"].as_str(), &*states(&waiting)),
        (Some("waiting"), "a=waiting b=done j=pending")
    );
    let unattended =
        || sandbox.owner().ok(&["flow", "list", "--unattended"])["runs"].as_array().unwrap().len();
    assert_eq!(unattended(), 0);
    approve(&sandbox, &waiting["nodes"]["a"]);
    assert_eq!(unattended(), 1);
    let run = sandbox.owner().ok(RUN);
    assert_eq!((&run["output"]["a"]["by"], &run["output"]["b"]), (&json!("owner"), &json!(2)));
    assert_eq!(lines(&sandbox, "ran").len(), 1);
    sandbox.verify();
}

#[test]
fn e9_parallel_appends_are_refused_or_combined_by_a_join() {
    let sandbox =
        project("", &["a: { run: touch ran, writes: list }", "b: { run: touch ran, writes: list }"]);
    let error = sandbox.owner().exits(2, RUN)["error"].clone();
    assert_eq!(error["message"], "flow.yaml:4: a writes list while b, in parallel, writes list");
    assert_eq!(error["hints"][0], "add `after: [a]` to b");
    assert!(!sandbox.project.join("ran").exists());
    let nodes = [
        "a: { expr: [1] }",
        "b: { expr: [2] }",
        "j: { join: [a, b] }",
        "list: { expr: nodes.j.a + nodes.j.b, after: j, writes: list }",
    ];
    assert_eq!(sandbox.owner().write(&[("flow.yaml", &workflow(&nodes))]).ok(RUN)["output"], json!([1, 2]));
}

#[test]
fn e10_a_node_that_times_out_is_gone_and_its_result_discarded() {
    let sandbox = project(
        "",
        &[
            "slow: { run: 'echo 1; sleep 600 & echo $! > child; wait', timeout: 3s }",
            "next: { run: touch ran, after: slow }",
        ],
    );
    let run = sandbox.owner().exits(1, RUN);
    assert_eq!(states(&run), "next=skipped slow=failed");
    assert!(reason(&run, "slow").contains("timed out after 3s") && run["nodes"]["slow"]["output"].is_null());
    eventually(|| !is_alive(&sandbox, "child"));
}

#[test]
fn a_join_follows_its_policy_on_a_failed_branch() {
    let with = |join: &str| {
        project(
            "",
            &[
                "a: { expr: 1 }",
                "b: { run: exit 3 }",
                "c: { expr: 2, after: b }",
                &format!("j: {{ join: [a, c], {join} }}"),
            ],
        )
    };
    assert_eq!(states(&with("on_failure: fail").owner().exits(1, RUN)), "a=done b=failed c=skipped j=failed");
    let degraded = with("on_failure: degrade, require: a").owner().ok(RUN);
    assert_eq!(degraded["output"], json!({"a": 1, "c": null, "_degraded": {"c": "did not run: b failed"}}));
    assert_eq!(degraded["degraded"], true);
    assert!(
        reason(&with("on_failure: degrade, require: c").owner().exits(1, RUN), "j").contains("requires c")
    );
    assert!(
        reason(&with("on_failure: degrade, ensure: output.a > 1").owner().exits(1, RUN), "j")
            .contains("is false")
    );
    let asking = with("on_failure: ask");
    let waiting = asking.owner().exits(1, RUN);
    assert!(reason(&waiting, "j").contains("go on without c"));
    approve(&asking, &waiting["nodes"]["j"]);
    assert_eq!(asking.owner().ok(RUN)["output"], degraded["output"]);
}

#[test]
fn a_join_refuses_a_stale_branch() {
    let sandbox =
        project("", &["a: { expr: 1 }", "b: { run: sleep 0.2 }", "j: { join: [a, b], fresh: 100ms }"]);
    assert!(reason(&sandbox.owner().exits(1, RUN), "j").contains("a is older than 100ms"));
}

#[test]
fn bad_output_fails_its_node_with_what_it_said() {
    for (node, cause) in [
        ("run: echo oops; echo why >&2", "no valid JSON"),
        ("run: echo why >&2; head -c 2000000 /dev/zero | tr '\\0' 1", "limit of 1 MiB"),
        ("run: echo why >&2; exit 7", "status 7"),
    ] {
        let run = project("", &[&format!("bad: {{ {node} }}")]).owner().exits(1, RUN);
        let said = run["reason"].as_str().unwrap();
        assert!(
            said.starts_with("bad failed") && said.contains(cause) && said.contains("why"),
            "{said:.300}"
        );
    }
    let run = project("", &["bad: { run: echo 1, schema: { type: string } }"]).owner().exits(1, RUN);
    assert!(reason(&run, "bad").contains("schema"));
}

#[test]
fn retries_and_repairs_are_bounded() {
    let sandbox = project(
        "",
        &[
            "flaky: { run: 'echo >> tries; test $(wc -l < tries) = 3', retries: 5 }",
            "tests: { run: cat fixes | wc -l, ensure: output == 2, repair: cat >> fixes, repairs: 2, after: flaky }",
            "never: { run: echo >> again; echo 1, ensure: output == 2, repairs: 2, after: tests }",
        ],
    );
    assert_eq!(states(&sandbox.owner().exits(1, RUN)), "flaky=done never=failed tests=done");
    assert_eq!(["tries", "fixes", "again"].map(|file| lines(&sandbox, file).len()), [3, 2, 3]);
    assert!(
        lines(&sandbox, "fixes")[1].contains(r#""previous":{"error":"`output == 2` is false","output":1}"#)
    );
}

#[test]
fn a_fan_out_keeps_order_and_its_caps_and_passes_items_as_data() {
    let node = "each: { for_each: input, max_items: 3, parallel: 1, run: 'mkdir busy && cat && rmdir busy' }";
    let sandbox = project("", &[node, "items: { expr: 'nodes.each.map(one, one.item)', after: each }"]);
    let run = |code, id, input| {
        sandbox.owner().exits(code, &["flow", "run", "flow.yaml", "--id", id, "--input", input])
    };
    assert_eq!(
        run(0, "a", r#"["$(touch ran)", "'; touch ran", 3]"#)["output"],
        json!(["$(touch ran)", "'; touch ran", 3])
    );
    assert_eq!(run(0, "b", "[]")["output"], json!([]));
    assert!(reason(&run(1, "c", "[1, 2, 3, 4]"), "each").contains("`max_items` allows 3"));
    assert!(!sandbox.project.join("ran").exists());
}

#[test]
fn a_killed_run_resumes_and_only_one_process_advances_it() {
    let nodes = [
        "a: { run: echo >> first; echo 1 }",
        "b: { run: 'test -e go || { echo $$ > pid; sleep 600; }', after: a }",
    ];
    let sandbox = project("", &nodes);
    let first = Background::run(&sandbox);
    eventually(|| !lines(&sandbox, "pid").is_empty());
    assert_eq!(sandbox.owner().exits(1, RUN)["error"]["code"], "run-busy");
    drop(first);
    eventually(|| !is_alive(&sandbox, "pid"));
    assert_eq!(sandbox.owner().ok(&["flow", "list"])["runs"][0]["unattended"], true);
    assert_eq!(sandbox.agent("other").exits(1, RUN)["error"]["code"], "not-author");
    assert_eq!(
        sandbox.owner().exits(2, &[RUN, &["--input", "1"]].concat())["error"]["code"],
        "input-changed"
    );
    sandbox.owner().write(&[("go", ""), ("flow.yaml", &workflow(&nodes[..1]))]);
    assert_eq!(sandbox.owner().exits(2, RUN)["error"]["code"], "graph-changed");
    let resaved =
        format!("\u{feff}# The same graph.\n{}", workflow(&[nodes[1], nodes[0]])).replace('\n', "\r\n");
    assert_eq!(states(&sandbox.owner().write(&[("flow.yaml", &resaved)]).ok(RUN)), "a=done b=done");
    assert_eq!(lines(&sandbox, "first").len(), 1);
    let lock_files = std::fs::read_dir(sandbox.project.join(".accede/leases")).into_iter().flatten().count();
    assert_eq!(lock_files, usize::from(sandbox.database.is_none()));
}

#[test]
fn cancelling_kills_commands_and_withdraws_questions() {
    let sandbox = project(
        "",
        &["a: { ask: Go on }", "b: { run: echo $$ > pid; sleep 600 }", "c: { run: touch ran, after: b }"],
    );
    let mut running = Background::run(&sandbox);
    let question = || sandbox.owner().accede(&["flow", "show", "r"]).json["nodes"]["a"]["units"][0].clone();
    eventually(|| !lines(&sandbox, "pid").is_empty() && question().is_string());
    let unit = question();
    let run = sandbox.owner().ok(&["flow", "cancel", "r"]);
    assert_eq!((&run["cancelled"], &*states(&run)), (&json!(true), "a=failed b=failed c=skipped"));
    assert_eq!(running.0.wait().unwrap().code(), Some(1));
    assert!(!is_alive(&sandbox, "pid"));
    assert_eq!(sandbox.verdict(unit.as_str().unwrap()), "withdrawn");
    assert_eq!(states(&sandbox.owner().exits(1, RUN)), states(&run));
}

#[test]
fn an_http_node_reads_with_encoded_arguments_and_a_secret_that_is_not_kept() {
    let server = Receiver::answering(|request| match request.index {
        0 => Reply::new(503, "busy"),
        _ => Reply::new(200, json!({"key": request.headers["x-key"], "big": "x".repeat(200_000)})),
    });
    let url = server.url("/hotels?city={args.city}");
    let node = format!(
        "get: {{ http: {{ url: '{url}', headers: {{ x-key: '{{secret.KEY}}' }} }}, args: input, retries: 1 }}"
    );
    let run = project("", &[&node]).owner().with("KEY", "open-sesame").ok(&[
        RUN,
        &["--input", r#"{"city": "a&b"}"#],
    ]
    .concat());
    assert_eq!(
        (&run["output"]["key"], run["output"]["big"].as_str().unwrap().len()),
        (&json!("[redacted]"), 200_000)
    );
    let request = &server.requests()[1];
    assert_eq!(
        (&*request.method, &*request.target, &*request.headers["x-key"]),
        ("GET", "/hotels?city=a%26b", "open-sesame")
    );
}

#[test]
fn the_contract_is_enforced_while_the_run_goes() {
    let failure = |nodes: &[&str], contract: &str| {
        let sandbox =
            Sandbox::folder(&[("flow.yaml", &format!("{}contract: {{ {contract} }}", workflow(nodes)))]);
        (sandbox.owner().exits(1, RUN)["reason"].as_str().unwrap().to_owned(), lines(&sandbox, "ran").len())
    };
    let routed =
        ["a: { expr: 1, when: 'false' }", "b: { expr: 2 }", "c: { run: echo >> ran, after: [a, b] }"];
    assert_eq!(
        failure(&routed, "order: [[a, c]]"),
        ("c failed: the contract lets it run only once a has succeeded".into(), 0)
    );
    assert_eq!(
        failure(&routed, "required: [a]"),
        ("the contract requires a, which did not succeed".into(), 0)
    );
    assert_eq!(
        failure(&["a: { run: echo >> ran, when: 'true' }"], "forbidden: [a]"),
        ("a failed: the contract forbids a".into(), 0)
    );
    assert_eq!(failure(&["a: { run: echo >> ran; false, retries: 5 }"], "at_most: { a: 2 }").1, 2);
}

#[test]
fn an_mcp_node_calls_only_tools_that_the_policy_knows_to_read() {
    let python = accede_testkit::python_program("python");
    let policy = format!("[mcp.shop]\ncommand = '{} shop.py'\nread = ['order']", python.display());
    let sandbox = project(&policy, &["a: { mcp: shop.click }"]);
    let owner = sandbox.owner();
    let error = owner.write(&[("shop.py", include_str!("../mcp/shop.py"))]).exits(2, RUN)["error"].clone();
    assert_eq!(error["message"], "flow.yaml:3: a: the policy does not know shop.click to only read");
    owner.write(&[("flow.yaml", &workflow(&["a: { mcp: shop.order, args: { amount: 3 } }"]))]);
    assert_eq!(owner.ok(RUN)["output"], json!({"receipt": 3}));
    assert_eq!(lines(&sandbox, "../calls"), ["order 3"]);
}

#[test]
fn a_long_number_reaches_the_next_node_with_every_digit() {
    let nodes = ["sum: { run: echo 123456789012.123456789 }", "end: { run: cat >> seen, after: sum }"];
    let sandbox = project("", &nodes);
    sandbox.owner().ok(RUN);
    assert_eq!(lines(&sandbox, "seen"), [r#"{"input":{},"nodes":{"sum":"123456789012.123456789"}}"#]);
}
