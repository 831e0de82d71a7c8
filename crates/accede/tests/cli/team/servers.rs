//! Several servers, any of which may die, and how they are reached.

use std::fs;

use accede_testkit::{Certificate, free_port};

use super::{Team, work};
use crate::sandbox::{NO_REVIEW, Sandbox};
use crate::server::{RUNS_CHECKS, Served, eventually};

#[test]
fn a_waiting_client_goes_on_with_another_server_which_lands_what_the_dead_one_took() {
    let check = "[checks.tests]\nrun = 'if mkdir $SANDBOX/begun; then sleep 600; fi'\n";
    let team = Team::new(&format!("{NO_REVIEW}{check}"), &[]);
    let first = team.serve("first", RUNS_CHECKS);
    let address = format!("127.0.0.1:{}", free_port());
    let client =
        team.agent("one", &[&first]).with("ACCEDE_SERVER", &format!("{},http://{address}", first.url));
    let shell = work(&client, "one", &[("a", "a\n")]);
    let waiting = std::thread::spawn(move || shell.ok(&["submit", "--wait"]));
    eventually(|| team.sandbox.top.join("begun").exists());
    let _second = team.serve("second", &[RUNS_CHECKS, &["--listen", &address]].concat());
    drop(first);
    fs::remove_dir_all(team.sandbox.top.join("first")).unwrap();
    assert_eq!(waiting.join().unwrap()["state"], "committed");
    assert_eq!(team.on_trunk("a"), "a");
    assert_eq!(client.ok(&["log", "--verify"])["verified"], true);
}

#[test]
fn a_surviving_server_finishes_a_run_and_sends_no_effect_twice() {
    let effects = "[agents]\nmay = ['effect:**']\n\
        [effects.first]\napproval = false\nrun = 'echo first >> $SANDBOX/sent'\n\
        [effects.last]\napproval = false\nrun = 'echo last >> $SANDBOX/sent'\n";
    let flow = "name: trip\nnodes:\n  first: { effect: first }\n  \
        slow: { run: 'if mkdir $SANDBOX/begun; then sleep 600; fi; echo 1', after: [first] }\n  \
        last: { effect: last, after: [slow] }\n";
    let team = Team::new(effects, &[("trip.yaml", flow)]);
    let first = team.serve("first", &["--flow", "trip.yaml"]);
    let client = team.agent("one", &[&first]);
    client.accede(&["flow", "run", "trip", "--id", "r", "--queue"]);
    eventually(|| team.sandbox.top.join("begun").exists());
    let second = team.serve("second", &["--flow", "trip.yaml"]);
    drop(first);
    fs::remove_dir_all(team.sandbox.top.join("first")).unwrap();
    let client = client.with("ACCEDE_SERVER", &second.url);
    eventually(|| client.ok(&["flow", "show", "r"])["state"] != "running");
    let run = client.ok(&["flow", "show", "r"]);
    assert_eq!(run["state"], "done", "{run:#}");
    assert_eq!(fs::read_to_string(team.sandbox.top.join("sent")).unwrap(), "first\nlast\n");
}

#[test]
fn an_effect_waits_until_the_servers_checkout_has_the_trunks_script() {
    let policy = "[agents]\nmay = ['effect:**']\n[effects.ping]\napproval = false\nrun = 'sh ping.sh'\n";
    let team = Team::new(policy, &[("ping.sh", "echo 1\n")]);
    let server = team.serve("server", &[]);
    let client = team.agent("one", &[&server]);
    team.sandbox.owner().commit(&[("ping.sh", "echo 2\n")]);
    team.sandbox.owner().git(&["push", "--quiet", "origin", "main"]);
    // The server learns of the move with the first unit that begins there.
    client.ok(&["start", "later"]);
    assert_eq!(client.exits(1, &["effect", "run", "ping"])["state"], "pending");
    team.sandbox.owner().at("../server/shop").git(&["merge", "--quiet", "origin/main"]);
    assert_eq!(client.ok(&["effect", "run", "ping"])["result"], 2);
}

#[test]
fn a_server_that_cannot_get_the_latest_landing_is_passed_over() {
    let team = Team::new(NO_REVIEW, &[]);
    let (blind, well) = (team.serve("blind", &[]), team.serve("well", &[]));
    let clone = team.sandbox.owner().at("../blind/shop");
    clone.git(&["remote", "set-url", "origin", "/gone"]);
    work(&team.agent("one", &[&well]), "one", &[("a", "a\n")]).ok(&["submit", "--wait"]);
    assert_eq!(blind.send("GET /health", "", "").0, 503);
    let client = team.agent("other", &[&well]).with("ACCEDE_SERVER", &format!("{},{}", blind.url, well.url));
    client.ok(&["value", "set", "colour", "1"]);
    clone.git(&["remote", "set-url", "origin", "../../origin.git"]);
    eventually(|| blind.send("GET /health", "", "").0 == 200);
}

#[test]
fn the_remote_keeps_only_the_commits_that_are_still_needed() {
    let team = Team::new("", &[]);
    let owner = team.sandbox.owner().with("ACCEDE_DATABASE", &team.database);
    let heads =
        ["kept", "withdrawn"].map(|name| work(&owner, name, &[(name, "")]).ok(&["submit"])["head"].clone());
    owner.ok(&["withdraw", "withdrawn"]);
    let mut engine = accede_engine::Engine::open(&team.sandbox.project).unwrap();
    engine.ledger = accede_ledger::Ledger::postgres(&team.database).unwrap();
    let mut strays = Default::default();
    let shared = || {
        let refs = owner.git(&["ls-remote", "origin", "refs/accede/shared/*"]);
        heads.each_ref().map(|head| refs.contains(head.as_str().unwrap()))
    };
    engine.tend_shared(&mut strays).unwrap();
    assert_eq!(shared(), [true, true]);
    owner.git(&["push", "--quiet", "origin", &format!(":refs/accede/shared/{}", heads[0].as_str().unwrap())]);
    strays.values_mut().for_each(|since| *since -= std::time::Duration::from_secs(61));
    engine.tend_shared(&mut strays).unwrap();
    assert_eq!(shared(), [true, false]);
}

#[test]
fn clones_that_share_a_database_but_no_trunk_are_refused() {
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW)]);
    let owner = sandbox.owner().with("ACCEDE_DATABASE", &accede_testkit::Postgres::shared().new_database());
    owner.git(&["clone", "--quiet", ".", "../other"]);
    work(&owner, "one", &[("a", "a\n")]).ok(&["submit", "--wait"]);
    assert_eq!(owner.at("../other").exits(3, &["land"])["error"]["code"], "other-trunk");
}

#[test]
fn tls_is_verified_and_a_renewed_certificate_is_taken_up() {
    let sandbox = Sandbox::folder(&[("accede.toml", "owners = ['owner']\n")]);
    let (old, port) = (Certificate::create(&sandbox.top), free_port());
    let [certificate, key] = [&old.certificate, &old.key].map(|file| file.to_str().unwrap());
    let (address, url) = (format!("127.0.0.1:{port}"), format!("https://localhost:{port}"));
    let options = ["--listen", &address, "--public-url", &url, "--tls-cert", certificate, "--tls-key", key];
    let server = Served::start(&sandbox, &options);
    let client = server.shell(&server.token("bot", "--agent"));
    let trusting =
        |authority: &std::path::Path| client.clone().with("SSL_CERT_FILE", authority.to_str().unwrap());

    let untrusted = client.exits(3, &["value", "set", "colour", "1"]).to_string();
    assert!(untrusted.contains("nothing was done") && untrusted.contains("SSL_CERT_FILE"), "{untrusted}");
    trusting(&old.authority).ok(&["value", "set", "colour", "1"]);
    client.clone().with("ACCEDE_SERVER", &format!("http://{address}")).exits(3, &["status"]);

    let earlier = sandbox.top.join("earlier.pem");
    fs::rename(&old.authority, &earlier).unwrap();
    let new = Certificate::create(&sandbox.top);
    trusting(&earlier).exits(3, &["status"]);
    assert_eq!(trusting(&new.authority).ok(&["value", "get", "colour"])["value"], 1);
}

#[test]
fn a_server_for_other_machines_needs_named_owners_and_a_choice_about_tls() {
    let sandbox = Sandbox::folder(&[("accede.toml", "")]);
    let refusal =
        |options: &[&str]| sandbox.owner().exits(2, &[&["serve"], options].concat())["error"].to_string();
    let public = ["--listen", "0.0.0.0:0", "--public-url", "https://accede.example"];
    assert!(refusal(&public[..2]).contains("--tls-cert"));
    assert!(refusal(&[&public[..], &["--behind-proxy"]].concat()).contains("no-owners"));
    sandbox.owner().write(&[("accede.toml", "owners = ['owner']\n")]);
    assert!(refusal(&public).contains("--behind-proxy"));
    let files = ["--tls-cert", "accede.toml", "--tls-key", "accede.toml"];
    assert!(refusal(&[public, files].concat()).contains("accede.toml holds no private key"));
}
