//! What a parsed file says about one name. Only the places where the name stands are visited.

mod definition;
mod mention;
mod signature;
mod spot;
mod usage;

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

pub use self::definition::{Definition, Role};
pub use self::mention::{Binding, Imported, Mentions, Origin};
pub use self::spot::Spot;
pub use self::usage::{Form, Misfit, Receiver, Use};
use crate::file::{File, extension};
use crate::languages::Language;
use crate::words::{is_word, occurrences};

/// The parser reports progress every hundred steps. Real code needs under one report for each
/// twenty bytes; text that only looks like code can need far more, and is given up.
const BYTES_FOR_EACH_REPORT: usize = 4;

pub struct Syntax {
    tree: Tree,
    mentions: RefCell<FxHashMap<String, Rc<Mentions>>>,
}

impl File {
    fn parsed(&self) -> Option<&Syntax> {
        let parse =
            || Some(Syntax { tree: parse(self, self.language?, None)?, mentions: RefCell::default() });
        self.syntax.get_or_init(parse).as_ref()
    }

    /// Whether the grammar understood all of the file.
    pub fn parses(&self) -> bool {
        self.text.is_empty() || self.parsed().is_some_and(|syntax| !syntax.tree.root_node().has_error())
    }

    /// For a `return` on this line: how many values it gives, and the function that it leaves.
    pub fn returned(&self, line: usize) -> Option<(usize, Node<'_>)> {
        let offset = self.offset_of(line) + self.line(line).find("return")?;
        let spot = Spot::new(self.parsed()?.tree.root_node(), self, self.language?, offset, "return");
        let values = children(spot.enclosing("return_statement")?.named_child(0)?);
        // A lone call may stand for several values.
        let is_plain = values.len() > 1 || values.first()?.kind() != "call_expression";
        let function = spot.enclosing("function_declaration method_declaration func_literal")?;
        is_plain.then_some((values.len(), function))
    }

    pub fn mentions(&self, name: &str) -> Rc<Mentions> {
        let mut offsets = occurrences(&self.text, name).peekable();
        let (Some(_), Some(language)) = (offsets.peek(), self.language) else { return Rc::default() };
        let Some(syntax) = self.parsed() else {
            return Rc::new(Mentions { unclear: true, ..Mentions::default() });
        };
        let mut known = syntax.mentions.borrow_mut();
        let read = || {
            let mut mentions = Mentions::default();
            let mut arguments: Option<(Range<usize>, Option<Tree>)> = None;
            for offset in offsets {
                let spot = Spot::new(syntax.tree.root_node(), self, language, offset, name);
                // The grammar leaves a macro's arguments as tokens; most are expressions.
                let Some(tokens) = spot.macro_arguments() else {
                    mentions.read(&spot);
                    continue;
                };
                if arguments.as_ref().is_none_or(|(range, _)| *range != tokens.byte_range()) {
                    arguments = Some((tokens.byte_range(), parse(self, language, Some(tokens))));
                }
                if let Some((_, Some(tree))) = &arguments {
                    mentions.read_in_macro(spot, tree.root_node(), self);
                }
            }
            Rc::new(mentions)
        };
        known.entry(name.to_owned()).or_insert_with(read).clone()
    }
}

fn parse(file: &File, language: &Language, only: Option<Node>) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&(language.grammar)(extension(&file.path))).ok()?;
    if let Some(node) = only {
        parser.set_included_ranges(&[node.range()]).ok()?;
    }
    let bytes = file.text.as_bytes();
    let mut reports = 0..100 + bytes.len() / BYTES_FOR_EACH_REPORT;
    let mut progress =
        |_: &ParseState| reports.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut |offset, _| bytes.get(offset..).unwrap_or_default(), None, Some(options))
}

pub fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// The items of a list, without its punctuation, comments and attributes.
pub fn children(node: Node) -> Vec<Node> {
    let is_item = |child: &Node| match child.is_named() {
        true => !child.is_extra() && child.kind() != "attribute_item",
        false => child.kind() == "_",
    };
    node.children(&mut node.walk()).filter(is_item).collect()
}

pub fn has_token(node: Node, token: &str) -> bool {
    node.children(&mut node.walk()).any(|child| child.kind() == token)
}

/// The parts of `a.b.c` or `a::b::c`.
pub fn segments(path: &str) -> impl Iterator<Item = String> {
    path.split(['.', ':']).map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned)
}

/// The path of the type that `&mut a::B<C>`, `*a.B` or `: B` names, unless it is more complex.
pub fn type_path(text: &str) -> Option<Vec<String>> {
    let text =
        text.trim_start_matches([':', '&', '*', ' ']).trim_start_matches("mut ").trim_start_matches("dyn ");
    let text = text.split(['<', '[']).next()?;
    let plain = !text.is_empty() && text.chars().all(|letter| is_word(letter) || matches!(letter, '.' | ':'));
    plain.then(|| segments(text).collect()).filter(|path: &Vec<_>| !path.is_empty())
}
