//! The `statekeep` binary, run as a user would run it.

mod agents;
mod backup;
mod documents;
mod env;
mod files;
mod formats;
mod harness;
mod hints;
mod logs;
mod manual;
mod run;
mod usage;
