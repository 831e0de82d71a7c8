//! `accede observe`, on real processes.

use crate::sandbox::{NO_REVIEW, Sandbox};

#[cfg(not(target_os = "linux"))]
#[test]
fn elsewhere_it_is_unsupported() {
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW)]);
    assert_eq!(
        sandbox.unit("work", &[]).exits(3, &["observe", "--", "true"])["error"]["code"],
        "unsupported"
    );
}

#[cfg(target_os = "linux")]
mod linux {
    use std::net::TcpListener;
    use std::time::{Duration, Instant};

    use serde_json::{Value, json};

    use super::*;

    fn has(list: &Value, ending: &str) -> bool {
        list.as_array().unwrap().iter().any(|item| item.as_str().unwrap().ends_with(ending))
    }

    #[test]
    fn it_records_children_and_warns_of_what_the_manifest_omits() {
        let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW), ("docs/prices.txt", "1\n")]);
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = server.local_addr().unwrap().port();
        let work = sandbox.unit("work", &[]);
        let script = format!(
            "(cd docs; cat prices.txt missing.txt > ../copy.txt); echo x > ~/report.txt; echo x > ~/scratch; \
             rm ~/scratch; : <> /dev/tcp/127.0.0.1/{port}; exit 7"
        );
        let seen = work.exits(7, &["observe", "--", "bash", "-c", &script]);
        assert!(has(&seen["reads"], "docs/prices.txt") && !has(&seen["reads"], "missing.txt"), "{seen:#}");
        assert_eq!(seen["writes"], json!(["copy.txt", "~/report.txt"]));
        assert!(has(&seen["programs"], "/cat"));
        assert!(has(&seen["addresses"], &format!("127.0.0.1:{port}")));
        assert_eq!(sandbox.verdict("work"), "open undeclared-effect undeclared-effect");

        sandbox.unit("prices", &[("docs/prices.txt", "2\n")]).ok(&["submit", "--wait"]);
        let landed = work.ok(&["submit", "--commit", "Copy", "--wait"]);
        assert_eq!(sandbox.verdict("work"), "committed stale-read undeclared-effect undeclared-effect");
        assert_eq!(landed["findings"][0]["with"][0], "prices");
        sandbox.verify();
    }

    #[test]
    fn effects_after_a_sensitive_read_wait_for_an_owner() {
        let policy = "[agents]\nmay = ['modify:**', 'effect:note']\n[observe]\nsensitive = ['secrets/**']\n\
                      [effects.note]\nrun = 'echo >> $SANDBOX/sent'\napproval = false\n";
        let manifest = "proposed_effects: [{ effect: note, args: {} }]\n";
        let files =
            [("accede.toml", &*format!("{NO_REVIEW}{policy}")), ("secrets/key", "k\n"), ("m.yaml", manifest)];
        let sandbox = Sandbox::repository(&files);
        let (plain, curious) = (sandbox.unit("plain", &[]), sandbox.unit("curious", &[]));
        plain.ok(&["observe", "--", "accede", "effect", "run", "note", "--args", "{\"n\": 1}"]);

        // A link does not hide the read, and it counts before the observed command has ended.
        let script = "ln -s secrets/key link; cat link; rm link; accede submit --manifest m.yaml --wait";
        curious.exits(1, &["observe", "--", "sh", "-c", script]);
        assert_eq!(sandbox.verdict("curious"), "held approval-needed");
        assert!(sandbox.owner().plain(&["status", "curious"]).contains("curious read secrets/key"));
        curious.exits(1, &["effect", "run", "note", "--args", "{\"n\": 2}"]);
        let sent = || std::fs::read_to_string(sandbox.top.join("sent")).unwrap().len();
        assert_eq!(sent(), 1);

        sandbox.owner().ok(&["approve", "curious"]);
        sandbox.owner().ok(&["status", "curious", "--wait"]);
        assert_eq!(sent(), 2);
        sandbox.verify();
    }

    #[test]
    fn a_process_that_outlives_the_command_keeps_working() {
        let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW)]);
        let work = sandbox.unit("work", &[]);
        let script = "(until test -e go; do sleep 0.02; done; cp accede.toml late) >/dev/null 2>&1 &";
        work.ok(&["observe", "--", "sh", "-c", script]);
        work.write(&[("go", "")]);
        let started = Instant::now();
        while !work.directory.join("late").exists() {
            assert!(started.elapsed() < Duration::from_secs(30));
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    #[test]
    fn wrong_calls_are_named() {
        let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW)]);
        assert_eq!(sandbox.owner().exits(2, &["observe", "--", "true"])["error"]["code"], "no-unit");
        let work = sandbox.unit("work", &[]);
        assert_eq!(work.exits(2, &["observe", "--", "./missing"])["error"]["code"], "cannot-start");
        assert!(
            work.plain(&["observe", "--", "accede", "observe", "--", "true"])
                .contains("already being observed")
        );
        work.exits(143, &["observe", "--", "sh", "-c", "kill -TERM $PPID; exec sleep 30"]);
    }
}
