//! The policy's advisor, which sees a pair of changes and may add findings. It cannot clear one.

use std::fs;

use accede_core::records::Unit;
use accede_core::{Code, Context, Error, Finding, Location, Oid, Result, Severity, digest};
use serde::Deserialize;
use serde_json::json;

use super::{Planner, culprits};
use crate::Progress;
use crate::process::Process;

const MOST_FINDINGS: usize = 20;

#[derive(Deserialize)]
struct Advice {
    findings: Vec<Remark>,
}

#[derive(Deserialize)]
struct Remark {
    subject: String,
    message: String,
    severity: Option<Severity>,
    #[serde(default)]
    locations: Vec<Location>,
    #[serde(default)]
    hints: Vec<String>,
}

impl Planner<'_> {
    pub(super) fn advise(
        &self,
        unit: &Unit,
        head: &Oid,
        base: &Oid,
        trunk: &Oid,
        known: &[Finding],
    ) -> Result<Vec<Finding>> {
        let Some(command) = self.policy.advisor.run.as_ref().filter(|_| self.may_run && base != trunk) else {
            return Ok(Vec::new());
        };
        let others: Vec<String> =
            culprits(self.repository, base, trunk, &[])?.into_iter().map(|culprit| culprit.name).collect();
        let diffs = [self.repository.patch(base, head, &[])?, self.repository.patch(base, trunk, &[])?];
        let question = json!({
            "change": { "unit": unit.name, "intent": unit.intent, "diff": diffs[0] },
            "trunk": { "units": others, "diff": diffs[1] },
            "findings": known,
        });
        // One pair is asked about once: replanning costs nothing, and submitting again is no new throw of the dice.
        let folder = self.engine.project.state_dir.join("advice");
        let memory = folder.join(digest(&(command, &diffs)));
        let remembered =
            fs::read(&memory).ok().and_then(|answer| serde_json::from_slice::<Advice>(&answer).ok());
        let asked = || {
            let answer = self.ask(command, unit, question.to_string())?;
            let advice = serde_json::from_slice::<Advice>(&answer).context("read its answer")?;
            fs::create_dir_all(&folder)
                .and_then(|()| fs::write(&memory, answer))
                .context("keep its answer")?;
            Ok::<_, Error>(advice)
        };
        let finding = |Remark { subject, message, severity, locations, hints }| {
            let finding =
                Finding::warn(Code::SemanticConflict, subject, format!("the advisor says: {message}"));
            Finding {
                severity: severity.unwrap_or(Severity::Warn),
                locations,
                hints,
                ..finding.with(others.iter().take(3))
            }
        };
        Ok(match remembered.map_or_else(asked, Ok) {
            Ok(advice) => advice.findings.into_iter().take(MOST_FINDINGS).map(finding).collect(),
            Err(error) => vec![Finding::warn(
                Code::CheckFailed,
                "advisor",
                format!("the advisor gave no advice: {error}"),
            )],
        })
    }

    /// It runs in the main checkout, so it is never the proposal's own copy of a script.
    fn ask(&self, command: &str, unit: &Unit, question: String) -> Result<Vec<u8>> {
        self.engine.report(Progress::Step(&format!("asking the advisor about {}", unit.name)));
        let process =
            Process::shell(command, &self.engine.project.root).without(self.engine.secrets(self.policy)?);
        let process = process.env("ACCEDE_AGENT", "accede-advisor").timeout(self.policy.advisor.timeout.0);
        let finished = process.stdin(question).run()?;
        match finished.succeeded() {
            true => Ok(finished.stdout),
            false => Err(Error::failed("advisor", format!("it {}: {}", finished.ending, finished.tail))),
        }
    }
}
