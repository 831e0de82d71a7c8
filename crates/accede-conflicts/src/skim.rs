//! A quick reading, by indentation, of which declarations some lines belong to.
//!
//! It only chooses what to parse, so naming too much costs time and never causes a finding.

use std::collections::BTreeSet;

use crate::file::File;
use crate::languages::Language;
use crate::words::{indentation, is_comment, listed, words};

#[derive(Default)]
pub struct Skim {
    /// Names that the lines may declare.
    pub declared: BTreeSet<String>,
    /// Functions whose parameters, and types whose members, the lines may be.
    pub reshaped: BTreeSet<String>,
    /// Names that the lines may import.
    pub imported: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Opens {
    Members,
    Imports,
    /// With the count of parentheses still open.
    Parameters(isize),
    Body,
}

struct Header<'a> {
    depth: usize,
    line: &'a str,
    opens: Opens,
}

/// `numbers` must ascend.
pub fn skim(file: &File, numbers: impl Iterator<Item = usize>) -> Skim {
    let mut skim = Skim::default();
    let Some(language) = file.language else { return skim };
    let mut headers: Vec<Header> = Vec::new();
    let mut next = 0;
    for wanted in numbers {
        // What stands before the last declaration at the margin cannot enclose this line.
        let at_margin = |&number: &usize| file.line(number).starts_with(char::is_alphabetic);
        let start = (next..=wanted).rev().find(|number| at_margin(number) && file.line(*number) != "where");
        for number in start.unwrap_or(next)..=wanted {
            let line = file.line(number);
            if !line.is_empty() && !is_comment(line) {
                read(language, line, &mut headers, (number == wanted).then_some(&mut skim));
            }
        }
        next = wanted + 1;
    }
    skim
}

fn read<'a>(language: &Language, line: &'a str, headers: &mut Vec<Header<'a>>, skim: Option<&mut Skim>) {
    let (depth, line) = (indentation(line), line.trim_ascii_start());
    let continues = line.starts_with([')', '{', '>'])
        || line.starts_with("})")
        || line.starts_with("}:")
        || line == "where";
    while headers.last().is_some_and(|header| header.depth > depth || header.depth == depth && !continues) {
        headers.pop();
    }
    let within = headers.last().map_or(Opens::Members, |header| header.opens);
    let declares = within == Opens::Members && !continues || line.ends_with("struct {");
    let opens = if declares { opens(language, line) } else { Opens::Body };
    if let Some(skim) = skim {
        note(language, line, headers, within, opens, skim);
    }
    match (within, headers.last_mut()) {
        (Opens::Parameters(open), Some(header)) => {
            let open = open + balance(line);
            header.opens = if open > 0 { Opens::Parameters(open) } else { Opens::Body };
        }
        _ if declares => headers.push(Header { depth, line, opens }),
        _ => {}
    }
}

fn note(language: &Language, line: &str, headers: &[Header], within: Opens, opens: Opens, skim: &mut Skim) {
    let names = |text| words(text).filter(|word| !listed(language.keywords, word)).map(str::to_owned);
    let mut enclosing = headers.iter().rev().map(|header| head(header.line));
    match (within, opens) {
        (Opens::Imports, _) | (_, Opens::Imports) => skim.imported.extend(names(line)),
        (Opens::Members, _) => {
            let on_one_line = opens == Opens::Members && line.contains('}');
            skim.declared.extend(names(if on_one_line { line } else { head(line) }));
            // A method with a body asks nothing new of anyone, unless it builds the type.
            let has_body = line.ends_with(['{', ':']) && line.contains('(');
            if !has_body || is_constructor(language, line) {
                skim.reshaped.extend(enclosing.next().into_iter().flat_map(names));
            }
        }
        (Opens::Parameters(_), _) => {
            let constructor = headers.last().is_some_and(|header| is_constructor(language, header.line));
            skim.reshaped.extend(enclosing.take(1 + usize::from(constructor)).flat_map(names));
        }
        (Opens::Body, _) => {
            if let Some((target, _)) = line.strip_prefix("self.").and_then(|rest| rest.split_once(" = ")) {
                skim.declared.extend(names(target).take(1));
            }
            // Without types, what a function returns shows only in its body.
            if language.untyped_results && line.starts_with("return ") && line.contains(',') {
                skim.reshaped.extend(enclosing.next().into_iter().flat_map(names));
            }
        }
    }
}

fn opens(language: &Language, line: &str) -> Opens {
    let head = head(line);
    if words(head).take(2).any(|word| listed(language.import_words, word)) {
        Opens::Imports
    } else if line.ends_with("struct {") || words(head).any(|word| listed(language.container_words, word)) {
        Opens::Members
    } else if balance(line) > 0 && (!line.ends_with('{') || line.ends_with("({")) {
        Opens::Parameters(balance(line))
    } else {
        Opens::Body
    }
}

/// The part of a line that can hold the name it declares.
pub fn head(line: &str) -> &str {
    let line = line.trim_ascii_start();
    // A receiver or a visibility in parentheses comes before the name.
    let skipped = ["func (", "pub("].iter().find_map(|start| line.strip_prefix(start)?.split_once(')'));
    let line = skipped.map_or(line, |(_, rest)| rest);
    line.split(['(', '=', '{', ':', ';', '`']).next().unwrap_or(line)
}

fn is_constructor(language: &Language, line: &str) -> bool {
    words(head(line)).any(|word| word == language.constructor || word == "abstractmethod")
}

fn balance(line: &str) -> isize {
    line.bytes().map(|byte| isize::from(byte == b'(') - isize::from(byte == b')')).sum()
}
