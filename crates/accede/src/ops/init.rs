use std::fmt::{self, Write};
use std::path::PathBuf;

use accede_core::policy::POLICY_FILE;
use accede_core::{Context, Result};

use super::guards::GuardsInstall;
use super::{Access, Operation, Report, request, response};
use crate::Caller;

request! {
    /// Propose a policy from what the project uses. An existing accede.toml is kept. Also installs the guards.
    pub struct Init {
        /// Leave out the git hooks that keep agents off the trunk, the stash and each other's trees
        #[arg(long)]
        #[serde(default)]
        pub no_guards: bool,
    }
}

response! {
    pub struct Initialised {
        pub policy: PathBuf,
        pub created: bool,
        /// The names of its checks.
        pub checks: Vec<String>,
        /// Where the guards were installed.
        pub guards: Option<PathBuf>,
        pub hints: Vec<String>,
    }
}

impl Operation for Init {
    const NAME: &'static str = "init";
    const ACCESS: Access = Access::Write;
    type Response = Initialised;

    fn run(&self, caller: &Caller) -> Result<Initialised> {
        let (engine, rules) = (&caller.engine, caller.engine.rules()?);
        if rules.trunk.is_some() {
            accede_git::require_version(&engine.project.root)?;
        }
        let path = engine.project.root.join(POLICY_FILE);
        let created = !path.exists() && rules.policy.text.is_empty();
        let mut hints = Vec::new();
        if created {
            let trunk = rules.trunk.as_ref().map(|trunk| trunk.name.as_str());
            let text = accede_workspace::propose_policy(&engine.project.root, trunk)?;
            std::fs::write(&path, text).context(format_args!("write {}", path.display()))?;
            let commit =
                format!("read it, then: git add {POLICY_FILE} && git commit -m 'Add the accede policy'");
            hints.extend(trunk.map(|_| commit));
        }
        hints.push(match rules.trunk {
            Some(_) => "give each agent a workspace: accede start NAME".to_owned(),
            None => "add effects to it, and set a budget: accede budget set NAME AMOUNT".to_owned(),
        });
        let wants_guards = rules.trunk.is_some() && !self.no_guards;
        let guards = wants_guards.then(|| caller.perform(&GuardsInstall {})).transpose()?;
        Ok(Initialised {
            guards: guards.and_then(|guards| guards.folder),
            policy: path,
            created,
            checks: engine.rules()?.policy.checks.keys().cloned().collect(),
            hints,
        })
    }
}

impl Report for Initialised {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "{} {}", if self.created { "wrote" } else { "kept" }, self.policy.display())?;
        writeln!(
            out,
            "  checks: {}",
            if self.checks.is_empty() { "none".to_owned() } else { self.checks.join(", ") }
        )?;
        if let Some(folder) = &self.guards {
            writeln!(out, "  guards: git hooks in {}, which never refuse a person", folder.display())?;
        }
        crate::text::hints(out, &self.hints)
    }
}
