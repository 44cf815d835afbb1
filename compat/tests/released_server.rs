//! The released tests of the HTTP API.
#![allow(unused_imports, dead_code, reason = "the tests of private items are left out")]

use statekeep_server::{Options, Server};

include!(concat!(env!("RELEASE_DIR"), "/crates/statekeep-server/src/tests/mod.rs"));
