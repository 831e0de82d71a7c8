//! A team: servers and clients, each with a clone of its own, one remote, and one PostgreSQL database.

mod clients;
mod servers;
mod tokens;

use accede_testkit::Postgres;

use crate::sandbox::{Sandbox, Shell};
use crate::server::Served;

pub struct Team {
    /// Its project is the owner's clone.
    pub sandbox: Sandbox,
    pub database: String,
}

impl Team {
    pub fn new(policy: &str, files: &[(&str, &str)]) -> Self {
        let policy = format!("trunk = 'origin/main'\nowners = ['owner']\n{policy}");
        let sandbox = Sandbox::repository(&[&[("accede.toml", &*policy)], files].concat());
        sandbox.owner().git(&["clone", "--quiet", "--bare", ".", "../origin.git"]);
        sandbox.owner().git(&["remote", "add", "origin", "../origin.git"]);
        sandbox.owner().git(&["fetch", "--quiet", "origin"]);
        Self { sandbox, database: Postgres::shared().new_database() }
    }

    /// A clone that shares no object with any other.
    pub fn machine(&self, name: &str) -> Shell {
        self.sandbox.owner().git(&[
            "clone",
            "--quiet",
            "--no-local",
            "../origin.git",
            &format!("../{name}/shop"),
        ]);
        self.sandbox.owner().at(self.sandbox.top.join(name).join("shop"))
    }

    pub fn serve(&self, name: &str, options: &[&str]) -> Served {
        Served::start_in(self.machine(name).with("ACCEDE_DATABASE", &self.database), options)
    }

    /// An agent on a machine of its own, from which nothing can be pushed.
    pub fn agent(&self, name: &str, servers: &[&Served]) -> Shell {
        self.client(name, "--agent", servers).with("ACCEDE_AGENT", "local-name")
    }

    pub fn client(&self, name: &str, kind: &str, servers: &[&Served]) -> Shell {
        let urls: Vec<&str> = servers.iter().map(|server| &*server.url).collect();
        let shell = self.machine(name);
        shell.git(&["config", "remote.origin.pushurl", "/no/right/to/push"]);
        shell.with("ACCEDE_SERVER", &urls.join(",")).with("ACCEDE_TOKEN", &servers[0].token(name, kind))
    }

    pub fn on_trunk(&self, path: &str) -> String {
        self.sandbox.owner().at("../origin.git").git(&["show", &format!("main:{path}")])
    }
}

/// Starts a unit and commits the files. Gives the shell in its workspace.
pub fn work(client: &Shell, unit: &str, files: &[(&str, &str)]) -> Shell {
    let shell = client.clone().at(client.ok(&["start", unit])["workspace"].as_str().unwrap());
    shell.commit(files);
    shell
}
