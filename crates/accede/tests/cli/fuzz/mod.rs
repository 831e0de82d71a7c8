//! Mutated input makes no parser panic or hang. Those that are private have such a test beside them.

mod files;
mod streams;
mod words;

/// The manual's blocks with this label that a parser takes.
fn shown(label: &str, takes: impl Fn(&[u8]) -> bool) -> Vec<String> {
    let blocks =
        crate::manual::examples().into_iter().filter(|example| example.label.as_deref() == Some(label));
    blocks.map(|block| block.text).filter(|text| takes(text.as_bytes())).collect()
}
