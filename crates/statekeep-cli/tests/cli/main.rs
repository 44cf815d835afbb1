//! The `statekeep` binary, run as a user would run it.

mod access;
mod agents;
mod backup;
mod cost;
#[cfg(target_os = "linux")]
mod disks;
mod documents;
mod env;
mod files;
mod formats;
mod harness;
mod hints;
mod layers;
mod logs;
mod machine;
mod manual;
mod presets;
mod run;
mod usage;
