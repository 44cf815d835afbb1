//! The released tests of the agents kit.

include!(concat!(env!("RELEASE_DIR"), "/crates/statekeep-agents/tests/agents/main.rs"));
