//! Writing objects without starting a process for each.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::panic::resume_unwind;
use std::thread;

use accede_core::{Context, Oid, Result};
use miniz_oxide::deflate::compress_to_vec_zlib;
use sha2::Digest;

use crate::{Entry, EntryKind, Repository};

/// From this many objects on, one pack is cheaper than a file for each.
const PACK_FROM: usize = 100;
/// How many files are synced at once. A disk takes little longer for several than for one.
const WRITERS: usize = 8;

/// The numbers are those of git's pack format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Commit = 1,
    Tree = 2,
    Blob = 3,
}

/// Objects that have their ids, and are not yet in the repository.
#[must_use]
pub struct Batch<'a> {
    repository: &'a Repository,
    sha256: bool,
    objects: HashMap<Oid, (ObjectKind, Vec<u8>)>,
}

impl Repository {
    pub fn batch(&self) -> Result<Batch<'_>> {
        let sha256 = self.config("extensions.objectformat")? == Some("sha256");
        Ok(Batch { repository: self, sha256, objects: HashMap::new() })
    }
}

impl Batch<'_> {
    pub fn is_sha256(&self) -> bool {
        self.sha256
    }

    /// The id that an object would have.
    pub fn id(&self, kind: ObjectKind, data: &[u8]) -> Oid {
        Oid::new(hex::encode(self.digest(&with_header(kind, data))))
    }

    pub fn add(&mut self, kind: ObjectKind, data: Vec<u8>) -> Oid {
        let id = self.id(kind, &data);
        self.objects.insert(id.clone(), (kind, data));
        id
    }

    /// The tree that results from setting files to blobs, or removing those set to `None`.
    /// `base` is a tree or commit that the repository already holds.
    pub fn edit_tree(&mut self, base: Option<&str>, edits: &BTreeMap<String, Option<Oid>>) -> Result<Oid> {
        let edits: Vec<_> = edits.iter().map(|(path, blob)| (path.as_str(), blob.as_ref())).collect();
        let tree = self.edit_folder(base, &edits)?;
        Ok(tree.unwrap_or_else(|| self.add(ObjectKind::Tree, Vec::new())))
    }

    fn edit_folder(&mut self, base: Option<&str>, edits: &[(&str, Option<&Oid>)]) -> Result<Option<Oid>> {
        let mut entries = base.map(|base| self.repository.entries(base)).transpose()?.unwrap_or_default();
        let mut folders: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        let mut changed = HashMap::new();
        for &(path, blob) in edits {
            match path.split_once('/') {
                Some((folder, rest)) => folders.entry(folder).or_default().push((rest, blob)),
                None => drop(changed.insert(path.as_bytes(), blob.map(|id| (EntryKind::File, id.clone())))),
            }
        }
        for (name, edits) in folders {
            let old =
                entries.iter().find(|entry| entry.kind == EntryKind::Folder && entry.name == name.as_bytes());
            match self.edit_folder(old.map(|entry| &*entry.id), &edits)? {
                Some(id) => drop(changed.insert(name.as_bytes(), Some((EntryKind::Folder, id)))),
                None => drop(changed.entry(name.as_bytes()).or_default()),
            }
        }
        entries.retain(|entry| !changed.contains_key(entry.name.as_slice()));
        for (name, entry) in changed {
            entries.extend(entry.map(|(kind, id)| Entry { name: name.to_vec(), kind, id }));
        }
        if entries.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.add(ObjectKind::Tree, encode_tree(entries)?)))
    }

    /// Puts the objects on disk, durably.
    pub fn write(&mut self) -> Result<()> {
        if self.objects.len() >= PACK_FROM {
            self.repository.durable_git(["index-pack", "--stdin"]).stdin(self.pack()).run()?;
        } else {
            self.write_all_loose().context("write a git object")?;
        }
        let Repository { recent_trees, written_blobs, .. } = self.repository;
        let tree_of = |commit: &[u8]| {
            let id = commit.strip_prefix(b"tree ")?.split(|&byte| byte == b'\n').next()?;
            self.objects.get(&Oid::new(str::from_utf8(id).ok()?))
        };
        for (id, (kind, data)) in &self.objects {
            match kind {
                ObjectKind::Blob => written_blobs.keep(id, data),
                ObjectKind::Tree => recent_trees.keep(id, data),
                ObjectKind::Commit => {
                    tree_of(data).into_iter().for_each(|(_, tree)| recent_trees.keep(id, tree))
                }
            }
        }
        self.objects.clear();
        Ok(())
    }

    fn write_all_loose(&self) -> io::Result<()> {
        let write_share = |writer: usize| {
            let mut share = self.objects.iter().skip(writer).step_by(WRITERS);
            share.try_for_each(|(id, (kind, data))| self.write_loose(id, *kind, data))
        };
        thread::scope(|scope| {
            let start = |writer| thread::Builder::new().spawn_scoped(scope, move || write_share(writer));
            let others: Vec<_> =
                (1..self.objects.len().min(WRITERS)).map(start).collect::<io::Result<_>>()?;
            write_share(0)?;
            others.into_iter().try_for_each(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }

    fn write_loose(&self, id: &str, kind: ObjectKind, data: &[u8]) -> io::Result<()> {
        let folder = self.repository.common_dir.join("objects").join(&id[..2]);
        fs::create_dir_all(&folder)?;
        // `git gc` removes a file with this prefix if a crash leaves it behind.
        let mut file = tempfile::Builder::new()
            .prefix("tmp_obj_")
            .permissions(Permissions::from_mode(0o444))
            .tempfile_in(&folder)?;
        file.write_all(&compress_to_vec_zlib(&with_header(kind, data), 1))?;
        file.as_file().sync_all()?;
        file.persist(folder.join(&id[2..]))?;
        Ok(())
    }

    fn pack(&self) -> Vec<u8> {
        let mut pack = b"PACK\0\0\0\x02".to_vec();
        pack.extend((self.objects.len() as u32).to_be_bytes());
        for (kind, data) in self.objects.values() {
            let (mut byte, mut size) = ((*kind as u8) << 4 | (data.len() & 15) as u8, data.len() >> 4);
            while size > 0 {
                pack.push(byte | 128);
                (byte, size) = ((size & 127) as u8, size >> 7);
            }
            pack.push(byte);
            pack.extend(compress_to_vec_zlib(data, 1));
        }
        pack.extend(self.digest(&pack));
        pack
    }

    fn digest(&self, bytes: &[u8]) -> Vec<u8> {
        if self.sha256 { sha2::Sha256::digest(bytes).to_vec() } else { sha1::Sha1::digest(bytes).to_vec() }
    }
}

fn with_header(kind: ObjectKind, data: &[u8]) -> Vec<u8> {
    let name = match kind {
        ObjectKind::Commit => "commit",
        ObjectKind::Tree => "tree",
        ObjectKind::Blob => "blob",
    };
    [format!("{name} {}\0", data.len()).as_bytes(), data].concat()
}

fn encode_tree(mut entries: Vec<Entry>) -> Result<Vec<u8>> {
    // Git sorts a folder as if its name ended in a slash.
    fn key(entry: &Entry) -> impl Iterator<Item = u8> {
        entry.name.iter().copied().chain((entry.kind == EntryKind::Folder).then_some(b'/'))
    }
    entries.sort_by(|a, b| key(a).cmp(key(b)));
    let mut data = Vec::new();
    for Entry { name, kind, id } in entries {
        data.extend(match kind {
            EntryKind::Folder => &b"40000 "[..],
            EntryKind::File => b"100644 ",
            EntryKind::Executable => b"100755 ",
            EntryKind::Link => b"120000 ",
            EntryKind::Submodule => b"160000 ",
        });
        data.extend(name);
        data.push(0);
        let start = data.len();
        data.resize(start + id.len() / 2, 0);
        hex::decode_to_slice(&*id, &mut data[start..]).context("read an object id")?;
    }
    Ok(data)
}
