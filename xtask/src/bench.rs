//! `cargo xtask bench`: builds what is measured, and lends it a journalled filesystem.

use crate::Outcome;
use crate::run::{command, succeed, target_dir};

/// Without this, SQLite calls the slower fsync, and is no fair peer.
const SQLITE_FLAGS: (&str, &str) = ("LIBSQLITE3_FLAGS", "-DHAVE_FDATASYNC");
/// The product only copies databases, so it builds SQLite for size.
const FAST_SQLITE: &str = "--config=profile.release.package.libsqlite3-sys.opt-level=3";

pub fn run(arguments: &[&str]) -> Outcome {
    let mut build = command("cargo");
    build.args(["build", "--release", "--locked", FAST_SQLITE]);
    // One build, since each package alone would have other features, and compile the library again.
    build.args(["cli", "bench", "node", "python"].map(|it| format!("--package=statekeep-{it}")));
    succeed(build.envs([SQLITE_FLAGS]))?;

    let mut bench = command(target_dir().join("release/statekeep-bench"));
    bench.args(arguments);
    #[cfg(target_os = "linux")]
    let _mounted = match arguments {
        ["publish"] => None,
        _ => journalled()?.inspect(|rig| _ = bench.arg("--journalled").arg(&rig.mount_point)),
    };
    succeed(&mut bench)
}

#[cfg(target_os = "linux")]
fn journalled() -> Outcome<Option<crate::rig::Rig>> {
    use crate::rig::{Filesystem, Rig};

    if let Some(obstacle) = Filesystem::EXT4.obstacle() {
        eprintln!("the rows on journalled ext4 are left out: {obstacle}");
        return Ok(None);
    }
    Rig::of_size(Filesystem::EXT4, 4 << 30).map(Some)
}
