//! Git merges two good changes into a broken service. accede returns one, and lands its repair.

use accede_core::Result;

use super::stage::{OWNER, Stage, Worker};

const AUTH: Worker = Worker { name: "agent-1", unit: Some("new-audience") };
const REGION: Worker = Worker { name: "agent-2", unit: Some("eu-region") };

const POLICY: &str = r#"[review]
run = "sh review.sh"

[checks.tests]
run = "sh test.sh"
"#;

const TEST: &str = r#"IFS='"' read -r _ accepted _ < src/auth.py
for region in deploy/*.yaml; do
  { read -r _; read -r _ issued; } < "$region"
  [ "$issued" = "$accepted" ] || { echo "401: $region issues $issued tokens, the service wants $accepted"; exit 1; }
done
echo "every region can sign in"
"#;

const OLD_REGION: &str = "auth:\n  audience: api-v1\n";
const NEW_REGION: &str = "auth:\n  audience: api-v2\n";

pub fn play(stage: &mut Stage) -> Result<()> {
    stage.repository(&[
        ("accede.toml", POLICY),
        ("test.sh", TEST),
        ("review.sh", "# A real project starts a model here.\necho ACCEPT\n"),
        ("src/auth.py", "AUDIENCE = \"api-v1\"\n"),
        ("deploy/us.yaml", OLD_REGION),
    ])?;
    stage.say(
        "Two agents each have a workspace, from `accede start`. One moves the token audience from api-v1\n\
         to api-v2. The other adds an EU region, with api-v1. Each passes the tests.",
    )?;
    let moved = [("src/auth.py", "AUDIENCE = \"api-v2\"\n"), ("deploy/us.yaml", NEW_REGION)];
    stage.work(AUTH, "Move tokens to api-v2", &moved)?;
    stage.work(REGION, "Add the EU region", &[("deploy/eu.yaml", OLD_REGION)])?;
    stage.run(AUTH, "sh test.sh", 0, &[])?;
    stage.run(REGION, "sh test.sh", 0, &[])?;

    stage.say("Plain git merges both with no conflict, and the service is broken.")?;
    stage.quietly(OWNER, "git switch --detach")?;
    stage.run(OWNER, "git merge -q --no-edit accede/new-audience accede/eu-region >/dev/null", 0, &[])?;
    stage.run(OWNER, "sh test.sh", 1, &["401"])?;
    stage.quietly(OWNER, "git switch main")?;

    stage.say(
        "Undo that. With accede the agents only propose. A reviewer (here a script) reads each change,\n\
         the first lands, and the second is told what to repair.",
    )?;
    stage.run(AUTH, "accede submit --wait", 0, &["committed"])?;
    stage.run(REGION, "accede submit --wait", 1, &["returned", "deploy/eu.yaml", "new-audience"])?;

    stage.say("The second agent follows its brief, and changes the value to api-v2.")?;
    stage.run(REGION, "accede update", 0, &[])?;
    stage.write(REGION, &[("deploy/eu.yaml", NEW_REGION)])?;
    stage.run(REGION, "accede submit --commit 'Use api-v2' --wait", 0, &["committed"])?;

    stage.say("Both are on the trunk, which was never broken.")?;
    stage.run(OWNER, "ls deploy && sh test.sh", 0, &["eu.yaml"])
}
