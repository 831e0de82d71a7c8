//! Execution contracts: which steps a run must and must not take, how often, and in what order.

use std::collections::{BTreeMap, HashMap};

use accede_core::Result;
use accede_core::source::Source;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::LARGEST_WORKFLOW;
use crate::trace::{Execution, Trace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Contract {
    /// Each must succeed at least once.
    pub required: Vec<String>,
    /// None may begin.
    pub forbidden: Vec<String>,
    /// In each list, a step may begin only once the one before it has succeeded.
    pub order: Vec<Vec<String>>,
    /// How often each may begin, failures included.
    pub at_most: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Violation {
    pub run: String,
    /// `required`, `forbidden`, `order` or `at_most`.
    pub rule: String,
    pub step: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub ok: bool,
    /// How many runs were checked.
    pub runs: usize,
    pub violations: Vec<Violation>,
    /// The rules that nothing in the trace put to the test.
    pub untested: Vec<String>,
}

impl Contract {
    /// Reads a contract by itself, or the `contract` of a workflow.
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Wrapped {
            contract: Contract,
        }
        let source = Source::within(LARGEST_WORKFLOW, file, "bad-contract", bytes)?;
        let keys: HashMap<String, IgnoredAny> = source.yaml()?;
        let contract = match keys.contains_key("contract") || keys.contains_key("nodes") {
            true => source.yaml::<Wrapped>()?.contract,
            false => source.yaml()?,
        };
        match contract.validate() {
            Ok(()) if contract == Self::default() => Err(source.error(None, "the contract has no rule")),
            Ok(()) => Ok(contract),
            Err(cause) => Err(source.error(None, &format!("the contract {cause}"))),
        }
    }

    /// The error completes the sentence "the contract …".
    pub(crate) fn validate(&self) -> Result<(), String> {
        if self.order.iter().any(|steps| steps.len() < 2) {
            return Err("has an `order` of fewer than two steps".into());
        }
        match self.required.iter().find(|step| self.limits().any(|limit| limit == (*step, 0))) {
            Some(step) => Err(format!("both requires and forbids {step}")),
            None => Ok(()),
        }
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.order.iter().flat_map(|steps| steps.windows(2)).map(|pair| (&*pair[0], &*pair[1]))
    }

    /// How often each step may begin, where that is limited. A forbidden one has the limit 0.
    pub(crate) fn limits(&self) -> impl Iterator<Item = (&String, usize)> {
        let at_most = self.at_most.iter().map(|(step, most)| (step, *most));
        at_most.chain(self.forbidden.iter().map(|step| (step, 0)))
    }

    /// Judges each run by itself.
    pub fn verify(&self, traces: &[Trace]) -> Verdict {
        let indexes: Vec<_> = traces.iter().map(Trace::by_name).collect();
        let mut violations = Vec::new();
        for (trace, index) in traces.iter().zip(&indexes) {
            self.judge(index, &mut |rule, step, message| {
                violations.push(Violation {
                    run: trace.run.clone(),
                    rule: rule.into(),
                    step: step.into(),
                    message,
                });
            });
        }
        let is_absent = |step: &str| indexes.iter().all(|index| !index.contains_key(step));
        let untested = self.pairs().filter(|(_, second)| is_absent(second));
        let untested =
            untested.map(|(first, second)| format!("{first} before {second}: {second} never began"));
        Verdict { ok: violations.is_empty(), runs: traces.len(), violations, untested: untested.collect() }
    }

    fn judge(&self, index: &HashMap<&str, Vec<&Execution>>, report: &mut dyn FnMut(&str, &str, String)) {
        let of = |step: &str| index.get(step).map_or(&[][..], Vec::as_slice);
        let first_success = |step: &str| of(step).iter().filter_map(|execution| execution.succeeded).min();
        let absence =
            |step: &str| if of(step).is_empty() { "never ran" } else { "began, but never succeeded" };
        for step in self.required.iter().filter(|step| first_success(step).is_none()) {
            report("required", step, format!("{step} is required, and {}", absence(step)));
        }
        for step in self.forbidden.iter().filter(|step| !of(step).is_empty()) {
            report("forbidden", step, format!("{step} is forbidden, and ran"));
        }
        for (step, most) in self.at_most.iter().filter(|(step, most)| of(step).len() > **most) {
            report("at_most", step, format!("{step} ran {} times, and at most {most} may", of(step).len()));
        }
        for (first, second) in self.pairs() {
            let Some(began) = of(second).iter().map(|execution| execution.began).min() else { continue };
            match first_success(first) {
                Some(succeeded) if succeeded <= began => {}
                Some(_) => report("order", second, format!("{second} began before {first} had succeeded")),
                None => {
                    report("order", second, format!("{second} ran without {first}, which {}", absence(first)))
                }
            }
        }
    }
}
