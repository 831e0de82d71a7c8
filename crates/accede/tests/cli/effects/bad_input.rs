//! What is refused and changes nothing, what stays data, and what stays secret.

use accede_testkit::Reply;

use super::*;

#[test]
fn bad_input_is_refused_and_changes_nothing() {
    let schema =
        "schema = { type = 'object', required = ['id'], properties = { id = { type = 'string' } } }\n";
    let shop = Shop::folder(&[ANYTHING, ORDER, UNASKED, schema]);
    let (owner, before) = (shop.owner(), shop.owner().ok(&["log", "--verify"]));
    for amount in ["-1", "NaN", "inf", "1e400", "0.0000000001", "1,000", "", "1000000000000001"] {
        owner.exits(2, &["budget", "set", "launch", amount]);
        owner.exits(2, &["budget", "charge", "launch", amount, "--key", "k"]);
        assert_eq!(run(&owner, "order", json!({"id": "1", "amount": amount})).code, 2, "{amount}");
    }
    let call = |id: &str, after: &str| json!({"effect": "order", "args": {"id": id, "amount": 1}, "label": id, "after": after});
    for effects in [
        json!([{"spend": "launch", "amount": -5}]),
        json!([{"spend": "launch", "amount": 0.1 + 0.2}]),
        json!([{"spend": "lunch", "amount": 5}]),
        json!([{"set": "fine", "to": 1}, {"effect": "ordre"}]),
        json!([{"effect": "order", "args": {"id": 17, "amount": 1}}]),
        json!([{"effect": "order", "args": {"id": "no amount"}}]),
        json!([call("a", "b"), call("b", "a")]),
        json!([call("a", "a")]),
        json!([call("a", "nothing")]),
    ] {
        let refused = shop.propose("bad", effects);
        assert_eq!(refused.code, 2, "{refused:?}");
    }
    assert_eq!((owner.ok(&["log", "--verify"]), shop.receiver.count()), (before, 0));
}

#[test]
fn an_expression_that_fails_denies() {
    let invariant = "[invariants.positive]\nexpr = 'values[\"stock\"] > 0'\n";
    let shop = Shop::folder(&[ANYTHING, ORDER, "approval = 'args.urgent'\n", invariant]);
    assert_eq!(result(&shop.agent("kit").accede(&["value", "set", "stock", "\"many\""])), "invariant");
    assert_eq!(result(&order(&shop.agent("kit"), "1", 1)), "approval-needed");
    shop.owner().ok(&["approval", "issue", "odd", "--effect", "order", "--where", "args.missing == 1"]);
    assert_eq!(result(&order(&shop.agent("kit"), "1", 1)), "approval-needed");
    assert_eq!(shop.receiver.count(), 0);
}

#[test]
fn arguments_never_become_syntax() {
    let shop = Shop::folder(&[
        ANYTHING,
        "[effects.shell]\nrun = 'printf %s \"$ACCEDE_ARG_TEXT\"'\n",
        UNASKED,
        "[effects.web]\nhttp = { url = 'URL/notes/{args.text}', headers = { X-Note = '{args.text}' } }\n",
        UNASKED,
        "[effects.query]\nsql = { database = 'shop.db', statement = 'SELECT {args.text} AS text' }\n",
        UNASKED,
    ]);
    shop.owner().write(&[("shop.db", "")]);
    let note = "it's \"$(touch made)\"; -- a/b?c=d#e";
    let send = |effect| run(&shop.agent("kit"), effect, json!({"text": note})).json["result"].take();
    assert_eq!(send("shell"), note);
    assert_eq!(send("query")["rows"][0]["text"], note);
    send("web");
    assert_eq!(run(&shop.agent("kit"), "web", json!({"text": "a\r\nX-Other: b"})).code, 2);
    let [request] = &shop.receiver.requests()[..] else { panic!("{:?}", shop.targets()) };
    assert!(!request.target["/notes/".len()..].contains(['/', '?', '#', ' ']), "{}", request.target);
    assert_eq!((&*request.headers["x-note"], shop.project.join("made").exists()), (note, false));
}

#[test]
fn a_secret_reaches_its_receiver_and_no_log_output_check_or_notice() {
    const SECRET: &str = "sandbox-token-5f1c9a";
    let receiver = Receiver::answering(|request| {
        Reply::new(
            if request.index == 0 { 200 } else { 500 },
            json!({"you sent": request.headers["authorization"]}),
        )
    });
    let order = ORDER.replace("/orders'", "/orders', headers = { Authorization = 'Bearer {secret.TOKEN}' }");
    let others =
        "[checks.tests]\nrun = 'env > $SANDBOX/check'\n[notify]\nrun = '(env; cat) > $SANDBOX/notice'\n";
    let shop = Shop::new(Sandbox::repository, receiver, &[ANYTHING, &order, UNASKED, others]);
    let calls = [1, 2].map(|id| json!({"effect": "order", "args": {"id": id, "amount": 1}}));
    let manifest = shop.manifest("buy", json!({"proposed_effects": calls}));
    let agent = shop.unit("buy", &[("orders", "2")]).with("TOKEN", SECRET);
    let mut seen = agent.plain(&["submit", "--wait", "--manifest", &manifest]);
    assert_eq!(shop.states(), ["order done", "order unknown"]);
    assert_eq!(shop.receiver.requests()[0].headers["authorization"], format!("Bearer {SECRET}"));
    seen += &agent.plain(&["log", "--json"]);
    assert!(seen.contains("[redacted]"));
    seen.extend(["check", "notice"].map(|file| std::fs::read_to_string(shop.top.join(file)).unwrap()));
    assert!(!seen.contains(SECRET), "{seen}");
}
