//! The `statekeep` binary, run as a user would run it.

mod env;
mod harness;
mod run;
mod usage;
