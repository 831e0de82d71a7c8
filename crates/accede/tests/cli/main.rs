//! End-to-end tests: the real binary, on real repositories. One test binary keeps the build quick.

mod demo;
mod landing;
mod sandbox;
