//! Can two nodes that run at once touch one resource?

use std::collections::BTreeMap;
use std::ops::Bound;

use accede_core::policy::Part;
use accede_core::{Error, Pattern, Policy};

use super::routes::Routes;
use super::{Problems, edge};

/// A node's claim on a resource, or on one of the parts of a named resource.
struct Claim<'a> {
    node: usize,
    writes: bool,
    declared: &'a str,
    pattern: Pattern,
}

pub fn check(problems: &mut Problems, routes: &Routes, policy: &Policy) {
    let graph = problems.graph;
    // By the folder that holds every match, with a slash at the end, so that what lies beneath it sorts next.
    let mut claims: BTreeMap<String, Vec<Claim>> = BTreeMap::new();
    for (number, node) in graph.nodes() {
        let name = graph.name(number);
        if let (Some(_), Some(resource)) = (&node.for_each, node.writes.first())
            && node.parallel.is_none_or(|parallel| parallel.get() > 1)
        {
            let error =
                Error::input("write-conflict", format!("the items of {name} all write {resource} at once"));
            problems.at(number, error.hint(format!("add `parallel: 1` to {name}")));
        }
        let writes = node.writes.iter().map(|resource| (resource, true));
        for (declared, writes) in writes.chain(node.reads.iter().map(|resource| (resource, false))) {
            let files = policy.resources.get(declared).into_iter().flatten().map(|part| match part {
                Part::Files(pattern) => Ok(pattern.clone()),
                Part::Url(url) => url.parse(),
            });
            for pattern in files.chain([declared.parse::<Pattern>()]) {
                match pattern {
                    Ok(pattern) => {
                        let folder = format!("{}/", pattern.root()).trim_start_matches('/').to_owned();
                        claims.entry(folder).or_default().push(Claim {
                            node: number,
                            writes,
                            declared,
                            pattern,
                        });
                    }
                    Err(cause) => {
                        problems.at(number, Error::input("bad-workflow", format!("{name}: {cause}")))
                    }
                }
            }
        }
    }
    for (folder, here) in &claims {
        let later = claims.range::<String, _>((Bound::Excluded(folder), Bound::Unbounded));
        let beneath = later.take_while(|(other, _)| other.starts_with(folder)).flat_map(|(_, claims)| claims);
        let all: Vec<&Claim> = here.iter().chain(beneath).collect();
        let writers: Vec<usize> = (0..all.len()).filter(|&place| all[place].writes).collect();
        for (place, one) in here.iter().enumerate() {
            let clashes =
                |other: &&Claim| routes.may_overlap(graph, one.node, other.node) && one.meets(other);
            let clash = match one.writes {
                true => all[place + 1..].iter().copied().find(clashes),
                false => {
                    writers.iter().filter(|&&other| other > place).map(|&other| all[other]).find(clashes)
                }
            };
            if let Some(other) = clash {
                report(problems, one, other);
            }
            if problems.is_full() {
                return;
            }
        }
    }
}

impl Claim<'_> {
    /// For a claim whose folder is this one's or lies beneath it. Two globs are taken to meet.
    fn meets(&self, other: &Claim) -> bool {
        let matches_file = |glob: &Pattern, file: &Pattern| {
            let may_be_folder = !file.as_str().rsplit('/').next().unwrap_or_default().contains('.');
            glob.matches(file.as_str()) || may_be_folder && glob.as_str()[glob.root().len()..].contains("**")
        };
        self.pattern.is_literal()
            || !other.pattern.is_literal()
            || self.pattern.root() == other.pattern.root()
            || matches_file(&self.pattern, &other.pattern)
    }
}

fn report(problems: &mut Problems, one: &Claim, other: &Claim) {
    let graph = problems.graph;
    let (writer, second) = if one.writes { (one, other) } else { (other, one) };
    let verb = if second.writes { "writes" } else { "reads" };
    let message = format!(
        "{} writes {} while {}, in parallel, {verb} {}",
        graph.name(writer.node),
        writer.declared,
        graph.name(second.node),
        second.declared
    );
    let error = Error::input("write-conflict", message).hint(edge(graph, writer.node, second.node));
    let combine = "or have each return its part, join them, and write once";
    problems.at(second.node, if second.writes { error.hint(combine) } else { error });
}
