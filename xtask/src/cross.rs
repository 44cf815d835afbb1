//! Building for other systems, with rustup's standard library or the one that `.ci/setup` builds.

use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::Outcome;
use crate::run::{Run, command, output, succeed, tools_dir};

pub struct Target {
    pub name: &'static str,
    sysroot: PathBuf,
}

impl Target {
    /// `None` if there is no standard library for it, which is recorded as a skip.
    pub fn find(run: &mut Run, name: &'static str) -> Outcome<Option<Target>> {
        let own = output(command("rustc").args(["--print", "sysroot"]))?;
        let banner = output(command("rustc").arg("--version"))?;
        let version = banner.split(' ').nth(1).unwrap_or_default();
        let candidates = [PathBuf::from(own), tools_dir().join(format!("sysroot-{version}"))];
        let found = candidates.into_iter().find(|it| it.join("lib/rustlib").join(name).is_dir());
        if found.is_none() {
            run.skip(name, "no standard library for it; run .ci/setup")?;
        }
        Ok(found.map(|sysroot| Target { name, sysroot }))
    }

    /// Cargo with a subcommand and its options, whose words have no spaces in them.
    pub fn cargo(&self, run: &Run, line: &str) -> Command {
        let flags = json!([format!("--sysroot={}", self.sysroot.display())]);
        let mut cargo = run.command("cargo");
        cargo.args(line.split(' ')).args(["--locked", "--target", self.name, "--config"]);
        cargo.arg(format!("target.{}.rustflags={flags}", self.name));
        // These would take the place of the flags above.
        cargo.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
        cargo
    }

    /// Lints the code that only this target compiles. It needs no linker.
    pub fn lint_library(&self, run: &Run) -> Outcome {
        // `pure` spares blake3 a C compiler for the target. Schemas have no code for any one system.
        let line = "clippy --package statekeep --no-default-features --features blake3/pure";
        // For Windows, this lint objects to the standard library's own macro.
        let mistaken = "clippy::missing_const_for_thread_local";
        succeed(self.cargo(run, line).args(["--", "-D", "warnings", "-A", mistaken]))
    }
}

/// macOS cannot be run here, so it is only type-checked.
pub fn check_macos(run: &mut Run) -> Outcome {
    Target::find(run, "aarch64-apple-darwin")?.map_or(Ok(()), |target| target.lint_library(run))
}
