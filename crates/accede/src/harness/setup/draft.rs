//! One file as setup would leave it.

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use accede_core::source::Source;
use accede_core::{Context, Error, Result};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Draft {
    pub name: &'static str,
    path: PathBuf,
    original: String,
    /// With no byte-order mark. Empty for a file that is absent, or that should go.
    pub text: String,
    pub changes: Vec<String>,
}

impl Draft {
    pub fn open(top: &Path, name: &'static str) -> Result<Self> {
        let path = top.join(name);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.context(format_args!("read {name}"))?,
        };
        Source::new(name, "bad-settings", &bytes)?;
        let original = String::from_utf8(bytes).map_err(|cause| unusable(name, cause))?;
        let text = original.trim_start_matches(BYTE_ORDER_MARK).to_owned();
        Ok(Self { name, path, original, text, changes: Vec::new() })
    }

    /// Replaces the file whole, keeping its permissions, and any link that leads to it.
    pub fn save(&self, top: &Path) -> Result<()> {
        let mark = if self.original.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let text = format!("{mark}{}", self.text);
        if self.changes.is_empty() || text == self.original {
            return Ok(());
        }
        if self.text.is_empty() && !self.path.is_symlink() {
            fs::remove_file(&self.path).context(format_args!("remove {}", self.name))?;
            // It stops at the first folder that holds something else.
            let _ = self
                .path
                .ancestors()
                .skip(1)
                .take_while(|folder| *folder != top)
                .try_for_each(fs::remove_dir);
            return Ok(());
        }
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let write = || {
            let folder = path.parent().unwrap_or(top);
            fs::create_dir_all(folder)?;
            let mut file = tempfile::Builder::new()
                .permissions(fs::Permissions::from_mode(0o666))
                .tempfile_in(folder)?;
            if let Ok(old) = fs::metadata(&path) {
                file.as_file().set_permissions(old.permissions())?;
            }
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            std::io::Result::Ok(file.persist(&path).map(drop)?)
        };
        write().context(format_args!("write {}", self.name))
    }

    /// Whether the file goes once nothing is left in it. A link stays, and must lead to something that parses.
    pub fn can_vanish(&self) -> bool {
        !self.path.is_symlink()
    }
}

pub fn unusable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::input("bad-settings", format!("{name}: {cause}"))
        .hint("mend it, and repeat the command; no file was changed")
}
