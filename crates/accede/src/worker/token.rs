//! Keeping a worker's token from the code that it runs.

use std::io::{self, BufRead, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use accede_core::{Context, Error, Result};

const VARIABLE: &str = "ACCEDE_TOKEN";
/// What any pipe holds with no reader.
const LONGEST: usize = 512;

/// Gives the token, once it is nowhere but in this process's memory, and that is closed to its children.
///
/// `/proc` shows the environment that a program began with, whatever it removes later. So with the token there,
/// this process begins again without it, and reads it from a pipe.
pub fn take(from_stdin: bool) -> Result<String> {
    if let Some(token) = std::env::var_os(VARIABLE) {
        let mut again = Command::new(std::env::current_exe().context("find accede")?);
        again.args(std::env::args_os().skip(1)).env_remove(VARIABLE);
        if !from_stdin {
            let (reader, mut writer) = io::pipe().context("make a pipe")?;
            let bytes = token.as_encoded_bytes().trim_ascii();
            writer.write_all(&bytes[..bytes.len().min(LONGEST)]).context("pass on the token")?;
            again.arg("--token-stdin").stdin(reader);
        }
        return Err(again.exec()).context("start again without the token");
    }
    close_memory()?;
    let mut token = String::new();
    if from_stdin {
        io::stdin().lock().take(LONGEST as u64).read_line(&mut token).context("read the token")?;
    }
    Some(token.trim().to_owned()).filter(|token| !token.is_empty()).ok_or_else(|| {
        Error::refused("bad-token", format!("a worker needs a token, in {VARIABLE} or with --token-stdin"))
            .hint("an owner makes one: accede token issue NAME --worker")
    })
}

/// Other processes of the same user, unless that is root, can then read neither its memory nor its environment.
pub fn close_memory() -> Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
        .context("close this process's memory")?;
    Ok(())
}
