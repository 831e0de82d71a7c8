//! Reading objects through one long-lived `git cat-file`, so that a read starts no process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};
use std::sync::PoisonError;

use accede_core::{Context, Error, Oid, Result};

use crate::Repository;

pub struct Object {
    pub id: Oid,
    /// `blob`, `tree`, `commit` or `tag`.
    pub kind: String,
    pub size: usize,
    pub data: Vec<u8>,
}

pub struct Commit {
    pub id: Oid,
    pub tree: Oid,
    pub parents: Vec<Oid>,
    /// `Name <email> seconds zone`.
    pub author: String,
    pub message: String,
}

pub(crate) struct Reader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Reader {
    fn ask(&mut self, name: &str, contents: bool) -> io::Result<Option<Object>> {
        let request = format!("{} {name}\0", if contents { "contents" } else { "info" });
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(request.as_bytes())?;
        // A refusal repeats the name, which may itself hold newlines.
        let mut header = String::new();
        for _ in 0..=name.matches('\n').count() {
            if self.output.read_line(&mut header)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let words: Vec<&str> = header.split_whitespace().collect();
            if let [id, kind @ ("blob" | "tree" | "commit" | "tag"), size] = words[..]
                && let Ok(size) = size.parse()
            {
                let mut data = vec![0; if contents { size + 1 } else { 0 }];
                self.output.read_exact(&mut data)?;
                data.pop();
                return Ok(Some(Object { id: Oid::new(id), kind: kind.to_owned(), size, data }));
            }
        }
        Ok(None)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Waiting closes its input first, which ends it.
        let _ = self.child.wait();
    }
}

impl Repository {
    fn ask(&self, name: &str, contents: bool) -> Result<Option<Object>> {
        if name.contains('\0') {
            return Ok(None);
        }
        let mut slot = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut reader = match slot.take() {
            Some(reader) => reader,
            None => {
                let mut child = self.git(["cat-file", "--batch-command", "-z"]).spawn()?;
                let output = BufReader::new(child.stdout.take().expect("spawn pipes the output"));
                Reader { child, output }
            }
        };
        let object = reader.ask(name, contents).context(format_args!("read {name} from git"))?;
        *slot = Some(reader);
        Ok(object)
    }

    /// The object that a revision such as `main` or `HEAD:src/lib.rs` names now, with its contents.
    pub fn object(&self, name: &str) -> Result<Option<Object>> {
        match self.written_blobs.get(name) {
            Some(data) => Ok(Some(Object {
                id: Oid::new(name),
                kind: "blob".to_owned(),
                size: data.len(),
                data: data.to_vec(),
            })),
            None => self.ask(name, true),
        }
    }

    /// Like [`Repository::object`], with `data` left empty.
    pub fn object_header(&self, name: &str) -> Result<Option<Object>> {
        self.ask(name, false)
    }

    /// The commit that a revision names now.
    pub fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        Ok(self.object_header(&format!("{revision}^{{commit}}"))?.map(|object| object.id))
    }

    /// The contents of a file in a commit or tree.
    pub fn read_file(&self, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let object = self.object(&format!("{tree}:{path}"))?;
        Ok(object.filter(|object| object.kind == "blob").map(|object| object.data))
    }

    pub(crate) fn require(&self, name: &str) -> Result<Object> {
        self.object(name)?.ok_or_else(|| Error::failed("git", format!("git has no object {name}")))
    }

    pub fn commit(&self, revision: &str) -> Result<Commit> {
        let object = self.require(&format!("{revision}^{{commit}}"))?;
        let text = String::from_utf8_lossy(&object.data);
        let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let values = |name: &'static str| headers.lines().filter_map(move |line| line.strip_prefix(name));
        Ok(Commit {
            id: object.id,
            tree: Oid::new(values("tree ").next().unwrap_or_default()),
            parents: values("parent ").map(Oid::new).collect(),
            author: values("author ").next().unwrap_or_default().to_owned(),
            message: message.to_owned(),
        })
    }
}
