//! End-to-end tests: the real binary, on real repositories. One test binary keeps the build quick.

mod landing;
mod sandbox;
