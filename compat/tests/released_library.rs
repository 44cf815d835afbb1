//! The released tests of the library.

include!(concat!(env!("RELEASE_DIR"), "/crates/statekeep/tests/statekeep/main.rs"));
