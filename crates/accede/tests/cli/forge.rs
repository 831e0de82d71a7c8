//! A protected trunk, against a stand-in `gh` that prints what the real one's manual says.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::guards::{git, refused, script};
use crate::sandbox::{ACCEDE, Sandbox, Shell};

const POLICY: &str = "trunk = 'origin/landing'
[forge]
base = 'main'
[agents]
may = ['modify:**', 'effect:announce']
[review]
run = 'echo ACCEPT'
[checks.tests]
run = 'true'
[effects.announce]
run = 'echo sent >> $SANDBOX/sent'
approval = false
";

const GH: &str = r#"cd "$SANDBOX"; echo "$*" >> calls
case "$1 $2" in
  "pr list") cat pulls ;;
  "pr create") cat > body; echo https://github.com/acme/shop/pull/1 ;;
  "pr edit") cat > body ;;
  *) exit 1 ;;
esac"#;

struct Forge {
    sandbox: Sandbox,
    /// A person with the right to merge.
    maintainer: Shell,
}

impl Forge {
    fn new() -> Self {
        let sandbox = Sandbox::repository(&[("accede.toml", POLICY), ("shared", "0\n")]);
        let owner = sandbox.owner().write(&[("../pulls", "[]")]).clone();
        git(&owner, "clone --quiet --bare . ../remote.git");
        git(&owner, "clone --quiet ../remote.git ../maintainer");
        git(&owner, &format!("remote add origin {}/remote.git", sandbox.top.display()));
        script(&sandbox.top.join("bin/gh"), GH);
        script(
            &sandbox.top.join("remote.git/hooks/update"),
            r#"[ $1 != refs/heads/main -o -n "$MAINTAINER" ]"#,
        );
        Self { maintainer: owner.at("../maintainer").with("MAINTAINER", "yes"), sandbox }
    }

    fn with_gh(&self, shell: Shell) -> Shell {
        let programs = [&*self.sandbox.top.join("bin"), Path::new(ACCEDE).parent().unwrap()]
            .map(|folder| folder.display().to_string());
        shell.with("PATH", &format!("{}:{}", programs.join(":"), std::env::var("PATH").unwrap()))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.top.join(name)).unwrap_or_default()
    }

    fn land(&self, name: &str, files: &[(&str, &str)]) {
        self.with_gh(self.sandbox.unit(name, files)).ok(&[
            "submit",
            "--wait",
            "--intent",
            "Fixes #1 | for @all",
        ]);
    }

    fn set_pull(&self, state: &str, head: &str, merge: Option<&str>) {
        let pull = json!([{
            "number": 1, "url": "https://github.com/acme/shop/pull/1", "state": state, "body": self.read("body"),
            "headRefOid": head, "mergeCommit": merge.map(|oid| json!({"oid": oid})), "isCrossRepository": false,
        }]);
        fs::write(self.sandbox.top.join("pulls"), pull.to_string()).unwrap();
    }

    fn head(&self) -> String {
        git(&self.maintainer, "fetch --quiet");
        git(&self.maintainer, "rev-parse origin/landing")
    }
}

#[test]
fn units_share_one_pull_request_and_effects_wait_for_its_merge() {
    for style in ["--squash", "--no-ff"] {
        let forge = Forge::new();
        let (owner, maintainer) = (forge.with_gh(forge.sandbox.owner()), &forge.maintainer);
        let ana = forge.with_gh(forge.sandbox.unit("ana", &[("shared", "1\n")]));
        ana.write(&[("../manifest.yaml", "proposed_effects: [{effect: announce, args: {}}]")]);
        assert_eq!(
            ana.exits(1, &["submit", "--wait", "--manifest", "../manifest.yaml"])["state"],
            "committed"
        );
        forge.set_pull("OPEN", &forge.head(), None);
        forge.land("bo", &[("b", "")]);
        forge.set_pull("OPEN", &forge.head(), None);
        owner.exits(1, &["land"]);
        let count = |call| forge.read("calls").matches(call).count();
        assert_eq!([count("pr create --head landing --base main"), count("pr edit 1")], [1, 1]);
        for part in
            ["| `ana` |", "| `bo` | `Fixes #1 ¦ for @all` | `bo` | `accede-reviewer` |", "- `tests`: `true`"]
        {
            assert!(forge.read("body").contains(part), "{}", forge.read("body"));
        }
        assert_eq!(forge.read("sent"), "");

        // The forge merges and deletes the branch, and a person then edits the same line.
        let head = forge.head();
        git(maintainer, &format!("merge --quiet --no-commit {style} {head}"));
        forge.set_pull("MERGED", &head, Some(&maintainer.commit(&[])));
        maintainer.commit(&[("shared", "2\n")]);
        git(maintainer, "push --quiet origin main :landing");
        owner.ok(&["land"]);
        assert_eq!(forge.read("sent"), "sent\n");
        assert_eq!(git(maintainer, &format!("diff main {}", forge.head())), "");
        assert_eq!(count("pr create"), 1);

        forge.land("cy", &[("c", "")]);
        assert!(
            count("pr create") == 2
                && forge.read("body").contains("`cy`")
                && !forge.read("body").contains("`ana`")
        );
        forge.sandbox.verify();
    }
}

#[test]
fn trouble_with_the_forge_is_shown_and_undoes_no_landing() {
    let forge = Forge::new();
    let owner = forge.with_gh(forge.sandbox.owner());
    let problem = || {
        owner.ok(&["land"]);
        owner.ok(&["status"])["pull_request"]["problem"].as_str().unwrap_or_default().to_owned()
    };
    script(&forge.sandbox.top.join("bin/gh"), "echo 'run gh auth login' >&2; exit 4");
    forge.land("ana", &[("shared", "1\n")]);
    assert!(problem().contains("gh auth login"));
    script(&forge.sandbox.top.join("bin/gh"), GH);
    assert_eq!(problem(), "");

    forge.set_pull("CLOSED", &forge.head(), None);
    assert!(problem().contains("closed without merging"));
    forge.set_pull("OPEN", &forge.head(), None);
    forge.maintainer.commit(&[("shared", "2\n")]);
    git(&forge.maintainer, "push --quiet");
    assert!(problem().contains("origin/main conflicts with origin/landing in shared"));

    owner.ok(&["init"]);
    assert!(
        refused(&forge.sandbox.unit("bo", &[]), "push --force origin HEAD:main").contains("may not move")
    );
}
