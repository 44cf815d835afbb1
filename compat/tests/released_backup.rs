//! The released tests of backups.
#![cfg(unix)]

include!(concat!(env!("RELEASE_DIR"), "/crates/statekeep-backup/tests/backup/main.rs"));
