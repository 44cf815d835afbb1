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
mod format_2;
mod formats;
mod harness;
mod hints;
mod layers;
mod logs;
#[cfg_attr(windows, expect(dead_code, reason = "most of it serves tests that need Unix"))]
mod machine;
mod manual;
mod presets;
mod run;
mod usage;
mod watching;
#[cfg(windows)]
mod windows;
