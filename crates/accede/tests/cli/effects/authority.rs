//! Grants, delegation, parents and approvals.

use super::*;

fn grant(shell: &Shell, words: &[&str]) -> String {
    text(&shell.ok(&[&["grant", "add"], words].concat())["grant"]).to_owned()
}

#[test]
fn a_child_grant_only_narrows_shares_its_limit_and_ends_with_its_parent() {
    let shop = Shop::folder(&[ORDER, UNASKED]);
    let (kit, lou) = (shop.agent("kit"), shop.agent("lou"));
    assert_eq!(result(&order(&kit, "1", 10)), "no-authority");
    kit.exits(1, &["grant", "add", "kit", "effect:order"]);
    let parent = grant(&shop.owner(), &["kit", "effect:order", "--limit", "500"]);
    kit.exits(1, &["grant", "add", "lou", "effect:*", "--from", &parent]);
    kit.exits(1, &["grant", "add", "lou", "effect:order", "--from", &parent, "--limit", "501"]);
    lou.exits(1, &["grant", "add", "lou", "effect:order", "--from", &parent]);
    grant(&kit, &["lou", "effect:order", "--from", &parent]);
    assert_eq!(result(&order(&kit, "1", 300)), "done");
    assert_eq!(result(&order(&lou, "2", 300)), "no-authority");
    assert_eq!(result(&order(&lou, "3", 150)), "done");
    assert_eq!(result(&order(&kit, "4", 100)), "no-authority");
    shop.owner().ok(&["grant", "revoke", &parent]);
    assert_eq!(result(&order(&lou, "5", 1)), "no-authority");
    assert_eq!((shop.receiver.count(), shop.spent()), (2, json!("450")));
    shop.verify();
}

#[test]
fn a_grant_and_an_approval_expire() {
    let shop = Shop::folder(&[ORDER]);
    grant(&shop.owner(), &["kit", "effect:order", "--for", "1ms"]);
    shop.owner().ok(&["approval", "issue", "brief", "--effect", "order", "--for", "1ms"]);
    for (shell, code) in [(shop.agent("kit"), "no-authority"), (shop.owner(), "approval-needed")] {
        let refused = order(&shell, "1", 1);
        assert_eq!(result(&refused), code);
        assert!(text(&refused.json["findings"][0]["message"]).contains("expired"));
    }
}

#[test]
fn a_unit_can_do_nothing_that_its_parent_may_not() {
    let shop = Shop::folder(&[ORDER, UNASKED]);
    assert_eq!(result(&shop.propose("lead", json!([{"set": "plan", "to": 1}]))), "committed");
    grant(&shop.owner(), &["lou", "effect:order"]);
    let call = ["effect", "run", "order", "--args", r#"{"id": 1, "amount": 5}"#, "--parent", "lead"];
    assert_eq!(result(&shop.agent("lou").accede(&call)), "no-authority");
    assert_eq!(result(&shop.agent("lou").accede(&call[..5])), "done");
    shop.verify();
}

#[test]
fn an_approval_covers_only_its_amount_its_condition_and_its_uses() {
    let shop = Shop::folder(&[ANYTHING, ORDER, "approval = 'args.amount > 100'\n"]);
    let condition = "args.id.startsWith('L-') && actor == 'kit'";
    let issue = ["approval", "issue", "laptops", "--effect", "order", "--max", "300", "--uses", "2"];
    shop.agent("kit").exits(1, &issue);
    shop.owner().ok(&[&issue[..], &["--where", condition]].concat());
    for (agent, id, amount, expected) in [
        ("lou", "small", 100, "done"),
        ("kit", "L-1", 301, "approval-needed"),
        ("kit", "M-1", 200, "approval-needed"),
        ("lou", "L-2", 200, "approval-needed"),
        ("kit", "L-3", 200, "done"),
        ("kit", "L-4", 300, "done"),
        ("kit", "L-5", 200, "approval-needed"),
    ] {
        assert_eq!(result(&order(&shop.agent(agent), id, amount)), expected, "{id}");
    }
    shop.verify();
}

#[test]
fn an_approval_does_not_outlast_a_change_of_the_arguments_or_the_policy() {
    let shop = Shop::folder(&[ANYTHING, ORDER]);
    let propose =
        |amount| shop.propose("buy", json!([{"effect": "order", "args": {"id": 1, "amount": amount}}]));
    let first = propose(100).json["proposal"].to_string();
    shop.owner().ok(&["approve", "buy"]);
    assert_eq!(result(&propose(900)), "approval-needed");
    shop.owner().exits(1, &["approve", "buy", "--proposal", &first]);
    shop.owner().ok(&["approve", "buy"]);
    shop.owner().ok(&["approval", "issue", "any", "--effect", "order"]);
    shop.change_policy(&[ANYTHING, &ORDER.replace("/orders", "/elsewhere")]);
    shop.owner().exits(1, &["land"]);
    assert_eq!((shop.verdict("buy").as_str(), shop.receiver.count()), ("held approval-needed", 0));
    shop.owner().ok(&["approve", "buy"]);
    shop.owner().ok(&["land"]);
    assert_eq!(shop.targets(), ["/elsewhere"]);
    shop.verify();
}

#[test]
fn a_denial_stands_and_takes_back_an_earlier_approval() {
    let shop = Shop::folder(&[ANYTHING, ORDER]);
    let unit = order(&shop.agent("kit"), "1", 1).json["unit"].take();
    for answer in [&[][..], &["--deny"], &["--unreviewed", "no code"]] {
        shop.owner().ok(&[&["approve", text(&unit)], answer].concat());
    }
    assert_eq!(result(&order(&shop.agent("kit"), "1", 1)), "approval-needed");
    shop.owner().ok(&["approve", text(&unit), "--deny"]);
    for _ in 0..2 {
        assert_eq!(result(&order(&shop.agent("kit"), "1", 1)), "no-authority");
    }
    shop.verify();
}

/// Commits an order that cannot leave yet, since its sender lacks a secret.
fn unsent(policy: &[&str]) -> Shop {
    let order = ORDER.replace("/orders'", "/orders', headers = { Authorization = '{secret.TOKEN}' }");
    Shop::folder(&[policy[0], &order, policy[1]])
}

#[test]
fn a_revoked_approval_stops_an_unsent_effect_and_frees_its_money() {
    let shop = unsent(&[ANYTHING, ""]);
    shop.owner().ok(&["approval", "issue", "once", "--effect", "order"]);
    assert_eq!((result(&order(&shop.agent("kit"), "1", 800)), shop.spent()), ("pending", json!("800")));
    shop.owner().ok(&["approval", "revoke", "once"]);
    shop.owner().with("TOKEN", "secret").exits(1, &["land"]);
    assert_eq!((shop.states(), shop.spent()), (vec!["order cancelled".to_owned()], json!("0")));
    shop.verify();
}

#[test]
fn a_small_grant_does_not_stand_in_for_standing_authority_that_has_ended() {
    let shop = unsent(&[ANYTHING, UNASKED]);
    grant(&shop.owner(), &["kit", "effect:order", "--limit", "10"]);
    assert_eq!(result(&order(&shop.agent("kit"), "1", 800)), "pending");
    shop.change_policy(&[ORDER, UNASKED]);
    shop.owner().with("TOKEN", "secret").exits(1, &["land"]);
    assert_eq!((shop.states(), shop.receiver.count()), (vec!["order cancelled".to_owned()], 0));
    shop.verify();
}
