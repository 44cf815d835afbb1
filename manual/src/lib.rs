//! Each Rust example in the README and `docs/`, as a doctest. `build.rs` collects them.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/examples.rs"));
