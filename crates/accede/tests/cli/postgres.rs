//! A project whose ledger is in PostgreSQL.

use accede_testkit::Postgres;

use crate::sandbox::{NO_REVIEW, Sandbox};
use crate::server::Served;

#[test]
fn a_moved_ledger_keeps_what_was_spent_and_goes_on_landing_behind_a_server() {
    let policy = format!("{NO_REVIEW}[checks.blind]\nrun = 'test -z \"$ACCEDE_DATABASE\"'\n");
    let sandbox = Sandbox::repository(&[("accede.toml", &policy)]);
    let url = Postgres::shared().new_database();
    sandbox.owner().ok(&["budget", "set", "launch", "1000"]);
    sandbox.owner().ok(&["budget", "charge", "launch", "800", "--key", "first"]);
    sandbox.submitted("queued", &[("a", "a\n")]);

    let early = sandbox.owner().with("ACCEDE_DATABASE", &url);
    assert_eq!(early.exits(2, &["budget", "set", "launch", "1000"])["error"]["code"], "not-moved");
    assert_eq!(early.exits(2, &["serve", "--listen", "127.0.0.1:0"])["error"]["code"], "not-moved");
    sandbox.agent("eager").exits(1, &["ledger", "move", &url]);
    let moved = early.ok(&["ledger", "move", &url]);
    for words in [&["budget", "charge", "launch", "100", "--key", "late"][..], &["budget", "show", "launch"]]
    {
        assert_eq!(sandbox.owner().exits(2, words)["error"]["code"], "no-database");
    }
    std::fs::remove_file(sandbox.project.join(".git/accede/in-postgresql")).unwrap();
    let other = Sandbox::folder(&[("accede.toml", "")]);
    other.owner().ok(&["value", "set", "colour", "1"]);
    let stray = other.owner().with("ACCEDE_DATABASE", &url).exits(2, &["value", "set", "colour", "2"]);
    assert_eq!(stray["error"]["code"], "not-moved");

    let owner = sandbox.owner().with("ACCEDE_DATABASE", &url);
    assert_eq!(owner.ok(&["log", "--verify"])["hash"], moved["hash"]);
    assert_eq!(owner.ok(&["land"])["units"][0]["state"], "committed");
    assert_eq!(sandbox.on_trunk("a").unwrap(), "a\n");

    let token = owner.ok(&["token", "issue", "owner", "--person"]);
    let servers = [(); 2].map(|()| Served::start(&sandbox, &["--database", &url]));
    let charged = std::thread::scope(|scope| {
        let charge = |index: usize| {
            let client = sandbox.owner().with("ACCEDE_SERVER", &servers[index % 2].url);
            let client = client.with("ACCEDE_TOKEN", token["token"].as_str().unwrap());
            scope.spawn(move || {
                client.accede(&["budget", "charge", "launch", "150", "--key", &index.to_string()]).code
            })
        };
        let racers: Vec<_> = (0..8).map(charge).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect::<Vec<_>>()
    });
    assert_eq!(charged.iter().sum::<i32>(), 7, "{charged:?}");
    assert_eq!(owner.ok(&["budget", "show", "launch"])["spent"], "950");
    assert_eq!(owner.ok(&["log", "--verify"])["verified"], true);
}

#[test]
fn a_project_that_began_in_a_database_begins_no_second_ledger_and_survives_a_dump() {
    let sandbox = Sandbox::repository(&[("accede.toml", "")]);
    let [url, empty] = [(); 2].map(|()| Postgres::shared().new_database());
    let owner = sandbox.owner().with("ACCEDE_DATABASE", &url);
    owner.ok(&["budget", "set", "launch", "1000"]);
    for words in [&["budget", "set", "launch", "5"][..], &["status"], &["log", "--verify"]] {
        assert_eq!(sandbox.owner().exits(2, words)["error"]["code"], "no-database");
    }
    let copy = format!(
        "pg_dump --schema accede --format custom --file ../ledger.dump {url} && pg_restore --dbname {empty} ../ledger.dump"
    );
    assert!(owner.command("sh").args(["-c", &copy]).status().unwrap().success());
    let restored = sandbox.owner().with("ACCEDE_DATABASE", &empty);
    assert_eq!(restored.ok(&["log", "--verify"]), owner.ok(&["log", "--verify"]));
    assert_eq!(restored.ok(&["budget", "charge", "launch", "1", "--key", "k"])["remaining"], "999");
}

#[test]
fn a_database_that_is_away_gives_a_clear_error_without_its_password() {
    let url = format!("postgres://accede:hidden-word@127.0.0.1:{}/none", accede_testkit::free_port());
    let said = Sandbox::folder(&[]).owner().exits(3, &["status", "--database", &url]).to_string();
    assert!(said.contains("database") && !said.contains("hidden-word"), "{said}");
}
