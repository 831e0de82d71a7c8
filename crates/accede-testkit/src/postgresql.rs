use std::io::{BufRead, BufReader};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

use postgres::{Client, NoTls};

use crate::{Certificate, INSTALL, free_port};

const NOBODY: u32 = 65_534;

/// Runs the server until its input closes, which happens however the tests end, and then removes it.
const SUPERVISOR: &str = r#"
trap exit PIPE TERM
trap '"$1/pg_ctl" -D data -m immediate stop >/dev/null 2>&1; rm -rf "$PWD"' EXIT
bin=$1 password=$2
echo "$password" >password
"$bin/initdb" -D data -U accede --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync >/dev/null || exit
cp server.crt server.key data
# Unoptimised, SCRAM would take most of each command's time, so only TLS uses it.
printf 'hostssl all all all scram-sha-256\nhostnossl all all all password\n' >data/pg_hba.conf
for port in $3; do
    options="-p $port -h 127.0.0.1 -k '' -c ssl=on -c max_connections=200"
    if "$bin/pg_ctl" -D data -l log -w -o "$options" start </dev/null >/dev/null; then
        echo "$port"
        read -r _
        exit
    fi
done
cat log >&2
"#;

/// A PostgreSQL server of the tests' own, with a password and TLS.
pub struct Postgres {
    supervisor: Child,
    port: u16,
    certificate: Certificate,
    databases: AtomicUsize,
}

impl Postgres {
    pub const PASSWORD: &str = "scratch-password";

    /// One server for the whole test binary.
    pub fn shared() -> &'static Self {
        static SERVER: OnceLock<Postgres> = OnceLock::new();
        SERVER.get_or_init(Self::start)
    }

    pub fn start() -> Self {
        let programs = programs();
        // Under /tmp, since another user may not be able to reach the usual temporary folder.
        let directory =
            tempfile::Builder::new().prefix("accede-postgres-").tempdir_in("/tmp").unwrap().keep();
        let certificate = Certificate::create(&directory);
        let ports = [(); 3].map(|()| free_port().to_string()).join(" ");
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SUPERVISOR, "sh"]).arg(programs).args([Self::PASSWORD, &ports]);
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("LC_ALL", "C")
            .current_dir(&directory)
            .process_group(0);
        // PostgreSQL refuses to run as root.
        if rustix::process::geteuid().is_root() {
            for path in [&directory, &certificate.certificate, &certificate.key] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
            command.uid(NOBODY).gid(NOBODY);
        }
        let mut supervisor = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut port = String::new();
        BufReader::new(supervisor.stdout.take().unwrap()).read_line(&mut port).unwrap();
        let port = port.trim().parse().expect("PostgreSQL did not start");
        Self { supervisor, port, certificate, databases: AtomicUsize::new(0) }
    }

    /// Creates an empty database, and gives its URL.
    pub fn new_database(&self) -> String {
        let url = |name: &str| format!("postgres://accede:{}@localhost:{}/{name}", Self::PASSWORD, self.port);
        let name = format!("test_{}", self.databases.fetch_add(1, Ordering::Relaxed));
        Self::connect(&url("postgres")).batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        url(&name)
    }

    pub fn connect(url: &str) -> Client {
        Client::connect(url, NoTls).unwrap()
    }

    /// The file to give as `sslrootcert`.
    pub fn authority(&self) -> &Path {
        &self.certificate.authority
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.supervisor.wait();
    }
}

/// Debian keeps the server's programs off the path.
fn programs() -> PathBuf {
    let debian = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path().join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let found = debian.chain(env::split_paths(&path)).find(|directory| directory.join("initdb").exists());
    found.unwrap_or_else(|| panic!("PostgreSQL is not installed: {INSTALL}"))
}
