//! Each rule on small merges in real repositories, beside near misses that must stay quiet.

mod go;
mod java;
mod migrations;
mod python;
mod robustness;
mod rust;
mod story;
mod typescript;
mod values;
