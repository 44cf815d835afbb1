//! The released tests of the command, which also open the stores and backups that the release wrote.

include!(concat!(env!("RELEASE_DIR"), "/crates/statekeep-cli/tests/cli/main.rs"));
