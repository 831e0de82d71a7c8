//! What one side brings to the merge, line by line.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::file::File;
use crate::skim::{Skim, skim};
use crate::values::{Replacement, replacements};
use crate::words::{hash, is_comment, words};

const EXCERPT_LINES: usize = 8;

pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// One file, as the other side has it (`old`) and as it is merged (`new`).
pub struct Edit {
    pub old: Rc<File>,
    pub new: Rc<File>,
    pub hunks: Vec<Hunk>,
    added_words: OnceCell<FxHashSet<u64>>,
    skims: [OnceCell<Skim>; 2],
    replacements: OnceCell<Vec<Replacement>>,
}

impl Edit {
    pub fn new(old: Rc<File>, new: Rc<File>) -> Self {
        Self {
            hunks: hunks(&old, &new),
            old,
            new,
            added_words: OnceCell::new(),
            skims: Default::default(),
            replacements: OnceCell::new(),
        }
    }

    pub fn path(&self) -> &str {
        &self.new.path
    }

    pub fn added(&self) -> impl Iterator<Item = (usize, &str)> {
        self.hunks.iter().flat_map(|hunk| hunk.new.clone()).map(|number| (number, self.new.line(number)))
    }

    pub fn removed(&self) -> impl Iterator<Item = (usize, &str)> {
        self.hunks.iter().flat_map(|hunk| hunk.old.clone()).map(|number| (number, self.old.line(number)))
    }

    pub fn adds_line(&self, number: usize) -> bool {
        let index = self.hunks.partition_point(|hunk| hunk.new.end <= number);
        self.hunks.get(index).is_some_and(|hunk| hunk.new.contains(&number))
    }

    /// Old and new line numbers, where a hunk rewrites its lines one for one.
    pub fn rewritten(&self) -> impl Iterator<Item = (usize, usize)> {
        let even = self.hunks.iter().filter(|hunk| hunk.old.len() == hunk.new.len());
        even.flat_map(|hunk| hunk.old.clone().zip(hunk.new.clone()))
    }

    /// The words on added lines, and on the first line of a call that gains an argument.
    pub fn added_words(&self) -> &FxHashSet<u64> {
        self.added_words.get_or_init(|| {
            let calls = self.hunks.iter().filter_map(|hunk| self.new.parent_line(hunk.new.start));
            let lines = self.added().map(|(_, line)| line).chain(calls.filter(|line| line.ends_with('(')));
            lines.filter(|line| !is_comment(line)).flat_map(words).map(hash).collect()
        })
    }

    pub fn skim_old(&self) -> &Skim {
        self.skims[0].get_or_init(|| skim(&self.old, self.removed().map(|(number, _)| number)))
    }

    pub fn skim_new(&self) -> &Skim {
        self.skims[1].get_or_init(|| skim(&self.new, self.added().map(|(number, _)| number)))
    }

    pub fn replacements(&self) -> &[Replacement] {
        self.replacements.get_or_init(|| replacements(self))
    }

    /// The hunk that best shows what happened to `subject` near a line, as a unified diff.
    pub fn excerpt(&self, near: usize, subject: &str) -> Option<String> {
        let distance =
            |lines: &Range<usize>| lines.start.saturating_sub(near) + near.saturating_sub(lines.end);
        let name = words(subject).next_back().unwrap_or(subject);
        let hunk = self.hunks.iter().min_by_key(|hunk| {
            let silent = !hunk.old.clone().any(|number| self.old.line(number).contains(name));
            (distance(&hunk.old).min(distance(&hunk.new)), silent)
        })?;
        let window = |lines: &Range<usize>| {
            let start = near.saturating_sub(2).min(lines.end.saturating_sub(EXCERPT_LINES)).max(lines.start);
            start..lines.end.min(start + EXCERPT_LINES)
        };
        let (old, new, path) = (window(&hunk.old), window(&hunk.new), self.path());
        let span = |lines: &Range<usize>| {
            format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
        };
        let mut text = format!("--- a/{path}\n+++ b/{path}\n@@ -{} +{} @@", span(&old), span(&new));
        text.extend(old.map(|number| format!("\n-{:.200}", self.old.line(number))));
        text.extend(new.map(|number| format!("\n+{:.200}", self.new.line(number))));
        Some(text)
    }
}

fn hunks(old: &File, new: &File) -> Vec<Hunk> {
    let (old_count, new_count) = (old.line_count(), new.line_count());
    let shorter = old_count.min(new_count);
    let head = (0..shorter).take_while(|&number| old.line(number) == new.line(number)).count();
    let same_from_end = |back: &usize| old.line(old_count - back) == new.line(new_count - back);
    let tail = (1..=shorter - head).take_while(same_from_end).count();

    let mut input = InternedInput::default();
    input.update_before((head..old_count - tail).map(|number| old.line(number)));
    input.update_after((head..new_count - tail).map(|number| new.line(number)));
    let shift = |lines: Range<u32>| head + lines.start as usize..head + lines.end as usize;
    let diff = Diff::compute(Algorithm::Myers, &input);
    diff.hunks().map(|hunk| Hunk { old: shift(hunk.before), new: shift(hunk.after) }).collect()
}

/// All that one side brings.
pub struct Side<'a> {
    /// The side alone, which is taken to be sound.
    pub tree: &'a str,

    pub edits: Vec<Rc<Edit>>,
    by_word: OnceCell<FxHashMap<u64, Vec<usize>>>,
}

impl<'a> Side<'a> {
    pub fn new(tree: &'a str, edits: Vec<Rc<Edit>>) -> Self {
        Self { tree, edits, by_word: OnceCell::new() }
    }

    pub fn edit(&self, path: &str) -> Option<&Edit> {
        self.edits.binary_search_by(|edit| edit.path().cmp(path)).ok().map(|index| &*self.edits[index])
    }

    /// Whether this side adds the line, given that `file` is some tree's version of its file.
    pub fn brings(&self, file: &File, line: usize) -> bool {
        self.edit(&file.path).is_some_and(|edit| std::ptr::eq(&*edit.new, file) && edit.adds_line(line))
    }

    pub fn all(&self) -> impl Iterator<Item = &Edit> + Clone {
        self.edits.iter().map(|edit| &**edit)
    }

    /// The edits whose added lines may hold every word of `text`.
    pub fn adding(&self, text: &str) -> Vec<&Edit> {
        let by_word = self.by_word.get_or_init(|| {
            let mut by_word: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
            for (index, edit) in self.all().enumerate() {
                edit.added_words().iter().for_each(|&word| by_word.entry(word).or_default().push(index));
            }
            by_word
        });
        let holders = words(text).map(|word| by_word.get(&hash(word)).map_or(&[][..], Vec::as_slice));
        let rarest = holders.min_by_key(|holders| holders.len()).unwrap_or_default();
        let edits = rarest.iter().map(|&index| &*self.edits[index]);
        edits.filter(|edit| words(text).all(|word| edit.added_words().contains(&hash(word)))).collect()
    }
}
