//! One occurrence of a name, with the nodes that enclose it.

use std::ops::Range;

use tree_sitter::Node;

use super::{children, text_of, type_path};
use crate::file::File;
use crate::languages::{Language, Slots};
use crate::words::listed;

/// Level 0 is the name itself, level 1 its parent, and so on up to the root.
#[derive(Clone)]
pub struct Spot<'a> {
    /// Each node, with the field in which its parent holds it.
    steps: Vec<(Node<'a>, &'a str)>,
    pub language: &'static Language,
    pub text: &'a str,
    pub name: &'a str,
    pub offset: usize,
}

impl<'a> Spot<'a> {
    pub fn new(
        root: Node<'a>,
        file: &'a File,
        language: &'static Language,
        offset: usize,
        name: &'a str,
    ) -> Self {
        let mut cursor = root.walk();
        let mut steps = vec![(root, "")];
        while cursor.goto_first_child_for_byte(offset).is_some() {
            if cursor.node().end_byte() <= offset && !cursor.goto_next_sibling()
                || cursor.node().start_byte() > offset
            {
                break;
            }
            steps.push((cursor.node(), cursor.field_name().unwrap_or_default()));
        }
        steps.reverse();
        Self { steps, language, text: &file.text, name, offset }
    }

    /// This spot, which was parsed apart, placed inside the nodes that enclose `outer`.
    pub fn inside(mut self, outer: &Self) -> Self {
        self.steps.pop();
        self.steps.extend(outer.steps.iter().filter(|(node, _)| node.kind() != "token_tree").skip(1));
        self
    }

    pub fn depth(&self) -> usize {
        self.steps.len()
    }

    pub fn leaf(&self) -> Node<'a> {
        self.steps[0].0
    }

    pub fn line(&self) -> usize {
        self.leaf().start_position().row
    }

    pub fn node(&self, level: usize) -> Option<Node<'a>> {
        self.steps.get(level).map(|(node, _)| *node)
    }

    pub fn kind(&self, level: usize) -> &str {
        self.node(level).map_or("", |node| node.kind())
    }

    /// Whether the node at this level stands in one of the slots.
    pub fn is(&self, level: usize, slots: Slots) -> bool {
        self.node(level + 1).is_some_and(|parent| slots.has(parent.kind(), self.steps[level].1))
    }

    /// The nearest enclosing node of one of these kinds.
    pub fn enclosing(&self, kinds: &str) -> Option<Node<'a>> {
        self.steps.iter().map(|(node, _)| *node).find(|node| listed(kinds, node.kind()))
    }

    /// The outermost list of tokens around the name, if a macro is given it.
    pub fn macro_arguments(&self) -> Option<Node<'a>> {
        let lists = (1..self.depth()).take_while(|&level| self.kind(level) == "token_tree").last()?;
        self.node(lists).filter(|_| self.kind(lists + 1) == "macro_invocation")
    }

    /// The first level from `level` up that is a scope.
    pub fn scope_level(&self, level: usize) -> Option<usize> {
        (level..self.depth()).find(|&level| listed(self.language.scopes, self.kind(level)))
    }

    /// The bytes in which a name that is bound at this level can be seen.
    pub fn scope(&self, level: usize) -> Range<usize> {
        let scope = self.scope_level(level).and_then(|level| self.node(level));
        scope.map_or(0..usize::MAX, |scope| scope.byte_range())
    }

    /// The name of the outermost declaration, which stands in for a type that has no name.
    pub fn outermost(&self) -> Option<String> {
        let name = self.steps.iter().rev().find_map(|(node, _)| node.child_by_field_name("name"))?;
        Some(text_of(name, self.text).to_owned())
    }

    /// The first level from `level` up that holds members, with the name of its type.
    pub fn owner(&self, level: usize) -> Option<(usize, String)> {
        (level..self.depth()).find_map(|level| {
            let mut name = self.language.owners.child(self.node(level)?)?;
            if name.kind() == "parameter_list" {
                name = children(name).first()?.child_by_field_name("type")?;
            }
            let text = text_of(name, self.text);
            Some((level, type_path(text).and_then(|mut path| path.pop()).unwrap_or_else(|| text.to_owned())))
        })
    }
}
