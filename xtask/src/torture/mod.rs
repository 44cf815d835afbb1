//! `cargo xtask torture`: real kills, a really full filesystem and real power cuts, on the real binary.

mod check;
mod full;
mod kills;
mod ledger;
mod power;
mod store;
mod work;
mod writers;

use std::path::PathBuf;

use fastrand::Rng;

use crate::Outcome;
use crate::rig::Filesystem;
use crate::run::{Run, command, succeed, target_dir};

const USAGE: &str = "usage: cargo xtask torture [kills COUNT | full | power COUNT]";

/// With no arguments, runs everything at full length.
pub fn run(arguments: &[&str]) -> Outcome {
    let binary = match std::env::var_os("STATEKEEP_BIN") {
        Some(given) => std::path::absolute(given)?,
        None => {
            succeed(command("cargo").args(["build", "--package", "statekeep-cli"]))?;
            debug_binary()
        }
    };
    let random = &mut Rng::new();
    match arguments {
        [] => {
            kills::run(&binary, 1000, random)?;
            full::run(&binary, random)?;
            power::run(&binary, 1000, random)
        }
        ["kills", count] => kills::run(&binary, count.parse().or(Err(USAGE))?, random),
        ["full"] => full::run(&binary, random),
        ["power", count] => power::run(&binary, count.parse().or(Err(USAGE))?, random),
        _ => Err(USAGE.into()),
    }
}

/// The short share that `cargo xtask test` runs.
pub fn check(run: &mut Run) -> Outcome {
    let (binary, random) = (debug_binary(), &mut Rng::with_seed(1));
    if !binary.is_file() {
        run.execute("cargo build --package statekeep-cli --locked")?;
    }
    kills::run(&binary, 100, random)?;
    if let Some(reason) = Filesystem::COMMON.into_iter().find_map(Filesystem::obstacle) {
        return run.skip("the full disk and real power cuts", &reason);
    }
    if let Some(reason) = Filesystem::BTRFS.obstacle_to_cuts() {
        run.skip("real power cuts on btrfs", &reason)?;
    }
    full::run(&binary, random)?;
    power::run(&binary, 24, random)
}

fn debug_binary() -> PathBuf {
    target_dir().join("debug/statekeep")
}
