//! `accede.toml`: checks, invariants, effects and standing authority.

mod check;
mod effect;
mod facts;
mod invariant;
mod mcp;
mod resource;
mod watching;
mod window;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

pub use check::{Check, Protected};
pub use effect::{Class, EffectPolicy, NeedsApproval, Spends, check_schema};
pub use facts::{FactsPolicy, PromotedBy};
pub use invariant::{Extract, Invariant, Matcher};
pub use mcp::{McpServer, UNLISTED_SERVER};
pub use resource::Part;
pub use watching::{Advisor, ObservePolicy};
pub use window::Window;

use crate::source::Source;
use crate::{Actor, Error, Permission, Result, Span, check_name, digest};

pub const POLICY_FILE: &str = "accede.toml";
/// The variables that hold accede's own credentials.
pub const OWN_SECRETS: [&str; 2] = ["ACCEDE_TOKEN", "ACCEDE_DATABASE"];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The branch that work lands on, such as `main` or `origin/main`.
    pub trunk: Option<String>,
    /// How a unit's commits join the trunk.
    pub merge: MergeStyle,
    /// The people who may set budgets, grant, approve and override. Without the list, everyone but agents.
    pub owners: Option<Vec<String>>,
    /// The URL of the `accede serve` that holds the ledger.
    pub server: Option<String>,
    pub forge: Option<Forge>,
    pub agents: Agents,
    pub review: ReviewPolicy,
    pub workspace: WorkspacePolicy,
    pub checks: BTreeMap<String, Check>,
    /// Named groups of files, and the URLs under which a manifest may declare reads.
    pub resources: BTreeMap<String, Vec<Part>>,
    pub invariants: BTreeMap<String, Invariant>,
    pub effects: BTreeMap<String, EffectPolicy>,
    /// MCP servers, for the proxy and for `mcp` effects.
    pub mcp: BTreeMap<String, McpServer>,
    pub facts: FactsPolicy,
    pub advisor: Advisor,
    pub observe: ObservePolicy,
    pub notify: Notify,
    /// The file as written, which the log keeps.
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    pub digest: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MergeStyle {
    #[default]
    Commit,
    Squash,
}

/// For a branch that takes only pull requests. The trunk is then an integration branch on the same remote.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forge {
    /// The protected branch, such as `main`.
    pub base: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agents {
    /// What everyone but an owner may do with no grant.
    pub may: Vec<Permission>,
}

impl Default for Agents {
    fn default() -> Self {
        Self { may: ["modify:**", "set:**"].iter().flat_map(|permission| permission.parse()).collect() }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewPolicy {
    /// How many other readers must accept code that an agent wrote.
    pub required: usize,
    /// A reviewer that accede starts in a disposable tree.
    pub run: Option<String>,
    pub timeout: Span,
}

impl Default for ReviewPolicy {
    fn default() -> Self {
        Self { required: 1, run: None, timeout: check::default_timeout() }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorkspacePolicy {
    /// Ignored files and folders to carry over from the main checkout.
    pub copy: Vec<String>,
    /// Runs in each new workspace, and in the check tree whenever a lock file changes.
    pub setup: Option<String>,
    /// How many ports each unit gets.
    pub ports: u8,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// Told, by JSON on its standard input, whenever a person is needed.
    pub run: Option<String>,
}

impl Policy {
    /// `name` is how errors refer to the file.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let source = Source::new(name, "bad-policy", bytes)?;
        let mut policy: Self = source.toml()?;
        for (name, server) in &policy.mcp {
            server.validate(name).map_err(|cause| source.error_near(&format!("mcp.{name}"), &cause))?;
        }
        policy
            .resolve_servers()
            .map_err(|(name, cause)| source.error_near(&name, &format!("effect {name}: {cause}")))?;
        for (name, effect) in &policy.effects {
            let wrong = |cause: String| source.error_near(&format!("effects.{name}"), &cause);
            check_name("an effect", name).map_err(|error| wrong(error.message))?;
            effect.validate().map_err(|cause| wrong(format!("effect {name}: {cause}")))?;
        }
        if let Some((name, _)) =
            policy.invariants.iter().find(|(_, rule)| **rule == Invariant::Same(Vec::new()))
        {
            return Err(source.error_near(&format!("invariants.{name}"), "`same` needs at least one place"));
        }
        if let Some(trunk) = policy.trunk.as_ref().filter(|trunk| !is_branch_name(trunk)) {
            return Err(source.error_near(
                "trunk",
                &format!("{trunk:?} cannot name a branch: write it as \"main\" or \"origin/main\""),
            ));
        }
        if policy.facts.promote == PromotedBy::Judge && policy.facts.judge.is_none() {
            return Err(source.error_near("promote", "promoting by a judge needs `judge`, a command"));
        }
        if policy.owners.as_ref().is_some_and(Vec::is_empty) {
            return Err(source.error_near("owners", "with no owner, nobody could ever change the policy"));
        }
        let text = source.text.replace("\r\n", "\n");
        Ok(Self { digest: digest(&text), text, ..policy })
    }

    pub fn is_owner(&self, actor: &Actor) -> bool {
        !actor.is_agent() && self.owners.as_ref().is_none_or(|owners| owners.contains(&actor.name))
    }

    /// `doing` completes the sentence "only an owner may …".
    pub fn require_owner(&self, actor: &Actor, doing: &str) -> Result<()> {
        if self.is_owner(actor) {
            return Ok(());
        }
        let what = if actor.is_agent() { "an agent" } else { "not in the policy's owners" };
        let whom = self.owners.as_ref().map_or("a person".to_owned(), |owners| owners.join(" or "));
        Err(Error::refused("owner-only", format!("only an owner may {doing}, and {} is {what}", actor.name))
            .hint(format!("ask {whom} to run this command")))
    }

    pub fn effect(&self, name: &str) -> Result<&EffectPolicy> {
        self.effects.get(name).or_else(|| self.implied_effect(name)).ok_or_else(|| {
            Error::input("unknown-effect", format!("the policy has no effect named {name:?}"))
                .suggest(name, self.effects.keys())
                .hint(format!("an owner defines effects in {POLICY_FILE}, under [effects.NAME]; in a repository, it counts once committed to the trunk"))
        })
    }

    /// The variables that commands which run proposed code must never receive.
    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::from(OWN_SECRETS.map(String::from));
        secrets.extend(self.mcp.values().flat_map(|server| server.secrets.iter().cloned()));
        for effect in self.effects.values() {
            secrets.extend(effect.secrets.iter().cloned());
            for action in effect.actions() {
                secrets.extend(action.secrets().into_iter().map(str::to_owned));
            }
        }
        secrets
    }
}

/// Git would read anything else as a revision, such as `main~1`, or not at all.
fn is_branch_name(name: &str) -> bool {
    let is_syntax = |character: char| character.is_control() || " ~^:?*[\\".contains(character);
    !(name.is_empty()
        || name.contains(is_syntax)
        || name.contains("..")
        || name.contains("@{")
        || name.starts_with("refs/"))
}
