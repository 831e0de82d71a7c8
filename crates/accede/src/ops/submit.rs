use accede_core::records::{Unit, UnitState};
use accede_core::state::Records;
use accede_core::{Error, Manifest, Oid, Proposed, Result};
use accede_engine::Rules;
use accede_engine::units::{Kept, Submission};
use accede_engine::view::UnitView;
use accede_git::Git;

use super::observed::Observed;
use super::{Access, Exit, Operation, input, request};
use crate::Caller;
use crate::harness::trail::Trail;
use crate::http::Client;
use crate::remote::upload;

request! {
    /// Propose the unit's committed head and its manifest. Nothing becomes real until it commits.
    pub struct Submit {
        /// Defaults to the manifest's work_unit, or to the unit whose workspace this is
        pub unit: Option<String>,
        /// What it read, and what it wants set, spent and sent (YAML or JSON). Without one, its last manifest stands.
        #[arg(long, value_name = "FILE", value_parser = input::manifest)]
        pub manifest: Option<Manifest>,
        /// First commit all changes in the workspace, with this message
        #[arg(long, value_name = "MESSAGE")]
        pub commit: Option<String>,
        /// What the unit is for
        #[arg(long, value_name = "TEXT")]
        pub intent: Option<String>,
        /// For the reviewer: something that you verified
        #[arg(long, value_name = "TEXT")]
        #[serde(default)]
        pub verified: Vec<String>,
        /// For the reviewer: something that you did not verify
        #[arg(long, value_name = "TEXT")]
        #[serde(default)]
        pub not_verified: Vec<String>,
        /// For a new unit with no workspace: the unit that it works for
        #[arg(long, value_name = "UNIT")]
        pub parent: Option<String>,
        /// Also do the queue's work, until the unit is held, returned, or committed with its effects sent
        #[arg(long)]
        #[serde(default)]
        pub wait: bool,
        /// Only for a server: the commit to propose, which the command line has uploaded.
        #[arg(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub head: Option<String>,
    }
}

impl Operation for Submit {
    const NAME: &'static str = "submit";
    const ACCESS: Access = Access::Write;
    const IS_REPEATABLE: bool = true;
    type Response = UnitView;

    fn run(&self, caller: &Caller) -> Result<UnitView> {
        let engine = &caller.engine;
        caller.catch_up();
        let rules = engine.rules()?;
        let (name, unit) = self.find_unit(caller)?;
        let head = match &self.head {
            Some(head) if caller.is_client() => Some(uploaded_head(caller, unit.as_ref(), head)?),
            _ => self.workspace_head(caller, unit.as_ref())?,
        };
        let mut manifest = self.manifest(unit.as_ref(), head.as_ref());
        engine.read(|state| Kept::apply(state, &name, &mut manifest))?;
        let head = match (head, &unit) {
            (Some(head), Some(unit)) => with_code(caller, &rules, unit, head, &manifest)?,
            _ => None,
        };
        let from_workspace = unit.as_ref().is_some_and(|unit| caller.is_in_workspace(unit));
        record_reads(caller, unit.as_ref())?;
        let (parent, decide) = (self.parent.clone(), self.wait);
        engine.submit(
            &caller.actor,
            &rules,
            Submission { unit: name.clone(), parent, head, manifest, from_workspace, decide },
        )?;
        if self.wait {
            engine.wait_for(&caller.actor, &name)?;
            caller.free_landed_claims();
        }
        engine.read(|state| UnitView::of(state, &rules.policy, &Unit::find(state, &name)?))
    }

    fn ask(&self, caller: &Caller, server: &Client) -> Result<UnitView> {
        let (name, unit) = self.find_unit(caller)?;
        let head = self.workspace_head(caller, unit.as_ref())?;
        record_reads(caller, unit.as_ref())?;
        let request =
            Self { unit: Some(name), head: head.as_ref().map(Oid::to_string), commit: None, ..self.clone() };
        let Some((head, unit)) = head.zip(unit) else { return server.perform(caller, &request) };
        let propose = || {
            upload::send(server, &caller.engine, &head, unit.base.as_ref())?;
            server.perform(caller, &request)
        };
        // The server that took the upload may have died since.
        let view = propose().or_else(|error| if error.code == "no-head" { propose() } else { Err(error) })?;
        caller.look_around();
        caller.free_landed_claims();
        Ok(view)
    }

    fn exit(&self, unit: &UnitView) -> Exit {
        if self.wait { Exit::of_unit(unit) } else { Exit::Done }
    }
}

impl Submit {
    /// The unit's name, and the unit unless this call makes it.
    fn find_unit(&self, caller: &Caller) -> Result<(String, Option<Unit>)> {
        let declared = self.manifest.as_ref().and_then(|manifest| manifest.work_unit.as_ref());
        match (&self.unit, declared) {
            (Some(name), Some(declared)) if name != declared => {
                Err(Error::input("bad-manifest", format!("the manifest is for {declared}, not for {name}")))
            }
            (Some(name), _) | (None, Some(name)) if self.manifest.is_some() => {
                Ok((name.clone(), caller.engine.read(|state| state.get(name))?))
            }
            (name, _) => caller.unit(name.as_deref()).map(|unit| (unit.name.clone(), Some(unit))),
        }
    }

    fn manifest(&self, unit: Option<&Unit>, head: Option<&Oid>) -> Manifest {
        let last = unit.and_then(|unit| unit.proposal.clone()).map(|last| match last.head.as_ref() == head {
            true => last.manifest,
            // What was verified was verified of the old head.
            false => Manifest { verified: Vec::new(), ..last.manifest },
        });
        let mut manifest = self.manifest.clone().or(last).unwrap_or_default();
        manifest.intent = self.intent.clone().or(manifest.intent);
        for (given, list) in
            [(&self.verified, &mut manifest.verified), (&self.not_verified, &mut manifest.not_verified)]
        {
            if !given.is_empty() {
                list.clone_from(given);
            }
        }
        manifest
    }

    /// The commit to pin. All the workspace's work must be in it.
    fn workspace_head(&self, caller: &Caller, unit: Option<&Unit>) -> Result<Option<Oid>> {
        if self.head.is_some() {
            return Err(Error::input("bad-request", "leave `head` out: the workspace's is proposed"));
        }
        let Some((unit, branch)) = unit.and_then(|unit| Some((unit, unit.branch.as_ref()?))) else {
            return Ok(None);
        };
        caller.require_workspaces()?;
        let repository = caller.engine.project.repository()?;
        let Some(workspace) = caller.may_open(&unit.name, unit.workspace.as_deref()) else {
            if caller.is_client() && unit.workspace != Some(repository.home().join(&unit.name)) {
                return Err(Error::input(
                    "not-served",
                    format!("the server did not make {}'s workspace", unit.name),
                )
                .hint("in that workspace: accede submit"));
            }
            let missing = format!("{} has lost both its workspace and its branch, {branch}", unit.name);
            let tip = repository.resolve(&format!("refs/heads/{branch}"))?.or(unit.head().cloned());
            caller.engine.obtain(tip.as_slice())?;
            return tip.map(Some).ok_or_else(|| Error::input("no-branch", missing));
        };
        accede_workspace::require_finished(workspace)?;
        let uncommitted = accede_workspace::uncommitted(workspace)?;
        match (&self.commit, uncommitted.as_slice()) {
            (_, []) => {}
            (Some(message), _) if unit.state != UnitState::Committed => {
                caller.require_author(unit)?;
                caller.require_tree(workspace)?;
                accede_workspace::commit_found(workspace, &uncommitted, message)?;
            }
            (_, [first, rest @ ..]) => {
                let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
                let next = match unit.state {
                    UnitState::Committed => {
                        "it has committed, so further work is a new unit: accede start NAME".to_owned()
                    }
                    _ => format!("commit them, or: accede submit {} --commit MESSAGE", unit.name),
                };
                return Err(Error::refused(
                    "uncommitted",
                    format!("{} has uncommitted changes: {first}{more}", unit.name),
                )
                .hint(next));
            }
        }
        caller.finish_items(unit, workspace)?;
        match repository.work_tree.as_deref() == Some(workspace) {
            true => repository.resolve("HEAD"),
            false => {
                Git::new(workspace, ["rev-parse", "--verify", "HEAD"]).text().map(|id| Some(Oid::new(id)))
            }
        }
    }
}

fn uploaded_head(caller: &Caller, unit: Option<&Unit>, head: &str) -> Result<Oid> {
    let unit = unit.filter(|unit| unit.branch.is_some());
    caller.require_author(
        unit.ok_or_else(|| Error::input("bad-request", "only a unit that was started has a head"))?,
    )?;
    caller.engine.uploaded(head)
}

/// The hook cannot afford a ledger write for each read, so its reads are recorded with the proposal.
fn record_reads(caller: &Caller, unit: Option<&Unit>) -> Result<()> {
    let Some(Unit { name, .. }) = unit else { return Ok(()) };
    let reads = Vec::from_iter(Trail::of(&caller.engine.project, name).read.entries());
    if !reads.is_empty() {
        caller.perform(&Observed { unit: Some(name.clone()), reads, ..Observed::default() })?;
    }
    Ok(())
}

/// The head, if it has anything for the trunk. Without code a unit need not wait for anyone's checks.
fn with_code(
    caller: &Caller,
    rules: &Rules,
    unit: &Unit,
    head: Oid,
    manifest: &Manifest,
) -> Result<Option<Oid>> {
    let (trunk, tip) = rules.trunk(&caller.engine)?;
    if unit.state == UnitState::Committed {
        return Ok(Some(head).filter(|head| unit.head().is_some() || Some(head) != unit.base.as_ref()));
    }
    let has_more = manifest.proposed_effects.iter().any(|proposed| !matches!(proposed, Proposed::Modify(_)));
    let is_empty = head == *tip
        || Some(&head) == unit.base.as_ref()
        || (has_more && trunk.repository.is_ancestor(&head, tip)?);
    if is_empty && !has_more && manifest.reads.is_empty() && unit.task.is_none() {
        return Err(Error::refused(
            "nothing-to-submit",
            format!("{} has no commit that {} lacks", unit.name, trunk.name),
        )
        .hint(format!("commit your work first, or give the unit up: accede withdraw {}", unit.name)));
    }
    Ok((!is_empty).then_some(head))
}
