//! Type-checks the library for Windows, which needs its standard library but no linker.

use std::path::PathBuf;

use crate::Outcome;
use crate::run::{Run, command, output, succeed, tools_dir};

const TARGET: &str = "x86_64-pc-windows-msvc";

pub fn check(run: &mut Run) -> Outcome {
    let Some(sysroot) = sysroot()? else {
        return run.skip("the Windows type-check", "no standard library for it; run .ci/setup");
    };
    let mut check = run.command("cargo");
    // `pure` spares blake3 the search for Microsoft's assembler.
    check.args(["clippy", "--locked", "--package", "statekeep", "--features", "blake3/pure"]);
    check.args(["--target", TARGET, "--", "-D", "warnings"]);
    succeed(check.env("CARGO_ENCODED_RUSTFLAGS", format!("--sysroot={}", sysroot.display())))
}

fn sysroot() -> Outcome<Option<PathBuf>> {
    let own = output(command("rustc").args(["--print", "sysroot"]))?;
    let banner = output(command("rustc").arg("--version"))?;
    let version = banner.split(' ').nth(1).unwrap_or_default();
    let candidates = [PathBuf::from(own), tools_dir().join(format!("windows-{version}"))];
    Ok(candidates.into_iter().find(|sysroot| sysroot.join("lib/rustlib").join(TARGET).is_dir()))
}
