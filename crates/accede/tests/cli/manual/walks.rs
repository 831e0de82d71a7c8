//! The walk-throughs, run as they are printed. What a page tells its reader to do by hand is put in between.

use std::os::unix::fs::PermissionsExt;

use super::examples;
use crate::sandbox::{Sandbox, Shell};

const COMMIT: &str = "git add --all; git commit --quiet --message Change";
const MAKEFILE: (&str, &str) = ("Makefile", "test:\n\ttest ! -e broken\n");

/// Stands first on the path, so that no real agent is started. It does an item, or accepts a review.
const AGENT: &str =
    "#!/bin/sh\ncase $* in *acceptEdits*) echo done > \"$ACCEDE_ITEM.txt\";; *) echo ACCEPT;; esac\n";

/// The first block of a page that holds some text.
#[track_caller]
fn block(page: &str, holding: &str) -> String {
    let mut blocks = examples().into_iter().filter(|example| example.page == page && example.label.is_some());
    let found = blocks.find(|block| block.text.contains(holding));
    found.unwrap_or_else(|| panic!("{page} has no block with `{holding}`: fit {} to the page", file!())).text
}

/// Puts a step before the first line that starts so.
#[track_caller]
fn before(script: &str, start: &str, step: &str) -> String {
    let at = script.find(&format!("\n{start}"));
    let at = at.unwrap_or_else(|| panic!("no line starts with `{start}`: fit {} to\n{script}", file!()));
    format!("{}\n{step}{}", &script[..at], &script[at..])
}

/// Runs a script until a command fails, requires its status, and gives what it printed.
#[track_caller]
fn walk(shell: &Shell, script: &str, status: i32) -> String {
    let agent = shell.write(&[("../bin/claude", AGENT)]).directory.join("../bin/claude");
    std::fs::set_permissions(agent, PermissionsExt::from_mode(0o755)).unwrap();
    let script = format!("exec 2>&1; PATH=$SANDBOX/bin:$PATH\n{script}");
    let output = shell.command("sh").args(["-ec", &script]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        output.status.code(),
        Some(status),
        "mend the page, or fit {} to it:\n{script}\n{printed}",
        file!()
    );
    printed
}

#[test]
fn the_readme_lands_a_change() {
    let sandbox = Sandbox::repository(&[MAKEFILE]);
    let script = before(&block("README.md", "accede init"), "accede start", COMMIT);
    walk(
        &sandbox.owner(),
        &before(&script, "accede submit", "echo eu > eu.yaml").replace("PROJECT", "shop"),
        0,
    );
    assert_eq!(sandbox.on_trunk("eu.yaml").unwrap(), "eu\n");
    sandbox.verify();
}

#[test]
fn the_page_on_landing_lands_a_change() {
    let sandbox = Sandbox::repository(&[MAKEFILE]);
    let script = before(&block("docs/landing.md", "accede init"), "accede start", COMMIT);
    walk(&sandbox.owner(), &before(&script, "accede submit", &format!("echo eu > eu.yaml; {COMMIT}")), 0);
    assert_eq!(sandbox.on_trunk("eu.yaml").unwrap(), "eu\n");
}

#[test]
fn the_page_on_effects_orders_once_and_then_runs_out() {
    let sandbox = Sandbox::folder(&[("accede.toml", &block("docs/effects.md", "[effects.place-order]"))]);
    let printed = walk(&sandbox.owner(), &block("docs/effects.md", "accede budget set"), 1);
    assert!(printed.contains("over-budget"), "{printed}");
    assert_eq!(sandbox.owner().ok(&["budget", "show", "launch"])["remaining"], "200");
    assert_eq!(sandbox.owner().ok(&["effect", "list"])["effects"][0]["attempts"], 1);
}

#[test]
fn the_night_finishes_its_item() {
    let sandbox = Sandbox::repository(&[MAKEFILE]);
    let steps = ["accede init", "accede item add", "accede start --next", "accede retire"];
    walk(&sandbox.owner(), &steps.map(|step| block("docs/overnight.md", step)).concat(), 0);
    assert_eq!(sandbox.on_trunk("empty-cart.txt").unwrap(), "done\n");
    assert_eq!(sandbox.on_trunk("docs/open/empty-cart.md"), None);
}

#[test]
fn a_fact_is_learned_recalled_and_shared() {
    let sandbox = Sandbox::repository(&[("deploy/eu.yaml", "name: eu\nsize: 2\nregion: lisbon\n")]);
    let session = block("docs/facts.md", "accede fact learn");
    let typed: String = session.split_inclusive('\n').filter_map(|line| line.strip_prefix("$ ")).collect();
    let printed = walk(&sandbox.owner(), &typed, 0);
    assert_eq!(printed.matches("The default region is Lisbon").count(), 2, "{printed}");

    let remote = "git clone --quiet --bare . ../shop.git; git remote add origin ../shop.git\n";
    walk(&sandbox.owner(), &(remote.to_owned() + &block("docs/facts-sharing.md", "accede fact sync")), 0);
    assert!(
        sandbox.owner().at("../shop.git").git(&["grep", "Lisbon", "accede-facts/main"]).contains("region")
    );
}

#[test]
fn a_value_is_set_over_http_and_read_back() {
    let sandbox = Sandbox::folder(&[]);
    let address = format!("127.0.0.1:{}", accede_testkit::free_port());
    let script =
        block("docs/http.md", "accede serve").replace("accede serve", "accede serve --listen 127.0.0.1:7420");
    let ready = "server=$!; trap 'kill $server' EXIT\n\
        until curl -so /dev/null http://127.0.0.1:7420; do kill -0 $server; sleep 0.1; done";
    let printed =
        walk(&sandbox.owner(), &before(&script, "export", ready).replace("127.0.0.1:7420", &address), 0);
    assert_eq!(sandbox.owner().ok(&["value", "get", "colour", "--here"])["value"], "blue", "{printed}");
}

#[test]
fn completions_and_man_pages_are_installed() {
    let sandbox = Sandbox::folder(&[]);
    walk(&sandbox.owner(), &block("docs/installing.md", "accede completions"), 0);
    assert!(sandbox.top.join("home/.local/share/man/man1/accede-submit.1").exists());
}
