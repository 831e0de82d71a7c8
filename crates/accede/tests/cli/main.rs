//! End-to-end tests: the real binary, on real repositories. One test binary keeps the build quick.

mod conflicts;
mod demo;
mod effects;
mod facts;
mod flow;
mod forge;
mod fuzz;
mod guards;
mod harness;
mod items;
mod landing;
mod manual;
mod mcp;
mod observe;
mod page;
mod postgres;
mod references;
mod rpc;
mod sandbox;
mod saved;
mod server;
mod slips;
mod stored;
mod supervisor;
mod team;
mod trees;
