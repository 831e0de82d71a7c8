//! The worker's side of accede: trees, claims, guards and retirement.
