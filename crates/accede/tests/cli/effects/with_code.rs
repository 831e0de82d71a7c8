//! Code, spending and an email in one commit.

use accede_testkit::MailServer;

use super::*;

const EMAIL: &str = "
[effects.announce]
smtp = { server = 'MAIL', from = 'shop@example.com', to = 'all@example.com', subject = 'News', body = '{args.text}' }
approval = false
";

/// Submits the release, under a grant that `$SANDBOX/grant` names.
fn release(check: &str, deploy: &str) -> (Shop, MailServer) {
    let mail = MailServer::start();
    let rest = format!("[checks.tests]\nrun = '{check}'\n[effects.deploy]\nrun = '{deploy}'\n{UNASKED}");
    let shop = Shop::repository(&[&EMAIL.replace("MAIL", &mail.url), &rest]);
    let grant = shop.owner().ok(&["grant", "add", "release", "spend:launch", "effect:*"]);
    std::fs::write(shop.top.join("grant"), text(&grant["grant"])).unwrap();
    let effects = json!([
        {"spend": "launch", "amount": 300},
        {"set": "version", "to": 2},
        {"effect": "announce", "args": {"text": "Version 2 is out"}, "after": "deploy"},
        {"effect": "deploy"},
    ]);
    let manifest = shop.manifest("release", json!({"proposed_effects": effects}));
    shop.unit("release", &[("version", "2")]).ok(&["submit", "--manifest", &manifest]);
    (shop, mail)
}

/// As an owner would at that very moment.
const REVOKE: &str = "cd $SANDBOX/shop && env -u ACCEDE_AGENT accede grant revoke $(cat $SANDBOX/grant)";

fn assert_nothing_happened(shop: &Shop, mail: &MailServer) {
    assert_eq!((shop.on_trunk("version"), shop.spent()), (None, json!("0")));
    assert_eq!(shop.owner().ok(&["value", "get", "version"])["version"], 0);
    assert_eq!((mail.messages().len(), shop.states().len()), (0, 0));
    shop.verify();
}

#[test]
fn all_of_it_becomes_real_and_the_effects_see_the_landed_code() {
    let (shop, mail) = release("true", "git show main:version");
    let landed = shop.owner().ok(&["land"]);
    let deploy = shop.owner().ok(&["effect", "show", text(&landed["units"][0]["effects"][0]["id"])]);
    assert_eq!((&deploy["name"], &deploy["result"]), (&json!("deploy"), &json!(2)));
    assert_eq!(deploy["commit"], shop.owner().git(&["rev-parse", "main"]));
    assert!(deploy["authority"][0]["source"]["grant"].is_string(), "{deploy}");
    assert_eq!((mail.messages().len(), shop.spent()), (1, json!("300")));
    shop.verify();
}

#[test]
fn a_failed_check_spends_and_sends_nothing() {
    let (shop, mail) = release("! test -e version", "true");
    shop.owner().exits(1, &["land"]);
    assert_eq!(shop.verdict("release"), "returned check-failed");
    assert_nothing_happened(&shop, &mail);
}

#[test]
fn a_grant_revoked_while_the_check_runs_stops_the_commit() {
    let (shop, mail) = release(REVOKE, "true");
    shop.owner().exits(1, &["land"]);
    assert!(shop.verdict("release").starts_with("returned no-authority"));
    assert_nothing_happened(&shop, &mail);
}

#[test]
fn a_grant_revoked_after_the_commit_stops_the_unsent_effects() {
    let (shop, mail) = release("true", REVOKE);
    shop.owner().exits(1, &["land"]);
    assert_eq!(shop.states(), ["deploy done", "announce cancelled"]);
    assert_eq!((shop.on_trunk("version").unwrap().as_str(), mail.messages().len()), ("2", 0));
    shop.verify();
}

#[test]
fn a_charge_during_the_check_does_not_wait_for_it_and_takes_the_money() {
    let charge = "cd $SANDBOX/shop && env -u ACCEDE_AGENT accede budget charge launch 800 --key first";
    let (shop, mail) = release(charge, "true");
    shop.owner().exits(1, &["land"]);
    assert_eq!(shop.verdict("release"), "returned over-budget");
    assert_eq!((shop.on_trunk("version"), shop.spent(), mail.messages().len()), (None, json!("800"), 0));
    shop.verify();
}
