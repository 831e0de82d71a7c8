//! Who is calling, from where, and on which project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use accede_core::records::Unit;
use accede_core::state::{Records, Select};
use accede_core::{Actor, Context, Error, Result, harness};
use accede_engine::view::UnitView;
use accede_engine::{Engine, Progress};

use crate::ops::{Access, Operation};

#[derive(Clone)]
pub struct Caller {
    pub engine: Arc<Engine>,
    pub actor: Actor,
    /// Inside a workspace, operations default to its unit.
    pub directory: PathBuf,
}

impl Caller {
    /// Acts as `actor` on the project that holds `directory`.
    pub fn open(directory: &Path, actor: Actor) -> Result<Self> {
        Self::new(Engine::open(directory)?, directory, actor)
    }

    pub fn new(engine: Engine, directory: &Path, actor: Actor) -> Result<Self> {
        accede_core::check_key("an actor's name", &actor.name)?;
        let directory = directory.canonicalize().context(format_args!("open {}", directory.display()))?;
        Ok(Self { engine: Arc::new(engine), actor, directory })
    }

    /// Acts as whoever the environment says.
    pub fn from_environment(engine: Engine, directory: &Path) -> Result<Self> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let actor = match harness::agent(&variable) {
            Some(agent) => agent,
            None => person(&engine, variable("USER").or_else(|| variable("LOGNAME")))?,
        };
        Self::new(engine, directory, actor)
    }

    /// The same project and folder, for another actor.
    pub fn acting_as(&self, actor: Actor) -> Result<Self> {
        accede_core::check_key("an actor's name", &actor.name)?;
        Ok(Self { actor, ..self.clone() })
    }

    /// Itself if it is an agent, and otherwise an agent of this name: a program is never taken for its user.
    pub fn as_agent(&self, name: &str) -> Self {
        let actor = if self.actor.is_agent() { self.actor.clone() } else { Actor::agent(name) };
        Self { actor, ..self.clone() }
    }

    pub fn perform<O: Operation>(&self, operation: &O) -> Result<O::Response> {
        if O::ACCESS == Access::Owner {
            self.engine.rules()?.policy.require_owner(&self.actor, &format!("run `accede {}`", O::NAME))?;
        }
        operation.run(self)
    }

    /// Finishes a commit that a dead process left open. If that fails, the command can still do its own job.
    pub(crate) fn catch_up(&self) {
        if let Err(error) = self.engine.catch_up(&self.actor) {
            self.engine.report(Progress::Note(&format!("an earlier commit is still open: {error}")));
        }
    }

    pub(crate) fn is_in_workspace(&self, unit: &Unit) -> bool {
        unit.workspace.as_ref().is_some_and(|workspace| self.directory.starts_with(workspace))
    }

    /// The unit whose workspace the caller is in.
    pub(crate) fn unit_here(&self) -> Result<Option<Unit>> {
        let Some(repository) = &self.engine.project.repository else { return Ok(None) };
        self.engine.read(|state| {
            let units =
                match self.directory.strip_prefix(repository.home()).ok().and_then(|path| path.iter().next())
                {
                    Some(name) => state.get(&name.to_string_lossy())?.into_iter().collect(),
                    None => state.select::<Unit>(Select::Lists(Unit::LIVE))?,
                };
            let here = units.into_iter().filter(|unit| self.is_in_workspace(unit));
            Ok(here.max_by(|one, other| one.workspace.cmp(&other.workspace)))
        })
    }

    /// The named unit, or else the one whose workspace the caller is in.
    pub(crate) fn unit(&self, name: Option<&str>) -> Result<Unit> {
        match name {
            Some(name) => self.engine.read(|state| Unit::find(state, name)),
            None => self.unit_here()?.ok_or_else(|| {
                Error::input("no-unit", "this folder is no unit's workspace")
                    .hint("name the unit, or begin one: accede start NAME")
            }),
        }
    }

    pub(crate) fn view(&self, name: &str) -> Result<UnitView> {
        let policy = self.engine.rules()?.policy;
        self.engine.read(|state| UnitView::of(state, &policy, &Unit::find(state, name)?))
    }
}

/// A person goes by their login, or by their name or address in git if `owners` lists that.
fn person(engine: &Engine, login: Option<String>) -> Result<Actor> {
    let owners = engine.rules().ok().and_then(|rules| rules.policy.owners.clone()).unwrap_or_default();
    let mut names: Vec<String> = login.into_iter().collect();
    if let Some(repository) =
        engine.project.repository.as_ref().filter(|_| names.is_empty() || !owners.is_empty())
    {
        for key in ["user.name", "user.email"] {
            names.extend(repository.config(key)?.filter(|name| !name.is_empty()).map(String::from));
        }
    }
    let name = names.iter().find(|name| owners.contains(name)).or(names.first());
    Ok(Actor::person(name.map_or("person", String::as_str)))
}
