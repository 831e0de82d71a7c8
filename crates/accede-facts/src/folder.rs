//! The folder in which people read and edit facts. An edit is committed by the next operation, and a file
//! that holds one is never written over.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use accede_core::{Change, Context, Oid, Result};
use accede_git::ObjectKind;
use walkdir::WalkDir;

use crate::draft::Draft;
use crate::index::FileRow;
use crate::markdown::FILE_LIMIT;
use crate::ontology::Ontology;
use crate::store::Locked;
use crate::watch::Watch;
use crate::{Fact, Facts, layout};

/// A file system's clock may tick this slowly, so a newer time does not prove that a file is unchanged.
const CLOCK_TICK: Duration = Duration::from_secs(2);
/// From this many files on, one sync of the file system is cheaper than one for each.
const SYNC_ALL_FROM: usize = 100;

/// Edits that have just been committed: what each file held, or `None` if it was deleted.
pub(crate) type Absorbed = HashMap<String, Option<Vec<u8>>>;

fn stamp(file: &Metadata) -> String {
    format!("{} {} {}.{}", file.ino(), file.len(), file.mtime(), file.mtime_nsec())
}

/// Reads no more than is needed to see that a file is too large.
pub(crate) fn read(file: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match File::open(file).and_then(|file| file.take(FILE_LIMIT as u64 + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(|_| Some(bytes)),
    }
}

/// Replaces a file. Its time is set back, so that an edit in the same instant still changes its stamp.
fn write(file: &Path, bytes: &[u8], sync: bool) -> io::Result<String> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let mut temporary =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    temporary.write_all(bytes)?;
    temporary.as_file().set_modified(SystemTime::now() - 2 * CLOCK_TICK)?;
    let stamp = stamp(&temporary.as_file().metadata()?);
    // After a power cut, a file that was lost or left old would be taken for a person's edit.
    if sync {
        temporary.as_file().sync_all()?;
    }
    temporary.persist(file)?;
    if sync {
        File::open(folder)?.sync_all()?;
    }
    Ok(stamp)
}

impl Facts {
    pub(crate) fn folder(&self) -> PathBuf {
        self.home.join("files")
    }

    /// Whether a file's contents say the same as a blob, whatever its line endings.
    fn says_the_same(&self, bytes: &[u8], blob: &Oid) -> Result<bool> {
        if self.repository.batch()?.id(ObjectKind::Blob, bytes) == *blob {
            return Ok(true);
        }
        Ok(Fact::parse(bytes).is_ok_and(|fact| self.fact_in(blob).is_ok_and(|known| known == Some(fact))))
    }

    /// Shows changes from git in the folder, except in files that hold an edit that is not yet committed.
    pub(crate) fn write_files(&self, head: &Oid, changes: &[Change], absorbed: &Absorbed) -> Result<()> {
        let editable = changes.iter().filter(|change| layout::is_editable(&change.path));
        let mut wanted: BTreeMap<&str, Option<Oid>> =
            editable.map(|change| (&*change.path, change.new.clone())).collect();
        for path in absorbed.keys() {
            wanted.insert(path, self.blob_at(head, path)?);
        }
        let sync_each = wanted.len() < SYNC_ALL_FROM;
        fs::create_dir_all(self.folder().join("kb")).context("create the folder of facts")?;
        for (path, blob) in wanted {
            if let Err(error) = self.write_file(path, blob, absorbed.get(path), sync_each) {
                // The commit stands. The file is tried again whenever the whole folder is looked at.
                self.index.set_problem(path, true, Some(&error.message))?;
            }
        }
        if !sync_each {
            sync_file_system(&self.folder()).context("sync the folder of facts")?;
        }
        Ok(())
    }

    fn write_file(
        &self,
        path: &str,
        blob: Option<Oid>,
        absorbed: Option<&Option<Vec<u8>>>,
        sync: bool,
    ) -> Result<()> {
        let file = self.folder().join(path);
        let (now, row) = (read(&file).context("read it")?, self.index.files(path)?.remove(path));
        let wanted = blob
            .as_ref()
            .map(|blob| self.repository.object(blob))
            .transpose()?
            .flatten()
            .map(|object| object.data);
        let unedited = match (&now, &row) {
            _ if now == wanted || absorbed == Some(&now) => true,
            (Some(bytes), Some(row)) => self.says_the_same(bytes, &row.blob)?,
            (now, row) => now.is_none() && row.is_none(),
        };
        match (unedited, blob.zip(wanted)) {
            (false, _) => Ok(()),
            (true, Some((blob, bytes))) => {
                let stamp = if now.as_ref() == Some(&bytes) {
                    String::new()
                } else {
                    write(&file, &bytes, sync).context("write it")?
                };
                self.index.set_file(path, Some(&FileRow { blob, stamp }))
            }
            (true, None) => {
                if now.is_some() {
                    fs::remove_file(&file).context("remove it")?;
                    File::open(file.parent().unwrap_or(&file))
                        .and_then(|folder| folder.sync_all())
                        .context("remove it")?;
                }
                self.index.set_file(path, None)
            }
        }
    }

    /// Commits what people have changed in the folder.
    pub(crate) fn absorb_edits(&self, locked: &mut Locked) -> Result<()> {
        // If this fails half way the watch is dropped, so the next call looks at everything.
        let mut watch = self.watch.take();
        if !self.folder().join("kb").is_dir() {
            // Losing the folder is not a decision to retract every fact.
            self.index.forget_files()?;
            self.index.set_meta("head", "")?;
            self.catch_up(locked, &Absorbed::new())?;
            watch = None;
        }
        let places = watch.as_mut().and_then(Watch::changes).unwrap_or_else(|| {
            watch = self.settings.long_lived.then(Watch::new).flatten();
            BTreeSet::from([String::new()])
        });
        let mut suspects = BTreeMap::new();
        for place in &places {
            self.scan(place, &mut watch, &mut suspects)?;
        }
        if !suspects.is_empty() {
            self.absorb(locked, suspects)?;
        }
        self.watch.replace(watch);
        Ok(())
    }

    /// Finds the files at or under `place` whose stamps are not those in the index.
    fn scan(
        &self,
        place: &str,
        watch: &mut Option<Watch>,
        suspects: &mut BTreeMap<String, Option<FileRow>>,
    ) -> Result<()> {
        let folder = self.folder();
        let mut rows = self.index.files(place)?;
        self.index.forget_folder_problems(place)?;
        for entry in WalkDir::new(folder.join(place)).into_iter().flatten() {
            let Some(path) = entry.path().strip_prefix(&folder).ok().and_then(Path::to_str) else { continue };
            if entry.file_type().is_dir() {
                watch.take_if(|watch| !watch.add(entry.path(), path));
            } else if layout::is_editable(path) && entry.file_type().is_file() {
                let row = rows.remove(path);
                if !row
                    .as_ref()
                    .is_some_and(|row| entry.metadata().is_ok_and(|file| stamp(&file) == row.stamp))
                {
                    suspects.insert(path.to_owned(), row);
                }
            }
        }
        suspects.extend(rows.into_iter().map(|(path, row)| (path, Some(row))));
        Ok(())
    }

    fn absorb(&self, locked: &mut Locked, suspects: BTreeMap<String, Option<FileRow>>) -> Result<()> {
        let mut draft = self.draft(&locked.head, format!("edited by hand@{}", self.identity.writer))?;
        let (mut absorbed, mut added) = (Absorbed::new(), HashMap::new());
        let transaction = self.index.transaction()?;
        let mut deleted = Vec::new();
        for (path, row) in suspects {
            let file = self.folder().join(&path);
            let settled = fs::metadata(&file)
                .ok()
                .filter(|file| file.modified().is_ok_and(|time| time + CLOCK_TICK < SystemTime::now()));
            let head = self.blob_at(&locked.head, &path)?;
            let base = row.map(|row| row.blob).or_else(|| head.clone());
            match read(&file) {
                Err(error) => self.index.set_problem(&path, true, Some(&error.to_string()))?,
                // An editor that saves by renaming has moved the file aside, and is about to write it.
                Ok(None) if self.folder().join(format!("{path}~")).exists() => {}
                Ok(None) => {
                    // A deletion gives way to a change that arrived meanwhile.
                    deleted.extend((base == head).then(|| path.clone()));
                    absorbed.insert(path, None);
                }
                Ok(Some(bytes)) => match &base {
                    Some(blob) if self.says_the_same(&bytes, blob)? => {
                        let stamp = settled.as_ref().map(stamp).unwrap_or_default();
                        self.index.set_file(&path, Some(&FileRow { blob: blob.clone(), stamp }))?;
                        absorbed.extend((base != head).then_some((path, Some(bytes))));
                    }
                    _ => match self.absorb_edit(&mut draft, &path, &bytes, base.as_ref(), head.as_ref()) {
                        Err(error) => self.index.set_problem(&path, true, Some(&error.message))?,
                        Ok(key) => {
                            added.extend(key.map(|key| (key, path.clone())));
                            absorbed.insert(path, Some(bytes));
                        }
                    },
                },
            }
        }
        transaction.commit().context("update the index of facts")?;
        for path in deleted {
            match self.index.fact(&path)? {
                Some(stored) => {
                    let moved = added.get(&stored.key).map(String::as_str);
                    draft.retire(
                        &stored,
                        if moved.is_some() { "its file was moved" } else { "its file was deleted" },
                        moved,
                        None,
                    )?;
                }
                None => draft.set(&path, None),
            }
        }
        if draft.is_empty() {
            return self.catch_up(locked, &absorbed);
        }
        let commit = draft.commit(&[&locked.head], "edit", "files changed by hand")?;
        self.advance(locked, commit, &absorbed)
    }

    /// Takes one edited file, merged with whatever arrived since it was written. Gives the key of its claim.
    fn absorb_edit(
        &self,
        draft: &mut Draft,
        path: &str,
        bytes: &[u8],
        base: Option<&Oid>,
        head: Option<&Oid>,
    ) -> Result<Option<String>> {
        if path == layout::ONTOLOGY_FILE {
            Ontology::parse(bytes)?;
            draft.put(path, bytes);
            return Ok(None);
        }
        let edited = Fact::parse(bytes)?;
        match head.filter(|_| base != head).map(|head| self.fact_in(head)).transpose()?.flatten() {
            Some(arrived) => drop(draft.put(path, self.merge_versions(path, base, &edited, &arrived, true)?)),
            None => drop(draft.put(path, bytes)),
        }
        if base.is_none() {
            draft.reinstate(path);
        }
        Ok(Some(edited.claim.key()))
    }
}

#[cfg(target_os = "linux")]
fn sync_file_system(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(folder)?)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(_: &Path) -> io::Result<()> {
    rustix::fs::sync();
    Ok(())
}
