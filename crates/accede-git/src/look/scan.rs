//! Comparing a worktree's folders with its index.
//!
//! Listing a folder costs more than looking at all its files. So a folder that held nothing untracked is
//! remembered by a fingerprint of its change time and tracked names, and not listed again while that holds.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use rustix::fd::OwnedFd;
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat, openat, statat};
use sha1::{Digest, Sha1};

use super::index::{Entry, Stamp};

/// Fewer folders than this do not repay starting a thread.
const FOLDERS_PER_THREAD: usize = 200;
const OPEN_FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

pub type Fingerprint = [u8; 8];

#[derive(Default)]
pub struct Found {
    /// Tracked paths that may differ from the index.
    pub changed: Vec<Vec<u8>>,
    /// Files and whole folders that the index does not know, ignored or not.
    pub untracked: Vec<Vec<u8>>,
    /// The sorted fingerprints of the folders that hold nothing untracked.
    pub tidy: Vec<Fingerprint>,
}

struct Folder<'a> {
    /// Empty, or ending in a slash.
    prefix: &'a [u8],
    /// Sorted by name. A subfolder has no entry.
    children: Vec<(&'a [u8], Option<&'a Entry<'a>>)>,
}

struct Scan<'a> {
    top: &'a Path,
    handle: OwnedFd,
    index_written: (u32, u32),
    /// `None` in a tree that git has only just made, where nothing needs looking at.
    tidy: Option<&'a [Fingerprint]>,
}

/// `None` if a tracked folder is missing or unreadable.
pub fn scan(top: &Path, entries: &[Entry], index_file: &Stat, tidy: Option<&[Fingerprint]>) -> Option<Found> {
    let handle = rustix::fs::open(top, OPEN_FOLDER, Mode::empty()).ok()?;
    let scan = Scan { top, handle, index_written: stamp(index_file).modified, tidy };
    let folders = folders(entries);
    let next = AtomicUsize::new(0);
    let work = || {
        let mut found = Found::default();
        while let Some(folder) = folders.get(next.fetch_add(1, Ordering::Relaxed)) {
            scan.folder(folder, &mut found)?;
        }
        Some(found)
    };
    let helpers = (folders.len() / FOLDERS_PER_THREAD).min(thread::available_parallelism().ok()?.get() - 1);
    thread::scope(|scope| {
        let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(work)).collect();
        let mut found = work()?;
        for helper in helpers {
            let more = helper.join().ok()??;
            found.changed.extend(more.changed);
            found.untracked.extend(more.untracked);
            found.tidy.extend(more.tidy);
        }
        found.tidy.sort_unstable();
        Some(found)
    })
}

fn folders<'a>(entries: &'a [Entry<'a>]) -> Vec<Folder<'a>> {
    let mut folders = Vec::new();
    let mut pending: Vec<(&[u8], _)> = vec![(b"", entries)];
    while let Some((prefix, mut rest)) = pending.pop() {
        let mut children = Vec::new();
        while let Some(entry) = rest.first() {
            let below = &entry.path[prefix.len()..];
            let Some(slash) = below.iter().position(|&byte| byte == b'/') else {
                children.push((below, Some(entry)));
                rest = &rest[1..];
                continue;
            };
            let inner = &entry.path[..=prefix.len() + slash];
            let (inside, after) =
                rest.split_at(rest.iter().take_while(|entry| entry.path.starts_with(inner)).count());
            children.push((&below[..slash], None));
            pending.push((inner, inside));
            rest = after;
        }
        children.sort_unstable_by_key(|(name, _)| *name);
        folders.push(Folder { prefix, children });
    }
    folders
}

impl Scan<'_> {
    fn folder(&self, folder: &Folder, found: &mut Found) -> Option<()> {
        let path = folder.prefix.strip_suffix(b"/").unwrap_or(b".");
        let stat = statat(&self.handle, path, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        FileType::from_raw_mode(stat.st_mode).is_dir().then_some(())?;
        let Stamp { changed, inode, .. } = stamp(&stat);
        let mut hasher = DefaultHasher::new();
        (changed, inode).hash(&mut hasher);
        folder.children.iter().for_each(|(name, _)| name.hash(&mut hasher));
        let fingerprint = hasher.finish().to_be_bytes();

        let untracked_before = found.untracked.len();
        if let Some(tidy) = self.tidy {
            for entry in folder.children.iter().filter_map(|(_, entry)| *entry) {
                let stat = statat(&self.handle, entry.path, AtFlags::SYMLINK_NOFOLLOW);
                if !stat.is_ok_and(|stat| self.is_unchanged(entry, &stamp(&stat))) {
                    found.changed.push(entry.path.to_vec());
                }
            }
            if tidy.binary_search(&fingerprint).is_err() {
                self.list(path, folder, &mut found.untracked)?;
            }
        }
        // A change time from before the index was written is past, so any further change alters it.
        if found.untracked.len() == untracked_before && changed < self.index_written {
            found.tidy.push(fingerprint);
        }
        Some(())
    }

    fn list(&self, path: &[u8], folder: &Folder, untracked: &mut Vec<Vec<u8>>) -> Option<()> {
        for item in Dir::new(openat(&self.handle, path, OPEN_FOLDER, Mode::empty()).ok()?).ok()? {
            let item = item.ok()?;
            let name = item.file_name().to_bytes();
            let is_tracked = || folder.children.binary_search_by_key(&name, |(name, _)| name).is_ok();
            if !matches!(name, b"." | b".." | b".git") && !is_tracked() {
                untracked.push([folder.prefix, name].concat());
            }
        }
        Some(())
    }

    fn is_unchanged(&self, entry: &Entry, now: &Stamp) -> bool {
        // A file written in the same clock tick as the index could have changed again unseen.
        // Git marks one that did by a size of 0, which an emptied file also has.
        let is_certain = now.modified < self.index_written && (now.size > 0 || is_blob(b"", entry.id));
        let contents = || fs::read(self.top.join(OsStr::from_bytes(entry.path)));
        entry.stamp() == *now && (is_certain || contents().is_ok_and(|contents| is_blob(&contents, entry.id)))
    }
}

fn is_blob(contents: &[u8], id: &[u8]) -> bool {
    Sha1::new().chain_update(format!("blob {}\0", contents.len())).chain_update(contents).finalize()[..]
        == *id
}

fn stamp(stat: &Stat) -> Stamp {
    let mode = match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile if stat.st_mode & 0o100 == 0 => 0o100644,
        FileType::RegularFile => 0o100755,
        FileType::Symlink => 0o120000,
        // Matches no entry, so git is always asked about a submodule.
        _ => 0,
    };
    Stamp {
        changed: (stat.st_ctime as u32, stat.st_ctime_nsec as u32),
        modified: (stat.st_mtime as u32, stat.st_mtime_nsec as u32),
        inode: stat.st_ino as u32,
        mode,
        size: stat.st_size as u32,
    }
}
