//! The findings of `check`, in the formats that CI systems show beside the code.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use accede_core::{Error, Finding, Location, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Invocation, Output};
use crate::ops::check::Check;
use crate::ops::{Exit, Operation, Report, response};

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Workflow commands, which GitHub Actions turns into annotations
    Github,
}

response! {
    pub struct Rendered {
        text: String,
    }
}

impl Report for Rendered {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        out.write_str(&self.text)
    }
}

#[derive(clap::Args)]
pub struct CheckCommand {
    #[command(flatten)]
    check: Check,
    /// Print the findings for a CI system
    #[arg(long)]
    format: Option<Format>,
}

impl CheckCommand {
    pub(super) fn run(&self, invocation: &Invocation) -> Result<Exit> {
        let Some(format) = self.format else { return invocation.perform(&self.check) };
        if invocation.options.json {
            return Err(Error::input("usage", "--json and --format each choose the output: give one"));
        }
        let checked = invocation.caller()?.perform(&self.check)?;
        invocation.spinner.stop();
        let text = match format {
            Format::Sarif => format!("{:#}\n", sarif(&checked.findings)),
            Format::Github => checked.findings.iter().map(annotation).collect(),
        };
        Output { json: false }.report(&Rendered { text })?;
        Ok(self.check.exit(&checked))
    }
}

fn level(finding: &Finding) -> &'static str {
    if finding.blocks() { "error" } else { "warning" }
}

fn explanation(finding: &Finding) -> String {
    finding.hints.iter().fold(finding.message.clone(), |text, hint| format!("{text}\nnext: {hint}"))
}

fn annotation(finding: &Finding) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut properties = Vec::new();
    if let Some(Location { path, line }) = finding.locations.first() {
        properties.push(format!("file={}", property(path)));
        properties.extend(line.map(|line| format!("line={line}")));
    }
    properties.push(format!("title={}", finding.code));
    format!("::{} {}::{}\n", level(finding), properties.join(","), data(&explanation(finding)))
}

fn sarif(findings: &[Finding]) -> Value {
    let place = |(id, Location { path, line }): (usize, &Location)| {
        let uri = utf8_percent_encode(path, NOT_IN_A_PATH).to_string();
        json!({ "id": id, "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.unwrap_or(1) } } })
    };
    let result = |finding: &Finding| {
        let mut places: Vec<Value> = finding.locations.iter().enumerate().map(place).collect();
        // Code scanning refuses a result with no place, and a failed check has none but the policy.
        if places.is_empty() {
            places.push(place((
                0,
                &Location { path: accede_core::policy::POLICY_FILE.to_owned(), line: None },
            )));
        }
        json!({
            "ruleId": finding.code,
            "level": level(finding),
            "message": { "text": explanation(finding) },
            "locations": places[..1],
            "relatedLocations": places[1..],
            "properties": { "subject": finding.subject, "with": finding.with },
        })
    };
    let codes: BTreeSet<_> = findings.iter().map(|finding| finding.code).collect();
    let rules: Vec<Value> = codes.into_iter().map(|code| json!({ "id": code })).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "accede", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "results": findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}
