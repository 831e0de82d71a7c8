//! Two agents see the same money, and both spend it. No repository is needed.

use accede_core::Result;

use super::stage::{OWNER, Stage, Worker};

const BUYERS: [(Worker, &str); 2] = [
    (Worker { name: "agent-1", unit: None }, "laptops"),
    (Worker { name: "agent-2", unit: None }, "screens"),
];

const POLICY: &str = r#"[agents]
may = ["effect:place-order"]

[effects.place-order]
run = 'echo "$ACCEDE_ARG_ITEM for $ACCEDE_ARG_AMOUNT" >> orders.txt'
spends = { budget = "launch", amount = "args.amount" }
approval = "args.amount > 1000"
key = "args.item"
"#;

pub fn play(stage: &mut Stage) -> Result<()> {
    stage.write(OWNER, &[("accede.toml", POLICY)])?;
    stage.say("In a plain folder, the policy says that placing an order spends from a budget.")?;
    stage.run(OWNER, "accede budget set launch 1000", 0, &["1000"])?;

    stage.say("Two agents each see 1000 left, and each proposes an order for 800.")?;
    for (buyer, item) in BUYERS {
        let manifest = format!(
            "work_unit: {item}\nproposed_effects:\n  - {{ effect: place-order, args: {{ item: {item}, amount: 800 }} }}\n"
        );
        stage.write(buyer, &[(&format!("{item}.yaml"), &manifest)])?;
        stage.run(buyer, &format!("accede submit --manifest {item}.yaml"), 0, &["queued"])?;
    }

    stage.say("The commit takes the money before an order leaves. So one leaves, and you get a choice.")?;
    stage.run(OWNER, "accede land", 1, &["committed", "over-budget", "200 left"])?;
    stage.run(OWNER, "cat orders.txt", 0, &["laptops for 800"])?;
    stage.quietly(OWNER, "test \"$(cat orders.txt)\" = 'laptops for 800'").map(drop)
}
