//! Values, budgets, authority, approvals and effects, counted at a real receiver.

mod audit;
mod authority;
mod bad_input;
mod callers;
mod kills;
mod money;
mod outbox;
mod races;
mod with_code;

use std::ops::Deref;

use accede_testkit::Receiver;
use serde_json::{Value, json};

use crate::sandbox::{NO_REVIEW, Outcome, Sandbox, Shell};

/// Lets agents do anything, so that a test can be about something else.
const ANYTHING: &str = "agents.may = ['modify:**', 'set:**', 'spend:**', 'effect:**']\n";
/// An order, which costs its amount and is known by its id. It ends where a test can add keys.
const ORDER: &str = "
[effects.order]
http = { url = 'URL/orders' }
spends = { budget = 'launch', amount = 'args.amount' }
key = 'args.id'
";
const UNASKED: &str = "approval = false\n";

/// A project with a budget of 1,000 named `launch`. `URL` in its policy is the receiver.
struct Shop {
    sandbox: Sandbox,
    receiver: Receiver,
}

impl Deref for Shop {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Shop {
    fn new(make: fn(&[(&str, &str)]) -> Sandbox, receiver: Receiver, policy: &[&str]) -> Self {
        let shop = Self { sandbox: make(&[("accede.toml", &text_of(policy, &receiver))]), receiver };
        shop.owner().ok(&["budget", "set", "launch", "1000"]);
        shop
    }

    fn folder(policy: &[&str]) -> Self {
        Self::new(Sandbox::folder, Receiver::start(), policy)
    }

    fn repository(policy: &[&str]) -> Self {
        Self::new(Sandbox::repository, Receiver::start(), policy)
    }

    fn change_policy(&self, policy: &[&str]) {
        self.owner().write(&[("accede.toml", &text_of(policy, &self.receiver))]);
    }

    fn spent(&self) -> Value {
        self.owner().ok(&["budget", "show", "launch"])["spent"].take()
    }

    /// The paths that the receiver was asked for, in order.
    fn targets(&self) -> Vec<String> {
        self.receiver.requests().into_iter().map(|request| request.target).collect()
    }

    /// Each effect's name and state, in the order of the ledger.
    fn states(&self) -> Vec<String> {
        let effects = self.owner().ok(&["effect", "list"]);
        let describe = |effect: &Value| format!("{} {}", text(&effect["name"]), text(&effect["state"]));
        effects["effects"].as_array().unwrap().iter().map(describe).collect()
    }

    /// Writes a manifest outside the project, and gives its path.
    fn manifest(&self, unit: &str, mut manifest: Value) -> String {
        manifest["work_unit"] = unit.into();
        let path = self.top.join(format!("{unit}.json"));
        std::fs::write(&path, manifest.to_string()).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Submits proposed effects as the agent `kit`, and waits.
    fn propose(&self, unit: &str, effects: Value) -> Outcome {
        let manifest = self.manifest(unit, json!({"proposed_effects": effects}));
        self.agent("kit").accede(&["submit", "--manifest", &manifest, "--wait"])
    }
}

fn text_of(policy: &[&str], receiver: &Receiver) -> String {
    (policy.concat() + NO_REVIEW).replace("URL", &receiver.url(""))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

fn run(shell: &Shell, effect: &str, args: Value) -> Outcome {
    shell.accede(&["effect", "run", effect, "--args", &args.to_string()])
}

fn order(shell: &Shell, id: &str, amount: u32) -> Outcome {
    run(shell, "order", json!({"id": id, "amount": amount}))
}

/// The code of the first finding, or else the state.
fn result(outcome: &Outcome) -> &str {
    outcome.json["findings"][0]["code"].as_str().or(outcome.json["state"].as_str()).unwrap_or_else(|| {
        panic!("neither a finding nor a state: {outcome:?}");
    })
}
