//! Who is calling, from where, and on which project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use accede_core::records::Unit;
use accede_core::state::{Records, Select};
use accede_core::{Actor, Context, Error, Result, harness};
use accede_engine::view::UnitView;
use accede_engine::{Engine, Progress};

use crate::http::Client;
use crate::ops::{Access, Listing, Operation};
use crate::remote::glimpse::Glimpse;
use crate::remote::state::RemoteState;

pub(crate) const DATABASE_VARIABLE: &str = "ACCEDE_DATABASE";

/// An actor on a project. Clones share the project, and can be used from several threads.
#[derive(Clone)]
pub struct Caller {
    pub engine: Arc<Engine>,
    pub actor: Actor,
    /// Inside a workspace, operations default to its unit.
    pub directory: PathBuf,
    side: Side,
    /// The workflows that a server runs for its clients.
    pub(crate) offered: Arc<[crate::ops::flow::Offered]>,
    /// A server's clients are on its machine, so it can make and commit in their workspaces.
    pub(crate) keeps_workspaces: bool,
}

/// Where a caller stands with regard to a server.
#[derive(Clone)]
enum Side {
    /// The ledger is this process's to write.
    Alone,
    /// A server holds the ledger, and this asks it.
    Asking(Arc<Client>),
    /// This is a server, acting for a client that says it stands in this folder.
    Serving(PathBuf),
}

impl Caller {
    /// Acts as `actor` on the project that holds `directory`.
    ///
    /// Where `ACCEDE_SERVER` or the policy names a server, it asks that, and `ACCEDE_TOKEN` says who is calling.
    /// Where `ACCEDE_DATABASE` names a database, the ledger is there.
    pub fn open(directory: &Path, actor: Actor) -> Result<Self> {
        let mut engine = Engine::open(directory)?;
        engine.use_database(variable(DATABASE_VARIABLE).as_deref())?;
        Self::new(engine, directory, actor)
    }

    /// Like [`Self::open`], with an engine that is already open.
    pub fn new(mut engine: Engine, directory: &Path, actor: Actor) -> Result<Self> {
        let server = variable("ACCEDE_SERVER").or_else(|| engine.rules().ok()?.policy.server.clone());
        let Some(url) = server else { return Self::alone(engine, directory, actor) };
        let server = Arc::new(Client::new(&url, variable("ACCEDE_TOKEN").as_deref())?);
        engine.elsewhere = Some(Box::new(RemoteState(server.clone())));
        let refusal = Error::refused(
            "not-served",
            format!("the ledger is on {url}, which does not do this for its clients"),
        );
        engine
            .ledger
            .refuse_writes(refusal.hint("an owner can do it on the server's machine, adding --here"));
        Ok(Self { side: Side::Asking(server), ..Self::alone(engine, directory, actor)? })
    }

    /// Acts as whoever the environment says.
    pub fn from_environment(engine: Engine, directory: &Path) -> Result<Self> {
        let actor = actor(&engine)?;
        Self::new(engine, directory, actor)
    }

    /// Asks no server, even if one is named: this is for the server itself.
    pub(crate) fn on_this_machine(engine: Engine, directory: &Path) -> Result<Self> {
        let actor = actor(&engine)?;
        Self::alone(engine, directory, actor)
    }

    /// An owner who works on a server's ledger directly, as to issue the first token.
    pub(crate) fn beside_server(mut engine: Engine, directory: &Path) -> Result<Self> {
        engine.proposed_code = accede_engine::jobs::ProposedCode::RunsHereUnlessSecrets;
        let caller = Self::on_this_machine(engine, directory)?;
        caller.engine.rules()?.policy.require_owner(&caller.actor, "go round the server with --here")?;
        if caller.engine.ledger.is_new() {
            return Err(Error::input("no-ledger", "this project has no ledger on this machine")
                .hint("on the server's machine, first: accede serve"));
        }
        Ok(caller)
    }

    pub(crate) fn alone(mut engine: Engine, directory: &Path, actor: Actor) -> Result<Self> {
        engine.facts = Some(Box::new(crate::facts::FactVersions));
        accede_core::check_key("an actor's name", &actor.name)?;
        let directory = directory.canonicalize().context(format_args!("open {}", directory.display()))?;
        let (engine, offered) = (Arc::new(engine), Arc::default());
        Ok(Self { engine, actor, directory, side: Side::Alone, offered, keeps_workspaces: true })
    }

    /// A server's caller for one request. `directory` only picks a default unit: it is never opened, and gives no right.
    pub(crate) fn for_client(&self, actor: Actor, directory: PathBuf) -> Self {
        Self { actor, side: Side::Serving(directory), ..self.clone() }
    }

    /// For what a server does in workspaces of its own, as a workflow's agents do.
    pub(crate) fn at_home(&self, actor: Actor, directory: PathBuf) -> Self {
        let side = if self.is_client() { Side::Alone } else { self.side.clone() };
        Self { actor, directory, side, ..self.clone() }
    }

    /// The actor under the name that the ledger knows: a server goes by the token.
    pub(crate) fn known_as(&self) -> Result<Actor> {
        match &self.side {
            Side::Asking(server) => server.actor(self),
            _ => Ok(self.actor.clone()),
        }
    }

    /// Refuses an actor who may not work on the unit. Whoever works in its workspace may.
    pub(crate) fn require_author(&self, unit: &Unit) -> Result<()> {
        if self.is_in_workspace(unit) { Ok(()) } else { self.engine.require_author(&self.known_as()?, unit) }
    }

    /// A unit's workspace, if this process may look into it. A server opens no path that a client chose.
    pub(crate) fn may_open<'a>(&self, unit: &str, workspace: Option<&'a Path>) -> Option<&'a Path> {
        let home = self.engine.project.repository.as_ref()?.home();
        workspace.filter(|top| (!self.is_client() || *top == home.join(unit)) && top.join(".git").exists())
    }

    pub(crate) fn require_workspaces(&self) -> Result<()> {
        if !self.is_client() {
            return Ok(());
        }
        if self.keeps_workspaces {
            return self.engine.require_code_may_run("run a workspace's set-up and hooks");
        }
        Err(Error::input("not-served", "this server keeps no workspaces: they are on its clients' machines")
            .hint("in a clone, with ACCEDE_SERVER set, use the command line or the tools of `accede mcp`"))
    }

    /// Keeps the hook's knowledge of the units current. It can do without.
    pub(crate) fn look_around(&self) {
        match self.side {
            Side::Asking(_) => drop(Glimpse::take(&self.engine)),
            Side::Alone => Glimpse::forget(&self.engine.project),
            Side::Serving(_) => {}
        }
    }

    /// Whether this is a server that acts for a client, whose request must not choose a path or a command.
    pub(crate) fn is_client(&self) -> bool {
        matches!(self.side, Side::Serving(_))
    }

    pub(crate) fn asks_a_server(&self) -> bool {
        matches!(self.side, Side::Asking(_))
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

    /// Checks access and runs the operation, here or on the server. A verdict of no is a response, not an error.
    pub fn perform<O: Operation>(&self, operation: &O) -> Result<O::Response> {
        if let Side::Asking(server) = &self.side
            && Listing::find(O::NAME).is_ok_and(|listing| listing.is_served)
        {
            return operation.ask(self, server);
        }
        if O::ACCESS == Access::Owner {
            self.engine.rules()?.policy.require_owner(&self.actor, &format!("run `accede {}`", O::NAME))?;
        }
        operation.run(self)
    }

    /// Finishes a commit that a dead process left open. If that fails, the command can still do its own job.
    pub(crate) fn catch_up(&self) {
        if self.asks_a_server() {
            return;
        }
        if let Err(error) = self.engine.catch_up(&self.actor) {
            self.note(&format!("an earlier commit is still open: {error}"));
        }
    }

    pub(crate) fn note(&self, note: &str) {
        self.engine.report(Progress::Note(note));
    }

    pub(crate) fn is_in_workspace(&self, unit: &Unit) -> bool {
        !self.is_client() && self.stands_in(unit)
    }

    fn stands_in(&self, unit: &Unit) -> bool {
        unit.workspace.as_ref().is_some_and(|workspace| self.place().starts_with(workspace))
    }

    fn place(&self) -> &Path {
        if let Side::Serving(directory) = &self.side { directory } else { &self.directory }
    }

    /// The unit whose workspace the caller is in.
    pub(crate) fn unit_here(&self) -> Result<Option<Unit>> {
        let Some(repository) = &self.engine.project.repository else { return Ok(None) };
        // A client's home for workspaces is elsewhere than ours, but is named in the same way.
        let home = repository.home();
        let is_home = |folder: &Path| folder.extension() == home.extension();
        let tops = self.place().ancestors().filter(|top| top.parent().is_some_and(is_home));
        self.engine.read(|state| {
            for name in tops.filter_map(|top| top.file_name()?.to_str()) {
                if let Some(unit) = state.get::<Unit>(name)?.filter(|unit| self.stands_in(unit)) {
                    return Ok(Some(unit));
                }
            }
            if self.place().starts_with(&home) {
                return Ok(None);
            }
            let here = state
                .select::<Unit>(Select::Lists(Unit::LIVE))?
                .into_iter()
                .filter(|unit| self.stands_in(unit));
            Ok(here.max_by_key(|unit| (unit.workspace.clone(), unit.author.name == self.actor.name)))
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

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn actor(engine: &Engine) -> Result<Actor> {
    harness::agent(&variable)
        .map_or_else(|| person(engine, variable("USER").or_else(|| variable("LOGNAME"))), Ok)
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
