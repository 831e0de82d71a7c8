//! Each question that the commit asks of code, refusing.

use serde_json::json;

use super::*;

#[test]
fn l5_the_second_migration_with_one_number_is_returned() {
    let policy = "[invariants.numbers]\nunique = { files = 'migrations/*.sql', name = '^(\\d+)_' }";
    let sandbox = project(policy, &[("migrations/0043_old.sql", "")]);
    sandbox.submitted("users", &[("migrations/0044_users.sql", "a")]);
    let orders = sandbox.submitted("orders", &[("migrations/0044_orders.sql", "b")]);
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(sandbox.verdict("orders"), "returned invariant semantic-conflict");
    assert_eq!(finding(&sandbox, "orders")["with"], json!(["users"]));
    orders.git(&["mv", "migrations/0044_orders.sql", "migrations/0045_orders.sql"]);
    orders.ok(&["submit", "--commit", "Renumber", "--wait"]);
}

#[test]
fn same_reads_a_key_from_yaml_json_toml_and_env() {
    let policy = "[invariants.port]\nsame = [{ files = 'main.c', match = 'PORT (\\d+)' }, \
                  { files = 'config/*', key = 'web.port' }]";
    let sandbox = project(policy, &[("main.c", "#define PORT 80\n")]);
    let formats = [
        ("yaml", "\u{feff}web:\r\n  port: N\r\n", 2),
        ("json", "{\"web\":\n {\"port\": N}}", 2),
        ("toml", "\n[web]\nport = N\n", 3),
        ("env", "export web.port=\"N\" # why\n", 1),
    ];
    for (format, text, _) in formats {
        sandbox.submitted(format, &[(&format!("config/wrong.{format}"), &text.replace('N', "81"))]);
    }
    sandbox.submitted("unreadable", &[("config/cut.json", "{")]);
    sandbox.submitted("renamed", &[("main.c", "#define PORT_NUMBER 81\n")]);
    let right = formats.map(|(format, text, _)| (format!("config/right.{format}"), text.replace('N', "80")));
    sandbox.submitted("right", &right.each_ref().map(|(path, text)| (&**path, &**text)));
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(landed(&sandbox.owner()), ["right"]);
    for (format, _, line) in formats {
        let found = finding(&sandbox, format);
        assert_eq!(found["code"], "invariant");
        assert_eq!(found["locations"][0], json!({"path": format!("config/wrong.{format}"), "line": line}));
    }
}

#[test]
fn absent_refuses_a_new_breach_and_blames_nobody_for_an_old_one() {
    let policy = "[invariants.quiet]\nabsent = { files = 'deploy/**', text = 'debug: true' }";
    let sandbox = project(policy, &[("deploy/old.yaml", "debug: true\n")]);
    assert_eq!(land(&sandbox.unit("new", &[("deploy/eu/new.yaml", "debug: true\n")])), "returned invariant");
    assert_eq!(land(&sandbox.unit("near", &[("deploy/old.yaml", "size: 2\ndebug: true\n")])), "committed");
}

#[test]
fn declared_reads_block_and_a_file_that_was_merely_shared_does_not() {
    let lines = "1\n2\n3\n4\n5\n6\n7\n";
    let sandbox = project("[resources]\ncontract = ['api/**']", &[("api/auth", lines), ("notes", "")]);
    let base = sandbox.owner().git(&["rev-parse", "HEAD"]);
    let sharer = sandbox.unit("sharer", &[("api/auth", &lines.replace('7', "seven"))]);
    let reads = [("path", "api/auth"), ("named", "contract"), ("elsewhere", "notes")];
    let readers = reads.map(|(unit, _)| sandbox.unit(unit, &[(unit, "")]));
    sandbox.submitted("writer", &[("api/auth", &lines.replace('1', "one"))]);
    for ((_, resource), reader) in reads.iter().zip(&readers) {
        submit_with(&sandbox, reader, &format!("reads: [{{resource: {resource}, version: 'git:{base}'}}]"));
    }
    assert_eq!(land(&sharer), "committed");
    assert_eq!(landed(&sandbox.owner()), ["writer", "elsewhere", "sharer"]);
    for unit in ["path", "named"] {
        assert_eq!(sandbox.verdict(unit), "returned stale-read");
        assert!(finding(&sandbox, unit)["with"].as_array().unwrap().contains(&json!("writer")));
    }
    // Merging the trunk is not reading it again.
    readers[0].ok(&["update"]);
    assert_eq!(land(&readers[0]), "returned stale-read");
    submit_with(&sandbox, &readers[0], "reads: [{resource: api/auth, version: 'git:main'}]");
    assert_eq!(land(&readers[0]), "committed");
    sandbox.verify();
}

#[test]
fn writes_are_the_diff_whatever_the_manifest_says() {
    let sandbox = project("[agents]\nmay = ['modify:docs/**']", &[("src/main", "code")]);
    let claim = "proposed_effects: [{modify: docs/a}]\nauthority: {permissions: 'modify:**'}";
    submit_with(&sandbox, &sandbox.unit("liar", &[("docs/a", ""), ("src/new", "")]), claim);
    sh(&sandbox.unit("mover", &[]), "mkdir docs; git mv src/main docs; accede submit --commit Move");
    submit_with(&sandbox, &sandbox.unit("forgetful", &[("docs/a", ""), ("docs/b", "")]), claim);
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(sandbox.verdict("liar"), "returned undeclared-effect no-authority");
    assert_eq!(sandbox.verdict("mover"), "returned no-authority");
    assert_eq!(sandbox.verdict("forgetful"), "committed undeclared-effect");
    sandbox.verify();
}

#[test]
fn trunk_changes_that_a_unit_merged_in_are_not_its_writes() {
    let sandbox = project("[agents]\nmay = ['modify:docs/**']", &[]);
    let worker = sandbox.unit("a", &[("docs/a", "")]);
    sandbox.owner().commit(&[("src/main", "code")]);
    worker.ok(&["update"]);
    assert_eq!(land(&worker), "committed");
}

#[test]
fn the_policy_says_what_an_effect_costs_and_whether_it_needs_approval() {
    let policy = "[agents]\nmay = ['modify:**', 'effect:buy']\n[effects.buy]\nrun = 'echo >> $SANDBOX/runs'\n\
                  spends = { budget = 'all', amount = 'args.price' }\napproval = 'args.price > 5'";
    let sandbox = project(policy, &[]);
    sandbox.owner().ok(&["budget", "set", "all", "10"]);
    for (unit, price, expected) in [("dear", 11, "returned over-budget"), ("fair", 6, "held approval-needed")]
    {
        let worker = sandbox.unit(unit, &[(unit, "")]);
        let manifest =
            format!("proposed_effects: [{{effect: buy, args: {{price: {price}, approval: false}}}}]");
        submit_with(&sandbox, &worker, &manifest);
        assert_eq!(land(&worker), expected);
    }
    assert_eq!((runs(&sandbox), landed(&sandbox.owner()).len()), (0, 0));
}
