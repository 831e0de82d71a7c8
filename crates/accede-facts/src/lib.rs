//! A knowledge base that many machines write at once, and that merges.
//!
//! A fact is a Markdown file in git. Each writer commits to a branch of its own, and a librarian merges
//! those branches into consensus. Git holds the truth: the index and the folder of files follow from it.

mod draft;
mod embed;
mod fact;
mod folder;
mod freshness;
mod front_matter;
mod identity;
mod index;
mod judge;
mod layout;
mod markdown;
mod merge;
mod naming;
mod ontology;
mod ops;
mod records;
mod reference;
mod remote;
mod similarity;
mod store;
mod text;
mod tree_merge;
mod view;
mod watch;

pub use embed::{MODEL_FILES, ModelFile, check_model};
pub use fact::{Claim, Fact, Kind, Origin, Type};
pub use judge::{Answer, Judge, Question};
pub use markdown::Keys;
pub use merge::merge;
pub use ontology::Ontology;
pub use ops::*;
pub use records::Verdict;
pub use store::{Caller, Facts, Settings};
pub use view::{Brief, Dispute, FactView, Problem};
