//! What the index remembers of the folder, and of files that do not parse.

use std::collections::HashMap;

use accede_core::{Oid, Result};

use super::Index;

/// A file in the folder, when it last agreed with git.
pub struct FileRow {
    pub blob: Oid,
    /// Empty where the file's times are too recent to prove anything.
    pub stamp: String,
}

/// The paths that are `?1` or lie under it. The empty path stands for all.
const UNDER: &str =
    "path >= ?1 AND path < iif(?1 = '', x'ff', ?1 || '0') AND (?1 IN ('', path) OR path > ?1 || '/')";

impl Index {
    pub fn files(&self, under: &str) -> Result<HashMap<String, FileRow>> {
        let rows = self.rows(&format!("SELECT path, blob, stamp FROM files WHERE {UNDER}"), [under], |row| {
            Ok((row.get(0)?, FileRow { blob: Oid::new(row.get::<_, String>(1)?), stamp: row.get(2)? }))
        });
        Ok(rows?.into_iter().collect())
    }

    pub fn set_file(&self, path: &str, row: Option<&FileRow>) -> Result<()> {
        match row {
            Some(row) => {
                self.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [path, &row.blob, &row.stamp])
            }
            None => self.execute("DELETE FROM files WHERE path = ?", [path]),
        }
    }

    pub fn forget_files(&self) -> Result<()> {
        self.execute("DELETE FROM files", [])
    }

    pub fn forget_folder_problems(&self, under: &str) -> Result<()> {
        self.execute(&format!("DELETE FROM problems WHERE in_folder AND {UNDER}"), [under])
    }

    pub fn set_problem(&self, path: &str, in_folder: bool, message: Option<&str>) -> Result<()> {
        match message {
            Some(message) => {
                self.execute("INSERT OR REPLACE INTO problems VALUES (?, ?, ?)", (path, in_folder, message))
            }
            None => self.execute("DELETE FROM problems WHERE path = ? AND in_folder = ?", (path, in_folder)),
        }
    }

    /// Each path with its message. What the folder holds now is said in preference to what git holds.
    pub fn problems(&self) -> Result<Vec<(String, String)>> {
        self.rows("SELECT path, message, max(in_folder) FROM problems GROUP BY path", [], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }
}
