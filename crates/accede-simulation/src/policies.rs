//! The policies that the simulated trunk moves between.

use accede_core::Policy;

pub const EFFECTS: [&str; 7] = ["plain", "keyed", "asked", "both", "own", "own-keyed", "own-asked"];

const COMMON: &str = r#"
[checks.tests]
run = "test"
protect = ["ci/**"]

[invariants.on-call]
expr = '!("a" in values && "b" in values) || values["a"] + values["b"] > 0'

[invariants.reserve]
expr = 'budgets["daily"].remaining >= 20'

[effects.plain]
run = "plain"
spends = { budget = "main", amount = "args.amount" }
key = "args.order"
timeout = "10s"
retries = 1
APPROVAL

[effects.keyed]
class = "reversible"
run = { command = "keyed", idempotent = true, key_lifetime = "5m" }
undo = { run = { command = "undo", idempotent = true, key_lifetime = "5m" } }
spends = { budget = "daily", amount = "args.amount" }
dedupe_for = "2m"
timeout = "10s"
retries = 2

[effects.asked]
class = "compensatable"
run = "asked"
lookup = { run = "ask" }
compensate = { run = "compensate" }
spends = { budget = "main", amount = "args.amount", estimate = true }
timeout = "10s"
retries = 1

[effects.both]
run = { command = "both", idempotent = true, key_lifetime = "1m" }
lookup = { run = "ask" }
window = { from = "00:00", to = "00:30" }
lane = "'keyed'"
approval = false
timeout = "10s"
retries = 1

[effects.own]
caller = true
approval = false
timeout = "10s"

[effects.own-keyed]
caller = { idempotent = true, key_lifetime = "5m" }
approval = false
timeout = "10s"

[effects.own-asked]
caller = true
lookup = { run = "ask" }
approval = false
timeout = "10s"
"#;

pub fn all() -> Vec<Policy> {
    let generous = r#"agents.may = ["modify:**", "set:**", "spend:daily", "effect:{keyed,asked,both,own*}"]"#;
    let variants = [
        (format!("{generous}\nreview.required = 0"), "approval = 'args.amount > 10'"),
        (generous.to_owned(), "approval = 'args.amount > 20'"),
        (
            r#"owners = ["ana"]
            agents.may = ["modify:src/**", "set:a", "effect:{asked,own*}"]"#
                .to_owned(),
            "",
        ),
    ];
    let parse = |(head, approval): (String, &str)| {
        let text = head + &COMMON.replace("APPROVAL", approval);
        Policy::parse("accede.toml", text.as_bytes()).expect("the simulation's policies are sound")
    };
    variants.map(parse).into()
}
