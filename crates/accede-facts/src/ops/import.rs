//! Bringing in a knomit repository, or any folder of Markdown notes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use accede_core::{Context, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::draft::Draft;
use crate::ontology::Ontology;
use crate::{Caller, Fact, Facts, Problem, folder, layout, merge, text};

/// Bring in a knomit repository, or a folder of Markdown notes.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// A checkout of a knomit repository, a folder of Markdown notes, or one note.
    #[arg(value_name = "DIR")]
    pub path: PathBuf,
    /// The topic that notes are filed under. knomit's facts keep their own.
    #[arg(long)]
    pub topic: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Imported {
    /// New facts.
    pub imported: usize,
    /// Files that added to a fact that was here. A clashing text is kept as a dispute.
    pub merged: usize,
    /// Files that brought nothing new, or whose fact has been retired here.
    pub unchanged: usize,
    /// Files that were left out, and why.
    pub problems: Vec<Problem>,
}

impl Facts {
    pub fn import(&self, caller: &Caller, request: &Import) -> Result<Imported> {
        let remote = || {
            Error::input("bad-request", "a server cannot read your folder")
                .hint("import in a clone, then sync")
        };
        let root = caller.directory.as_ref().ok_or_else(remote)?.join(&request.path);
        let root = root
            .canonicalize()
            .map_err(|error| Error::input("bad-request", format!("{}: {error}", request.path.display())))?;
        let topic = layout::check_topic(request.topic.as_deref().unwrap_or(layout::DEFAULT_TOPIC))?;
        // A knomit repository, or the kb folder of one.
        let top = [Some(&*root), root.parent().filter(|_| root.ends_with("kb"))]
            .into_iter()
            .flatten()
            .find(|top| top.join("kb").is_dir());
        let facts_only = top.filter(|top| [".knomit", ".accede"].iter().any(|name| top.join(name).exists()));

        let mut locked = self.begin()?;
        let mut draft = self.draft(&locked.head, self.source(caller))?;
        let mut imported = Imported::default();
        let mut written = HashSet::new();
        let walk = WalkDir::new(facts_only.map_or(root.clone(), |top| top.join("kb")))
            .sort_by_file_name()
            .into_iter();
        for entry in walk.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        }) {
            let entry = entry.context(format_args!("read {}", root.display()))?;
            let file = entry.path();
            if !entry.file_type().is_file()
                || !file
                    .extension()
                    .is_some_and(|ending| ending.eq_ignore_ascii_case("md") || ending == "markdown")
            {
                continue;
            }
            let path = top
                .and_then(|top| file.strip_prefix(top).ok()?.to_str())
                .filter(|path| layout::is_fact(path));
            let note_topic = folder_topic(&topic, file.strip_prefix(&root).unwrap_or(file));
            let read = folder::read(file).context("read it").map(Option::unwrap_or_default);
            if let Err(error) = read.and_then(|bytes| {
                self.import_file(&mut draft, file, &bytes, path, &note_topic, &mut written, &mut imported)
            }) {
                imported.problems.push(Problem {
                    file: file.display().to_string(),
                    message: error.message,
                    path: String::new(),
                });
            }
        }
        if let Some(top) = facts_only {
            self.import_ontology(&mut draft, &locked.head, &top.join(layout::ONTOLOGY_FILE), &mut imported)?;
        } else if !written.is_empty() && top.is_none() {
            self.check_ontology(&locked.head, &topic)?;
        }
        draft.save(
            &mut locked,
            "import",
            &format!("{} new and {} merged", imported.imported, imported.merged),
        )?;
        Ok(imported)
    }

    /// `path` is the place that the file asks for. `written` holds the paths and the keys of this import so far.
    #[expect(clippy::too_many_arguments, reason = "they are the state of one loop")]
    fn import_file(
        &self,
        draft: &mut Draft,
        file: &Path,
        bytes: &[u8],
        path: Option<&str>,
        topic: &str,
        written: &mut HashSet<String>,
        imported: &mut Imported,
    ) -> Result<()> {
        let strict = path.and_then(|_| Fact::parse(bytes).ok());
        let verbatim = strict.is_some();
        let fact = strict.map_or_else(
            || Fact::parse_note(bytes, &file.file_stem().unwrap_or_default().to_string_lossy()),
            Ok,
        )?;
        let key = fact.claim.key();
        let known = match path {
            Some(path) => self.index.fact(path)?,
            None => self.holder_of(&fact.claim)?,
        };
        if let Some(stored) = known {
            let mut merged = match path {
                Some(_) => merge(None, &stored.fact, &fact),
                None => merge::absorb(&stored.fact, &fact, &[]),
            };
            merged.bring_forward(&stored.key);
            let changed = draft.revise(&stored, &merged)? != stored.blob;
            *(if changed { &mut imported.merged } else { &mut imported.unchanged }) += 1;
        } else if !self.index.retirements_of_claim(&key)?.is_empty() {
            imported.unchanged += 1;
        } else {
            // Equal notes each get a file, and the next review or promotion joins them.
            let seed = if written.insert(key.clone()) {
                key
            } else {
                text::digest(&[&key, &file.to_string_lossy()])
            };
            let path = path.map_or_else(|| draft.place(topic, &seed), |path| Ok(path.to_owned()))?;
            draft.put(
                &path,
                if verbatim { text::unix_lines(&String::from_utf8_lossy(bytes)) } else { fact.render()? },
            );
            imported.imported += 1;
        }
        Ok(())
    }

    /// An ontology would refuse the topics that a store already uses, so only an empty store takes one over.
    fn import_ontology(
        &self,
        draft: &mut Draft,
        head: &str,
        file: &Path,
        imported: &mut Imported,
    ) -> Result<()> {
        let Some(bytes) = folder::read(file).context(format_args!("read {}", file.display()))? else {
            return Ok(());
        };
        match Ontology::parse(&bytes) {
            Err(error) => imported.problems.push(Problem {
                file: file.display().to_string(),
                message: error.message,
                path: String::new(),
            }),
            Ok(_) if self.index.count()? == 0 && self.blob_at(head, layout::ONTOLOGY_FILE)?.is_none() => {
                drop(draft.put(layout::ONTOLOGY_FILE, bytes))
            }
            Ok(_) => {}
        }
        Ok(())
    }
}

/// A note's folders become categories, as far as they make a topic.
fn folder_topic(topic: &str, file: &Path) -> String {
    let folders = file.parent().into_iter().flatten();
    folders.fold(topic.to_owned(), |topic, folder| {
        layout::check_topic(&format!("{topic}/{}", folder.display())).unwrap_or(topic)
    })
}
