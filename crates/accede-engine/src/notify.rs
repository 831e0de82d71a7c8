//! Telling a person, through the policy's command, that they are needed.

use std::time::Duration;

use accede_core::records::Effect;
use accede_core::validate::Judgement;
use accede_core::{Code, Finding, Policy, Result};
use serde_json::{Value, json};

use crate::process::Process;
use crate::view::EffectView;
use crate::{Engine, Progress};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Whether nothing but a person's act clears the finding.
pub fn needs_person(policy: &Policy, finding: &Finding) -> bool {
    match finding.code {
        // With a reviewer to start, a person is needed only once that has failed.
        Code::ReviewNeeded => {
            policy.review.run.is_none() || policy.review.required > 1 || finding.output.is_some()
        }
        Code::ApprovalNeeded | Code::PolicyChange | Code::OverBudget | Code::NoAuthority => true,
        code => matches!(code, Code::TrunkRed | Code::TrunkBusy | Code::NoWorker),
    }
}

impl Engine {
    /// Called with judgements that are news, so that nobody is told twice.
    pub(crate) fn announce(&self, news: &[Judgement]) -> Result<()> {
        if news.is_empty() {
            return Ok(());
        }
        let policy = self.rules()?.policy;
        for judgement in news {
            let findings: Vec<&Finding> =
                judgement.findings.iter().filter(|finding| needs_person(&policy, finding)).collect();
            if let Some(first) = findings.first() {
                let message = format!("{} is {}: {}", judgement.unit, judgement.state(), first.message);
                let details =
                    json!({"unit": judgement.unit, "state": judgement.state(), "findings": findings});
                self.notify(&policy, &message, &first.hints, details);
            }
        }
        Ok(())
    }

    pub(crate) fn announce_effect(&self, policy: &Policy, effect: &Effect) {
        let view = EffectView::of(effect);
        let reason = view.reason.as_deref().unwrap_or_default();
        let message = format!("effect {} ({}) is {}: {reason}", view.id, view.name, view.state);
        self.notify(policy, &message, &view.hints, json!({"unit": view.unit, "effect": view}));
    }

    /// A notice that fails changes no verdict: `status` shows the same choice.
    pub fn notify(&self, policy: &Policy, message: &str, hints: &[String], mut details: Value) {
        let Some(command) = &policy.notify.run else { return };
        (details["message"], details["hints"]) = (json!(message), json!(hints));
        let text =
            [message].into_iter().chain(hints.iter().map(String::as_str)).collect::<Vec<_>>().join("\n");
        let process = Process::shell(command, &self.project.root).without(policy.secrets());
        let process = process.env("ACCEDE_MESSAGE", text.replace('\0', "")).env("ACCEDE_AGENT", "notify");
        let problem = match process.stdin(format!("{details}\n")).timeout(TIMEOUT).run() {
            Ok(finished) if finished.succeeded() => return,
            Ok(finished) => format!("{}: {}", finished.ending, finished.tail),
            Err(error) => error.message,
        };
        self.report(Progress::Note(&format!("the [notify] command {problem}")));
    }
}
