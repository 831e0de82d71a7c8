//! Turns attempts into accesses. A call's result is never seen, so the file system is asked.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::Access;

#[derive(Default)]
pub struct Journal {
    /// What each attempt came to, since most are repeated many times.
    known: HashMap<Access, Option<Access>>,
    /// Paths that did not exist when first written, and may prove temporary.
    made: HashSet<PathBuf>,
    pub unrecorded: Vec<Access>,
}

impl Journal {
    /// Gives the access, if the attempt comes to one.
    pub fn note(&mut self, attempt: Access) -> Option<&Access> {
        if !self.known.contains_key(&attempt) {
            let access = match &attempt {
                Access::Read(path) | Access::Write(path) if is_device(path) => None,
                // A file that is missing now may exist at the next attempt.
                Access::Read(path) => Some(Access::Read(regular_file(path)?)),
                Access::Program(path) => Some(Access::Program(regular_file(path)?)),
                Access::Socket(path) => Some(Access::Socket(path.canonicalize().ok()?)),
                Access::Write(path) => self.written(path)?.map(Access::Write),
                Access::Address(_) => Some(attempt.clone()),
            };
            let is_own = |access: &Access| matches!(access, Access::Read(path) if self.made.contains(path));
            let access = access.filter(|access| !is_own(access));
            self.unrecorded.extend(access.clone());
            self.known.insert(attempt.clone(), access);
        }
        self.known[&attempt].as_ref()
    }

    /// The file, unless it is new; `None` if even its folder is missing.
    fn written(&mut self, path: &Path) -> Option<Option<PathBuf>> {
        if let Some(file) = regular_file(path) {
            return Some(Some(file).filter(|file| !self.made.contains(file)));
        }
        if !path.exists() {
            self.made.insert(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        }
        Some(None)
    }

    /// Counts as written the new files that still exist.
    pub fn settle(&mut self) {
        let lasting = self.made.extract_if(|path| path.symlink_metadata().is_ok());
        self.unrecorded.extend(lasting.map(Access::Write));
    }
}

fn is_device(path: &Path) -> bool {
    ["/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm")
}

fn regular_file(path: &Path) -> Option<PathBuf> {
    path.is_file().then(|| path.canonicalize().ok())?
}
