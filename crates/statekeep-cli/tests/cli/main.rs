//! The `statekeep` binary, run as a user would run it.

mod harness;
mod usage;
