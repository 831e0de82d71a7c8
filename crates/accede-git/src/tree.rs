//! Listing and comparing trees. A comparison opens only the folders that differ.

use std::collections::BTreeMap;

use accede_core::{Change, Error, Oid, Result};

use crate::Repository;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Folder,
    File,
    Executable,
    Link,
    Submodule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: Vec<u8>,
    pub kind: EntryKind,
    pub id: Oid,
}

impl Repository {
    /// The direct entries of a tree, or of a commit's tree.
    pub fn entries(&self, tree: &str) -> Result<Vec<Entry>> {
        let parse = |data: &[u8], id: &str| {
            parse_tree(data, id.len() / 2)
                .ok_or_else(|| Error::failed("git", format!("tree {id} is damaged")))
        };
        if let Some(data) = self.recent_trees.get(tree) {
            return parse(&data, tree);
        }
        let object = self.require(&format!("{tree}^{{tree}}"))?;
        // Any name but a whole id may come to mean another tree.
        if tree.len() == object.id.len() && tree.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            self.recent_trees.keep(tree, &object.data);
        }
        parse(&object.data, &object.id)
    }

    /// Every regular file in a tree, with its blob, optionally only at or under some paths.
    pub fn files(&self, tree: &str, under: &[&str]) -> Result<Vec<(String, Oid)>> {
        let rows = self.git(["ls-tree", "-r", "-z", "--full-tree", tree]).paths(under).fields()?;
        let parse = |row: &String| {
            let (details, path) = row.strip_prefix("100")?.split_once('\t')?;
            Some((path.to_owned(), Oid::new(details.rsplit(' ').next()?)))
        };
        Ok(rows.iter().filter_map(parse).collect())
    }

    /// The paths that differ between two trees or commits. A rename is a removal and an addition.
    pub fn diff(&self, old: &str, new: &str) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let mut pending = vec![(String::new(), [Some(Oid::new(old)), Some(Oid::new(new))])];
        while let Some((folder, trees)) = pending.pop() {
            let mut pairs: BTreeMap<_, [Option<(EntryKind, Oid)>; 2]> = BTreeMap::new();
            for (side, tree) in trees.iter().enumerate() {
                let Some(tree) = tree else { continue };
                for Entry { name, kind, id } in self.entries(tree)? {
                    pairs.entry((name, kind == EntryKind::Folder)).or_default()[side] = Some((kind, id));
                }
            }
            for ((name, is_folder), pair) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
                let path = format!("{folder}{}", String::from_utf8_lossy(&name));
                let [old, new] = pair.map(|side| side.map(|(_, id)| id));
                match is_folder {
                    true => pending.push((path + "/", [old, new])),
                    false => changes.push(Change { path, old, new }),
                }
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// A unified diff for a reader, of the given paths or of everything.
    pub fn patch(&self, old: &str, new: &str, paths: &[&str]) -> Result<String> {
        // In a workspace, its own attributes could have the change shown as binary.
        self.trusted_git(["diff-tree", "-r", "-p", "-M", "--no-color", old, new]).paths(paths).text()
    }
}

fn parse_tree(mut data: &[u8], id_length: usize) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    while !data.is_empty() {
        let space = data.iter().position(|&byte| byte == b' ')?;
        let end = data.iter().position(|&byte| byte == 0)?;
        let kind = match &data[..space] {
            b"40000" | b"040000" => EntryKind::Folder,
            b"100755" => EntryKind::Executable,
            b"120000" => EntryKind::Link,
            b"160000" => EntryKind::Submodule,
            _ => EntryKind::File,
        };
        let (id, rest) = data[end + 1..].split_at_checked(id_length)?;
        entries.push(Entry { name: data.get(space + 1..end)?.to_vec(), kind, id: Oid::new(hex::encode(id)) });
        data = rest;
    }
    Some(entries)
}
