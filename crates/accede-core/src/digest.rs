//! Fingerprints of definitions and arguments.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// 128 bits of SHA-256 over a value's JSON with sorted keys, in hexadecimal.
pub fn digest(value: &impl Serialize) -> String {
    let mut json = serde_json::to_value(value).expect("our types have string keys");
    json.sort_all_objects();
    hex::encode(&Sha256::digest(json.to_string())[..16])
}
