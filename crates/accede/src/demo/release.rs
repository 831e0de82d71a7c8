//! Code, its deployment and its announcement are one proposal, so nothing is announced that did not ship.

use accede_core::Result;

use super::stage::{OWNER, Stage, Worker};

const AUTHOR: Worker = Worker { name: "agent-1", unit: Some("release") };

const POLICY: &str = r#"[agents]
may = ["modify:**", "effect:deploy", "effect:announce"]

[review]
required = 0

[checks.syntax]
run = "for script in app/*; do sh -n $script || exit 1; done"

[effects.deploy]
class = "reversible"
run = 'echo "deployed: $(sh app/main)" >> ../world.txt'
undo = { run = 'echo "rolled back" >> ../world.txt' }

[effects.announce]
run = 'echo "announced: $ACCEDE_ARG_TEXT" >> ../world.txt'
"#;

const MANIFEST: &str = "proposed_effects:
  - { effect: announce, args: { text: version 2 is live }, after: [deploy] }
  - { effect: deploy, args: { version: 2 } }
";

pub fn play(stage: &mut Stage) -> Result<()> {
    stage.repository(&[("accede.toml", POLICY), ("app/main", "echo 'version 1'\n")])?;
    stage.write(OWNER, &[("../release.yaml", MANIFEST), ("../world.txt", "")])?;
    stage.say(
        "An agent proposes version 2, its deployment and its announcement, all as one.\n\
         An announcement cannot be taken back, so you must approve it. You do, in advance.",
    )?;
    stage.work(AUTHOR, "Release version 2", &[("app/main", "echo 'version 2\n")])?;
    stage.run(OWNER, "accede approval issue launch --effect announce", 0, &[])?;

    stage.say(
        "But the code has a mistake. So nothing is deployed or announced, and the approval is not used up.",
    )?;
    let submit = "accede submit --manifest ../../release.yaml --wait";
    stage.run(AUTHOR, submit, 1, &["returned", "check-failed"])?;
    stage.quietly(OWNER, "test ! -s ../world.txt")?;

    stage.say("Once it is repaired, the code lands, then the deployment leaves, then the announcement.")?;
    stage.write(AUTHOR, &[("app/main", "echo 'version 2'\n")])?;
    stage.run(AUTHOR, "accede submit --commit 'Close the quote' --wait", 0, &["committed"])?;
    stage.run(OWNER, "cat ../world.txt", 0, &["deployed: version 2\nannounced: version 2 is live\n"])
}
