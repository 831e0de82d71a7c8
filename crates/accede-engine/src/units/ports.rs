//! Ports and variables that keep trees from getting in each other's way.

use std::collections::HashSet;
use std::ffi::OsString;
use std::net::TcpListener;
use std::ops::Range;
use std::path::Path;

use accede_core::records::Unit;
use accede_core::state::{Record, Records, Select, State};
use accede_core::{Error, Event, Result, digest};
use accede_ledger::Transaction;
use serde::{Deserialize, Serialize};

/// Below the range from which systems pick ports for outgoing connections.
const UNIT_PORTS: Range<u16> = 20_000..32_000;
const CHECK_PORTS: Range<u16> = 15_000..20_000;
const PORTS_APART: u16 = 150;

/// Ports go round, so that one is not given out again while its last user may still be listening.
#[derive(Serialize, Deserialize)]
struct LastPort(u16);

impl Record for LastPort {
    const TABLE: &'static str = "ports";

    fn key(&self) -> String {
        String::new()
    }
}

/// The ports of a range in a ring, from just after `last`, on which nothing listens now.
fn free(range: Range<u16>, last: u16) -> impl Iterator<Item = u16> {
    let ring = (last + 1..range.end).chain(range.start..=last);
    ring.filter(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
}

/// Projects on one machine have separate ledgers, so each begins somewhere else in the range.
fn first(range: &Range<u16>, project: &Path) -> u16 {
    range.start
        + u16::from_str_radix(&digest(&project.to_string_lossy())[..4], 16).unwrap_or(0)
            % (range.end - range.start)
}

fn taken(state: &dyn State) -> Result<HashSet<u16>> {
    Ok(state.select::<Unit>(Select::Lists(Unit::LIVE))?.into_iter().flat_map(|unit| unit.ports).collect())
}

pub(super) fn allot(transaction: &mut Transaction, project: &Path, count: u8) -> Result<Vec<u16>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let taken = taken(transaction)?;
    let last = transaction.only::<LastPort>()?.map_or_else(|| first(&UNIT_PORTS, project), |last| last.0);
    let ports: Vec<u16> =
        free(UNIT_PORTS, last).filter(|port| !taken.contains(port)).take(count.into()).collect();
    let Some(&last) = ports.get(usize::from(count) - 1) else {
        return Err(Error::failed(
            "no-ports",
            format!("fewer than {count} ports are free in {UNIT_PORTS:?}"),
        ));
    };
    transaction.log(Event::record(&LastPort(last)))?;
    Ok(ports)
}

/// A worker's slots look for theirs far apart, since a port is free until a check listens on it.
pub(crate) fn for_checks(project: &Path, slot: u8, count: u8) -> Vec<u16> {
    let Range { start, end } = CHECK_PORTS;
    let offset = first(&CHECK_PORTS, project) - start + u16::from(slot) * PORTS_APART;
    free(CHECK_PORTS, start + offset % (end - start)).take(count.into()).collect()
}

/// The variables for a command that runs in `tree`.
pub fn environment(tree: &Path, ports: &[u16]) -> Vec<(String, OsString)> {
    let mut variables: Vec<(String, OsString)> = Vec::new();
    let numbered = ports.iter().enumerate().map(|(index, port)| (format!("ACCEDE_PORT_{}", index + 1), port));
    let firsts = ports
        .first()
        .into_iter()
        .flat_map(|port| ["PORT", "ACCEDE_PORT"].map(|name| (name.to_owned(), port)));
    variables.extend(firsts.chain(numbered).map(|(name, port)| (name, port.to_string().into())));
    // In a shared build directory, cargo serves one tree's passing tests to another.
    for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
        if tree.join("Cargo.toml").exists() || std::env::var_os(name).is_some() {
            variables.push((name.to_owned(), tree.join("target").into()));
        }
    }
    variables
}
